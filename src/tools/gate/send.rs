//! The last stages: record the intent, inject faults, dispatch, record the result.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use tracing::Instrument;

use super::approval::ask_entry;
use super::check::CheckedCall;
use super::in_flight::InFlight;
use super::inject::{self, FaultState};
use super::request::Replies;
use super::{Gate, OpenCall};
use crate::base::outcome::Stop;
use crate::journal::{CallIntent, CallResult, EVENT, Entry, METRIC, Tape};
use crate::tools::faults::{Injector, timed_out};
use crate::tools::response::EncodedResponse;
use crate::tools::{Call, Response, ToolError};
use crate::{Effect, Outcome, WaitReason, Waiting};

/// A call that its tool has dealt with.
pub(super) struct Finished {
    pub call: OpenCall,
    effect: Effect,
    pub answer: Response,
    pub fault_state: Option<Box<FaultState>>,
}

/// Why a batch sends no more. Calls that are out are still waited for, so that none is left unknown.
#[derive(Default)]
struct PendingStop {
    limit: Option<Stop>,
    waiting: Vec<Waiting>,
}

impl PendingStop {
    fn is_set(&self) -> bool {
        self.limit.is_some() || !self.waiting.is_empty()
    }

    /// Holds a limit back until the calls that are out have landed. A host error cannot wait.
    fn absorb(&mut self, result: Result<(), Stop>) -> Result<(), Stop> {
        match result {
            Err(stop @ Stop::Halt(Outcome::HostError, _)) => return Err(stop),
            Err(stop) => self.limit = self.limit.take().or(Some(stop)),
            Ok(()) => {}
        }
        Ok(())
    }

    fn release(self) -> Result<(), Stop> {
        match self.limit {
            Some(stop) => Err(stop),
            None if self.waiting.is_empty() => Ok(()),
            None => Err(Stop::Suspend(self.waiting)),
        }
    }
}

impl Gate {
    /// Sends the calls in order, at most `concurrency` at a time.
    pub(super) async fn send(
        &self,
        tape: &mut Tape,
        mut injector: Option<&mut Injector>,
        calls: Vec<(OpenCall, CheckedCall)>,
        replies: &mut Replies,
    ) -> Result<(), Stop> {
        let concurrency = self.policy.limits.concurrency.ceiling().map_or(u64::MAX, u64::from);
        let slot = pin!(None);
        let mut in_flight = InFlight::new(calls.len(), slot);
        let (mut queue, mut pending_stop) = (calls.into_iter(), PendingStop::default());
        // On a virtual clock: calls that have their answers, by when those are due.
        let mut due = BTreeMap::new();
        injector.iter_mut().for_each(|injector| injector.begin_message());
        loop {
            let mut writes = false;
            while ((in_flight.len() + due.len()) as u64) < concurrency && !pending_stop.is_set() {
                let Some((call, mut checked)) = queue.next() else { break };
                pending_stop.absorb(self.record_intent(tape, &call, checked.effect))?;
                if !pending_stop.is_set() {
                    writes |= checked.effect == Effect::Write;
                    let fault_state = (injector.as_deref_mut())
                        .map(|injector| self.inject(injector, tape, &call, &mut checked));
                    // It does nothing until it is polled, which is after the sync.
                    in_flight.push(self.deliver(call, checked, fault_state.transpose()?));
                }
            }
            if writes && !self.dry_run {
                tape.sync().await?;
            }
            if tape.clock.is_virtual() {
                while let Some(finished) = in_flight.next().await {
                    let time = finished
                        .fault_state
                        .as_ref()
                        .and_then(|fault_state| fault_state.virtual_time);
                    due.insert((time.unwrap_or_default(), finished.call.request.seq), finished);
                }
                let Some(((time, _), call)) = due.pop_first() else {
                    return pending_stop.release();
                };
                tape.clock.skip_to(time)?;
                self.record_finished(
                    tape,
                    injector.as_deref_mut(),
                    call,
                    replies,
                    &mut pending_stop,
                )?;
                continue;
            }
            let Some(first) = in_flight.next().await else { return pending_stop.release() };
            // Freeing every lane that is ready lets the next intents share one sync.
            let mut finished = Some(first);
            while let Some(call) = finished {
                self.record_finished(
                    tape,
                    injector.as_deref_mut(),
                    call,
                    replies,
                    &mut pending_stop,
                )?;
                finished = in_flight.next_if_ready();
            }
        }
    }

