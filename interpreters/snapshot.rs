//! Runs an interpreter's `initialize` export and saves the instance as a new module, so that no run
//! pays for setting the interpreter up.

use std::{env, fs};

use anyhow::{Context, Result, bail};
use wasmtime::{Config, Engine, Instance, Linker, Module, OptLevel, Store, Val};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

const INITIALIZE: &str = "initialize";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    let [source, target] = args.as_slice() else { bail!("usage: snapshot MODULE SNAPSHOT") };

    let wasm = fs::read(source).with_context(|| format!("cannot read {source}"))?;
    let mut wizer = Wizer::new();
    wizer.init_func(INITIALIZE);
    let (context, instrumented) = wizer.instrument(&wasm).map_err(plain)?;
    let mut instance =
        Initialized::new(&instrumented).map_err(plain).context("cannot initialize")?;
    let snapshot = wizer.snapshot(&context, &mut instance).await.map_err(plain)?;

    fs::write(target, &snapshot).with_context(|| format!("cannot write {target}"))
}

/// Wasmtime has an error type of its own.
fn plain(error: wasmtime::Error) -> anyhow::Error {
    anyhow::Error::from_boxed(error.into_boxed_dyn_error())
}

struct Initialized {
    store: Store<()>,
    instance: Instance,
}

impl Initialized {
    fn new(wasm: &[u8]) -> wasmtime::Result<Self> {
        let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::None))?;
        let module = Module::new(&engine, wasm)?;
        // Every import traps, so no clock, seed, variable or directory can reach the snapshot.
        let mut linker = Linker::new(&engine);
        linker.define_unknown_imports_as_traps(&module)?;
        let mut store = Store::new(&engine, ());
        let instance = linker.instantiate(&mut store, &module)?;
        instance.get_typed_func::<(), ()>(&mut store, INITIALIZE)?.call(&mut store, ())?;
        Ok(Self { store, instance })
    }
}

impl InstanceState for Initialized {
    async fn global_get(&mut self, name: &str, _: ValType) -> SnapshotVal {
        let global = self.instance.get_global(&mut self.store, name).expect("wizer exported it");
        match global.get(&mut self.store) {
            Val::I32(value) => SnapshotVal::I32(value),
            other => panic!("rustc emits only i32 globals, yet {name} is {other:?}"),
        }
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        let memory = self.instance.get_memory(&mut self.store, name).expect("wizer exported it");
        contents(memory.data(&self.store));
    }
}
