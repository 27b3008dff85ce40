//! The last stages: record the intent, inject faults, dispatch, record the result.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use tracing::Instrument;

use super::approval::ask_entry;
use super::check::Cleared;
use super::in_flight::Flight;
use super::inject::{self, Detour};
use super::request::Replies;
use super::{Gate, Passing};
use crate::base::outcome::Stop;
use crate::journal::{Answered, EVENT, Entry, Intent, METRIC, Tape};
use crate::tools::faults::{Injector, timed_out};
use crate::tools::reply::encode;
use crate::tools::{Answer, Call, ToolError};
use crate::{Effect, Outcome, WaitReason, Waiting};

/// A call that its tool has dealt with.
pub(super) struct Landed {
    pub call: Passing,
    effect: Effect,
    pub answer: Answer,
    pub detour: Option<Box<Detour>>,
}

/// Why a batch sends no more. Calls that are out are still waited for, so that none is left unknown.
#[derive(Default)]
struct Brakes {
    limit: Option<Stop>,
    waiting: Vec<Waiting>,
}

impl Brakes {
    fn are_on(&self) -> bool {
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
        calls: Vec<(Passing, Cleared)>,
        replies: &mut Replies,
    ) -> Result<(), Stop> {
        let lanes = self.policy.limits.concurrency.ceiling().map_or(u64::MAX, u64::from);
        let seat = pin!(None);
        let mut flying = Flight::new(calls.len(), seat);
        let (mut queue, mut brakes) = (calls.into_iter(), Brakes::default());
        // On a virtual clock: calls that have their answers, by when those are due.
        let mut due = BTreeMap::new();
        injector.iter_mut().for_each(|injector| injector.begin_message());
        loop {
            let mut writes = false;
            while ((flying.len() + due.len()) as u64) < lanes && !brakes.are_on() {
                let Some((call, mut cleared)) = queue.next() else { break };
                brakes.absorb(self.record_intent(tape, &call, cleared.effect))?;
                if !brakes.are_on() {
                    writes |= cleared.effect == Effect::Write;
                    let detour = (injector.as_deref_mut())
                        .map(|injector| self.inject(injector, tape, &call, &mut cleared));
                    // It does nothing until it is polled, which is after the sync.
                    flying.push(self.deliver(call, cleared, detour.transpose()?));
                }
            }
            if writes && !self.dry_run {
                tape.sync().await?;
            }
            if tape.clock.is_virtual() {
                while let Some(landed) = flying.next().await {
                    let time = landed.detour.as_ref().and_then(|detour| detour.virtual_time);
                    due.insert((time.unwrap_or_default(), landed.call.request.seq), landed);
                }
                let Some(((time, _), call)) = due.pop_first() else { return brakes.release() };
                tape.clock.skip_to(time)?;
                self.land(tape, injector.as_deref_mut(), call, replies, &mut brakes)?;
                continue;
            }
            let Some(first) = flying.next().await else { return brakes.release() };
            // Freeing every lane that is ready lets the next intents share one sync.
            let mut landed = Some(first);
            while let Some(call) = landed {
                self.land(tape, injector.as_deref_mut(), call, replies, &mut brakes)?;
                landed = flying.next_if_ready();
            }
        }
    }

    fn record_intent(&self, tape: &mut Tape, call: &Passing, effect: Effect) -> Result<(), Stop> {
        let request = &call.request;
        if matches!(&*request.tool, METRIC | EVENT) {
            let total = tape.tally.reported_bytes as usize + request.recorded.get().len();
            self.policy.limits.check_message("the metrics and events", total)?;
        }
        tape.record(&Entry::Call(Intent {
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
        call: Passing,
        cleared: Cleared,
        mut detour: Option<Box<Detour>>,
    ) -> Landed {
        let effect = cleared.effect;
        let answer = match &mut detour {
            None => self.call_tool(&call, cleared).await,
            Some(detour) => Box::pin(self.deliver_by(detour, &call, cleared)).await,
        };
        Landed { call, effect, answer, detour }
    }

    pub(super) async fn call_tool(&self, call: &Passing, cleared: Cleared) -> Answer {
        let Cleared { handler, args, timeout, .. } = cleared;
        let tool = &call.request.tool;
        let sent = Call {
            #[cfg(feature = "mcp")]
            effect: cleared.effect,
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
            answer.map(|answer| answer.unwrap_or_else(|panic| Err(panicked(tool, &*panic))));
        let answer = answer.instrument(call.span.clone());
        match timeout {
            None => answer.await,
            Some(limit) => Box::pin(tokio::time::timeout(limit, answer))
                .await
                .unwrap_or_else(|_| Err(timed_out(tool, limit))),
        }
    }

    fn land(
        &self,
        tape: &mut Tape,
        injector: Option<&mut Injector>,
        mut landed: Landed,
        replies: &mut Replies,
        brakes: &mut Brakes,
    ) -> Result<(), Stop> {
        if landed.answer.as_ref().is_err_and(|error| error.suspends) {
            let waiting = landed.call.waiting(WaitReason::Answer);
            tape.record_regardless(&ask_entry(tape, &waiting))?;
            brakes.waiting.push(waiting);
            return Ok(());
        }
        injector.map_or(Ok(()), |injector| inject::finish(injector, tape, &mut landed))?;
        let Landed { call, effect, answer, .. } = landed;
        brakes.absorb(self.record_result(tape, &call, effect, &answer, replies))
    }

    /// A write's result is kept even past the journal's limit: without it, a resume could not
    /// know that the write happened. A read can simply be sent again.
    pub(super) fn record_result(
        &self,
        tape: &mut Tape,
        call: &Passing,
        effect: Effect,
        answer: &Answer,
        replies: &mut Replies,
    ) -> Result<(), Stop> {
        let (seq, tool) = (call.request.seq, Arc::clone(&call.request.tool));
        let (status, reply) = encode(answer);
        self.trace_answer(call, answer, &reply);
        let entry = Entry::Result(Answered { at_us: tape.now_us(), seq, tool, status, reply });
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