    fn record_intent(&self, tape: &mut Tape, call: &OpenCall, effect: Effect) -> Result<(), Stop> {
        let request = &call.request;
        if matches!(&*request.tool, METRIC | EVENT) {
            let total = tape.tally.reported_bytes as usize + request.recorded.get().len();
            self.policy.limits.check_message("the metrics and events", total)?;
        }
        tape.record(&Entry::Call(CallIntent {
            at_us: tape.now_us(),
            seq: request.seq,
            tool: Arc::clone(&request.tool),
            args: request.recorded.clone(),
            effect,
            raw: request.raw,
        }))
    }

    async fn deliver(
        &self,
        call: OpenCall,
        checked: CheckedCall,
        mut fault_state: Option<Box<FaultState>>,
    ) -> Finished {
        let effect = checked.effect;
        let answer = match &mut fault_state {
            None => self.call_tool(&call, checked).await,
            Some(fault_state) => Box::pin(self.deliver_by(fault_state, &call, checked)).await,
        };
        Finished { call, effect, answer, fault_state }
    }

    pub(super) async fn call_tool(&self, call: &OpenCall, checked: CheckedCall) -> Response {
        let CheckedCall { handler, args, timeout, .. } = checked;
        let tool = &call.request.tool;
        let sent = Call {
            #[cfg(feature = "mcp")]
            effect: checked.effect,
            tool: Arc::clone(tool),
            args,
            cancel: self.cancel.clone(),
            run_id: Arc::clone(&self.run_id),
            seq: call.request.seq,
            raw: call.request.raw,
            playback: self.playback.clone(),
        };
        let answer = AssertUnwindSafe(async { handler(sent).await }).catch_unwind();
        let answer =
            answer.map(|answer| answer.unwrap_or_else(|panic| Err(panicked(tool, &*panic)).into()));
        let answer = answer.instrument(call.span.clone());
        match timeout {
            None => answer.await,
            Some(limit) => Box::pin(tokio::time::timeout(limit, answer))
                .await
                .unwrap_or_else(|_| Err(timed_out(tool, limit)).into()),
        }
    }

    fn record_finished(
        &self,
        tape: &mut Tape,
        injector: Option<&mut Injector>,
        mut finished: Finished,
        replies: &mut Replies,
        pending_stop: &mut PendingStop,
    ) -> Result<(), Stop> {
        if finished.answer.error().is_some_and(|error| error.suspends) {
            let waiting = finished.call.waiting(WaitReason::Answer);
            tape.record_regardless(&ask_entry(tape, &waiting))?;
            pending_stop.waiting.push(waiting);
            return Ok(());
        }
        injector.map_or(Ok(()), |injector| inject::finish(injector, tape, &mut finished))?;
        let Finished { call, effect, answer, .. } = finished;
        pending_stop.absorb(self.record_result(tape, &call, effect, answer, replies))
    }

    /// A write's result is kept even past the journal's limit: without it, a resume could not
    /// know that the write happened. A read can simply be sent again.
    pub(super) fn record_result(
        &self,
        tape: &mut Tape,
        call: &OpenCall,
        effect: Effect,
        mut answer: Response,
        replies: &mut Replies,
    ) -> Result<(), Stop> {
        let (seq, tool) = (call.request.seq, Arc::clone(&call.request.tool));
        if let Some(error) = answer.error() {
            // Whatever came of this try, the one before the resume may have worked.
            error.maybe_applied |= call.earlier.sent && effect == Effect::Write;
        }
        let EncodedResponse { status, reply, warnings, error_kind } = answer.encode(effect);
        self.trace_answer(call, error_kind, &reply);
        let entry =
            Entry::Result(CallResult { at_us: tape.now_us(), seq, tool, status, reply, warnings });
        match effect {
            Effect::Read => tape.record(&entry)?,
            Effect::Write => tape.record_regardless(&entry)?,
        }
        self.hand_over(tape, entry, replies)?;
        tape.check_size()
    }
}

fn panicked(tool: &str, panic: &(dyn Any + Send)) -> ToolError {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    ToolError::failed(format!("`{tool}` panicked: {text}")).maybe_applied()
}
