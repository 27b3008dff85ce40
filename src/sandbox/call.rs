//! What every host function has in common: checked access to the guest's memory, and one way out.

use std::ops::Range;

use wasmtime::{Caller, Extern};

use super::Guest;
use crate::base::outcome::Stop;
use crate::host::Host;

/// The guest's memory. A pointer that leaves it fails the run, as a trap would.
pub(super) struct Memory<'a>(&'a mut [u8]);

impl Memory<'_> {
    pub fn slice(&self, pointer: u32, length: usize) -> Result<&[u8], Stop> {
        Ok(&self.0[self.range(pointer, length)?])
    }

    pub fn slice_mut(&mut self, pointer: u32, length: usize) -> Result<&mut [u8], Stop> {
        let range = self.range(pointer, length)?;
        Ok(&mut self.0[range])
    }

    pub fn write(&mut self, pointer: u32, bytes: &[u8]) -> Result<(), Stop> {
        self.slice_mut(pointer, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    fn range(&self, pointer: u32, length: usize) -> Result<Range<usize>, Stop> {
        let (start, size) = (pointer as usize, self.0.len());
        start.checked_add(length).filter(|&end| end <= size).map(|end| start..end).ok_or_else(|| {
            Stop::failed(format!(
                "the strategy passed the host {length} bytes at {start}, outside its memory of {size} bytes"
            ))
        })
    }
}

pub(super) fn split<'a>(caller: &'a mut Caller<'_, Guest>) -> (Memory<'a>, &'a mut Host) {
    if caller.data().memory.is_none() {
        caller.data_mut().memory = caller.get_export("memory").and_then(Extern::into_memory);
    }
    caller.data().advance_virtual_clock(|| caller.get_fuel());
    let (bytes, guest) = match caller.data().memory {
        Some(memory) => memory.data_and_store_mut(caller),
        None => (&mut [][..], caller.data_mut()),
    };
    (Memory(bytes), &mut guest.host)
}

/// What a host function returns, as the guest gets it.
pub(super) trait Returned {
    type Wasm;

    fn into_wasm(self) -> Result<Self::Wasm, Stop>;
}

impl<T> Returned for Result<T, Stop> {
    type Wasm = T;

    fn into_wasm(self) -> Self {
        self
    }
}

/// Links each `async fn name(&mut Memory, &mut Host, …)` under its own name.
macro_rules! link_functions {
    ($linker:expr, $module:expr, $($name:ident($($arg:ident: $type:ty),*);)+) => {$(
        $linker.func_wrap_async(
            $module,
            stringify!($name),
            |mut caller: wasmtime::Caller<'_, $crate::sandbox::Guest>, ($($arg,)*): ($($type,)*)| {
                Box::new(async move {
                    let (mut memory, host) = $crate::sandbox::call::split(&mut caller);
                    let returned = $name(&mut memory, host, $($arg),*).await;
                    let value = $crate::sandbox::call::Returned::into_wasm(returned)?;
                    host.after_call().await?;
                    Ok::<_, wasmtime::Error>(value)
                })
            },
        )?;
    )+};
}
pub(super) use link_functions;
