//! What a run used of each limit, for the terminal, a table or a page.

use crate::base::units::{show_count, show_size};
use crate::view::{Gauge, show_ms};
use crate::{Outcome, Report};

/// Time, calls, fuel, memory, disk and the journal.
pub(crate) fn gauges(report: &Report) -> [Gauge; 6] {
    let (used, limits) = (&report.usage, &report.limits);
    // Only a journal's last line tells these.
    let ended = !matches!(report.outcome, Outcome::Running | Outcome::Interrupted);
    let at_end = |amount: u64| ended.then_some(amount);
    let gauge = |name, used, limit, show: fn(u64) -> String, stop| {
        let mut gauge = Gauge::new(name, used, limit, show);
        gauge.reached = report.outcome == stop;
        gauge
    };
    let time_us = (used.wall_ms * 1e3) as u64;
    let timeout_us =
        limits.timeout.ceiling().map(|limit| limit.as_micros().try_into().unwrap_or(u64::MAX));
    let mut time =
        gauge("time", Some(time_us), timeout_us, |us| show_ms(us as f64 / 1e3), Outcome::Timeout);
    // A compiler that took too long is a timeout too, but not this one.
    time.reached &= timeout_us.is_some_and(|limit| time_us >= limit / 2);
    let (memory, disk) = (at_end(used.memory_bytes), at_end(used.disk_bytes));
    let (calls, journal) = (Some(used.calls), Some(used.journal_bytes));
    [
        time,
        gauge("calls", calls, limits.max_calls.ceiling(), show_count, Outcome::CallLimit),
        gauge("fuel", at_end(used.fuel), limits.fuel.ceiling(), show_count, Outcome::OutOfFuel),
        gauge("memory", memory, limits.memory.ceiling(), show_size, Outcome::MemoryLimit),
        gauge("disk", disk, limits.max_disk.ceiling(), show_size, Outcome::DiskLimit),
        gauge("journal", journal, limits.max_journal.ceiling(), show_size, Outcome::JournalLimit),
    ]
}
