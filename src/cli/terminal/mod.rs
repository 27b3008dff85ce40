//! What a person at a terminal sees, and is asked.

pub(super) mod blocks;
pub(super) mod chaos_report;
pub(super) mod console;
pub(super) mod diagnostic;
pub(super) mod diff;
pub(super) mod form;
pub(super) mod gauges;
pub(super) mod layout;
pub(super) mod live;
pub(super) mod next_steps;
pub(super) mod prompt;
pub(super) mod report;
pub(super) mod waiting;
