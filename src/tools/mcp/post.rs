//! The requests of Streamable HTTP, for rmcp's transport.
//!
//! rmcp's own client would parse a whole reply, lose the status of one that holds a JSON-RPC error,
//! and leave a call waiting if that error has `"id": null`, as from a gateway or for a stale session.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use reqwest::header::{ACCEPT, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::common::http_header::{HEADER_LAST_EVENT_ID, HEADER_SESSION_ID};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpPostResponse as Posted,
};
use sse_stream::Sse;

use super::failure::{HttpError, SendFailure};
use super::inbox::{self, Envelope, Inbox, ResultForm};
use super::requester::Requester;
use super::{MAX_REPLY_BYTES, events};
use crate::base::json;
use crate::tools::http;

pub(super) const ACCEPTED_TYPES: &str = "text/event-stream, application/json";

type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub(super) struct HttpClient {
    requester: Requester,
    inbox: Inbox,
}

impl HttpClient {
    pub(super) fn new(requester: Requester) -> Self {
        Self { requester, inbox: Inbox::default() }
    }

    /// Reads the response to the request `id`.
    async fn read(
        &self,
        response: Response,
        id: RequestId,
        has_session: bool,
    ) -> Result<Posted, SendFailure> {
        let (status, retry_after) = (response.status(), http::retry_after(response.headers()));
        let session = response.headers().get(HEADER_SESSION_ID);
        let session = session.and_then(|value| value.to_str().ok()).map(String::from);
        if events::is_stream(&response) {
            return Ok(Posted::Sse(self.events(response, Some(id)), session));
        }
        let text = match http::read_body(response, MAX_REPLY_BYTES).await {
            Ok(Some(body)) => inbox::to_text(body),
            _ if !status.is_success() => String::new(),
            Ok(None) => return Ok(Posted::Json(self.inbox.fail(id, inbox::too_large()), None)),
            Err(error) => return Err(error.into()),
        };
        let envelope = Envelope::read(&text).ok();
        let error = envelope.as_ref().and_then(|envelope| envelope.error.clone());
        let said = || error.clone().map(|error| inbox::read_error(&text[error]).message);
        // The specification has 404 for this, but the TypeScript SDK's examples answer 400.
        if status == StatusCode::BAD_REQUEST
            && has_session
            && said().is_some_and(|said| said.to_lowercase().contains("no valid session"))
        {
            return Err(SendFailure::session_gone());
        }
        // These three say more than any error in the body.
        let is_final = matches!(status.as_u16(), 401 | 403 | 429);
        if let Some(envelope) = envelope.filter(|envelope| envelope.answers(&id))
            && (status.is_success() || error.is_some() && !is_final)
        {
            let message = self.inbox.accept(envelope, text, ResultForm::Typed);
            return Ok(message.map_or(Posted::Accepted, |message| Posted::Json(message, session)));
        }
        Err(match said() {
            _ if !status.is_success() => {
                SendFailure { retry_after, ..SendFailure::of_status(status, &text, None) }
            }
            Some(said) => {
                SendFailure::sent(format!("answered with an error that names no call: {said}"))
            }
            None => SendFailure::not_mcp(),
        })
    }

    /// The events as rmcp is to see them, each with its id, to resume the stream from. One that is
    /// too large fails the `request` that the stream answers.
    fn events(&self, response: Response, request: Option<RequestId>) -> BoxedSseResponse {
        let inbox = self.inbox.clone();
        let sorted = events::read(response).map(move |event| match (event, &request) {
            (Ok(mut event), _) => {
                let message = events::take_message(&inbox, &mut event, ResultForm::Typed);
                event.data = message.as_ref().map(to_data);
                Ok(event)
            }
            (Err(error), Some(id)) if events::is_too_large(&error) => {
                Ok(Sse::default().data(to_data(&inbox.fail(id.clone(), inbox::too_large()))))
            }
            (Err(error), _) => Err(error),
        });
        sorted.boxed()
    }
}

fn to_data(message: &ServerJsonRpcMessage) -> String {
    json::raw(message).get().to_owned()
}

/// The protocol's headers for one request.
fn with_session(headers: Headers, session: Option<&str>) -> HeaderMap {
    let mut headers: HeaderMap = headers.into_iter().collect();
    headers.insert(ACCEPT, HeaderValue::from_static(ACCEPTED_TYPES));
    if let Some(session) = session.and_then(|session| session.parse().ok()) {
        headers.insert(HeaderName::from_static("mcp-session-id"), session);
    }
    headers
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, HttpError> {
        self.inbox.expect(&message);
        let headers = with_session(headers, session.as_deref());
        let sent = self.requester.send(|to| to.post(&*uri).headers(headers.clone()).json(&message));
        let response = sent.await?;
        match (response.status(), message) {
            (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) => Ok(Posted::Accepted),
            (StatusCode::NOT_FOUND, _) if session.is_some() => {
                Err(SendFailure::session_gone().into())
            }
            (_, ClientJsonRpcMessage::Request(sent)) => {
                Ok(self.read(response, sent.id, session.is_some()).await?)
            }
            (status, _) if status.is_success() => Ok(Posted::Accepted),
            _ => Err(SendFailure::of_response(response, None).await.into()),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let headers = with_session(headers, Some(&session));
        self.requester.send(|to| to.delete(&*uri).headers(headers.clone())).await?;
        Ok(())
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        let headers = with_session(headers, session.as_deref());
        let sent = self.requester.send(|to| {
            let request = to.get(&*uri).headers(headers.clone());
            match &last_event {
                Some(id) => request.header(HEADER_LAST_EVENT_ID, id),
                None => request,
            }
        });
        let response = sent.await?;
        match response.status() {
            _ if events::is_stream(&response) => Ok(self.events(response, None)),
            StatusCode::NOT_FOUND if session.is_some() => Err(HttpError::SessionExpired),
            status if status.is_success() || status == StatusCode::METHOD_NOT_ALLOWED => {
                Err(HttpError::ServerDoesNotSupportSse)
            }
            _ => Err(SendFailure::of_response(response, None).await.into()),
        }
    }
}
