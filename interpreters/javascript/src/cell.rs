//! Running a script as a REPL's cell, after which the interpreter lives on.

use std::cell::{Cell, RefCell};

use rquickjs::Ctx;

use crate::engine::prelude;
use crate::source::{Form, Source};
use crate::{host, script};

thread_local! {
    /// What QuickJS calls the cell that is running, if one is.
    static NAME: RefCell<Option<String>> = const { RefCell::new(None) };
    static HAS_FAILED: Cell<bool> = const { Cell::new(false) };
}

pub fn run(ctx: &Ctx<'_>) {
    let name = format!("cell-{}", host::cell_number());
    NAME.set(Some(name.clone()));
    HAS_FAILED.set(false);
    host::forget_grants();
    let source = match Source::script(host::source(), host::language() == "typescript", Form::Cell)
    {
        Ok(source) => source,
        Err(error) => return error.raise(),
    };
    let call = |function| prelude(ctx, function)?.call::<_, ()>((has_failed(),));
    if let Err(error) = call("beginCell").and_then(|()| script::evaluate(ctx, &name, source)) {
        script::fail(ctx, error);
    }
    // What is left of a failed cell's work must not run as part of the next.
    while ctx.drain_jobs().is_err() {}
    if let Err(error) = call("endCell") {
        script::fail(ctx, error);
    }
}

/// Whether this is the name of the script or the cell that is running.
pub fn is_running(module: &str) -> bool {
    NAME.with_borrow(|name| name.as_deref().unwrap_or(script::NAME) == module)
}

pub fn has_failed() -> bool {
    HAS_FAILED.get()
}

/// Notes that the cell has failed. It gives `false` if no cell is running.
pub fn note_failure() -> bool {
    HAS_FAILED.set(NAME.with_borrow(Option::is_some));
    has_failed()
}
