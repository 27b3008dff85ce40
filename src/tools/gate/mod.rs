//! The one path that every tool call takes: count it, allowlist, argument checks, approval,
//! record the intent, inject faults, dispatch, record the result.
//! [`Gate::dispatch`] is the only way in.

mod approval;
mod check;
mod in_flight;
mod inject;
mod request;
mod send;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tracing::Span;

pub(crate) use self::approval::{Approvals, Approver};
use self::check::CheckedCall;
use self::request::{Message, Replies, Request};
use super::faults::Injector;
use super::recorded::Playback;
use super::response::EncodedResponse;
use super::{Response, ToolError, ToolErrorKind};
use crate::base::outcome::Stop;
use crate::base::remedy::{Remedy, Term};
use crate::journal::progress::Watcher;
use crate::journal::{CallResult, Entry, JournaledCall, Refusal, Tape};
use crate::policy::{Access, Denial};
use crate::{
    Cancel, Decision, Diagnostic, Effect, Outcome, Policy, Progress, Tools, WaitReason, Waiting,
};

/// What a resume does with a write that was sent and never answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnUnknown {
    /// Suspends the run, and names the call in the report's `waiting`.
    #[default]
    Suspend,
    /// Sends it again, with the same `RUN:SEQ`.
    Retry,
    /// Gives the guest an `unavailable` error with `maybe_applied` set.
    Fail,
}

pub(crate) struct Gate {
    pub run_id: Arc<str>,
    pub policy: Policy,
    pub tools: Tools,
    pub approvals: Approvals,
    pub on_unknown: OnUnknown,
    pub dry_run: bool,
    /// Whether spans carry arguments and results.
    pub trace_content: bool,
    /// Fires when the run ends.
    pub cancel: Cancel,
    pub watcher: Option<Watcher>,
    /// Only a run that has faults or a virtual clock has one.
    pub injector: Option<Box<Injector>>,
    /// Only a run whose tools answer from a record has one.
    pub playback: Option<Arc<Playback>>,
    pub counted: u64,
    /// Calls so far under each of the policy's rules.
    pub quotas: BTreeMap<usize, u64>,
    /// The tools that the record shows as called, until each has passed the checks live.
    pub inherited: BTreeSet<Arc<str>>,
}

/// A call on its way through.
struct OpenCall {
    request: Request,
    /// What an earlier segment of the run did with it.
    earlier: JournaledCall,
    span: Span,
}

impl Gate {
    /// Answers one message from the guest: a request, or an array of them.
    pub async fn dispatch(&mut self, tape: &mut Tape, message: &[u8]) -> Result<Vec<u8>, Stop> {
        let message = Message::split(message);
        let first = self.count(message.requests().len())?;
        let mut replies = Replies::new(first, message.requests().len());
        let calls = self.recall(tape, first, message.requests(), &mut replies)?;
        if let Some(OpenCall { request, .. }) = calls.first() {
            tape.go_live(|| Entry::call_action(&request.tool, &request.recorded))?;
            let checked = self.clear(tape, calls, &mut replies).await?;
            let mut injector = self.injector.take();
            let sent = self.send(tape, injector.as_deref_mut(), checked, &mut replies).await;
            self.injector = injector;
            sent?;
        }
        Ok(replies.join(&message))
    }

    /// Counts a message's calls, and gives the number of the first.
    fn count(&mut self, calls: usize) -> Result<u64, Stop> {
        let (first, total) = (self.counted + 1, self.counted + calls as u64);
        if let Some(ceiling) = self.policy.limits.max_calls.exceeded_by(total) {
            let message = format!("the strategy wants more than {ceiling} calls");
            let help =
                format!("look for a retry that never ends, or {}", Remedy::Raise("max_calls"));
            return Err(Stop::limit(Outcome::CallLimit, message, help));
        }
        self.counted = total;
        Ok(first)
    }

    /// Takes the replies that the record has, and gives the calls that still need one.
    fn recall(
        &mut self,
        tape: &mut Tape,
        first: u64,
        requests: &[&[u8]],
        replies: &mut Replies,
    ) -> Result<Vec<OpenCall>, Stop> {
        let (mut unanswered, mut fits) = (Vec::new(), Ok(()));
        for (seq, bytes) in (first..).zip(requests) {
            let request = Request::parse(seq, bytes);
            let mut earlier = tape.recall_call(seq, &request.tool, &request.recorded)?;
            match earlier.reply.take() {
                Some(reply) => {
                    self.charge_quotas(&request.tool, seq, earlier.sent.into());
                    self.inherited.extend(earlier.sent.then(|| Arc::clone(&request.tool)));
                    if let (Some(playback), Ok(args)) = (&self.playback, request.args)
                        && earlier.sent
                    {
                        // Recorded tools carry on after the answers that the run has had.
                        let _ = playback.answer(seq, (request.tool, request.raw, args));
                    }
                    fits = fits.and(replies.put(seq, reply, &self.policy.limits));
                }
                None => unanswered.push(OpenCall { request, earlier, span: Span::none() }),
            }
        }
        // If the recorded run was stopped right here, that is the stop that counts.
        fits.or_else(|stop| tape.settle().and(Err(stop)))?;
        Ok(unanswered)
    }

