//! An append-only file of hash-chained JSON lines. A run's journal is one, and so is a mission's
//! record. What the lines mean is left to them.

mod chain;
mod reader;
mod writer;

pub(crate) use reader::{LogReader, Position};
pub(crate) use writer::{LogWriter, Sink, WriteError};

/// Far more than any line that the default limits let a run write.
pub(super) const MAX_LINE_BYTES: u64 = 1 << 30;
