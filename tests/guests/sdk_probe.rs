//! The `main.rs` of a crate that tests/it/sdk.rs builds: it does what its input says.

use serde::Deserialize;
use strategy_sdk::{Request, Result, ToolError, Value, batch, call, event, json, metric};
use strategy_sdk::{cancel, start, wait, wait_timeout};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    Panic,
    Mean(Vec<f64>),
    Call(String),
    Batch(Vec<String>),
    Numbers(Vec<f64>, u64),
    Race(Vec<String>),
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
        Task::Race(tools) => {
            let calls = tools.iter().map(|tool| start(tool, 7)).collect::<Result<Vec<_>, _>>()?;
            let mut seen = Vec::new();
            while let Some((call, reply)) = wait_timeout::<Value>(std::time::Duration::from_millis(1)) {
                let reply = reply.unwrap_or_else(|error| error.to_string().into());
                seen.push(json!([calls.iter().position(|&it| it == call), reply]));
            }
            calls.into_iter().for_each(cancel);
            assert!(wait::<Value>().is_none());
            seen.into()
        }
        Task::Numbers(floats, integer) => json!(call::<(Vec<f64>, u64)>("echo", (floats, integer))?),
    };
    Ok(Output::Other(value))
}
