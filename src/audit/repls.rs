//! Which cells a prune may remove: a REPL goes as a whole, its latest cell first.

use std::collections::HashSet;
use std::sync::Arc;

use super::SpareReason;
use crate::journal::{Cell, Cells, MAX_REPL_NAME_BYTES, ReplLock, check_repl_name};
use crate::{Journal, Result, Store};

/// What a prune has learnt of the REPLs, from the runs that are newer than the one in hand.
#[derive(Default)]
pub(super) struct KnownRepls {
    /// The cells that a run which stays was built on.
    needed: HashSet<Arc<str>>,
    /// The first cell of each REPL that has gone, or in a dry run would have.
    ended: HashSet<Arc<str>>,
}

/// How a run stands to the store's REPLs.
pub(super) enum Standing {
    NoCell,
    /// It is a cell of a REPL that has ended.
    LeftOver,
    /// Its REPL ends with it.
    Latest(ReplLock, Arc<str>),
    Spared(SpareReason),
}

impl KnownRepls {
    pub fn note_remaining(&mut self, journal: &Journal) {
        let after = journal.start.cell.as_ref().and_then(|cell| cell.after.as_ref());
        self.needed.extend(after.map(|link| Arc::clone(&link.run_id)));
    }

    pub fn note_ended(&mut self, first: Arc<str>) {
        self.ended.insert(first);
    }

    pub fn standing(&self, store: &Store, journal: &Journal) -> Result<Standing> {
        let cell = journal
            .start
            .cell
            .as_ref()
            .filter(|it| check_repl_name(&it.repl, MAX_REPL_NAME_BYTES).is_ok());
        let Some(cell) = cell else { return Ok(Standing::NoCell) };
        if self.needed.contains(journal.run_id()) {
            return Ok(Standing::Spared(SpareReason::Repl));
        }
        if self.ended.contains(&cell.first) {
            return Ok(Standing::LeftOver);
        }
        let Some(lock) = Cells::Store(store.clone()).try_lock(&cell.repl)? else {
            return Ok(Standing::Spared(SpareReason::Running));
        };
        Ok(match latest_of(&lock, cell) {
            None => Standing::LeftOver,
            Some(latest) if latest.run_id() == journal.run_id() => {
                Standing::Latest(lock, Arc::clone(&cell.first))
            }
            Some(_) => Standing::Spared(SpareReason::Repl),
        })
    }
}

/// Ends the REPL that this run is a cell of, unless that is busy.
pub(crate) fn end_repl_of(store: &Store, run_id: &str) -> Result<()> {
    let journal = Journal::open(store.journal_path(run_id))?;
    let Some(cell) = &journal.start.cell else { return Ok(()) };
    match Cells::Store(store.clone()).try_lock(&cell.repl)? {
        Some(lock) if latest_of(&lock, cell).is_some() => lock.end(),
        _ => Ok(()),
    }
}

/// The latest cell of this cell's REPL, unless that has ended or can never be rebuilt.
fn latest_of(lock: &ReplLock, cell: &Cell) -> Option<Journal> {
    let latest = lock.latest().ok()??;
    (latest.start.cell.as_ref()?.first == cell.first).then_some(latest)
}
