//! The `main.rs` of a crate that tests/it/sdk.rs builds: it does what its input says.

use serde::Deserialize;
use strategy_sdk::{Request, Result, ToolError, Value, batch, call, event, json, metric};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    Panic,
    Mean(Vec<f64>),
    Call(String),
    Batch(Vec<String>),
    Numbers(Vec<f64>, u64),
}

#[derive(Deserialize)]
struct Input {
    task: Task,
}

#[derive(serde::Serialize)]
#[serde(untagged)]
enum Output {
    Mean { mean: f64 },
    Other(Value),
}

#[strategy_sdk::main]
fn main(Input { task }: Input) -> Result<Output> {
    let value = match task {
        Task::Panic => {
            print!("half a line");
            panic!("lost {} marbles", 3)
        }
        Task::Mean(all) => {
            return Ok(Output::Mean { mean: all.iter().sum::<f64>() / all.len() as f64 });
        }
        Task::Call(tool) => call(&tool, json!({}))?,
        Task::Batch(tools) => {
            metric("size", tools.len())?;
            event("sending", &tools)?;
            let requests = tools.iter().enumerate().map(|(i, tool)| Request::new(tool, [i]));
            let fields = |e: ToolError| json!([e.kind, e.maybe_applied, e.retry_after_ms, e.data]);
            batch(requests).into_iter().map(|reply| reply.unwrap_or_else(fields)).collect()
        }
        Task::Numbers(floats, integer) => json!(call::<(Vec<f64>, u64)>("echo", (floats, integer))?),
    };
    Ok(Output::Other(value))
}
