//! What one pass over a journal tells about the whole run.

use super::policies::Policies;
use super::timeline::Steps;
use super::waste::{Waste, WasteFinder};
use super::{Step, StepKind};
use crate::journal::{CallResult, Entry, Refusal};
use crate::{CallStatus, Journal, Report, Result};

/// A run in sum. Its size does not grow with the number of calls.
pub(crate) struct Overview {
    /// Its `calls` are left out: the timeline has them.
    pub report: Report,
    pub waste: Vec<Waste>,
    /// The tool policy at the start, and wherever a resume changed it, in words.
    pub policies: Vec<String>,
    /// How many calls have each status.
    statuses: [(CallStatus, u64); 5],
}

impl Overview {
    /// Reads the journal, and shows each step to `observe` on the way.
    pub fn of(journal: &Journal, mut observe: impl FnMut(&Step)) -> Result<Self> {
        use CallStatus::{Denied, Failed, Pending, Unknown};
        let mut statuses = [CallStatus::Ok, Failed, Denied, Pending, Unknown].map(|s| (s, 0));
        let mut count = |status| {
            statuses.iter_mut().filter(|(s, _)| *s == status).for_each(|(_, calls)| *calls += 1);
        };
        let (mut steps, mut finder) = (Steps::default(), WasteFinder::default());
        let mut policies = Policies::at_start(journal);
        let mut drain = |steps: &mut Steps| {
            while let Some(step) = steps.pop() {
                let answered = step.kind == StepKind::Call && step.reply.is_some();
                step.status.filter(|_| answered).into_iter().for_each(&mut count);
                finder.note(&step);
                policies.note(&step);
                observe(&step);
            }
        };
        let mut report = journal.report_with(|entry, tally| {
            if let Entry::Result(CallResult { seq, .. }) | Entry::Refusal(Refusal { seq, .. }) =
                entry
            {
                tally.forget(seq);
            }
            steps.push(entry);
            drain(&mut steps);
        })?;
        steps.stop();
        drain(&mut steps);
        report.calls.drain(..).for_each(|call| count(call.status));
        Ok(Self { report, waste: finder.finish(), policies: policies.lines, statuses })
    }

    /// Such as `2 ok, 1 denied`.
    pub fn statuses(&self) -> String {
        let seen = self.statuses.iter().filter(|(_, calls)| *calls > 0);
        let seen = seen.map(|(status, calls)| format!("{calls} {}", status.as_str()));
        seen.collect::<Vec<_>>().join(", ")
    }
}
