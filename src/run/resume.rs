//! `Resume`: replaying a run to the end of its record, and going on from there.

use std::sync::Arc;

use tracing::Instrument;

use super::assemble::Record;
use super::execution::{span, trace_ending};
use super::repl::CellTurn;
use super::restrictions::keep_restrictions;
use super::setup::{Setup, awaitable, run_methods};
use crate::base::json;
use crate::base::outcome::Stop;
use crate::base::remedy::Term;
use crate::base::text::{clip, quoted};
use crate::journal::{AtEnd, Decider, mission_of};
use crate::policy::PolicyRecord;
use crate::{
    Diagnostic, Divergence, Error, Journal, OnUnknown, Report, Result, Runtime, Store, Strategy,
};

/// The rest of a run, not yet started. Await it for the report of the whole run.
///
/// The journal grants nothing: tools, directories and limits are only those given here. But the
/// `deny`, `ask`, mode and rules that the run has had hold on top of the policy given here, unless
/// it is told to [`replace_policy`](Self::replace_policy).
///
/// Answered calls and finished writes to files are not repeated. Fuel, calls and disk carry on from where
/// they were, and the timeout starts afresh. A mission's run is refused: resume the mission.
#[must_use = "a resume does nothing until it is awaited"]
pub struct Resume {
    runtime: Runtime,
    journal: Journal,
    setup: Setup,
    on_unknown: OnUnknown,
    replace_policy: bool,
    by_its_mission: bool,
}

impl Resume {
    pub(super) fn new(runtime: &Runtime, journal: &Journal) -> Self {
        let (runtime, journal) = (runtime.clone(), journal.clone());
        Self {
            runtime,
            journal,
            setup: Setup::default(),
            on_unknown: OnUnknown::default(),
            replace_policy: false,
            by_its_mission: false,
        }
    }

    run_methods!();

    /// Says what to do with a write that was sent and never answered. A read is always sent again.
    pub fn on_unknown(mut self, on_unknown: OnUnknown) -> Self {
        self.on_unknown = on_unknown;
        self
    }

    /// Lifts the restrictions that the run has had so far, so that only the policy given here holds.
    /// The journal records that, with the account that this process runs as.
    pub fn replace_policy(mut self, replace: bool) -> Self {
        self.replace_policy = replace;
        self
    }

    /// Says who answers for the approver, for the journal.
    pub(crate) fn decided_by(mut self, decider: Decider) -> Self {
        self.setup.decider = Some(Arc::new(decider));
        self
    }

    /// Says that the run's own mission resumes it, as nobody else may.
    pub(crate) fn by_its_mission(mut self) -> Self {
        self.by_its_mission = true;
        self
    }

