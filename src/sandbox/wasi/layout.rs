//! How WASI lays out what it says of files, and spells its flags.

use super::Wasi;
use crate::files::{DirEntry, Errno, Kind, Stat, Time};

/// `fdflags`.
pub(super) const APPEND: u32 = 1;
pub(super) const NONBLOCK: u32 = 4;
pub(super) const ANY_SYNC: u32 = 2 | 8 | 16;

/// `rights`. Only these two are ever enforced, as in wasmtime.
pub(super) const RIGHT_TO_READ: u64 = 1 << 1;
pub(super) const RIGHT_TO_WRITE: u64 = 1 << 6;

pub(super) fn file_type(kind: Kind) -> u8 {
    match kind {
        Kind::Other => 0,
        Kind::Dir => 3,
        Kind::File => 4,
        Kind::Symlink => 7,
    }
}

pub(super) fn filestat(stat: &Stat) -> Vec<u8> {
    let Stat { kind, size, device, inode, links, accessed, modified, changed } = *stat;
    let words = [device, inode, file_type(kind).into(), links, size, accessed, modified, changed];
    words.map(u64::to_le_bytes).concat()
}

pub(super) fn fdstat(kind: Kind, flags: u32, rights: u64, inherited: u64) -> Vec<u8> {
    let head = u64::from(file_type(kind)) | u64::from(flags) << 16;
    [head, rights, inherited].map(u64::to_le_bytes).concat()
}

/// `next` is the cookie at which a listing goes on after this entry.
pub(super) fn push_dirent(to: &mut Vec<u8>, DirEntry(name, kind, inode): &DirEntry, next: u64) {
    let tail = name.len() as u64 | u64::from(file_type(*kind)) << 32;
    to.extend([next, *inode, tail].map(u64::to_le_bytes).as_flattened());
    to.extend(name.as_bytes());
}

/// Reads `fstflags`, which has two bits for each time: set it as given, or to now.
pub(super) fn times(accessed: u64, modified: u64, flags: u32) -> Wasi<(Time, Time)> {
    let time = |given, bits| match bits {
        0 => Ok(Time::Keep),
        1 => Ok(Time::UnixNs(given)),
        2 => Ok(Time::Now),
        _ => Err(Errno::Inval),
    };
    Ok((time(accessed, flags & 3)?, time(modified, flags >> 2)?))
}
