//! Where a REPL's cells are kept, and which of them is the latest.
//!
//! Each cell is a run with a journal of its own, whose first line names the cell that it follows.
//! So a REPL is only the id of its latest cell: in a store, that is the file `repls/NAME`.

use std::collections::HashMap;
use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Cell, CellLink, Journal, MAX_REPL_NAME_BYTES, Store, check_repl_name};
use crate::base::folders::open_private;
use crate::base::sync::lock;
use crate::base::text::clip;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) enum Cells {
    Store(Store),
    Memory(Arc<MemoryRepl>),
}

/// A REPL of a runtime that has no store, or the cells that an export carries.
#[derive(Default)]
pub(crate) struct MemoryRepl(Mutex<MemoryCells>);

#[derive(Default)]
struct MemoryCells {
    /// Those that a later cell follows, and the latest.
    journals: HashMap<Arc<str>, Journal>,
    latest: Option<Arc<str>>,
    is_locked: bool,
}

/// The right to add a cell to a REPL, which one run has at a time.
pub(crate) enum ReplLock {
    Store { store: Store, file: File, path: PathBuf },
    Memory(Arc<MemoryRepl>),
}

impl Cells {
    /// Where the cells before this one are: with it in memory or in its export, beside it, or in `store`.
    pub fn of(journal: &Journal, store: Option<&Store>) -> Result<Self> {
        if let Some(repl) = &journal.repl {
            return Ok(Self::Memory(Arc::clone(repl)));
        }
        let (carried, mut journals) = (journal.reader()?.carried_cells()?, HashMap::new());
        if carried.is_empty() {
            let beside = journal.surrounding_store();
            if let Some(store) = beside.filter(|it| it.holds(journal)).or(store.cloned()) {
                return Ok(Self::Store(store));
            }
        } else {
            let module = journal.module(store)?;
            for lines in carried {
                let cell = Journal::from_lines(lines.into_bytes(), &module)?;
                journals.insert(Arc::clone(&cell.start.run_id), cell);
            }
        }
        let cells = MemoryCells { journals, ..MemoryCells::default() };
        Ok(Self::Memory(Arc::new(MemoryRepl(Mutex::new(cells)))))
    }

    /// The cells whose state `cell` starts from, oldest first.
    pub fn before(&self, cell: &Cell) -> Result<Vec<CellLink>> {
        let (mut links, mut later) = (Vec::new(), cell.clone());
        while let Some(link) = later.after {
            let journal = self.open(&link.run_id)?;
            // The numbers must fall, or forged links could go round in a circle.
            let earlier = journal.start.cell.clone().filter(|it| it.number < later.number);
            later = earlier.ok_or_else(|| changed(&link.run_id))?;
            links.push(link);
        }
        links.reverse();
        Ok(links)
    }

    /// The journal that a link names, if it still ends as it did.
    pub fn follow(&self, link: &CellLink) -> Result<Journal> {
        let journal = self.open(&link.run_id)?;
        if journal.link()?.0 == *link { Ok(journal) } else { Err(changed(&link.run_id)) }
    }

    fn open(&self, run_id: &str) -> Result<Journal> {
        match self {
            Self::Store(store) if store.has(run_id) => Journal::open(store.journal_path(run_id)),
            Self::Store(_) => Err(lost(run_id, "is missing")),
            Self::Memory(repl) => lock(&repl.0)
                .journals
                .get(run_id)
                .cloned()
                .ok_or_else(|| lost(run_id, "is missing")),
        }
    }

