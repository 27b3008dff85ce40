//! The calls on a descriptor, other than reading and writing.

use wasmtime::Linker;

use super::layout::{self, ANY_SYNC, APPEND, NONBLOCK, RIGHT_TO_READ, RIGHT_TO_WRITE};
use super::{MODULE, Wasi, perform, stat};
use crate::files::{Action, Cursor, Errno, Kind};
use crate::host::{Host, Standard};
use crate::sandbox::Guest;
use crate::sandbox::call::{Memory, link_functions};

const ALL_RIGHTS: u64 = (1 << 30) - 1;
const RIGHT_TO_SEEK: u64 = 1 << 2;
const RIGHT_TO_LIST: u64 = 1 << 14;
const RIGHTS_TO_RESIZE: u64 = 1 << 19 | 1 << 22;
const LAST_ADVICE: u32 = 5;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_functions! { linker, MODULE,
        fd_advise(fd: u32, offset: u64, length: u64, advice: u32);
        fd_allocate(fd: u32, offset: u64, length: u64);
        fd_close(fd: u32);
        fd_datasync(fd: u32);
        fd_fdstat_get(fd: u32, result: u32);
        fd_fdstat_set_flags(fd: u32, flags: u32);
        fd_fdstat_set_rights(fd: u32, rights: u64, inherited: u64);
        fd_filestat_get(fd: u32, result: u32);
        fd_filestat_set_size(fd: u32, size: u64);
        fd_filestat_set_times(fd: u32, accessed: u64, modified: u64, flags: u32);
        fd_prestat_get(fd: u32, result: u32);
        fd_prestat_dir_name(fd: u32, buffer: u32, room: u32);
        fd_readdir(fd: u32, buffer: u32, room: u32, cookie: u64, result: u32);
        fd_renumber(from: u32, to: u32);
        fd_seek(fd: u32, by: i64, whence: u32, result: u32);
        fd_sync(fd: u32);
        fd_tell(fd: u32, result: u32);
    }
    Ok(())
}

async fn fd_advise(
    _: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    _: u64,
    _: u64,
    advice: u32,
) -> Wasi {
    host.files.table()?.file(fd)?;
    if advice <= LAST_ADVICE { Ok(()) } else { Err(Errno::Inval.into()) }
}

async fn fd_allocate(
    _: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    offset: u64,
    length: u64,
) -> Wasi {
    let size = offset.saturating_add(length);
    perform(host, fd, None, Action::Allocate { size }).await.map(drop)
}

async fn fd_close(_: &mut Memory<'_>, host: &mut Host, fd: u32) -> Wasi {
    Ok(host.close(fd)?)
}

async fn fd_datasync(memory: &mut Memory<'_>, host: &mut Host, fd: u32) -> Wasi {
    fd_sync(memory, host, fd).await
}

async fn fd_sync(_: &mut Memory<'_>, host: &mut Host, fd: u32) -> Wasi {
    perform(host, fd, None, Action::Sync).await.map(drop)
}

async fn fd_fdstat_get(memory: &mut Memory<'_>, host: &mut Host, fd: u32, result: u32) -> Wasi {
    let stream = |right| layout::fdstat(Kind::Other, 0, right, right);
    let fdstat = match host.standard(fd) {
        Some(Standard::Input) => stream(RIGHT_TO_READ),
        Some(Standard::Log(_)) => stream(RIGHT_TO_WRITE),
        None => match host.files.table()?.get(fd)? {
            // A C library asks only for the rights that a directory passes on. With them all, it
            // is the open that fails under a read-only grant, and so the operator is told why.
            dir if dir.is_dir => {
                let rights = ALL_RIGHTS & !(RIGHT_TO_SEEK | RIGHT_TO_WRITE | RIGHTS_TO_RESIZE);
                layout::fdstat(Kind::Dir, 0, rights, ALL_RIGHTS)
            }
            file => {
                let flags =
                    u32::from(file.appends) * APPEND + u32::from(file.nonblocking) * NONBLOCK;
                let rights = ALL_RIGHTS
                    - u64::from(!file.flags.reads()) * (RIGHT_TO_READ | RIGHT_TO_LIST)
                    - u64::from(!file.flags.writes()) * RIGHT_TO_WRITE;
                layout::fdstat(Kind::File, flags, rights, rights)
            }
        },
    };
    Ok(memory.write(result, &fdstat)?)
}

