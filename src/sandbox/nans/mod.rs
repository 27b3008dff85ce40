//! Makes every NaN that a guest computes the same on every processor, so that its journal replays.
//!
//! Processors differ in the sign and payload of a NaN. Cranelift can check each float result, but
//! that nearly doubles the time of float code. Most results only feed more arithmetic or a
//! comparison, which cannot tell one NaN from another, so checks are added here, to the rest alone.
//! A guest sees exactly what it would under Cranelift's checks, and a test holds the two together.

mod flow;
mod operators;

use wasm_encoder::Instruction::{self, F32Const, F32Ge, F32x4Eq, F64Const, F64Ge, F64x2Eq};
use wasm_encoder::{BlockType, BranchHint, BranchHints, CodeSection, Encode, Ieee32, Ieee64};
use wasm_encoder::{InstructionSink, RawSection, ValType};
use wasmparser::{FunctionBody, Parser, Payload, TypeRef};

use self::operators::Shape;

/// Part of the cache's key. Raise it when the checks that are added change.
pub(super) const VERSION: u32 = 2;

const HINTS: &str = "metadata.code.branch_hint";
const NAN_32: u32 = 0x7fc0_0000;
const NAN_64: u64 = 0x7ff8_0000_0000_0000;
/// The locals that a function with checks gains, after its own. They count toward its 50,000.
const SCRATCH: [ValType; 3] = [ValType::F32, ValType::F64, ValType::V128];

/// A valid binary module, with its checks added. One with a float instruction that is not in
/// `operators` is refused.
pub(super) fn canonicalise(binary: &[u8]) -> wasmtime::Result<Vec<u8>> {
    let mut module = wasm_encoder::Module::new();
    let (mut parameters_of_type, mut types, mut imported) = (Vec::new(), Vec::new(), 0);
    let (mut code, mut hints) = (CodeSection::new(), BranchHints::new());
    for payload in Parser::new(0).parse_all(binary) {
        let payload = payload?;
        match &payload {
            Payload::TypeSection(section) => {
                for signature in section.clone().into_iter_err_on_gc_types() {
                    parameters_of_type.push(signature?.params().len() as u32);
                }
            }
            Payload::ImportSection(section) => {
                for import in section.clone().into_imports() {
                    imported += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::FunctionSection(section) => {
                types = section.clone().into_iter().collect::<Result<_, _>>()?;
            }
            // The module's own hints would point at the wrong places.
            Payload::CustomSection(section) if section.name() == HINTS => continue,
            Payload::CodeSectionStart { count: 1.., .. } => continue,
            Payload::CodeSectionEntry(body) => {
                let parameters = parameters_of_type[types[code.len() as usize] as usize];
                let function = Function::checked(body, parameters, binary)?;
                if !function.hints.is_empty() {
                    hints.function_hints(imported + code.len(), function.hints);
                }
                if code.raw(&function.body).len() as usize == types.len() {
                    module.section(&hints).section(&code);
                }
            }
            _ => {}
        }
        if let Some((id, range)) = payload.as_section() {
            module.section(&RawSection { id, data: &binary[range] });
        }
    }
    Ok(module.finish())
}

#[derive(Default)]
struct Function {
    body: Vec<u8>,
    hints: Vec<BranchHint>,
}

impl Function {
    fn checked(body: &FunctionBody<'_>, parameters: u32, binary: &[u8]) -> wasmtime::Result<Self> {
        let results = flow::observable_results(body.get_operators_reader()?)?;
        if results.is_empty() {
            return Ok(Self { body: body.as_bytes().into(), ..Self::default() });
        }
        let mut locals = body.get_locals_reader()?;
        let (groups, mut copied) = (locals.get_count(), locals.original_position());
        let scratch =
            (0..groups).try_fold(parameters, |sum, _| locals.read().map(|(n, _)| sum + n))?;

        let mut function = Self::default();
        let mut copy_up_to = |out: &mut Vec<u8>, end: usize| {
            out.extend_from_slice(&binary[std::mem::replace(&mut copied, end)..end]);
        };
        (groups + SCRATCH.len() as u32).encode(&mut function.body);
        copy_up_to(&mut function.body, locals.original_position());
        for kind in SCRATCH {
            1_u32.encode(&mut function.body);
            kind.encode(&mut function.body);
        }
        for result in results {
            copy_up_to(&mut function.body, result.end);
            function.check(result.shape, scratch);
        }
        copy_up_to(&mut function.body, body.range().end);
        Ok(function)
    }

    fn code(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.body)
    }

    /// Replaces each NaN in the value on top of the stack with the canonical one.
    fn check(&mut self, shape: Shape, scratch: u32) {
        let lanes = |pair: u64| (u128::from(pair) << 64 | u128::from(pair)).cast_signed();
        match shape {
            Shape::F32 => self.check_scalar(scratch, F32Ge, F32Const(Ieee32::new(NAN_32))),
            Shape::F64 => self.check_scalar(scratch + 1, F64Ge, F64Const(Ieee64::new(NAN_64))),
            Shape::F32x4 => {
                self.check_lanes(scratch + 2, F32x4Eq, lanes(u64::from(NAN_32) * 0x1_0000_0001));
            }
            Shape::F64x2 => self.check_lanes(scratch + 2, F64x2Eq, lanes(NAN_64)),
        }
    }

    /// `x >= x` is one compare and one jump on x86-64, and the hint keeps the rest out of line.
    fn check_scalar(&mut self, local: u32, at_least: Instruction<'_>, nan: Instruction<'_>) {
        self.code().local_tee(local).local_get(local);
        at_least.encode(&mut self.body);
        let branch_func_offset = self.body.len() as u32;
        self.hints.push(BranchHint { branch_func_offset, branch_hint_value: 1 });
        self.code().if_(BlockType::Empty).else_();
        nan.encode(&mut self.body);
        self.code().local_set(local).end().local_get(local);
    }

    fn check_lanes(&mut self, local: u32, equal: Instruction<'_>, nans: i128) {
        self.code().local_tee(local).v128_const(nans).local_get(local).local_get(local);
        equal.encode(&mut self.body);
        self.code().v128_bitselect();
    }
}

#[cfg(test)]
mod tests;
