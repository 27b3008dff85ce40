//! WASI 0.2 components, on wasmtime-wasi.
//!
//! wasmtime-wasi has the handles, the streams, polling and the command line. Whatever tells a guest
//! something from outside comes from the [`Host`](crate::host::Host), as it does for a module.

mod abi;
mod call;
mod cli;
mod clocks;
mod compile;
mod descriptors;
mod file_types;
mod link;
mod listings;
mod network;
mod paths;
mod random;
mod relay;
mod streams;

use wasmtime::component::{Component, ComponentExportIndex, InstancePre};
use wasmtime::{GcHeapOutOfMemory, ResourcesRequired, Store, ThrownException, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

pub(super) use self::call::ComponentState;
pub(super) use self::compile::precompile;
pub(super) use self::link::LazyLinker;
use super::Guest;
use crate::Outcome;
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::text::clip;
use crate::base::units::show_size;
use crate::files::MAX_TRANSFER;

const HOW_TO_BUILD: &str = "build a WASI 0.2 command, which exports `wasi:cli/run`: \
    `cargo build --target wasm32-wasip2` on a binary crate, or componentize-py or jco with the \
    world `strategy:host/command`; see docs/reference/components.md";

/// Handles live in the host's memory, where the memory limit does not see them.
const MAX_HANDLES: usize = 10_000;
/// Copying a string from one inner memory to another costs no fuel, however long it is. So a
/// component that has several hands back its thread this much sooner than other guests.
const FUEL_PER_TURN_WITH_COPIES: u64 = 5_000;

/// A component that exports `run`, with all of its imports found.
pub(super) struct LinkedComponent {
    instance: InstancePre<Guest>,
    run: ComponentExportIndex,
    has_several_memories: bool,
    /// How many of the pool's slots it takes.
    pub slots: u32,
}

impl LinkedComponent {
    pub fn component(&self) -> &Component {
        self.instance.component()
    }

    pub fn needs(&self) -> ResourcesRequired {
        self.component().resources_required().expect("a component that imports a module is refused")
    }

    pub fn starts_calls(&self) -> bool {
        link::imported_items(self.component()).iter().any(|import| import.name == "call-start")
    }

    pub async fn run(&self, store: &mut Store<Guest>) -> wasmtime::Result<()> {
        let guest = store.data_mut();
        guest.component = Some(Box::new(ComponentState::new(&guest.host)));
        // A call's arguments are copied to the host's memory before any code of ours sees them.
        // However low the message limit, a stream must take the write that it has said it will.
        let max_message = guest.host.limits().max_message.ceiling().unwrap_or(u64::MAX);
        let max_copied = max_message.saturating_add(MAX_TRANSFER.into());
        store.set_hostcall_fuel(max_copied.try_into().unwrap_or(usize::MAX));
        store.set_max_component_handles(MAX_HANDLES);
        if self.has_several_memories {
            store.fuel_async_yield_interval(Some(FUEL_PER_TURN_WITH_COPIES))?;
        }

        let instance = self.instance.instantiate_async(&mut *store).await.map_err(|error| {
            let guest_was_running = error.is::<WasmBacktrace>();
            if guest_was_running { blame_guest(error, max_message) } else { error }
        })?;
        let run = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, self.run)?;
        let returned = run.call_async(store, ()).await;
        let (ended,) = returned.map_err(|error| blame_guest(error, max_message))?;
        ended.map_err(|()| Stop::Exit(1).into())
    }
}

/// A bad pointer, handle or string is a plain error to wasmtime, and would pass for our own fault.
fn blame_guest(error: wasmtime::Error, max_message: u64) -> wasmtime::Error {
    if let Some(I32Exit(status)) = error.downcast_ref() {
        return Stop::Exit(status.cast_unsigned()).into();
    }
    let is_exception = error.is::<ThrownException>() || error.is::<GcHeapOutOfMemory<()>>();
    if error.is::<Stop>() || error.is::<Trap>() || is_exception {
        return error;
    }
    let cause = error.root_cause().to_string();
    // This error's type is private. A test in `tests/it/components/limits.rs` holds to its text.
    if cause.contains("fuel allocated for hostcalls") {
        let limit = show_size(max_message);
        let message = format!("the arguments of one call are over the limit of {limit}");
        let help = format!("pass less at once, or {}", Remedy::Raise("max_message"));
        return Stop::limit(Outcome::MessageLimit, message, help).into();
    }
    invalid_call(cause).into()
}

fn invalid_call(cause: impl ToString) -> Stop {
    Stop::failed(format!("the component made an invalid call: {}", clip(&cause.to_string(), 500)))
}
