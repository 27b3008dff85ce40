//! Makes every NaN that a guest computes the same on every processor, so that its record replays.
//!
//! Processors differ in the sign and payload of a NaN. Cranelift can check each float result, but
//! that nearly doubles the time of float code. Most results only feed more arithmetic or a
//! comparison, which cannot tell one NaN from another, so checks are added here, to the rest alone.
//! A guest sees exactly what it would under Cranelift's checks, and a test holds the two together.

mod flow;
mod operators;

use std::borrow::Cow;

use wasm_encoder::{CodeSection, Encode, InstructionSink, RawSection, ValType};
use wasmparser::{FunctionBody, Parser, Payload};

use self::operators::Shape;

/// Part of the cache's key. Raise it when the checks that are added change.
pub(super) const VERSION: u32 = 1;

const NAN_32: u32 = 0x7fc0_0000;
const NAN_64: u64 = 0x7ff8_0000_0000_0000;
/// The locals that a function with checks gains, after its own. They count toward its 50,000.
const SCRATCH: [ValType; 3] = [ValType::F32, ValType::F64, ValType::V128];

/// A valid binary module, with its checks added.
pub(super) fn canonicalise(binary: &[u8]) -> wasmparser::Result<Vec<u8>> {
    let mut module = wasm_encoder::Module::new();
    let (mut parameters_of_type, mut types) = (Vec::new(), Vec::new());
    let mut code = CodeSection::new();
    for payload in Parser::new(0).parse_all(binary) {
        let payload = payload?;
        match &payload {
            Payload::TypeSection(section) => {
                for signature in section.clone().into_iter_err_on_gc_types() {
                    parameters_of_type.push(signature?.params().len() as u32);
                }
            }
            Payload::FunctionSection(section) => {
                types = section.clone().into_iter().collect::<Result<_, _>>()?;
            }
            Payload::CodeSectionStart { count: 1.., .. } => continue,
            Payload::CodeSectionEntry(body) => {
                let parameters = parameters_of_type[types[code.len() as usize] as usize];
                code.raw(&function(body, parameters, binary)?);
                if code.len() as usize == types.len() {
                    module.section(&code);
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

fn function<'a>(
    body: &FunctionBody<'a>,
    parameters: u32,
    binary: &[u8],
) -> wasmparser::Result<Cow<'a, [u8]>> {
    let results = flow::observable_results(body.get_operators_reader()?)?;
    if results.is_empty() {
        return Ok(body.as_bytes().into());
    }
    let mut locals = body.get_locals_reader()?;
    let (groups, mut copied) = (locals.get_count(), locals.original_position());
    let scratch = (0..groups).try_fold(parameters, |sum, _| Ok(sum + locals.read()?.0))?;

    let mut out = Vec::new();
    let mut copy_up_to = |out: &mut Vec<u8>, end: usize| {
        out.extend_from_slice(&binary[std::mem::replace(&mut copied, end)..end]);
    };
    (groups + SCRATCH.len() as u32).encode(&mut out);
    copy_up_to(&mut out, locals.original_position());
    for kind in SCRATCH {
        1_u32.encode(&mut out);
        kind.encode(&mut out);
    }
    for result in results {
        copy_up_to(&mut out, result.end);
        check(&mut InstructionSink::new(&mut out), result.shape, scratch);
    }
    copy_up_to(&mut out, body.range().end);
    Ok(out.into())
}

/// Replaces each NaN in the value on top of the stack with the canonical one.
fn check(code: &mut InstructionSink<'_>, shape: Shape, scratch: u32) {
    let lanes = |pair: u64| (u128::from(pair) << 64 | u128::from(pair)).cast_signed();
    let local = scratch + (shape as u32).min(2);
    code.local_tee(local);
    match shape {
        Shape::F32 => code.f32_const(wasm_encoder::Ieee32::new(NAN_32)),
        Shape::F64 => code.f64_const(wasm_encoder::Ieee64::new(NAN_64)),
        Shape::F32x4 => code.v128_const(lanes(u64::from(NAN_32) << 32 | u64::from(NAN_32))),
        Shape::F64x2 => code.v128_const(lanes(NAN_64)),
    };
    code.local_get(local).local_get(local);
    match shape {
        Shape::F32 => code.f32_eq().select(),
        Shape::F64 => code.f64_eq().select(),
        Shape::F32x4 => code.f32x4_eq().v128_bitselect(),
        Shape::F64x2 => code.f64x2_eq().v128_bitselect(),
    };
}

#[cfg(test)]
mod tests;
