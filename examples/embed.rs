//! A host with one async tool of its own runs a script: `cargo run --example embed`.

use serde_json::json;
use strategy_runtime::{Policy, Runtime, Strategy, Tool, Tools};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let shout = Tool::new("shout", |text: String| async move { Ok(text.to_uppercase()) });
    let script = Strategy::rhai(r#"input.map(|word| tool("shout", word))"#);
    let run = Runtime::new()?.run(&script).input(json!(["hello", "world"]));
    let report = run.tools(Tools::new().with(shout)).policy(Policy::new().allow("shout")).await?;
    println!("{}: {}", report.outcome, report.output);
    Ok(())
}
