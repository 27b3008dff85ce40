//! The error of one call, and the error that ends a strategy.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a strategy returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a strategy gave up. `?` makes one of any standard error; its text is the report's `error`.
///
/// ```
/// use strategy_sdk::{Error, Result};
///
/// fn port(text: &str) -> Result<u16> {
///     match text.parse()? {
///         0 => Err(Error::msg("port 0 is reserved")),
///         port => Ok(port),
///     }
/// }
/// assert_eq!(port("x").unwrap_err().to_string(), "invalid digit found in string");
/// ```
pub struct Error(Box<dyn std::error::Error + Send + Sync>);

impl Error {
    /// An error that says `message`.
    pub fn msg(message: impl fmt::Display) -> Self {
        Self(message.to_string().into())
    }

    /// The error that this one was made from, if it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.downcast_ref()
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        Self(Box::new(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0)?;
        std::iter::successors(self.0.source(), |cause| cause.source())
            .try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a call gave no value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolError {
    /// The class of failure: match on this, never on the message.
    pub kind: ToolErrorKind,
    /// What went wrong, for a person.
    pub message: String,
    /// The effect may have happened all the same, so a retry may repeat it.
    #[serde(default)]
    pub maybe_applied: bool,
    /// How long the tool asks to be left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// Whatever else the tool said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
    /// The tool that was called, for the message; empty until the error is a call's.
    #[serde(skip)]
    pub(crate) tool: Box<str>,
}

impl ToolError {
    /// An error for a mock tool to return.
    pub fn new(kind: ToolErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            maybe_applied: false,
            retry_after_ms: None,
            data: None,
            tool: Box::default(),
        }
    }

    /// Says that the effect may have happened.
    #[must_use]
    pub fn maybe_applied(self) -> Self {
        Self { maybe_applied: true, ..self }
    }

    /// Asks the caller to wait this long before it tries again.
    #[must_use]
    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after_ms: Some(wait.as_millis().try_into().unwrap_or(u64::MAX)), ..self }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.tool.is_empty() {
            write!(f, "{}: ", self.tool)?;
        }
        write!(f, "{} ({})", self.message, self.kind.as_str())
    }
}

impl std::error::Error for ToolError {}

/// The class of a [`ToolError`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolErrorKind {
    /// The policy does not allow the call.
    Denied,
    /// No tool has that name.
    UnknownTool,
    /// The arguments were refused, and the tool did not run.
    InvalidArgs,
    /// The tool ran and reported an error.
    Failed,
    /// The tool did not answer in time.
    Timeout,
    /// The tool wants fewer calls.
    RateLimited,
    /// The tool could not be reached.
    Unavailable,
    /// The call succeeded, but its value is not of the type that was asked for.
    BadReply,
    /// A kind that this version of the SDK has no name for.
    #[serde(untagged)]
    Other(String),
}

impl ToolErrorKind {
    /// The kind as JSON spells it, such as `rate_limited`.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Denied => "denied",
            Self::UnknownTool => "unknown_tool",
            Self::InvalidArgs => "invalid_args",
            Self::Failed => "failed",
            Self::Timeout => "timeout",
            Self::RateLimited => "rate_limited",
            Self::Unavailable => "unavailable",
            Self::BadReply => "bad_reply",
            Self::Other(kind) => kind,
        }
    }
}
