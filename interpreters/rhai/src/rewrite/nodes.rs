//! The nodes that rewriting adds to a script, and how they are evaluated.
//!
//! They are Rhai's custom syntax, under a key that no script can spell.

use std::cell::RefCell;

use rhai::{CustomExpr, Dynamic, Engine, EvalAltResult, EvalContext, Expr, Expression};
use rhai::{ImmutableString, Position};

use super::{missed, template};
use crate::diagnostic::Fallible;
use crate::formula::Formula;
use crate::in_place::{self, Append, Call, Field, Indexed, Push, Store};
use crate::json::limit_nesting;
use crate::library::{Comparison, unordered};

const KEY: &str = "";

thread_local! {
    /// The script's nodes. The tree holds an index, which is cheaper to read than a custom value.
    /// Each is leaked, so that an `import` can add nodes while others are being evaluated.
    static NODES: RefCell<Vec<&'static (Node, Position)>> = const { RefCell::new(Vec::new()) };
}

pub enum Node {
    /// Orders two operands, and throws if their types are unlike.
    Compare(Comparison),
    /// Evaluates a chain, notes the key that it missed, and gives its errors a position. One that
    /// ends in an index tries that first.
    Read(Option<Indexed>),
    /// The same for a chain that has a default, and so misses no key.
    ReadIfThere(Indexed),
    /// Reads a map's field directly, or failing that does as `Read`.
    Field(Field),
    /// Joins its operands as a template does.
    Template,
    /// Evaluates a value, and stops the run if that is nested too deep.
    Nest,
    /// Evaluates the body of a `try`.
    Attempt,
    /// Gives the formula's value, or failing that the operand's.
    Compute(Formula),
    /// Adds to a value in place, or failing that evaluates the operand.
    Append(Append),
    /// Runs the assignment that is its operand, directly if it can.
    Store(Store),
    /// Adds an item to an array directly, or failing that evaluates the operand.
    Push(Push),
    /// Calls a function with no copies, or failing that evaluates the operand.
    Call(Call),
    /// Evaluates a sort whose value is not used.
    Unused,
    /// Starts a function whose callers may give up these arguments.
    Receive(Vec<ImmutableString>),
    /// Ends a function with the value of this parameter.
    Take(ImmutableString),
}

pub fn register(engine: &mut Engine) {
    let evaluate = |context: &mut EvalContext, operands: &[Expression], index: &Dynamic| {
        let (node, position) = numbered(index);
        node.evaluate(context, operands, *position)
    };
    engine.register_custom_syntax_with_state_raw(KEY, |_, _, _| Ok(None), false, evaluate);
}

fn numbered(index: &Dynamic) -> &'static (Node, Position) {
    NODES.with_borrow(|nodes| nodes[index.as_int().unwrap_or_default() as usize])
}

impl Node {
    pub fn of(expr: &Expr) -> Option<&'static Self> {
        let Expr::Custom(node, _) = expr else { return None };
        Some(&numbered(&node.state).0)
    }

    /// The code that a formula stands for. Anything else is given back.
    pub fn without_formula(expr: &Expr) -> &Expr {
        match (expr, Self::of(expr)) {
            (Expr::Custom(node, _), Some(Self::Compute(_))) => &node.inputs[0],
            _ => expr,
        }
    }

    /// Evaluates any expression. A formula is tried at once, as Rhai is slow to reach a node.
    pub fn value_of(context: &mut EvalContext, expr: &Expr) -> Fallible<Dynamic> {
        if let Some(Self::Compute(formula)) = Self::of(expr)
            && let Some(value) = formula.value(context)
        {
            return Ok(value);
        }
        context.eval_expression_tree(&Self::without_formula(expr).into())
    }

    pub fn around(self, operands: impl IntoIterator<Item = Expr>, position: Position) -> Expr {
        let index = NODES.with_borrow_mut(|nodes| {
            nodes.push(Box::leak(Box::new((self, position))));
            nodes.len() - 1
        });
        let node = CustomExpr {
            inputs: operands.into_iter().collect(),
            tokens: [KEY.into()].into_iter().collect(),
            state: Dynamic::from_int(index as i64),
            scope_may_be_changed: false,
            self_terminated: false,
        };
        Expr::Custom(node.into(), position)
    }

    #[inline]
    fn evaluate(
        &self,
        context: &mut EvalContext,
        operands: &[Expression],
        position: Position,
    ) -> Fallible<Dynamic> {
        let short_cut = match self {
            Self::Compute(formula) => formula.value(context).map(Ok),
            Self::Read(Some(indexed)) | Self::ReadIfThere(indexed) => {
                indexed.value(context).map(Ok)
            }
            Self::Field(field) => field.value(context.scope()).map(Ok),
            Self::Template => Some(template::text(context, operands)),
            Self::Append(append) => append.run(context),
            Self::Store(store) => store.run(context, &operands[0]),
            Self::Push(push) => push.run(context),
            Self::Call(call) => call.run(context),
            Self::Unused => Some(in_place::unused(context, &operands[0])),
            Self::Receive(parameters) => {
                in_place::receive(context.scope_mut(), parameters);
                Some(Ok(Dynamic::UNIT))
            }
            Self::Take(parameter) => Some(Ok(in_place::take(context.scope_mut(), parameter))),
            _ => None,
        };
        if let Some(result) = short_cut {
            return result;
        }
        let first = Self::value_of(context, &operands[0]);
        match self {
            Self::Compare(comparison) => {
                let a = first?.flatten();
                let b = Self::value_of(context, &operands[1])?.flatten();
                compare(context, *comparison, a, b).map_err(|error| placed(error, position))
            }
            Self::Read(_) | Self::Field(_) => {
                if first.as_ref().map_or(true, Dynamic::is_unit) {
                    missed::investigate(context.scope(), &operands[0], first.is_ok());
                }
                first.map_err(|error| placed(error, position))
            }
            Self::Nest => first.inspect(|value| limit_nesting(value, position)),
            Self::Attempt => first.map_err(innermost),
            _ => first,
        }
    }
}

fn compare(
    context: &mut EvalContext,
    comparison: Comparison,
    a: Dynamic,
    b: Dynamic,
) -> Fallible<Dynamic> {
    if let Some(holds) = comparison.holds(&a, &b) {
        return Ok(holds.into());
    }
    if a.is_timestamp() && b.is_timestamp() {
        let seconds_apart = context.call_native_fn("-", (a, b))?;
        return Ok(comparison.holds_for_floats(seconds_apart, 0.0).into());
    }
    Err(unordered(&a, &b).into())
}

/// Strips the calls that an error passed through. Wrapped by a stock function such as `reduce`, even
/// a stack overflow could be caught.
fn innermost(mut error: Box<EvalAltResult>) -> Box<EvalAltResult> {
    use EvalAltResult::{ErrorInFunctionCall, ErrorInModule};
    while let ErrorInFunctionCall(.., inner, position) | ErrorInModule(_, inner, position) = *error
    {
        error = placed(inner, position);
    }
    error
}

pub fn placed(mut error: Box<EvalAltResult>, position: Position) -> Box<EvalAltResult> {
    if error.position().is_none() {
        error.set_position(position);
    }
    error
}
