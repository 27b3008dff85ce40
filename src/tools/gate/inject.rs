//! The stage between a call's intent and its tool: faults, and time on a virtual clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use serde_json::value::RawValue;
use tracing::Span;

use super::check::CheckedCall;
use super::send::{Finished, ToolCall};
use super::{Gate, OpenCall};
use crate::Effect;
use crate::base::json;
use crate::base::outcome::Stop;
use crate::journal::{Entry, InjectedFault, Tape};
use crate::policy::Access;
use crate::tools::builtins::is_built_in;
use crate::tools::faults::{Injector, Strike, Tampering, Target, timed_out};
use crate::tools::reply::encode;
use crate::tools::{Call, Response, ToolError};

/// A call of a run that has faults or a virtual clock, on its way to its tool and back.
pub(super) struct FaultState {
    tampering: Tampering,
    timeout: Option<Duration>,
    /// On a virtual clock: when it was sent, and once it is answered, when that answer is due.
    pub virtual_time: Option<Duration>,
    /// The arguments of a write, if the run keeps those that took effect, and how often it did.
    write: Option<(Value, usize)>,
    /// What the guest gets because the answer came after the call's timeout.
    too_late: Option<ToolError>,
}

impl Gate {
    /// Decides what happens to a call whose intent is on record, and records that.
    pub(super) fn inject(
        &mut self,
        tape: &mut Tape,
        call: &OpenCall,
        checked: &mut CheckedCall,
    ) -> Result<Option<Box<FaultState>>, Stop> {
        let Some(injector) = &mut self.injector else { return Ok(None) };
        let (tool, timeout) = (&*call.request.tool, checked.timeout);
        // An approval, a quota or a rule's schema lets through one call with these arguments.
        let is_exact = checked.access == Access::NeedsApproval
            || (self.policy.rules_for(tool))
                .any(|(_, _, rule)| rule.schema.is_some() || rule.max_calls.is_some());
        let (tampering, strikes) =
            injector.plan(Target { tool, args: &mut checked.args, timeout, is_exact });
        for strike in strikes {
            let args = strike.changed_args.then(|| json::raw(&checked.args));
            record(tape, call, strike, args, None)?;
        }
        // After a call that the record could not answer, the guest acts on an error of our making.
        let is_kept = checked.effect == Effect::Write
            && injector.applied.is_some()
            && self.playback.as_ref().is_none_or(|playback| playback.missed().is_none());
        Ok(Some(Box::new(FaultState {
            tampering,
            timeout,
            virtual_time: tape.clock.is_virtual().then(|| tape.clock.elapsed()),
            write: is_kept.then(|| (checked.args.clone(), 0)),
            too_late: None,
        })))
    }
}

impl FaultState {
    /// Gets the tool's own answer, or the one that stands in for it, and takes the time for it.
    pub async fn deliver(&mut self, tool_call: ToolCall, span: &Span) -> Response {
        let ToolCall { call: Call { tool, seq, playback, .. }, .. } = &tool_call;
        let (tool, seq, playback, began) =
            (Arc::clone(tool), *seq, playback.clone(), Instant::now());
        let (answer, took) = match self.tampering.instead.clone() {
            Some(answer) => (answer.into(), Duration::ZERO),
            None => {
                let again = self.tampering.twice.then(|| tool_call.clone());
                let mut answer = tool_call.answer(span).await;
                let mut applied = usize::from(answer.error().is_none());
                if let Some(again) = again {
                    applied += usize::from(again.answer(span).await.error().is_none());
                }
                if let Some((_, times)) = &mut self.write {
                    *times = applied;
                }
                // On a virtual clock only a real tool's time is measured, so that runs repeat exactly.
                let is_virtual = self.virtual_time.is_some();
                let took = match playback.filter(|_| is_virtual).and_then(|it| it.latency_of(seq)) {
                    Some(recorded) => recorded,
                    None if is_virtual && is_built_in(&tool) => Duration::ZERO,
                    None => began.elapsed(),
                };
                (answer, took)
            }
        };
        let mut total = took.saturating_add(self.tampering.delay);
        if let Some(timeout) = self.timeout.filter(|&timeout| total > timeout) {
            (total, self.too_late) = (timeout, Some(timed_out(&tool, timeout)));
        }
        match &mut self.virtual_time {
            Some(time) => *time = time.saturating_add(total),
            None if total > took => tokio::time::sleep(total - took).await,
            None => {}
        }
        answer
    }
}

/// Keeps a write that took effect, even if the guest never gets its answer.
pub(super) fn note_applied(injector: &mut Injector, finished: &mut Finished) {
    let write = finished.fault_state.as_mut().and_then(|state| state.write.take());
    if let (Some(applied), Some((args, times))) = (&mut injector.applied, write) {
        applied.extend(std::iter::repeat_n((Arc::clone(&finished.call.request.tool), args), times));
    }
}

/// Turns the tool's answer into the one that the guest gets, and records how they differ.
pub(super) fn finish(
    injector: &mut Injector,
    tape: &mut Tape,
    finished: &mut Finished,
) -> Result<(), Stop> {
    note_applied(injector, finished);
    let Finished { call, answer, fault_state, .. } = finished;
    let Some(fault_state) = fault_state.take() else { return Ok(()) };
    let (seq, tool, answer) = (call.request.seq, &call.request.tool, answer.parse());
    if let (Ok(result), None) = (&*answer, &fault_state.tampering.instead) {
        injector.remember(seq, tool, result);
    }
    if let Some(error) = fault_state.too_late {
        *answer = Err(error);
    } else if fault_state.tampering.awaits_result() {
        let mut original = Some(encode(answer, Effect::Read).1);
        for strike in injector.tamper(&fault_state.tampering, tool, fault_state.timeout, answer) {
            record(tape, call, strike, None, original.take())?;
        }
    }
    Ok(())
}

/// The line is written even past the journal's limit, or an injected reply could pass for real.
fn record(
    tape: &mut Tape,
    call: &OpenCall,
    Strike { fault, detail, .. }: Strike,
    args: Option<Box<RawValue>>,
    original: Option<Box<RawValue>>,
) -> Result<(), Stop> {
    let (at_us, seq, tool) = (tape.now_us(), call.request.seq, Arc::clone(&call.request.tool));
    let line = InjectedFault { at_us, seq, tool, fault: fault.into(), detail, args, original };
    tape.record_regardless(&Entry::Fault(line))
}
