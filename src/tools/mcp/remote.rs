//! Servers reached over Streamable HTTP, and what their failures mean.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{StatusCode, Url};

use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};

use super::MAX_REPLY_BYTES;
use super::config::RemoteEntry;
use super::post::HttpClient;
use crate::tools::http;

/// Headers that the protocol sets, whatever an entry says.
const OUR_HEADERS: [&str; 5] =
    ["accept", "content-length", "content-type", "last-event-id", "mcp-session-id"];
/// Runs limit their own calls; this only keeps many runs from exhausting the host's sockets.
const MAX_OPEN_REQUESTS: usize = 512;

pub(super) struct Remote {
    url: Url,
    headers: HashMap<HeaderName, HeaderValue>,
}

impl Remote {
    pub(super) fn new(entry: RemoteEntry) -> Result<Self, String> {
        let (url, headers) = (&entry.url, &entry.headers);
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("`url` must be an address that starts with http:// or https://")?;
        let mut checked = HashMap::new();
        for (name, value) in headers {
            let header = HeaderName::try_from(name)
                .map_err(|_| "a header's name may hold only letters, digits and hyphens")?;
            let mut value = HeaderValue::try_from(value.trim())
                .map_err(|_| format!("the header `{name}` holds a control character"))?;
            value.set_sensitive(true);
            if !OUR_HEADERS.contains(&header.as_str()) {
                checked.insert(header, value);
            }
        }
        Ok(Self { url, headers: checked })
    }

    pub(super) fn transport(&self) -> Result<StreamableHttpClientTransport<HttpClient>, String> {
        let client = http::client_for(&self.url).build();
        let client =
            client.map_err(|error| format!("cannot be reached: {}", http::cause_of(&error)))?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(self.headers.clone())
            .max_concurrent_requests(MAX_OPEN_REQUESTS)
            .max_sse_event_size(MAX_REPLY_BYTES)
            // rmcp would send the call again in the new session.
            .reinit_on_expired_session(false);
        // This resumes a broken stream of replies, which repeats no call. By default it never gives up.
        let mut resume = ExponentialBackoff::default();
        resume.max_times = Some(3);
        resume.base_duration = Duration::from_millis(250);
        config.retry_config = Arc::new(resume);
        Ok(StreamableHttpClientTransport::with_client(HttpClient::new(client), config))
    }
}

/// A request that got no answer in the protocol.
#[derive(Clone, Debug)]
pub(super) struct SendFailure {
    /// Completes "the server …".
    pub(super) cause: String,
    pub(super) status: Option<StatusCode>,
    pub(super) retry_after: Option<Duration>,
    /// Whether the server may have acted on the request.
    pub(super) maybe_applied: bool,
}

impl SendFailure {
    pub(super) fn of(error: &DynamicTransportError) -> Self {
        use StreamableHttpError as Http;
        match error.error.downcast_ref::<Http<reqwest::Error>>() {
            // The stdio transport fails only before it has queued anything.
            None => Self::unsent(format!("cannot be reached: {}", error.error)),
            Some(Http::Client(error)) if error.is_connect() => {
                Self::unsent(format!("cannot be reached: {}", http::cause_of(error)))
            }
            Some(Http::Client(error)) => {
                Self::sent(format!("broke off: {}", http::cause_of(error)))
            }
            Some(Http::Io(error))
                if let Some(failure) =
                    error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) =>
            {
                failure.clone()
            }
            Some(Http::AuthRequired(_)) => Self::of_status(401, ""),
            Some(Http::InsufficientScope(_)) => Self::of_status(403, ""),
            Some(Http::SessionExpired) => Self {
                cause: "has ended the session; the next call opens a new one".into(),
                ..Self::of_status(404, "")
            },
            Some(Http::HttpStatus(refusal)) => {
                let seconds =
                    refusal.retry_after.as_ref().and_then(|text| text.trim().parse().ok());
                Self {
                    retry_after: seconds.map(Duration::from_secs),
                    ..Self::of_status(refusal.status, "")
                }
            }
            // rmcp reports other statuses as "HTTP 400 Bad Request: BODY". Its remaining messages
            // quote a cut of the body, in which half a secret would go unrecognised.
            Some(Http::UnexpectedServerResponse(text)) => {
                let status =
                    text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok());
                match (status, text.split_once(": ")) {
                    (Some(status), Some((_, body))) => Self::of_status(status, body),
                    _ => Self::sent("answered with something other than MCP".into()),
                }
            }
            Some(Http::UnexpectedContentType(_)) => {
                Self::sent("answered with something other than MCP; check its `url`".into())
            }
            Some(other) => Self::sent(format!("broke off: {other}")),
        }
    }

    fn unsent(cause: String) -> Self {
        Self { cause, status: None, retry_after: None, maybe_applied: false }
    }

    pub(super) fn sent(cause: String) -> Self {
        Self { maybe_applied: true, ..Self::unsent(cause) }
    }

    pub(super) fn of_status(code: u16, body: &str) -> Self {
        let status = StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY);
        let remedy = match code {
            300..=399 => " (redirects are not followed: put the final address in `url`)",
            401 | 403 => " (check the credentials in its `headers`)",
            404 | 405 => " (`url` must be its Streamable HTTP address, which often ends in /mcp)",
            _ => "",
        };
        let colon = if body.trim().is_empty() { "" } else { ": " };
        Self {
            cause: format!("answered HTTP {status}{remedy}{colon}{}", body.trim()),
            status: Some(status),
            retry_after: None,
            maybe_applied: !http::is_refusal(code),
        }
    }
}

impl fmt::Display for SendFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for SendFailure {}
