//! The error that a guest gets when a call does not succeed.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const CANCELLED: &str = "the strategy cancelled this call";

/// Why a call did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolErrorKind {
    /// The policy or an approver said no.
    Denied,
    /// No tool has this name.
    UnknownTool,
    /// The request or its arguments are wrong.
    InvalidArgs,
    /// The tool ran and failed.
    Failed,
    /// The tool did not answer in time.
    Timeout,
    /// The tool asks to be called less often.
    RateLimited,
    /// The tool cannot be reached.
    Unavailable,
    /// A kind of the tool's own: the set is open.
    #[serde(untagged)]
    Other(String),
}

/// A failed call, as the guest sees it. Any [`std::error::Error`] converts to a `failed` one
/// that is `maybe_applied`, since it does not say how far the tool got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolError {
    /// What a retry loop should branch on.
    pub kind: ToolErrorKind,
    /// The cause, and the remedy if there is one.
    pub message: String,
    /// Whether the effect may have happened all the same.
    #[serde(default)]
    pub maybe_applied: bool,
    /// How long to wait before trying again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// Details of the tool's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
    /// Set when this is no error for the guest, but the tool's request to suspend the run.
    #[serde(skip)]
    pub(crate) suspends: bool,
    /// For the report, and not for the guest.
    #[serde(skip)]
    pub(crate) warnings: Vec<crate::Diagnostic>,
}

impl ToolError {
    /// An error of the given kind, whose effect did not happen.
    pub fn new(kind: ToolErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            kind,
            message,
            maybe_applied: false,
            retry_after_ms: None,
            data: None,
            suspends: false,
            warnings: Vec::new(),
        }
    }

    /// A `failed` error, whose effect did not happen.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ToolErrorKind::Failed, message)
    }

    pub(crate) fn wrong_arguments(tool: &str, fault: impl fmt::Display) -> Self {
        Self::new(ToolErrorKind::InvalidArgs, format!("wrong arguments for `{tool}`: {fault}"))
    }

    /// Has no answer yet, and has done nothing: suspends the run. A resume makes the call again.
    pub fn suspend() -> Self {
        Self { suspends: true, ..Self::new(ToolErrorKind::Unavailable, "there is no answer yet") }
    }

    /// What the journal says of a call that its strategy cancelled.
    pub(crate) fn cancellation(was_sent: bool) -> Self {
        let when = if was_sent { "before its answer came" } else { "before it was sent" };
        let error =
            Self::new(ToolErrorKind::Other("cancelled".into()), format!("{CANCELLED} {when}"));
        Self { maybe_applied: was_sent, ..error }
    }

    pub(crate) fn is_cancellation(&self) -> bool {
        matches!(self.kind, ToolErrorKind::Other(_)) && self.message.starts_with(CANCELLED)
    }

    /// Says that the effect may have happened.
    pub fn maybe_applied(mut self) -> Self {
        self.maybe_applied = true;
        self
    }

    /// Says how long to wait before trying again.
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.retry_after_ms = Some(u64::try_from(wait.as_millis()).unwrap_or(u64::MAX));
        self
    }

    /// Attaches details.
    pub fn data(mut self, data: Value) -> Self {
        self.data = Some(Box::new(data));
        self
    }
}

impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::failed(error.to_string()).maybe_applied()
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
