//! A mission that this process holds: its record, what that adds up to, and its clock.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::future::BoxFuture;

use super::file;
use super::{AttemptLine, Line, MissionDir, Start, Stopped};
use crate::engines::mission::collector::Collector;
use crate::engines::mission::history::History;
use crate::engines::mission::{Budget, Reason, Status, Used, lock};
use crate::hooks::LogWriter;
use crate::{Error, Result};

pub(in crate::engines::mission) struct OpenRecord {
    pub dir: MissionDir,
    pub history: History,
    /// Whether it was made here, and so has no runs that its record does not know.
    pub is_new: bool,
    writer: LogWriter,
    /// The mission's time when its clock was last set, and since when that has been going.
    before_ms: f64,
    since: Option<Instant>,
}

impl OpenRecord {
    /// Starts a mission. Modules that its terms took from an earlier version come from `earlier`.
    pub async fn create(
        dir: MissionDir,
        start: Start,
        earlier: Option<&MissionDir>,
    ) -> Result<Self> {
        let (start, mut unfinished) = (Arc::new(start), RemoveOnDrop(Some(dir.folder())));
        let writer = file::create(&dir, &start, earlier.unwrap_or(&dir)).await?;
        unfinished.0 = None;
        let history = History::new(start);
        Ok(Self { dir, history, is_new: true, writer, before_ms: 0.0, since: None })
    }

    pub async fn open(dir: MissionDir) -> Result<Self> {
        let (writer, history) = file::open(&dir).await?;
        let before_ms = history.used.time_ms;
        Ok(Self { dir, history, is_new: false, writer, before_ms, since: None })
    }

    /// Sets the clock going, from no earlier than `at_least_ms`.
    pub fn start_clock(&mut self, at_least_ms: f64) {
        (self.before_ms, self.since) = (self.elapsed_ms().max(at_least_ms), Some(Instant::now()));
    }

    pub fn elapsed_ms(&self) -> f64 {
        let micros = self.since.map_or(0, |since| since.elapsed().as_micros());
        (self.before_ms * 1e3 + micros as f64).round() / 1e3
    }

    pub fn status(&self) -> Status {
        self.history.status(false, &self.dir.store)
    }

    pub fn left(&self) -> Budget {
        self.history.left(self.elapsed_ms())
    }

    /// Appends a line, which a power cut may take back. That is enough for what the runs' journals
    /// and the children's records can tell again. After any other line, await [`sync`](Self::sync).
    pub fn append(&mut self, line: Line) -> Result<()> {
        let at_ms = self.elapsed_ms();
        file::append(&mut self.writer, &line, at_ms)
            .map_err(|cause| Error::unwritable(&self.dir.record(), &cause))?;
        self.history.note(at_ms, line);
        Ok(())
    }

    /// Waits until every line so far would survive a power cut. The record is free meanwhile.
    pub async fn sync(record: &Mutex<Self>) -> Result<()> {
        let synced = lock(record).writer.sync();
        synced.await.map_err(|cause| Error::unwritable(&lock(record).dir.record(), &cause))
    }

    /// Ends the mission where it stands, and its children. Nothing of it may be running.
    pub async fn abort(record: &Mutex<Self>) -> Result<()> {
        if lock(record).history.ending().is_some() {
            return Ok(());
        }
        Self::reclaim_all(record).await?;
        lock(record).append_abort()?;
        Self::sync(record).await
    }

    fn append_abort(&mut self) -> Result<()> {
        let mut tokens = 0_u64;
        for id in self.history.auxiliary_runs.values() {
            if let Some(journal) = self.dir.store.open_if_started(id)? {
                let mut collector = Collector::default();
                collector.read(&journal)?;
                tokens = tokens.saturating_add(collector.all_tokens());
            }
        }
        for (attempt, journal) in self.dir.runs_from(self.history.next_attempt())? {
            let mut collector = Collector::new(attempt, &self.history.start.spec.criteria);
            collector.read(&journal)?;
            self.append(Line::Attempt(Box::new(AttemptLine::new(journal.report()?, collector))))?;
        }
        let tokens = (tokens > 0).then_some(tokens);
        self.append(Line::Stop(Stopped { tokens, ..Reason::Aborted.into() }))
    }

    /// Aborts the children that have not ended, and takes back their budgets.
    pub async fn reclaim_all(record: &Mutex<Self>) -> Result<()> {
        let ids: Vec<_> = {
            let History { unsettled, children, .. } = &lock(record).history;
            unsettled.iter().map(|&at| children[at].mission_id.clone()).collect()
        };
        for id in ids {
            Self::reclaim(record, &id).await?;
        }
        Ok(())
    }

    /// The same for one child, which must not be running. Boxed, as it may have children too.
    pub fn reclaim<'a>(record: &'a Mutex<Self>, mission_id: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if !lock(record).is_unsettled(mission_id) {
                return Ok(());
            }
            let dir = lock(record).dir.beside(mission_id);
            let child = Mutex::new(Self::open(dir).await?);
            Self::abort(&child).await?;
            let history = &lock(&child).history;
            lock(record).settle(
                mission_id,
                history.ending().unwrap_or(Reason::Aborted),
                history.used,
            )
        })
    }

    pub fn settle(&mut self, mission_id: &str, reason: Reason, used: Used) -> Result<()> {
        if !self.is_unsettled(mission_id) {
            return Ok(());
        }
        self.append(Line::Settle { mission_id: mission_id.into(), reason, used })
    }

    pub fn is_unsettled(&self, mission_id: &str) -> bool {
        let History { unsettled, children, .. } = &self.history;
        unsettled.iter().any(|&index| children[index].mission_id == mission_id)
    }
}

/// The folder of a mission whose creation may yet fail or be dropped.
struct RemoveOnDrop(Option<PathBuf>);

impl Drop for RemoveOnDrop {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}
