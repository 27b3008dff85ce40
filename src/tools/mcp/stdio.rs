//! JSON-RPC over a server's standard streams, one message a line.
//!
//! rmcp's own transport reads each result into its types, which drops what they do not know.
//! This one hands results over as they were written, and skips what is not the protocol.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomResult, ErrorData, RequestId, ServerJsonRpcMessage,
    ServerResult,
};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;

use super::MAX_REPLY_BYTES;
use super::process::Log;
use crate::json;

/// Bytes that may wait for a server that does not read its input.
const MAX_BACKLOG: usize = 256 << 20;

/// Why the transport hung up on a server, if it did.
pub(super) type Violation = Arc<OnceLock<String>>;

pub(super) struct Pipes {
    /// A queue, so that a cancellation cannot overtake its call.
    outgoing: Option<mpsc::UnboundedSender<Vec<u8>>>,
    backlog: Arc<AtomicUsize>,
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
        let (outgoing, queue) = mpsc::unbounded_channel();
        let backlog = Arc::new(AtomicUsize::new(0));
        tokio::spawn(write_lines(stdin, queue, backlog.clone()));
        Self {
            outgoing: Some(outgoing),
            backlog,
            stdout: BufReader::with_capacity(64 * 1024, stdout),
            line: Vec::new(),
            in_handshake: true,
            log,
            violation,
        }
    }

    fn enqueue(&mut self, message: &ClientJsonRpcMessage) -> io::Result<()> {
        if let ClientJsonRpcMessage::Request(sent) = message {
            self.in_handshake = matches!(
                sent.request,
                ClientRequest::InitializeRequest(_) | ClientRequest::DiscoverRequest(_)
            );
        }
        if self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG {
            return Err(io::Error::other("it has stopped reading its input"));
        }
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.backlog.fetch_add(line.len(), Ordering::Relaxed);
        let queued = self.outgoing.as_ref().and_then(|queue| queue.send(line).ok());
        queued.ok_or_else(|| io::Error::other("it has closed its input"))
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
        let text = String::from_utf8_lossy(line);
        let text = text.trim_start_matches('\u{feff}').trim();
        let message = match text.starts_with('{').then(|| serde_json::from_str(text)) {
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
fn unreadable(
    text: &str,
    cause: &serde_json::Error,
) -> Result<Option<ServerJsonRpcMessage>, String> {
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

async fn write_lines(
    mut stdin: ChildStdin,
    mut queue: mpsc::UnboundedReceiver<Vec<u8>>,
    backlog: Arc<AtomicUsize>,
) {
    while let Some(line) = queue.recv().await
        && stdin.write_all(&line).await.is_ok()
    {
        backlog.fetch_sub(line.len(), Ordering::Relaxed);
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.enqueue(&message))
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
        self.outgoing = None;
        Ok(())
    }
}
