//! How WASI 0.2 spells what the file sandbox says.

use std::time::Duration;

use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
};

use crate::files::{Errno, Kind, Stat, Time};

pub(super) fn error_code(errno: Errno) -> ErrorCode {
    match errno {
        Errno::Acces => ErrorCode::Access,
        Errno::Again => ErrorCode::WouldBlock,
        Errno::Badf => ErrorCode::BadDescriptor,
        Errno::Busy => ErrorCode::Busy,
        Errno::Dquot => ErrorCode::Quota,
        Errno::Exist => ErrorCode::Exist,
        Errno::Fbig => ErrorCode::FileTooLarge,
        Errno::Ilseq => ErrorCode::IllegalByteSequence,
        Errno::Intr => ErrorCode::Interrupted,
        Errno::Inval => ErrorCode::Invalid,
        Errno::Isdir => ErrorCode::IsDirectory,
        Errno::Loop => ErrorCode::Loop,
        Errno::Mlink => ErrorCode::TooManyLinks,
        Errno::Nametoolong => ErrorCode::NameTooLong,
        Errno::Noent => ErrorCode::NoEntry,
        Errno::Nomem => ErrorCode::InsufficientMemory,
        Errno::Nospc => ErrorCode::InsufficientSpace,
        Errno::Notdir => ErrorCode::NotDirectory,
        Errno::Notempty => ErrorCode::NotEmpty,
        Errno::Notsup => ErrorCode::Unsupported,
        Errno::Perm => ErrorCode::NotPermitted,
        Errno::Rofs => ErrorCode::ReadOnly,
        Errno::Spipe => ErrorCode::InvalidSeek,
        Errno::Txtbsy => ErrorCode::TextFileBusy,
        Errno::Xdev => ErrorCode::CrossDevice,
        _ => ErrorCode::Io,
    }
}

pub(super) fn descriptor_type(kind: Kind) -> DescriptorType {
    match kind {
        Kind::File => DescriptorType::RegularFile,
        Kind::Dir => DescriptorType::Directory,
        Kind::Symlink => DescriptorType::SymbolicLink,
        Kind::Other => DescriptorType::Unknown,
    }
}

pub(super) fn descriptor_stat(stat: Stat) -> DescriptorStat {
    DescriptorStat {
        type_: descriptor_type(stat.kind),
        link_count: stat.links,
        size: stat.size,
        data_access_timestamp: Some(datetime(stat.accessed)),
        data_modification_timestamp: Some(datetime(stat.modified)),
        status_change_timestamp: Some(datetime(stat.changed)),
    }
}

/// A C library takes the lower half for the inode.
pub(super) fn metadata_hash(stat: Stat) -> MetadataHashValue {
    MetadataHashValue { lower: stat.inode, upper: stat.device }
}

pub(super) fn datetime(unix_ns: u64) -> Datetime {
    let time = Duration::from_nanos(unix_ns);
    Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() }
}

pub(super) fn time(timestamp: NewTimestamp) -> Result<Time, Errno> {
    match timestamp {
        NewTimestamp::NoChange => Ok(Time::Keep),
        NewTimestamp::Now => Ok(Time::Now),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            let unix_ns = Duration::from_secs(seconds).as_nanos() + u128::from(nanoseconds);
            unix_ns.try_into().map(Time::UnixNs).map_err(|_| Errno::Inval)
        }
    }
}
