//! What a component's host functions have in common: their state, and one way in and out.

use std::sync::Arc;

use wasmtime::StoreContextMut;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::p2::StreamResult;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::bindings::io::streams::{self, Host as _};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::relay::Relay;
use super::{cli, file_types, invalid_call};
use crate::base::outcome::Stop;
use crate::host::Host;
use crate::sandbox::Guest;
use crate::sandbox::wasi::{Wasi, WasiError};

/// What the host keeps for a component, beside what it keeps for any guest.
pub(in crate::sandbox) struct ComponentState {
    pub(super) table: ResourceTable,
    pub(super) relay: Relay,
    /// Each listing that has not been read to its end has a clone, by which they are counted.
    pub(super) listings: Arc<()>,
    context: WasiCtx,
}

impl ComponentState {
    pub(super) fn new(host: &Host) -> Self {
        Self {
            table: ResourceTable::new(),
            relay: Relay::default(),
            listings: Arc::default(),
            context: cli::context(host),
        }
    }

    pub(super) fn get<T: 'static>(&mut self, handle: &Resource<T>) -> Result<&mut T, Stop> {
        self.table.get_mut(handle).map_err(invalid_call)
    }

    pub(super) fn push<T: Send + 'static>(&mut self, value: T) -> Result<Resource<T>, Stop> {
        self.table.push(value).map_err(invalid_call)
    }
}

impl WasiView for ComponentState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.context, table: &mut self.table }
    }
}

impl Guest {
    pub(super) fn parts(&mut self) -> (&mut Host, &mut ComponentState) {
        (&mut self.host, self.component.as_mut().expect("a component runs with its state"))
    }
}

pub(super) fn split<'a>(
    store: &'a mut StoreContextMut<'_, Guest>,
) -> (&'a mut Host, &'a mut ComponentState) {
    store.data().advance_virtual_clock(|| store.get_fuel());
    store.data_mut().parts()
}

/// What a host function returns, as the guest gets it.
pub(super) trait Returned {
    type Wasm;

    fn into_wasm(self, state: &mut ComponentState) -> wasmtime::Result<Self::Wasm>;
}

/// `T` is the tuple of the function's results.
impl<T> Returned for wasmtime::Result<T> {
    type Wasm = T;

    fn into_wasm(self, _: &mut ComponentState) -> Self {
        self
    }
}

impl<T> Returned for Wasi<T> {
    type Wasm = (Result<T, ErrorCode>,);

    fn into_wasm(self, _: &mut ComponentState) -> wasmtime::Result<Self::Wasm> {
        match self {
            Ok(value) => Ok((Ok(value),)),
            Err(WasiError::Errno(errno)) => Ok((Err(file_types::error_code(errno)),)),
            Err(WasiError::Stop(stop)) => Err(stop.into()),
        }
    }
}

impl<T> Returned for StreamResult<T> {
    type Wasm = (Result<T, streams::StreamError>,);

    fn into_wasm(self, state: &mut ComponentState) -> wasmtime::Result<Self::Wasm> {
        match self {
            Ok(value) => Ok((Ok(value),)),
            Err(error) => Ok((Err(state.table.convert_stream_error(error)?),)),
        }
    }
}

/// Links each `async fn function(&mut Host, &mut ComponentState, …)` under its name in WIT.
macro_rules! link_functions {
    ($linker:expr, $interface:expr, $($name:literal => $function:ident($($arg:ident),*);)+) => {
        let mut interface = $linker.instance($interface)?;
        $(interface.func_wrap_async($name, |mut store, ($($arg,)*)| {
            Box::new(async move {
                let (host, state) = $crate::sandbox::component::call::split(&mut store);
                let returned = $function(host, state, $($arg),*).await;
                let value = $crate::sandbox::component::call::Returned::into_wasm(returned, state)?;
                host.after_call().await?;
                Ok(value)
            })
        })?;)+
    };
}
pub(super) use link_functions;
