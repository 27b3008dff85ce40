//! Reading what runs did, without running anything. Everything here streams its journal.

mod list;
mod overview;
mod policies;
mod prune;
mod repls;
mod shorten;
mod step;
mod timeline;
mod waste;

pub(crate) use list::list;
pub use list::{RunFilter, RunSummary};
pub(crate) use overview::Overview;
pub(crate) use prune::prune;
pub use prune::{Pruned, Retention};
pub(crate) use prune::{SpareReason, Spared, remove_run};
pub(crate) use repls::end_repl_of;
pub(crate) use shorten::shorten;
pub(crate) use step::{Step, StepKind};
pub(crate) use timeline::Timeline;
