//! WASI preview 1. Every call that could tell a guest something is recorded, and all of a guest's
//! state must be rebuilt on a resume, so the calls are served here and not by a WASI library.

mod descriptors;
mod layout;
mod paths;
mod process;
mod sockets;
mod time;
mod transfer;

use wasmtime::Linker;

use super::Guest;
use super::call::Returned;
use crate::base::outcome::Stop;
use crate::files::{Action, Errno, FileReply, MAX_PATH, Stat};
use crate::host::Host;

pub(super) const MODULE: &str = "wasi_snapshot_preview1";

/// Why a WASI call did not succeed: an error for the guest, or the end of it.
pub(super) enum WasiError {
    Errno(Errno),
    Stop(Stop),
}

pub(super) type Wasi<T = ()> = Result<T, WasiError>;

impl From<Errno> for WasiError {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<Stop> for WasiError {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl Returned for Wasi {
    type Wasm = u32;

    fn into_wasm(self) -> Result<u32, Stop> {
        match self {
            Ok(()) => Ok(0),
            Err(WasiError::Errno(errno)) => Ok(errno as u32),
            Err(WasiError::Stop(stop)) => Err(stop),
        }
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    process::link(linker)?;
    sockets::link(linker)?;
    descriptors::link(linker)?;
    paths::link(linker)?;
    transfer::link(linker)?;
    time::link(linker)
}

/// A path that a guest gave, if it could name a file.
pub(super) fn checked_path(bytes: &[u8]) -> Wasi<String> {
    match bytes {
        _ if bytes.len() > MAX_PATH => Err(Errno::Nametoolong.into()),
        _ if bytes.contains(&0) => Err(Errno::Inval.into()),
        _ => Ok(str::from_utf8(bytes).map_err(|_| Errno::Ilseq)?.to_owned()),
    }
}

/// Has the host do something to descriptor `fd`, or to `name` beneath it.
pub(super) async fn perform(
    host: &mut Host,
    fd: u32,
    name: Option<String>,
    action: Action,
) -> Wasi<FileReply> {
    let op = host.files.table()?.op(fd, name, action)?;
    // Boxed, or every write to a log would allocate room for all that a file needs.
    let reply = Box::pin(host.file(op)).await?;
    reply.errno().map_or(Ok(reply), |errno| Err(errno.into()))
}

pub(super) async fn stat(
    host: &mut Host,
    fd: u32,
    name: Option<String>,
    follow: bool,
) -> Wasi<Stat> {
    match perform(host, fd, name, Action::Stat { follow }).await? {
        FileReply::Stat(stat) => Ok(stat),
        _ => Err(unexpected()),
    }
}

pub(super) fn unexpected() -> WasiError {
    Stop::host_error("a file operation got the reply to another").into()
}
