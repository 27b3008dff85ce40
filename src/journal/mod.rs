//! The record of a run: its lines, and how they are written, read, verified and kept.

mod call_table;
mod chain;
mod clock;
mod cursor;
mod decisions;
mod entry;
mod handle;
mod lock;
mod module;
mod parent;
pub(crate) mod progress;
mod reader;
mod store;
mod tally;
mod tape;
mod writer;

pub(crate) use call_table::{CallTable, JoinedCall};
pub(crate) use chain::Head;
pub(crate) use clock::Clock;
pub(crate) use cursor::JournaledCall;
pub use decisions::Decision;
pub(crate) use entry::{
    Ask, CallIntent, CallResult, ClockReading, Decided, Ending, Entry, FORMAT, FileIntent,
    FileResult, FileStep, InjectedFault, Mount, Program, Refusal, Resumed, Sleep, Start,
};
pub use entry::{CallStatus, Usage};
pub use handle::{Journal, Verified};
pub(crate) use lock::is_held;
pub(crate) use module::{MAX_MODULE_BYTES, Module};
pub(crate) use parent::{Parent, Parents, mission_of};
pub(crate) use reader::Reader;
pub use store::Store;
pub use tally::{CallSummary, Event, Injection};
pub(crate) use tally::{EVENT, Listener, METRIC, Tally};
pub(crate) use tape::{AtEnd, Tape};
#[cfg(feature = "cli")]
pub(crate) use writer::size_on_disk;
pub(crate) use writer::{LockedFile, Sink};
