//! What becomes of the calls that are still under way when a guest ends or is stopped.

use serde_json::json;

use super::Gate;
use super::scheduler::{Phase, Scheduler, SentCall};
use crate::base::outcome::Stop;
use crate::base::text::clip;
use crate::journal::Tape;
use crate::{Diagnostic, Effect, Outcome};

/// How many of the calls that were never awaited a warning names.
const NAMED: usize = 5;

impl Gate {
    /// Whether [`finish`](Self::finish) has anything to do.
    pub fn has_open_calls(&self) -> bool {
        self.scheduler.as_ref().is_some_and(|calls| !calls.is_idle() || !calls.started.is_empty())
    }

    /// Sees the calls to their end, so that none is left unknown. It gives the stop that counts,
    /// and a warning if the guest ended without awaiting some.
    pub async fn finish(&mut self, tape: &mut Tape, mut stop: Stop) -> (Stop, Option<Diagnostic>) {
        if matches!(stop, Stop::Exit(_) | Stop::Halt(Outcome::Failed, _)) {
            match self.complete_started(tape).await {
                Ok(()) => return (stop, self.never_awaited(tape)),
                Err(cut_short) => stop = cut_short,
            }
        }
        self.scheduler().phase = Phase::Stopping;
        while tape.is_live() && !cannot_wait(&stop) {
            // After a limit, a started read is not worth the wait: a resume can send it again.
            let is_limit = matches!(stop, Stop::Halt(..));
            let can_go = move |call: &SentCall| {
                is_limit && call.effect == Effect::Read && call.canceller.is_some()
            };
            match self.drive(tape, None, move |calls| calls.sent.values().all(can_go)).await {
                Ok(()) => break,
                Err(later) if cannot_wait(&later) || !is_limit => stop = later,
                Err(_) => {}
            }
        }
        if let Stop::Suspend(waiting) = &mut stop {
            waiting.extend(self.scheduler().take_waiting());
            waiting.sort_by_key(|request| request.seq);
        }
        (stop, None)
    }

    /// Drops the calls that are still out, which cancels them. The answers that came while the guest
    /// was computing are recorded first.
    pub fn drop_calls(&mut self, tape: &mut Tape) {
        if self.scheduler.is_some() && tape.is_live() && !tape.clock.is_virtual() {
            // The run is over whatever this says, and each error uses up one answer.
            while self.record_all_finished(tape).is_err() {}
        }
        self.scheduler = None;
        if tape.is_live() {
            // The last line meets the same fault, and reports it.
            let _ = self.record_elicitations(tape);
        }
    }

    async fn complete_started(&mut self, tape: &mut Tape) -> Result<(), Stop> {
        if tape.lacks_a_reply() {
            tape.go_live(|| json!({ "type": "end" }))?;
        }
        let scheduler = self.scheduler();
        scheduler.phase = Phase::Ended;
        while scheduler.pop_reply().is_some() {}
        self.reopen(tape).await?;
        self.wait_until(tape, None, Scheduler::is_idle).await
    }

    fn never_awaited(&mut self, tape: &Tape) -> Option<Diagnostic> {
        let started = std::mem::take(&mut self.scheduler().started);
        let named = started.keys().take(NAMED).filter_map(|&seq| tape.tally.call(seq));
        let named: Vec<_> = named
            .map(|call| {
                format!("call {} `{}` ({})", call.seq, clip(&call.tool, 80), call.status.as_str())
            })
            .collect();
        let subject = match started.len() {
            0 => return None,
            1 => "a call was".to_owned(),
            count => format!("{count} calls were"),
        };
        let more = if started.len() > NAMED { ", …" } else { "" };
        let message = format!("{subject} started and never awaited: {}{more}", named.join(", "));
        Some(Diagnostic::new(message).with_help("await every call, or cancel it"))
    }
}

fn cannot_wait(stop: &Stop) -> bool {
    matches!(stop, Stop::Halt(Outcome::Timeout | Outcome::Cancelled | Outcome::HostError, _))
}
