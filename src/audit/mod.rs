//! Reading what runs did, without running anything. Everything here streams its journal.

mod calls;
mod ledger;
mod step;
mod timeline;

pub use calls::{Calls, RecordedCall};
pub(crate) use step::{Step, StepKind};
pub(crate) use timeline::Timeline;
