//! `Report`: what came of a run. Every view of a run is made from this.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Number, Value};

use crate::journal::{ChangedFiles, Ending, Entry, Tally};
use crate::{
    CallSummary, Diagnostic, Divergence, Event, Injection, Journal, Limits, Outcome, Result, Usage,
    Waiting,
};

/// What came of a run. A run that was stopped keeps its logs, metrics, events and calls.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this shape, which is 1.
    format: u32,
    /// The run's id. Ids sort by the time at which their runs started.
    pub run_id: String,
    /// The strategy's name.
    pub strategy: String,
    /// How it ended.
    pub outcome: Outcome,
    /// What it gave to `output`. A module that exits without doing so has its stdout here.
    pub output: Value,
    /// The guest's exit status: 1 if it failed without one, and `None` if it was stopped.
    pub exit_code: Option<u32>,
    /// Why it failed or was stopped.
    pub error: Option<Diagnostic>,
    /// What looks wrong, though it stopped nothing.
    pub warnings: Vec<Diagnostic>,
    /// What a suspended run waits for.
    pub waiting: Vec<Waiting>,
    /// The guest's stdout.
    pub stdout: String,
    /// The guest's stderr.
    pub stderr: String,
    /// Whether either log lost its end to `max_log`.
    pub logs_truncated: bool,
    /// The latest value of each metric.
    pub metrics: BTreeMap<String, Number>,
    /// The events, in order.
    pub events: Vec<Event>,
    /// What it used.
    pub usage: Usage,
    /// The limits that it ran under.
    pub limits: Limits,
    /// Its calls, by `seq`.
    pub calls: Vec<CallSummary>,
    /// The faults that were injected, by `seq`.
    pub faults: Vec<Injection>,
    /// The seed of its randomness.
    pub seed: u64,
    /// Whether it was a dry run.
    pub dry_run: bool,
    /// If the run is a cell of a REPL, its number there, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<u64>,
    /// Only in a replay that did not match: where it left the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub divergence: Option<Divergence>,
    /// Its journal's file, unless that is in memory.
    #[serde(serialize_with = "crate::base::json::lossy_path")]
    pub journal: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) changed_files: ChangedFiles,
    #[serde(skip)]
    record: Journal,
}

impl Report {
    pub(super) fn new(record: Journal, mut tally: Tally, ending: Ending) -> Self {
        tally.faults.sort_by_key(|fault| fault.seq);
        let start = &record.start;
        Self {
            format: 1,
            run_id: start.run_id.to_string(),
            strategy: start.program.name.clone(),
            outcome: ending.outcome,
            output: ending.output,
            exit_code: ending.exit_code,
            error: ending.error,
            warnings: ending.warnings,
            waiting: ending.waiting,
            stdout: ending.stdout,
            stderr: ending.stderr,
            logs_truncated: ending.logs_truncated,
            usage: ending.usage,
            limits: tally.limits.unwrap_or(start.limits),
            calls: tally.calls(),
            metrics: tally.metrics,
            events: tally.events,
            faults: tally.faults,
            changed_files: tally.changed_files,
            seed: start.seed,
            dry_run: start.dry_run,
            cell: start.cell.as_ref().map(|cell| cell.number),
            divergence: None,
            journal: record.path().map(PathBuf::from),
            record,
        }
    }

    /// The run's journal, to replay, resume or export.
    pub fn record(&self) -> &Journal {
        &self.record
    }
}

impl Journal {
    /// The report of the recorded run, read without running anything.
    pub fn report(&self) -> Result<Report> {
        self.report_with(|_, _| {})
    }

    /// As `report`, and hands each line to `observe` once it is counted.
    pub(crate) fn report_with(&self, mut observe: impl FnMut(Entry, &mut Tally)) -> Result<Report> {
        // Asked first, so that a run which ends while we read is not taken for one that crashed.
        let unfinished = if self.is_held() { Outcome::Running } else { Outcome::Interrupted };
        let (mut reader, mut tally, mut ending) = (self.reader()?, Tally::default(), None);
        while let Some(mut entry) = reader.next_entry()? {
            tally.note(&entry);
            ending = None;
            if let Entry::End(end) = &mut entry {
                // The observer gets its outline, so that a large output is not held twice.
                let outline = Ending { at_us: end.at_us, ..Ending::bare(end.outcome) };
                ending = Some(std::mem::replace(&mut **end, outline));
            }
            observe(entry, &mut tally);
        }
        let ending = ending.unwrap_or_else(|| {
            let (calls, journal_bytes) = (tally.call_count(), reader.position().bytes);
            let wall_ms = tally.at_us as f64 / 1e3;
            let usage = Usage { wall_ms, calls, journal_bytes, ..Usage::default() };
            Ending { usage, warnings: tally.warnings.clone(), ..Ending::bare(unfinished) }
        });
        Ok(Report::new(self.clone(), tally, ending))
    }
}
