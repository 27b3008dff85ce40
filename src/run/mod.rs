//! One run, whether new, resumed or replayed, and its report.

mod check;
mod confined_file;
mod execution;
mod fresh;
mod grants;
mod replay;
mod report;
mod resume;
mod runtime;
mod setup;
mod staging;
mod strategy;

pub use check::Findings;
pub use fresh::Run;
pub(crate) use fresh::timed_id;
pub use replay::Replay;
pub use report::Report;
pub(crate) use report::lossy_path;
pub use resume::Resume;
pub use runtime::{Runtime, RuntimeBuilder};
pub(crate) use setup::Setup;
pub(crate) use staging::{Staging, duplicated};
pub use strategy::Strategy;
