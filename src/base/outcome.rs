//! The ways in which a run ends.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Diagnostic, Error};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The strategy finished.
    Ok,
    /// It threw, trapped, exited with a status other than 0, or did not parse.
    Failed,
    /// It passed `timeout`, or compiling it passed `compile_timeout`.
    Timeout,
    /// It used all its `fuel`.
    OutOfFuel,
    /// It asked for more than `memory`.
    MemoryLimit,
    /// It called or nested too deep.
    StackOverflow,
    /// It made more than `max_calls` calls.
    CallLimit,
    /// A message was larger than `max_message`.
    MessageLimit,
    /// It wrote more than `max_disk`, or created or opened too many files.
    DiskLimit,
    /// Its record would have passed `max_journal`.
    JournalLimit,
    /// The host cancelled it.
    Cancelled,
    /// It waits for someone, and can be resumed.
    Suspended,
    /// The host could not go on, as when the journal cannot be written.
    HostError,
    /// Only in a report read from a journal: its process died before the run ended.
    Interrupted,
    /// Only in a report read from a journal: it has not ended yet.
    Running,
}

impl Outcome {
    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::Timeout => "timeout",
            Self::OutOfFuel => "out_of_fuel",
            Self::MemoryLimit => "memory_limit",
            Self::StackOverflow => "stack_overflow",
            Self::CallLimit => "call_limit",
            Self::MessageLimit => "message_limit",
            Self::DiskLimit => "disk_limit",
            Self::JournalLimit => "journal_limit",
            Self::Cancelled => "cancelled",
            Self::Suspended => "suspended",
            Self::HostError => "host_error",
            Self::Interrupted => "interrupted",
            Self::Running => "running",
        }
    }

    /// Whether a limit stopped the run.
    pub fn is_limit(self) -> bool {
        matches!(
            self,
            Self::Timeout
                | Self::OutOfFuel
                | Self::MemoryLimit
                | Self::StackOverflow
                | Self::CallLimit
                | Self::MessageLimit
                | Self::DiskLimit
                | Self::JournalLimit
        )
    }

    /// Whether the strategy came to its own end, as opposed to being stopped on the way.
    pub(crate) fn is_final(self) -> bool {
        matches!(self, Self::Ok | Self::Failed)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A call or a change to a file that cannot go ahead until someone acts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Waiting {
    /// Names it within its run, also across a resume.
    pub id: String,
    /// The call's number. A change to a file has none.
    pub seq: Option<u64>,
    /// The tool, or the kind of change.
    pub tool: String,
    /// The exact arguments.
    pub args: Value,
    /// What it waits for.
    pub reason: WaitReason,
}

/// What a [`Waiting`] call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitReason {
    /// Approval.
    Approval,
    /// It is a write that was sent and never answered: someone must say whether to send it again.
    Unknown,
    /// Its tool has no answer yet.
    Answer,
    /// A resume lacks a tool that the run has used: the flags that grant it must be given again.
    Grant,
}

/// The first point at which a replay left its record.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Divergence {
    /// The journal's line.
    pub line: u64,
    /// What the recorded run did there.
    pub recorded: Value,
    /// What the replay did instead.
    pub replayed: Value,
}

/// Why a guest runs no further. It unwinds the guest, which cannot catch it.
#[derive(Debug)]
pub(crate) enum Stop {
    /// The guest exited with this status.
    Exit(u32),
    /// The guest failed, or the host stopped it.
    Halt(Outcome, Box<Diagnostic>),
    Suspend(Vec<Waiting>),
    /// A resume cannot go on with a call that is under way. The run stays suspended.
    Blocked(Box<(Waiting, Diagnostic)>),
    /// A replay came to the point at which the recorded run was stopped.
    EndOfRecord,
    Diverged(Box<Divergence>),
    /// The strategy, a grant or the journal being followed cannot be used: there is no run.
    Refused(Error),
}

impl Stop {
    pub(crate) fn halt(outcome: Outcome, diagnostic: Diagnostic) -> Self {
        Self::Halt(outcome, Box::new(diagnostic))
    }

    pub(crate) fn limit(
        outcome: Outcome,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self::halt(outcome, Diagnostic::new(message).with_help(help))
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::halt(Outcome::Failed, Diagnostic::new(message))
    }

    pub(crate) fn host_error(message: impl Into<String>) -> Self {
        Self::halt(Outcome::HostError, Diagnostic::new(message))
    }

    pub(crate) fn cancelled() -> Self {
        Self::halt(Outcome::Cancelled, Diagnostic::new("the run was cancelled"))
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the guest was stopped: {self:?}")
    }
}

impl std::error::Error for Stop {}
