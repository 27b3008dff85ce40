//! Reading a response as a stream of server-sent events.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use rmcp::model::ServerJsonRpcMessage;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use sse_stream::{Sse, SseStream};

use super::MAX_REPLY_BYTES;
use super::inbox::{self, Envelope, Inbox, ResultForm};

pub(super) const MEDIA_TYPE: &str = "text/event-stream";

pub(super) fn is_stream(response: &Response) -> bool {
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = media_type.unwrap_or_default().trim().to_ascii_lowercase();
    response.status().is_success() && media_type.starts_with(MEDIA_TYPE)
}

/// The events of a response. One that is too large is an error that [`is_too_large`].
pub(super) fn read(response: Response) -> BoxedSseResponse {
    let event_bytes = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&event_bytes);
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        if counted.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > MAX_REPLY_BYTES {
            return Err(io::Error::from(io::ErrorKind::FileTooLarge));
        }
        Ok(chunk)
    });
    let events = SseStream::from_bytes_stream(chunks);
    events.inspect(move |_| event_bytes.store(0, Ordering::Relaxed)).boxed()
}

pub(super) fn is_too_large(error: &sse_stream::Error) -> bool {
    matches!(error, sse_stream::Error::Body(cause)
        if cause.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::FileTooLarge))
}

/// Takes the message out of an event, and gives what rmcp is to see of it.
pub(super) fn take_message(
    inbox: &Inbox,
    event: &mut Sse,
    form: ResultForm,
) -> Option<ServerJsonRpcMessage> {
    let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
    let text = inbox::to_text(event.data.take().filter(|_| is_message)?.into_bytes());
    inbox.accept(Envelope::read(&text).ok()?, text, form)
}
