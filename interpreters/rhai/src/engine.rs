//! The one Rhai engine, built before the snapshot is taken.

use std::sync::LazyLock;

use rhai::packages::{Package, StandardPackage};
use rhai::{Dynamic, Engine, FuncMetadata, Module};

use crate::{library, modules, rewrite, syscalls};

/// How deep calls may nest. The stacks are sized so that this limit is met first.
pub const MAX_CALL_DEPTH: usize = 256;
const MAX_EXPRESSION_DEPTH: usize = 400;

/// The variable that holds the run's input.
pub const INPUT: &str = "input";

thread_local! {
    static ENGINE: &'static Engine = Box::leak(Box::new(build()));
    static INPUT_CELL: Dynamic = Dynamic::UNIT.into_shared();
}

pub fn get() -> &'static Engine {
    ENGINE.with(|engine| *engine)
}

/// A handle on the input. It is shared, so that a function can read it without copying it.
pub fn input() -> Dynamic {
    INPUT_CELL.with(Dynamic::clone)
}

/// Every native function, sorted by name.
pub fn functions() -> &'static [FuncMetadata] {
    static FUNCTIONS: LazyLock<Vec<FuncMetadata>> = LazyLock::new(|| {
        let mut all = get().collect_fn_metadata(None, |info| Some(info.metadata.clone()), true);
        all.sort_by(|a, b| (&a.name, a.num_params).cmp(&(&b.name, b.num_params)));
        all
    });
    &FUNCTIONS
}

fn build() -> Engine {
    // A raw engine has no string interner to dirty the snapshot's pages.
    let mut engine = Engine::new_raw();
    engine.register_global_module(StandardPackage::new().as_shared_module());

    let mut globals = Module::new();
    globals.set_var(INPUT, input());
    engine.register_global_module(globals.into());

    engine
        .set_strict_variables(true)
        .set_max_call_levels(MAX_CALL_DEPTH)
        .set_max_expr_depths(MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_DEPTH)
        .set_module_resolver(modules::Resolver)
        .disable_symbol("eval")
        .on_print(syscalls::print_line)
        .on_debug(|text, _, _| syscalls::print_line(text));
    library::register(&mut engine);
    rewrite::register(&mut engine);

    // Rhai builds its standard library on first use, which must not be left to each run.
    engine.collect_fn_metadata(None, |_| None::<()>, true);
    engine
}
