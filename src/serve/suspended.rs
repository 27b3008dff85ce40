//! Keeping a stdio server's suspended runs for its next process.
//!
//! Each process has a folder in `suspended/`, which it locks while it lives. A run's note there is
//! named by a hash of its handle and of how the server was started. So only the same command finds
//! it, only when given the handle, and only once the process that had it is gone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::callers::{Caller, Kept, Kind, Suspension, secret};
use super::{busy, lock};
use crate::base::folders::{create_private, write_by_rename};
use crate::{Error, Outcome, Result, Store};

pub(super) struct SuspendedRuns {
    store: Store,
    /// A hash of the working folder and the arguments.
    identity: Sha256,
    folder: PathBuf,
    /// The folder, open and locked, once there has been something to keep.
    held: Mutex<Option<File>>,
}

#[derive(Serialize, Deserialize)]
struct Note {
    run_id: String,
    suspension: Box<Suspension>,
}

impl SuspendedRuns {
    pub fn new(store: Store) -> Result<Self> {
        let mut identity = Sha256::new();
        let working_folder = std::env::current_dir().unwrap_or_default().into_os_string();
        for part in std::env::args_os().skip(1).chain([working_folder]) {
            identity.update(part.as_encoded_bytes());
            identity.update([0]);
        }
        let folder = store.path().join("suspended").join(secret()?);
        Ok(Self { store, identity, folder, held: Mutex::default() })
    }

    /// Writes a run's note, or removes it if the run can no longer go on.
    pub fn update(&self, kept: &Kept) -> io::Result<()> {
        let path = self.folder.join(self.name_of(&kept.handle));
        let Some(suspension) = kept.suspension.clone() else {
            if lock(&self.held).is_some() {
                let _ = fs::remove_file(path);
            }
            return Ok(());
        };
        let note = serde_json::to_vec(&Note { run_id: kept.id.clone(), suspension })?;
        self.hold()?;
        write_by_rename(&path, |file| file.write_all(&note).and_then(|()| file.sync_all()))
    }

    /// Makes the run of this handle the caller's, if an earlier process left it.
    pub fn take_over(&self, caller: &Caller, handle: &str) -> Result<Option<Kept>> {
        let name = self.name_of(handle);
        let Some(owner) = self.folders().find(|folder| folder.join(&name).exists()) else {
            return Ok(None);
        };
        if owner != self.folder && is_held(&owner) {
            let help = "resume it there, or here once that process has ended";
            return Err(busy("another process of this server has the run", help));
        }
        // Of two processes that ask at once, the rename lets one through.
        let path = self.folder.join(&name);
        let moved = self.hold().and_then(|()| fs::rename(owner.join(&name), &path));
        let Note { run_id, suspension } = moved
            .and_then(|()| read(&path))
            .map_err(|cause| Error::host(format!("cannot take the run over: {cause}")))?;
        let kept = Kept {
            handle: handle.into(),
            outcome: Outcome::Suspended.as_str(),
            suspension: Some(suspension),
            ..caller.entry(Kind::Run, run_id, None)?
        };
        caller.keep(kept.clone());
        Ok(Some(kept))
    }

    /// Removes what ended processes left of runs that the store no longer has.
    pub fn sweep(&self) {
        for folder in self.folders().filter(|folder| *folder != self.folder && !is_held(folder)) {
            for path in entries(&folder) {
                if read(&path).is_ok_and(|note| !self.store.has(&note.run_id)) {
                    let _ = fs::remove_file(path);
                }
            }
            let _ = fs::remove_dir(folder);
        }
    }

    /// A name that only the same command finds, and only with this secret.
    pub fn name_of(&self, handle: &str) -> String {
        hex::encode(self.identity.clone().chain_update(handle).finalize())
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.folder.parent().into_iter().flat_map(entries)
    }

    fn hold(&self) -> io::Result<()> {
        let mut held = lock(&self.held);
        // Another process's sweep may remove the folder before it is locked.
        while held.is_none() || !self.folder.exists() {
            create_private(&self.folder)?;
            *held = None;
            let folder = File::open(&self.folder)?;
            folder.lock()?;
            *held = Some(folder);
        }
        Ok(())
    }
}

fn is_held(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|folder| folder.try_lock_shared().is_err())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn read(path: &Path) -> io::Result<Note> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}
