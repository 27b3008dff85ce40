//! One run, whether new, resumed or replayed, and its report.

mod assemble;
mod check;
mod confined_file;
mod execution;
mod fresh;
mod grants;
mod rebuild;
mod repl;
mod replay;
mod reply_fields;
mod report;
mod restrictions;
mod resume;
mod runtime;
mod setup;
mod simulation;
mod strategy;
mod warm;

pub use check::Findings;
pub use fresh::Run;
pub use repl::Repl;
pub(crate) use repl::language_of_cell;
pub use replay::Replay;
pub use report::Report;
pub(crate) use restrictions::keep_restrictions;
pub use resume::Resume;
pub use runtime::{Runtime, RuntimeBuilder};
pub(crate) use setup::{Setup, setup_methods};
pub(crate) use simulation::{Effects, Stage};
pub use strategy::Strategy;
