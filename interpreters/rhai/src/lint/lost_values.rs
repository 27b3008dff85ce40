//! Warns of a value that is computed and then thrown away.

use rhai::{Expr, Stmt};

use super::lost_writes;
use crate::chain::Chain;
use crate::diagnostic::Diagnostic;

/// Methods that sound as if they changed their receiver, and do not.
const COPYING: &str = "filter flatten order order_by order_desc pad_end pad_start regex_replace round \
                       slice to_lower to_upper trim_end trim_start unique";

/// Looks at a statement whose value nothing can use.
pub fn unused_result(statement: &Stmt) -> Option<Diagnostic> {
    let Stmt::Expr(expr) = statement else { return None };
    let last = Chain::of(expr).steps.pop()?;
    let name = last.method()?.name.as_str();
    COPYING.split(' ').any(|method| method == name).then(|| {
        Diagnostic::new(format!("`{name}` changes nothing, and its result is not used"))
            .at(last.expr.position())
            .help(format!("assign it, as in `x = x.{name}(...);`"))
    })
}

/// A `try` that stands last gives its block's value, but its `catch` never does.
pub fn valueless_catch(block: &[Stmt]) -> Option<Diagnostic> {
    match block.last()? {
        Stmt::Block(inner) => valueless_catch(inner.statements()),
        Stmt::If(flow, _) => valueless_catch(flow.body.statements())
            .or_else(|| valueless_catch(flow.branch.statements())),
        Stmt::TryCatch(flow, position) => gives_value(flow.branch.statements()).then(|| {
            Diagnostic::new("when this `try` catches an error its value is (), not the catch's")
                .at(*position)
                .help(
                    "`return` the value from the catch, or assign it to a variable declared before",
                )
        }),
        _ => None,
    }
}

/// Whether a block ends in something that is written for its value rather than its effect.
fn gives_value(block: &[Stmt]) -> bool {
    const EFFECTS: &[&str] = &["print", "debug", "sleep", "metric", "event", "write_file", "exit"];
    let is_effect = |name: &str| EFFECTS.contains(&name) || lost_writes::CHANGES.contains(&name);
    match block.last() {
        Some(Stmt::FnCall(call, _)) => !is_effect(&call.name),
        Some(Stmt::Expr(expr)) => match &**expr {
            Expr::Unit(_) => false,
            Expr::FnCall(call, _) => !is_effect(&call.name),
            expr => {
                let last = Chain::of(expr).steps.pop().and_then(|step| step.method());
                !last.is_some_and(|call| is_effect(&call.name))
            }
        },
        Some(Stmt::If(flow, _)) => gives_value(flow.body.statements()),
        Some(Stmt::Block(inner)) => gives_value(inner.statements()),
        Some(Stmt::Switch(..)) => true,
        _ => false,
    }
}
