//! Running one script, and ending the run when it fails.

use rquickjs::{Ctx, Error, Exception, Function, Module, Result, Value};

use crate::diagnostic::Diagnostic;
use crate::engine::prelude;
use crate::host;
use crate::source::{self, Source};

/// What QuickJS calls the script. The names of the libraries' modules start with a slash.
pub const NAME: &str = "script";

pub fn prepare() -> std::result::Result<Source, Diagnostic> {
    Source::script(host::source(), host::language() == "typescript")
}

pub fn run(ctx: &Ctx<'_>) {
    let source = prepare().unwrap_or_else(|error| error.fail());
    if let Err(error) = evaluate(ctx, source::keep(NAME, source)) {
        fail(ctx, error);
    }
}

fn evaluate(ctx: &Ctx<'_>, code: &str) -> Result<()> {
    let (module, imported) = Module::declare(ctx.clone(), NAME, code)?.eval()?;
    prelude(ctx, "start")?.call::<_, ()>((imported, module.namespace()?))?;
    let step: Function = prelude(ctx, "step")?;
    loop {
        if let Err(error) = ctx.drain_jobs() {
            return Err(ctx.throw(error.into_value(ctx)?));
        }
        if !step.call::<_, bool>(())? {
            return Ok(());
        }
    }
}

pub fn fail(ctx: &Ctx<'_>, error: Error) -> ! {
    if error.is_exception() {
        let thrown = ctx.catch();
        // This returns only if the script has broken what the prelude needs.
        let _ = prelude(ctx, "fail").and_then(|fail| fail.call::<_, Value>((thrown,)));
    }
    Diagnostic::new(format!("the script failed, and its error cannot be shown: {error}")).fail()
}

pub fn overflow(ctx: &Ctx<'_>) -> ! {
    let mut error = Diagnostic::new("the script's calls, or its values, are nested too deeply")
        .help(Some("look for a recursion that never ends, or write it as a loop"));
    let stack = Exception::from_message(ctx.clone(), "").ok().and_then(|error| error.stack());
    error.position = stack.as_deref().and_then(source::first_position);
    error.overflow()
}
