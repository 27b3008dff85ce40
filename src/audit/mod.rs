//! Reading what runs did, without running anything. Everything here streams its journal.

mod list;
mod open;
mod overview;
mod prune;
mod step;
mod timeline;
mod waste;

pub use list::{RunFilter, RunSummary};
pub(crate) use overview::Overview;
pub use prune::{Pruned, Retention};
pub(crate) use prune::{SpareReason, Spared};
pub(crate) use step::{Step, StepKind};
pub(crate) use timeline::Timeline;
