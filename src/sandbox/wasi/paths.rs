//! The calls that name a path beneath a directory's descriptor.

#![expect(clippy::too_many_arguments, reason = "the signatures are WASI's")]

use wasmtime::Linker;

use super::layout::{self, ANY_SYNC, APPEND, NONBLOCK, RIGHT_TO_READ, RIGHT_TO_WRITE};
use super::{MODULE, Wasi, checked_path, perform, stat, unexpected};
use crate::files::{Action, Errno, FileReply, OpenFlags};
use crate::host::Host;
use crate::sandbox::Guest;
use crate::sandbox::call::{Memory, link_functions};

/// `lookupflags`.
const FOLLOW: u32 = 1;
/// `oflags`.
const CREATE: u32 = 1;
const DIRECTORY: u32 = 2;
const EXCLUSIVE: u32 = 4;
const TRUNCATE: u32 = 8;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, MODULE,
        path_create_directory(fd: u32, at: u32, length: u32);
        path_filestat_get(fd: u32, lookup: u32, at: u32, length: u32, result: u32);
        path_filestat_set_times(
            fd: u32, lookup: u32, at: u32, length: u32, accessed: u64, modified: u64, flags: u32
        );
        path_link(fd: u32, lookup: u32, at: u32, length: u32, to_fd: u32, to: u32, to_length: u32);
        path_open(
            fd: u32, lookup: u32, at: u32, length: u32, how: u32, rights: u64, inherited: u64,
            fd_flags: u32, result: u32
        );
        path_readlink(fd: u32, at: u32, length: u32, buffer: u32, room: u32, result: u32);
        path_remove_directory(fd: u32, at: u32, length: u32);
        path_rename(fd: u32, at: u32, length: u32, to_fd: u32, to: u32, to_length: u32);
        path_symlink(target: u32, target_length: u32, fd: u32, at: u32, length: u32);
        path_unlink_file(fd: u32, at: u32, length: u32);
    }
    Ok(())
}

fn path(memory: &Memory<'_>, at: u32, length: u32) -> Wasi<String> {
    checked_path(memory.slice(at, length as usize)?)
}

async fn change(host: &mut Host, fd: u32, name: String, action: Action) -> Wasi {
    perform(host, fd, Some(name), action).await.map(drop)
}

async fn path_create_directory(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    length: u32,
) -> Wasi {
    change(host, fd, path(memory, at, length)?, Action::CreateDir).await
}

async fn path_remove_directory(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    length: u32,
) -> Wasi {
    change(host, fd, path(memory, at, length)?, Action::RemoveDir).await
}

async fn path_unlink_file(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    length: u32,
) -> Wasi {
    change(host, fd, path(memory, at, length)?, Action::Remove).await
}

async fn path_filestat_get(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    lookup: u32,
    at: u32,
    length: u32,
    result: u32,
) -> Wasi {
    let stat = stat(host, fd, Some(path(memory, at, length)?), lookup & FOLLOW != 0).await?;
    Ok(memory.write(result, &layout::filestat(&stat))?)
}

async fn path_filestat_set_times(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    lookup: u32,
    at: u32,
    length: u32,
    accessed: u64,
    modified: u64,
    flags: u32,
) -> Wasi {
    let (accessed, modified) = layout::times(accessed, modified, flags)?;
    let action = Action::SetTimes { follow: lookup & FOLLOW != 0, accessed, modified };
    change(host, fd, path(memory, at, length)?, action).await
}

async fn path_link(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    lookup: u32,
    at: u32,
    length: u32,
    to_fd: u32,
    to: u32,
    to_length: u32,
) -> Wasi {
    let action = Action::Link { to_fd, to_name: path(memory, to, to_length)? };
    let name = path(memory, at, length)?;
    if lookup & FOLLOW != 0 {
        // A bad descriptor is the first fault.
        host.files.table()?.op(fd, Some(name), action)?;
        return Err(Errno::Inval.into());
    }
    change(host, fd, name, action).await
}

async fn path_rename(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    length: u32,
    to_fd: u32,
    to: u32,
    to_length: u32,
) -> Wasi {
    let action = Action::Rename { to_fd, to_name: path(memory, to, to_length)? };
    change(host, fd, path(memory, at, length)?, action).await
}

async fn path_symlink(
    memory: &mut Memory<'_>,
    host: &mut Host,
    target: u32,
    target_length: u32,
    fd: u32,
    at: u32,
    length: u32,
) -> Wasi {
    let action = Action::Symlink { target: path(memory, target, target_length)? };
    change(host, fd, path(memory, at, length)?, action).await
}

async fn path_open(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    lookup: u32,
    at: u32,
    length: u32,
    how: u32,
    rights: u64,
    _: u64,
    fd_flags: u32,
    result: u32,
) -> Wasi {
    let flags = OpenFlags {
        read: rights & RIGHT_TO_READ != 0,
        write: rights & RIGHT_TO_WRITE != 0,
        append: fd_flags & APPEND != 0,
        create: how & CREATE != 0,
        exclusive: how & EXCLUSIVE != 0,
        truncate: how & TRUNCATE != 0,
        directory: how & DIRECTORY != 0,
        nofollow: lookup & FOLLOW == 0,
    };
    let name = path(memory, at, length)?;
    let table = host.files.table()?;
    if table.get(fd)?.is_dir {
        if fd_flags & ANY_SYNC != 0 {
            return Err(Errno::Notsup.into());
        }
        if flags.directory && how != DIRECTORY {
            return Err(Errno::Inval.into());
        }
    }
    let opened = table.next_fd();
    perform(host, fd, Some(name), Action::Open(flags)).await?;
    host.files.table()?.get_mut(opened)?.nonblocking = fd_flags & NONBLOCK != 0;
    Ok(memory.write(result, &opened.to_le_bytes())?)
}

async fn path_readlink(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    length: u32,
    buffer: u32,
    room: u32,
    result: u32,
) -> Wasi {
    let name = path(memory, at, length)?;
    let FileReply::Target(target) = perform(host, fd, Some(name), Action::ReadLink).await? else {
        return Err(unexpected());
    };
    let fitting = &target.as_bytes()[..target.len().min(room as usize)];
    memory.write(buffer, fitting)?;
    Ok(memory.write(result, &(fitting.len() as u32).to_le_bytes())?)
}
