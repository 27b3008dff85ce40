//! Which mission or scenario a run works for, and finding the runs that work for one.
//!
//! A run names its parent in its own first line. So one that has begun is found again after any
//! crash, and its parent need not sync a line of its own before starting it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use ulid::Ulid;

use super::{Journal, Store};
use crate::{Error, Result};

/// What started a run, if a user did not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Parent {
    /// An attempt of a mission. With no number, it is a judge or a request to the mission's model.
    Mission { mission_id: String, attempt: Option<u64> },
    /// A solver's run, which answers call `seq` of the scenario's run `run_id`.
    Scenario { run_id: String, seq: u64 },
}

/// Tells the parents of a store's runs.
pub(crate) struct Parents {
    store: Store,
    /// The ids of the store's missions, by the part that their runs' ids used to hold.
    missions: HashMap<u128, String>,
}

/// A first line has its `parent` within this many bytes, ahead of `started`, the script and the input.
const HEAD_BYTES: u64 = 256;

// Runs from before the `parent` field have their parent in the last 70 bits of their id: for a
// mission the last 45 of its own id and then the attempt, and for a solver a hash of the question.
const ATTEMPT_BITS: u32 = 25;
const MISSION_BITS: u32 = 45;

impl Parents {
    /// Knows of the missions that the store has now.
    pub fn of(store: &Store) -> Result<Self> {
        let folder = store.path().join("missions");
        let mut missions = HashMap::new();
        match fs::read_dir(&folder) {
            Ok(entries) => {
                for id in entries.flatten().filter_map(|it| it.file_name().into_string().ok()) {
                    if let Ok(Ulid(bits)) = Ulid::from_string(&id) {
                        missions.insert(low_bits(bits, MISSION_BITS), id);
                    }
                }
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(Error::unreadable(&folder, &cause)),
        }
        Ok(Self { store: store.clone(), missions })
    }

    /// The mission that a run is part of, and its attempt if it is one.
    pub fn mission(&self, run_id: &str) -> Result<Option<(String, Option<u64>)>> {
        Ok(match self.recorded(run_id)? {
            Some(Parent::Mission { mission_id, attempt }) => Some((mission_id, attempt)),
            Some(Parent::Scenario { .. }) => None,
            None => self.mission_in_id(run_id),
        })
    }

    /// Whether a run is a solver's for call `seq` of the run `scenario`.
    pub fn answers(&self, run_id: &str, scenario: &str, seq: u64) -> Result<bool> {
        if let Some(parent) = self.recorded(run_id)? {
            return Ok(parent == Parent::Scenario { run_id: scenario.into(), seq });
        }
        let hash = Sha256::digest(format!("solver {scenario} {seq}"));
        let hash = hash.iter().fold(0, |bits: u128, &byte| bits << 8 | u128::from(byte));
        let ending = |bits| low_bits(bits, MISSION_BITS + ATTEMPT_BITS);
        Ok(Ulid::from_string(run_id).is_ok_and(|id| ending(id.0) == ending(hash)))
    }

    /// Whether a run's first line says that it is a solver's for any call of the run `scenario`.
    pub fn answers_any(&self, run_id: &str, scenario: &str) -> Result<bool> {
        let parent = self.recorded(run_id)?;
        Ok(matches!(parent, Some(Parent::Scenario { run_id, .. }) if run_id == scenario))
    }

    /// Reads only the head of the first line, since a search asks this of every run in the store.
    fn recorded(&self, run_id: &str) -> Result<Option<Parent>> {
        #[derive(Deserialize)]
        struct Head {
            parent: Option<Parent>,
        }
        if !self.store.has(run_id) {
            return Ok(None);
        }
        let (path, mut head) = (self.store.journal_path(run_id), Vec::new());
        match File::open(&path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                return Err(Error::unreadable(&path, &cause));
            }
            _ => {}
        }
        let head = String::from_utf8_lossy(&head);
        let Some((fields, _)) = head.split_once(r#","started":"#) else { return Ok(None) };
        let fields = format!("{}}}", fields.trim_start_matches('\u{feff}'));
        Ok(serde_json::from_str(&fields).ok().and_then(|head: Head| head.parent))
    }

    fn mission_in_id(&self, run_id: &str) -> Option<(String, Option<u64>)> {
        let Ulid(bits) = Ulid::from_string(run_id).ok()?;
        let mission_id = self.missions.get(&low_bits(bits >> ATTEMPT_BITS, MISSION_BITS))?;
        let attempt = low_bits(bits, ATTEMPT_BITS) as u64;
        Some((mission_id.clone(), (attempt > 0).then_some(attempt)))
    }
}

/// The mission that a journal's run is part of. An older journal does not say, so its mission is
/// looked for in the store that the file lies in, and in `store`.
pub(crate) fn mission_of(journal: &Journal, store: Option<&Store>) -> Result<Option<String>> {
    match &journal.start.parent {
        Some(Parent::Mission { mission_id, .. }) => return Ok(Some(mission_id.clone())),
        Some(Parent::Scenario { .. }) => return Ok(None),
        None => {}
    }
    let around = journal.surrounding_store().filter(|around| around.has(journal.run_id()));
    for store in around.iter().chain(store) {
        if let Some((mission_id, _)) = Parents::of(store)?.mission_in_id(journal.run_id()) {
            return Ok(Some(mission_id));
        }
    }
    Ok(None)
}

fn low_bits(bits: u128, count: u32) -> u128 {
    bits & ((1 << count) - 1)
}
