//! A ceiling on the memory of all of a server's guests together.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::Outcome;
use crate::base::outcome::Stop;
use crate::base::units::show_size;
use crate::sandbox::MemoryBudget;

/// Half of it is kept for small guests, so that greedy ones cannot crowd them out.
#[derive(Debug)]
pub(super) struct SharedMemory {
    total: u64,
    small: u64,
    used: AtomicU64,
}

impl SharedMemory {
    /// Shares `total` so that each of `guests` is sure of its part of one half.
    pub fn new(total: u64, guests: u64) -> Self {
        Self { total, small: total / 2 / guests.max(1), used: AtomicU64::new(0) }
    }
}

impl MemoryBudget for SharedMemory {
    fn take(&self, bytes: u64, held: u64) -> Result<(), Stop> {
        let ceiling = if held <= self.small { self.total } else { self.total / 2 };
        let grown = |used: u64| used.checked_add(bytes).filter(|&used| used <= ceiling);
        if self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown).is_ok() {
            return Ok(());
        }
        let (held, small) = (show_size(held), show_size(self.small));
        let message = format!("busy: the strategy asked for {held}, which the server cannot spare");
        let help = format!(
            "try again, hold under {small} at once, or ask the operator to raise --total-memory"
        );
        Err(Stop::limit(Outcome::MemoryLimit, message, &help))
    }

    fn give_back(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Ordering::Relaxed);
    }
}
