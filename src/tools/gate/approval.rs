//! Asking someone whether a call, or a change to a file, may go ahead.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;

use super::Gate;
use crate::base::json;
use crate::base::outcome::Stop;
use crate::journal::{Ask, Decided, Decider, Entry, MadeDecision, Tape};
use crate::{Decision, Store, Waiting};

pub(crate) type Approver = Arc<dyn Fn(Waiting) -> BoxFuture<'static, Decision> + Send + Sync>;

/// Who can be asked.
#[derive(Default)]
pub(crate) struct Approvals {
    pub approver: Option<Approver>,
    /// Who answers for the approver, if that is not this process's user.
    pub decider: Option<Arc<Decider>>,
    /// The store whose decisions count, and the run's id in it.
    pub kept: Option<(Store, Arc<str>)>,
}

impl Approvals {
    /// Whether a decision is kept for this request. It stands even if a resume's policy would not ask.
    pub fn is_decided(&self, request: &Waiting) -> bool {
        self.kept_decision(request).is_some()
    }

    fn kept_decision(&self, request: &Waiting) -> Option<MadeDecision> {
        self.kept.as_ref().and_then(|(store, run)| store.decision(run, request))
    }
}

impl Gate {
    /// Records the question unless it is `asked` already, gets a decision, and records that.
    /// Started calls go on while someone thinks.
    pub async fn decide(
        &mut self,
        tape: &mut Tape,
        request: &Waiting,
        asked: bool,
    ) -> Result<Decision, Stop> {
        if !asked {
            let entry = ask_entry(tape, request);
            tape.record(&entry)?;
        }
        let kept = self.approvals.kept_decision(request);
        let (decision, decided, by) = match (kept, self.approvals.approver.clone()) {
            (Some(kept), _) => (kept.decision, kept.decided, kept.by),
            (None, None) => return Ok(Decision::Defer),
            (None, Some(approver)) => {
                let clock = Arc::clone(&tape.clock);
                let _paused = clock.pause();
                let answer = AssertUnwindSafe(async { approver(request.clone()).await });
                let answer = self.alongside(tape, answer.catch_unwind()).await?;
                let by = self
                    .approvals
                    .decider
                    .as_deref()
                    .map_or_else(Decider::approver, Decider::clone);
                (answer.unwrap_or(Decision::Defer), Timestamp::now(), Some(by))
            }
        };
        let (approved, reason) = match &decision {
            Decision::Approve => (true, None),
            Decision::Reject(reason) => (false, Some(reason.clone())),
            Decision::Defer => return Ok(decision),
        };
        let (at_us, id) = (tape.now_us(), request.id.clone());
        let server_starts = tape.server_starts.take();
        tape.record(&Entry::Decision(Decided {
            at_us,
            id,
            approved,
            reason,
            decided,
            by,
            elicitation: None,
            server_starts,
        }))?;
        Ok(decision)
    }
}

pub(super) fn ask_entry(tape: &mut Tape, request: &Waiting) -> Entry {
    Entry::Ask(Ask {
        at_us: tape.now_us(),
        id: request.id.clone(),
        seq: request.seq,
        tool: request.tool.as_str().into(),
        args: json::raw(&request.args),
        reason: request.reason,
        server_starts: tape.server_starts.take(),
    })
}
