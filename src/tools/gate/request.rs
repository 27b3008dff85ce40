//! What a guest sends to the gate, and what it gets back.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Limits;
use crate::base::json;
use crate::base::outcome::Stop;
use crate::base::text::clip;

const MAX_NAME_BYTES: usize = 256;

/// One call, parsed. One that cannot be parsed is still counted, recorded and answered.
pub(super) struct Request {
    pub seq: u64,
    pub tool: Arc<str>,
    /// The arguments, or what is wrong with the request.
    pub args: Result<Value, String>,
    /// The arguments written out again, so that the record shows what the tool is given and not a
    /// text, such as one with a key twice, that could be read another way.
    pub recorded: Box<RawValue>,
    pub raw: bool,
}

/// The text of each request in a message.
pub(super) enum Message<'a> {
    Single([&'a [u8]; 1]),
    Batch(Vec<&'a [u8]>),
}

impl<'a> Message<'a> {
    pub fn split(bytes: &'a [u8]) -> Self {
        let is_array = bytes.trim_ascii_start().starts_with(b"[");
        match is_array.then(|| serde_json::from_slice::<Vec<&RawValue>>(bytes)) {
            Some(Ok(items)) => Self::Batch(items.into_iter().map(|i| i.get().as_bytes()).collect()),
            _ => Self::Single([bytes]),
        }
    }

    pub fn requests(&self) -> &[&'a [u8]] {
        match self {
            Self::Single(request) => request,
            Self::Batch(requests) => requests,
        }
    }
}

impl Request {
    pub fn parse(seq: u64, bytes: &[u8]) -> Self {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Envelope<'a> {
            #[serde(borrow)]
            tool: Cow<'a, str>,
            #[serde(borrow, default, deserialize_with = "even_null")]
            args: Option<&'a RawValue>,
            #[serde(default)]
            raw: bool,
        }
        let envelope = if bytes.trim_ascii_start().starts_with(b"{") {
            serde_json::from_slice::<Envelope<'_>>(bytes).map_err(|error| error.to_string())
        } else {
            Err("the request is no JSON object".to_owned())
        };
        let (tool, args, raw) = match envelope {
            Ok(Envelope { tool, .. }) if tool.len() > MAX_NAME_BYTES => {
                let fault = format!("a tool's name has at most {MAX_NAME_BYTES} bytes");
                (clip(&tool, 64).into(), Err(fault), false)
            }
            Ok(Envelope { tool, args, raw }) => {
                let args = json::parse(args.map_or("{}", RawValue::get).as_bytes());
                (tool.into(), args.map_err(|fault| format!("`args` {fault}")), raw)
            }
            Err(fault) => {
                let (shape, fault) = (r#"{"tool": "name", "args": {…}}"#, clip(&fault, 200));
                (Arc::default(), Err(format!("a request is {shape}: {fault}")), false)
            }
        };
        let recorded = json::raw(args.as_ref().unwrap_or(&Value::Null));
        Self { seq, tool, args, recorded, raw }
    }
}

fn even_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<&'de RawValue>, D::Error> {
    <&RawValue>::deserialize(from).map(Some)
}

/// The replies to one message, as they come in.
#[derive(Default)]
pub(super) struct Replies {
    first_seq: u64,
    slots: Vec<Option<Box<RawValue>>>,
    missing: usize,
    bytes: usize,
}

impl Replies {
    pub fn new(first_seq: u64, count: usize) -> Self {
        Self { first_seq, slots: vec![None; count], missing: count, bytes: 0 }
    }

    /// Keeps a reply. All those of a batch count as one message.
    pub fn put(&mut self, seq: u64, reply: Box<RawValue>, limits: &Limits) -> Result<(), Stop> {
        self.bytes += reply.get().len();
        limits.check_message("the reply", self.bytes)?;
        self.slots[(seq - self.first_seq) as usize] = Some(reply);
        self.missing -= 1;
        Ok(())
    }

    pub fn is_complete(&self) -> bool {
        self.missing == 0
    }

    pub fn join(mut self, message: &Message<'_>) -> Vec<u8> {
        let joined = match message {
            Message::Single(_) => self.slots.pop().flatten().unwrap_or_default(),
            Message::Batch(_) => json::raw(&self.slots),
        };
        Box::<str>::from(joined).into_boxed_bytes().into_vec()
    }
}
