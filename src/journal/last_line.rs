//! The line that ends a run. Users store it: add to it, and change nothing.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Diagnostic, Outcome, Waiting};

/// How the run ended. Its place in the journal says where a stop fell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub at_us: u64,
    pub outcome: Outcome,
    pub output: Value,
    pub exit_code: Option<u32>,
    pub error: Option<Diagnostic>,
    pub stdout: String,
    pub stderr: String,
    pub logs_truncated: bool,
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<Waiting>,
    /// Whether the run is a cell whose state its REPL goes on from.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub kept: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub server_starts: Vec<super::ServerStart>,
}

impl Ending {
    /// An ending of which nothing is known but its outcome.
    pub fn bare(outcome: Outcome) -> Self {
        Self {
            at_us: 0,
            outcome,
            output: Value::Null,
            exit_code: None,
            error: None,
            stdout: String::new(),
            stderr: String::new(),
            logs_truncated: false,
            usage: Usage::default(),
            warnings: Vec::new(),
            waiting: Vec::new(),
            kept: false,
            server_starts: Vec::new(),
        }
    }
}

/// What a run used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Fuel, from the run's first instruction.
    pub fuel: u64,
    /// The time that counted against the timeout, which a resume starts afresh.
    pub wall_ms: f64,
    /// The peak of all memories and tables together.
    pub memory_bytes: u64,
    /// Calls, refused ones too.
    pub calls: u64,
    /// Bytes added under writable grants.
    pub disk_bytes: u64,
    /// The size of the journal, less its last line.
    pub journal_bytes: u64,
}
