//! Sorting what a server sends, on either transport.
//!
//! rmcp would parse each reply into a tree, which takes up to a hundred times its size and drops
//! what rmcp does not know. So the reply to a call goes round it, as text, and rmcp gets an empty one.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use rmcp::model::{
    ClientJsonRpcMessage, CustomResult, ErrorData, GetExtensions, RequestId, ServerJsonRpcMessage,
    ServerResult,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{MAX_LIST_PARSED_BYTES, MAX_REPLY_BYTES, greeting};
use crate::base::json;
use crate::base::sync::lock;

const MAX_ID_BYTES: usize = 1024;
const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

/// What came of a call.
pub(super) enum RawReply {
    /// The JSON text of its `result`.
    Result(String),
    /// The JSON text of its `error`.
    Error(String),
    /// Why its reply cannot be read.
    Unreadable(String),
    /// The server was ended before it read the call.
    NeverRead,
}

/// Where a call gets its reply.
#[derive(Default)]
pub(super) struct ReplySlot(Arc<Mutex<Option<RawReply>>>);

/// The way to a [`ReplySlot`]. It travels with the request, and keeps no abandoned reply alive.
#[derive(Clone)]
pub(super) struct ReplyAddress(Weak<Mutex<Option<RawReply>>>);

impl ReplySlot {
    pub(super) fn address(&self) -> ReplyAddress {
        ReplyAddress(Arc::downgrade(&self.0))
    }

    pub(super) fn take(&self) -> Option<RawReply> {
        lock(&self.0).take()
    }
}

impl ReplyAddress {
    pub(super) fn is_awaited(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub(super) fn deliver(&self, reply: RawReply) {
        if let Some(slot) = self.0.upgrade() {
            lock(&slot).get_or_insert(reply);
        }
    }
}

/// As much of a message as routes it. The ranges are of the message's text.
pub(super) struct Envelope {
    pub(super) id: Option<RequestId>,
    pub(super) method: Option<String>,
    pub(super) error: Option<Range<usize>>,
    result: Option<Range<usize>>,
    is_json_rpc: bool,
}

impl Envelope {
    pub(super) fn read(text: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            jsonrpc: Option<IgnoredAny>,
            method: Option<String>,
            #[serde(borrow)]
            id: Option<&'a RawValue>,
            #[serde(borrow)]
            result: Option<&'a RawValue>,
            #[serde(borrow)]
            error: Option<&'a RawValue>,
        }
        let fields: Fields<'_> = serde_json::from_str(text)?;
        let range = |part: &RawValue| {
            let start = part.get().as_ptr().addr() - text.as_ptr().addr();
            start..start + part.get().len()
        };
        let id = fields.id.map(RawValue::get).filter(|id| id.len() <= MAX_ID_BYTES);
        Ok(Self {
            id: id.and_then(|id| serde_json::from_str(id).ok()),
            method: fields.method,
            error: fields.error.map(range),
            result: fields.result.map(range),
            is_json_rpc: fields.jsonrpc.is_some(),
        })
    }

    /// Whether it is the protocol at all, and not a line of a server's log.
    pub(super) fn is_message(&self) -> bool {
        self.is_json_rpc
            || self.id.is_some()
                && (self.method.is_some() || self.result.is_some() || self.error.is_some())
    }

    pub(super) fn answers(&self, request: &RequestId) -> bool {
        // Some servers send a number back as a string.
        self.method.is_none()
            && self.id.as_ref().is_some_and(|id| id.to_string() == request.to_string())
    }
}

/// How rmcp gets a result that is not a call's.
#[derive(Clone, Copy)]
pub(super) enum ResultForm {
    /// In its own types, which it needs for the handshake and for the headers of HTTP.
    Typed,
    Untouched,
}

/// The calls of one connection that wait for a reply, by their ids as text.
#[derive(Clone, Default)]
pub(super) struct Inbox(Arc<Mutex<HashMap<String, (RequestId, ReplyAddress)>>>);

