//! Who is calling, and which results are theirs.
//!
//! A connection is a caller, and nobody else reaches its results. Where the protocol has no
//! connections, a caller is whoever holds its `session`, and a result is for whoever holds its
//! handle. Both are `CALLER.SECRET`. The results themselves are in the store.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use tokio::sync::Semaphore;

use super::lock;
use super::repls::Repls;
use super::scenarios::OpenEpisode;
use crate::base::random;
use crate::base::text::clip;
use crate::{Cancel, Error, Result};

/// How many results a caller has without a name, and how many with one.
pub(super) const HISTORY: usize = 100;
/// How many callers without a connection are remembered, of those seen once and of the rest.
const PASSING: usize = 4096;
const RETURNING: usize = 1024;

pub(super) struct Caller {
    id: u64,
    /// `None` for a connection.
    pub session: Option<String>,
    pub turns: Arc<Semaphore>,
    pub open_episode: Mutex<Option<OpenEpisode>>,
    pub repls: Repls,
    /// Fires when its connection ends, or when it is forgotten.
    pub gone: Cancel,
    /// The newest last.
    history: Mutex<VecDeque<Kept>>,
}

/// A result that a caller can come back to.
#[derive(Clone)]
pub(super) struct Kept {
    pub handle: String,
    pub name: Option<String>,
    pub kind: Kind,
    /// Its id in the store.
    pub id: String,
    /// How it stood when the server last worked on it.
    pub outcome: &'static str,
    pub suspension: Option<Box<Suspension>>,
    /// If it is a REPL's first cell, the name by which the server's next process finds that.
    pub repl: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Run,
    Campaign,
    Mission,
}

/// What it takes to go on with a run that is suspended, or that the server paused.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Suspension {
    /// The client's own policy for it, as JSON.
    pub narrowing: Option<String>,
    /// The `requestState` under which the client's user is being asked.
    #[serde(skip)]
    pub question: Option<String>,
    /// If the server paused it, how much of its timeout it had used.
    pub paused_after: Option<Duration>,
    /// What the server said of its REPL. A client never sees the result of a run that goes on at once.
    #[serde(skip)]
    pub repl_warnings: Vec<crate::Diagnostic>,
}

impl Caller {
    /// Adds a result, and takes its name away from any other.
    pub fn keep(&self, kept: Kept) {
        let mut history = lock(&self.history);
        history.retain(|old| old.handle != kept.handle);
        for old in history.iter_mut().filter(|old| old.name == kept.name) {
            old.name = None;
        }
        history.push_back(kept);
        for named in [true, false] {
            let is_alike = |kept: &Kept| kept.name.is_some() == named;
            if history.iter().filter(|kept| is_alike(kept)).count() > HISTORY {
                history.iter().position(is_alike).and_then(|oldest| history.remove(oldest));
            }
        }
    }

    /// Changes a result in place, if it is still here.
    pub fn update<T>(&self, handle: &str, change: impl FnOnce(&mut Kept) -> T) -> Option<T> {
        lock(&self.history).iter_mut().find(|kept| kept.handle == handle).map(change)
    }

    /// The results, newest first.
    pub fn history(&self) -> Vec<Kept> {
        lock(&self.history).iter().rev().cloned().collect()
    }

    pub fn entry(&self, kind: Kind, id: String, name: Option<String>) -> Result<Kept> {
        let handle = format!("{}.{}", self.id, secret()?);
        Ok(Kept { handle, name, kind, id, outcome: "running", suspension: None, repl: None })
    }

    fn own(&self, matches: impl Fn(&Kept) -> bool) -> Option<Kept> {
        lock(&self.history).iter().rev().find(|kept| matches(kept)).cloned()
    }
}

/// The callers that have no connection. Those seen once are apart, so that a flood of them cannot
/// push out a session that is in use.
#[derive(Default)]
pub(super) struct Callers(Mutex<CallerTable>);

#[derive(Default)]
struct CallerTable {
    clock: u64,
    passing: BTreeMap<u64, Arc<Caller>>,
    /// Each with the clock at its last visit.
    returning: HashMap<u64, (Arc<Caller>, u64)>,
}

impl Callers {
    /// The caller at the other end of a connection, who may have so many jobs running.
    pub fn connected(&self, turns: u32) -> Arc<Caller> {
        self.create(turns, None)
    }

