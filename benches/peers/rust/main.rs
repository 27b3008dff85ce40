//! The host of a sandbox that is used from Rust, for `benches/peers/run`. `bench.py` has the protocol.

mod bare;
mod native;
mod ours;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use strategy_runtime::Strategy;

const LANES: usize = 50;
const SLOW: Duration = Duration::from_millis(100);

static CALLS: AtomicU64 = AtomicU64::new(0);

/// Runs one program in a fresh sandbox, and gives its output.
type Runner = Arc<dyn Fn() -> BoxFuture<'static, Value> + Send + Sync>;

async fn tool(name: &str, args: Value) -> Value {
    CALLS.fetch_add(1, Ordering::Relaxed);
    match name {
        "add" => json!(args["a"].as_i64().unwrap() + args["b"].as_i64().unwrap()),
        "slow" => {
            tokio::time::sleep(SLOW).await;
            args["n"].clone()
        }
        _ => std::future::pending().await,
    }
}

async fn repeat(runner: &Runner, runs: u64) -> Value {
    let (started, mut output) = (Instant::now(), Value::Null);
    for _ in 0..runs {
        output = runner().await;
    }
    let seconds = started.elapsed().as_secs_f64();
    json!({ "seconds": seconds, "output": output, "calls": CALLS.load(Ordering::Relaxed) })
}

async fn hold(runner: &Runner, runs: u64, blocks: bool) -> Value {
    for _ in 0..runs {
        let (run, tokio) = (runner(), tokio::runtime::Handle::current());
        if blocks {
            std::thread::spawn(move || tokio.block_on(run));
        } else {
            tokio.spawn(run);
        }
    }
    while CALLS.load(Ordering::Relaxed) < runs {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    json!({})
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let kind = std::env::args().nth(1).unwrap_or_default();
    let prepare = match kind.as_str() {
        "script" => |source: &str| ours::runner(Strategy::rhai(source)),
        "javascript" => |source: &str| ours::runner(Strategy::javascript(source)),
        "typescript" => |source: &str| ours::runner(Strategy::typescript(source)),
        "module" => |source: &str| ours::runner(Strategy::wasm(source)),
        "wasmtime" => bare::runner,
        "rhai" => native::runner,
        _ => {
            println!("benches/peers/run measures the peers");
            return Ok(());
        }
    };
    let mut runners = HashMap::new();
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let source = request["source"].as_str().context("the request has no `source`")?;
        let runner = runners.entry(source.to_owned()).or_insert_with(|| prepare(source));
        CALLS.store(0, Ordering::Relaxed);
        let reply = match request["hold"].as_u64() {
            Some(runs) => hold(runner, runs, kind == "rhai").await,
            None => {
                repeat(runner, request["repeat"].as_u64().context("the request has no `repeat`")?)
                    .await
            }
        };
        println!("{reply}");
    }
    Ok(())
}
