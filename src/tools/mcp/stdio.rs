//! JSON-RPC over a server's standard streams, one message a line.
//!
//! rmcp's own transport reads each result into its types, which drops what they do not know.
//! This one hands results over as they were written, and skips what is not the protocol.

use std::borrow::Cow;
use std::io;
use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, CustomResult, ErrorData, RequestId,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::MAX_REPLY_BYTES;
use super::log::Log;
use super::outbox::Outbox;
use crate::base::json;

/// Why the transport hung up on a server, if it did.
pub(super) type Violation = Arc<OnceLock<String>>;

pub(super) struct Pipes {
    /// `None` once it is closed.
    outbox: Option<Outbox>,
    stdout: BufReader<ChildStdout>,
    /// Outlives one `receive`, since rmcp drops that future whenever it has something to send.
    line: Vec<u8>,
    /// The one result that rmcp reads itself is the handshake's.
    in_handshake: bool,
    log: Log,
    violation: Violation,
}

/// As much of a message as routes it.
#[derive(Deserialize)]
struct Envelope<T> {
    id: Option<RequestId>,
    method: Option<String>,
    result: Option<T>,
    error: Option<T>,
}

impl Pipes {
    pub(super) fn new(
        stdin: ChildStdin,
        stdout: ChildStdout,
        log: Log,
        violation: Violation,
    ) -> Self {
        Self {
            outbox: Some(Outbox::new(stdin)),
            stdout: BufReader::with_capacity(64 * 1024, stdout),
            line: Vec::new(),
            in_handshake: true,
            log,
            violation,
        }
    }

    fn write(&mut self, message: ClientJsonRpcMessage) -> io::Result<()> {
        if let ClientJsonRpcMessage::Request(sent) = &message {
            self.in_handshake = matches!(
                sent.request,
                ClientRequest::InitializeRequest(_) | ClientRequest::DiscoverRequest(_)
            );
        }
        let outbox = self.outbox.as_mut().ok_or_else(|| io::Error::other("it was closed"))?;
        outbox.send(encode(message)?)
    }

    /// The next line, or `None` at the end of the output.
    async fn read_line(&mut self) -> Result<Option<Vec<u8>>, String> {
        let room = MAX_REPLY_BYTES + 1 - self.line.len();
        let read = (&mut self.stdout).take(room as u64).read_until(b'\n', &mut self.line).await;
        if self.line.len() > MAX_REPLY_BYTES {
            return Err(format!("wrote a line of over {} MiB", MAX_REPLY_BYTES >> 20));
        }
        Ok((read.is_ok() && !self.line.is_empty()).then(|| std::mem::take(&mut self.line)))
    }

    /// The message on a line, or `None` if it holds nothing for the client.
    fn decode(&self, line: &[u8]) -> Result<Option<ServerJsonRpcMessage>, String> {
        // The strict check is several times quicker.
        let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::from);
        let text = text.trim_start_matches('\u{feff}').trim();
        let parse = || {
            json::check_parsed_size(line, json::MAX_PARSED_BYTES)
                .map_err(|it| format!("it {it}"))?;
            serde_json::from_str(text).map_err(|cause| cause.to_string())
        };
        let message = match text.starts_with('{').then(parse) {
            Some(Ok(envelope)) => self.route(envelope, text),
            Some(Err(cause)) if text.contains("\"jsonrpc\"") => return unreadable(text, &cause),
            _ => None,
        };
        if message.is_none() && !text.contains("\"jsonrpc\"") {
            self.log.append(line);
        }
        Ok(message)
    }

    fn route(&self, envelope: Envelope<Value>, text: &str) -> Option<ServerJsonRpcMessage> {
        match envelope {
            Envelope { id: None, method: Some(method), .. }
                if method != "notifications/tools/list_changed" =>
            {
                None
            }
            Envelope { method: Some(_), .. } => serde_json::from_str(text).ok(),
            Envelope { id, error: Some(error), .. } => {
                let error = ErrorData::deserialize(&error)
                    .unwrap_or_else(|_| ErrorData::internal_error(error.to_string(), None));
                Some(ServerJsonRpcMessage::error(error, id))
            }
            Envelope { id: Some(_), .. } if self.in_handshake => serde_json::from_str(text).ok(),
            Envelope { id: Some(id), result: Some(result), .. } => {
                Some(match json::check(text.as_bytes()) {
                    Ok(()) => ServerJsonRpcMessage::response(
                        ServerResult::CustomResult(CustomResult(result)),
                        id,
                    ),
                    Err(fault) => failure(id, format!("the reply {fault}")),
                })
            }
            Envelope { id: Some(id), .. } if text.contains("\"jsonrpc\"") => {
                Some(failure(id, "the reply has neither a result nor an error".into()))
            }
            Envelope { .. } => None,
        }
    }
}

/// Some call waits for a reply that cannot be read. Fails that call if the id can be made out,
/// and otherwise the connection.
fn unreadable(text: &str, cause: &str) -> Result<Option<ServerJsonRpcMessage>, String> {
    match serde_json::from_str::<Envelope<IgnoredAny>>(text) {
        Ok(Envelope { id: Some(id), method: None, .. }) => {
            Ok(Some(failure(id, format!("the reply cannot be read: {cause}"))))
        }
        Ok(_) => Ok(None),
        Err(_) => Err(format!("wrote a message that is not valid JSON ({cause})")),
    }
}

fn failure(id: RequestId, cause: String) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::internal_error(cause, None), Some(id))
}

/// A message as a line. A call is written here, since rmcp would first copy its arguments.
fn encode(mut message: ClientJsonRpcMessage) -> serde_json::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Call<'a> {
        jsonrpc: &'a str,
        id: &'a RequestId,
        method: &'a str,
        params: &'a CallToolRequestParams,
    }
    let mut line = Vec::with_capacity(256);
    if let ClientJsonRpcMessage::Request(sent) = &mut message
        && let ClientRequest::CallToolRequest(call) = &mut sent.request
    {
        call.params.meta = call.extensions.remove();
        let call =
            Call { jsonrpc: "2.0", id: &sent.id, method: "tools/call", params: &call.params };
        serde_json::to_writer(&mut line, &call)?;
    } else {
        serde_json::to_writer(&mut line, &message)?;
    }
    line.push(b'\n');
    Ok(line)
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.write(message))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = match self.read_line().await.transpose()? {
                Ok(line) => self.decode(&line),
                Err(violation) => Err(violation),
            };
            match message {
                Ok(Some(message)) => return Some(message),
                Ok(None) => tokio::task::consume_budget().await,
                Err(violation) => {
                    let _ = self.violation.set(violation);
                    return None;
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outbox = None;
        Ok(())
    }
}
