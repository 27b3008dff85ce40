//! JSON-RPC over a server's standard streams, one message a line.
//!
//! Unlike rmcp's own transport, it skips what is not the protocol, and a reply that cannot be read
//! fails only its own call.

use std::io;
use std::sync::{Arc, Mutex, OnceLock};

use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, ClientNotification, ClientRequest, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;

use super::MAX_REPLY_BYTES;
use super::inbox::{self, Envelope, Inbox, ResultForm};
use super::log::OutputTail;
use super::outbox::{LineKind, Outbox};
use crate::base::outline::Outline;
use crate::base::sync::lock;

const BUFFER_BYTES: usize = 64 << 10;

/// Why the transport hung up on a server, if it did.
pub(super) type Violation = Arc<OnceLock<String>>;

/// A message for rmcp, if there is one, or why the connection cannot go on.
type Decoded = Result<Option<ServerJsonRpcMessage>, String>;

pub(super) struct Pipes {
    /// `None` once it is closed.
    outbox: Option<Arc<Mutex<Outbox>>>,
    inbox: Inbox,
    stdout: BufReader<ChildStdout>,
    /// These two outlive one `receive`, since rmcp drops that future whenever it has something to
    /// send. Of a line that is too long only the outline is kept, which holds its id.
    line: Vec<u8>,
    too_long: Option<Outline>,
    form: ResultForm,
    log: OutputTail,
    violation: Violation,
}

impl Pipes {
    pub(super) fn new(
        outbox: Arc<Mutex<Outbox>>,
        stdout: ChildStdout,
        log: OutputTail,
        violation: Violation,
    ) -> Self {
        Self {
            outbox: Some(outbox),
            inbox: Inbox::default(),
            stdout: BufReader::with_capacity(BUFFER_BYTES, stdout),
            line: Vec::new(),
            too_long: None,
            form: ResultForm::Typed,
            log,
            violation,
        }
    }

    fn write(&mut self, message: ClientJsonRpcMessage) -> io::Result<()> {
        let kind = match &message {
            ClientJsonRpcMessage::Request(sent) => {
                self.form = match sent.request {
                    ClientRequest::InitializeRequest(_) | ClientRequest::DiscoverRequest(_) => {
                        ResultForm::Typed
                    }
                    _ => ResultForm::Untouched,
                };
                self.inbox.expect(&message).map_or(LineKind::Other, LineKind::Call)
            }
            ClientJsonRpcMessage::Notification(sent)
                if matches!(sent.notification, ClientNotification::CancelledNotification(_)) =>
            {
                LineKind::Cancellation
            }
            _ => LineKind::Other,
        };
        let outbox = self.outbox.as_ref().ok_or_else(|| io::Error::other("it was closed"))?;
        lock(outbox).send(encode(message)?, kind)
    }

    /// Reads and decodes the next line. `None` is the end of the output.
    async fn next_line(&mut self) -> Option<Decoded> {
        loop {
            let most = if self.too_long.is_some() { BUFFER_BYTES } else { MAX_REPLY_BYTES };
            let room = (most - self.line.len()) as u64;
            (&mut self.stdout).take(room).read_until(b'\n', &mut self.line).await.ok()?;
            let part = std::mem::take(&mut self.line);
            if part.len() == most && !part.ends_with(b"\n") {
                self.too_long.get_or_insert_default().add(&part);
            } else if let Some(mut outline) = self.too_long.take() {
                outline.add(&part);
                return Some(self.fail_request(&outline, inbox::too_large()));
            } else {
                return (!part.is_empty()).then(|| self.decode(inbox::to_text(part)));
            }
        }
    }

    fn decode(&self, mut line: String) -> Decoded {
        if let Some(message) = within_terminal_codes(&line) {
            line = message.to_owned();
        }
        match line.trim_start().starts_with('{').then(|| Envelope::read(&line)) {
            Some(Ok(envelope)) if envelope.is_message() => {
                return Ok(self.inbox.accept(envelope, line, self.form));
            }
            Some(Err(cause)) if line.contains("\"jsonrpc\"") => {
                let cause = format!("the reply is not valid JSON: {cause}");
                return self.fail_request(&Outline::of(line.as_bytes()), cause);
            }
            _ if line.contains("\"jsonrpc\"") => {}
            _ => self.log.append(line.as_bytes()),
        }
        Ok(None)
    }

    /// A line cannot be read. Fails the request that it answers, or the connection if that could be
    /// any of them.
    fn fail_request(&self, outline: &Outline, cause: String) -> Decoded {
        let fields = outline.fields();
        let has = |key| fields.get(key).is_some();
        if has("method") || !(has("jsonrpc") || has("result") || has("error")) {
            return Ok(None);
        }
        match RequestId::deserialize(&fields["id"]) {
            Ok(id) => Ok(Some(self.inbox.fail(id, cause))),
            Err(_) => Err(format!("sent a reply that names no call, and {cause}")),
        }
    }
}

/// The object in `line`, if a terminal would show nothing else of it. A shell's start-up file sets
/// the window's title so, and a progress bar ends in a carriage return. An object after visible
/// text is not taken for a message, since it may be a log of someone else's.
fn within_terminal_codes(line: &str) -> Option<&str> {
    if line.starts_with('{') && line.trim_end().ends_with('}') {
        return None;
    }
    let start = line.find("{\"").or_else(|| line.find('{'))?;
    let end = start + line[start..].rfind('}')? + 1;
    let is_unseen = |text: &str| strip_ansi_escapes::strip_str(text).trim().is_empty();
    let before = line[..start].rsplit('\r').next()?;
    (is_unseen(before) && is_unseen(&line[end..])).then(|| &line[start..end])
}

/// A message as a line. A call is written here, since rmcp would first copy its arguments.
fn encode(mut message: ClientJsonRpcMessage) -> serde_json::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct CallLine<'a> {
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
            CallLine { jsonrpc: "2.0", id: &sent.id, method: "tools/call", params: &call.params };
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
            match self.next_line().await? {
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
