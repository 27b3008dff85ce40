//! Rhai compute in the sandbox, beside native Rhai's tree walker.

mod scripts;
mod support;

use rhai::{Dynamic, Engine, Map, Scope};
use serde_json::Value;
use strategy_runtime::Strategy;
use support::{builder, in_turns, succeed, tokio, wanted};

fn native(engine: &Engine, source: &str, input: &Value) -> i64 {
    let mut scope = Scope::new();
    let text = || Dynamic::from(input.as_str().unwrap().to_owned());
    scope.push_dynamic("input", input.as_i64().map_or_else(text, Dynamic::from));
    engine.eval_with_scope(&mut scope, source).unwrap()
}

/// Stock Rhai reads JSON with its own parser, which is slow. An embedder would bring a real one.
fn engine_with_serde_json() -> Engine {
    let mut engine = Engine::new();
    engine.register_fn("parse_json", |text: &str| serde_json::from_str::<Dynamic>(text).unwrap());
    engine.register_fn("to_json", |map: &mut Map| {
        let borrowed = Dynamic::from_map(std::mem::take(map));
        let text = serde_json::to_string(&borrowed).unwrap();
        *map = borrowed.cast();
        text
    });
    engine
}

fn main() -> anyhow::Result<()> {
    let (tokio, runtime, engine) = (tokio(), builder().build()?, engine_with_serde_json());
    let ratio = |name: &str, source: &str, input: &Value| {
        let (strategy, expected) = (Strategy::rhai(source), native(&engine, source, input));
        let mut sandboxed = || {
            let report = tokio.block_on(succeed(runtime.run(&strategy).input(input.clone())));
            assert_eq!(report.output, expected);
        };
        let [native, sandbox] = in_turns(
            7,
            [&mut || assert_eq!(native(&engine, source, input), expected), &mut sandboxed],
        );
        let ratio = sandbox.div_duration_f64(native);
        println!("{name}: {sandbox:.2?}, native {native:.2?}: {ratio:.2}x");
        ratio
    };
    let mut scripts = Vec::from(scripts::all(100));
    scripts.retain(|script| wanted(script.0));
    let product: f64 =
        scripts.iter().map(|(name, source, input)| ratio(name, source, input)).product();
    println!("geometric mean: {:.2}x", product.powf(1.0 / scripts.len() as f64));

    // These two take the interpreter's short cut whole, unless a string keeps them from it.
    for (name, source, input) in &scripts {
        if ["recursion", "integer loops"].contains(name) {
            ratio(&format!("{name}, with a string"), &source.replace("{\n", "{ \"\";\n"), input);
        }
    }
    Ok(())
}
