//! Calls that the guest starts without waiting for them: starting, collecting and cancelling.
//!
//! Those three are steps of the guest, and the journal has them in order. What happens to a call
//! in between is recorded when it happens, and a replay needs only the reply.

use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;

use super::clear::Cleared;
use super::request::Request;
use super::scheduler::{Scheduler, SentCall};
use super::{Gate, OpenCall, inject};
use crate::base::json;
use crate::base::outcome::Stop;
use crate::journal::{CallCancel, CallResult, CallStart, CallWait, Entry, Tape};
use crate::tools::Response;
use crate::tools::response::EncodedResponse;
use crate::{Effect, ToolError};

impl Gate {
    /// Whether the guest has started a call that it has neither collected nor cancelled.
    pub fn has_started_calls(&self) -> bool {
        self.scheduler.as_ref().is_some_and(|scheduler| !scheduler.started.is_empty())
    }

    /// Checks a call and has it approved, sends it if there is room, and gives its number.
    pub async fn start(&mut self, tape: &mut Tape, message: &[u8]) -> Result<u64, Stop> {
        let seq = self.count(1)?;
        let request = Request::parse(seq, message);
        let (tool, args) = (&request.tool, &request.recorded);
        let is_same = |line: &CallStart| {
            line.seq == seq && line.tool == *tool && json::same(&line.args, args)
        };
        let recalled = tape.recall(
            || Entry::start_action(tool, args),
            |step| match step {
                Entry::CallStart(line) if is_same(&line) => Ok(()),
                other => Err(other.into()),
            },
        )?;
        self.scheduler().started.insert(seq, Arc::clone(tool));
        if recalled.is_some() {
            self.scheduler().journaled.insert(seq, message.into());
            return Ok(seq);
        }
        self.reopen(tape).await?;
        let (at_us, tool, args) = (tape.now_us(), Arc::clone(tool), args.clone());
        tape.record(&Entry::CallStart(CallStart { at_us, seq, tool, args }))?;
        self.begin_message();
        self.admit(tape, OpenCall::new(request, Default::default())).await?;
        self.drive(tape, None, |_| true).await?;
        self.make_room(tape).await.map(|()| seq)
    }

    /// Gives the first reply that the guest has not had, or `None` once `timeout_ns` has passed. The
    /// host waits `longer` than that.
    pub async fn wait(
        &mut self,
        tape: &mut Tape,
        timeout_ns: Option<u64>,
        longer: Duration,
    ) -> Result<Option<(u64, Box<RawValue>)>, Stop> {
        let recalled = tape.recall_wait(timeout_ns)?;
        let answer = match recalled {
            Some(CallWait { seq: Some(seq), .. }) => {
                self.recall_reply(tape, seq)?.map(|reply| (seq, reply))
            }
            Some(_) => None,
            None => {
                self.reopen(tape).await?;
                let timeout = timeout_ns.map(|ns| Duration::from_nanos(ns) + longer);
                self.wait_until(tape, timeout, Scheduler::has_reply).await?;
                self.scheduler().pop_reply()
            }
        };
        if let Some((seq, reply)) = &answer {
            self.scheduler().started.remove(seq);
            self.policy.limits.check_message("the reply", reply.get().len())?;
        }
        if recalled.is_none() {
            let seq = answer.as_ref().map(|&(seq, _)| seq);
            tape.record(&Entry::CallWait(CallWait { at_us: tape.now_us(), timeout_ns, seq }))?;
        }
        Ok(answer)
    }

    /// Keeps the started calls of a live run going for this long.
    pub async fn keep_going(&mut self, tape: &mut Tape, time: Duration) -> Result<(), Stop> {
        self.reopen(tape).await?;
        if time.is_zero() {
            return self.drive(tape, None, |_| true).await;
        }
        self.wait_until(tape, Some(time), |_| false).await
    }

    /// Cancels a started call. A number that names none is passed over.
    ///
    /// The freed lane stays empty for now, since a guest often cancels many calls in a row.
    pub async fn cancel_call(&mut self, tape: &mut Tape, seq: u64) -> Result<(), Stop> {
        let Some(tool) = self.scheduler().started.get(&seq).cloned() else { return Ok(()) };
        let line = |at_us| Entry::CallCancel(CallCancel { at_us, seq });
        let recalled = tape.recall(
            || line(0).action(),
            |step| match step {
                Entry::CallCancel(line) if line.seq == seq => Ok(()),
                other => Err(other.into()),
            },
        )?;
        if recalled.is_some() {
            self.recall_reply(tape, seq)?;
        } else {
            self.record_answers(tape).await?;
            // The call's own last line goes first. After a crash between the two lines, the guest's
            // next step is this same cancellation, so it never reads that reply.
            self.end_call(tape, seq, tool).await?;
            tape.record(&line(tape.now_us()))?;
        }
        self.scheduler().started.remove(&seq);
        Ok(())
    }

