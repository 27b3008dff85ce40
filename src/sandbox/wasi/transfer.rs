//! Reading and writing: the run's input, the two logs, and open files.

use wasmtime::Linker;

use super::{MODULE, Wasi, perform, unexpected};
use crate::files::{Action, Data, Errno, FileReply, MAX_TRANSFER};
use crate::host::{Host, Standard};
use crate::sandbox::Guest;
use crate::sandbox::call::{Memory, link_functions};

/// The pointer and length of each buffer of an I/O vector.
type Buffers = Vec<(u32, usize)>;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, MODULE,
        fd_read(fd: u32, vectors: u32, count: u32, result: u32);
        fd_write(fd: u32, vectors: u32, count: u32, result: u32);
        fd_pread(fd: u32, vectors: u32, count: u32, offset: u64, result: u32);
        fd_pwrite(fd: u32, vectors: u32, count: u32, offset: u64, result: u32);
    }
    Ok(())
}

/// Like POSIX, this takes at most 1024.
fn buffers(memory: &Memory<'_>, at: u32, count: u32) -> Wasi<Buffers> {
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
    let buffers = buffers(memory, at, count)?;
    let mut total = 0;
    if host.standard(fd) == Some(Standard::Input) {
        for (pointer, length) in buffers {
            total += host.read_stdin(memory.slice_mut(pointer, length)?) as u32;
        }
    } else {
        let offset = host.files.table()?.file(fd)?.offset;
        total = read_file(memory, host, fd, buffers, offset).await?;
        host.files.table()?.file(fd)?.offset = offset.saturating_add(total.into());
    }
    Ok(memory.write(result, &total.to_le_bytes())?)
}

async fn fd_write(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    count: u32,
    result: u32,
) -> Wasi {
    let buffers = buffers(memory, at, count)?;
    let mut total = 0_u32;
    if let Some(Standard::Log(stream)) = host.standard(fd) {
        for (pointer, length) in buffers {
            let Some(sum) = total.checked_add(length as u32) else { break };
            host.log(stream, memory.slice(pointer, length)?);
            total = sum;
        }
    } else {
        let offset = host.files.table()?.file(fd)?.offset;
        let (start, written) = write_file(memory, host, fd, buffers, offset).await?;
        host.files.table()?.file(fd)?.offset = start.saturating_add(written.into());
        total = written;
    }
    Ok(memory.write(result, &total.to_le_bytes())?)
}

async fn fd_pread(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    count: u32,
    offset: u64,
    result: u32,
) -> Wasi {
    if host.standard(fd) == Some(Standard::Input) {
        return Err(Errno::Spipe.into());
    }
    let buffers = buffers(memory, at, count)?;
    let total = read_file(memory, host, fd, buffers, offset).await?;
    Ok(memory.write(result, &total.to_le_bytes())?)
}

async fn fd_pwrite(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    count: u32,
    offset: u64,
    result: u32,
) -> Wasi {
    if let Some(Standard::Log(_)) = host.standard(fd) {
        return Err(Errno::Spipe.into());
    }
    let buffers = buffers(memory, at, count)?;
    let (_, total) = write_file(memory, host, fd, buffers, offset).await?;
    Ok(memory.write(result, &total.to_le_bytes())?)
}

async fn read_file(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    buffers: Buffers,
    offset: u64,
) -> Wasi<u32> {
    let room: u64 = buffers.iter().map(|&(_, length)| length as u64).sum();
    let len = room.min(MAX_TRANSFER.into()) as u32;
    let FileReply::Data(Data(data)) = perform(host, fd, None, Action::Read { offset, len }).await?
    else {
        return Err(unexpected());
    };
    let mut rest = data.as_slice();
    for (pointer, length) in buffers {
        let (part, later) = rest.split_at(length.min(rest.len()));
        memory.write(pointer, part)?;
        rest = later;
    }
    Ok(data.len() as u32)
}

/// Gives where the bytes went, which for an append is not `offset`, and how many did.
async fn write_file(
    memory: &Memory<'_>,
    host: &mut Host,
    fd: u32,
    buffers: Buffers,
    offset: u64,
) -> Wasi<(u64, u32)> {
    let file = host.files.table()?.file(fd)?;
    let mut data = Vec::new();
    for (pointer, length) in buffers {
        data.extend(memory.slice(pointer, length.min(MAX_TRANSFER as usize - data.len()))?);
    }
    if data.is_empty() && file.flags.writes() {
        return Ok((offset, 0));
    }
    let action = Action::Write { offset: (!file.appends).then_some(offset), data: Data(data) };
    match perform(host, fd, None, action).await? {
        FileReply::Wrote { offset, len } => Ok((offset, len)),
        _ => Err(unexpected()),
    }
}
