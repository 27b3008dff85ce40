//! One guest: armed with its limits, run to its end, and asked what it used.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;
use wasmtime::{InstancePre, Memory, Store, Trap, WasmBacktrace};

use super::meter::{MemoryBudget, Meter};
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::text::clip;
use crate::base::units::show_count;
use crate::host::Host;
use crate::{Diagnostic, Limit, Outcome, Usage};

/// A guest hands back its thread after this much fuel: well under a millisecond of ordinary code.
const FUEL_PER_TURN: u64 = 1_000_000;

/// What wasmtime keeps for a guest.
pub(super) struct Guest {
    pub host: Host,
    pub memory: Option<Memory>,
    meter: Meter,
}

/// A place to run one guest.
pub(crate) struct InstanceSlot {
    pub(super) linked: Arc<InstancePre<Guest>>,
    pub(super) memory: Option<Arc<dyn MemoryBudget>>,
    /// Whether the module imports `call_start`.
    pub starts_calls: bool,
    pub(super) _permit: Option<OwnedSemaphorePermit>,
}

pub(crate) struct Instance {
    store: Store<Guest>,
    fuel: u64,
    /// After the store, so that the pool's slot is free before the next run may take it.
    slot: InstanceSlot,
}

impl InstanceSlot {
    /// Refuses a module that could not start under the memory limit.
    pub(crate) fn admit(&self, limit: Limit<u64>) -> Result<(), Stop> {
        Meter::admit(self.linked.module(), limit)
    }
}

impl Instance {
    pub fn new(slot: InstanceSlot, host: Host) -> Self {
        let fuel = host.limits().fuel.ceiling().unwrap_or(u64::MAX);
        let meter = Meter { limit: host.limits().memory, used: 0, shared: slot.memory.clone() };
        let mut store =
            Store::new(slot.linked.module().engine(), Guest { host, memory: None, meter });
        store.limiter(|guest| &mut guest.meter);
        let fuelled =
            store.set_fuel(fuel).and(store.fuel_async_yield_interval(Some(FUEL_PER_TURN)));
        fuelled.expect("the engine meters fuel");
        Self { store, fuel, slot }
    }

    pub fn host(&mut self) -> &mut Host {
        &mut self.store.data_mut().host
    }

    /// Runs the export `entry`. Dropping the future stops the guest where it is.
    pub async fn run(&mut self, entry: &str) -> Stop {
        // On a virtual clock, calls move only when the guest waits, or runs would not repeat.
        let polls_calls = self.slot.starts_calls && !self.host().tape.clock.is_virtual();
        let in_flight = polls_calls.then(|| self.host().gate.in_flight());
        let ended = {
            let mut guest = pin!(self.call(entry));
            poll_fn(|context| {
                // The calls go first, so that a guest that waits for one finds it finished.
                if let Some(in_flight) = &in_flight {
                    let _ = in_flight.poll(context);
                }
                guest.as_mut().poll(context)
            })
            .await
        };
        let stop = match ended {
            Ok(()) => Stop::Exit(0),
            Err(error) => error.downcast().unwrap_or_else(|error| self.explain(&error)),
        };
        if !self.host().gate.has_open_calls() {
            return stop;
        }
        let fuel = self.usage().fuel;
        self.host().tape.clock.set_fuel(fuel);
        Box::pin(self.host().finish_calls(stop)).await
    }

    /// The fuel and memory used so far.
    pub fn usage(&self) -> Usage {
        let fuel = self.fuel - self.store.get_fuel().unwrap_or_default();
        Usage { fuel, memory_bytes: self.store.data().meter.used, ..Usage::default() }
    }

    async fn call(&mut self, entry: &str) -> wasmtime::Result<()> {
        self.host().tape.settle()?;
        let limits = *self.host().limits();
        limits.check_message("the input", self.host().start.input.get().len())?;
        let instance = self.slot.linked.instantiate_async(&mut self.store).await?;
        let entry = instance.get_typed_func::<(), ()>(&mut self.store, entry)?;
        entry.call_async(&mut self.store, ()).await
    }

    fn explain(&self, error: &wasmtime::Error) -> Stop {
        match error.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => {
                let message =
                    format!("the strategy used all of its {} fuel", show_count(self.fuel));
                let help = format!("look for a loop that never ends, or {}", Remedy::Raise("fuel"));
                Stop::limit(Outcome::OutOfFuel, message, help)
            }
            Some(trap) if *trap == Trap::StackOverflow || ran_off_its_stack(error) => {
                let help = "look for recursion that never ends, or a value nested very deep";
                Stop::limit(Outcome::StackOverflow, "the strategy ran out of stack", help)
            }
            Some(trap) => {
                let mut diagnostic = Diagnostic::new(trap.to_string());
                diagnostic.help = error.downcast_ref().and_then(callers);
                Stop::halt(Outcome::Failed, diagnostic)
            }
            None => Stop::host_error(format!("the sandbox could not run the guest: {error:#}")),
        }
    }
}

/// Compilers keep a second stack at the bottom of the guest's memory, and overflowing it wraps
/// round to the top addresses. wasmtime gives the address only in its message, so this is
/// the one place that reads its text, and a test in `tests/it/limits.rs` fails if that changes.
fn ran_off_its_stack(error: &wasmtime::Error) -> bool {
    let address = |message: String| {
        let (_, rest) = message.split_once("at wasm address 0x")?;
        u64::from_str_radix(rest.split(' ').next()?, 16).ok()
    };
    let near_the_top = (1 << 32) - (1 << 20)..(1 << 32) + (1 << 16);
    let mut faults = error.chain().filter_map(|cause| address(cause.to_string()));
    // A fault in the first function called is a wild pointer: no stack has grown yet.
    let deep = error.downcast_ref::<WasmBacktrace>().is_some_and(|trace| trace.frames().len() > 1);
    deep && faults.any(|address| near_the_top.contains(&address))
}

fn callers(trace: &WasmBacktrace) -> Option<String> {
    let names = trace.frames().iter().filter_map(|frame| frame.func_name());
    let names: Vec<_> = names.map(|name| clip(name, 80)).collect();
    (!names.is_empty()).then(|| format!("it happened in {}", names.join(", called by ")))
}
