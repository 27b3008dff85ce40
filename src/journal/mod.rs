//! A run's journal: its lines, and how they are written, read, verified and kept.

mod call_table;
mod cell;
mod cells;
mod changed_files;
mod clock;
mod cursor;
mod decider;
mod decisions;
mod entry;
mod first_line;
mod handle;
mod last_line;
mod lock;
mod log;
mod module;
mod parent;
pub(crate) mod progress;
mod reader;
mod server_start;
mod store;
mod tally;
mod tape;

pub(crate) use call_table::{CallTable, JoinedCall};
pub(crate) use cell::{Cell, CellLink, MAX_REPL_NAME_BYTES, check_repl_name};
pub(crate) use cells::{Cells, MemoryRepl, ReplLock, changed as changed_cell};
pub(crate) use changed_files::ChangedFiles;
pub(crate) use clock::Clock;
pub(crate) use cursor::JournaledCall;
pub(crate) use decider::Decider;
pub use decisions::Decision;
pub(crate) use decisions::MadeDecision;
pub use entry::CallStatus;
pub(crate) use entry::{
    Ask, CallCancel, CallIntent, CallResult, CallStart, CallWait, ClockReading, Decided, Elicited,
    Entry, FORMAT, FileIntent, FileResult, FileStep, InjectedFault, NameLookup, Refusal, Resumed,
    Sleep,
};
pub(crate) use first_line::{Mount, Program, Start};
pub use handle::{Journal, Verified};
pub(crate) use last_line::Ending;
pub use last_line::Usage;
pub(crate) use lock::{LockedFile, is_held};
pub(crate) use log::{LogReader, LogWriter, Position, Sink};
pub(crate) use module::{MAX_MODULE_BYTES, Module};
pub(crate) use parent::{Parent, Parents, mission_of};
pub(crate) use reader::Reader;
pub(crate) use server_start::{ServerStart, ServerStarts};
pub use store::Store;
pub(crate) use store::StoreObserver;
pub use tally::{CallSummary, Event, Injection};
pub(crate) use tally::{EVENT, Listener, METRIC, Tally};
pub(crate) use tape::{AtEnd, Tape};
