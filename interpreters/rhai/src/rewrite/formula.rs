//! A short cut for expressions that only read variables and do arithmetic on them.
//!
//! A formula has no effects, and gives up on anything unusual: a string, an overflow, a missing key.
//! Rhai then evaluates the expression after all, so every error and edge case is Rhai's own.

use std::num::NonZeroUsize;

use rhai::{Dynamic, Expr, ImmutableString, Scope, Token};

use crate::chain::Chain;
use crate::library::Comparison;

pub enum Formula {
    Constant(Scalar),
    Read(Place),
    Binary(Operator, Box<[Formula; 2]>),
    /// `&&` stops at the first false operand, and `||` at the first true one.
    Logic {
        stop_at: bool,
        operands: Vec<Formula>,
    },
}

#[derive(Clone, Copy)]
pub enum Scalar {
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
    Equal(bool),
    Compare(Comparison),
}

/// A variable, or a part of one such as `rows[i].total`.
pub struct Place {
    /// How far from the top of the scope the variable is.
    depth: usize,
    path: Vec<Selector>,
}

enum Selector {
    Key(ImmutableString),
    Index(Formula),
}

impl Formula {
    pub fn compile(expr: &Expr) -> Option<Self> {
        let logic = |stop_at, operands: &[Expr]| {
            let operands = operands.iter().map(Self::compile).collect::<Option<_>>()?;
            Some(Self::Logic { stop_at, operands })
        };
        match expr {
            Expr::IntegerConstant(value, _) => Some(Self::Constant(Scalar::Int(*value))),
            Expr::FloatConstant(value, _) => Some(Self::Constant(Scalar::Float(**value))),
            Expr::And(operands, _) => logic(false, operands),
            Expr::Or(operands, _) => logic(true, operands),
            Expr::FnCall(call, _) => match &call.args[..] {
                [a, b] => Self::binary(call.op_token.as_ref()?, a, b),
                _ => None,
            },
            _ => Place::compile(expr).map(Self::Read),
        }
    }

    fn binary(operator: &Token, a: &Expr, b: &Expr) -> Option<Self> {
        let operator = match operator {
            Token::Plus => Operator::Add,
            Token::Minus => Operator::Subtract,
            Token::Multiply => Operator::Multiply,
            Token::Divide => Operator::Divide,
            Token::Modulo => Operator::Remainder,
            Token::EqualsTo => Operator::Equal(true),
            Token::NotEqualsTo => Operator::Equal(false),
            other => Operator::Compare(Comparison::of(other)?),
        };
        Some(Self::Binary(operator, Box::new([Self::compile(a)?, Self::compile(b)?])))
    }

    /// Entering a formula costs about as much as Rhai's own `n - 1`.
    pub fn pays(&self) -> bool {
        match self {
            Self::Constant(_) => false,
            Self::Read(place) => !place.path.is_empty(),
            Self::Binary(Operator::Compare(_), _) | Self::Logic { .. } => true,
            Self::Binary(_, operands) => {
                operands.iter().any(|operand| matches!(operand, Self::Binary(..)) || operand.pays())
            }
        }
    }

    pub fn value(&self, scope: &Scope) -> Option<Dynamic> {
        match self {
            // A part of any type will do, but () may be a mistake that should be noted.
            Self::Read(place) => place.read(scope, |v| (!v.is_unit()).then(|| v.flatten_clone())),
            _ => self.scalar(scope).map(Into::into),
        }
    }

    fn scalar(&self, scope: &Scope) -> Option<Scalar> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Read(place) => place.read(scope, Scalar::of),
            Self::Binary(operator, operands) => {
                operator.apply(operands[0].scalar(scope)?, operands[1].scalar(scope)?)
            }
            Self::Logic { stop_at, operands } => {
                for operand in operands {
                    let Scalar::Bool(value) = operand.scalar(scope)? else { return None };
                    if value == *stop_at {
                        return Some(Scalar::Bool(value));
                    }
                }
                Some(Scalar::Bool(!stop_at))
            }
        }
    }
}

impl Operator {
    #[inline]
    fn apply(self, a: Scalar, b: Scalar) -> Option<Scalar> {
        use Scalar::{Bool, Float, Int};
        if let (Int(a), Int(b)) = (a, b) {
            return Some(match self {
                Self::Add => Int(a.checked_add(b)?),
                Self::Subtract => Int(a.checked_sub(b)?),
                Self::Multiply => Int(a.checked_mul(b)?),
                Self::Divide => Int(a.checked_div(b)?),
                Self::Remainder => Int(a.checked_rem(b)?),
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
            Self::Compare(comparison) => Some(Bool(comparison.holds_for_floats(a, b))),
            Self::Remainder | Self::Equal(_) => None,
        }
    }
}

impl Scalar {
    #[inline]
    fn of(value: &Dynamic) -> Option<Self> {
        let int = value.as_int().map(Self::Int);
        int.or_else(|_| value.as_float().map(Self::Float))
            .or_else(|_| value.as_bool().map(Self::Bool))
            .ok()
    }

    fn number(self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Bool(_) => None,
        }
    }
}

impl From<Scalar> for Dynamic {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Int(value) => Self::from_int(value),
            Scalar::Float(value) => Self::from_float(value),
            Scalar::Bool(value) => Self::from_bool(value),
        }
    }
}

impl Place {
    fn compile(expr: &Expr) -> Option<Self> {
        let chain = Chain::of(expr);
        chain.variable()?;
        let Expr::Variable(variable, ..) = chain.root else { return None };
        let path = chain.steps.iter().map(|step| match step.key() {
            Some(key) => Some(Selector::Key(key.into())),
            None => Formula::compile(step.expr).map(Selector::Index),
        });
        Some(Self {
            depth: variable.0.map(NonZeroUsize::get)? - 1,
            path: path.collect::<Option<_>>()?,
        })
    }

    #[inline]
    fn read<T>(&self, scope: &Scope, take: impl Fn(&Dynamic) -> Option<T>) -> Option<T> {
        let (.., variable) = scope.iter_raw().nth(self.depth)?;
        match self.path.is_empty() {
            true if !variable.is_shared() => take(variable),
            _ => descend(scope, variable, &self.path, &take),
        }
    }
}

fn descend<T>(
    scope: &Scope,
    value: &Dynamic,
    path: &[Selector],
    take: &impl Fn(&Dynamic) -> Option<T>,
) -> Option<T> {
    if value.is_shared() {
        return descend(scope, &*value.read_lock::<Dynamic>()?, path, take);
    }
    match path.split_first() {
        None => take(value),
        Some((Selector::Key(key), rest)) => {
            descend(scope, value.as_map_ref().ok()?.get(key.as_str())?, rest, take)
        }
        Some((Selector::Index(index), rest)) => {
            let Scalar::Int(index) = index.scalar(scope)? else { return None };
            let items = value.as_array_ref().ok()?;
            descend(scope, items.get(usize::try_from(index).ok()?)?, rest, take)
        }
    }
}
