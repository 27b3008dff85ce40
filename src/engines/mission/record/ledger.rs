//! A mission that this process holds: its record, what that adds up to, and its clock.

use std::sync::Arc;
use std::time::Instant;

use super::file::Writer;
use super::{AttemptLine, Line, MissionDir, Start};
use crate::engines::mission::evidence::Collector;
use crate::engines::mission::history::History;
use crate::engines::mission::{Budget, Reason, Used};
use crate::{Error, Result};

pub(in crate::engines::mission) struct Ledger {
    pub dir: MissionDir,
    pub history: History,
    /// Whether it was made here, and so has no runs that its record does not know.
    pub is_new: bool,
    writer: Writer,
    /// The mission's time when its clock was last set, and since when that has been going.
    before_ms: f64,
    since: Option<Instant>,
}

impl Ledger {
    /// Starts a mission. Modules that its terms took from an earlier version come from `earlier`.
    pub fn create(dir: MissionDir, start: Start, earlier: Option<&MissionDir>) -> Result<Self> {
        let (folder, earlier) = (dir.folder(), earlier.unwrap_or(&dir).folder());
        start.spec.programs().try_for_each(|program| program.keep(&folder, &earlier))?;
        let start = Arc::new(start);
        let (writer, history) = (Writer::create(&dir, &start)?, History::new(start));
        Ok(Self { dir, history, is_new: true, writer, before_ms: 0.0, since: None })
    }

    pub fn open(dir: MissionDir) -> Result<Self> {
        let (writer, history) = Writer::open(&dir)?;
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

    pub fn left(&self) -> Budget {
        self.history.left(self.elapsed_ms())
    }

    pub fn append(&mut self, line: Line) -> Result<()> {
        // What the runs' journals and the children's records hold can be worked out again.
        let must_last = match &line {
            Line::Revision(_) | Line::Spawn { .. } => true,
            Line::Stop(stopped) => stopped.reason == Reason::Aborted,
            _ => false,
        };
        let at_ms = self.elapsed_ms();
        (self.writer.append(&line, at_ms))
            .and_then(|()| if must_last { self.writer.sync() } else { Ok(()) })
            .map_err(|cause| Error::unwritable(&self.dir.record(), &cause))?;
        self.history.note(at_ms, line);
        Ok(())
    }

    /// Ends the mission where it stands, and its children. Nothing of it may be running.
    pub fn abort(&mut self) -> Result<()> {
        if self.history.ending().is_some() {
            return Ok(());
        }
        self.reclaim_all()?;
        for (attempt, journal) in self.dir.runs_from(self.history.next_attempt())? {
            let mut collector = Collector::new(attempt);
            collector.read(&journal)?;
            self.append(Line::Attempt(Box::new(AttemptLine::new(journal.report()?, collector))))?;
        }
        self.append(Line::Stop(Reason::Aborted.into()))
    }

    /// Aborts the children that have not ended, and takes back their budgets.
    pub fn reclaim_all(&mut self) -> Result<()> {
        let History { unsettled, children, .. } = &self.history;
        let ids: Vec<_> = unsettled.iter().map(|&at| children[at].mission_id.clone()).collect();
        ids.iter().try_for_each(|id| self.reclaim(id))
    }

    /// The same for one child, which must not be running.
    pub fn reclaim(&mut self, mission_id: &str) -> Result<()> {
        if !self.is_unsettled(mission_id) {
            return Ok(());
        }
        let mut child = Self::open(self.dir.beside(mission_id))?;
        child.abort()?;
        let reason = child.history.ending().unwrap_or(Reason::Aborted);
        self.settle(mission_id, reason, child.history.used)
    }

    pub fn settle(&mut self, mission_id: &str, reason: Reason, used: Used) -> Result<()> {
        match self.is_unsettled(mission_id) {
            true => self.append(Line::Settle { mission_id: mission_id.into(), reason, used }),
            false => Ok(()),
        }
    }

    pub fn is_unsettled(&self, mission_id: &str) -> bool {
        let History { unsettled, children, .. } = &self.history;
        unsettled.iter().any(|&index| children[index].mission_id == mission_id)
    }
}