    /// A caller without a connection. It can come back once it is [`remember`](Self::remember)ed.
    pub fn without_connection(&self, turns: u32) -> Result<Arc<Caller>> {
        Ok(self.create(turns, Some(secret()?)))
    }

    pub fn remember(&self, caller: &Arc<Caller>) {
        let mut table = lock(&self.0);
        if caller.session.is_some() && !table.returning.contains_key(&caller.id) {
            table.passing.insert(caller.id, Arc::clone(caller));
            if table.passing.len() > PASSING
                && let Some((_, oldest)) = table.passing.pop_first()
            {
                oldest.gone.cancel();
            }
        }
    }

    pub fn of_session(&self, session: &str) -> Result<Arc<Caller>> {
        let caller =
            self.named_in(session).filter(|found| found.session.as_deref() == Some(session));
        caller.inspect(|caller| self.mark_reused(caller)).ok_or_else(|| {
            Error::invalid(format!(
                "the session `{}` is unknown, or has been forgotten",
                clip(session, 80)
            ))
            .with_help("leave `session` out to start another")
        })
    }

    /// A result and its owner: by handle, or among those of `caller` also by name or by id.
    pub fn find(&self, caller: &Arc<Caller>, wanted: &str) -> Result<(Arc<Caller>, Kept)> {
        let is_meant = |kept: &Kept| {
            kept.handle == wanted || kept.id == wanted || kept.name.as_deref() == Some(wanted)
        };
        if let Some(kept) = caller.own(is_meant) {
            return Ok((Arc::clone(caller), kept));
        }
        if let Some(owner) = self.named_in(wanted)
            && let Some(kept) = owner.own(|kept| kept.handle == wanted)
        {
            self.mark_reused(&owner);
            return Ok((owner, kept));
        }
        let help = match caller.session {
            Some(_) => "give a result's `handle`, or its name together with your `session`",
            None => "give a result's `handle` or name; get_run with no arguments lists them",
        };
        Err(Error::invalid(format!("you have no result `{}`", clip(wanted, 80))).with_help(help))
    }

    fn create(&self, turns: u32, secret: Option<String>) -> Arc<Caller> {
        let id = lock(&self.0).tick();
        let session = secret.map(|secret| format!("{id}.{secret}"));
        let turns = Arc::new(Semaphore::new(turns as usize));
        Arc::new(Caller {
            id,
            session,
            turns,
            open_episode: Mutex::default(),
            repls: Repls::default(),
            gone: Cancel::new(),
            history: Mutex::default(),
        })
    }

    fn named_in(&self, handle: &str) -> Option<Arc<Caller>> {
        let id = handle.split_once('.')?.0.parse().ok()?;
        let table = lock(&self.0);
        table.returning.get(&id).map(|(caller, _)| caller).or(table.passing.get(&id)).cloned()
    }

    fn mark_reused(&self, caller: &Arc<Caller>) {
        let mut table = lock(&self.0);
        let now = table.tick();
        table.passing.remove(&caller.id);
        table.returning.insert(caller.id, (Arc::clone(caller), now));
        if table.returning.len() > RETURNING {
            let oldest = table.returning.values().min_by_key(|(_, seen)| *seen).cloned();
            if let Some((oldest, _)) = oldest {
                table.returning.remove(&oldest.id);
                oldest.gone.cancel();
            }
        }
    }
}

impl CallerTable {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }
}

pub(super) fn secret() -> Result<String> {
    random::bytes::<16>().map(|bytes| BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_passers_by_is_forgotten_and_pushes_out_no_session_in_use() {
        let callers = Callers::default();
        let visit = || {
            let caller = callers.without_connection(1).unwrap();
            callers.remember(&caller);
            caller.session.clone().unwrap()
        };
        let (regular, stranger) = (visit(), visit());
        callers.of_session(&regular).unwrap();
        let gone = [&regular, &stranger].map(|who| callers.named_in(who).unwrap().gone.clone());
        (0..PASSING).for_each(|_| drop(visit()));
        assert!(callers.of_session(&regular).is_ok());
        assert!(callers.of_session(&stranger).is_err());
        assert_eq!(gone.map(|gone| gone.is_cancelled()), [false, true]);
        assert_eq!(lock(&callers.0).passing.len(), PASSING);
    }
}
