//! The transport of protocol 2024-11-05: all that a server says comes on one stream of events,
//! whose first names the address to post messages to.

use futures_util::StreamExt;
use reqwest::header::ACCEPT;
use reqwest::{StatusCode, Url};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;

use super::events;
use super::failure::{HttpError, SendFailure};
use super::inbox::{self, Inbox, ResultForm};
use super::requester::Requester;
use super::stdio::Violation;

pub(super) struct SseTransport {
    requester: Requester,
    endpoint: Url,
    /// `None` once it is closed.
    events: Option<BoxedSseResponse>,
    inbox: Inbox,
    form: ResultForm,
    violation: Violation,
}

impl SseTransport {
    pub(super) async fn open(
        requester: Requester,
        url: &Url,
        violation: Violation,
    ) -> Result<Self, SendFailure> {
        let sent = requester.send(|to| to.get(url.clone()).header(ACCEPT, events::MEDIA_TYPE));
        let response = sent.await?;
        if !response.status().is_success() {
            return Err(SendFailure::of_response(response, None).await);
        } else if !events::is_stream(&response) {
            return Err(SendFailure::not_mcp());
        }
        let (base, mut events) = (response.url().clone(), events::read(response));
        let named = loop {
            match events.next().await {
                Some(Ok(event)) if event.event.as_deref() == Some("endpoint") => break event.data,
                Some(Ok(_)) => tokio::task::consume_budget().await,
                _ => return Err(SendFailure::not_mcp()),
            }
        };
        let endpoint = base.join(named.unwrap_or_default().trim()).ok();
        // Whoever is at that address gets the entry's headers and its token.
        let Some(mut endpoint) = endpoint.filter(|it| it.origin() == url.origin()) else {
            let cause = "wants its messages sent outside the origin of its `url`, which is refused";
            return Err(SendFailure::unsent(cause.into()));
        };
        let _ = (endpoint.set_username(url.username()), endpoint.set_password(url.password()));
        let (events, inbox, form) = (Some(events), Inbox::default(), ResultForm::Typed);
        Ok(Self { requester, endpoint, events, inbox, form, violation })
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = HttpError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        if let ClientJsonRpcMessage::Request(sent) = &message
            && !matches!(sent.request, ClientRequest::InitializeRequest(_))
        {
            self.form = ResultForm::Untouched;
        }
        self.inbox.expect(&message);
        let (requester, endpoint) = (self.requester.clone(), self.endpoint.clone());
        async move {
            let response = requester.send(|to| to.post(endpoint.clone()).json(&message)).await?;
            match response.status() {
                status if status.is_success() => Ok(()),
                StatusCode::NOT_FOUND => Err(SendFailure::session_gone().into()),
                _ => Err(SendFailure::of_response(response, None).await.into()),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            match self.events.as_mut()?.next().await? {
                Ok(mut event) => match events::take_message(&self.inbox, &mut event, self.form) {
                    Some(message) => return Some(message),
                    None => tokio::task::consume_budget().await,
                },
                Err(error) => {
                    if events::is_too_large(&error) {
                        let _ = self.violation.set(format!("was left: {}", inbox::too_large()));
                    }
                    return None;
                }
            }
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        self.events = None;
        Ok(())
    }
}
