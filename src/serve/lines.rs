//! Messages as lines. One that cannot be read is answered with the cause, where rmcp's own reader
//! would leave the client waiting.

use std::io;

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;

use tokio::io::{AsyncBufReadExt, BufReader, Empty};
use tokio::task::JoinHandle;

use crate::base::outline::Outline;
use crate::base::text::BOM;
use crate::base::units::show_size;

/// As deep as serde_json reads.
const MAX_DEPTH: usize = 127;

/// rmcp drops a `receive` whenever it has something else to do, so all progress is kept here.
pub(super) struct Lines {
    input: BufReader<StdioReader>,
    output: AsyncRwTransport<RoleServer, Empty, StdioWriter>,
    most: usize,
    line: Vec<u8>,
    /// Takes the place of `line` once that is too long to keep.
    overflow: Option<Outline>,
    /// Awaited before more is read, so that refusals do not pile up.
    refusal: Option<JoinHandle<io::Result<()>>>,
}

impl Lines {
    /// Standard input and output, for lines of at `most` so many bytes.
    pub fn new(most: usize) -> Self {
        let (input, output) = stdio_pipes();
        Self {
            input: BufReader::new(input),
            output: AsyncRwTransport::new_server(tokio::io::empty(), output),
            most,
            line: Vec::new(),
            overflow: None,
            refusal: None,
        }
    }

    /// Reads up to the end of a line, unless the input ends first.
    async fn fill(&mut self) -> Option<()> {
        loop {
            let ready = self.input.fill_buf().await.ok().filter(|ready| !ready.is_empty())?;
            let end = ready.iter().position(|&byte| byte == b'\n');
            let part = &ready[..end.unwrap_or(ready.len())];
            if self.overflow.is_none() && self.line.len() + part.len() > self.most {
                self.overflow = Some(Outline::of(&std::mem::take(&mut self.line)));
            }
            match &mut self.overflow {
                Some(outline) => outline.add(part),
                None => self.line.extend_from_slice(part),
            }
            let used = part.len() + usize::from(end.is_some());
            self.input.consume(used);
            if end.is_some() {
                return Some(());
            }
        }
    }

    /// Tells whoever waits. If the message was an answer, that is the server itself.
    fn refuse(&mut self, outline: &Outline, error: ErrorData) -> Option<ClientJsonRpcMessage> {
        let fields = outline.fields();
        let (id, has) =
            (RequestId::deserialize(&fields["id"]).ok(), |key| fields.get(key).is_some());
        if has("result") || has("error") {
            return id.map(|id| JsonRpcMessage::error(error, Some(id)));
        }
        let is_notification = has("method") && !has("id") && outline.depth == 0;
        if !is_notification {
            self.refusal = Some(tokio::spawn(self.output.send(JsonRpcMessage::error(error, id))));
        }
        None
    }

    fn take_message(&mut self) -> Option<ClientJsonRpcMessage> {
        if let Some(outline) = self.overflow.take() {
            let most = show_size(self.most as u64);
            let why = format!("a message may hold at most {most}; the operator sets --max-body");
            return self.refuse(&outline, ErrorData::invalid_request(why, None));
        }
        let line = std::mem::take(&mut self.line);
        let line = line.strip_prefix(BOM).unwrap_or(&line).trim_ascii();
        let cause = match serde_json::from_slice(line) {
            Ok(message) => return Some(message),
            Err(_) if line.is_empty() => return None,
            Err(cause) => cause,
        };
        let outline = Outline::of(line);
        let error = if outline.deepest > MAX_DEPTH {
            let why = format!("a message may be nested at most {MAX_DEPTH} deep");
            ErrorData::invalid_request(why, None)
        } else if cause.is_data() {
            ErrorData::invalid_request("this is JSON, but not one JSON-RPC 2.0 message", None)
        } else {
            ErrorData::parse_error(format!("this line is not JSON: {cause}"), None)
        };
        self.refuse(&outline, error)
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusal) = &mut self.refusal {
                let sent = refusal.await;
                self.refusal = None;
                sent.ok()?.ok()?;
            }
            self.fill().await?;
            if let Some(message) = self.take_message() {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
