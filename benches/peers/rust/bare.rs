//! wasmtime with a pool and fuel, and a `dispatch` that checks nothing and records nothing.

use std::sync::{Arc, LazyLock};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use wasmtime::{Caller, Config, Engine, Linker, Module, PoolingAllocationConfig, Store};

use crate::{LANES, Runner, tool};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let mut pool = PoolingAllocationConfig::new();
    pool.linear_memory_keep_resident(64 << 10);
    Engine::new(Config::new().consume_fuel(true).allocation_strategy(pool)).unwrap()
});

/// The store holds the last reply.
type Guest<'a> = Caller<'a, Vec<u8>>;

fn split<'a>(guest: &'a mut Guest<'_>) -> (&'a mut [u8], &'a mut Vec<u8>) {
    guest.get_export("memory").unwrap().into_memory().unwrap().data_and_store_mut(guest)
}

async fn answer(mut request: Value) -> Value {
    let args = request["args"].take();
    json!({ "ok": tool(request["tool"].as_str().unwrap(), args).await })
}

async fn dispatch(mut guest: Guest<'_>, at: u32, length: u32) -> u32 {
    let (memory, reply) = split(&mut guest);
    let answered = match serde_json::from_slice(&memory[at as usize..][..length as usize]).unwrap()
    {
        Value::Array(batch) => {
            Value::Array(stream::iter(batch).map(answer).buffered(LANES).collect().await)
        }
        request => answer(request).await,
    };
    *reply = serde_json::to_vec(&answered).unwrap();
    reply.len() as u32
}

fn reply(mut guest: Guest<'_>, at: u32) {
    let (memory, reply) = split(&mut guest);
    memory[at as usize..][..reply.len()].copy_from_slice(reply);
}

pub fn runner(source: &str) -> Runner {
    let mut linker = Linker::new(&ENGINE);
    linker.func_wrap("strategy_v1", "reply", reply).unwrap();
    linker
        .func_wrap_async("strategy_v1", "dispatch", |guest, (at, length)| {
            Box::new(dispatch(guest, at, length))
        })
        .unwrap();
    let linked = linker.instantiate_pre(&Module::new(&ENGINE, source).unwrap()).unwrap();
    Arc::new(move || {
        let linked = linked.clone();
        Box::pin(async move {
            let mut store = Store::new(&ENGINE, Vec::new());
            store.set_fuel(u64::MAX).unwrap();
            let instance = linked.instantiate_async(&mut store).await.unwrap();
            let start = instance.get_typed_func::<(), ()>(&mut store, "_start").unwrap();
            start.call_async(&mut store, ()).await.unwrap();
            Value::Null
        })
    })
}
