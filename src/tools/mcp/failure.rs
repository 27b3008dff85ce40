//! A request that got no answer in the protocol: why, and whether the server may have acted on it.

use std::time::Duration;
use std::{fmt, io};

use reqwest::{Response, StatusCode};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::config::ServerSettings;
use super::inbox::{self, Envelope};
use super::reply;
use crate::tools::{ToolError, ToolErrorKind, http};

/// A longer body is not quoted, as cutting it could leave half a credential.
const MAX_QUOTED_BYTES: usize = 64 << 10;

/// The error of both transports over HTTP.
pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

#[derive(Clone, Debug)]
pub(super) struct SendFailure {
    /// Completes "the server …".
    pub(super) cause: String,
    pub(super) status: Option<StatusCode>,
    pub(super) retry_after: Option<Duration>,
    /// Whether the server may have acted on the request.
    pub(super) maybe_applied: bool,
    /// Whether it was turned away because the server no longer knows the session.
    pub(super) is_session_gone: bool,
}

impl SendFailure {
    pub(super) fn of(error: &DynamicTransportError) -> Self {
        match error.error.downcast_ref::<HttpError>() {
            // The stdio transport fails only before it has queued anything.
            None => Self::unsent(format!("cannot be reached: {}", error.error)),
            Some(HttpError::Io(error))
                if let Some(failure) =
                    error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) =>
            {
                failure.clone()
            }
            // Its text quotes a cut of the body, in which half a secret would go unrecognised.
            Some(HttpError::UnexpectedServerResponse(_)) => Self::not_mcp(),
            Some(other) => Self::sent(format!("broke off: {other}")),
        }
    }

    pub(super) fn unsent(cause: String) -> Self {
        let (status, retry_after) = (None, None);
        Self { cause, status, retry_after, maybe_applied: false, is_session_gone: false }
    }

    pub(super) fn sent(cause: String) -> Self {
        Self { maybe_applied: true, ..Self::unsent(cause) }
    }

    pub(super) fn not_mcp() -> Self {
        Self::sent("answered with something other than MCP; check its `url`".into())
    }

    pub(super) fn session_gone() -> Self {
        let cause = "has ended the session; the next call opens a new one";
        Self { is_session_gone: true, ..Self::unsent(cause.into()) }
    }

    /// A response whose status is not a success. `remedy` takes the place of the usual one.
    pub(super) async fn of_response(response: Response, remedy: Option<&str>) -> Self {
        let (status, retry_after) = (response.status(), http::retry_after(response.headers()));
        let body = http::read_body(response, MAX_QUOTED_BYTES).await.ok().flatten();
        let body = inbox::to_text(body.unwrap_or_default());
        Self { retry_after, ..Self::of_status(status, &body, remedy) }
    }

    pub(super) fn of_status(status: StatusCode, body: &str, remedy: Option<&str>) -> Self {
        let usual = match status.as_u16() {
            300..=399 => Some(
                "only a 307 or 308 within the same origin is followed: put the final address in \
                 `url`",
            ),
            401 | 403 => Some("check the credentials in its `headers`"),
            404 | 405 => Some("`url` must be its MCP address, which often ends in /mcp or /sse"),
            _ => None,
        };
        let mut cause = format!("answered HTTP {status}");
        if let Some(remedy) = remedy.or(usual) {
            cause += &format!(" ({remedy})");
        }
        let said = match Envelope::read(body).ok().and_then(|envelope| envelope.error) {
            // OAuth's own errors have a word there, and the reason beside it.
            Some(error) if body[error.clone()].starts_with('{') => {
                inbox::read_error(&body[error]).message
            }
            _ if status.is_server_error() || body.len() > MAX_QUOTED_BYTES => "".into(),
            _ => body.to_owned().into(),
        };
        if !said.trim().is_empty() {
            cause += &format!(": {}", said.trim());
        }
        let maybe_applied = !http::is_refusal(status.as_u16());
        Self { status: Some(status), maybe_applied, ..Self::unsent(cause) }
    }

    pub(super) fn is_rate_limit(&self) -> bool {
        self.status == Some(StatusCode::TOO_MANY_REQUESTS)
    }

    /// What a guest is told.
    pub(super) fn to_error(&self, settings: &ServerSettings) -> ToolError {
        let mut error = reply::unavailable(settings, &self.cause);
        if self.is_rate_limit() {
            error.kind = ToolErrorKind::RateLimited;
        }
        error.maybe_applied = self.maybe_applied;
        match self.retry_after {
            Some(wait) => error.retry_after(wait),
            None => error,
        }
    }
}

impl From<String> for SendFailure {
    fn from(cause: String) -> Self {
        Self::unsent(cause)
    }
}

impl From<reqwest::Error> for SendFailure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() || error.is_builder() {
            Self::unsent(format!("cannot be reached: {}", http::cause_of(&error)))
        } else {
            Self::sent(format!("broke off: {}", http::cause_of(&error)))
        }
    }
}

/// The way through rmcp, from which [`SendFailure::of`] takes it again.
impl From<SendFailure> for HttpError {
    fn from(failure: SendFailure) -> Self {
        io::Error::other(failure).into()
    }
}

impl fmt::Display for SendFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for SendFailure {}
