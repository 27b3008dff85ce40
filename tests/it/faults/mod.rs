//! Injected faults, and tools that answer from a record.

mod kinds;
mod recorded;
mod selection;

use strategy_runtime::{Report, Run};

use crate::support::bank::Bank;
use crate::support::rhai;

/// A run against `bank` with these faults, and a fixed seed.
fn faulted(bank: &Bank, faults: &[&str], source: &str) -> Run {
    let run = rhai(source).tools(bank.tools()).policy(Bank::policy()).seed(7);
    faults.iter().fold(run, |run, fault| run.inject(fault.parse().unwrap()))
}

/// The numbers of the calls that were struck.
fn struck(report: &Report) -> Vec<u64> {
    report.faults.iter().map(|fault| fault.seq).collect()
}
