//! rmcp's HTTP client, made to fail a request whose answer does not carry its id.
//!
//! A server that has been restarted refuses a stale session with `"id": null`. rmcp drops such an
//! answer, which would leave this call and every later one waiting.

use std::collections::HashMap;
use std::sync::Arc;
use std::{fmt, io};

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorData, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Response,
    StreamableHttpResponseLimits,
};

use super::MAX_REPLY_BYTES;

type Headers = HashMap<HeaderName, HeaderValue>;
type Result<T> = std::result::Result<T, StreamableHttpError<reqwest::Error>>;

#[derive(Clone)]
pub(super) struct Poster(pub(super) reqwest::Client);

/// An error that answered a POST, and named no request or the wrong one.
#[derive(Debug)]
pub(super) struct Unaddressed(pub(super) ErrorData);

impl StreamableHttpClient for Poster {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Response> {
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_sse_event_size = MAX_REPLY_BYTES;
        limits.max_json_response_size = MAX_REPLY_BYTES;
        let awaited = awaited_id(&message);
        let post =
            self.0.post_message_with_response_limits(uri, message, session, token, headers, limits);
        match (post.await?, awaited) {
            (Response::Json(answer, _), Some(id)) if !answers(&answer, &id) => {
                Err(match answer.into_error() {
                    Some((error, _)) => io::Error::other(Unaddressed(error)).into(),
                    None => StreamableHttpError::UnexpectedServerResponse("no answer".into()),
                })
            }
            (response, _) => Ok(response),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<()> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse> {
        let client = &self.0;
        client
            .get_stream_with_max_sse_event_size(
                uri,
                session,
                last_event,
                token,
                headers,
                MAX_REPLY_BYTES,
            )
            .await
    }
}

/// The handshake is left out, as rmcp does check its answers.
fn awaited_id(message: &ClientJsonRpcMessage) -> Option<RequestId> {
    let ClientJsonRpcMessage::Request(sent) = message else { return None };
    matches!(sent.request, ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_))
        .then(|| sent.id.clone())
}

fn answers(message: &ServerJsonRpcMessage, request: &RequestId) -> bool {
    let id = match message {
        ServerJsonRpcMessage::Response(response) => Some(&response.id),
        ServerJsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    };
    // Some servers send a number back as a string.
    id.is_some_and(|id| id.to_string() == request.to_string())
}

impl fmt::Display for Unaddressed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Unaddressed {}
