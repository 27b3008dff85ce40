//! Where a mission is kept, and how its runs are found.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use ulid::Ulid;

use crate::base::random;
use crate::engines::mission::spec::MAX_ATTEMPTS;
use crate::{Error, Journal, Result, Store, journal};

/// An id is 12 characters of time and 14 others. A mission's others are random. Those of its runs
/// are the mission's last 9, and the attempt's number in 5.
const NUMBER_BITS: u32 = 25;
const TAG_BITS: u32 = 45;
const _: () = assert!(MAX_ATTEMPTS < 1 << NUMBER_BITS);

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
        journal::is_held(&self.record())
    }

    pub fn tag(&self) -> u128 {
        Ulid::from_string(&self.id).map_or(0, |id| id.0 & ((1 << TAG_BITS) - 1))
    }

    /// A new id for the run of an attempt, or with 0 for a judge's or a revision's.
    ///
    /// Since the id says whose it is, a run that began is found again after any crash, even a power
    /// cut, without a line that would have to be synced before each attempt.
    pub fn run_id(&self, attempt: u64) -> String {
        id_ending_in(self.tag() << NUMBER_BITS | u128::from(attempt))
    }

    /// The journals of the attempts from `first` on, by number.
    pub fn runs_from(&self, first: u64) -> Result<BTreeMap<u64, Journal>> {
        let (tag, mut runs) = (self.tag(), BTreeMap::new());
        for id in self.store.ids()? {
            let ours = tag_of_run(&id).filter(|run| run.0 == tag && run.1 >= first);
            let Some((_, attempt)) = ours else { continue };
            if let Some(journal) = self.store.begun(&id)? {
                runs.insert(attempt, journal);
            } else {
                let path = self.store.journal_path(&id);
                fs::remove_file(&path).map_err(|cause| Error::unwritable(&path, &cause))?;
            }
        }
        Ok(runs)
    }
}

/// The tag and the attempt that a run's id would name, were it a mission's.
pub(in crate::engines::mission) fn tag_of_run(run_id: &str) -> Option<(u128, u64)> {
    let bits = Ulid::from_string(run_id).ok()?.0;
    Some(((bits >> NUMBER_BITS) & ((1 << TAG_BITS) - 1), (bits & ((1 << NUMBER_BITS) - 1)) as u64))
}

pub(in crate::engines::mission) fn new_id() -> Result<String> {
    Ok(id_ending_in(u64::from_le_bytes(random::bytes()?).into()))
}

fn id_ending_in(ending: u128) -> String {
    crate::run::timed_id(Timestamp::now(), ending)
}
