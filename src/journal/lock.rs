//! The locks that tell a live run from a dead one, and keep a prune off a run that is starting.
//!
//! Async code never waits for one in the kernel or in a thread's sleep. The functions that do are
//! for the store's blocking methods, and say so in their names.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::StoreObserver;
use crate::base::folders::open_private;
use crate::{Diagnostic, Error, ErrorKind, Result};

pub(super) const PAUSE: Duration = Duration::from_millis(2);
/// A holder that was just killed may live on in a child between fork and exec.
const PAUSES_FOR_A_HOLDER: u32 = 20;
/// A reader's look or a run's start takes an instant, which a busy machine can stretch.
pub(super) const PAUSES_FOR_AN_INSTANT: u32 = 1000;

/// A log's file, locked so that no other process appends to it.
pub(crate) struct LockedFile {
    pub(super) file: Arc<File>,
    path: PathBuf,
    /// Keeps a prune away from a new journal until it has its first line.
    pub(super) starting: Option<StartLock>,
    pub(super) observer: Option<Arc<dyn StoreObserver>>,
}

impl LockedFile {
    pub async fn lock(file: File, path: PathBuf) -> Result<Self> {
        let mut pauses = 0;
        while !try_lock_alone(&file, &path, pauses)? {
            tokio::time::sleep(PAUSE).await;
            pauses += 1;
        }
        Ok(Self::new(file, path))
    }

    pub fn lock_blocking(file: File, path: PathBuf) -> Result<Self> {
        let mut pauses = 0;
        while !try_lock_alone(&file, &path, pauses)? {
            std::thread::sleep(PAUSE);
            pauses += 1;
        }
        Ok(Self::new(file, path))
    }

    fn new(file: File, path: PathBuf) -> Self {
        Self { file: Arc::new(file), path, starting: None, observer: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        // A sync still under way, or a child between fork and exec, would keep the lock alive.
        let _ = self.file.unlock();
        if let Some(observer) = &self.observer
            && let Ok(file) = self.file.metadata()
        {
            observer.journal_closed(file.len());
        }
    }
}

/// Gives `false` if it is worth trying again after a pause.
fn try_lock_alone(file: &File, path: &Path, pauses: u32) -> Result<bool> {
    match file.try_lock() {
        Ok(()) => return Ok(true),
        Err(TryLockError::Error(cause)) => return Err(Error::unwritable(path, &cause)),
        Err(TryLockError::WouldBlock) => {}
    }
    if pauses < PAUSES_FOR_A_HOLDER || pauses < PAUSES_FOR_AN_INSTANT && !has_holder(file) {
        return Ok(false);
    }
    let busy = Diagnostic::new("another process holds this run")
        .with_help("wait for it to end, or stop it");
    Err(Error::new(ErrorKind::Busy, busy).in_file(path))
}

/// The lock on a store's `lock` file. Runs share it, each from before it keeps its module until its
/// first line names that module. A prune takes it alone.
pub(crate) struct StartLock(File);

impl StartLock {
    pub(super) async fn shared(path: &Path) -> io::Result<Self> {
        let file = Self::open(path)?;
        loop {
            match file.try_lock_shared() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE).await,
            }
        }
    }

    pub(super) fn shared_blocking(path: &Path) -> io::Result<Self> {
        let file = Self::open(path)?;
        file.lock_shared().map(|()| Self(file))
    }

    pub(super) fn exclusive_blocking(path: &Path) -> io::Result<Self> {
        let file = Self::open(path)?;
        file.lock().map(|()| Self(file))
    }

    /// Whether anyone has it now.
    pub(super) fn is_taken(path: &Path) -> bool {
        let is_taken = |file| matches!(Self(file).0.try_lock(), Err(TryLockError::WouldBlock));
        path.is_file() && File::open(path).is_ok_and(is_taken)
    }

    fn open(path: &Path) -> io::Result<File> {
        open_private(path, OpenOptions::new().read(true).append(true).create(true))
    }
}

impl Drop for StartLock {
    fn drop(&mut self) {
        // A child between fork and exec would keep the lock alive.
        let _ = self.0.unlock();
    }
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
