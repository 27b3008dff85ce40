//! What a component costs: a fresh one beside bare wasmtime, and its tool calls beside a module's.
//!
//! The guests are Rust programs, so it needs the targets that `scripts/test` installs.

mod support;

use std::future::ready;
use std::process::Command;

use strategy_runtime::{Strategy, Tool, Tools};
use support::{builder, compare, scratch, succeed, tokio, unlimited};
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Store};
use wasmtime_wasi::p2::bindings::sync::CommandPre;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

const RUNS: u32 = 200;
const CALLS: u32 = 2000;
/// An unoptimised build only shows that the benchmark works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 61 };

/// Builds a `main` that can use the SDK's bare imports.
fn build(target: &str, main: &str) -> Vec<u8> {
    let folder = scratch();
    let rustc = |args: &[&str]| {
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "-O", "-L.", "--target", target]).args(args);
        assert!(rustc.current_dir(&folder).status().unwrap().success());
    };
    let sdk = concat!(env!("CARGO_MANIFEST_DIR"), "/guest-sdk/src/lib.rs");
    rustc(&[sdk, "--crate-type=lib", "--crate-name=strategy_sdk"]);
    std::fs::write(folder.path().join("main.rs"), format!("fn main() {{ {main} }}")).unwrap();
    rustc(&["main.rs", "--extern=strategy_sdk", "-Cstrip=symbols"]);
    std::fs::read(folder.path().join("main.wasm")).unwrap()
}

struct BareState(WasiCtx, ResourceTable);

impl WasiView for BareState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

/// wasmtime with fuel on, a pool like ours, and wasmtime-wasi on the caller's own stack.
fn bare(component: &[u8]) -> wasmtime::Result<CommandPre<BareState>> {
    let mut pool = PoolingAllocationConfig::new();
    pool.pagemap_scan(Enabled::Auto).table_keep_resident(64 << 10);
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.linear_memory_keep_resident(1 << 20);
    }
    let engine = Engine::new(Config::new().consume_fuel(true).allocation_strategy(pool))?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    CommandPre::new(linker.instantiate_pre(&Component::new(&engine, component)?)?)
}

fn fresh() {
    let component = build("wasm32-wasip2", r#"println!("{}", 1 + 1)"#);
    let bare = bare(&component).unwrap();
    let mut on_bare = || {
        for _ in 0..RUNS {
            let stdout = MemoryOutputPipe::new(100);
            let context = WasiCtx::builder().stdout(stdout.clone()).build();
            let mut store = Store::new(bare.engine(), BareState(context, ResourceTable::new()));
            store.set_fuel(u64::MAX).unwrap();
            let command = bare.instantiate(&mut store).unwrap();
            command.wasi_cli_run().call_run(&mut store).unwrap().unwrap();
            assert_eq!(stdout.contents(), "2\n");
        }
    };
    let (tokio, runtime, strategy) =
        (tokio(), builder().build().unwrap(), Strategy::wasm(component));
    let mut pooled = || {
        tokio.block_on(async {
            for _ in 0..RUNS {
                assert_eq!(succeed(runtime.run(&strategy)).await.output, "2\n");
            }
        });
    };
    compare("fresh", RUNS, ROUNDS, [("bare", &mut on_bare), ("pooled", &mut pooled)]);
}

fn tool_call() {
    let request = r#"{"tool":"same","args":{"id":7,"name":"widget"}}"#;
    let main = format!(
        r#"for _ in 0..{CALLS} {{ assert!(strategy_sdk::raw::dispatch(b{request:?}).starts_with(b"{{\"ok")) }}"#
    );
    let (tokio, runtime) = (tokio(), builder().build().unwrap());
    let tools = Tools::new().with(Tool::with_call("same", |call| ready(Ok(call.args))));
    let side = |target| {
        let (strategy, tokio, runtime, tools) =
            (Strategy::wasm(build(target, &main)), &tokio, &runtime, &tools);
        move || {
            tokio
                .block_on(succeed(runtime.run(&strategy).tools(tools.clone()).policy(unlimited())));
        }
    };
    let (mut module, mut component) = (side("wasm32-wasip1"), side("wasm32-wasip2"));
    compare("call", CALLS, ROUNDS, [("module", &mut module), ("component", &mut component)]);
}

fn main() {
    fresh();
    tool_call();
}
