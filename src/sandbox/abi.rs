//! The imports that are our own. Stored modules use them, so they never change.

use wasmtime::Linker;

use super::Guest;
use super::call::{Memory, link_functions};
use crate::base::outcome::Stop;
use crate::host::Host;

pub(super) const MODULE: &str = "strategy_v1";
/// The interpreter's alone. Old journals replay on old interpreters, so this is for good too.
pub(super) const SCRIPT_MODULE: &str = "strategy_script_v1";

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, MODULE,
        dispatch(pointer: u32, length: u32);
        reply(pointer: u32);
        output(pointer: u32, length: u32);
        fail(pointer: u32, length: u32);
    }
    link_functions! { linker, SCRIPT_MODULE,
        source(pointer: u32, capacity: u32);
        input(pointer: u32, capacity: u32);
        note(pointer: u32, length: u32);
    }
    Ok(())
}

async fn dispatch(
    memory: &mut Memory<'_>,
    host: &mut Host,
    at: u32,
    length: u32,
) -> Result<u32, Stop> {
    as_length(host.dispatch(memory.slice(at, length as usize)?).await?)
}

async fn reply(memory: &mut Memory<'_>, host: &mut Host, at: u32) -> Result<(), Stop> {
    let early = || Stop::failed("the strategy called `reply` before any `dispatch`");
    memory.write(at, host.reply.as_deref().ok_or_else(early)?)
}

async fn output(
    memory: &mut Memory<'_>,
    host: &mut Host,
    at: u32,
    length: u32,
) -> Result<(), Stop> {
    host.set_output(memory.slice(at, length as usize)?)
}

async fn fail(memory: &mut Memory<'_>, host: &mut Host, at: u32, length: u32) -> Result<(), Stop> {
    Err(host.failure(memory.slice(at, length as usize)?))
}

async fn source(memory: &mut Memory<'_>, host: &mut Host, at: u32, room: u32) -> Result<u32, Stop> {
    offer(memory, at, room, host.start.program.script.as_deref().unwrap_or_default())
}

async fn input(memory: &mut Memory<'_>, host: &mut Host, at: u32, room: u32) -> Result<u32, Stop> {
    offer(memory, at, room, host.start.input.get())
}

async fn note(memory: &mut Memory<'_>, host: &mut Host, at: u32, length: u32) -> Result<(), Stop> {
    host.notes.take(memory.slice(at, length as usize)?);
    Ok(())
}

/// Copies `text` out if it fits, and gives its length either way.
fn offer(memory: &mut Memory<'_>, at: u32, room: u32, text: &str) -> Result<u32, Stop> {
    if text.len() <= room as usize {
        memory.write(at, text.as_bytes())?;
    }
    as_length(text.len())
}

fn as_length(length: usize) -> Result<u32, Stop> {
    let too_large = |_| Stop::failed("a message of 2 GiB or more cannot be handed to a guest");
    i32::try_from(length).map(i32::cast_unsigned).map_err(too_large)
}
