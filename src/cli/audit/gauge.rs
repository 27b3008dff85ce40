//! What a run used of each limit, for a page or a table.

use crate::policy::units::{show_count, show_size};
use crate::view::show_ms;
use crate::{Outcome, Report};

pub(super) struct Gauge {
    pub name: &'static str,
    pub used: String,
    pub limit: String,
    /// From 0 to 1.
    pub share: f64,
    /// Whether this limit stopped the run.
    pub reached: bool,
}

pub(super) fn gauges(report: &Report) -> [Gauge; 6] {
    let (used, limits) = (&report.usage, &report.limits);
    // Only a journal's last line tells these.
    let ended = !matches!(report.outcome, Outcome::Running | Outcome::Interrupted);
    let at_end = |amount: u64| ended.then_some(amount);
    let gauge =
        |name, used: Option<u64>, limit: Option<u64>, show: fn(u64) -> String, stop| Gauge {
            name,
            used: used.map_or("unknown".into(), show),
            limit: limit.map_or("no limit".into(), show),
            share: used
                .zip(limit)
                .map_or(0.0, |(used, of)| (used as f64 / of.max(1) as f64).min(1.0)),
            reached: report.outcome == stop,
        };
    let time_us = Some((used.wall_ms * 1e3) as u64);
    let timeout_us = limits.timeout.ceiling().and_then(|limit| limit.as_micros().try_into().ok());
    let (memory, disk) = (at_end(used.memory_bytes), at_end(used.disk_bytes));
    let journal = Some(used.journal_bytes);
    [
        gauge("time", time_us, timeout_us, |us| show_ms(us as f64 / 1e3), Outcome::Timeout),
        gauge(
            "calls",
            Some(used.calls),
            limits.max_calls.ceiling(),
            show_count,
            Outcome::CallLimit,
        ),
        gauge("fuel", at_end(used.fuel), limits.fuel.ceiling(), show_count, Outcome::OutOfFuel),
        gauge("memory", memory, limits.memory.ceiling(), show_size, Outcome::MemoryLimit),
        gauge("disk", disk, limits.max_disk.ceiling(), show_size, Outcome::DiskLimit),
        gauge("journal", journal, limits.max_journal.ceiling(), show_size, Outcome::JournalLimit),
    ]
}
