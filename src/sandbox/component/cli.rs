//! `wasi:cli`: the arguments, the environment, the standard streams and exit.

use wasmtime::Result;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::WasiCtx;
use wasmtime_wasi::cli::{WasiCli, WasiCliCtxView, WasiCliView};
use wasmtime_wasi::p2::DynOutputStream;
use wasmtime_wasi::p2::bindings::cli::{self, environment::Host as _};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;

use super::call::{ComponentState, link_functions};
use super::streams::LogOutput;
use crate::host::{Host, Stream};
use crate::sandbox::Guest;

/// Only the command line of this context is linked: never its clocks, randomness, files or sockets.
pub(super) fn context(host: &Host) -> WasiCtx {
    let mut context = WasiCtx::builder();
    context.arg(&host.start.program.name).args(&host.start.args);
    for (name, value) in &host.start.env {
        context.env(name, value);
    }
    context.stdin(MemoryInputPipe::new(host.start.input.get().to_owned())).build()
}

pub(super) fn link(linker: &mut Linker<Guest>) -> Result<()> {
    fn view(guest: &mut Guest) -> WasiCliCtxView<'_> {
        guest.parts().1.cli()
    }
    cli::environment::add_to_linker::<_, WasiCli>(linker, view)?;
    cli::exit::add_to_linker::<_, WasiCli>(linker, view)?;
    cli::stdin::add_to_linker::<_, WasiCli>(linker, view)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(linker, view)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(linker, view)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(linker, view)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(linker, view)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(linker, view)?;
    // These copy any amount for no fuel, so they must end as our own calls do, at the deadline's check.
    link_functions! { linker, "wasi:cli/environment@0.2.12",
        "get-arguments" => arguments();
        "get-environment" => environment();
    }
    link_functions! { linker, "wasi:cli/stdout@0.2.12", "get-stdout" => stdout(); }
    link_functions! { linker, "wasi:cli/stderr@0.2.12", "get-stderr" => stderr(); }
    Ok(())
}

async fn arguments(_: &mut Host, state: &mut ComponentState) -> Result<(Vec<String>,)> {
    Ok((state.cli().get_arguments()?,))
}

async fn environment(_: &mut Host, state: &mut ComponentState) -> Result<(Vec<(String, String)>,)> {
    Ok((state.cli().get_environment()?,))
}

async fn stdout(_: &mut Host, state: &mut ComponentState) -> Result<(Resource<DynOutputStream>,)> {
    Ok((state.push(LogOutput::open(&state.relay, Stream::Stdout))?,))
}

async fn stderr(_: &mut Host, state: &mut ComponentState) -> Result<(Resource<DynOutputStream>,)> {
    Ok((state.push(LogOutput::open(&state.relay, Stream::Stderr))?,))
}
