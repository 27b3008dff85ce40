//! The nodes that rewriting adds to a script, and how they are evaluated.
//!
//! They are Rhai's custom syntax, under a key that no script can spell.

use std::cmp::Ordering::{self, Greater, Less};

use rhai::{CustomExpr, Dynamic, Engine, EvalAltResult, EvalContext, Expr, Expression};
use rhai::{Position, Token};

use super::missed;
use crate::diagnostic::Fallible;
use crate::json::{MAX_NESTING, nested_too_deep};
use crate::library::{Comparison, unordered};

const KEY: &str = "";

#[derive(Clone, Copy)]
pub enum Node {
    Below,
    AtMost,
    Above,
    AtLeast,
    /// Evaluates a chain, and notes the key that it missed, if any.
    Read,
    /// Evaluates a value, and stops the run if that is nested too deep.
    Nest,
    /// Evaluates the body of a `try`.
    Attempt,
}

impl Node {
    /// In the order of declaration, since a node is stored as its number.
    const ALL: [Self; 7] = [
        Self::Below,
        Self::AtMost,
        Self::Above,
        Self::AtLeast,
        Self::Read,
        Self::Nest,
        Self::Attempt,
    ];

    pub fn comparing(operator: &Token) -> Option<Self> {
        match operator {
            Token::LessThan => Some(Self::Below),
            Token::LessThanEqualsTo => Some(Self::AtMost),
            Token::GreaterThan => Some(Self::Above),
            Token::GreaterThanEqualsTo => Some(Self::AtLeast),
            _ => None,
        }
    }

    pub fn around<const N: usize>(self, operands: [Expr; N], position: Position) -> Expr {
        let node = CustomExpr {
            // The evaluator is not told a node's position, so a last input carries it.
            inputs: operands.into_iter().chain([Expr::Unit(position)]).collect(),
            tokens: [KEY.into()].into_iter().collect(),
            state: Dynamic::from_int(self as i64),
            scope_may_be_changed: false,
            self_terminated: false,
        };
        Expr::Custom(node.into(), position)
    }
}

pub fn register(engine: &mut Engine) {
    engine.register_custom_syntax_with_state_raw(KEY, |_, _, _| Ok(None), false, evaluate);
}

fn evaluate(context: &mut EvalContext, inputs: &[Expression], node: &Dynamic) -> Fallible<Dynamic> {
    let first = context.eval_expression_tree(&inputs[0]);
    match Node::ALL[node.as_int().unwrap_or_default() as usize] {
        Node::Below => compare(context, first?, inputs, Less, false),
        Node::AtMost => compare(context, first?, inputs, Less, true),
        Node::Above => compare(context, first?, inputs, Greater, false),
        Node::AtLeast => compare(context, first?, inputs, Greater, true),
        Node::Read => {
            if first.as_ref().map_or(true, Dynamic::is_unit) {
                missed::investigate(context.scope(), &inputs[0], first.is_ok());
            }
            first
        }
        Node::Nest => {
            if first.as_ref().is_ok_and(|value| is_deeper_than(value, MAX_NESTING)) {
                nested_too_deep().at(inputs[1].position()).overflow();
            }
            first
        }
        Node::Attempt => first.map_err(innermost),
    }
}

#[inline]
fn compare(
    context: &mut EvalContext,
    a: Dynamic,
    inputs: &[Expression],
    side: Ordering,
    or_equal: bool,
) -> Fallible<Dynamic> {
    let a = a.flatten();
    let b = context.eval_expression_tree(&inputs[1])?.flatten();
    let comparison = Comparison { side, or_equal };
    if let Some(holds) = comparison.holds(&a, &b) {
        return Ok(holds.into());
    }
    if a.is_timestamp() && b.is_timestamp() {
        let difference = context.call_native_fn::<Dynamic>("-", (a, b))?;
        return Ok(comparison.holds(&difference, &Dynamic::ZERO).unwrap_or_default().into());
    }
    Err(unordered(&a, &b).at(inputs[2].position()).into())
}

fn is_deeper_than(value: &Dynamic, levels: usize) -> bool {
    let too_deep = |inner: &Dynamic| levels == 0 || is_deeper_than(inner, levels - 1);
    value.as_array_ref().is_ok_and(|items| items.iter().any(too_deep))
        || value.as_map_ref().is_ok_and(|fields| fields.values().any(too_deep))
}

/// Strips the calls that an error passed through. Wrapped by a stock function such as `reduce`, even
/// a stack overflow could be caught.
fn innermost(mut error: Box<EvalAltResult>) -> Box<EvalAltResult> {
    while let EvalAltResult::ErrorInFunctionCall(.., mut inner, position) = *error {
        if inner.position().is_none() {
            inner.set_position(position);
        }
        error = inner;
    }
    error
}