    /// Takes the REPL of this name, unless someone has it.
    pub fn try_lock(&self, name: &str) -> Result<Option<ReplLock>> {
        check_repl_name(name, MAX_REPL_NAME_BYTES)?;
        let store = match self {
            Self::Store(store) => store,
            Self::Memory(repl) => {
                let was_locked = std::mem::replace(&mut lock(&repl.0).is_locked, true);
                return Ok((!was_locked).then(|| ReplLock::Memory(Arc::clone(repl))));
            }
        };
        let path = store.path().join("repls").join(name);
        let unwritable = |cause| Error::unwritable(&path, &cause);
        let file = open_private(&path, OpenOptions::new().read(true).write(true).create(true));
        let file = file.map_err(unwritable)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(cause)) => return Err(unwritable(cause)),
        }
        // Whoever had it may have removed the file since it was opened here.
        let is_named = file.metadata().map_err(unwritable)?.nlink() > 0;
        Ok(is_named.then(|| ReplLock::Store { store: store.clone(), file, path }))
    }
}

impl ReplLock {
    pub fn latest(&self) -> Result<Option<Journal>> {
        match self {
            Self::Store { store, file, path } => {
                let mut id = [0; 64];
                let length = file.read_at(&mut id, 0).map_err(|e| Error::unreadable(path, &e))?;
                let id = String::from_utf8_lossy(id[..length].trim_ascii());
                (!id.is_empty()).then(|| Cells::Store(store.clone()).open(&id)).transpose()
            }
            Self::Memory(repl) => {
                let cells = lock(&repl.0);
                Ok(cells.latest.as_ref().and_then(|id| cells.journals.get(id)).cloned())
            }
        }
    }

    /// Refuses to take a cell further once another has come, since its state is then out of date.
    pub fn refuse_unless_latest(&self, cell: &Journal) -> Result<()> {
        if let Some(latest) = self.latest()?
            && latest.link()?.0 == cell.link()?.0
        {
            return Ok(());
        }
        Err(Error::invalid("only the latest cell of a REPL can go on, and this one is not")
            .with_help("run what is left to do as a new cell"))
    }

    /// Makes a run the latest cell. Its journal has its first line, and its guest has yet to start.
    pub fn begin(&self, run_id: &str) -> Result<()> {
        let Self::Store { file, path, .. } = self else { return Ok(()) };
        // Ids are all of one length, so this replaces the last in one write.
        file.write_all_at(run_id.as_bytes(), 0).map_err(|cause| Error::unwritable(path, &cause))
    }

    /// Keeps the journal of a cell that has ended, unless the store has it.
    pub fn keep(&self, journal: &mut Journal) {
        let Self::Memory(repl) = self else { return };
        // The REPL's own copy must not point back at it.
        journal.repl = None;
        let (mut cells, id) = (lock(&repl.0), &journal.start.run_id);
        let after = journal.start.cell.as_ref().and_then(|cell| cell.after.as_ref());
        if let Some(former) = cells.latest.replace(Arc::clone(id))
            && after.is_none_or(|after| after.run_id != former)
        {
            cells.journals.remove(&former);
        }
        cells.journals.insert(Arc::clone(id), journal.clone());
        journal.repl = Some(Arc::clone(repl));
    }

    /// Ends the REPL, so that the next cell of this name is a first one.
    pub fn end(&self) -> Result<()> {
        match self {
            Self::Store { file, path, .. } => {
                file.set_len(0).map_err(|cause| Error::unwritable(path, &cause))
            }
            Self::Memory(repl) => {
                lock(&repl.0).latest = None;
                Ok(())
            }
        }
    }
}

impl Drop for ReplLock {
    fn drop(&mut self) {
        match self {
            Self::Store { file, path, .. } => {
                if file.metadata().is_ok_and(|file| file.len() == 0) {
                    let _ = std::fs::remove_file(path);
                }
                // A child between fork and exec would keep the lock alive.
                let _ = file.unlock();
            }
            Self::Memory(repl) => lock(&repl.0).is_locked = false,
        }
    }
}

pub(crate) fn changed(run_id: &str) -> Error {
    lost(run_id, "has been changed")
}

fn lost(run_id: &str, how: &str) -> Error {
    let id = clip(run_id, 40);
    Error::invalid(format!("the REPL cannot be rebuilt: the journal of its cell {id:?} {how}"))
        .with_help("go on in a REPL of another name, or reset this one")
}
