//! A server that is reached over HTTP, and the transports to it.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{StatusCode, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::json;

use super::MAX_REPLY_BYTES;
use super::config::{Grant, OAuth, OAuthSettings, RemoteEntry, Transport};
use super::failure::SendFailure;
use super::oauth::{Account, Tokens};
use super::post::{ACCEPTED_TYPES, HttpClient};
use super::requester::{Requester, challenge_of};

/// Headers that the protocol sets, whatever an entry says.
const OUR_HEADERS: [&str; 5] =
    ["accept", "content-length", "content-type", "last-event-id", "mcp-session-id"];
/// Runs limit their own calls; this only keeps many runs from exhausting the host's sockets.
const MAX_OPEN_REQUESTS: usize = 512;

pub(super) struct Remote {
    pub(super) url: Url,
    /// The one to try first.
    pub(super) transport: Transport,
    headers: HeaderMap,
    oauth: Option<OAuthSettings>,
}

impl Remote {
    pub(super) fn new(entry: RemoteEntry) -> Result<Self, String> {
        let url =
            Url::parse(&entry.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("`url` must be an address that starts with http:// or https://")?;
        let mut headers = HeaderMap::new();
        for (name, value) in &entry.headers {
            let header = HeaderName::try_from(name)
                .map_err(|_| "a header's name may hold only letters, digits and hyphens")?;
            let mut value = HeaderValue::try_from(value.trim())
                .map_err(|_| format!("the header `{name}` holds a control character"))?;
            value.set_sensitive(true);
            if !OUR_HEADERS.contains(&header.as_str()) {
                headers.insert(header, value);
            }
        }
        let has_key = headers.contains_key(AUTHORIZATION) || url.password().is_some();
        let oauth = match entry.oauth {
            OAuth::On(settings) if !has_key => Some(checked(*settings)?),
            _ => None,
        };
        Ok(Self { url, transport: entry.transport, headers, oauth })
    }

    /// Whom its tokens are for, unless it uses none.
    pub(super) fn account(&self, server: &Arc<str>) -> Option<Account> {
        let (server, url) = (Arc::clone(server), self.url.clone());
        Some(Account { server, url, settings: self.oauth.clone()? })
    }

    pub(super) fn requester(&self, tokens: Option<Arc<Tokens>>) -> Result<Requester, SendFailure> {
        Requester::new(&self.url, self.headers.clone(), tokens)
    }

    pub(super) fn streamable(
        &self,
        requester: Requester,
    ) -> StreamableHttpClientTransport<HttpClient> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .max_concurrent_requests(MAX_OPEN_REQUESTS)
            .max_sse_event_size(MAX_REPLY_BYTES)
            // A new session may have other tools, so it gets a new connection.
            .reinit_on_expired_session(false);
        // This resumes a broken stream of replies, which repeats no call. By default it never gives up.
        let mut resume = ExponentialBackoff::default();
        resume.max_times = Some(3);
        resume.base_duration = Duration::from_millis(250);
        config.retry_config = Arc::new(resume);
        StreamableHttpClientTransport::with_client(HttpClient::new(requester), config)
    }

    /// What it says of how to get a token, if it refuses a request that has none.
    pub(super) async fn challenge(&self) -> Result<Option<String>, SendFailure> {
        let list = json!({"jsonrpc": "2.0", "id": 0, "method": "tools/list"});
        let requester = self.requester(None)?;
        let sent = requester.send(|to| {
            let request = match self.transport {
                Transport::Sse => to.get(self.url.clone()),
                _ => to.post(self.url.clone()).json(&list),
            };
            request.header(ACCEPT, ACCEPTED_TYPES)
        });
        let response = sent.await?;
        let is_refused = response.status() == StatusCode::UNAUTHORIZED;
        Ok(is_refused.then(|| challenge_of(&response).unwrap_or_default()))
    }
}

fn checked(mut settings: OAuthSettings) -> Result<OAuthSettings, String> {
    let has_proof = settings.client_secret.is_some() || settings.private_key.is_some();
    if settings.private_key.is_some() {
        settings.grant = Grant::ClientCredentials;
    }
    if has_proof && settings.client_id.is_none() {
        Err("`oauth` has a secret or a key, and so needs a `clientId`".into())
    } else if settings.grant == Grant::ClientCredentials && !has_proof {
        Err("client credentials are a `clientId` with a `clientSecret` or a `privateKey`".into())
    } else {
        Ok(settings)
    }
}
