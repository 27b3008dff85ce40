//! The last stages of one call: record the intent, inject faults, dispatch, record the result.

use std::any::Any;
use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::value::RawValue;
use tracing::{Instrument, Span};

use super::approval::ask_entry;
use super::check::CheckedCall;
use super::inject::{self, FaultState};
use super::request::Replies;
use super::scheduler::Phase;
use super::{Gate, OpenCall};
use crate::base::json;
use crate::base::outcome::Stop;
use crate::journal::{CallIntent, CallResult, EVENT, Entry, METRIC, Tape};
use crate::schema::Schema;
use crate::tools::elicitation::within;
use crate::tools::faults::timed_out;
use crate::tools::response::EncodedResponse;
use crate::tools::secrets::Secrets;
use crate::tools::tool::Handler;
use crate::tools::{Call, Response, ToolError};
use crate::{Cancel, Effect, WaitReason, Waiting};

/// In bytes. Every run that calls the tool pays for it in its journal.
const MAX_RECORDED_SCHEMA: usize = 16 << 10;

/// A call whose intent is on record. It borrows nothing, so it can outlive the guest's message.
pub(super) struct Outgoing {
    call: OpenCall,
    pub effect: Effect,
    tool_call: ToolCall,
    fault_state: Option<Box<FaultState>>,
}

/// A tool, and what it is given.
#[derive(Clone)]
pub(super) struct ToolCall {
    handler: Arc<Handler>,
    pub call: Call,
    timeout: Option<Duration>,
    on_virtual_clock: bool,
    secrets: Option<Arc<Secrets>>,
}

/// A call that its tool has dealt with.
pub(super) struct Finished {
    pub call: OpenCall,
    effect: Effect,
    pub answer: Response,
    pub fault_state: Option<Box<FaultState>>,
}

/// What a finished call comes to, once that is on record.
pub(super) enum Settled {
    Replied(Box<RawValue>),
    /// Its tool has no answer yet, and asks to suspend the run.
    Waits(Box<(OpenCall, Waiting)>),
}

impl Gate {
    /// The commonest case: the guest waits for one call, and no other is out. The scheduler would
    /// cost it allocations, and a spare turn of the task whenever its tool has to wait.
    pub(super) async fn send_alone(
        &mut self,
        tape: &mut Tape,
        (call, checked): (OpenCall, CheckedCall),
        replies: &mut Replies,
    ) -> Result<(), Stop> {
        let outgoing = self.record_intent(tape, call, checked, self.cancel.clone())?;
        if self.needs_sync(outgoing.effect) {
            tape.sync().await?;
        }
        let finished = outgoing.deliver().await;
        tape.clock.skip_to(finished.due())?;
        let seq = finished.call.request.seq;
        match self.record_finished(tape, finished)? {
            Settled::Replied(reply) => replies.put(seq, reply, &self.policy.limits)?,
            Settled::Waits(held) => return Err(Stop::Suspend(vec![held.1])),
        }
        tape.check_size()
    }

    /// Whether a call's intent must reach the disk before its tool sees it.
    pub(super) fn needs_sync(&self, effect: Effect) -> bool {
        effect == Effect::Write && !self.dry_run
    }

    /// Records that a call is about to be sent, and the faults that strike it.
    pub(super) fn record_intent(
        &mut self,
        tape: &mut Tape,
        call: OpenCall,
        mut checked: CheckedCall,
        cancel: Cancel,
    ) -> Result<Outgoing, Stop> {
        let (request, effect) = (&call.request, checked.effect);
        if matches!(&*request.tool, METRIC | EVENT) {
            let total = tape.tally.reported_bytes as usize + request.recorded.get().len();
            self.policy.limits.check_message("the metrics and events", total)?;
        }
        let server_starts = tape.server_starts.take();
        tape.record(&Entry::Call(CallIntent {
            at_us: tape.now_us(),
            seq: request.seq,
            tool: Arc::clone(&request.tool),
            args: request.recorded.clone(),
            effect,
            raw: request.raw,
            schema: checked.schema.take().and_then(|it| self.schema_to_record(&request.tool, it)),
            server_starts,
        }))?;
        let fault_state = self.inject(tape, &call, &mut checked)?;
        let tool_call = ToolCall {
            handler: checked.handler,
            call: Call {
                #[cfg(feature = "mcp")]
                effect,
                tool: Arc::clone(&request.tool),
                args: checked.args,
                cancel,
                run_id: Arc::clone(&self.run_id),
                seq: request.seq,
                raw: request.raw,
                playback: self.playback.clone(),
                elicitations: self.elicitations(tape),
            },
            timeout: checked.timeout,
            on_virtual_clock: tape.clock.is_virtual(),
            secrets: self.tools.secrets().cloned(),
        };
        Ok(Outgoing { call, effect, tool_call, fault_state })
    }

