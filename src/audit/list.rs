//! Listing a store's runs, from each journal's first and last line.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::base::json::lossy_path;
use crate::journal::{Entry, is_held};
use crate::policy::Pattern;
use crate::{Journal, Outcome, Result, Store, Usage};

/// Which runs [`Store::list`] gives. The default is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunFilter {
    /// Only runs with one of these outcomes, unless it is empty.
    pub outcomes: Vec<Outcome>,
    /// Only runs of a strategy whose name matches this pattern, with or without its extension.
    pub strategy: Option<String>,
    /// Only runs that called a tool which matches this pattern. This one reads whole journals.
    pub tool: Option<String>,
    /// Only runs that started at most this long ago.
    pub since: Option<Duration>,
    /// Only runs that started at least this long ago.
    pub older_than: Option<Duration>,
    /// At most this many.
    pub limit: Option<usize>,
}

/// One run in a listing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunSummary {
    /// The run's id.
    pub run_id: String,
    /// The strategy's name, unless the first line cannot be read.
    pub strategy: Option<String>,
    /// When it started.
    #[serde(serialize_with = "rfc_3339")]
    pub started: SystemTime,
    /// How it ended, or `running`, or `interrupted`. `None` if the journal is damaged.
    pub outcome: Option<Outcome>,
    /// What it used, if it has ended.
    pub usage: Option<Usage>,
    /// Whether it was a dry run.
    pub dry_run: bool,
    /// Why its journal cannot be read. Only [`Journal::verify`] looks at every line.
    pub damage: Option<String>,
    /// Its journal's file.
    #[serde(serialize_with = "lossy_path")]
    pub journal: Option<PathBuf>,
}

/// Does the work of [`Store::list`].
pub(crate) fn list(store: &Store, filter: &RunFilter) -> Result<Vec<RunSummary>> {
    let (mut ids, mut runs) = (store.ids_by_start()?, Vec::new());
    let now = SystemTime::now();
    while runs.len() < filter.limit.unwrap_or(usize::MAX) {
        let Some((started, id)) = ids.pop() else { break };
        let age = now.duration_since(started).unwrap_or_default();
        if filter.since.is_none_or(|most| age <= most)
            && filter.older_than.is_none_or(|least| age >= least)
        {
            runs.extend(summarise(store, id, started, filter));
        }
    }
    Ok(runs)
}

fn summarise(
    store: &Store,
    id: String,
    started: SystemTime,
    filter: &RunFilter,
) -> Option<RunSummary> {
    let (path, journal) = (store.journal_path(&id), store.open_run(&id));
    let mut run = RunSummary {
        run_id: id,
        strategy: None,
        started,
        outcome: None,
        usage: None,
        dry_run: false,
        damage: None,
        journal: Some(path.clone()),
    };
    match journal.and_then(|journal| run.read(&journal, filter)) {
        Ok(passes) => passes.then_some(run),
        // It was pruned just now, or has yet to write its first line.
        Err(_) if !path.exists() || (run.strategy.is_none() && is_held(&path)) => None,
        Err(error) => {
            (run.outcome, run.damage) = (None, Some(error.diagnostic().to_string()));
            let named = filter.strategy.is_none() && filter.tool.is_none();
            (filter.outcomes.is_empty() && (named || run.strategy.is_some())).then_some(run)
        }
    }
}

impl RunSummary {
    /// Fills itself in as far as it takes to tell whether the run passes `filter`.
    fn read(&mut self, journal: &Journal, filter: &RunFilter) -> Result<bool> {
        let name = self.strategy.insert(journal.start.program.name.clone());
        self.dry_run = journal.start.dry_run;
        if let Some(pattern) = filter.strategy.as_deref().map(Pattern::new) {
            let stem = name.rsplit_once('.').map_or(&**name, |(stem, _)| stem);
            if !pattern.matches(name) && !pattern.matches(stem) {
                return Ok(false);
            }
        }
        let mut ending = journal.ending()?;
        let running = ending.is_none() && journal.is_held();
        if ending.is_none() && !running {
            // It may have ended between the two looks.
            ending = journal.ending()?;
        }
        let unfinished = if running { Outcome::Running } else { Outcome::Interrupted };
        let outcome = ending.as_ref().map_or(unfinished, |ending| ending.outcome);
        (self.outcome, self.usage) = (Some(outcome), ending.map(|ending| ending.usage));
        if !filter.outcomes.is_empty() && !filter.outcomes.contains(&outcome) {
            return Ok(false);
        }
        filter.tool.as_deref().map_or(Ok(true), |tool| calls_tool(journal, &Pattern::new(tool)))
    }
}

fn calls_tool(journal: &Journal, pattern: &Pattern) -> Result<bool> {
    let mut reader = journal.reader()?.in_outline();
    while let Some(entry) = reader.next_entry()? {
        let tool = match entry {
            Entry::CallStart(start) => start.tool,
            Entry::Call(intent) => intent.tool,
            Entry::Refusal(refusal) => refusal.tool,
            Entry::Ask(ask) => ask.tool,
            _ => continue,
        };
        if pattern.matches(&tool) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn rfc_3339<S: Serializer>(time: &SystemTime, to: S) -> Result<S::Ok, S::Error> {
    Timestamp::try_from(*time).ok().serialize(to)
}
