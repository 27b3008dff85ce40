//! The calls on sockets. No descriptor is one.

use wasmtime::{Caller, Linker};

use super::MODULE;
use crate::sandbox::Guest;

const NOT_A_SOCKET: u32 = 57;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    type Called<'a> = Caller<'a, Guest>;
    let accept = |caller: Called<'_>, fd: u32, _: u32, _: u32| refuse(caller, fd);
    let receive =
        |caller: Called<'_>, fd: u32, _: u32, _: u32, _: u32, _: u32, _: u32| refuse(caller, fd);
    let send = |caller: Called<'_>, fd: u32, _: u32, _: u32, _: u32, _: u32| refuse(caller, fd);
    let shut_down = |caller: Called<'_>, fd: u32, _: u32| refuse(caller, fd);
    linker.func_wrap(MODULE, "sock_accept", accept)?;
    linker.func_wrap(MODULE, "sock_recv", receive)?;
    linker.func_wrap(MODULE, "sock_send", send)?;
    linker.func_wrap(MODULE, "sock_shutdown", shut_down)?;
    Ok(())
}

fn refuse(mut caller: Caller<'_, Guest>, fd: u32) -> u32 {
    caller.data_mut().host.check_open(fd).map_or_else(|errno| errno as u32, |()| NOT_A_SOCKET)
}
