//! What a front end can watch while a run goes on.

use std::sync::Arc;

use crate::CallSummary;

pub(crate) type Watcher = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// Something that a run has just done. All of it is in the report afterwards.
#[derive(Clone, Copy)]
pub(crate) enum Progress<'a> {
    /// The module is not in the cache, and is being compiled.
    Compiling,
    /// The guest wrote this to stdout, within `max_log`.
    Stdout(&'a [u8]),
    /// The guest wrote this to stderr, within `max_log`.
    Stderr(&'a [u8]),
    /// A call got its reply.
    Call(&'a CallSummary),
}
