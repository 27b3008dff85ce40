//! Missions, and what their tests share.

mod bad_replies;
mod budgets;
mod children;
mod command;
mod criteria;
mod files;
mod page;
mod pointers;
mod restrictions;
mod resume;
mod revision;
mod staleness;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use strategy_runtime::mission::{self, Mission, Reason, Spec, Status, Verdict};
use strategy_runtime::{Decision, Effect, Policy, Runtime, Tool, Tools};

use crate::support::Home;

const FAST: &str = r#"
[[criteria]]
id = "fast"
kind = "metric_threshold"
metric = "p95"
op = "<="
target = 250
"#;

/// A mission file with an inline script. `rest` may start with more top-level keys.
fn file(script: &str, rest: &str) -> String {
    format!("objective = \"Bring p95 down\"\nscript = '''\n{script}'''\n{rest}")
}

/// A store, and the tools `lab.say`, a read, and `lab.write`, which both answer their arguments.
/// `lab.hang` is a read that never answers.
struct Lab {
    home: Home,
    runtime: Runtime,
    tools: Tools,
    written: Arc<Mutex<Vec<Value>>>,
    hangs: Arc<AtomicUsize>,
}

impl Lab {
    fn new() -> Self {
        let (home, written) = (Home::new(), Arc::<Mutex<Vec<Value>>>::default());
        let log = Arc::clone(&written);
        let write = Tool::new("lab.write", move |args: Value| {
            log.lock().unwrap().push(args.clone());
            async { Ok(args) }
        });
        let say = Tool::new("lab.say", |args: Value| async { Ok(args) });
        let hangs = Arc::<AtomicUsize>::default();
        let count = Arc::clone(&hangs);
        let hang = Tool::with_call("lab.hang", move |_| {
            count.fetch_add(1, SeqCst);
            std::future::pending()
        });
        let reads = [say, hang].map(|tool| tool.effect(Effect::Read));
        let tools = reads.into_iter().fold(Tools::new().with(write), Tools::with);
        Self { runtime: home.runtime(), home, tools, written, hangs }
    }

    fn policy(&self) -> Policy {
        Policy::new().allow("lab.*").allow("mission.*")
    }

    fn start(&self, text: &str) -> Mission {
        let spec = Spec::from_toml(text, Some(&self.home.path(""))).unwrap();
        mission::start(&self.runtime, &spec).tools(self.tools.clone()).policy(self.policy())
    }

    fn resume(&self) -> Mission {
        mission::resume(&self.runtime, "last").tools(self.tools.clone()).policy(self.policy())
    }

    async fn run(&self, script: &str, rest: &str) -> Status {
        self.start(&file(script, rest)).await.unwrap()
    }

    /// Runs a mission in which a tool measures these values of `p95`, one an attempt.
    async fn measure(&self, values: &[i64], rest: &str) -> Status {
        let script = format!(
            r#"tool("lab.say", #{{ metrics: #{{ p95: {}[input.attempt - 1] }} }})"#,
            json!(values)
        );
        self.run(&script, rest).await
    }

    /// Approves the one call that a mission waits for.
    #[track_caller]
    fn approve(&self, status: &Status) {
        let (store, [asked]) = (self.home.store(), &status.waiting[..]) else {
            panic!("{status:?}")
        };
        let journal = store.find(&asked.run_id).unwrap();
        store.decide(&journal, &asked.request, Decision::Approve).unwrap();
    }

    fn written(&self) -> Vec<Value> {
        self.written.lock().unwrap().clone()
    }

    /// Waits for that many calls to `lab.hang`. All that came before them is on record by then.
    async fn until_hung(&self, times: usize) {
        until(|| self.hangs.load(SeqCst) == times).await;
    }
}

/// Why it stopped, and after how many attempts.
fn end(status: &Status) -> (Reason, usize) {
    (status.reason.unwrap(), status.attempts.len())
}

fn verdicts(status: &Status) -> Vec<Verdict> {
    status.criteria.iter().map(|finding| finding.verdict).collect()
}

/// Waits for something that another task or process is about to do.
async fn until(mut is_done: impl FnMut() -> bool) {
    for _ in 0..12_000 {
        if is_done() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    panic!("it never happened");
}

/// How much a mission has used of one of its budgets.
fn used(status: &Status, budget: &str) -> u64 {
    json!(status)["used"][budget].as_u64().unwrap()
}

/// What is at `pointer` in each item of a list in the status's JSON.
fn column(status: &Status, list: &str, pointer: &str) -> Vec<Value> {
    json!(status)[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item.pointer(pointer).unwrap().clone())
        .collect()
}
