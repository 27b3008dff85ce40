//! What the tests share: one runtime, guests in a line or two, and a home for the command.

pub mod bank;
pub mod browser;
mod deadline;
pub mod guests;
pub mod languages;
pub mod model;
pub mod servers;
mod shop;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use strategy_runtime::{Policy, Report, Run, Runtime, RuntimeBuilder, Store, Strategy};
use tempfile::TempDir;

pub use self::deadline::given_time;
pub use self::shop::Shop;

pub const STRATEGY: &str = env!("CARGO_BIN_EXE_strategy");

/// One code cache for all tests, so that each module is compiled once.
pub fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("code-cache")
}

pub fn builder() -> RuntimeBuilder {
    Runtime::builder().cache(Some(cache())).pool(0)
}

/// A pooled runtime that keeps journals in memory.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| builder().pool(32).build().unwrap());
    &RUNTIME
}

pub fn rhai(source: &str) -> Run {
    runtime().run(&Strategy::rhai(source))
}

/// The default policy with some limits set, as in `limited(&[("fuel", "1M")])`.
pub fn limited(limits: &[(&str, &str)]) -> Policy {
    let mut policy = Policy::new();
    for (name, value) in limits {
        policy.limits.set(name, value).unwrap();
    }
    policy
}

/// A module with one page of memory that starts with `data`, and `body` as its `_start`.
pub fn wat(data: &str, body: &str) -> String {
    let data = data.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!(
        r#"(module
          (import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
          (import "strategy_v1" "reply" (func $reply (param i32)))
          (import "strategy_v1" "output" (func $output (param i32 i32)))
          (import "strategy_v1" "fail" (func $fail (param i32 i32)))
          (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "random_get" (func $random_get (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (memory (export "memory") 1)
          (data (i32.const 0) "{data}")
          (func (export "_start") (local $n i32) {body}))"#
    )
}

/// A module that sends `request` to the gate as it stands, and outputs the reply.
pub fn dispatching(request: &str) -> Strategy {
    let body = format!(
        "(local.set $n (call $dispatch (i32.const 0) (i32.const {})))
         (call $reply (i32.const 0))
         (call $output (i32.const 0) (local.get $n))",
        request.len()
    );
    Strategy::wasm(wat(request, &body))
}

/// The lines of a run's journal, wherever it is kept.
pub fn lines(report: &Report) -> Vec<Value> {
    let mut export = Vec::new();
    report.record().export(&mut export).unwrap();
    let lines = export.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    let chained = lines.filter(|line| !line.starts_with(br#"{"type":"module""#));
    chained.map(|line| serde_json::from_slice(line).unwrap()).collect()
}

/// A working folder and a run store, for tests of the command and of journals on disk.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        std::fs::create_dir(home.path("")).unwrap();
        home
    }

    /// A path in the working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn store(&self) -> Store {
        Store::new(self.0.path().join("store"))
    }

    pub fn runtime(&self) -> Runtime {
        builder().store(self.store()).build().unwrap()
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(STRATEGY);
        command.args(args).current_dir(self.path("")).stdin(Stdio::null());
        command.env("STRATEGY_HOME", self.store().path()).env("STRATEGY_CACHE", cache());
        command
    }

    /// Runs the command to its end.
    pub fn strategy(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Ran {
    /// The exit status; `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}