    /// With its schema, a trial that is answered from this record refuses the writes that the real
    /// tool would never get.
    fn schema_to_record(&mut self, tool: &Arc<str>, schema: Arc<Schema>) -> Option<Box<RawValue>> {
        let is_recorded =
            self.recorded_schemas.get(tool).is_some_and(|it| Arc::ptr_eq(it, &schema));
        if is_recorded || self.playback.is_some() {
            return None;
        }
        let mut source = Cow::Borrowed(schema.as_checked());
        if let Some(secrets) = self.tools.secrets() {
            secrets.redactor().listing(source.to_mut());
        }
        let text = json::raw(&source);
        self.recorded_schemas.insert(Arc::clone(tool), schema);
        (text.get().len() <= MAX_RECORDED_SCHEMA).then_some(text)
    }

    pub(super) fn record_finished(
        &mut self,
        tape: &mut Tape,
        mut finished: Finished,
    ) -> Result<Settled, Stop> {
        if finished.answer.error().is_some_and(|error| error.suspends) {
            let waiting = finished.call.waiting(WaitReason::Answer);
            let entry = ask_entry(tape, &waiting);
            tape.record_regardless(&entry)?;
            return Ok(Settled::Waits(Box::new((finished.call, waiting))));
        }
        if let Some(injector) = &mut self.injector {
            inject::finish(injector, tape, &mut finished)?;
        }
        let Finished { call, effect, mut answer, .. } = finished;
        // A guest that has ended acts on no reply, so the record's lack of one spoils nothing.
        let is_running = self.scheduler.as_ref().is_none_or(|calls| calls.phase == Phase::Running);
        if let (Some(playback), Some(error)) = (&self.playback, answer.error())
            && error.is_cancellation()
            && is_running
        {
            *error = playback.miss_cancelled(&call.request.tool);
        }
        self.record_result(tape, &call, effect, answer).map(Settled::Replied)
    }

    /// A write's result is kept even past the journal's limit: without it, a resume could not
    /// know that the write happened. A read can simply be sent again.
    pub(super) fn record_result(
        &self,
        tape: &mut Tape,
        call: &OpenCall,
        effect: Effect,
        mut answer: Response,
    ) -> Result<Box<RawValue>, Stop> {
        let (seq, tool) = (call.request.seq, Arc::clone(&call.request.tool));
        self.record_elicitations(tape)?;
        if let Some(error) = answer.error() {
            // Whatever came of this try, the one before the resume may have worked.
            error.maybe_applied |= call.earlier.sent && effect == Effect::Write;
        }
        let EncodedResponse { status, reply, warnings, error_kind } = answer.encode(effect);
        self.trace_answer(&call.span, error_kind, &reply);
        let entry =
            Entry::Result(CallResult { at_us: tape.now_us(), seq, tool, status, reply, warnings });
        match effect {
            Effect::Read => tape.record(&entry)?,
            Effect::Write => tape.record_regardless(&entry)?,
        }
        Ok(self.announce(tape, entry))
    }
}

impl Outgoing {
    /// Sends the call. Nothing happens until the future is polled, and dropping it cancels the call.
    #[allow(clippy::manual_async_fn, reason = "an `async fn` would hold `self` twice")]
    pub fn deliver(mut self) -> impl Future<Output = Finished> {
        async move {
            let answer = match &mut self.fault_state {
                None => self.tool_call.answer(&self.call.span).await,
                Some(state) => Box::pin(state.deliver(self.tool_call, &self.call.span)).await,
            };
            Finished { call: self.call, effect: self.effect, answer, fault_state: self.fault_state }
        }
    }
}

impl Finished {
    /// When its answer comes on a virtual clock.
    pub fn due(&self) -> Duration {
        self.fault_state.as_ref().and_then(|state| state.virtual_time).unwrap_or_default()
    }
}

impl ToolCall {
    /// Calls the tool at once, and gives the future of its answer.
    pub fn answer(self, span: &Span) -> impl Future<Output = Response> + use<> {
        let Self { handler, call, timeout, on_virtual_clock, secrets } = self;
        let (tool, seq) = (Arc::clone(&call.tool), call.seq);
        let playback = call.playback.clone().filter(|_| !on_virtual_clock);
        let elicitations = timeout.and(call.elicitations.clone());
        let made = std::panic::catch_unwind(AssertUnwindSafe(|| span.in_scope(|| handler(call))));
        let span = span.clone();
        async move {
            let answer = async {
                let mut answer = AssertUnwindSafe(made?).catch_unwind().await?;
                // A call that the recorded run cancelled must stay out, to be cancelled again.
                if answer.error().is_some_and(|error| error.is_cancellation())
                    && let Some(latency) = playback.and_then(|it| it.latency_of(seq))
                {
                    Box::pin(tokio::time::sleep(latency)).await;
                }
                Ok::<_, Box<dyn Any + Send>>(answer)
            };
            let answer = match timeout {
                None => answer.instrument(span).await,
                Some(limit) => Box::pin(within(limit, elicitations, answer.instrument(span)))
                    .await
                    .unwrap_or_else(|| Ok(Err(timed_out(&tool, limit)).into())),
            };
            let mut answer = answer.unwrap_or_else(|panic| Err(panicked(&tool, &*panic)).into());
            if let Some(secrets) = secrets {
                answer.redact(&secrets, &tool);
            }
            answer
        }
    }
}

fn panicked(tool: &str, panic: &(dyn Any + Send)) -> ToolError {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    ToolError::failed(format!("`{tool}` panicked: {text}")).maybe_applied()
}
