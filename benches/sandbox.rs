//! What the sandbox and the gate cost, each beside its baseline.

mod support;

use std::cell::LazyCell;
use std::future::ready;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use strategy_runtime::{Effect, Outcome, Policy, RuntimeBuilder, Store, Strategy, Tool, Tools};
use support::{builder, compare, scratch, status_kib, succeed, tokio, unlimited, wanted};
use wasmtime::{Caller, Config, Engine, InstancePre, Linker, Module};

const CALLS: u32 = 2000;

/// Takes the step 10 million times.
const COMPUTE: &str = r#"(module (memory (export "memory") 1)
  (func (export "_start") (local $i i32) (local $n i32) (local $x f64)
    (loop $next STEP
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 10000000))))
    (f64.store (i32.const 0) (local.get $x))))"#;

/// A hash over memory; a recurrence in a local; and springs in memory, where the sandbox must check
/// every other result for NaN.
const STEPS: [(&str, &str); 3] = [
    (
        "integers",
        "(local.set $n (i32.mul (i32.const 16777619)
           (i32.xor (local.get $n) (i32.load (i32.and (local.get $n) (i32.const 0xfffc))))))
         (i32.store (i32.and (local.get $i) (i32.const 0xfffc)) (i32.add (local.get $n) (local.get $i)))",
    ),
    (
        "floats",
        "(local.set $x (f64.add (f64.mul (local.get $x) (f64.const 0.999)) (f64.convert_i32_u (local.get $i))))",
    ),
    (
        "stored floats",
        "(local.set $n (i32.and (i32.shl (local.get $i) (i32.const 4)) (i32.const 0x3ff0)))
         (f64.store (local.get $n) (local.tee $x
           (f64.add (f64.load (local.get $n)) (f64.mul (f64.load offset=8 (local.get $n)) (f64.const 0.01)))))
         (f64.store offset=8 (local.get $n)
           (f64.sub (f64.load offset=8 (local.get $n)) (f64.mul (local.get $x) (f64.const 0.01))))",
    ),
];

/// wasmtime with fuel on, and a `dispatch` that only parses the request and writes a reply.
struct Bare(InstancePre<BareState>);

#[derive(Default)]
struct BareState {
    script: String,
    reply: Vec<u8>,
    calls: u64,
    memory: Option<wasmtime::Memory>,
}

type BareCaller<'a> = Caller<'a, BareState>;

impl Bare {
    fn new(module: &[u8]) -> wasmtime::Result<Self> {
        fn split<'a>(caller: &'a mut BareCaller<'_>) -> (&'a mut [u8], &'a mut BareState) {
            caller.data().memory.unwrap().data_and_store_mut(caller)
        }
        fn give(memory: &mut [u8], at: u32, bytes: &[u8]) -> u32 {
            memory[at as usize..][..bytes.len()].copy_from_slice(bytes);
            bytes.len() as u32
        }
        let engine = Engine::new(Config::new().consume_fuel(true))?;
        let (module, mut linker) = (Module::new(&engine, module)?, Linker::new(&engine));
        linker.func_wrap(
            "strategy_v1",
            "dispatch",
            |mut caller: BareCaller<'_>, at: u32, length: u32| {
                let (memory, state) = split(&mut caller);
                let mut request: Value =
                    serde_json::from_slice(&memory[at as usize..][..length as usize]).unwrap();
                state.reply = format!(
                    r#"{{"ok":{}}}"#,
                    serde_json::to_string(&request["args"].take()).unwrap()
                )
                .into();
                state.calls += 1;
                state.reply.len() as u32
            },
        )?;
        linker.func_wrap("strategy_v1", "reply", |mut caller: BareCaller<'_>, at: u32| {
            let (memory, state) = split(&mut caller);
            give(memory, at, &state.reply);
        })?;
        linker.func_wrap("strategy_v1", "output", |_: u32, _: u32| {})?;
        linker.func_wrap(
            "strategy_script_v1",
            "source",
            |mut caller: BareCaller<'_>, at: u32, _: u32| {
                let (memory, state) = split(&mut caller);
                give(memory, at, state.script.as_bytes())
            },
        )?;
        linker.func_wrap(
            "strategy_script_v1",
            "input",
            |mut caller: BareCaller<'_>, at: u32, _: u32| give(split(&mut caller).0, at, b"null"),
        )?;
        linker.define_unknown_imports_as_traps(&module)?;
        linker.instantiate_pre(&module).map(Self)
    }

    /// Runs it, and says how many calls it made.
    fn run(&self, script: &str) -> u64 {
        let state = BareState { script: script.into(), ..BareState::default() };
        let mut store = wasmtime::Store::new(self.0.module().engine(), state);
        store.set_fuel(u64::MAX).unwrap();
        let instance = self.0.instantiate(&mut store).unwrap();
        store.data_mut().memory = instance.get_memory(&mut store, "memory");
        instance
            .get_typed_func::<(), ()>(&mut store, "_start")
            .unwrap()
            .call(&mut store, ())
            .unwrap();
        store.data().calls
    }
}

fn fresh_sandbox() {
    const RUNS: u32 = 200;
    let (tokio, folder) = (tokio(), scratch());
    let side = |builder: RuntimeBuilder| {
        let (runtime, tokio) = (builder.build().unwrap(), &tokio);
        move || {
            tokio.block_on(async {
                for _ in 0..RUNS {
                    succeed(runtime.run(&Strategy::rhai("1+1"))).await;
                }
            });
        }
    };
    let mut native =
        || (0..RUNS).for_each(|_| assert_eq!(rhai::Engine::new().eval::<i64>("1+1").unwrap(), 2));
    compare(
        "fresh",
        RUNS,
        61,
        [
            ("native Rhai", &mut native),
            ("pooled", &mut side(builder())),
            ("no pool", &mut side(builder().pool(0))),
            ("on disk", &mut side(builder().store(Store::new(folder.path())))),
        ],
    );
}

