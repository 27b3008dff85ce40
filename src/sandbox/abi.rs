//! The imports that are our own. Stored modules use them, so they never change.

use wasmtime::Linker;

use super::Guest;
use super::call::{Memory, link_functions};
use crate::base::outcome::Stop;
use crate::host::{Host, Waited};

pub(super) const MODULE: &str = "strategy_v1";
/// The interpreters' alone. Old journals replay on old interpreters, so this is for good too.
pub(super) const SCRIPT_MODULE: &str = "strategy_script_v1";

/// Whether a module can start calls, and so write the lines that format 1 lacks.
pub(super) fn starts_calls(module: &wasmtime::Module) -> bool {
    module.imports().any(|import| import.name() == "call_start" && import.module() == MODULE)
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, MODULE,
        dispatch(pointer: u32, length: u32);
        call_start(pointer: u32, length: u32);
        call_wait(timeout_ns: i64, length_out: u32);
        call_cancel(seq: i64);
        reply(pointer: u32);
        output(pointer: u32, length: u32);
        fail(pointer: u32, length: u32);
    }
    link_functions! { linker, SCRIPT_MODULE,
        source(pointer: u32, capacity: u32);
        input(pointer: u32, capacity: u32);
        language(pointer: u32, capacity: u32);
        note(pointer: u32, length: u32);
        resolve(pointer: u32, length: u32);
        cell_number();
        raise(pointer: u32, length: u32);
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

async fn call_start(
    memory: &mut Memory<'_>,
    host: &mut Host,
    at: u32,
    length: u32,
) -> Result<u64, Stop> {
    host.start_call(memory.slice(at, length as usize)?).await
}

async fn call_wait(
    memory: &mut Memory<'_>,
    host: &mut Host,
    timeout_ns: i64,
    length_at: u32,
) -> Result<i64, Stop> {
    let length_out = memory.slice_mut(length_at, size_of::<u32>())?;
    Ok(match host.wait_for_call(timeout_ns.try_into().ok()).await? {
        Waited::Answered { seq, length } => {
            length_out.copy_from_slice(&as_length(length)?.to_le_bytes());
            seq.cast_signed()
        }
        Waited::TimedOut => 0,
        Waited::Idle => -1,
    })
}

async fn call_cancel(_: &mut Memory<'_>, host: &mut Host, seq: i64) -> Result<(), Stop> {
    host.cancel_call(seq.cast_unsigned()).await
}

async fn reply(memory: &mut Memory<'_>, host: &mut Host, at: u32) -> Result<(), Stop> {
    let early =
        || Stop::failed("the strategy called `reply` before any `dispatch` or `call_wait` had one");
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

async fn language(
    memory: &mut Memory<'_>,
    host: &mut Host,
    at: u32,
    room: u32,
) -> Result<u32, Stop> {
    offer(memory, at, room, host.start.program.language_id().unwrap_or_default())
}

async fn note(memory: &mut Memory<'_>, host: &mut Host, at: u32, length: u32) -> Result<(), Stop> {
    host.notes.take(memory.slice(at, length as usize)?);
    Ok(())
}

async fn resolve(
    memory: &mut Memory<'_>,
    host: &mut Host,
    at: u32,
    length: u32,
) -> Result<u32, Stop> {
    as_length(host.resolve_name(memory.slice(at, length as usize)?).await?)
}

async fn cell_number(_: &mut Memory<'_>, host: &mut Host) -> Result<u64, Stop> {
    Ok(host.cell_number())
}

async fn raise(memory: &mut Memory<'_>, host: &mut Host, at: u32, length: u32) -> Result<(), Stop> {
    host.raise(memory.slice(at, length as usize)?);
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
