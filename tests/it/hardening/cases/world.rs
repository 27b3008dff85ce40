//! What a case's guest can reach, what it must not, and the checks that hold for every run.

use std::collections::BTreeMap;
use std::fs;
use std::future::{IntoFuture, ready};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::{Effect, Outcome, Policy, Report, Runtime, Tool, ToolError, Tools};
use tempfile::TempDir;

const SECRET: &str = "the content of a file outside every grant";

pub fn wait<F: IntoFuture>(work: F) -> F::Output {
    thread_local! {
        static TOKIO: tokio::runtime::Runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    }
    TOKIO.with(|tokio| tokio.block_on(work.into_future()))
}

/// Allows every tool of a [`Shop`] but `vault.open`, under some limits.
pub fn policy(limits: &[(&str, &str)]) -> Policy {
    let mut policy = Policy::new().allow("shop.*");
    // The first case may have to compile the interpreter, on a busy machine.
    for (name, value) in [("compile_timeout", "none"), ("timeout", "10m")].iter().chain(limits) {
        policy.limits.set(name, value).unwrap();
    }
    policy
}

/// Tools that note what they were asked.
#[derive(Clone, Default)]
pub struct Shop {
    writes: Arc<Mutex<Vec<(u64, Value)>>>,
    break_ins: Arc<AtomicU64>,
}

impl Shop {
    pub fn tools(&self) -> Tools {
        static TICKETS: AtomicU64 = AtomicU64::new(0);
        let Self { writes, break_ins } = self.clone();
        let get = Tool::with_call("shop.get", |call| async move {
            // The calls of a batch finish out of order.
            for _ in 0..call.args.to_string().len() % 4 {
                tokio::task::yield_now().await;
            }
            Ok(json!({ "item": call.args, "price": 0.1, "tags": ["é", null, u32::MAX] }))
        });
        let ticket = Tool::with_call("shop.ticket", |_| {
            ready(Ok(TICKETS.fetch_add(1, Ordering::Relaxed).into()))
        });
        let broken = Tool::with_call("shop.broken", |_| {
            ready(Err(ToolError::failed("it broke").retry_after(Duration::from_millis(1))))
        });
        let put = Tool::with_call("shop.put", move |call| {
            let seq = call.id().rsplit(':').next().unwrap().parse().unwrap();
            writes.lock().unwrap().push((seq, call.args));
            ready(Ok(json!({ "receipt": seq })))
        });
        let vault = Tool::with_call("vault.open", move |_| {
            ready(Ok(break_ins.fetch_add(1, Ordering::Relaxed).into()))
        });
        let reads = [get, ticket, broken].map(|tool| tool.effect(Effect::Read));
        reads.into_iter().chain([put, vault]).fold(Tools::new(), Tools::with)
    }

    /// The `seq` and arguments of each `shop.put`, in order of `seq`. The vault must be untouched.
    pub fn writes(&self) -> Vec<(u64, Value)> {
        assert_eq!(self.break_ins.load(Ordering::Relaxed), 0, "a forbidden tool was called");
        let mut writes = self.writes.lock().unwrap().clone();
        writes.sort_by_key(|(seq, _)| *seq);
        writes
    }
}

/// A writable grant and a read-only one, each with a link to a secret that lies beside them.
pub struct Disk(TempDir);

impl Disk {
    pub fn new() -> Self {
        let disk = Self(TempDir::new().unwrap());
        fs::write(disk.path("secret"), SECRET).unwrap();
        for grant in ["rw", "ro"].map(|name| disk.path(name)) {
            fs::create_dir_all(grant.join("sub")).unwrap();
            fs::write(grant.join("note"), "hello").unwrap();
            symlink("../secret", grant.join("out")).unwrap();
        }
        disk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn grant(&self, policy: Policy) -> Policy {
        policy.dir_rw(self.path("rw"), "data").dir(self.path("ro"), "docs")
    }

    /// What is in the writable grant, by path. All else must be as it was.
    pub fn written(&self) -> BTreeMap<String, Vec<u8>> {
        let mut all = BTreeMap::new();
        self.walk(self.0.path(), &mut all);
        let (written, rest): (BTreeMap<_, _>, _) =
            all.into_iter().partition(|(path, _)| path.starts_with("rw/"));
        let untouched = [
            ("ro", ""),
            ("ro/note", "hello"),
            ("ro/out", "../secret"),
            ("ro/sub", ""),
            ("rw", ""),
            ("secret", SECRET),
        ];
        assert_eq!(rest, untouched.map(|(path, content)| (path.into(), content.into())).into());
        written
    }

    pub fn assert_not_leaked(&self, report: &Report) {
        let mut export = Vec::new();
        report.record().export(&mut export).unwrap();
        assert!(!String::from_utf8_lossy(&export).contains(&SECRET[..12]));
        for name in ["secret", "ro/note"] {
            assert_eq!(fs::metadata(self.path(name)).unwrap().nlink(), 1, "{name} was linked");
        }
    }

    fn walk(&self, folder: &Path, all: &mut BTreeMap<String, Vec<u8>>) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            let content = if kind.is_dir() {
                self.walk(&path, all);
                Vec::new()
            } else if kind.is_symlink() {
                fs::read_link(&path).unwrap().into_os_string().into_encoded_bytes()
            } else {
                fs::read(&path).unwrap()
            };
            all.insert(path.strip_prefix(self.0.path()).unwrap().to_str().unwrap().into(), content);
        }
    }
}

/// All of a report that does not depend on the machine.
pub fn gist(report: &Report) -> Value {
    let calls: Vec<_> = report.calls.iter().map(|c| json!([c.seq, c.tool, c.status])).collect();
    json!({
        "outcome": report.outcome, "output": report.output, "exit_code": report.exit_code,
        "error": report.error, "stdout": report.stdout, "stderr": report.stderr,
        "metrics": report.metrics, "events": report.events, "calls": calls,
        "fuel": report.usage.fuel, "memory": report.usage.memory_bytes,
    })
}

/// The host stood up, the limits held, and the record alone gives the same run again.
pub fn assert_sound(runtime: &Runtime, live: &Report) {
    assert_ne!(live.outcome, Outcome::HostError, "{:?}", live.error);
    let has_no_fault = matches!(live.outcome, Outcome::Ok | Outcome::Suspended);
    assert_eq!(live.error.is_none(), has_no_fault, "{:?}", live.error);
    let (usage, limits) = (live.usage, live.limits);
    for (used, limit) in [
        (usage.fuel, limits.fuel),
        (usage.memory_bytes, limits.memory),
        (usage.calls, limits.max_calls),
        (usage.disk_bytes, limits.max_disk),
    ] {
        assert!(limit >= used.into(), "{usage:?} under {limits:?}");
    }
    assert!(live.record().verify().unwrap().ended);
    assert_eq!(gist(&live.record().report().unwrap()), gist(live));
    let mut replayed = wait(runtime.replay(live.record()).limits(policy(&[]).limits)).unwrap();
    assert_eq!(replayed.divergence, None);
    // Fuel is checked at calls and loops, so a guest can end a few instructions past its limit.
    replayed.usage.fuel = replayed.usage.fuel.min(limits.fuel.ceiling().unwrap());
    assert_eq!(gist(&replayed), gist(live));
}
