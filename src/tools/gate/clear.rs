//! All that comes before a call may be sent: the checks, a resume's choices, and approval.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::check::CheckedCall;
use super::request::{Replies, Request};
use super::{Gate, OnUnknown, OpenCall};
use crate::base::outcome::Stop;
use crate::base::remedy::Term;
use crate::journal::{Entry, JournaledCall, Refusal, Tape};
use crate::policy::{Access, Denial};
use crate::tools::response::EncodedResponse;
use crate::tools::{Response, ToolError, ToolErrorKind};
use crate::{Decision, Diagnostic, Effect, WaitReason, Waiting};

pub(super) enum Cleared {
    Passed(CheckedCall),
    /// The gate has answered it, and that is on record.
    Replied(Box<RawValue>),
    Waits(Waiting),
}

impl Gate {
    /// Clears the calls of one message, all before any is sent, and gives those that may go.
    pub(super) async fn clear_all(
        &mut self,
        tape: &mut Tape,
        calls: Vec<OpenCall>,
        replies: &mut Replies,
    ) -> Result<Vec<(OpenCall, CheckedCall)>, Stop> {
        let (mut passed, mut waiting) = (Vec::with_capacity(calls.len()), Vec::new());
        for mut call in calls {
            match self.clear(tape, &mut call).await? {
                Cleared::Passed(checked) => passed.push((call, checked)),
                Cleared::Replied(reply) => {
                    replies.put(call.request.seq, reply, &self.policy.limits)?
                }
                Cleared::Waits(request) => waiting.push(request),
            }
        }
        if waiting.is_empty() { Ok(passed) } else { Err(Stop::Suspend(waiting)) }
    }

    pub(super) async fn clear(
        &mut self,
        tape: &mut Tape,
        call: &mut OpenCall,
    ) -> Result<Cleared, Stop> {
        call.span = self.span(&call.request);
        if let Some(server) = self.tools.unstarted_server(&call.request.tool, &self.policy) {
            tape.begin_server_start(server);
        }
        let checked = self.check(&mut call.request).await;
        tape.end_server_start();
        let checked = match checked {
            Ok(checked) => checked,
            Err(_) if call.earlier.sent && self.on_unknown == OnUnknown::Fail => {
                return self.give_up(tape, call).map(Cleared::Replied);
            }
            Err(error) if call.earlier.is_under_way() || self.has_lost(call, &error) => {
                return Err(call.blocked(&error));
            }
            Err(error) => return self.refuse(tape, call, error).map(Cleared::Replied),
        };
        self.inherited.remove(&call.request.tool);
        if call.earlier.sent && checked.effect == Effect::Write {
            match self.on_unknown {
                OnUnknown::Retry => {}
                OnUnknown::Fail => return self.give_up(tape, call).map(Cleared::Replied),
                OnUnknown::Suspend => return Ok(Cleared::Waits(call.waiting(WaitReason::Unknown))),
            }
        }
        let decided = || self.approvals.is_decided(&call.waiting(WaitReason::Approval));
        if checked.access == Access::NeedsApproval || call.earlier.asked && decided() {
            let request = call.waiting(WaitReason::Approval);
            match Box::pin(self.decide(tape, &request, call.earlier.asked)).await? {
                Decision::Approve => {}
                Decision::Defer => return Ok(Cleared::Waits(request)),
                Decision::Reject(reason) => {
                    return self.reject(tape, call, &reason).map(Cleared::Replied);
                }
            }
        }
        Ok(Cleared::Passed(checked))
    }

    /// Whether a resume was not given a tool that the run has used, as opposed to denying it.
    fn has_lost(&self, call: &OpenCall, error: &ToolError) -> bool {
        let tool = &call.request.tool;
        let unlisted = || matches!(self.policy.lists(tool), Err(Denial::NotAllowed { .. }));
        let absent = matches!(error.kind, ToolErrorKind::UnknownTool | ToolErrorKind::Unavailable);
        self.inherited.contains(tool) && (absent || unlisted())
    }

    fn reject(
        &mut self,
        tape: &mut Tape,
        call: &OpenCall,
        reason: &str,
    ) -> Result<Box<RawValue>, Stop> {
        self.charge_quotas(&call.request.tool, call.request.seq, -1);
        let message = format!("`{}` was rejected: {reason}", call.request.tool);
        let mut error = ToolError::new(ToolErrorKind::Denied, message);
        error.maybe_applied = call.earlier.sent;
        self.refuse(tape, call, error)
    }

    /// Tells the guest that a call from before the resume was never answered.
    fn give_up(&self, tape: &mut Tape, call: &OpenCall) -> Result<Box<RawValue>, Stop> {
        let message = format!("`{}` was sent and never answered", call.request.tool);
        let error = ToolError::new(ToolErrorKind::Unavailable, message).maybe_applied();
        let reply = self.record_result(tape, call, Effect::Write, Err(error).into())?;
        tape.check_size().map(|()| reply)
    }

    pub(super) fn refuse(
        &self,
        tape: &mut Tape,
        call: &OpenCall,
        error: ToolError,
    ) -> Result<Box<RawValue>, Stop> {
        let mut response = Response::from(Err(error));
        if let Some(secrets) = self.tools.secrets() {
            response.redact(secrets, &call.request.tool);
        }
        let EncodedResponse { status, reply, warnings, error_kind } = response.encode(Effect::Read);
        self.trace_answer(&call.span, error_kind, &reply);
        let Request { seq, tool, recorded, .. } = &call.request;
        let (at_us, seq, tool, args) = (tape.now_us(), *seq, Arc::clone(tool), recorded.clone());
        let server_starts = tape.server_starts.take();
        let entry = Entry::Refusal(Refusal {
            at_us,
            seq,
            tool,
            args,
            status,
            reply,
            warnings,
            server_starts,
        });
        tape.record(&entry)?;
        Ok(self.announce(tape, entry))
    }
}

impl OpenCall {
    /// A resume that lacks the tools or the policy for a call must not settle that call for good: a
    /// forgotten flag would end the run, or pass off a write that may have happened as refused.
    fn blocked(&self, error: &ToolError) -> Stop {
        let reason = match self.earlier {
            JournaledCall { sent: true, .. } => WaitReason::Unknown,
            JournaledCall { asked: true, .. } => WaitReason::Approval,
            _ => WaitReason::Grant,
        };
        let diagnostic =
            Diagnostic::new(format!("call {} cannot go on: {error}", self.request.seq)).with_help(
                format!("resume with the {} that the run was started with", Term::ToolSettings),
            );
        Stop::Blocked(Box::new((self.waiting(reason), diagnostic)))
    }
}
