//! Standard input, which is the run's input, and the two logs.

use wasmtime::Linker;

use super::{MODULE, Wasi};
use crate::files::Errno;
use crate::host::{Host, Stream};
use crate::sandbox::Guest;
use crate::sandbox::call::{Memory, link_functions};

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, MODULE,
        fd_read(fd: u32, vectors: u32, count: u32, result: u32);
        fd_write(fd: u32, vectors: u32, count: u32, result: u32);
    }
    Ok(())
}

/// The pointer and length of each buffer in an I/O vector. Like POSIX, it takes at most 1024.
fn buffers(memory: &Memory<'_>, at: u32, count: u32) -> Wasi<Vec<(u32, usize)>> {
    let words = memory.slice(at, count.min(1024) as usize * 8)?.as_chunks::<4>().0;
    let pairs = words.as_chunks::<2>().0.iter().map(|pair| pair.map(u32::from_le_bytes));
    Ok(pairs.map(|[pointer, length]| (pointer, length as usize)).collect())
}

async fn fd_read(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    count: u32,
    result: u32,
) -> Wasi {
    if fd != 0 {
        return Err(Errno::Badf.into());
    }
    let mut total = 0;
    for (pointer, length) in buffers(memory, at, count)? {
        total += host.read_stdin(memory.slice_mut(pointer, length)?);
    }
    Ok(memory.write(result, &(total as u32).to_le_bytes())?)
}

async fn fd_write(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    count: u32,
    result: u32,
) -> Wasi {
    let stream = match fd {
        1 => Stream::Stdout,
        2 => Stream::Stderr,
        _ => return Err(Errno::Badf.into()),
    };
    let mut total = 0_u32;
    for (pointer, length) in buffers(memory, at, count)? {
        let Some(sum) = total.checked_add(length as u32) else { break };
        host.log(stream, memory.slice(pointer, length)?);
        total = sum;
    }
    Ok(memory.write(result, &total.to_le_bytes())?)
}
