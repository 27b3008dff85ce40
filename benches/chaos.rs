//! What a trial costs beside a plain run, how trials scale with cores, and their memory.

mod support;

use std::future::ready;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use serde_json::json;
use strategy_runtime::bindings::Trials;
use strategy_runtime::chaos::Campaign;
use strategy_runtime::{Effect, Policy, Runtime, Strategy, Tool, Tools};
use support::{builder, status_kib, succeed, tokio, wanted};

/// Reads three accounts, each with a few attempts.
const SCRIPT: &str = r#"
    [1, 2, 3].map(|id| {
        for attempt in 0..4 {
            let reply = try_tool("bank.account", #{ id: id });
            if "ok" in reply { return reply.ok; }
            sleep(0.1);
        }
        throw "the bank is down";
    })"#;

struct Subject {
    runtime: Runtime,
    strategy: Strategy,
    tools: Tools,
    policy: Policy,
}

impl Subject {
    fn new() -> Self {
        let account = Tool::with_call("bank.account", |call| {
            ready(Ok(json!({ "id": call.args["id"], "name": "Ada Lovelace", "balance": 100 })))
        });
        Self {
            runtime: builder().build().unwrap(),
            strategy: Strategy::rhai(SCRIPT),
            tools: Tools::new().with(account.effect(Effect::Read)),
            policy: Policy::new().allow("bank.*").timeout(Duration::from_secs(120)),
        }
    }

    async fn trials(&self, fault: Option<&str>, threads: usize) -> Trials {
        let campaign = Campaign::new(&self.runtime, &self.strategy)
            .tools(self.tools.clone())
            .policy(self.policy.clone())
            .faults(fault.map(|fault| fault.parse().unwrap()))
            .threads(NonZeroUsize::new(threads).unwrap());
        Trials::prepare(campaign.seed(7)).await.unwrap()
    }
}

/// The time of `count` trials, which must have tested something.
async fn time(trials: &Trials, count: u64) -> Duration {
    let started = Instant::now();
    let part = trials.run(0..count).await.unwrap();
    let took = started.elapsed();
    assert!(count < 100 || json!(part)["verdicts"]["survived"] != 0);
    took
}

/// The target: a trial takes at most twice as long as the plain run, and two threads run 1.7 times
/// as many as one.
fn trial(criterion: &mut Criterion) {
    let (tokio, subject) = (tokio(), Subject::new());
    let mut group = criterion.benchmark_group("trial");
    group.bench_function("plain_run", |bencher| {
        bencher.to_async(&tokio).iter(|| {
            let run = subject.runtime.run(&subject.strategy).seed(7);
            succeed(run.tools(subject.tools.clone()).policy(subject.policy.clone()))
        });
    });
    for (name, fault, threads) in [
        ("delayed_30s", Some("latency:ms=30000"), 1),
        ("every_fault", None, 1),
        ("every_fault_two_threads", None, 2),
    ] {
        let trials = tokio.block_on(subject.trials(fault, threads));
        group.bench_function(name, |bencher| {
            bencher.to_async(&tokio).iter_custom(|count| time(&trials, count));
        });
    }
}

/// The target: the peak does not grow from 10,000 trials to 100,000.
fn memory(_: &mut Criterion) {
    if !wanted("memory") {
        return;
    }
    let (tokio, subject) = (tokio(), Subject::new());
    // Compiling has a peak of its own, which Linux forgets when told to.
    let trials = tokio.block_on(subject.trials(None, 2));
    for count in [10_000, 100_000] {
        std::fs::write("/proc/self/clear_refs", "5").unwrap();
        tokio.block_on(time(&trials, count));
        println!("memory/{count} trials: peak {} KiB", status_kib("VmHWM"));
    }
}

criterion_group! {
    name = benches;
    config = support::criterion();
    targets = memory, trial
}
criterion_main!(benches);
