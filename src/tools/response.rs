//! `Response`: all that a tool hands back to the gate.

use serde_json::value::RawValue;

use super::reply::{Reply, encode};
use super::secrets::Secrets;
use super::{Answer, ToolError, ToolErrorKind};
use crate::base::json;
use crate::{CallStatus, Diagnostic, Effect};

/// The most that a reply may take once it is parsed for faults.
const MAX_FAULTED_BYTES: u64 = 256 << 20;
const OK: &str = r#"{"ok":"#;

/// A tool's answer, and what the report should say about it.
pub(crate) struct Response {
    body: Body,
    /// The guest never sees these. They are recorded with the reply, so a resume has them too.
    pub warnings: Vec<Diagnostic>,
}

enum Body {
    Parsed(Answer),
    /// The text of `{"ok": …}`. Parsed, it could take a hundred times as much.
    Unparsed(Box<RawValue>),
}

/// A response as the journal keeps it.
pub(super) struct EncodedResponse {
    pub status: CallStatus,
    pub reply: Box<RawValue>,
    pub warnings: Vec<Diagnostic>,
    pub error_kind: Option<ToolErrorKind>,
}

impl From<Answer> for Response {
    fn from(mut answer: Answer) -> Self {
        let warnings = answer.as_mut().err().map(|error| std::mem::take(&mut error.warnings));
        Self { body: Body::Parsed(answer), warnings: warnings.unwrap_or_default() }
    }
}

impl Response {
    /// A value of about `length` bytes, which `write` gives as JSON on one line that has passed
    /// [`json::check`].
    pub fn unparsed(
        length: usize,
        write: impl FnOnce(&mut Vec<u8>) -> serde_json::Result<()>,
    ) -> serde_json::Result<Self> {
        let mut reply = Vec::with_capacity(length + OK.len() + 1);
        reply.extend_from_slice(OK.as_bytes());
        write(&mut reply)?;
        reply.push(b'}');
        let reply = String::from_utf8(reply).map_err(serde::de::Error::custom)?;
        Ok(Self { body: Body::Unparsed(RawValue::from_string(reply)?), warnings: Vec::new() })
    }

    pub(super) fn error(&mut self) -> Option<&mut ToolError> {
        match &mut self.body {
            Body::Parsed(answer) => answer.as_mut().err(),
            Body::Unparsed(_) => None,
        }
    }

    /// A copy of its value, unless it is an error or longer than `most` bytes.
    #[cfg(feature = "mcp")]
    pub(super) fn small_value(&self, most: usize) -> Option<serde_json::Value> {
        match &self.body {
            Body::Parsed(Ok(value)) if value.as_str().is_none_or(|text| text.len() <= most) => {
                Some(value.clone())
            }
            Body::Unparsed(reply) if reply.get().len() <= most => {
                match json::parse_bounded::<Reply>(reply.get(), 0) {
                    Ok(Reply::Ok(value)) => Some(value),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Takes an embedder's secrets out of what `tool` answered.
    pub(super) fn redact(&mut self, secrets: &Secrets, tool: &str) {
        let mut redactor = secrets.redactor();
        match &mut self.body {
            Body::Parsed(Ok(value)) if !json::is_too_deep(value) => redactor.value(value),
            // It is refused when it is encoded.
            Body::Parsed(Ok(_)) => {}
            Body::Parsed(Err(error)) => {
                redactor.text(&mut error.message);
                if let ToolErrorKind::Other(kind) = &mut error.kind {
                    redactor.text(kind);
                }
                if let Some(data) = error.data.as_mut().filter(|data| !json::is_too_deep(data)) {
                    redactor.value(data);
                }
            }
            Body::Unparsed(reply) => {
                let text = reply.get();
                self.body = match Self::unparsed(text.len(), |out| {
                    redactor.copy_json(&text[OK.len()..text.len() - 1], out)
                }) {
                    Ok(clean) => clean.body,
                    Err(error) => Body::Parsed(Err(error.into())),
                };
            }
        }
        self.warnings.iter_mut().for_each(|warning| redactor.text(&mut warning.message));
        let remedy = |_: &str| "have the tool leave it out".into();
        self.warnings.extend(redactor.warnings(&format_args!("a reply of `{tool}`"), remedy));
    }

    /// The answer as a value, for faults to change.
    pub(super) fn parse(&mut self) -> &mut Answer {
        loop {
            match self.body {
                Body::Parsed(ref mut answer) => return answer,
                Body::Unparsed(ref reply) => self.body = Body::Parsed(parse_for_faults(reply)),
            }
        }
    }

    /// Writes it as the guest will read it. `effect` is that of a call that was sent.
    pub(super) fn encode(self, effect: Effect) -> EncodedResponse {
        let ((status, reply), error_kind) = match self.body {
            Body::Parsed(answer) => (encode(&answer, effect), answer.err().map(|error| error.kind)),
            Body::Unparsed(reply) => ((CallStatus::Ok, reply), None),
        };
        EncodedResponse { status, reply, warnings: self.warnings, error_kind }
    }
}

fn parse_for_faults(reply: &RawValue) -> Answer {
    match json::parse_bounded(reply.get(), MAX_FAULTED_BYTES) {
        Ok(Reply::Ok(value)) => Ok(value),
        Ok(Reply::Error(error)) => Err(error),
        Err(fault) => {
            let message = format!("faults cannot be injected into the result, which {fault}");
            Err(ToolError::failed(message).maybe_applied())
        }
    }
}
