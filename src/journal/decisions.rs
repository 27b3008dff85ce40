//! Approvals that outlive a process.
//!
//! They are files in the user's store and not lines in the journal, so that a journal from
//! elsewhere cannot bring its own.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::log::MAX_LINE_BYTES;
use super::{Decider, Journal, LockedFile, Store};
use crate::base::folders::write_by_rename;
use crate::base::json::check_fits_memory;
use crate::base::sync::lock;
use crate::base::text::read_bytes;
use crate::{Error, Result, WaitReason, Waiting};

/// An answer to a request for approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Go ahead, with exactly these arguments.
    Approve,
    /// Refuse it. The guest gets a `denied` error that holds this reason.
    Reject(String),
    /// Not now: suspend the run.
    Defer,
}

/// A decision, with when it was made and by whom.
#[derive(Serialize, Deserialize)]
pub(crate) struct MadeDecision {
    request: Waiting,
    pub decision: Decision,
    pub decided: Timestamp,
    /// Older files do not say.
    #[serde(default)]
    pub by: Option<Decider>,
}

/// What the run last decided on waits for. Deciding each of many requests would otherwise read
/// the whole list again for each.
#[derive(Clone, Debug, Default)]
pub(super) struct WaitingCache(Arc<Mutex<Option<WaitingList>>>);

#[derive(Debug)]
struct WaitingList {
    /// The run's id, and the size and the time of change of its journal.
    version: (String, u64, Option<SystemTime>),
    requests: HashMap<String, Waiting>,
}

impl WaitingCache {
    /// Whether `run` waits for just this. `file` is its journal's, and the caller holds its lock.
    fn has(&self, run: &Journal, file: &Metadata, request: &Waiting) -> Result<bool> {
        let version = (run.run_id().to_owned(), file.len(), file.modified().ok());
        let mut cached = lock(&self.0);
        let list = match cached.take().filter(|list| list.version == version) {
            Some(list) => list,
            None => {
                let requests = run.waiting()?.into_iter().map(|it| (it.id.clone(), it)).collect();
                WaitingList { version, requests }
            }
        };
        Ok(cached.insert(list).requests.get(&request.id) == Some(request))
    }
}

pub(super) fn save(
    store: &Store,
    run: &Journal,
    request: &Waiting,
    decision: Decision,
) -> Result<()> {
    if !store.holds(run) {
        return Err(Error::invalid("approvals count only for runs in your own store")
            .with_help("resume this journal on a terminal, and answer the prompt"));
    }
    let journal = store.journal_path(run.run_id());
    let file = File::open(&journal).map_err(|cause| Error::unreadable(&journal, &cause))?;
    let _locked = LockedFile::lock_blocking(file, journal.clone())?;
    let about = journal.metadata().map_err(|cause| Error::unreadable(&journal, &cause))?;
    if let Some(cell) = &run.start.cell
        && let Some(repl) = super::Cells::Store(store.clone()).try_lock(&cell.repl)?
    {
        repl.refuse_unless_latest(run)?;
    }
    let asked = store.waiting.has(run, &about, request)?;
    let path = path(store, run.run_id(), request);
    let Some(path) = path.filter(|_| asked && request.reason == WaitReason::Approval) else {
        let (run, id) = (run.run_id(), &request.id);
        return Err(Error::invalid(format!("run {run} is not waiting for approval of {id}")));
    };
    let stored = MadeDecision {
        request: request.clone(),
        decision,
        decided: Timestamp::now(),
        by: Some(Decider::caller()),
    };
    write_by_rename(&path, |file| {
        file.write_all(&serde_json::to_vec(&stored)?)?;
        file.sync_data()
    })
    .map_err(|cause| Error::unwritable(&path, &cause))
}

pub(super) fn load(store: &Store, run_id: &str, request: &Waiting) -> Option<MadeDecision> {
    let bytes = read_bytes(&path(store, run_id, request)?, MAX_LINE_BYTES).ok()?;
    check_fits_memory(&bytes).ok()?;
    let made: MadeDecision = serde_json::from_slice(&bytes).ok()?;
    (made.request == *request && made.decision != Decision::Defer).then_some(made)
}

fn path(store: &Store, run_id: &str, request: &Waiting) -> Option<PathBuf> {
    let plain = request.id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    plain.then(|| store.decisions(run_id).join(format!("{}.json", request.id)))
}