impl Inbox {
    /// Takes note of a message that is about to be sent, if it is a call.
    pub(super) fn expect(&self, message: &ClientJsonRpcMessage) -> Option<ReplyAddress> {
        let ClientJsonRpcMessage::Request(sent) = message else { return None };
        let address = sent.request.extensions().get::<ReplyAddress>()?;
        let mut awaited = lock(&self.0);
        // A cancelled call may never be answered.
        if awaited.len() == awaited.capacity() {
            awaited.retain(|_, (_, address)| address.is_awaited());
        }
        awaited.insert(sent.id.to_string(), (sent.id.clone(), address.clone()));
        Some(address.clone())
    }

    /// Delivers a call's reply, and gives what rmcp is to see of the message, if anything.
    pub(super) fn accept(
        &self,
        envelope: Envelope,
        mut text: String,
        form: ResultForm,
    ) -> Option<ServerJsonRpcMessage> {
        json::mend_surrogates(&mut text);
        let Envelope { id, method, error, result, .. } = envelope;
        if let Some(method) = method {
            let is_wanted = id.is_some() || method == TOOLS_CHANGED;
            return is_wanted.then(|| json::parse_bounded(&text, 0).ok())?;
        }
        if let Some((id, address)) = id.as_ref().and_then(|id| self.remove(id)) {
            address.deliver(match (error, result) {
                (Some(error), _) => RawReply::Error(cut(text, error)),
                (None, Some(result)) => RawReply::Result(cut(text, result)),
                (None, None) => RawReply::Unreadable(NEITHER.into()),
            });
            return Some(empty_reply(id));
        }
        if let Some(error) = error {
            return Some(ServerJsonRpcMessage::error(read_error(&text[error]), id));
        }
        let id = id?;
        let Some(result) = result else { return Some(self.fail(id, NEITHER.into())) };
        let message = json::parse_bounded(&text[result], MAX_LIST_PARSED_BYTES).map(|mut value| {
            let typed = match form {
                ResultForm::Typed => {
                    greeting::mend(&mut value);
                    ServerResult::deserialize(&value).ok()
                }
                ResultForm::Untouched => None,
            };
            let result = typed.unwrap_or(ServerResult::CustomResult(CustomResult(value)));
            ServerJsonRpcMessage::response(result, id.clone())
        });
        Some(message.unwrap_or_else(|fault| self.fail(id, format!("the reply {fault}"))))
    }

    /// Fails one request, whose reply cannot be read, and no other.
    pub(super) fn fail(&self, id: RequestId, cause: String) -> ServerJsonRpcMessage {
        match self.remove(&id) {
            Some((id, address)) => {
                address.deliver(RawReply::Unreadable(cause));
                empty_reply(id)
            }
            None => ServerJsonRpcMessage::error(ErrorData::internal_error(cause, None), Some(id)),
        }
    }

    fn remove(&self, id: &RequestId) -> Option<(RequestId, ReplyAddress)> {
        lock(&self.0).remove(&id.to_string())
    }
}

const NEITHER: &str = "the reply has neither a result nor an error";

pub(super) fn too_large() -> String {
    format!("the reply is over {} MiB; ask for less at once", MAX_REPLY_BYTES >> 20)
}

/// A message's bytes as text, with no copy if they are UTF-8.
pub(super) fn to_text(bytes: Vec<u8>) -> String {
    let mut text = String::from_utf8(bytes)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned());
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    text
}

/// A JSON-RPC error. One of another shape is quoted, and one too large to hold is described.
pub(super) fn read_error(text: &str) -> ErrorData {
    match json::parse_bounded::<serde_json::Value>(text, 0) {
        Ok(error) => ErrorData::deserialize(&error)
            .unwrap_or_else(|_| ErrorData::internal_error(error.to_string(), None)),
        Err(fault) => ErrorData::internal_error(format!("the server's error {fault}"), None),
    }
}

fn cut(mut text: String, part: Range<usize>) -> String {
    text.truncate(part.end);
    text.drain(..part.start);
    text
}

fn empty_reply(id: RequestId) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::response(ServerResult::empty(()), id)
}