    async fn execute(self) -> Result<Report> {
        let Self { runtime, journal, mut setup, on_unknown, replace_policy, by_its_mission } = self;
        if !by_its_mission {
            refuse_part_of_mission(&journal, runtime.store())?;
        }
        let (start, limits) = (Arc::clone(&journal.start), setup.policy.limits);
        let span = span("resume", &start);
        setup.tools.validate(&setup.policy)?;
        let turn = Box::pin(CellTurn::of_resumed(&runtime, &journal, &setup)).await?;
        let sink = journal.hold().await?;
        refuse_finished(&journal)?;
        if let Some(store) = runtime.store() {
            refuse_copy(&journal, store)?;
        }
        let mut warning = None;
        if !replace_policy {
            (setup.policy, warning) = keep_restrictions(setup.policy, &journal)?;
        }
        let policy = json::raw(&PolicyRecord::of(&setup.policy));
        let files = setup.open_files(&runtime, &start)?;
        let strategy = Strategy::recorded(&journal, runtime.store())?;
        let record = Record::Follow(&journal, AtEnd::Resume(sink));
        let assembled = runtime.assemble(&strategy, Arc::clone(&start), setup, files, record);
        let mut execution = assembled.instrument(span.clone()).await?;

        let host = execution.host();
        host.tape.resumed_policy = Some(Box::new((policy, replace_policy.then(Decider::caller))));
        host.notes.warnings.extend(warning);
        let gate = &mut host.gate;
        let own_store = runtime.store().filter(|store| store.holds(&journal));
        gate.approvals.kept = own_store.map(|store| (store.clone(), Arc::clone(&start.run_id)));
        gate.on_unknown = on_unknown;
        if !start.faults.is_empty() {
            let message = "the faults injected so far stand, and a resume injects no more";
            let help = format!("to keep them going, start a new run with {}", Term::Inject);
            execution.host().notes.warn(Diagnostic::new(message).with_help(help));
        }
        let ending = match execution.run(start.entry()).instrument(span.clone()).await {
            Stop::Refused(error) => return Err(error),
            Stop::Diverged(divergence) => return Err(diverged(&journal, &divergence)),
            stop => execution.close(stop),
        };
        trace_ending(&span, &ending);

        let tape = &mut execution.host().tape;
        if ending.outcome.is_final()
            && let Err(Stop::Diverged(divergence)) = tape.check_ending(&ending)
        {
            return Err(diverged(&journal, &divergence));
        }
        // A resume that was stopped while it caught up has left the journal as it was.
        let mut journal = match tape.take_sink() {
            Some(sink) => Journal::written(start, sink, &strategy.module),
            None => journal,
        };
        let tally = std::mem::take(&mut tape.tally);
        if let Some(turn) = turn {
            turn.finish(execution, &mut journal, &ending);
        }
        let mut report = Report::new(journal, tally, ending);
        report.limits = limits;
        Ok(report)
    }
}

awaitable!(Resume);

/// Alone, a mission's run would lack the mission's policy, budget and children.
fn refuse_part_of_mission(journal: &Journal, store: Option<&Store>) -> Result<()> {
    let Some(mission_id) = mission_of(journal, store)? else { return Ok(()) };
    Err(Error::invalid("this run is part of a mission, and goes on only with it")
        .with_help(format!("resume mission {}", quoted(&clip(&mission_id, 40)))))
}

/// A copy knows nothing of what its original has done since, and would do that again.
fn refuse_copy(journal: &Journal, store: &Store) -> Result<()> {
    let id = journal.run_id();
    if store.holds(journal) || !store.has(id) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the journal is a copy of run {id}, and resuming both could repeat an effect"
    ))
    .with_help(format!("resume the one in your store: {}", Term::ResumeRun(id))))
}

fn refuse_finished(journal: &Journal) -> Result<()> {
    let id = journal.run_id();
    if journal.start.dry_run {
        let message =
            format!("run {id} was a dry run, whose made-up replies must not lead to real calls");
        return Err(Error::invalid(message)
            .with_help(format!("run the strategy again without {}", Term::DryRun)));
    }
    if journal.start.virtual_clock.is_some() {
        let message = format!("run {id} repeated a trial, which must not lead to real calls");
        return Err(Error::invalid(message).with_help("run the schedule again from its start"));
    }
    match journal.ending()?.map(|ending| ending.outcome).filter(|outcome| outcome.is_final()) {
        Some(outcome) => {
            Err(Error::invalid(format!("run {id} has already finished: {outcome}")).with_help(
                format!("{} prints its result, and {} re-executes it", Term::Show, Term::Replay),
            ))
        }
        None => Ok(()),
    }
}

fn diverged(journal: &Journal, divergence: &Divergence) -> Error {
    let [recorded, replayed] = [&divergence.recorded, &divergence.replayed].map(|v| v.to_string());
    let error = Error::invalid(format!(
        "the strategy does not follow its record, which has {} where it did {}",
        clip(&recorded, 200),
        clip(&replayed, 200),
    ));
    let error = error.at(divergence.line as usize, 0);
    match journal.path() {
        Some(path) => error.in_file(path),
        None => error,
    }
}
