//! What the mission engine adds to its attempts' runs, and whether late attempts cost more.
//!
//! `mission/attempt` over `mission/bare_run` is the overhead, with a mission's start spread
//! over 1,000 attempts. `mission/attempts_6_to_15` and `mission/attempts_991_to_1000` should match.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use serde_json::{Value, json};
use strategy_runtime::mission::{self, Spec, Update};
use strategy_runtime::{Effect, Outcome, Policy, Runtime, Store, Strategy, Tool, Tools};

const ATTEMPTS: u32 = 1000;
const SCRIPT: &str = r#"tool("probe.measure", input.attempt)"#;

struct Bench {
    runtime: Runtime,
    tools: Tools,
    policy: Policy,
    _store: tempfile::TempDir,
}

impl Bench {
    /// With an empty store, so that no side pays for the other's files.
    async fn new() -> Self {
        let store = tempfile::tempdir().unwrap();
        let runtime = Runtime::builder().store(Store::new(&store)).pool(4).build().unwrap();
        runtime.run(&Strategy::rhai("1")).await.unwrap();
        let measure = Tool::new("probe.measure", |attempt: u64| async move {
            Ok(json!({ "metrics": { "p95_ms": 5000 - attempt } }))
        });
        let tools = Tools::new().with(measure.effect(Effect::Read));
        Self { runtime, tools, policy: Policy::new().allow("probe.*"), _store: store }
    }

    /// The time at which a mission started, and at which each of its attempts was on record.
    async fn mission(&self, attempts: u32) -> (Vec<Instant>, Value) {
        let text = format!(
            r#"objective = "Bring p95 under 250 ms"
               script = '{SCRIPT}'
               budget.attempts = {attempts}
               [[criteria]]
               id = "fast"
               kind = "metric_threshold"
               metric = "p95_ms"
               op = "<="
               target = 250"#
        );
        let spec = Spec::from_toml(&text, None).unwrap();
        let times = Arc::new(Mutex::new(vec![Instant::now()]));
        let noted = Arc::clone(&times);
        let mission = mission::start(&self.runtime, &spec).watch(move |update| {
            if let Update::Attempt(_) = update {
                noted.lock().unwrap().push(Instant::now());
            }
        });
        let status = mission.tools(self.tools.clone()).policy(self.policy.clone()).await.unwrap();
        assert_eq!(status.attempts.len(), attempts as usize);
        let last =
            self.runtime.store().unwrap().find(&status.attempts[attempts as usize - 1].run_id);
        let journal = std::fs::read_to_string(last.unwrap().path().unwrap()).unwrap();
        let mut start: Value = serde_json::from_str(journal.lines().next().unwrap()).unwrap();
        (times.lock().unwrap().clone(), start["input"].take())
    }

    /// The same runs, with the input that an attempt gets, and no mission.
    async fn bare_runs(&self) -> Duration {
        let (strategy, (_, input)) = (Strategy::rhai(SCRIPT), self.mission(2).await);
        let started = Instant::now();
        for _ in 0..ATTEMPTS {
            let run = self.runtime.run(&strategy).input(input.clone()).tools(self.tools.clone());
            assert_eq!(run.policy(self.policy.clone()).await.unwrap().outcome, Outcome::Ok);
        }
        started.elapsed() / ATTEMPTS
    }

    /// The mean time of the attempts from `first` to `last` of a whole mission.
    async fn attempts(&self, first: u32, last: u32) -> Duration {
        let (times, _) = self.mission(ATTEMPTS).await;
        (times[last as usize] - times[first as usize - 1]) / (last - first + 1)
    }
}

fn missions(criterion: &mut Criterion) {
    let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut group = criterion.benchmark_group("mission");
    group.sample_size(20).warm_up_time(Duration::from_millis(500));
    // One sample is a whole mission, however many attempts criterion asks for.
    let mut measure = |name: &str, each: &dyn Fn(&Bench) -> Duration| {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|count| each(&tokio.block_on(Bench::new())).mul_f64(count as f64));
        });
    };
    measure("bare_run", &|bench| tokio.block_on(bench.bare_runs()));
    measure("attempt", &|bench| tokio.block_on(bench.attempts(1, ATTEMPTS)));
    measure("attempts_6_to_15", &|bench| tokio.block_on(bench.attempts(6, 15)));
    measure("attempts_991_to_1000", &|bench| tokio.block_on(bench.attempts(991, ATTEMPTS)));
    group.finish();
}

criterion_group!(benches, missions);
criterion_main!(benches);
