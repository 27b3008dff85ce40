//! Finding a solver's run again.

use super::episode::truncated_reply;
use crate::hooks::{Entry, Parents};
use crate::{Effect, Journal, Outcome, Report, Result, Store, Strategy};

/// The latest run in which `solver` took up call `seq` of the run `scenario`, unless that failed
/// and can safely be made again.
pub(super) fn earlier_run(
    store: &Store,
    scenario: &str,
    seq: u64,
    solver: &Strategy,
) -> Result<Option<Report>> {
    let (parents, mut ids) = (Parents::of(store)?, store.ids()?);
    ids.sort_unstable();
    for id in ids.iter().rev() {
        if parents.answers(id, scenario, seq)?
            && let Some(journal) = store.open_if_started(id)?
            && is_run_of(&journal, solver)
        {
            let report = journal.report()?;
            let failed = report.outcome == Outcome::Failed || truncated_reply(&report)?.is_some();
            let stands = !failed || has_written(&journal)?;
            return Ok(stands.then_some(report));
        }
    }
    Ok(None)
}

/// The latest run of any solver for the run `scenario`, whose open question is call `seq`.
pub(super) fn latest_run(store: &Store, scenario: &str, seq: u64) -> Result<Option<Journal>> {
    let (parents, mut ids) = (Parents::of(store)?, store.ids()?);
    ids.sort_unstable();
    for id in ids.iter().rev() {
        // An older run's id tells only whether it is for one question.
        if (parents.answers_any(id, scenario)? || parents.answers(id, scenario, seq)?)
            && let Some(journal) = store.open_if_started(id)?
        {
            return Ok(Some(journal));
        }
    }
    Ok(None)
}

/// A script may have been started on an older interpreter, which its store still has.
pub(super) fn is_run_of(journal: &Journal, strategy: &Strategy) -> bool {
    let (recorded, own) = (&journal.start.program, &strategy.program);
    (&recorded.script, recorded.language_id()) == (&own.script, own.language_id())
        && (own.script.is_some() || recorded.module == own.module)
}

fn has_written(journal: &Journal) -> Result<bool> {
    let mut reader = journal.reader()?;
    while let Some(entry) = reader.next_entry()? {
        match entry {
            Entry::Call(call) if call.effect == Effect::Write => return Ok(true),
            Entry::FileIntent(_) => return Ok(true),
            _ => {}
        }
    }
    Ok(false)
}
