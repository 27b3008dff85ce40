//! One guest: armed with its limits, run to its end, and asked what it used.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;
use wasmtime::{Memory, Store};

use super::code::Linked;
use super::meter::{MemoryBudget, Meter};
use super::trap;
use crate::base::outcome::Stop;
use crate::host::Host;
use crate::{Limit, Limits, Usage};

/// A guest hands back its thread after this much fuel: well under a millisecond of ordinary code.
const FUEL_PER_TURN: u64 = 1_000_000;

/// What wasmtime keeps for a guest.
pub(super) struct Guest {
    pub host: Host,
    pub memory: Option<Memory>,
    #[cfg(feature = "component")]
    pub component: Option<Box<super::component::ComponentState>>,
    meter: Meter,
}

impl Guest {
    /// A virtual clock runs on the fuel that the guest has used.
    pub fn advance_virtual_clock(&self, fuel_left: impl FnOnce() -> wasmtime::Result<u64>) {
        if self.host.tape.clock.is_virtual() {
            let given = self.host.limits().fuel.ceiling().unwrap_or(u64::MAX);
            self.host.tape.clock.set_fuel(given.saturating_sub(fuel_left().unwrap_or_default()));
        }
    }
}

/// A place to run one guest.
pub(crate) struct InstanceSlot {
    pub(super) linked: Arc<Linked>,
    pub(super) memory: Option<Arc<dyn MemoryBudget>>,
    /// Whether the module imports `call_start`.
    pub starts_calls: bool,
    pub(super) _permit: Option<OwnedSemaphorePermit>,
}

pub(crate) struct Instance {
    store: Store<Guest>,
    fuel: u64,
    /// The guest, once its entry has returned. One that was unwound cannot be entered again.
    returned: Option<wasmtime::Instance>,
    /// After the store, so that the pool's slot is free before the next run may take it.
    slot: InstanceSlot,
}

impl InstanceSlot {
    /// Refuses a module that could not start under the memory limit.
    pub(crate) fn admit(&self, limit: Limit<u64>) -> Result<(), Stop> {
        Meter::admit(&self.linked.needs(), limit)
    }
}

impl Instance {
    pub fn new(slot: InstanceSlot, host: Host) -> Self {
        let meter = Meter::new(host.limits().memory, slot.memory.clone());
        let guest = Guest {
            host,
            memory: None,
            #[cfg(feature = "component")]
            component: None,
            meter,
        };
        let mut store = Store::new(slot.linked.engine(), guest);
        store.limiter(|guest| &mut guest.meter);
        store.fuel_async_yield_interval(Some(FUEL_PER_TURN)).expect("the engine meters fuel");
        let mut instance = Self { store, fuel: 0, returned: None, slot };
        instance.arm();
        instance
    }

    /// Gives the guest the fuel and the memory that its host's limits allow.
    pub fn arm(&mut self) {
        let Limits { fuel, memory, .. } = *self.host().limits();
        self.fuel = fuel.ceiling().unwrap_or(u64::MAX);
        self.store.set_fuel(self.fuel).expect("the engine meters fuel");
        self.store.data_mut().meter.limit = memory;
    }

    pub fn has_returned(&self) -> bool {
        self.returned.is_some()
    }

    pub fn host(&mut self) -> &mut Host {
        &mut self.store.data_mut().host
    }

    /// Runs a module's export `entry`, or a component's `run`. Dropping the future stops the guest where it is.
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
            Err(error) => error.downcast().unwrap_or_else(|error| {
                trap::explain(&error, self.fuel, self.store.data_mut().meter.refusal.take())
            }),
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
        let earlier = self.returned.take();
        self.host().tape.settle()?;
        let limits = *self.host().limits();
        limits.check_message("the input", self.host().start.input.get().len())?;
        let instance = match (earlier, &*self.slot.linked) {
            (Some(instance), _) => instance,
            (None, Linked::Module(module)) => module.instantiate_async(&mut self.store).await?,
            // Boxed, so that the future of a module's run is no larger for it.
            #[cfg(feature = "component")]
            (None, Linked::Component(component)) => {
                return Box::pin(component.run(&mut self.store)).await;
            }
        };
        let entry = instance.get_typed_func::<(), ()>(&mut self.store, entry)?;
        entry.call_async(&mut self.store, ()).await?;
        self.returned = Some(instance);
        Ok(())
    }
}
