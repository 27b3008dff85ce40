//! The kinds of run in the soak, and how each must end.

use std::fs;
use std::future::pending;
use std::sync::Arc;

use serde_json::{Value, json};
use strategy_runtime::{
    Cancel, Effect, ErrorKind, Outcome, Policy, Report, Run, Runtime, Store, Strategy, Tool,
    ToolError, Tools,
};
use tempfile::TempDir;

use crate::components::{self, component};
use crate::repls::Cells;
use crate::{javascript, python, support, typescript};

#[derive(Clone, Copy, Debug)]
pub enum Job {
    Script,
    Module,
    Tool,
    Batch,
    Files,
    OnDisk,
    Replayed,
    Resumed,
    Cancelled,
    Dropped,
    NewModule,
    Python,
    JavaScript,
    TypeScript,
    Component,
    NewComponent,
    Repl,
    ReplOnDisk,
    // The rest are hostile.
    HostilePython,
    HostileJavaScript,
    HostileTypeScript,
    HostileComponent,
    HostileRepl,
    Loop,
    MemoryBomb,
    Recursion,
    NativeRecursion,
    LogFlood,
    CallFlood,
    HugeMessage,
    WildPointer,
    Escape,
    HungTool,
    BadModule,
    BadComponent,
    /// Only in the warm-up. It waits first, so that each of those under way has a stack of its own.
    FillStack,
}

/// How many of each thousand runs are of each kind.
const MIX: [(Job, u64); 35] = [
    (Job::Script, 164),
    (Job::Repl, 10),
    (Job::ReplOnDisk, 4),
    (Job::HostileRepl, 4),
    (Job::Component, 50),
    (Job::NewComponent, 1),
    (Job::HostileComponent, 8),
    (Job::TypeScript, 15),
    (Job::HostileTypeScript, 3),
    (Job::JavaScript, 20),
    (Job::HostileJavaScript, 5),
    (Job::Python, 30),
    (Job::HostilePython, 5),
    (Job::Module, 160),
    (Job::Tool, 190),
    (Job::Batch, 80),
    (Job::Files, 30),
    (Job::OnDisk, 20),
    (Job::Replayed, 50),
    (Job::Resumed, 20),
    (Job::Cancelled, 25),
    (Job::Dropped, 25),
    (Job::NewModule, 1),
    (Job::Loop, 7),
    (Job::MemoryBomb, 5),
    (Job::Recursion, 7),
    (Job::NativeRecursion, 3),
    (Job::LogFlood, 10),
    (Job::CallFlood, 10),
    (Job::HugeMessage, 10),
    (Job::WildPointer, 8),
    (Job::Escape, 7),
    (Job::HungTool, 10),
    (Job::BadModule, 2),
    (Job::BadComponent, 1),
];

pub struct Host {
    pub runtime: Runtime,
    /// A runtime either has a store or has none.
    stored: Runtime,
    tools: Tools,
    scratch: TempDir,
    /// Each hung call holds a clone.
    hung: Arc<()>,
}

impl Host {
    pub fn new(pool: u32) -> Self {
        let scratch = support::scratch();
        let builder = || Runtime::builder().pool(pool).cache(Some(scratch.path().join("cache")));
        let double = Tool::new("double", |n: u64| async move {
            tokio::task::yield_now().await;
            Ok(2 * n)
        });
        let save = Tool::blocking("save", |n: u64| Ok(n));
        // Small enough for the warm-up to fill, and for its REPLs to push one another out.
        let stored = builder().pool(8).warm_repls(4);
        Self {
            runtime: builder().build().unwrap(),
            stored: stored.store(Store::new(scratch.path().join("store"))).build().unwrap(),
            tools: Tools::new().with(double.effect(Effect::Read)).with(save),
            scratch,
            hung: Arc::default(),
        }
    }

