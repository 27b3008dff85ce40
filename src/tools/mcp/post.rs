//! rmcp's HTTP client, with our own POST for calls and lists.
//!
//! rmcp's would parse a whole reply, lose the status of one that holds a JSON-RPC error, and leave a
//! call waiting if that error has `"id": null`, as from a gateway or for a stale session.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, RequestId, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Posted,
    StreamableHttpResponseLimits,
};
use sse_stream::{Sse, SseStream};

use super::MAX_REPLY_BYTES;
use super::inbox::{self, Envelope, Inbox, ResultForm};
use super::remote::SendFailure;
use crate::base::json;
use crate::tools::http::read_body;

/// The most for an answer that rmcp parses itself, which is the handshake's.
const MAX_HANDSHAKE_BYTES: usize = 1 << 20;
/// A longer body is not quoted, as cutting it could leave half a credential.
const MAX_QUOTED_BYTES: usize = 64 << 10;

type Headers = HashMap<HeaderName, HeaderValue>;
type HttpResult<T> = Result<T, StreamableHttpError<reqwest::Error>>;

#[derive(Clone)]
pub(super) struct HttpClient {
    client: reqwest::Client,
    inbox: Inbox,
}

impl HttpClient {
    pub(super) fn new(client: reqwest::Client) -> Self {
        Self { client, inbox: Inbox::default() }
    }

    /// Reads the response to the request `id`.
    async fn read(&self, response: reqwest::Response, id: RequestId) -> HttpResult<Posted> {
        let header = |name| response.headers().get(name)?.to_str().ok().map(str::trim);
        let retry_after =
            header(RETRY_AFTER).and_then(|it| it.parse().ok()).map(Duration::from_secs);
        let media_type = header(CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
        let status = response.status();
        if status.is_success() && media_type.starts_with("text/event-stream") {
            return Ok(Posted::Sse(self.events(response, id), None));
        }
        let text = match read_body(response, MAX_REPLY_BYTES).await {
            Ok(Some(body)) => inbox::to_text(body),
            _ if !status.is_success() => String::new(),
            Ok(None) => return Ok(Posted::Json(self.inbox.fail(id, inbox::too_large()), None)),
            Err(error) => return Err(error.into()),
        };
        let envelope = Envelope::read(&text).ok();
        let error = envelope.as_ref().and_then(|envelope| envelope.error.clone());
        // These three say more than any error in the body.
        let is_final = matches!(status.as_u16(), 401 | 403 | 429);
        if let Some(envelope) = envelope.filter(|envelope| envelope.answers(&id))
            && (status.is_success() || error.is_some() && !is_final)
        {
            let message = self.inbox.accept(envelope, text, ResultForm::Typed);
            return Ok(message.map_or(Posted::Accepted, |message| Posted::Json(message, None)));
        }
        let said = error.map(|error| inbox::read_error(&text[error]).message);
        let failure = match said {
            Some(said) if status.is_success() => {
                SendFailure::sent(format!("answered with an error that names no call: {said}"))
            }
            None if status.is_success() => {
                SendFailure::sent("answered with something other than MCP; check its `url`".into())
            }
            Some(said) => SendFailure::of_status(status.as_u16(), &said),
            None if status.is_server_error() || text.len() > MAX_QUOTED_BYTES => {
                SendFailure::of_status(status.as_u16(), "")
            }
            None => SendFailure::of_status(status.as_u16(), &text),
        };
        Err(io::Error::other(SendFailure { retry_after, ..failure }).into())
    }

    /// The events that answer the request `id`. One that is too large fails it.
    fn events(&self, response: reqwest::Response, id: RequestId) -> BoxedSseResponse {
        let event_bytes = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&event_bytes);
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            if counted.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > MAX_REPLY_BYTES {
                return Err(io::Error::from(io::ErrorKind::FileTooLarge));
            }
            Ok(chunk)
        });
        let inbox = self.inbox.clone();
        let events = SseStream::from_bytes_stream(chunks).map(move |event| match event {
            Ok(event) => {
                event_bytes.store(0, Ordering::Relaxed);
                Ok(sort_event(&inbox, event))
            }
            Err(_) if event_bytes.load(Ordering::Relaxed) > MAX_REPLY_BYTES => {
                Ok(Sse::default().data(to_data(&inbox.fail(id.clone(), inbox::too_large()))))
            }
            Err(error) => Err(error),
        });
        events.boxed()
    }
}

/// Puts in the event's place what rmcp is to see of it. Its id stays, to resume the stream from.
fn sort_event(inbox: &Inbox, mut event: Sse) -> Sse {
    if matches!(event.event.as_deref(), None | Some("" | "message"))
        && let Some(text) = event.data.take()
        && let Ok(envelope) = Envelope::read(&text)
    {
        event.data = inbox.accept(envelope, text, ResultForm::Typed).as_ref().map(to_data);
    }
    event
}

fn to_data(message: &ServerJsonRpcMessage) -> String {
    json::raw(message).get().to_owned()
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> HttpResult<Posted> {
        let Some(id) = id_of_call_or_list(&message) else {
            let mut limits = StreamableHttpResponseLimits::default();
            limits.max_sse_event_size = MAX_HANDSHAKE_BYTES;
            limits.max_json_response_size = MAX_HANDSHAKE_BYTES;
            return (self.client)
                .post_message_with_response_limits(uri, message, session, token, headers, limits)
                .await;
        };
        self.inbox.expect(&message);
        let mut request = (self.client.post(&*uri))
            .header(ACCEPT, "text/event-stream, application/json")
            .headers(headers.into_iter().collect())
            .json(&message);
        if let Some(session) = &session {
            request = request.header(HEADER_SESSION_ID, &**session);
        }
        let response = request.send().await?;
        match response.status() {
            StatusCode::ACCEPTED | StatusCode::NO_CONTENT => Ok(Posted::Accepted),
            StatusCode::NOT_FOUND if session.is_some() => Err(StreamableHttpError::SessionExpired),
            _ => self.read(response, id).await,
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> HttpResult<()> {
        self.client.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> HttpResult<BoxedSseResponse> {
        let (client, inbox, most) = (&self.client, self.inbox.clone(), MAX_REPLY_BYTES);
        let events = client
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, most);
        Ok(events.await?.map_ok(move |event| sort_event(&inbox, event)).boxed())
    }
}

fn id_of_call_or_list(message: &ClientJsonRpcMessage) -> Option<RequestId> {
    let ClientJsonRpcMessage::Request(sent) = message else { return None };
    matches!(sent.request, ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_))
        .then(|| sent.id.clone())
}
