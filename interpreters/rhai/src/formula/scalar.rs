//! The values that a formula computes with, and Rhai's operators on them.

use rhai::{Dynamic, Token};

use crate::library::Comparison;

#[derive(Clone, Copy)]
pub enum Scalar {
    /// What a statement gives. No operator takes it.
    Unit,
    Int(i64),
    Float(f64),
    Bool(bool),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    Equal(bool),
    Compare(Comparison),
}

impl Scalar {
    /// `None` for (), which may be a mistake that should be noted, and for a value with a tag.
    #[inline]
    pub fn of(value: &Dynamic) -> Option<Self> {
        let scalar = (value.as_int().map(Self::Int))
            .or_else(|_| value.as_float().map(Self::Float))
            .or_else(|_| value.as_bool().map(Self::Bool));
        scalar.ok().filter(|_| value.tag() == 0)
    }

    pub fn negated(self) -> Option<Self> {
        match self {
            Self::Int(value) => value.checked_neg().map(Self::Int),
            Self::Float(value) => Some(Self::Float(-value)),
            Self::Unit | Self::Bool(_) => None,
        }
    }

    fn number(self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Unit | Self::Bool(_) => None,
        }
    }
}

impl From<Scalar> for Dynamic {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Unit => Self::UNIT,
            Scalar::Int(value) => Self::from_int(value),
            Scalar::Float(value) => Self::from_float(value),
            Scalar::Bool(value) => Self::from_bool(value),
        }
    }
}

impl Operator {
    pub fn of(token: &Token) -> Option<Self> {
        Some(match token {
            Token::Plus => Self::Add,
            Token::Minus => Self::Subtract,
            Token::Multiply => Self::Multiply,
            Token::Divide => Self::Divide,
            Token::Modulo => Self::Remainder,
            Token::Ampersand => Self::And,
            Token::Pipe => Self::Or,
            Token::XOr => Self::Xor,
            Token::EqualsTo => Self::Equal(true),
            Token::NotEqualsTo => Self::Equal(false),
            other => Self::Compare(Comparison::of(other)?),
        })
    }

    #[inline(always)]
    pub fn apply(self, a: Scalar, b: Scalar) -> Option<Scalar> {
        use Scalar::{Bool, Float, Int};
        if let (Int(a), Int(b)) = (a, b) {
            return Some(match self {
                Self::Add => Int(a.checked_add(b)?),
                Self::Subtract => Int(a.checked_sub(b)?),
                Self::Multiply => Int(a.checked_mul(b)?),
                Self::Divide => Int(a.checked_div(b)?),
                Self::Remainder => Int(a.checked_rem(b)?),
                Self::And => Int(a & b),
                Self::Or => Int(a | b),
                Self::Xor => Int(a ^ b),
                Self::Equal(wanted) => Bool((a == b) == wanted),
                Self::Compare(comparison) => Bool(comparison.accepts(a.cmp(&b))),
            });
        }
        let (a, b) = (a.number()?, b.number()?);
        match self {
            Self::Add => Some(Float(a + b)),
            Self::Subtract => Some(Float(a - b)),
            Self::Multiply => Some(Float(a * b)),
            Self::Divide => Some(Float(a / b)),
            Self::Remainder => Some(Float(a % b)),
            Self::Compare(comparison) => Some(Bool(comparison.holds_for_floats(a, b))),
            Self::And | Self::Or | Self::Xor | Self::Equal(_) => None,
        }
    }
}
