//! QuickJS with the prelude loaded, as the snapshot holds it.
//!
//! A run maps only those pages of the snapshot that it touches, so a global that a script never
//! uses costs it nothing.

use std::cell::OnceCell;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{
    CatchResultExt, Context, Ctx, Function, Module, Object, Persistent, Result, Runtime,
};

use crate::diagnostic::Diagnostic;
use crate::hooks::INITIALIZING;
use crate::{modules, native, quickjs};

/// Leaves a part of the real stack (see build.rs) to the code that QuickJS does not watch.
const MAX_STACK: usize = 2 << 20;
/// A run that allocates less than this makes no search for cycles.
const FIRST_COLLECTION: usize = 2 << 20;

macro_rules! prelude {
    ($($file:literal)*) => { [$(($file, include_str!(concat!("../prelude/", $file)))),*] };
}

const PRELUDE: &[(&str, &str)] = &prelude!(
    "cell.js"
    "abort.js" "clone.js" "console.js" "crypto.js" "encoding.js" "errors.js" "inspect.js" "json.js"
    "loop.js" "main.js" "native.js" "system.js" "tools.js" "url.js"
    "intl/collator.js" "intl/date_pattern.js" "intl/dates.js" "intl/digits.js" "intl/index.js"
    "intl/locale.js" "intl/numbers.js" "intl/phrases.js" "intl/zones.js"
);

struct Engine {
    context: Context,
    /// What prelude/main.js exports.
    exports: Persistent<Object<'static>>,
}

thread_local!(static ENGINE: OnceCell<&'static Engine> = const { OnceCell::new() });

fn engine() -> &'static Engine {
    ENGINE.with(|engine| *engine.get().expect("the snapshot holds the engine"))
}

pub fn with(action: fn(&Ctx<'_>)) {
    engine().context.with(|ctx| action(&ctx));
}

/// A function that prelude/main.js exports.
pub fn prelude<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    engine().exports.clone().restore(ctx)?.get(name)
}

pub fn initialize() {
    INITIALIZING.set(true);
    std::panic::set_hook(Box::new(|panic| {
        Diagnostic::new(format!("the JavaScript interpreter has a bug: {panic}")).fail()
    }));
    let runtime = Runtime::new().expect("there is memory");
    runtime.set_max_stack_size(MAX_STACK);
    let context = Context::full(&runtime).expect("there is memory");

    runtime.set_loader(Prelude, Prelude);
    let exports = context.with(|ctx| match load_prelude(&ctx).catch(&ctx) {
        Ok(exports) => Persistent::save(&ctx, exports),
        Err(error) => panic!("{error}"),
    });

    runtime.set_loader(modules::Libraries, modules::Libraries);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        let track = prelude(&ctx, "trackRejection");
        if let Err(error) = track.and_then(|f| f.call::<_, ()>((promise, reason, handled))) {
            crate::script::fail(&ctx, error);
        }
    })));
    let engine = Box::leak(Box::new(Engine { context, exports }));
    ENGINE.with(|cell| cell.set(engine).ok());
    with(|ctx| quickjs::freeze_heap(ctx, FIRST_COLLECTION));
    INITIALIZING.set(false);
}

fn load_prelude<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    // prelude/native.js takes it away again.
    ctx.globals().set("native", native::functions(ctx)?)?;
    Module::import(ctx, "main.js")?.finish()
}

struct Prelude;

impl Loader for Prelude {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let found = PRELUDE.iter().find(|(file, _)| *file == name);
        Module::declare(ctx.clone(), name, found.ok_or(rquickjs::Error::new_loading(name))?.1)
    }
}

impl Resolver for Prelude {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        Ok(modules::join(modules::parent(base), name))
    }
}
