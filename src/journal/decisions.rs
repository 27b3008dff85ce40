//! Approvals that outlive a process.
//!
//! They are files in the user's store and not lines in the journal, so that a journal from
//! elsewhere cannot bring its own.

use std::fs::File;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Journal, LockedFile, Store};
use crate::base::folders::write_by_rename;
use crate::{Error, Outcome, Result, WaitReason, Waiting};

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

#[derive(Serialize, Deserialize)]
struct StoredDecision {
    request: Waiting,
    decision: Decision,
    decided: Timestamp,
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
    let _locked = LockedFile::lock_blocking(file, journal)?;
    let ending = run.ending()?.filter(|ending| ending.outcome == Outcome::Suspended);
    let asked = ending.is_some_and(|ending| ending.waiting.contains(request));
    let path = path(store, run.run_id(), request);
    let Some(path) = path.filter(|_| asked && request.reason == WaitReason::Approval) else {
        let (run, id) = (run.run_id(), &request.id);
        return Err(Error::invalid(format!("run {run} is not waiting for approval of {id}")));
    };
    let stored = StoredDecision { request: request.clone(), decision, decided: Timestamp::now() };
    write_by_rename(&path, |file| {
        serde_json::to_writer(&mut *file, &stored)?;
        file.sync_data()
    })
    .map_err(|cause| Error::unwritable(&path, &cause))
}

pub(super) fn load(
    store: &Store,
    run_id: &str,
    request: &Waiting,
) -> Option<(Decision, Timestamp)> {
    let bytes = std::fs::read(path(store, run_id, request)?).ok()?;
    let stored: StoredDecision = serde_json::from_slice(&bytes).ok()?;
    let stands = stored.request == *request && stored.decision != Decision::Defer;
    stands.then_some((stored.decision, stored.decided))
}

fn path(store: &Store, run_id: &str, request: &Waiting) -> Option<PathBuf> {
    let plain = request.id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    plain.then(|| store.decisions(run_id).join(format!("{}.json", request.id)))
}
