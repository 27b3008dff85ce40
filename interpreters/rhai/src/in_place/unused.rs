//! `rows.sort(f);` as a statement, where nothing reads the copy that a sort gives.

use std::cell::Cell;

use rhai::{Dynamic, EvalContext, Expr, Expression, NativeCallContext};

use crate::chain::Chain;
use crate::closure::Closure;
use crate::diagnostic::Fallible;

thread_local! {
    /// The level of the call whose value is not wanted. A script's own `sort` calls others deeper.
    static UNUSED: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Whether the expression is a sort, before which it calls nothing.
pub fn is_unused_sort(expr: &Expr) -> bool {
    let chain = Chain::of(expr);
    let Some((last, path)) = chain.steps.split_last() else { return false };
    chain.variable().is_some()
        && path.iter().all(|step| step.key().is_some())
        && last.method().is_some_and(|call| {
            call.name.starts_with("sort") && call.args.iter().all(|arg| Closure::of(arg).is_some())
        })
}

pub fn unused(context: &mut EvalContext, sort: &Expression) -> Fallible<Dynamic> {
    UNUSED.set(Some(context.call_level() + 1));
    let result = context.eval_expression_tree(sort);
    UNUSED.set(None);
    result
}

/// Called before a module runs, since its calls start again at the lowest level.
pub fn forget_unused() {
    UNUSED.set(None);
}

/// Whether nothing will read the value of this call.
pub fn is_unused(call: &NativeCallContext) -> bool {
    UNUSED.take() == Some(call.call_level())
}
