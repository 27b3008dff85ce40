//! `Replay`: re-executing a run from its record alone.

use std::sync::Arc;

use tracing::Instrument;

use super::assemble::Record;
use super::execution::{span, trace_ending};
use super::setup::{Setup, awaitable};
use crate::base::outcome::Stop;
use crate::files::Files;
use crate::host::RunFiles;
use crate::journal::{AtEnd, Start};
use crate::{Cancel, Journal, Limits, Outcome, Report, Result, Runtime, Strategy};

/// A re-execution, not yet started. Await it for a report whose `divergence` is `None` if every
/// step, the outcome and the output match the record.
///
/// Where a limit, a crash or a cancellation fell cannot be computed again: the replay checks every
/// step up to there, and then takes the recorded ending as its own.
#[must_use = "a replay does nothing until it is awaited"]
pub struct Replay {
    runtime: Runtime,
    journal: Journal,
    setup: Setup,
    changed: Option<Strategy>,
}

impl Replay {
    pub(super) fn new(runtime: &Runtime, journal: &Journal) -> Self {
        let (runtime, journal) = (runtime.clone(), journal.clone());
        Self { runtime, journal, setup: Setup::default(), changed: None }
    }

    /// Replays a changed strategy in place of the recorded one.
    pub fn with(mut self, strategy: &Strategy) -> Self {
        self.changed = Some(strategy.clone());
        self
    }

    /// Sets the replay's limits. They are otherwise the defaults: a journal cannot lift any.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.setup.policy.limits = limits;
        self
    }

    /// Ends the replay as `cancelled` when this token fires.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.setup.cancel = cancel.child();
        self
    }

    async fn execute(self) -> Result<Report> {
        let Self { runtime, journal, mut setup, changed } = self;
        let (span, is_running) = (span("replay", &journal.start), journal.is_held());
        let limits = &mut setup.policy.limits;
        // Where stdout is the output, it must be cut where it was then.
        limits.max_log = limits.max_log.min(journal.start.limits.max_log);
        let changed_name = changed.as_ref().map(|changed| changed.name().to_owned());
        let (strategy, at_end) = match changed {
            Some(changed) => (changed.named(&journal.start.program.name), AtEnd::Compare),
            None => (Strategy::recorded(&journal, runtime.store())?, AtEnd::Adopt),
        };
        let program = Arc::clone(&strategy.program);
        let start = match changed_name {
            Some(_) => Arc::new(Start { program, ..Start::clone(&journal.start) }),
            None => Arc::clone(&journal.start),
        };
        let files = RunFiles::new(Files::detached(start.guest_paths()));
        let assembled =
            runtime.assemble(&strategy, start, setup, files, Record::Follow(&journal, at_end));
        let mut execution = assembled.instrument(span.clone()).await?;
        let entry = journal.start.entry();
        let (ending, divergence) = match execution.run(entry).instrument(span.clone()).await {
            Stop::Refused(error) => return Err(error),
            Stop::EndOfRecord => {
                let recorded = execution.host().tape.recorded_ending().cloned();
                (recorded.unwrap_or_else(|| execution.close(Stop::EndOfRecord)), None)
            }
            Stop::Diverged(divergence) => {
                let message = format!("the replay left the record at line {}", divergence.line);
                (execution.close(Stop::failed(message)), Some(divergence))
            }
            stop => {
                let mut ending = execution.close(stop);
                let tape = &execution.host().tape;
                if let Err(Stop::Diverged(divergence)) = tape.check_ending(&ending) {
                    (ending, Some(divergence))
                } else {
                    // Some were about the run's policy and tools, which a replay does not have.
                    if let Some(recorded) =
                        tape.recorded_ending().filter(|_| changed_name.is_none())
                    {
                        ending.warnings.clone_from(&recorded.warnings);
                    }
                    (ending, None)
                }
            }
        };
        trace_ending(&span, &ending);
        let mut report =
            Report::new(journal, std::mem::take(&mut execution.host().tape.tally), ending);
        if is_running && report.outcome == Outcome::Interrupted {
            report.outcome = Outcome::Running;
        }
        report.strategy = changed_name.unwrap_or(report.strategy);
        report.divergence = divergence.map(|divergence| *divergence);
        Ok(report)
    }
}

awaitable!(Replay);
