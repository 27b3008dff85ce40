//! Arguments, environment, randomness and exit; and signals, of which there are none.

use std::iter::once;

use wasmtime::Linker;

use super::{MODULE, Wasi};
use crate::base::outcome::Stop;
use crate::files::Errno;
use crate::host::Host;
use crate::sandbox::Guest;
use crate::sandbox::call::{Memory, link_functions};

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, MODULE,
        args_sizes_get(count: u32, size: u32);
        args_get(pointers: u32, buffer: u32);
        environ_sizes_get(count: u32, size: u32);
        environ_get(pointers: u32, buffer: u32);
        random_get(buffer: u32, length: u32);
        proc_exit(status: u32);
    }
    linker.func_wrap(MODULE, "sched_yield", || 0_u32)?;
    linker.func_wrap(MODULE, "proc_raise", |_: u32| Errno::Notsup as u32)?;
    Ok(())
}

fn arguments(host: &Host) -> Vec<String> {
    once(&host.start.program.name).chain(&host.start.args).cloned().collect()
}

fn environment(host: &Host) -> Vec<String> {
    host.start.env.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

async fn args_sizes_get(memory: &mut Memory<'_>, host: &mut Host, count: u32, size: u32) -> Wasi {
    write_sizes(memory, &arguments(host), count, size)
}

async fn args_get(memory: &mut Memory<'_>, host: &mut Host, pointers: u32, buffer: u32) -> Wasi {
    write_strings(memory, &arguments(host), pointers, buffer)
}

async fn environ_sizes_get(
    memory: &mut Memory<'_>,
    host: &mut Host,
    count: u32,
    size: u32,
) -> Wasi {
    write_sizes(memory, &environment(host), count, size)
}

async fn environ_get(memory: &mut Memory<'_>, host: &mut Host, pointers: u32, buffer: u32) -> Wasi {
    write_strings(memory, &environment(host), pointers, buffer)
}

fn write_sizes(memory: &mut Memory<'_>, strings: &[String], count_at: u32, size_at: u32) -> Wasi {
    let size: usize = strings.iter().map(|string| string.len() + 1).sum();
    memory.write(count_at, &(strings.len() as u32).to_le_bytes())?;
    Ok(memory.write(size_at, &(size as u32).to_le_bytes())?)
}

fn write_strings(memory: &mut Memory<'_>, strings: &[String], table_at: u32, text_at: u32) -> Wasi {
    let (mut table, mut text) = (Vec::new(), Vec::new());
    for string in strings {
        table.extend(text_at.wrapping_add(text.len() as u32).to_le_bytes());
        text.extend(string.bytes().chain([0]));
    }
    memory.write(text_at, &text)?;
    Ok(memory.write(table_at, &table)?)
}

async fn random_get(memory: &mut Memory<'_>, host: &mut Host, buffer: u32, length: u32) -> Wasi {
    Ok(host.fill_random_in_turns(memory.slice_mut(buffer, length as usize)?).await?)
}

async fn proc_exit(_: &mut Memory<'_>, _: &mut Host, status: u32) -> Result<(), Stop> {
    Err(Stop::Exit(status))
}