    /// Makes run `n`, in a folder that is `worker`'s alone, and checks how it ended.
    pub async fn run(&self, job: Job, n: u64, worker: usize) {
        let gives = |report: &Report, output: Value| {
            let ended = (report.outcome, &report.output);
            assert_eq!(ended, (Outcome::Ok, &output), "{job:?} {n}: {:?}", report.error);
        };
        let ends = async |run: Run, outcome: Outcome| {
            let report = run.await.unwrap();
            assert_eq!(report.outcome, outcome, "{job:?} {n}: {:?}", report.error);
            report
        };
        let script = |source: &str, limits: &[(&str, &str)]| {
            let run = self.runtime.run(&Strategy::rhai(source)).input(n.into());
            run.tools(self.tools.clone()).policy(policy(limits))
        };
        let module = |body: &str| self.runtime.run(&Strategy::wasm(wat(body)));
        let folder = self.scratch.path().join(worker.to_string());
        let cells = |runtime: &Runtime| Cells {
            host: self,
            repl: runtime.repl(&worker.to_string()).unwrap(),
            n,
        };
        match job {
            Job::Script => {
                let run = script("[1, 2, 3].map(|x| x * input).sum()", &[]);
                gives(&run.await.unwrap(), json!(6 * n));
            }
            Job::Module => gives(&module(ECHO).await.unwrap(), json!({ "ok": 7 })),
            Job::Tool => gives(&script(TWO_CALLS, &[]).await.unwrap(), json!(4 * n)),
            Job::Batch => {
                let run = script(
                    r#"tools((0..8).map(|i| #{ tool: "double", args: input + i })).sum(|r| r.ok)"#,
                    &[],
                );
                gives(&run.await.unwrap(), json!(16 * n + 56));
            }
            Job::Files => {
                fs::create_dir_all(&folder).unwrap();
                let run = script(
                    r#"write_file("/d/n", `${input}`); [read_file("/d/n"), list_dir("/d")]"#,
                    &[],
                );
                let report = run.policy(policy(&[]).dir_rw(folder, "/d")).await.unwrap();
                gives(&report, json!([n.to_string(), ["n"]]));
            }
            Job::OnDisk => {
                let run =
                    self.stored.run(&Strategy::rhai(r#"tool("save", tool("double", input))"#));
                let run = run.input(n.into()).tools(self.tools.clone()).policy(policy(&[]));
                let report = run.await.unwrap();
                gives(&report, json!(2 * n));
                assert!(report.record().verify().unwrap().ended);
                fs::remove_file(report.journal.unwrap()).unwrap();
            }
            Job::Replayed => {
                let live =
                    ends(script(r#"[tool("double", input), now(), random()]"#, &[]), Outcome::Ok)
                        .await;
                let replayed = self.runtime.replay(live.record()).await.unwrap();
                assert_eq!(replayed.divergence, None);
                gives(&replayed, live.output);
            }
            Job::Resumed => {
                let half = ends(script(TWO_CALLS, &[("max_calls", "1")]), Outcome::CallLimit).await;
                let resume = self.runtime.resume(half.record()).tools(self.tools.clone());
                gives(&resume.policy(policy(&[])).await.unwrap(), json!(4 * n));
            }
            Job::Cancelled => {
                let cancel = Cancel::new();
                let run = script(r#"tool("hang")"#, &[]).tools(self.hanging(&cancel));
                ends(run.cancel_on(&cancel), Outcome::Cancelled).await;
            }
            Job::Dropped => {
                let called = Cancel::new();
                tokio::select! {
                    report = script(r#"tool("hang")"#, &[]).tools(self.hanging(&called)) => {
                        panic!("a hung run ended: {report:?}")
                    }
                    () = called.cancelled() => {}
                }
            }
            Job::NewModule => {
                let run = module(&format!("(drop (i64.const {n})) {ECHO}"));
                gives(&run.await.unwrap(), json!({ "ok": 7 }));
            }
            Job::Component => self.run_script(component, components::sound(n), n).await,
            Job::HostileComponent => self.run_script(component, components::hostile(n), n).await,
            Job::NewComponent => {
                let new = component(&format!("(drop (i64.const {n})) {}", components::CALLS));
                let run = self.runtime.run(&new).tools(self.tools.clone()).policy(policy(&[]));
                gives(&run.await.unwrap(), json!({ "ok": 42 }));
            }
            Job::Repl => cells(&self.runtime).sound().await,
            Job::HostileRepl => cells(&self.runtime).hostile().await,
            Job::ReplOnDisk => cells(&self.stored).on_disk().await,
            Job::Python => self.run_script(Strategy::python, python::sound(n), n).await,
            Job::HostilePython => self.run_script(Strategy::python, python::hostile(n), n).await,
            Job::JavaScript => self.run_script(Strategy::javascript, javascript::sound(n), n).await,
            Job::HostileJavaScript => {
                self.run_script(Strategy::javascript, javascript::hostile(n), n).await;
            }
            Job::TypeScript => self.run_script(Strategy::typescript, typescript::sound(n), n).await,
            Job::HostileTypeScript => {
                self.run_script(Strategy::typescript, typescript::hostile(n), n).await;
            }
            Job::Loop => drop(ends(script("loop {}", &[("fuel", "2M")]), Outcome::OutOfFuel).await),
            Job::MemoryBomb => {
                let run = script(r#"let s = "x"; loop { s += s; }"#, &[("memory", "8MiB")]);
                ends(run, Outcome::MemoryLimit).await;
            }
            Job::Recursion => {
                ends(script("fn f(n) { f(n + 1) + 1 } f(0)", &[]), Outcome::StackOverflow).await;
            }
            Job::NativeRecursion => {
                drop(ends(module("(call $deeper)"), Outcome::StackOverflow).await)
            }
            Job::LogFlood => {
                let source = r#"let line = "x".repeat(999); for _n in 0..50 { print(line); }"#;
                let report = ends(script(source, &[("max_log", "4KiB")]), Outcome::Ok).await;
                assert_eq!((report.stdout.len(), report.logs_truncated), (4096, true));
            }
            Job::CallFlood => {
                let run = script(r#"loop { try_tool("forbidden"); }"#, &[("max_calls", "30")]);
                assert_eq!(ends(run, Outcome::CallLimit).await.calls.len(), 30);
            }
            Job::HugeMessage => {
                let run = script(r#"tool("echo", "x".repeat(20000))"#, &[("max_message", "16KiB")]);
                ends(run, Outcome::MessageLimit).await;
            }
            Job::WildPointer => {
                let wild = [
                    "(call $output (i32.const -1) (i32.const 9))",
                    "(drop (i32.load (i32.const 70000)))",
                ];
                ends(module(wild[n as usize % 2]), Outcome::Failed).await;
            }
            Job::Escape => {
                fs::create_dir_all(&folder).unwrap();
                let run = script(r#"list_dir("/d/../store")"#, &[]);
                ends(run.policy(policy(&[]).dir(folder, "/d")), Outcome::Failed).await;
            }
            Job::HungTool => {
                let run = script(r#"tool("hang")"#, &[("timeout", "10ms")]);
                ends(run.tools(self.hanging(&Cancel::new())), Outcome::Timeout).await;
            }
            Job::FillStack => {
                let run = module(&format!("{ECHO} (call $deeper)"));
                ends(run.inject("latency:ms=200".parse().unwrap()), Outcome::StackOverflow).await;
            }
            Job::BadModule => {
                let error = module(&format!("(i64.const {n})")).await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
            }
            Job::BadComponent => {
                let run = self.runtime.run(&component(&format!("(i64.const {n})")));
                let error = run.policy(policy(&[])).await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
            }
        }
    }

    async fn run_script(&self, language: fn(&str) -> Strategy, script: python::Script, n: u64) {
        let run = self.runtime.run(&language(script.source)).input(n.into());
        let run = run.tools(self.hanging(&Cancel::new())).policy(policy(script.limits));
        let report = run.await.unwrap();
        let ended = (report.outcome, report.output.clone());
        assert_eq!(ended, (script.outcome, script.output), "{}: {:?}", script.source, report.error);
        if script.outcome == Outcome::Ok {
            assert_eq!(self.runtime.replay(report.record()).await.unwrap().divergence, None);
        }
    }

    pub fn assert_at_rest(&self) {
        assert_eq!(Arc::strong_count(&self.hung), 1, "a call outlived its run");
    }

    /// The tools, and `hang`, which fires `called` and never answers.
    pub fn hanging(&self, called: &Cancel) -> Tools {
        let (called, hung) = (called.clone(), Arc::clone(&self.hung));
        self.tools.clone().with(Tool::with_call("hang", move |_| {
            called.cancel();
            let hung = Arc::clone(&hung);
            async move {
                let _hung = hung;
                pending::<Result<Value, ToolError>>().await
            }
        }))
    }
}

const TWO_CALLS: &str = r#"tool("double", tool("double", input))"#;
const ECHO: &str = "(local.set $n (call $dispatch (i32.const 0) (i32.const 24)))
    (call $reply (i32.const 0))
    (call $output (i32.const 0) (local.get $n))";

/// A step that shares no factor with 1,000 visits each place once, and keeps the kinds mixed.
pub fn mixed(n: u64) -> Job {
    let mut place = n * 383 % 1000;
    for (job, share) in MIX {
        match place.checked_sub(share) {
            Some(rest) => place = rest,
            None => return job,
        }
    }
    unreachable!("the shares add up to 1,000")
}

/// Mostly the jobs that fill what is bounded: the loaded modules, and the pool's pages and stacks.
pub fn filling(n: u64) -> Job {
    match n % 16 {
        _ if n < 256 => Job::FillStack,
        0 => Job::NewModule,
        1..4 => Job::MemoryBomb,
        _ => mixed(n),
    }
}

pub fn policy(limits: &[(&str, &str)]) -> Policy {
    let mut policy = Policy::new().allow("double").allow("save").allow("hang");
    for (name, value) in [("compile_timeout", "none")].iter().chain(limits) {
        policy.limits.set(name, value).unwrap();
    }
    policy
}

fn wat(body: &str) -> String {
    format!(
        r#"(module
          (import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
          (import "strategy_v1" "reply" (func $reply (param i32)))
          (import "strategy_v1" "output" (func $output (param i32 i32)))
          (memory (export "memory") 1)
          (data (i32.const 0) "{{\"tool\":\"echo\",\"args\":7}}")
          (func $deeper (call $deeper))
          (func (export "_start") (local $n i32) {body}))"#
    )
}
