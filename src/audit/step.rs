//! One row of a timeline. `show --json` prints these, so add fields and change none.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::base::json;
use crate::base::text::clip;
use crate::base::units::{show_duration, show_size};
use crate::files::{Action, FileOp, FileReply};
use crate::journal::{CallWait, Decided, Decider, Entry, JoinedCall, ServerStart};
use crate::tools::decode_reply;
use crate::{CallStatus, Effect, ToolError, WaitReason};

/// Something that a run did, or that was done to it. Its texts are untrusted.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Step {
    #[serde(rename = "type")]
    pub kind: StepKind,
    pub start_ms: f64,
    pub duration_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<CallStatus>,
    /// What happened, in words, for a step that is no call.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Box<RawValue>>,
    /// Whether it is a call that the guest started without waiting for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub started: bool,
    /// Who made a decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Decider>,
    /// The tool policy from a resume on, and who lifted the earlier restrictions there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<Decider>,
    /// A fault's name, and a resume's date. `text` has both in words.
    #[serde(skip)]
    pub fault: Option<String>,
    #[serde(skip)]
    pub resumed: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepKind {
    Call,
    File,
    Sleep,
    /// The run waited for a server to start.
    Server,
    Ask,
    Decision,
    Fault,
    Resume,
    End,
    /// Any other line, shown as it stands.
    Note,
}

impl Step {
    fn new(kind: StepKind, start_us: u64, text: String) -> Self {
        Self {
            kind,
            start_ms: start_us as f64 / 1e3,
            duration_ms: 0.0,
            seq: None,
            tool: None,
            effect: None,
            status: None,
            text,
            args: None,
            reply: None,
            started: false,
            by: None,
            policy: None,
            replaced_by: None,
            fault: None,
            resumed: None,
        }
    }

    pub(super) fn of_call(call: JoinedCall, now_us: u64) -> Self {
        Self {
            duration_ms: call.duration_us(now_us) as f64 / 1e3,
            seq: Some(call.seq),
            tool: Some(call.tool),
            effect: call.effect,
            status: Some(call.status),
            args: Some(call.args),
            reply: call.reply,
            started: call.is_started,
            ..Self::new(StepKind::Call, call.start_us, String::new())
        }
    }

    pub(super) fn of_file(
        op: &FileOp,
        reply: Option<&FileReply>,
        start_us: u64,
        end_us: u64,
    ) -> Self {
        let (status, result) = match reply {
            None => (CallStatus::Unknown, String::new()),
            Some(FileReply::Refused(rule)) => (CallStatus::Denied, rule.explanation().0),
            Some(FileReply::Error(errno)) => {
                (CallStatus::Failed, format!("E{errno:?}").to_uppercase())
            }
            Some(FileReply::Data(data)) => (CallStatus::Ok, show_size(data.0.len() as u64)),
            Some(FileReply::Wrote { len, .. }) => (CallStatus::Ok, show_size((*len).into())),
            Some(_) => (CallStatus::Ok, String::new()),
        };
        let verb = if let Action::Open(_) = op.action { "open" } else { op.action.verb() };
        let to = op.to.as_ref().map(|to| format!(" to {to}")).unwrap_or_default();
        let arrow = if result.is_empty() { "" } else { " → " };
        let text = format!("{verb} {}{to}{arrow}{result}", op.path);
        Self {
            duration_ms: end_us.saturating_sub(start_us) as f64 / 1e3,
            effect: Some(if op.action.is_change() { Effect::Write } else { Effect::Read }),
            status: Some(status),
            args: Some(json::raw(op)),
            reply: reply.map(json::raw),
            ..Self::new(StepKind::File, start_us, text)
        }
    }

    fn of_sleep(duration_ns: u64, end_us: u64, note: &str) -> Self {
        let text = format!("{}{note}", show_duration(Duration::from_nanos(duration_ns)));
        let start_us = end_us.saturating_sub(duration_ns / 1000);
        Self { duration_ms: duration_ns as f64 / 1e6, ..Self::new(StepKind::Sleep, start_us, text) }
    }

    /// `line_us` is the time of the line that has it.
    pub(super) fn of_server_start(start: &ServerStart, line_us: u64) -> Self {
        let waited_us = start.until_us.unwrap_or(line_us).saturating_sub(start.from_us);
        let text = format!("waits for `{}` to start", start.server);
        let step = Self::new(StepKind::Server, start.from_us, text);
        Self { duration_ms: waited_us as f64 / 1e3, ..step }
    }

