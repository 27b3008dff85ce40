//! JSON-RPC messages, one a line.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::base::json;
use crate::base::text::clip;
use crate::base::units::show_size;
use crate::{Error, ErrorKind};

/// How long a client may take over its first line, over a long one, or over reading a reply.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// A line of this size always has room. Only so many longer ones are held at once.
const SHORT_LINE: usize = 64 << 10;
const LONG_LINES: usize = 16;

const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;
pub(super) const METHOD_NOT_FOUND: i32 = -32601;
pub(super) const INVALID_PARAMS: i32 = -32602;
pub(super) const SERVER_ERROR: i32 = -32000;

/// HUD's command looks for exactly these words, and then starts the task itself.
pub(super) const NO_TASK: &str = "no task in progress";

#[derive(Deserialize)]
pub(super) struct Message {
    /// `null` if it wants no reply.
    #[serde(default)]
    pub id: Value,
    pub method: String,
    #[serde(default)]
    pub params: Value,
    #[serde(skip)]
    _room: Option<OwnedSemaphorePermit>,
}

/// A JSON-RPC error's code and message.
pub(super) struct Refusal(pub i32, pub String);

pub(super) type Answer = Result<Value, Refusal>;

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = if error.kind() == ErrorKind::Invalid { INVALID_PARAMS } else { SERVER_ERROR };
        Self(code, error.to_string())
    }
}

/// The caps on what all clients send.
#[derive(Clone)]
pub(super) struct LineReader {
    most: usize,
    room: Arc<Semaphore>,
}

impl LineReader {
    pub fn new(most: usize) -> Self {
        Self { most, room: Arc::new(Semaphore::new(LONG_LINES)) }
    }

    /// The next message, unless the input ends or stays `idle`. After a refusal, read no more: a
    /// web page can post any lines to loopback, but only behind HTTP's own.
    pub async fn read(
        &self,
        input: &mut (impl AsyncBufRead + Unpin),
        idle: Duration,
    ) -> Option<Result<Message, Refusal>> {
        let (mut line, mut room) = (Vec::new(), None);
        let short = SHORT_LINE.min(self.most);
        fill(input, &mut line, short, idle).await?;
        if line.len() == short && !line.ends_with(b"\n") {
            let Ok(taken) = Arc::clone(&self.room).try_acquire_owned() else {
                let why = "busy: too many large requests are under way; try again later";
                return Some(Err(Refusal(SERVER_ERROR, why.into())));
            };
            room = Some(taken);
            fill(input, &mut line, self.most + 1 - short, PATIENCE).await?;
        }
        let line = line.strip_suffix(b"\n").unwrap_or(&line);
        if line.len() > self.most {
            let most = show_size(self.most as u64);
            let why = format!("a message may hold at most {most}; the operator sets --max-body");
            return Some(Err(Refusal(INVALID_REQUEST, why)));
        }
        let text = String::from_utf8_lossy(line);
        let message = json::check(line).and_then(|()| json::parse_bounded(&text, 0));
        Some(message.map(|message| Message { _room: room, ..message }).map_err(|fault| {
            Refusal(PARSE_ERROR, format!("a line must be one JSON-RPC request, but this {fault}"))
        }))
    }
}

/// Adds up to `most` bytes of the current line. `None` if none came.
async fn fill(
    input: &mut (impl AsyncBufRead + Unpin),
    line: &mut Vec<u8>,
    most: usize,
    time: Duration,
) -> Option<()> {
    let read = timeout(time, input.take(most as u64).read_until(b'\n', line)).await;
    (read.ok()?.ok()? > 0).then_some(())
}

/// Answers a message. An error starts with the step that failed. `None` if the client is gone.
pub(super) async fn reply(
    output: &mut (impl AsyncWrite + Unpin),
    to: &Message,
    answer: Answer,
) -> Option<()> {
    match answer {
        _ if to.id.is_null() => Some(()),
        Ok(result) => {
            send(output, json!({ "jsonrpc": "2.0", "id": to.id, "result": result })).await
        }
        Err(refusal) if refusal.1 == NO_TASK => refuse(output, &to.id, refusal).await,
        Err(Refusal(code, why)) => {
            let step = clip(&to.method, 80);
            refuse(output, &to.id, Refusal(code, format!("{step}: {why}"))).await
        }
    }
}

pub(super) async fn refuse(
    output: &mut (impl AsyncWrite + Unpin),
    id: &Value,
    Refusal(code, message): Refusal,
) -> Option<()> {
    let error = json!({ "code": code, "message": message });
    send(output, json!({ "jsonrpc": "2.0", "id": id, "error": error })).await
}

async fn send(output: &mut (impl AsyncWrite + Unpin), message: Value) -> Option<()> {
    timeout(PATIENCE, output.write_all(format!("{message}\n").as_bytes())).await.ok()?.ok()
}
