//! What each instruction does with the bits of a NaN.

use wasmparser::Operator::{self, *};
use wasmparser::{BlockType, ContType, FrameKind, FuncType, ModuleArity, RefType, SubType};

/// How a value is read as floats.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    F32,
    F64,
    F32x4,
    F64x2,
}

/// The shapes of the operands and of the result, if the processor chooses the bits of a NaN result.
pub(super) fn arithmetic(operator: &Operator<'_>) -> Option<(Shape, Shape)> {
    let shape = match operator {
        F32Add | F32Sub | F32Mul | F32Div | F32Min | F32Max => Shape::F32,
        F32Sqrt | F32Ceil | F32Floor | F32Trunc | F32Nearest => Shape::F32,
        F64Add | F64Sub | F64Mul | F64Div | F64Min | F64Max => Shape::F64,
        F64Sqrt | F64Ceil | F64Floor | F64Trunc | F64Nearest => Shape::F64,
        F32x4Add | F32x4Sub | F32x4Mul | F32x4Div | F32x4Min | F32x4Max => Shape::F32x4,
        F32x4Sqrt | F32x4Ceil | F32x4Floor | F32x4Trunc | F32x4Nearest => Shape::F32x4,
        F32x4RelaxedMadd | F32x4RelaxedNmadd | F32x4RelaxedMin | F32x4RelaxedMax => Shape::F32x4,
        F64x2Add | F64x2Sub | F64x2Mul | F64x2Div | F64x2Min | F64x2Max => Shape::F64x2,
        F64x2Sqrt | F64x2Ceil | F64x2Floor | F64x2Trunc | F64x2Nearest => Shape::F64x2,
        F64x2RelaxedMadd | F64x2RelaxedNmadd | F64x2RelaxedMin | F64x2RelaxedMax => Shape::F64x2,
        F32DemoteF64 => return Some((Shape::F64, Shape::F32)),
        F64PromoteF32 => return Some((Shape::F32, Shape::F64)),
        F32x4DemoteF64x2Zero => return Some((Shape::F64x2, Shape::F32x4)),
        F64x2PromoteLowF32x4 => return Some((Shape::F32x4, Shape::F64x2)),
        _ => return None,
    };
    Some((shape, shape))
}

/// The shape of the operands, if the result is no float and is the same for every NaN.
pub(super) fn blind(operator: &Operator<'_>) -> Option<Shape> {
    Some(match operator {
        F32Eq | F32Ne | F32Lt | F32Gt | F32Le | F32Ge => Shape::F32,
        I32TruncSatF32S | I32TruncSatF32U | I64TruncSatF32S | I64TruncSatF32U => Shape::F32,
        F64Eq | F64Ne | F64Lt | F64Gt | F64Le | F64Ge => Shape::F64,
        I32TruncSatF64S | I32TruncSatF64U | I64TruncSatF64S | I64TruncSatF64U => Shape::F64,
        F32x4Eq | F32x4Ne | F32x4Lt | F32x4Gt | F32x4Le | F32x4Ge => Shape::F32x4,
        F64x2Eq | F64x2Ne | F64x2Lt | F64x2Gt | F64x2Le | F64x2Ge => Shape::F64x2,
        _ => return None,
    })
}

/// Whether every processor gives the same bits, whatever the operands. The engine's settings see to
/// that for the relaxed truncations.
#[rustfmt::skip]
fn is_exact(operator: &Operator<'_>) -> bool {
    matches!(
        operator,
        F32Load { .. } | F32Store { .. } | F32Const { .. } | F64Load { .. } | F64Store { .. } | F64Const { .. }
        | F32Abs | F32Neg | F32Copysign | F64Abs | F64Neg | F64Copysign
        | I32TruncF32S | I32TruncF32U | I32TruncF64S | I32TruncF64U
        | I64TruncF32S | I64TruncF32U | I64TruncF64S | I64TruncF64U
        | F32ConvertI32S | F32ConvertI32U | F32ConvertI64S | F32ConvertI64U
        | F64ConvertI32S | F64ConvertI32U | F64ConvertI64S | F64ConvertI64U
        | I32ReinterpretF32 | I64ReinterpretF64 | F32ReinterpretI32 | F64ReinterpretI64
        | F32x4Splat | F32x4ExtractLane { .. } | F32x4ReplaceLane { .. }
        | F64x2Splat | F64x2ExtractLane { .. } | F64x2ReplaceLane { .. }
        | F32x4Abs | F32x4Neg | F32x4PMin | F32x4PMax | F64x2Abs | F64x2Neg | F64x2PMin | F64x2PMax
        | I32x4TruncSatF32x4S | I32x4TruncSatF32x4U | I32x4TruncSatF64x2SZero | I32x4TruncSatF64x2UZero
        | F32x4ConvertI32x4S | F32x4ConvertI32x4U | F64x2ConvertLowI32x4S | F64x2ConvertLowI32x4U
        | I32x4RelaxedTruncF32x4S | I32x4RelaxedTruncF32x4U
        | I32x4RelaxedTruncF64x2SZero | I32x4RelaxedTruncF64x2UZero
    )
}

/// Whether an instruction works on floats and is in none of the three lists above, as one from a
/// later version of WebAssembly would be.
pub(super) fn is_unlisted(operator: &Operator<'_>) -> bool {
    let is_listed =
        || arithmetic(operator).is_some() || blind(operator).is_some() || is_exact(operator);
    works_on_floats(operator) && !is_listed()
}

/// Goes by the parser's own table of instructions, where each one's name has its types.
fn works_on_floats(operator: &Operator<'_>) -> bool {
    macro_rules! by_name {
        ($(@$proposal:ident $name:ident $({ $($field:tt)* })? => $visit:ident ($($arity:tt)*))*) => {
            match operator {
                $(Operator::$name { .. } => const { names_a_float(stringify!($name)) },)*
                _ => true,
            }
        };
    }
    wasmparser::for_each_operator!(by_name)
}

/// Whether `name` has a type such as `F32`, `F16x8` or `Bf16x8`.
pub(super) const fn names_a_float(name: &str) -> bool {
    let mut rest = name.as_bytes();
    while let [_, tail @ ..] = rest {
        if let [b'F' | b'f', b'0'..=b'9', ..] = rest {
            return true;
        }
        rest = tail;
    }
    false
}

/// How many values an instruction takes and leaves. `None` for blocks, branches, calls and throws.
pub(super) fn arity(operator: &Operator<'_>) -> Option<(u32, u32)> {
    operator.operator_arity(&NoModule).filter(|_| !matches!(operator, ThrowRef))
}

/// Knows no type and no label, so that only straight-line instructions have an arity.
struct NoModule;

impl ModuleArity for NoModule {
    fn sub_type_at(&self, _: u32) -> Option<&SubType> {
        None
    }

    fn tag_type_arity(&self, _: u32) -> Option<(u32, u32)> {
        None
    }

    fn type_index_of_function(&self, _: u32) -> Option<u32> {
        None
    }

    fn func_type_of_cont_type(&self, _: &ContType) -> Option<&FuncType> {
        None
    }

    fn sub_type_of_ref_type(&self, _: &RefType) -> Option<&SubType> {
        None
    }

    fn control_stack_height(&self) -> u32 {
        0
    }

    fn label_block(&self, _: u32) -> Option<(BlockType, FrameKind)> {
        None
    }

    fn block_type_arity(&self, _: BlockType) -> Option<(u32, u32)> {
        None
    }
}
