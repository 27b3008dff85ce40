//! The commands that read the record: `runs`, `show`, `verify`, `export` and `prune`.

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

pub(super) use export::ExportArgs;
pub(super) use prune::PruneArgs;
pub(super) use runs::RunsArgs;
pub(super) use show::ShowArgs;
pub(super) use verify::VerifyArgs;

/// The help of every `RUN` argument.
const RUN: &str = "A run's id, a unique prefix of it, `last`, or a journal's path";
