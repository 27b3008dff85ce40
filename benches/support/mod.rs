//! What the benchmarks share. Each uses only part of it.
#![allow(dead_code)]

use std::path::Path;
use std::time::{Duration, Instant};

use criterion::Criterion;
use strategy_runtime::{Limit, Outcome, Policy, Report, Run, Runtime, RuntimeBuilder};

pub fn criterion() -> Criterion {
    let quick = Criterion::default().warm_up_time(Duration::from_millis(500)).sample_size(20);
    quick.measurement_time(Duration::from_secs(2))
}

pub fn tokio() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

pub fn builder() -> RuntimeBuilder {
    Runtime::builder().cache(Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("code-cache")))
}

/// A folder on the same disk as the build: the system's own may be in memory.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Every tool, as often as wanted.
pub fn unlimited() -> Policy {
    let mut policy = Policy::new().allow("*");
    policy.limits.max_calls = Limit::Lifted;
    policy
}

/// Awaits a run that must succeed: a failure would be quick, and flatter the figure.
pub async fn succeed(run: Run) -> Report {
    let report = run.await.unwrap();
    assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
    report
}

/// Each side's median time. They take turns, to share the machine's noise, and a quarter as many
/// rounds again come first, to warm them up.
pub fn in_turns<const N: usize>(rounds: usize, sides: [&mut dyn FnMut(); N]) -> [Duration; N] {
    let mut sides = sides.map(|side| (side, Vec::new()));
    for _ in 0..rounds + rounds / 4 {
        for (side, times) in &mut sides {
            let started = Instant::now();
            side();
            times.push(started.elapsed());
        }
    }
    sides.map(|(_, mut times)| *times[rounds / 4..].select_nth_unstable(rounds / 2).1)
}

/// Prints what one of `units` takes on each side, and its ratio to the first side's.
pub fn compare<const N: usize>(
    work: &str,
    units: u32,
    rounds: usize,
    sides: [(&str, &mut dyn FnMut()); N],
) {
    if !wanted(work) {
        return;
    }
    let names = sides.each_ref().map(|side| side.0);
    let times = in_turns(rounds, sides.map(|side| side.1)).map(|time| time / units);
    for (name, time) in names.iter().zip(times) {
        println!("{work}, {name}: {time:.1?}, {:.2}x", time.div_duration_f64(times[0]));
    }
}

/// Whether a figure that is not a timing is wanted: always, unless a filter names others.
pub fn wanted(name: &str) -> bool {
    std::env::args()
        .skip(1)
        .find(|arg| !arg.starts_with('-'))
        .is_none_or(|filter| name.contains(&filter))
}

/// A size of this process from Linux's `/proc`, such as `VmRSS`, in KiB.
pub fn status_kib(field: &str) -> u64 {
    status_kib_of(std::process::id(), field).unwrap()
}

/// The same of any process, while it lives.
pub fn status_kib_of(process: u32, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    line.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()
}
