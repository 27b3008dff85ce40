//! What a runtime holds of its REPLs: the guests that wait for a cell, and with no store, the journals.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::execution::Execution;
use super::setup::Setup;
use crate::Runtime;
use crate::base::sync::lock;
use crate::files::Files;
use crate::host::{Host, RunFiles};
use crate::journal::{CellLink, Cells, MemoryRepl, Tape};

/// How many guests may wait, and how much memory they may hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WarmLimits {
    pub count: usize,
    pub bytes: u64,
}

impl Default for WarmLimits {
    fn default() -> Self {
        Self { count: 32, bytes: 2 << 30 }
    }
}

pub(super) struct Repls {
    limits: WarmLimits,
    /// The one that was used last comes first.
    warm: Mutex<VecDeque<Warm>>,
    in_memory: Mutex<HashMap<String, Arc<MemoryRepl>>>,
}

struct Warm {
    name: String,
    /// The cell that it ran last. Another process may have added more since.
    link: CellLink,
    bytes: u64,
    execution: Execution,
}

impl Repls {
    pub fn new(limits: WarmLimits) -> Self {
        Self { limits, warm: Mutex::default(), in_memory: Mutex::default() }
    }

    /// Takes the guest whose state is that after this cell, and tells the memory that it holds.
    pub fn take_warm(&self, name: &str, link: &CellLink) -> Option<(Execution, u64)> {
        self.take(name).filter(|warm| warm.link == *link).map(|warm| (warm.execution, warm.bytes))
    }

    pub fn forget(&self, name: &str) {
        self.take(name);
        lock(&self.in_memory).remove(name);
    }

    fn take(&self, name: &str) -> Option<Warm> {
        let mut warm = lock(&self.warm);
        let index = warm.iter().position(|warm| warm.name == name)?;
        warm.remove(index)
    }

    /// Adds a guest, and gives those for which there is no more room.
    fn add(&self, latest: Warm) -> VecDeque<Warm> {
        // One that cannot stay must not push the others out.
        if latest.bytes > self.limits.bytes {
            return [latest].into();
        }
        let (mut warm, mut bytes) = (lock(&self.warm), 0);
        warm.push_front(latest);
        let fitting = warm.iter().take_while(|warm| {
            bytes += warm.bytes;
            bytes <= self.limits.bytes
        });
        let staying = fitting.count().min(self.limits.count);
        warm.split_off(staying)
    }
}

impl Runtime {
    /// Where the cells of this REPL are.
    pub(super) fn cells(&self, name: &str) -> Cells {
        match self.store() {
            Some(store) => Cells::Store(store.clone()),
            None => {
                Cells::Memory(lock(&self.0.repls.in_memory).entry(name.into()).or_default().clone())
            }
        }
    }

    /// Keeps a cell's guest for the next. Meanwhile it holds no tool, no file and no caller.
    pub(super) fn keep_warm(&self, name: String, link: CellLink, mut execution: Execution) {
        let (start, bytes) = (Arc::clone(&execution.host().start), execution.usage().memory_bytes);
        let gate = Setup::default().into_gate(self, &start);
        let files = RunFiles::new(Files::detached(start.guest_paths()));
        execution.replace_host(Host::new(start, Tape::idle(), gate, files));
        self.0.repls.add(Warm { name, link, bytes, execution });
    }
}
