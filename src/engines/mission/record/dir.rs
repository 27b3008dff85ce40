//! Where a mission is kept, and how its runs are found.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use ulid::Ulid;

use crate::base::random;
use crate::hooks::{Parent, Parents, is_held};
use crate::{Error, Journal, Result, Store};

/// One mission's folder.
#[derive(Clone, Debug)]
pub(in crate::engines::mission) struct MissionDir {
    pub store: Store,
    pub id: String,
}

/// What another process can ask of the one that holds a mission.
#[derive(Clone, Copy)]
pub(in crate::engines::mission) enum Request {
    Pause,
    Abort,
}

impl MissionDir {
    /// Every mission in the store, the newest first.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        let folder = store.path().join("missions");
        let entries = match fs::read_dir(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed.map_err(|cause| Error::unreadable(&folder, &cause))?,
        };
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let dirs = names.filter(|name| Ulid::from_string(name).is_ok());
        let dirs = dirs.map(|id| Self { store: store.clone(), id });
        let mut dirs: Vec<Self> = dirs.filter(|dir| dir.record().is_file()).collect();
        dirs.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(dirs)
    }

    /// The place of another mission in the same store.
    pub fn beside(&self, id: &str) -> Self {
        Self { store: self.store.clone(), id: id.into() }
    }

    pub fn folder(&self) -> PathBuf {
        self.store.path().join("missions").join(&self.id)
    }

    pub fn record(&self) -> PathBuf {
        self.folder().join("record.jsonl")
    }

    pub fn request(&self, request: Request) -> PathBuf {
        self.folder().join(match request {
            Request::Pause => "pause",
            Request::Abort => "abort",
        })
    }

    /// Whether a process is working on it now.
    pub fn is_held(&self) -> bool {
        is_held(&self.record())
    }

    /// What one of its runs records as its parent. A judge's or a revision's has no `attempt`.
    pub fn as_parent(&self, attempt: Option<u64>) -> Parent {
        Parent::Mission { mission_id: self.id.clone(), attempt }
    }

    /// Whether any run has been started for it.
    pub fn has_runs(&self) -> Result<bool> {
        Ok(!self.run_ids()?.is_empty())
    }

    /// The journals of the attempts from `first` on, by number.
    pub fn runs_from(&self, first: u64) -> Result<BTreeMap<u64, Journal>> {
        let mut runs = BTreeMap::new();
        for (id, attempt) in self.run_ids()? {
            let Some(attempt) = attempt.filter(|&attempt| attempt >= first) else { continue };
            if let Some(journal) = self.store.open_if_started(&id)? {
                runs.insert(attempt, journal);
            } else {
                let path = self.store.journal_path(&id);
                fs::remove_file(&path).map_err(|cause| Error::unwritable(&path, &cause))?;
            }
        }
        Ok(runs)
    }

    /// Its runs, each with the number of its attempt if it is one.
    fn run_ids(&self) -> Result<Vec<(String, Option<u64>)>> {
        let (parents, mut ours) = (Parents::of(&self.store)?, Vec::new());
        for id in self.store.ids()? {
            if let Some((mission_id, attempt)) = parents.mission(&id)?
                && mission_id == self.id
            {
                ours.push((id, attempt));
            }
        }
        Ok(ours)
    }
}

pub(in crate::engines::mission) fn new_id() -> Result<String> {
    Ok(random::timed_id(Timestamp::now(), u64::from_le_bytes(random::bytes()?).into()))
}
