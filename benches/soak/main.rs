//! A million mixed runs, a tenth of them hostile. It fails unless each ends as it should, and
//! memory, threads, file descriptors and mappings stay flat. `SOAK_RUNS` sets another count.

mod components;
mod javascript;
mod jobs;
mod python;
mod repls;
#[path = "../support/mod.rs"]
mod support;
mod typescript;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jobs::{Host, Job};
use tokio::task::JoinSet;

const AT_ONCE: usize = 64;
/// A little too small, so that the warm-up reaches every slot and some runs go beyond the pool.
const POOL: u32 = 60;
const WARM_UP: u64 = 4_000;
const ROUNDS: u64 = 20;
/// Each gauge, and how far it may rise. Over half a million runs, 8 MiB is 17 bytes a run. The
/// modules that happen to be loaded hold a descriptor and some mappings each.
const GAUGES: [(&str, u64); 4] =
    [("memory KiB", 8 << 10), ("threads", 0), ("descriptors", 8), ("mappings", 64)];
const IDLE_THREAD: Duration = Duration::from_millis(100);

fn main() -> Result<()> {
    if !support::wanted("soak") {
        return Ok(());
    }
    let runs = match std::env::var("SOAK_RUNS") {
        Ok(runs) => runs.parse().context("SOAK_RUNS is not a count")?,
        Err(_) => 1_000_000,
    };
    let mut tokio = tokio::runtime::Builder::new_multi_thread();
    let tokio = tokio.thread_keep_alive(IDLE_THREAD).enable_all().build()?;
    let (host, began) = (Arc::new(Host::new(POOL)), Instant::now());

    tokio.block_on(work(&host, 0..WARM_UP, jobs::filling));
    println!("{:>12}{:>12}{}", "runs", "runs/s", row(GAUGES.map(|(name, _)| name)));
    let mut samples = Vec::new();
    for round in 0..ROUNDS {
        let (first, end) = (runs * round / ROUNDS, runs * (round + 1) / ROUNDS);
        let started = Instant::now();
        tokio.block_on(work(&host, WARM_UP + first..WARM_UP + end, jobs::mixed));
        let rate = (end - first) as f64 / started.elapsed().as_secs_f64();
        host.assert_at_rest();
        std::thread::sleep(IDLE_THREAD * 3);
        let sample = sample()?;
        println!("{end:>12}{rate:>12.0}{}", row(sample));
        samples.push(sample);
    }
    println!("{runs} runs in {:.0} s", began.elapsed().as_secs_f64());

    // The allocator settles in the first quarter.
    let quarter = samples.len() / 4;
    let mut growing = Vec::new();
    for (gauge, (name, slack)) in GAUGES.into_iter().enumerate() {
        let [early, late] = [1, 3].map(|nth| median(&samples[nth * quarter..][..quarter], gauge));
        let is_flat = late <= early + slack;
        println!("{name}: {early} to {late}, {}", if is_flat { "flat" } else { "GROWING" });
        if !is_flat {
            growing.push(name);
        }
    }
    ensure!(growing.is_empty(), "these did not stay flat: {}", growing.join(", "));
    Ok(())
}

async fn work(host: &Arc<Host>, numbers: Range<u64>, job_for: fn(u64) -> Job) {
    let (next, end) = (Arc::new(AtomicU64::new(numbers.start)), numbers.end);
    let mut workers = JoinSet::new();
    for worker in 0..AT_ONCE {
        let (host, next) = (Arc::clone(host), Arc::clone(&next));
        workers.spawn(async move {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for number in numbers.take_while(|&number| number < end) {
                host.run(job_for(number), number, worker).await;
            }
        });
    }
    workers.join_all().await;
}

fn sample() -> Result<[u64; 4]> {
    let descriptors = std::fs::read_dir("/proc/self/fd")?.count();
    let mappings = std::fs::read_to_string("/proc/self/maps")?.lines().count();
    let [memory, threads] = ["VmRSS", "Threads"].map(support::status_kib);
    Ok([memory, threads, descriptors as u64, mappings as u64])
}

fn median(samples: &[[u64; 4]], gauge: usize) -> u64 {
    let mut values: Vec<_> = samples.iter().map(|sample| sample[gauge]).collect();
    values.sort_unstable();
    values[values.len() / 2]
}

fn row(cells: [impl std::fmt::Display; 4]) -> String {
    cells.map(|cell| format!("{cell:>12}")).concat()
}
