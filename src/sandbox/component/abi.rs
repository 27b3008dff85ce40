//! The imports of guest-sdk/wit/strategy.wit. Stored components use them, so they never change.

use wasmtime::Result;
use wasmtime::component::Linker;

use super::call::{ComponentState, link_functions};
use crate::host::{Host, Waited};
use crate::sandbox::Guest;

pub(super) fn link(linker: &mut Linker<Guest>) -> Result<()> {
    link_functions! { linker, "strategy:host/tools@1.0.0",
        "dispatch" => dispatch(request);
        "call-start" => call_start(request);
        "call-wait" => call_wait(timeout_ns);
        "call-cancel" => call_cancel(seq);
    }
    link_functions! { linker, "strategy:host/outcome@1.0.0",
        "output" => output(json);
        "fail" => fail(error);
    }
    Ok(())
}

async fn dispatch(host: &mut Host, _: &mut ComponentState, request: String) -> Result<(String,)> {
    host.dispatch(request.as_bytes()).await?;
    Ok((take_reply(host)?,))
}

async fn call_start(host: &mut Host, _: &mut ComponentState, request: String) -> Result<(u64,)> {
    Ok((host.start_call(request.as_bytes()).await?,))
}

async fn call_wait(
    host: &mut Host,
    _: &mut ComponentState,
    timeout_ns: Option<u64>,
) -> Result<(Option<(u64, String)>,)> {
    // No longer than a module can ask for.
    let timeout_ns = timeout_ns.map(|ns| ns.min(i64::MAX.cast_unsigned()));
    match host.wait_for_call(timeout_ns).await? {
        Waited::Answered { seq, .. } => Ok((Some((seq, take_reply(host)?)),)),
        Waited::TimedOut | Waited::Idle => Ok((None,)),
    }
}

async fn call_cancel(host: &mut Host, _: &mut ComponentState, seq: u64) -> Result<()> {
    Ok(host.cancel_call(seq).await?)
}

async fn output(host: &mut Host, _: &mut ComponentState, json: String) -> Result<()> {
    Ok(host.set_output(json.as_bytes())?)
}

async fn fail(host: &mut Host, _: &mut ComponentState, error: String) -> Result<()> {
    Err(host.failure(error.as_bytes()).into())
}

fn take_reply(host: &mut Host) -> Result<String> {
    Ok(String::from_utf8(host.reply.take().unwrap_or_default())?)
}
