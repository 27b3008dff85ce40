//! Stock Rhai in the host's own process, with no limits. Its tools take its values and not JSON, and
//! a script that waits holds a thread.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;

use rhai::{Array, Dynamic, Engine, Map};

use crate::{CALLS, LANES, Runner, SLOW};

fn number(args: &Map, key: &str) -> i64 {
    args[key].as_int().unwrap()
}

fn tool(name: &str, args: Map) -> i64 {
    CALLS.fetch_add(1, Ordering::Relaxed);
    if name != "add" {
        loop {
            thread::park();
        }
    }
    number(&args, "a") + number(&args, "b")
}

/// A batch of calls to `slow`. A script waits for each call, so its host must fan out for it.
fn tools(batch: Array) -> Array {
    let argument = |call: Dynamic| number(&call.cast::<Map>()["args"].clone_cast(), "n");
    let numbers: Vec<i64> = batch.into_iter().map(argument).collect();
    thread::scope(|scope| {
        for lane in numbers.chunks(numbers.len().div_ceil(LANES)) {
            scope.spawn(move || {
                for _ in lane {
                    CALLS.fetch_add(1, Ordering::Relaxed);
                    thread::sleep(SLOW);
                }
            });
        }
    });
    numbers.into_iter().map(|n| Map::from([("ok".into(), n.into())]).into()).collect()
}

pub fn runner(source: &str) -> Runner {
    let source: Arc<str> = source.into();
    Arc::new(move || {
        let source = Arc::clone(&source);
        Box::pin(async move {
            let mut engine = Engine::new();
            engine.register_fn("tool", tool).register_fn("tools", tools);
            engine.eval::<i64>(&source).unwrap().into()
        })
    })
}
