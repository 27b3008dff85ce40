//! Clocks and waiting.

use wasmtime::Linker;

use super::{MODULE, Wasi};
use crate::files::Errno;
use crate::host::{Host, Standard};
use crate::sandbox::Guest;
use crate::sandbox::call::{Memory, link_functions};

const REALTIME: u32 = 0;
/// The monotonic clock also stands in for the two that follow it, which are of CPU time.
const LAST_CLOCK: u32 = 3;

const MAX_SUBSCRIPTIONS: usize = 4096;
const SUBSCRIPTION_BYTES: usize = 48;
const EVENT_BYTES: usize = 32;
const CLOCK_EVENT: u8 = 0;
const READ_EVENT: u8 = 1;
const WRITE_EVENT: u8 = 2;
const ABSOLUTE: u8 = 1;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, MODULE,
        clock_res_get(clock: u32, result: u32);
        clock_time_get(clock: u32, precision: u64, result: u32);
        poll_oneoff(subscriptions: u32, events: u32, count: u32, fired: u32);
    }
    Ok(())
}

fn known(clock: u32) -> Wasi {
    if clock <= LAST_CLOCK { Ok(()) } else { Err(Errno::Inval.into()) }
}

fn now_ns(host: &mut Host, clock: u32) -> Wasi<u64> {
    known(clock)?;
    let reading = host.read_clocks()?;
    Ok(if clock == REALTIME { reading.unix_us } else { reading.at_us }.saturating_mul(1000))
}

async fn clock_res_get(memory: &mut Memory<'_>, _: &mut Host, clock: u32, result: u32) -> Wasi {
    known(clock)?;
    Ok(memory.write(result, &(Host::TICK_US * 1000).to_le_bytes())?)
}

async fn clock_time_get(
    memory: &mut Memory<'_>,
    host: &mut Host,
    clock: u32,
    _: u64,
    at: u32,
) -> Wasi {
    Ok(memory.write(at, &now_ns(host, clock)?.to_le_bytes())?)
}

/// Descriptors are always ready, so this waits only when every subscription is to a clock.
async fn poll_oneoff(
    memory: &mut Memory<'_>,
    host: &mut Host,
    subscriptions_at: u32,
    events_at: u32,
    count: u32,
    fired_at: u32,
) -> Wasi {
    if !(1..=MAX_SUBSCRIPTIONS).contains(&(count as usize)) {
        return Err(Errno::Inval.into());
    }
    let bytes = memory.slice(subscriptions_at, count as usize * SUBSCRIPTION_BYTES)?;
    let subscriptions = bytes.as_chunks::<SUBSCRIPTION_BYTES>().0;
    let waits = subscriptions.iter().map(|one| wait_ns(host, one)).collect::<Wasi<Vec<_>>>()?;
    let shortest = waits.iter().copied().min().unwrap_or_default();
    let mut events = Vec::new();
    for (subscription, _) in subscriptions.iter().zip(waits).filter(|&(_, wait)| wait == shortest) {
        let mut event = [0; EVENT_BYTES];
        event[..8].copy_from_slice(&subscription[..8]);
        event[10] = subscription[8];
        // At least one byte can be read or written.
        event[16] = u8::from(subscription[8] != CLOCK_EVENT);
        events.extend(event);
    }
    if shortest > 0 {
        host.sleep(shortest).await?;
    }
    memory.write(events_at, &events)?;
    Ok(memory.write(fired_at, &((events.len() / EVENT_BYTES) as u32).to_le_bytes())?)
}

/// How long until a subscription fires.
fn wait_ns(host: &mut Host, subscription: &[u8; SUBSCRIPTION_BYTES]) -> Wasi<u64> {
    let words = subscription.as_chunks::<8>().0;
    // A clock's id, or a descriptor.
    let (subject, timeout) = (u64::from_le_bytes(words[2]) as u32, u64::from_le_bytes(words[3]));
    match subscription[8] {
        CLOCK_EVENT if subscription[40] & ABSOLUTE == 0 => known(subject).map(|()| timeout),
        CLOCK_EVENT => Ok(timeout.saturating_sub(now_ns(host, subject)?)),
        kind @ (READ_EVENT | WRITE_EVENT) => pollable(host, subject, kind).map(|()| 0),
        _ => Err(Errno::Inval.into()),
    }
}

/// Any file can be polled, and a standard stream in its own direction.
fn pollable(host: &mut Host, fd: u32, kind: u8) -> Wasi {
    match host.standard(fd) {
        Some(stream) if (stream == Standard::Input) == (kind == READ_EVENT) => Ok(()),
        Some(_) => Err(Errno::Badf.into()),
        None => Ok(host.files.table()?.file(fd).map(drop)?),
    }
}
