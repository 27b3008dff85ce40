//! Running one script, and ending the run when it fails.

use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Error, Exception, Function, Module, Object, Promise, Result, Value};

use crate::diagnostic::Diagnostic;
use crate::engine::prelude;
use crate::source::{self, Form, Source};
use crate::{cell, host};

/// What QuickJS calls the script. The names of the libraries' modules start with a slash.
pub const NAME: &str = "script";

pub fn prepare() -> std::result::Result<Source, Diagnostic> {
    Source::script(host::source(), host::language() == "typescript", Form::Script)
}

pub fn run(ctx: &Ctx<'_>) {
    let source = prepare().unwrap_or_else(|error| error.fail());
    if let Err(error) = evaluate(ctx, NAME, source) {
        fail(ctx, error);
    }
}

pub fn evaluate(ctx: &Ctx<'_>, name: &str, source: Source) -> Result<()> {
    prelude(ctx, "start")?.call::<_, ()>(load(ctx, name, source::keep(name, source))?)?;
    let step: Function = prelude(ctx, "step")?;
    loop {
        if let Err(error) = ctx.drain_jobs() {
            return Err(ctx.throw(error.into_value(ctx)?));
        }
        if cell::has_failed() || !step.call::<_, bool>(())? {
            return Ok(());
        }
    }
}

/// Gives the promise of the script's imports, if it may have any, and its exports.
fn load<'js>(
    ctx: &Ctx<'js>,
    name: &str,
    code: &str,
) -> Result<(Option<Promise<'js>>, Object<'js>)> {
    if source::is_module(code) {
        let (module, imported) = Module::declare(ctx.clone(), name, code)?.eval()?;
        return Ok((Some(imported), module.namespace()?));
    }
    let mut options = EvalOptions::default();
    options.filename = Some(name.into());
    let exports = Object::new(ctx.clone())?;
    exports.set("default", ctx.eval_with_options::<Value, _>(code, options)?)?;
    Ok((None, exports))
}

/// Returns only in a REPL's cell.
pub fn fail(ctx: &Ctx<'_>, error: Error) {
    if error.is_exception() {
        let thrown = ctx.catch();
        let _ = prelude(ctx, "fail").and_then(|fail| fail.call::<_, Value>((thrown,)));
    }
    // The script may have broken what the prelude needs.
    if !cell::has_failed() {
        Diagnostic::new(format!("the script failed, and its error cannot be shown: {error}")).fail()
    }
}

pub fn overflow(ctx: &Ctx<'_>) -> ! {
    let mut error = Diagnostic::new("the script's calls, or its values, are nested too deeply")
        .help(Some("look for a recursion that never ends, or write it as a loop"));
    let stack = Exception::from_message(ctx.clone(), "").ok().and_then(|error| error.stack());
    error.position = stack.as_deref().and_then(source::first_position);
    error.overflow()
}
