//! What every other part builds on: errors, outcomes, JSON, settings files, text and units.

pub(crate) mod cancel;
pub(crate) mod document;
pub(crate) mod error;
pub(crate) mod folders;
pub(crate) mod json;
pub(crate) mod memory;
pub(crate) mod outcome;
pub(crate) mod outline;
pub(crate) mod random;
pub(crate) mod remedy;
pub(crate) mod sync;
pub(crate) mod text;
pub(crate) mod trace_context;
pub(crate) mod units;
