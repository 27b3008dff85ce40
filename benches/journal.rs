//! Replay beside the run that it repeats, and the audit commands on large journals and stores.

mod support;

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use strategy_runtime::{RunFilter, Store, Strategy};
use support::{builder, scratch, status_kib_of, succeed, tokio, unlimited, wanted};

fn echoing(calls: u64) -> Strategy {
    Strategy::rhai(&format!(
        r#"for i in 0..{calls} {{ tool("echo", #{{ id: i, name: "widget" }}) }}"#
    ))
}

fn replay(criterion: &mut Criterion) {
    let (tokio, folder) = (tokio(), scratch());
    for (place, builder) in
        [("in memory", builder()), ("on disk", builder().store(Store::new(folder.path())))]
    {
        let runtime = builder.build().unwrap();
        for calls in [10_000, 100_000] {
            let mut group = criterion.benchmark_group(format!("{calls} calls {place}"));
            group.sampling_mode(SamplingMode::Flat).sample_size(10);
            let strategy = echoing(calls);
            let run = || succeed(runtime.run(&strategy).policy(unlimited()));
            let record = tokio.block_on(run()).record().clone();
            let replay = || async {
                let report = runtime.replay(&record).limits(unlimited().limits).await.unwrap();
                assert_eq!((report.divergence, report.usage.calls), (None, calls));
            };
            group.bench_function("run", |b| b.to_async(&tokio).iter(run));
            group.bench_function("replay", |b| b.to_async(&tokio).iter(replay));
        }
    }
}

fn streaming(_: &mut Criterion) {
    if !wanted("streaming") {
        return;
    }
    let folder = scratch();
    let runtime = builder().store(Store::new(folder.path())).build().unwrap();
    for calls in [10_000, 100_000] {
        tokio().block_on(succeed(runtime.run(&echoing(calls)).policy(unlimited())));
        for args in ["verify last", "show last", "show last --json", "show last --markdown"] {
            let mut command = Command::new(env!("CARGO_BIN_EXE_strategy"));
            command.args(args.split(' ')).env("STRATEGY_HOME", folder.path());
            let started = Instant::now();
            let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn().unwrap(), 0);
            while let Some(kib) = status_kib_of(child.id(), "VmHWM") {
                peak = kib;
                std::thread::sleep(Duration::from_millis(1));
            }
            assert!(child.wait().unwrap().success());
            println!(
                "streaming/{calls} calls/{args}: {:.2?}, {} MB at most",
                started.elapsed(),
                peak * 1024 / 1_000_000
            );
        }
    }
}

fn listing(criterion: &mut Criterion) {
    if !wanted("listing") {
        return;
    }
    let (tokio, folder) = (tokio(), scratch());
    let (store, strategy) = (Store::new(folder.path()), Strategy::rhai("1"));
    let runtime = builder().store(store.clone()).build().unwrap();
    for _ in 0..100_000 {
        tokio.block_on(succeed(runtime.run(&strategy)));
    }
    let names = || {
        folder
            .path()
            .join("runs")
            .read_dir()
            .unwrap()
            .map(|entry| black_box(entry.unwrap().file_name()))
    };
    let mut newest = RunFilter::default();
    newest.limit = Some(20);
    let mut group = criterion.benchmark_group("listing");
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function("bare names", |b| b.iter(|| assert_eq!(names().count(), 100_000)));
    group.bench_function("newest 20", |b| {
        b.iter(|| assert_eq!(store.list(&newest).unwrap().len(), 20))
    });
}

criterion_group! {
    name = benches;
    config = support::criterion();
    targets = replay, streaming, listing
}
criterion_main!(benches);