    /// Takes up the calls that were open when a resume went live.
    pub(super) async fn reopen(&mut self, tape: &mut Tape) -> Result<(), Stop> {
        let (mut answered, mut unanswered) = (Vec::new(), Vec::new());
        for seq in self.scheduler().journaled.keys().copied().collect::<Vec<_>>() {
            let Some(mut call) = self.take_journaled(tape, seq)? else { continue };
            match call.earlier.reply.take() {
                Some(reply) => {
                    answered.push((call.earlier.reply_line, seq, reply));
                    self.note_earlier(call);
                }
                None => unanswered.push(call),
            }
        }
        answered.sort_by_key(|&(line, ..)| line);
        for (_, seq, reply) in answered {
            self.scheduler().keep_reply(seq, reply);
        }
        for call in unanswered {
            self.admit(tape, call).await?;
        }
        Ok(())
    }

    async fn admit(&mut self, tape: &mut Tape, mut call: OpenCall) -> Result<(), Stop> {
        match self.clear(tape, &mut call).await? {
            Cleared::Passed(checked) => self.scheduler().queue(call, checked),
            Cleared::Replied(reply) => self.scheduler().keep_reply(call.request.seq, reply),
            Cleared::Waits(waiting) => self.scheduler().hold(call, waiting),
        }
        Ok(())
    }

    /// The requests that wait to be sent count as one message. A guest that is over the limit waits
    /// for some to go, and is stopped only if none can.
    async fn make_room(&mut self, tape: &mut Tape) -> Result<(), Stop> {
        let limits = self.policy.limits;
        let fits = move |calls: &Scheduler| {
            limits.max_message.exceeded_by(calls.unsent_bytes as u64).is_none()
        };
        if !fits(self.scheduler()) {
            self.wait_until(tape, None, move |calls| fits(calls) || calls.sent.is_empty()).await?;
        }
        limits.check_message("the calls that wait to be sent", self.scheduler().unsent_bytes)
    }

    fn take_journaled(&mut self, tape: &mut Tape, seq: u64) -> Result<Option<OpenCall>, Stop> {
        let Some(message) = self.scheduler().journaled.remove(&seq) else { return Ok(None) };
        let request = Request::parse(seq, &message);
        let earlier = tape.take_started(seq, &request.tool, &request.recorded)?;
        Ok(Some(OpenCall::new(request, earlier)))
    }

    fn recall_reply(&mut self, tape: &mut Tape, seq: u64) -> Result<Option<Box<RawValue>>, Stop> {
        let Some(mut call) = self.take_journaled(tape, seq)? else { return Ok(None) };
        let reply = call.earlier.reply.take();
        self.note_earlier(call);
        Ok(reply)
    }

    /// Stops a call wherever it stands, and gives it a last line unless it has one.
    async fn end_call(&mut self, tape: &mut Tape, seq: u64, tool: Arc<str>) -> Result<(), Stop> {
        if let Some(call) = self.take_journaled(tape, seq)? {
            if call.earlier.reply.is_none() {
                self.end_unsent(tape, &call)?;
            }
            self.note_earlier(call);
        } else if let Some(call) = self.scheduler().take_unsent(seq) {
            if !call.earlier.sent {
                self.charge_quotas(&tool, seq, -1);
            }
            self.end_unsent(tape, &call)?;
        } else if let Some(SentCall { canceller: Some(canceller), .. }) =
            self.scheduler().sent.remove(&seq)
        {
            canceller.abort.abort();
            canceller.token.cancel();
            self.poll_calls().await;
            // On a virtual clock its tool has acted already, and only the answer is still to come.
            let due = &mut self.scheduler().due;
            let finished =
                due.keys().find(|key| key.1 == seq).copied().and_then(|key| due.remove(&key));
            if let (Some(mut finished), Some(injector)) = (finished, &mut self.injector) {
                inject::note_applied(injector, &mut finished);
            }
            self.record_unknown(tape, seq, tool, &canceller.span)?;
        } else {
            self.scheduler().take_reply(seq);
        }
        Ok(())
    }

    /// Ends a call that this process has not sent, though one before a resume may have.
    fn end_unsent(&self, tape: &mut Tape, call: &OpenCall) -> Result<(), Stop> {
        if call.earlier.sent {
            return self.record_unknown(
                tape,
                call.request.seq,
                Arc::clone(&call.request.tool),
                &call.span,
            );
        }
        self.refuse(tape, call, ToolError::cancellation(false)).map(drop)
    }

    fn record_unknown(
        &self,
        tape: &mut Tape,
        seq: u64,
        tool: Arc<str>,
        span: &tracing::Span,
    ) -> Result<(), Stop> {
        // A cancelled read is `unknown` too, as it would be after a timeout.
        let EncodedResponse { status, reply, warnings, error_kind } =
            Response::from(Err(ToolError::cancellation(true))).encode(Effect::Write);
        self.trace_answer(span, error_kind, &reply);
        let entry =
            Entry::Result(CallResult { at_us: tape.now_us(), seq, tool, status, reply, warnings });
        tape.record_regardless(&entry)?;
        self.announce(tape, entry);
        Ok(())
    }
}
