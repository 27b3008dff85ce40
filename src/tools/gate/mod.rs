//! The one path that every tool call takes: count it, allowlist, argument checks, approval,
//! record the intent, inject faults, dispatch, record the result.
//!
//! The only ways in are [`Gate::dispatch`], which waits for its calls, and [`Gate::start`], which
//! does not. Both go through `clear` and then `send`.

mod approval;
mod check;
mod clear;
mod drive;
mod elicitations;
mod finish;
mod in_flight;
mod inject;
mod names;
mod request;
mod scheduler;
mod send;
mod started;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::value::RawValue;
use tracing::Span;

pub(crate) use self::approval::{Approvals, Approver};
use self::request::{Message, Replies, Request};
use self::scheduler::Scheduler;
use super::builtins::is_built_in;
use super::elicitation::RunElicitations;
use super::faults::Injector;
use super::recorded::Playback;
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::journal::progress::Watcher;
use crate::journal::{CallResult, Entry, JournaledCall, Refusal, Tape};
use crate::schema::Schema;
use crate::{Cancel, Limits, Outcome, Policy, Progress, Tools, WaitReason, Waiting};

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
    /// The schema that was last put on record for each tool.
    pub recorded_schemas: BTreeMap<Arc<str>, Arc<Schema>>,
    /// Only a run whose servers' questions have someone to answer them has one.
    pub elicitations: Option<Arc<RunElicitations>>,
    /// Only a run that makes a batch or can start calls has one.
    pub scheduler: Option<Box<Scheduler>>,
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
            if self.has_started_calls() {
                Box::pin(self.reopen(tape)).await?;
            }
            let mut calls = self.clear_all(tape, calls, &mut replies).await?;
            self.begin_message();
            // A built-in answers at once, so it need not wait for one of the started calls to end.
            let is_idle = self.scheduler.as_ref().is_none_or(|scheduler| scheduler.is_idle());
            let is_alone =
                matches!(&calls[..], [(call, _)] if is_idle || is_built_in(&call.request.tool));
            if is_alone {
                self.send_alone(tape, calls.remove(0), &mut replies).await?;
            } else if !calls.is_empty() {
                Box::pin(self.send_together(tape, calls, &mut replies)).await?;
            }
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
            let earlier = tape.recall_call(seq, &request.tool, &request.recorded)?;
            let mut call = OpenCall::new(request, earlier);
            match call.earlier.reply.take() {
                Some(reply) => {
                    self.note_earlier(call);
                    fits = fits.and(replies.put(seq, reply, &self.policy.limits));
                }
                None => unanswered.push(call),
            }
        }
        // If the recorded run was stopped right here, that is the stop that counts.
        fits.or_else(|stop| tape.settle().and(Err(stop)))?;
        Ok(unanswered)
    }

    /// Makes up for a call that an earlier segment of the run dealt with.
    fn note_earlier(&mut self, OpenCall { request, earlier, .. }: OpenCall) {
        self.charge_quotas(&request.tool, request.seq, earlier.sent.into());
        if !earlier.sent {
            return;
        }
        self.inherited.insert(Arc::clone(&request.tool));
        if let (Some(playback), Ok(args)) = (&self.playback, request.args) {
            // Recorded tools carry on after the answers that the run has had.
            let _ = playback.answer(request.seq, (request.tool, request.raw, args));
        }
    }

    fn begin_message(&mut self) {
        if let Some(injector) = &mut self.injector {
            injector.begin_message();
        }
    }

    /// Tells the watcher of a call's last line, which is now on record, and gives its reply.
    fn announce(&self, tape: &Tape, entry: Entry) -> Box<RawValue> {
        let (Entry::Result(CallResult { seq, reply, .. })
        | Entry::Refusal(Refusal { seq, reply, .. })) = entry
        else {
            unreachable!("a call ends in a result or a refusal");
        };
        if let Some(watcher) = &self.watcher
            && let Some(call) = tape.tally.call(seq)
        {
            watcher(Progress::Call(&call));
        }
        reply
    }
}

impl OpenCall {
    fn new(request: Request, earlier: JournaledCall) -> Self {
        Self { request, earlier, span: Span::none() }
    }

    /// What it counts for against `max_message` while it waits to be sent.
    fn bytes(&self) -> usize {
        Limits::weight_of_json(self.request.recorded.get().as_bytes())
    }

    fn waiting(&self, reason: WaitReason) -> Waiting {
        let Request { seq, tool, recorded, .. } = &self.request;
        let args = serde_json::from_str(recorded.get()).unwrap_or_default();
        Waiting { id: seq.to_string(), seq: Some(*seq), tool: tool.to_string(), args, reason }
    }
}
