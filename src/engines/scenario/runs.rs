//! Finding a solver's run again. Its id ends in a hash of the scenario's run and the question, so
//! nothing has to be written down before it starts.

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use ulid::Ulid;

use crate::journal::Entry;
use crate::{Effect, Journal, Outcome, Report, Result, Store, Strategy};

const ENDING: u128 = (1 << 70) - 1;

/// One question of one run of a scenario.
pub(super) struct Question(u128);

impl Question {
    pub fn new(run_id: &str, seq: u64) -> Self {
        let hash = Sha256::digest(format!("solver {run_id} {seq}"));
        Self(hash.iter().fold(0, |bits: u128, &byte| bits << 8 | u128::from(byte)) & ENDING)
    }

    /// An id for a new run that answers it.
    pub fn run_id(&self) -> String {
        crate::run::timed_id(Timestamp::now(), self.0)
    }

    /// The latest run in which `solver` took it up, unless that failed and can safely be made again.
    pub fn earlier_run(&self, store: &Store, solver: &Strategy) -> Result<Option<Report>> {
        let mut ids = store.ids()?;
        ids.retain(|id| Ulid::from_string(id).is_ok_and(|id| id.0 & ENDING == self.0));
        ids.sort_unstable();
        for id in ids.iter().rev() {
            let Some(journal) = store.begun(id)? else { continue };
            if is_run_of(&journal, solver) {
                let report = journal.report()?;
                let stands = report.outcome != Outcome::Failed || has_written(&journal)?;
                return Ok(stands.then_some(report));
            }
        }
        Ok(None)
    }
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
