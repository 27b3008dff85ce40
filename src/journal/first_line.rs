//! A journal's first line. Users store it: add to it, and change nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Limits;
use crate::base::json::{check_fits_memory, parse};
use crate::language::{Language, RHAI};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Start {
    pub format: u64,
    pub run_id: Arc<str>,
    /// A search reads the line only as far as `started`, so this must stay ahead of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<super::Parent>,
    pub started: Timestamp,
    pub program: Arc<Program>,
    /// The exact bytes that the guest reads.
    pub input: Box<RawValue>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub seed: u64,
    pub dirs: Vec<Mount>,
    pub limits: Limits,
    /// The tool policy, as a `PolicyRecord`. Older journals have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Box<RawValue>>,
    pub dry_run: bool,
    /// The faults that were armed, as `--inject` takes them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    /// If the run's time is virtual, the instant at which the guest's wall clock starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub virtual_clock: Option<Timestamp>,
    /// If a server cut the journal down to its unknown writes, the hash of its last line before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortened_from: Option<String>,
    /// If the run is a cell of a REPL, its place there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<super::Cell>,
}

impl Start {
    /// A reader of format 1 would take the lines of started calls for damage.
    pub fn allow_started_calls(start: &mut Arc<Self>) {
        if start.format < 2 {
            Arc::make_mut(start).format = 2;
        }
    }

    /// The export that runs it.
    pub fn entry(&self) -> &'static str {
        if self.cell.is_some() { "cell" } else { "_start" }
    }

    pub fn parsed_input(&self) -> crate::Result<Value> {
        let input = self.input.get().as_bytes();
        let parsed = check_fits_memory(input).and_then(|()| parse(input));
        parsed.map_err(|fault| crate::Error::invalid(format!("the recorded input {fault}")))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    pub name: String,
    /// The SHA-256 of the module: the strategy itself, or the interpreter of `script`.
    pub module: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    /// The id of the script's language. It stays text, so that a build without that language can
    /// still list, show and verify the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
}

impl Program {
    /// The id of its language, if it is a script.
    pub fn language_id(&self) -> Option<&str> {
        self.script.as_ref().map(|_| self.language.as_deref().unwrap_or(RHAI.id))
    }

    /// Its language, if it is a script.
    pub fn language(&self) -> crate::Result<Option<&'static Language>> {
        self.language_id().map(Language::named).transpose()
    }

    /// The oldest format that can hold it. A reader of format 1 takes every script for Rhai.
    pub fn format(&self) -> u64 {
        if self.language_id().is_none_or(|id| id == RHAI.id) { 1 } else { 2 }
    }
}

/// A granted directory, as the guest sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mount {
    pub guest: String,
    pub writable: bool,
}
