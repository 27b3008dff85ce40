//! WASI preview 1. Every call that could tell a guest something is recorded, and all of a guest's
//! state must be rebuilt on a resume, so the calls are served here and not by a WASI library.

mod process;
mod stdio;
mod time;

use wasmtime::Linker;

use super::Guest;
use super::call::Returned;
use crate::files::Errno;
use crate::outcome::Stop;

pub(super) const MODULE: &str = "wasi_snapshot_preview1";

/// Why a WASI call did not succeed: an error for the guest, or the end of it.
enum Fault {
    Errno(Errno),
    Stop(Stop),
}

type Wasi<T = ()> = Result<T, Fault>;

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<Stop> for Fault {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl Returned for Wasi {
    type Wasm = u32;

    fn into_wasm(self) -> Result<u32, Stop> {
        match self {
            Ok(()) => Ok(0),
            Err(Fault::Errno(errno)) => Ok(errno as u32),
            Err(Fault::Stop(stop)) => Err(stop),
        }
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    process::link(linker)?;
    stdio::link(linker)?;
    time::link(linker)
}
