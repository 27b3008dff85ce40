//! Calling tools, one at a time or in a batch.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{CallId, ToolError, ToolErrorKind, codec, host};

/// Calls a tool and reads its value as a `T`.
///
/// ```
/// use strategy_sdk::{ToolErrorKind, Value, call, json};
///
/// let pair: (u32, String) = call("echo", json!([7, "seven"]))?;
/// assert_eq!(pair.0, 7);
///
/// let error = call::<Value>("crm.ping", json!({})).unwrap_err();
/// assert_eq!(error.kind, ToolErrorKind::UnknownTool);
/// # Ok::<(), strategy_sdk::Error>(())
/// ```
pub fn call<T: DeserializeOwned>(tool: &str, args: impl Serialize) -> Result<T, ToolError> {
    Request::new(tool, args).send()
}

/// Makes several calls at once. The results come in the order of the requests, and each call
/// succeeds or fails alone. To mix types of value, ask for [`Value`](crate::Value).
///
/// ```
/// use strategy_sdk::{Request, batch};
///
/// let replies = batch::<u32>((1..=3).map(|n| Request::new("echo", n * n)));
/// let squares: Vec<u32> = replies.into_iter().collect::<Result<_, _>>()?;
/// assert_eq!(squares, [1, 4, 9]);
/// # Ok::<(), strategy_sdk::Error>(())
/// ```
pub fn batch<T: DeserializeOwned>(
    requests: impl IntoIterator<Item = Request>,
) -> Vec<Result<T, ToolError>> {
    let requests: Vec<Request> = requests.into_iter().collect();
    let messages: Vec<Message> = requests.iter().filter_map(|r| r.message().ok()).collect();
    let json = if messages.is_empty() { b"[]".to_vec() } else { exchange(&messages) };
    let mut replies = parse::<Vec<Reply>>(&json).into_iter();
    requests
        .iter()
        .map(|request| {
            // A request that could not be written was not sent, and has no reply.
            request.message()?;
            read_reply(
                &request.tool,
                replies.next().expect("the host answers every request of a batch"),
            )
        })
        .collect()
}

/// A call that has not been made yet: part of a [`batch`], or one with options.
#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    tool: String,
    args: Result<Box<RawValue>, String>,
    raw: bool,
}

impl Request {
    /// A call to `tool`. If JSON cannot hold `args`, it will fail as [`ToolErrorKind::InvalidArgs`].
    pub fn new(tool: impl Into<String>, args: impl Serialize) -> Self {
        Self { tool: tool.into(), args: codec::encode(&args), raw: false }
    }

    /// Asks for an MCP tool's whole result, untouched, in place of its value.
    pub fn raw(self) -> Self {
        Self { raw: true, ..self }
    }

    /// Makes the call and reads its value as a `T`.
    pub fn send<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        read_reply(&self.tool, parse(&exchange(&self.message()?)))
    }

    /// Starts the call, as [`start`](crate::start) does.
    pub fn start(&self) -> Result<CallId, ToolError> {
        Ok(CallId::start(&self.tool, &encode(&self.message()?)))
    }

    fn message(&self) -> Result<Message<'_>, ToolError> {
        match &self.args {
            Ok(args) => Ok(Message { tool: &self.tool, args, raw: self.raw }),
            Err(why) => Err(blame(&self.tool, ToolError::new(ToolErrorKind::InvalidArgs, why))),
        }
    }
}

pub(crate) fn read_reply<T: DeserializeOwned>(tool: &str, reply: Reply) -> Result<T, ToolError> {
    if let Some(error) = reply.error {
        return Err(blame(tool, error));
    }
    codec::decode(reply.ok.map_or("null", RawValue::get))
        .map_err(|why| blame(tool, ToolError::new(ToolErrorKind::BadReply, why).maybe_applied()))
}

fn blame(tool: &str, error: ToolError) -> ToolError {
    ToolError { tool: tool.into(), ..error }
}

#[derive(Serialize)]
struct Message<'a> {
    tool: &'a str,
    args: &'a RawValue,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    raw: bool,
}

/// The value stays unparsed, so that one of the wrong type spoils only its own call.
#[derive(Deserialize)]
pub(crate) struct Reply<'a> {
    #[serde(borrow)]
    ok: Option<&'a RawValue>,
    error: Option<ToolError>,
}

fn exchange(message: &impl Serialize) -> Vec<u8> {
    host::dispatch(&encode(message))
}

fn encode(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("a message holds only text and JSON")
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(reply: &'a [u8]) -> T {
    serde_json::from_slice(reply).expect("the host's reply follows the ABI")
}
