//! The lines of a journal. What is here is stored by users: add to it, and change nothing.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Ending, ServerStart, Start};
use crate::files::{self, FileOp, FileReply};
use crate::{Diagnostic, Effect, Limits, WaitReason};

/// The newest format that this release reads. A journal is marked with the oldest one whose readers
/// understand it.
pub(crate) const FORMAT: u64 = 2;

/// One line. `at_us` is the run's time in microseconds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Entry {
    Start(Arc<Start>),
    /// The guest started a call, and did not wait for it. The call's other lines may come at any
    /// point from here to its `CallWait` or `CallCancel`.
    CallStart(CallStart),
    /// The guest waited for one of the calls that it had started.
    CallWait(CallWait),
    /// The guest cancelled a call that it had started. That call has its last line already.
    CallCancel(CallCancel),
    /// A call is about to be sent.
    Call(CallIntent),
    /// A fault was injected into a call, whose result follows.
    Fault(InjectedFault),
    /// A call was answered.
    Result(CallResult),
    /// A call got an error from the gate, and was not sent.
    Refusal(Refusal),
    /// A call or a change to a file waits for someone.
    Ask(Ask),
    /// What that someone said. It is for the audit: no resume acts on it.
    Decision(Decided),
    /// An interpreter asked which tool a name means.
    Name(NameLookup),
    Clock(ClockReading),
    /// A sleep ran to its end.
    Sleep(Sleep),
    /// A file operation that changed nothing, and its reply.
    File(FileStep),
    /// A file is about to be changed.
    FileIntent(FileIntent),
    /// What came of the intent before it.
    FileResult(FileResult),
    /// The run went live again.
    Resume(Resumed),
    End(Box<Ending>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CallStart {
    pub at_us: u64,
    pub seq: u64,
    pub tool: Arc<str>,
    pub args: Box<RawValue>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct CallWait {
    pub at_us: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ns: Option<u64>,
    /// The call whose reply the guest got, or `None` if the timeout came first.
    pub seq: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct CallCancel {
    pub at_us: u64,
    pub seq: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NameLookup {
    pub at_us: u64,
    pub written: String,
    pub reply: Box<RawValue>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub server_starts: Vec<ServerStart>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CallIntent {
    pub at_us: u64,
    pub seq: u64,
    pub tool: Arc<str>,
    pub args: Box<RawValue>,
    pub effect: Effect,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub raw: bool,
    /// The schema of a tool that writes, at its first call and whenever it has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub server_starts: Vec<ServerStart>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InjectedFault {
    pub at_us: u64,
    pub seq: u64,
    pub tool: Arc<str>,
    pub fault: String,
    pub detail: String,
    /// What the tool was given, if that is not what the guest asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args: Option<Box<RawValue>>,
    /// The tool's own reply, on the line of the first fault that changed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<Box<RawValue>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CallResult {
    pub at_us: u64,
    pub seq: u64,
    pub tool: Arc<str>,
    pub status: CallStatus,
    /// The exact bytes that the guest reads.
    pub reply: Box<RawValue>,
    /// What the report says about the reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub at_us: u64,
    pub seq: u64,
    pub tool: Arc<str>,
    pub args: Box<RawValue>,
    pub status: CallStatus,
    pub reply: Box<RawValue>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub server_starts: Vec<ServerStart>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ask {
    pub at_us: u64,
    pub id: String,
    pub seq: Option<u64>,
    pub tool: Arc<str>,
    pub args: Box<RawValue>,
    pub reason: WaitReason,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub server_starts: Vec<ServerStart>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Decided {
    pub at_us: u64,
    pub id: String,
    pub approved: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub decided: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<super::Decider>,
    /// If it is the answer to a server's question, and not to the gate's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elicitation: Option<Box<Elicited>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub server_starts: Vec<ServerStart>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Elicited {
    pub server: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// `accept`, `decline`, `cancel` or `unanswered`.
    pub action: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Value>,
}

/// The guest read the clocks `reads` times in a row. Its monotonic clock is `at_us`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct ClockReading {
    pub at_us: u64,
    pub unix_us: u64,
    pub reads: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Sleep {
    pub at_us: u64,
    pub duration_ns: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileStep {
    pub at_us: u64,
    #[serde(flatten)]
    pub op: Arc<FileOp>,
    pub reply: FileReply,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileIntent {
    pub at_us: u64,
    #[serde(flatten)]
    pub op: Arc<FileOp>,
    pub intent: files::Intent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileResult {
    pub at_us: u64,
    pub reply: FileReply,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Resumed {
    pub at_us: u64,
    pub resumed: Timestamp,
    pub limits: Limits,
    /// The tool policy in force from here on, with the restrictions that it keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Box<RawValue>>,
    /// Who lifted the earlier restrictions, if this resume did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<super::Decider>,
}

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// The tool gave a value.
    Ok,
    /// The tool gave an error, or the request was wrong.
    Failed,
    /// The policy or an approver refused it.
    Denied,
    /// It waits for someone, or for its turn to be sent.
    Pending,
    /// It was sent, and was never answered, or was cancelled before its answer, or is a write whose
    /// error is `maybe_applied`.
    Unknown,
}

impl CallStatus {
    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::Denied => "denied",
            Self::Pending => "pending",
            Self::Unknown => "unknown",
        }
    }
}

impl Entry {
    /// Parses a line. serde cannot keep raw values in a tagged enum, so the tag is read by hand.
    pub fn parse(line: &[u8]) -> Result<Self, String> {
        use serde_json::from_slice;
        let rest = line.strip_prefix(br#"{"type":""#).ok_or("it does not start with its type")?;
        let kind = rest.split(|&byte| byte == b'"').next().unwrap_or_default();
        let parsed = match kind {
            b"start" => from_slice(line).map(Self::Start),
            b"call_start" => from_slice(line).map(Self::CallStart),
            b"call_wait" => from_slice(line).map(Self::CallWait),
            b"call_cancel" => from_slice(line).map(Self::CallCancel),
            b"call" => from_slice(line).map(Self::Call),
            b"fault" => from_slice(line).map(Self::Fault),
            b"result" => from_slice(line).map(Self::Result),
            b"refusal" => from_slice(line).map(Self::Refusal),
            b"ask" => from_slice(line).map(Self::Ask),
            b"decision" => from_slice(line).map(Self::Decision),
            b"name" => from_slice(line).map(Self::Name),
            b"clock" => from_slice(line).map(Self::Clock),
            b"sleep" => from_slice(line).map(Self::Sleep),
            b"file" => from_slice(line).map(Self::File),
            b"file_intent" => from_slice(line).map(Self::FileIntent),
            b"file_result" => from_slice(line).map(Self::FileResult),
            b"resume" => from_slice(line).map(Self::Resume),
            b"end" => from_slice(line).map(Self::End),
            _ => return Err("its type is not one that this release knows".into()),
        };
        parsed.map_err(|error| error.to_string())
    }

    pub fn at_us(&self) -> u64 {
        match self {
            Self::Start(_) => 0,
            Self::CallStart(CallStart { at_us, .. })
            | Self::CallWait(CallWait { at_us, .. })
            | Self::CallCancel(CallCancel { at_us, .. })
            | Self::Call(CallIntent { at_us, .. })
            | Self::Fault(InjectedFault { at_us, .. })
            | Self::Result(CallResult { at_us, .. })
            | Self::Refusal(Refusal { at_us, .. })
            | Self::Ask(Ask { at_us, .. })
            | Self::Decision(Decided { at_us, .. })
            | Self::Name(NameLookup { at_us, .. })
            | Self::Clock(ClockReading { at_us, .. })
            | Self::Sleep(Sleep { at_us, .. })
            | Self::File(FileStep { at_us, .. })
            | Self::FileIntent(FileIntent { at_us, .. })
            | Self::FileResult(FileResult { at_us, .. })
            | Self::Resume(Resumed { at_us, .. }) => *at_us,
            Self::End(ending) => ending.at_us,
        }
    }

    /// The servers that the run waited for since the line before.
    pub fn server_starts(&self) -> &[ServerStart] {
        match self {
            Self::Call(CallIntent { server_starts, .. })
            | Self::Refusal(Refusal { server_starts, .. })
            | Self::Ask(Ask { server_starts, .. })
            | Self::Decision(Decided { server_starts, .. })
            | Self::Name(NameLookup { server_starts, .. }) => server_starts,
            Self::End(ending) => &ending.server_starts,
            _ => &[],
        }
    }

    /// The call that this line sends, answers or holds back.
    pub fn moves_call(&self) -> Option<u64> {
        match self {
            Self::Call(CallIntent { seq, .. })
            | Self::Result(CallResult { seq, .. })
            | Self::Refusal(Refusal { seq, .. }) => Some(*seq),
            Self::Ask(ask) => ask.seq,
            _ => None,
        }
    }

    /// Whether the guest did this, as opposed to the host noting it for the audit.
    pub fn is_step(&self) -> bool {
        match self {
            Self::Start(_) | Self::Decision(_) | Self::Resume(_) | Self::End(_) => false,
            Self::Fault(_) => false,
            Self::Ask(ask) => ask.seq.is_some(),
            _ => true,
        }
    }

    /// What the guest did, without the answer that it got: one side of a divergence.
    pub fn action(&self) -> Value {
        match self {
            Self::Call(CallIntent { tool, args, .. })
            | Self::Refusal(Refusal { tool, args, .. })
            | Self::Ask(Ask { tool, args, .. }) => Self::call_action(tool, args),
            Self::CallStart(start) => Self::start_action(&start.tool, &start.args),
            Self::CallWait(wait) => json!({ "type": "call_wait", "timeout_ns": wait.timeout_ns }),
            Self::CallCancel(cancel) => json!({ "type": "call_cancel", "seq": cancel.seq }),
            Self::Name(lookup) => Self::name_action(&lookup.written),
            Self::Clock(_) => json!({ "type": "clock" }),
            Self::Sleep(sleep) => json!({ "type": "sleep", "duration_ns": sleep.duration_ns }),
            Self::File(FileStep { op, .. }) | Self::FileIntent(FileIntent { op, .. }) => {
                Self::file_action(op)
            }
            Self::End(ending) => {
                let mut action = json!({ "type": "end", "outcome": ending.outcome });
                action["output"] = ending.output.clone();
                if let Some(error) = &ending.error {
                    action["error"] = error.message.clone().into();
                }
                action
            }
            other => serde_json::to_value(other).unwrap_or_default(),
        }
    }

    pub fn file_action(op: &FileOp) -> Value {
        let mut action = json!(op);
        action["type"] = "file".into();
        action
    }

    pub fn name_action(written: &str) -> Value {
        json!({ "type": "name", "written": written })
    }

    pub fn start_action(tool: &str, args: &RawValue) -> Value {
        let mut action = Self::call_action(tool, args);
        action["type"] = "call_start".into();
        action
    }

    pub fn call_action(tool: &str, args: &RawValue) -> Value {
        let args: Value = serde_json::from_str(args.get()).unwrap_or_default();
        json!({ "type": "call", "tool": tool, "args": args })
    }
}
