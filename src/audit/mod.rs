//! Reading what runs did, without running anything. Everything here streams its journal.

mod list;
mod open;
#[cfg(feature = "cli")]
mod overview;
mod prune;
mod step;
mod timeline;
#[cfg(feature = "cli")]
mod waste;

pub use list::{RunFilter, RunSummary};
#[cfg(feature = "cli")]
pub(crate) use overview::Overview;
pub use prune::{Pruned, Retention};
#[cfg(feature = "cli")]
pub(crate) use prune::{SpareReason, Spared};
pub(crate) use step::{Step, StepKind};
pub(crate) use timeline::Timeline;
