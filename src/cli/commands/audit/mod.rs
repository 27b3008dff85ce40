//! The commands that read the record: `runs`, `show`, `verify`, `export` and `prune`.

mod aios;
mod export;
mod html;
mod json;
mod markdown;
mod output;
mod prune;
mod runs;
mod show;
mod text;
mod verify;

pub(crate) use export::ExportArgs;
pub use html::run_html;
pub(crate) use prune::PruneArgs;
pub(crate) use runs::RunsArgs;
pub(crate) use show::ShowArgs;
pub(crate) use verify::VerifyArgs;

/// The help of every `RUN` argument.
const RUN: &str = "A run's id, a unique prefix of it, `last`, or a journal's path";
