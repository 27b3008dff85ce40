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
    engine.register_fn("to_json", |map: &mut Map| serde_json::to_string(map).unwrap());
    engine
}

fn main() {
    let (tokio, runtime, engine) = (tokio(), builder().build().unwrap(), engine_with_serde_json());
    let mut ratios = Vec::new();
    for (name, source, input) in scripts::all(100).iter().filter(|script| wanted(script.0)) {
        let (strategy, expected) = (Strategy::rhai(source), native(&engine, source, input));
        let [native, sandbox] = in_turns(
            9,
            [&mut || assert_eq!(native(&engine, source, input), expected), &mut || {
                let report = tokio.block_on(succeed(runtime.run(&strategy).input(input.clone())));
                assert_eq!(report.output, expected);
            }],
        );
        let ratio = sandbox.div_duration_f64(native);
        println!("{name}: {sandbox:.0?}, native {native:.0?}: {ratio:.2}x");
        ratios.push(ratio);
    }
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    println!("geometric mean: {mean:.2}x");
}
