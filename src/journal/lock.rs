//! The locks that tell a live run from a dead one, and keep a prune off a run that is starting.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Journal, Store};
use crate::base::folders::open_private;
use crate::{Error, Result};

const PAUSE: Duration = Duration::from_millis(2);
/// A holder that was just killed may live on in a child between fork and exec.
const PAUSES_FOR_A_HOLDER: u32 = 20;
/// A reader's look or a run's start takes an instant, which a busy machine can stretch.
const PAUSES_FOR_AN_INSTANT: u32 = 1000;

/// A file whose lock ends when this is dropped.
pub(crate) struct StartLock(File);

impl Store {
    /// Shared by runs, each from before it keeps its module until its first line names that module.
    pub(super) fn announce_start(&self) -> io::Result<StartLock> {
        let file = self.open_lock()?;
        file.lock_shared().map(|()| StartLock(file))
    }

    /// Waits for the runs that are starting, and holds new ones back.
    pub(crate) fn pause_starts(&self) -> Result<StartLock> {
        let locked = self.open_lock().and_then(|file| file.lock().map(|()| StartLock(file)));
        locked.map_err(|cause| Error::unwritable(&self.lock_path(), &cause))
    }

    /// Opens a run's journal, and if the run may be starting, waits for its first line.
    pub(crate) fn open_run(&self, run_id: &str) -> Result<Journal> {
        let path = self.journal_path(run_id);
        for _ in 0..PAUSES_FOR_AN_INSTANT {
            match Journal::open(&path) {
                Ok(journal) => return Ok(journal),
                Err(_) if self.has_starts() => std::thread::sleep(PAUSE),
                Err(_) => break,
            }
        }
        Journal::open(&path)
    }

    fn has_starts(&self) -> bool {
        let is_shared =
            |file| matches!(StartLock(file).0.try_lock(), Err(TryLockError::WouldBlock));
        self.lock_path().is_file() && File::open(self.lock_path()).is_ok_and(is_shared)
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        self.path().join("lock")
    }

    fn open_lock(&self) -> io::Result<File> {
        open_private(&self.lock_path(), OpenOptions::new().read(true).append(true).create(true))
    }
}

impl Drop for StartLock {
    fn drop(&mut self) {
        // A child between fork and exec would keep the lock alive.
        let _ = self.0.unlock();
    }
}

/// Locks a record for the process that runs it. It is `false` if another has it.
pub(super) fn take_alone(file: &File) -> io::Result<bool> {
    for pauses in 0..PAUSES_FOR_AN_INSTANT {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) => {}
        }
        if pauses >= PAUSES_FOR_A_HOLDER && has_holder(file) {
            break;
        }
        std::thread::sleep(PAUSE);
    }
    Ok(false)
}

/// Whether a process is running the journal or the mission's record at `path` now.
pub(crate) fn is_held(path: &Path) -> bool {
    // Opening a FIFO would wait for a writer.
    path.is_file() && File::open(path).is_ok_and(|file| has_holder(&file))
}

/// `file` itself must not have the lock.
fn has_holder(file: &File) -> bool {
    let shared = file.try_lock_shared();
    // Closing would not do: a child between fork and exec would keep the lock alive.
    let _ = file.unlock();
    matches!(shared, Err(TryLockError::WouldBlock))
}
