//! The locks that tell a live run from a dead one, and keep a prune off a run that is starting.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::Store;
use crate::folders::open_private;
use crate::{Error, Result};

/// A file whose lock ends when this is dropped.
pub(crate) struct Locked(File);

impl Store {
    /// Shared by runs, each from before it keeps its module until its first line names that module.
    pub(super) fn announce_start(&self) -> io::Result<Locked> {
        let file = self.open_lock()?;
        file.lock_shared().map(|()| Locked(file))
    }

    /// Waits for the runs that are starting, and holds new ones back.
    pub(crate) fn pause_starts(&self) -> Result<Locked> {
        let locked = self.open_lock().and_then(|file| file.lock().map(|()| Locked(file)));
        locked.map_err(|cause| Error::unwritable(&self.lock_path(), &cause))
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        self.path().join("lock")
    }

    fn open_lock(&self) -> io::Result<File> {
        open_private(&self.lock_path(), OpenOptions::new().read(true).append(true).create(true))
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // A child between fork and exec would keep the lock alive.
        let _ = self.0.unlock();
    }
}

/// Whether a process is running the journal at `path` now.
pub(crate) fn is_held(path: &Path) -> bool {
    // Opening a FIFO would wait for a writer.
    let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else { return false };
    matches!(Locked(file).0.try_lock_shared(), Err(TryLockError::WouldBlock))
}