    /// Checks and approves the calls, all before any is sent, and gives those that may go.
    async fn clear(
        &mut self,
        tape: &mut Tape,
        calls: Vec<OpenCall>,
        replies: &mut Replies,
    ) -> Result<Vec<(OpenCall, CheckedCall)>, Stop> {
        let (mut passed, mut waiting) = (Vec::with_capacity(calls.len()), Vec::new());
        for mut call in calls {
            call.span = self.span(&call.request);
            let checked = match self.check(&mut call.request).await {
                Ok(checked) => checked,
                Err(_) if call.earlier.sent && self.on_unknown == OnUnknown::Fail => {
                    self.give_up(tape, &call, replies)?;
                    continue;
                }
                Err(error) if call.earlier.is_under_way() || self.has_lost(&call, &error) => {
                    return Err(call.blocked(&error));
                }
                Err(error) => {
                    self.refuse(tape, &call, error, replies)?;
                    continue;
                }
            };
            self.inherited.remove(&call.request.tool);
            if call.earlier.sent && checked.effect == Effect::Write {
                match self.on_unknown {
                    OnUnknown::Retry => {}
                    OnUnknown::Fail => {
                        self.give_up(tape, &call, replies)?;
                        continue;
                    }
                    OnUnknown::Suspend => {
                        waiting.push(call.waiting(WaitReason::Unknown));
                        continue;
                    }
                }
            }
            let decided = || self.approvals.is_decided(&call.waiting(WaitReason::Approval));
            if checked.access == Access::NeedsApproval || call.earlier.asked && decided() {
                let request = call.waiting(WaitReason::Approval);
                match Box::pin(self.approvals.decide(tape, &request, call.earlier.asked)).await? {
                    Decision::Approve => {}
                    Decision::Defer => waiting.push(request),
                    Decision::Reject(reason) => {
                        self.reject(tape, &call, &reason, replies)?;
                        continue;
                    }
                }
            }
            passed.push((call, checked));
        }
        if waiting.is_empty() { Ok(passed) } else { Err(Stop::Suspend(waiting)) }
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
        replies: &mut Replies,
    ) -> Result<(), Stop> {
        self.charge_quotas(&call.request.tool, call.request.seq, -1);
        let message = format!("`{}` was rejected: {reason}", call.request.tool);
        let mut error = ToolError::new(ToolErrorKind::Denied, message);
        error.maybe_applied = call.earlier.sent;
        self.refuse(tape, call, error, replies)
    }

    /// Tells the guest that a call from before the resume was never answered.
    fn give_up(&self, tape: &mut Tape, call: &OpenCall, replies: &mut Replies) -> Result<(), Stop> {
        let message = format!("`{}` was sent and never answered", call.request.tool);
        let error = ToolError::new(ToolErrorKind::Unavailable, message).maybe_applied();
        self.record_result(tape, call, Effect::Write, Err(error).into(), replies)
    }

    fn refuse(
        &self,
        tape: &mut Tape,
        call: &OpenCall,
        error: ToolError,
        replies: &mut Replies,
    ) -> Result<(), Stop> {
        let EncodedResponse { status, reply, warnings, error_kind } =
            Response::from(Err(error)).encode(Effect::Read);
        self.trace_answer(call, error_kind, &reply);
        let Request { seq, tool, recorded, .. } = &call.request;
        let (at_us, seq, tool, args) = (tape.now_us(), *seq, Arc::clone(tool), recorded.clone());
        let entry = Entry::Refusal(Refusal { at_us, seq, tool, args, status, reply, warnings });
        tape.record(&entry)?;
        self.hand_over(tape, entry, replies)
    }

    /// Gives the guest a reply that is now on record.
    fn hand_over(&self, tape: &Tape, entry: Entry, replies: &mut Replies) -> Result<(), Stop> {
        let (Entry::Result(CallResult { seq, reply, .. })
        | Entry::Refusal(Refusal { seq, reply, .. })) = entry
        else {
            return Ok(());
        };
        if let Some(watcher) = &self.watcher {
            tape.tally.call(seq).inspect(|call| watcher(Progress::Call(call)));
        }
        replies.put(seq, reply, &self.policy.limits)
    }
}

impl OpenCall {
    fn waiting(&self, reason: WaitReason) -> Waiting {
        let Request { seq, tool, recorded, .. } = &self.request;
        let args = serde_json::from_str(recorded.get()).unwrap_or_default();
        Waiting { id: seq.to_string(), seq: Some(*seq), tool: tool.to_string(), args, reason }
    }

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