async fn fd_fdstat_set_flags(_: &mut Memory<'_>, host: &mut Host, fd: u32, flags: u32) -> Wasi {
    let file = host.files.table()?.file(fd)?;
    if flags & ANY_SYNC != 0 {
        return Err(Errno::Inval.into());
    }
    (file.appends, file.nonblocking) = (flags & APPEND != 0, flags & NONBLOCK != 0);
    Ok(())
}

async fn fd_fdstat_set_rights(
    _: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    _: u64,
    _: u64,
) -> Wasi {
    host.files.table()?.get(fd)?;
    Err(Errno::Notsup.into())
}

async fn fd_filestat_get(memory: &mut Memory<'_>, host: &mut Host, fd: u32, result: u32) -> Wasi {
    let filestat = match host.standard(fd) {
        Some(_) => vec![0; 64],
        None => layout::filestat(&stat(host, fd, None, true).await?),
    };
    Ok(memory.write(result, &filestat)?)
}

async fn fd_filestat_set_size(_: &mut Memory<'_>, host: &mut Host, fd: u32, size: u64) -> Wasi {
    perform(host, fd, None, Action::Resize { size }).await.map(drop)
}

async fn fd_filestat_set_times(
    _: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    accessed: u64,
    modified: u64,
    flags: u32,
) -> Wasi {
    let (accessed, modified) = layout::times(accessed, modified, flags)?;
    perform(host, fd, None, Action::SetTimes { follow: true, accessed, modified }).await.map(drop)
}

async fn fd_prestat_get(memory: &mut Memory<'_>, host: &mut Host, fd: u32, result: u32) -> Wasi {
    let length = host.files.table()?.preopen(fd).ok_or(Errno::Badf)?.len() as u32;
    Ok(memory.write(result, [0, length].map(u32::to_le_bytes).as_flattened())?)
}

async fn fd_prestat_dir_name(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    room: u32,
) -> Wasi {
    host.check_open(fd)?;
    match host.files.table().ok().and_then(|table| table.preopen(fd)).ok_or(Errno::Notdir)? {
        name if name.len() > room as usize => Err(Errno::Nametoolong.into()),
        name => Ok(memory.write(at, name.as_bytes())?),
    }
}

/// A cookie is an entry's index. A buffer that is not filled means that the listing has ended.
async fn fd_readdir(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    at: u32,
    room: u32,
    cookie: u64,
    result: u32,
) -> Wasi {
    memory.slice(at, room as usize)?;
    if cookie == 0 {
        host.files.table()?.get_mut(fd)?.rewind();
    }
    let (mut next, mut used) = (cookie, 0);
    while used < room {
        let entries = match host.files.table()?.get(fd)?.cursor(next) {
            Cursor::At(entries) => entries,
            Cursor::End => break,
            Cursor::Needs { after } => {
                perform(host, fd, None, Action::List { after }).await?;
                continue;
            }
        };
        let (mut bytes, left) = (Vec::new(), (room - used) as usize);
        for entry in entries {
            next += 1;
            layout::push_dirent(&mut bytes, entry, next);
            if bytes.len() >= left {
                break;
            }
        }
        bytes.truncate(left);
        memory.write(at + used, &bytes)?;
        used += bytes.len() as u32;
    }
    Ok(memory.write(result, &used.to_le_bytes())?)
}

async fn fd_renumber(_: &mut Memory<'_>, host: &mut Host, from: u32, to: u32) -> Wasi {
    Ok(host.renumber(from, to)?)
}

async fn fd_seek(
    memory: &mut Memory<'_>,
    host: &mut Host,
    fd: u32,
    by: i64,
    whence: u32,
    result: u32,
) -> Wasi {
    if host.standard(fd).is_some() {
        return Err(Errno::Spipe.into());
    }
    let current = host.files.table()?.file(fd)?.offset;
    let origin = match whence {
        0 => 0,
        1 => current,
        2 => stat(host, fd, None, true).await?.size,
        _ => return Err(Errno::Inval.into()),
    };
    let offset = origin.checked_add_signed(by).ok_or(Errno::Inval)?;
    host.files.table()?.file(fd)?.offset = offset;
    Ok(memory.write(result, &offset.to_le_bytes())?)
}

async fn fd_tell(memory: &mut Memory<'_>, host: &mut Host, fd: u32, result: u32) -> Wasi {
    fd_seek(memory, host, fd, 0, 1, result).await
}
