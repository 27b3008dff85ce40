//! The disk quota: bytes added, names created and descriptors open.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{SeekFrom, seek};

use super::errno::FileResult;
use super::op::Intent;
use crate::base::remedy::Remedy;

/// Files and directories open at once, grants apart.
pub(super) const MAX_OPEN: usize = 256;
/// What a file system takes for the smallest thing that it stores.
const BLOCK: u64 = 4096;
/// Names that may be created under even the smallest quota.
const MIN_NAMES: u64 = 1024;

/// A limit that stops the run with `disk_limit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exceeded {
    Bytes { total: u64, cap: u64 },
    Names { cap: u64 },
    Open,
}

impl Exceeded {
    pub(crate) fn help(self) -> String {
        match self {
            Self::Bytes { .. } => format!("write less, or {}", Remedy::Raise("max_disk")),
            Self::Names { .. } => format!(
                "create fewer, or {}: each 4 KiB of it allows one",
                Remedy::Raise("max_disk")
            ),
            Self::Open => "close each file when done with it".into(),
        }
    }
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes { total, cap } => {
                write!(f, "that would add {total} bytes to the disk in all, and the limit is {cap}")
            }
            Self::Names { cap } => write!(f, "a run may create {cap} files, directories and links"),
            Self::Open => write!(f, "a run may hold {MAX_OPEN} files and directories open"),
        }
    }
}

/// Use only ever grows: neither a deletion nor a recorded line can buy room.
#[derive(Debug, Default)]
pub(super) struct Quota {
    cap: Option<u64>,
    bytes: u64,
    names: u64,
    /// For each file that this run gave holes, the offset from which they are paid for.
    paid_from: HashMap<(u64, u64), u64>,
}

impl Quota {
    pub(super) fn new(cap: Option<u64>) -> Self {
        Self { cap, ..Self::default() }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn check(&self, intent: &Intent) -> Result<(), Exceeded> {
        let Some(cap) = self.cap else { return Ok(()) };
        let total = self.bytes.saturating_add(intent.adds);
        if intent.adds > 0 && total > cap {
            return Err(Exceeded::Bytes { total, cap });
        }
        let cap = MIN_NAMES.max(cap / BLOCK);
        if intent.creates && self.names >= cap {
            return Err(Exceeded::Names { cap });
        }
        Ok(())
    }

    pub(super) fn charge(&mut self, intent: &Intent) {
        self.bytes = self.bytes.saturating_add(intent.adds);
        self.names += u64::from(intent.creates);
    }

    /// The cost of filling `range` of a file: its growth, holes included, and the blocks that it
    /// takes in holes which were there before the run.
    pub(super) fn cost(&mut self, file: &File, range: Range<u64>) -> FileResult<u64> {
        let meta = file.metadata()?;
        let (id, size) = ((meta.dev(), meta.ino()), meta.len());
        if range.start > size {
            self.paid_from.entry(id).and_modify(|from| *from = size.min(*from)).or_insert(size);
        }
        let unpaid_end = range.end.min(size).min(*self.paid_from.get(&id).unwrap_or(&u64::MAX));
        let mut filled = 0;
        if range.start < unpaid_end {
            let hole = seek(file, SeekFrom::Hole(range.start)).unwrap_or(unpaid_end);
            filled = unpaid_end.saturating_sub(hole).next_multiple_of(BLOCK);
        }
        Ok(range.end.saturating_sub(size).saturating_add(filled))
    }
}
