//! The memory limit: one sum over all of a guest's memories, tables and exceptions.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use wasmtime::{ResourceLimiter, ResourcesRequired};

use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::units::show_size;
use crate::{Limit, Outcome};

/// The same in and out of the pool, so that a guest cannot tell where it runs.
pub(super) const MAX_TABLE_ELEMENTS: usize = 1 << 20;
const ELEMENT_BYTES: u64 = size_of::<usize>() as u64;
const PAGE_BYTES: u64 = 64 << 10;

pub(super) struct Meter {
    pub limit: Limit<u64>,
    pub used: u64,
    shared: Option<Arc<dyn MemoryBudget>>,
    /// The last time that a memory was not let grow.
    pub refusal: Option<Stop>,
}

/// Memory that all of a runtime's guests draw on, besides each one's own limit.
pub(crate) trait MemoryBudget: Debug + Send + Sync + RefUnwindSafe {
    /// Takes `bytes` for a guest that will then hold `held`, or stops that guest.
    fn take(&self, bytes: u64, held: u64) -> Result<(), Stop>;

    fn give_back(&self, bytes: u64);
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some(shared) = &self.shared {
            shared.give_back(self.used);
        }
    }
}

impl Meter {
    pub fn new(limit: Limit<u64>, shared: Option<Arc<dyn MemoryBudget>>) -> Self {
        Self { limit, used: 0, shared, refusal: None }
    }

    /// Refuses a module that could not even start under `limit`, and names what it needs.
    pub fn admit(needs: &ResourcesRequired, limit: Limit<u64>) -> Result<(), Stop> {
        let least = needs.max_initial_memory_size.unwrap_or(0) * PAGE_BYTES
            + needs.max_initial_table_size.unwrap_or(0) * ELEMENT_BYTES;
        let Some(ceiling) = limit.exceeded_by(least) else { return Ok(()) };
        let (size, ceiling, kib) = (show_size(least), show_size(ceiling), least.div_ceil(1024));
        let message =
            format!("the strategy needs at least {size} to start; the limit is {ceiling}");
        Err(Stop::limit(
            Outcome::MemoryLimit,
            message,
            Remedy::RaiseTo("memory", &format!("{kib}KiB")),
        ))
    }

    /// Growth past the limit stops the run. Growth past the guest's own maximum only fails.
    fn grow(&mut self, bytes: u64, within_own_maximum: bool) -> Result<bool, Stop> {
        let total = self.used.saturating_add(bytes);
        if let Some(ceiling) = self.limit.exceeded_by(total) {
            let (size, ceiling) = (show_size(total), show_size(ceiling));
            let message =
                format!("the strategy asked for {size} ({total} bytes); the limit is {ceiling}");
            let help = format!("hold less data at once, or {}", Remedy::Raise("memory"));
            return Err(Stop::limit(Outcome::MemoryLimit, message, help));
        }
        if within_own_maximum {
            if let Some(shared) = &self.shared {
                shared.take(bytes, total)?;
            }
            self.used = total;
        }
        Ok(within_own_maximum)
    }
}

impl ResourceLimiter for Meter {
    fn memory_growing(
        &mut self,
        now: usize,
        wanted: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let fits = wanted as u64 <= max.map_or(1 << 32, |max| max as u64);
        let grown = self.grow((wanted - now) as u64, fits);
        if let Err(Stop::Halt(outcome, error)) = &grown {
            self.refusal = Some(Stop::Halt(*outcome, error.clone()));
        }
        Ok(grown?)
    }

    fn table_growing(
        &mut self,
        now: usize,
        wanted: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if wanted > MAX_TABLE_ELEMENTS {
            let message = format!("a table may have {MAX_TABLE_ELEMENTS} elements, not {wanted}");
            return Err(Stop::limit(Outcome::MemoryLimit, message, "use a smaller table").into());
        }
        Ok(self.grow((wanted - now) as u64 * ELEMENT_BYTES, max.is_none_or(|max| wanted <= max))?)
    }

    /// A guest that saw the machine run short would not replay the same.
    fn memory_grow_failed(&mut self, cause: wasmtime::Error) -> wasmtime::Result<()> {
        Err(Stop::host_error(format!("the machine has no more memory for the guest: {cause}"))
            .into())
    }
}
