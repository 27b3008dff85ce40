//! A mission's record: an append-only, hash-chained file of JSON lines in the store.
//!
//! ```text
//! missions/ID/record.jsonl    the lines
//! missions/ID/HASH.wasm       each module that the mission names
//! missions/ID/pause, abort    requests to the process that holds it
//! ```

mod dir;
mod file;
mod line;
mod open;

pub(super) use dir::{MissionDir, Request, new_id};
pub(super) use line::{AttemptLine, FORMAT, Granted, Line, Start, Stopped};
pub(super) use open::OpenRecord;