    /// The step that a line is by itself. The lines of calls and readings of the clock are none.
    pub(super) fn of_line(entry: Entry) -> Option<Self> {
        let at_us = entry.at_us();
        Some(match entry {
            Entry::Call(_) | Entry::Result(_) | Entry::Refusal(_) | Entry::Clock(_) => return None,
            Entry::CallWait(CallWait { timeout_ns: Some(timeout_ns @ 1..), seq: None, .. }) => {
                Self::of_sleep(timeout_ns, at_us, ", with calls out")
            }
            Entry::CallStart(_) | Entry::CallWait(_) | Entry::CallCancel(_) => return None,
            Entry::Name(_) => return None,
            Entry::File(file) => Self::of_file(&file.op, Some(&file.reply), at_us, at_us),
            Entry::Sleep(sleep) => Self::of_sleep(sleep.duration_ns, at_us, ""),
            Entry::Ask(ask) => {
                let awaited = match ask.reason {
                    WaitReason::Approval => "approval",
                    WaitReason::Unknown => "a choice to retry or fail it",
                    WaitReason::Answer => "an answer",
                    WaitReason::Grant => "its tool to be granted again",
                };
                Self {
                    seq: ask.seq,
                    tool: Some(ask.tool),
                    status: Some(CallStatus::Pending),
                    args: Some(ask.args),
                    ..Self::new(StepKind::Ask, at_us, format!("waits for {awaited}"))
                }
            }
            Entry::Decision(Decided { id, by, elicitation: Some(asked), .. }) => {
                let (server, message) = (&asked.server, clip(&asked.message, 200));
                let content = asked.content.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
                let text = format!("{server} asked: {message} → {}{content}", asked.action);
                let (seq, args) = (id.parse().ok(), Some(json::raw(&asked)));
                Self { seq, args, by, ..Self::new(StepKind::Decision, at_us, text) }
            }
            Entry::Decision(made) => {
                let verb = if made.approved { "approved" } else { "rejected" };
                let reason = made.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
                let by = made.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
                let text = format!("{verb} at {:.0}{by}{reason}", made.decided);
                let status = if made.approved { CallStatus::Ok } else { CallStatus::Denied };
                let (seq, status) = (made.id.parse().ok(), Some(status));
                Self { seq, status, by: made.by, ..Self::new(StepKind::Decision, at_us, text) }
            }
            Entry::Fault(line) => {
                let text = format!("{} on {}: {}", line.fault, line.tool, line.detail);
                let (seq, args, reply) = (Some(line.seq), line.args, line.original);
                let fault = Some(line.fault.to_string());
                Self { seq, args, reply, fault, ..Self::new(StepKind::Fault, at_us, text) }
            }
            Entry::Resume(resumed) => {
                let (policy, replaced_by) = (resumed.policy, resumed.replaced_by);
                let text = format!("at {:.0}", resumed.resumed);
                let resumed = Some(resumed.resumed);
                Self { policy, replaced_by, resumed, ..Self::new(StepKind::Resume, at_us, text) }
            }
            Entry::End(ending) => Self::new(StepKind::End, at_us, ending.outcome.to_string()),
            other => {
                let args = Some(json::raw(&other));
                Self { args, ..Self::new(StepKind::Note, at_us, String::new()) }
            }
        })
    }

    /// The tool, or else the kind of step.
    pub fn name(&self) -> &str {
        let kind = match self.kind {
            StepKind::Call => "call",
            StepKind::File => "file",
            StepKind::Sleep => "sleep",
            StepKind::Server => "server",
            StepKind::Ask => "ask",
            StepKind::Decision => "decision",
            StepKind::Fault => "fault",
            StepKind::Resume => "resume",
            StepKind::End => "end",
            StepKind::Note => "note",
        };
        self.tool.as_deref().unwrap_or(kind)
    }

    /// Whether it lasts, and is not just a moment.
    pub fn is_timed(&self) -> bool {
        matches!(self.kind, StepKind::Call | StepKind::File | StepKind::Sleep | StepKind::Server)
    }

    /// The error that a call got.
    pub fn error(&self) -> Option<ToolError> {
        let failed = self.kind == StepKind::Call && self.status != Some(CallStatus::Ok);
        decode_reply(self.reply.as_deref().filter(|_| failed)?).ok()?.err()
    }

    /// The reply, without the `{"ok": …}` around a value.
    pub fn result(&self) -> Option<&str> {
        let reply = self.reply.as_deref()?.get();
        let value = reply.strip_prefix(r#"{"ok":"#).and_then(|rest| rest.strip_suffix('}'));
        Some(value.unwrap_or(reply))
    }

    /// The gist, in about `width` characters.
    pub fn brief(&self, width: usize) -> String {
        let args = self.args.as_deref().map_or("", RawValue::get);
        match self.kind {
            StepKind::Call => {
                let args = clip(args, width / 2);
                let result = match self.error() {
                    Some(error) => Cow::Owned(error.message),
                    None => self.result().unwrap_or("no answer").into(),
                };
                format!("{args} → {}", clip(&result, width.saturating_sub(args.chars().count())))
            }
            StepKind::Ask => format!("{} {}", self.text, clip(args, width / 2)),
            StepKind::Note => clip(args, width).into(),
            // Who decided must not crowd out why.
            StepKind::Decision => clip(&self.text, 2 * width).into(),
            _ => clip(&self.text, width).into(),
        }
    }
}
