//! `wasi:clocks` on the recorded clocks, and `wasi:io/poll`, which waits only for their timers.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::io::poll::{self, HostPollable};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};

use super::call::{ComponentState, link_functions};
use super::file_types::datetime;
use super::relay::Relay;
use crate::host::Host;
use crate::sandbox::Guest;

const TICK_NS: u64 = Host::TICK_US * 1000;

type Handle = Resource<DynPollable>;

struct Timer {
    relay: Relay,
    deadline_ns: u64,
}

#[async_trait]
impl Pollable for Timer {
    async fn ready(&mut self) {
        self.relay.wait_until(self.deadline_ns).await;
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> Result<()> {
    poll::add_to_linker::<_, HasSelf<ResourceTable>>(linker, |guest| &mut guest.parts().1.table)?;
    link_functions! { linker, "wasi:io/poll@0.2.12",
        "poll" => poll_list(pollables);
        "[method]pollable.block" => block(pollable);
        "[method]pollable.ready" => ready(pollable);
    }
    link_functions! { linker, "wasi:clocks/monotonic-clock@0.2.12",
        "now" => monotonic_now();
        "resolution" => monotonic_resolution();
        "subscribe-instant" => subscribe_instant(deadline_ns);
        "subscribe-duration" => subscribe_duration(duration_ns);
    }
    link_functions! { linker, "wasi:clocks/wall-clock@0.2.12",
        "now" => wall_now();
        "resolution" => wall_resolution();
    }
    Ok(())
}

async fn poll_list(
    host: &mut Host,
    ComponentState { table, relay, .. }: &mut ComponentState,
    pollables: Vec<Handle>,
) -> Result<(Vec<u32>,)> {
    relay.update_timers(host)?;
    let mut ready = relay.serve(host, poll::Host::poll(table, pollables)).await??;
    // They come in the order of wasmtime-wasi's table, which a later version may fill differently.
    ready.sort_unstable();
    Ok((ready,))
}

async fn block(host: &mut Host, state: &mut ComponentState, pollable: Handle) -> Result<()> {
    poll_list(host, state, vec![pollable]).await.map(drop)
}

async fn ready(
    host: &mut Host,
    ComponentState { table, relay, .. }: &mut ComponentState,
    pollable: Handle,
) -> Result<(bool,)> {
    relay.update_timers(host)?;
    Ok((relay.serve(host, HostPollable::ready(table, pollable)).await??,))
}

async fn monotonic_now(host: &mut Host, state: &mut ComponentState) -> Result<(u64,)> {
    Ok((state.relay.now_ns(host)?,))
}

async fn monotonic_resolution(_: &mut Host, _: &mut ComponentState) -> Result<(u64,)> {
    Ok((TICK_NS,))
}

async fn subscribe_instant(
    _: &mut Host,
    state: &mut ComponentState,
    deadline_ns: u64,
) -> Result<(Handle,)> {
    state.relay.add_deadline(deadline_ns);
    let timer = state.push(Timer { relay: state.relay.clone(), deadline_ns })?;
    Ok((subscribe(&mut state.table, timer)?,))
}

async fn subscribe_duration(
    host: &mut Host,
    state: &mut ComponentState,
    duration_ns: u64,
) -> Result<(Handle,)> {
    let now_ns = if duration_ns == 0 { 0 } else { state.relay.now_ns(host)? };
    subscribe_instant(host, state, now_ns.saturating_add(duration_ns)).await
}

async fn wall_now(host: &mut Host, _: &mut ComponentState) -> Result<(Datetime,)> {
    Ok((datetime(host.read_clocks()?.unix_us.saturating_mul(1000)),))
}

async fn wall_resolution(_: &mut Host, _: &mut ComponentState) -> Result<(Datetime,)> {
    Ok((datetime(TICK_NS),))
}