fn tool_call() {
    let (tokio, folder) = (tokio(), scratch());
    let script = format!(r#"for i in 0..{CALLS} {{ tool("same", #{{ id: i, name: "widget" }}) }}"#);
    let bare = LazyCell::new(|| Bare::new(include_bytes!("../interpreters/rhai.wasm")).unwrap());
    let side = |builder: RuntimeBuilder, effect| {
        let (runtime, strategy, tokio) =
            (builder.build().unwrap(), Strategy::rhai(&script), &tokio);
        let tools =
            Tools::new().with(Tool::with_call("same", |call| ready(Ok(call.args))).effect(effect));
        move || {
            tokio
                .block_on(succeed(runtime.run(&strategy).tools(tools.clone()).policy(unlimited())));
        }
    };
    let on_disk = || builder().store(Store::new(folder.path()));
    compare(
        "call",
        CALLS,
        101,
        [
            ("bare", &mut || assert_eq!(bare.run(&script), u64::from(CALLS))),
            ("gate", &mut side(builder(), Effect::Write)),
            ("a read on disk", &mut side(on_disk(), Effect::Read)),
        ],
    );
    compare("synced write", CALLS, 5, [("on disk", &mut side(on_disk(), Effect::Write))]);
}

/// `bodies.c`, through the clang that `scripts/test` installs.
fn bodies() -> Vec<u8> {
    let folder = scratch();
    let module = folder.path().join("bodies.wasm");
    let mut clang = std::process::Command::new("clang");
    clang.args(["--target=wasm32", "-O2", "-nostdlib", "benches/bodies.c", "-o"]).arg(&module);
    assert!(clang.status().expect("clang is on PATH").success());
    std::fs::read(module).unwrap()
}

fn compute() {
    let (tokio, runtime) = (tokio(), builder().build().unwrap());
    let loops = STEPS.map(|(name, step)| (name, COMPUTE.replace("STEP", step).into_bytes()));
    for (name, module) in loops.into_iter().chain([("bodies", bodies())]) {
        let (bare, strategy) = (Bare::new(&module).unwrap(), Strategy::wasm(module));
        let mut sandboxed = || drop(tokio.block_on(succeed(runtime.run(&strategy))));
        let sides: [(_, &mut dyn FnMut()); 2] =
            [("bare", &mut || _ = bare.run("")), ("sandbox", &mut sandboxed)];
        compare(&format!("compute {name}"), 1, 41, sides);
    }
}

/// Runs first, while the process has no freed memory to hide the growth in.
fn waiting_runs() {
    const RUNS: usize = 5000;
    if !wanted("waiting") {
        return;
    }
    let (all_in, release) =
        (Arc::new(tokio::sync::Barrier::new(RUNS + 1)), strategy_runtime::Cancel::new());
    let (arrive, released) = (Arc::clone(&all_in), release.clone());
    let tools = Tools::new().with(Tool::with_call("slow", move |_| {
        let (arrive, released) = (Arc::clone(&arrive), released.clone());
        async move {
            arrive.wait().await;
            released.cancelled().await;
            Ok(json!(1))
        }
    }));
    let (runtime, strategy) =
        (builder().build().unwrap(), Strategy::rhai(r#"tool("slow", #{ id: 7 })"#));
    tokio().block_on(async {
        succeed(runtime.run(&Strategy::rhai("1"))).await;
        // Pages that runs share with the interpreter's image are not theirs.
        let used = || status_kib("RssAnon") + status_kib("VmPTE");
        let (before, mut runs) = (used(), tokio::task::JoinSet::new());
        for _ in 0..RUNS {
            runs.spawn(succeed(runtime.run(&strategy).tools(tools.clone()).policy(unlimited())));
        }
        all_in.wait().await;
        println!(
            "waiting: {} KB a run, page tables included",
            (used() - before) * 1024 / 1000 / RUNS as u64
        );
        release.cancel();
        runs.join_all().await;
    });
}

fn deadline() {
    const TIMEOUT: Duration = Duration::from_millis(10);
    if !wanted("overshoot") {
        return;
    }
    let (tokio, runtime) = (tokio(), builder().build().unwrap());
    let spin = Strategy::wasm(r#"(module (func (export "_start") (loop (br 0))))"#);
    for (name, strategy) in [("rhai", Strategy::rhai("loop {}")), ("wasm", spin)] {
        let overshoot = |_| {
            let started = Instant::now();
            let report = tokio.block_on(
                runtime.run(&strategy).policy(Policy::new().timeout(TIMEOUT)).into_future(),
            );
            assert_eq!(report.unwrap().outcome, Outcome::Timeout);
            started.elapsed() - TIMEOUT
        };
        // The first run also loads the module.
        let mut overshoots = (0..=300).map(overshoot).collect::<Vec<_>>().split_off(1);
        overshoots.sort();
        println!("overshoot/{name}: p50 {:?}, p99 {:?}", overshoots[150], overshoots[297]);
    }
}

fn main() {
    waiting_runs();
    fresh_sandbox();
    tool_call();
    compute();
    deadline();
}
