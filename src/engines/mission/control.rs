//! Looking at missions and stopping them, from any process.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::record::{Line, MissionDir, OpenRecord, Request, Stopped};
use super::{Reason, State, Status, lock};
use crate::base::remedy::Term;
use crate::base::text::clip;
use crate::hooks::Parents;
use crate::{Error, ErrorKind, Result, Store};

/// How long [`pause`] and [`abort`] wait for the mission's process to act.
const PATIENCE: Duration = Duration::from_secs(10);

/// Reads a mission by its id, a unique prefix of that, or `last`.
pub fn status(store: &Store, mission: &str) -> Result<Status> {
    find(store, mission)?.status()
}

/// Reads the missions one by one, the newest first, children among them.
pub fn list(store: &Store) -> Result<impl Iterator<Item = Result<Status>> + use<>> {
    Ok(MissionDir::all(store)?.into_iter().map(|dir| dir.status()))
}

/// The mission to resume so that a run goes on: the topmost above the one that made it, if any did.
/// With its id comes whether it has finished.
pub(crate) fn root_of(store: &Store, run_id: &str) -> Option<(String, bool)> {
    let (mission_id, _) = Parents::of(store).ok()?.mission(run_id).ok()??;
    let dirs = MissionDir::all(store).ok()?;
    let own = dirs.iter().find(|dir| dir.id == mission_id)?.clone();
    let above = |dir: &MissionDir| Some(dir.beside(dir.start().ok()?.parent.as_ref()?));
    // Forged records could name each other as parents.
    let root = std::iter::successors(Some(own), above).take(dirs.len()).last()?;
    let is_finished = root.status().is_ok_and(|status| status.state.is_finished());
    Some((root.id, is_finished))
}

/// Asks a mission to stop once its current attempt has ended, so that no call is left unanswered.
///
/// It waits up to 10 seconds. If the status is still `running`, the request stands.
pub async fn pause(store: &Store, mission: &str) -> Result<Status> {
    let dir = find(store, mission)?;
    dir.refuse_child("pause")?;
    ask(&dir, Request::Pause).await
}

/// Ends a mission and its children for good. An attempt that is under way is cancelled.
///
/// It waits up to 10 seconds. If the status is still `running`, the request stands.
pub async fn abort(store: &Store, mission: &str) -> Result<Status> {
    ask(&find(store, mission)?, Request::Abort).await
}

/// Leaves a request for the mission's holder, and if there is none, or once it has gone, acts on it.
async fn ask(dir: &MissionDir, request: Request) -> Result<Status> {
    refuse_finished(&dir.status()?)?;
    let path = dir.request(request);
    std::fs::write(&path, "").map_err(|cause| Error::unwritable(&path, &cause))?;
    let asked = Instant::now();
    while asked.elapsed() < PATIENCE {
        if !dir.is_held() {
            match OpenRecord::open(dir.clone()).await {
                Ok(record) => return act(Mutex::new(record), request).await,
                Err(error) if error.kind() != ErrorKind::Busy => return Err(error),
                Err(_) => {}
            }
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    dir.status()
}

async fn act(record: Mutex<OpenRecord>, request: Request) -> Result<Status> {
    let is_stopped = lock(&record).history.stop.is_some();
    match request {
        Request::Abort => OpenRecord::abort(&record).await?,
        Request::Pause if is_stopped => {}
        Request::Pause => {
            lock(&record).append(Line::Stop(Stopped::from(Reason::PauseRequested)))?
        }
    }
    Ok(lock(&record).status())
}

pub(super) fn find(store: &Store, mission: &str) -> Result<MissionDir> {
    let (prefix, all) = (mission.to_ascii_uppercase(), MissionDir::all(store)?.into_iter());
    let is_root = |dir: &MissionDir| dir.start().map_or(true, |start| start.parent.is_none());
    let found: Vec<MissionDir> = match mission {
        "last" => all.filter(is_root).take(1).collect(),
        _ => all.filter(|dir| !prefix.is_empty() && dir.id.starts_with(&prefix)).collect(),
    };
    let mission = clip(mission, 80);
    match found.as_slice() {
        [dir] => Ok(dir.clone()),
        [] => Err(Error::invalid(format!(
            "there is no mission `{mission}` in {}",
            store.path().display()
        ))
        .with_help(format!("{} shows their ids", Term::ListMissions))),
        [a, b, ..] => Err(Error::invalid(format!(
            "{} missions start with `{mission}`, such as {} and {}",
            found.len(),
            a.id,
            b.id
        ))
        .with_help("give more of the id")),
    }
}

pub(super) fn refuse_finished(status: &Status) -> Result<()> {
    let help = match status.state {
        State::Completed => format!("{} shows its result", Term::MissionStatus),
        State::Terminated => format!("{} starts another", Term::RunMission),
        _ => return Ok(()),
    };
    let (id, state) = (&status.mission_id, status.state.as_str());
    Err(Error::invalid(format!("mission {id} has already finished: {state}")).with_help(help))
}

impl MissionDir {
    pub fn status(&self) -> Result<Status> {
        // Asked first, so that a mission which ends while we read is not taken for one that crashed.
        let held = self.is_held();
        Ok(self.history()?.status(held, &self.store))
    }

    /// A child runs only inside its parent's attempt, and under its parent's policy.
    pub fn refuse_child(&self, action: &str) -> Result<()> {
        let Some(parent) = &self.start()?.parent else { return Ok(()) };
        let error = Error::invalid(format!("mission {} is a child of {parent}", self.id));
        Err(error.with_help(format!("{action} its parent instead")))
    }
}
