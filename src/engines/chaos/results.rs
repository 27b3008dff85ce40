//! `Results`: what came of a campaign. Every view of one is made from this.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::untested::Untested;
use super::verdict::Verdicts;
use super::{Schedule, Verdict};
use crate::{Error, Fault, Injection, Journal, Outcome, Result};

/// What came of a campaign. It serialises as `strategy chaos --json` prints it, which also has the
/// baseline, the matrix of faults by tool, and a sample of each trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    /// The version of this shape, which is 1.
    pub(crate) format: u32,
    /// Tells these from a run's report.
    pub(super) kind: String,
    /// The strategy's name.
    pub(crate) strategy: String,
    /// What the command that repeats a failure needs besides its schedule.
    #[serde(skip)]
    pub(crate) flags: String,
    /// Whether there was no failure, and at least one conclusive trial.
    pub passed: bool,
    /// The failures and the trials that tested nothing, in one line.
    #[serde(default)]
    pub(crate) summary: String,
    /// The seed of the schedules.
    pub seed: u64,
    /// How many trials there were.
    pub trials: u64,
    /// Whether they called the real tools.
    pub(crate) live: bool,
    /// The verdicts that count as failures.
    pub(crate) fail_on: Vec<Verdict>,
    /// The verdicts of all trials.
    pub(crate) verdicts: Verdicts,
    /// How many of `failed_loudly` met a fault that never ends. Those are never failures.
    pub(crate) excused: u64,
    /// The inconclusive trials, by cause.
    #[serde(default)]
    pub(super) untested: Vec<Untested>,
    /// The tools whose reply to a write the strategy ignores, so that `infinite_loop` was not tried.
    #[serde(default)]
    pub(super) unchecked_writes: Vec<Arc<str>>,
    /// The idempotency keys that verdicts rest on.
    #[serde(default)]
    pub(super) assumed_idempotent: Vec<TrustedKey>,
    /// The run with no fault.
    pub(crate) baseline: Baseline,
    /// The trials in which only one kind of fault struck only one tool, or the only one missed it.
    pub(crate) matrix: Vec<Cell>,
    /// The distinct failures, each shrunk, the worst first. There are at most 100.
    pub failures: Vec<Failure>,
    /// How many more there may be, which were not shrunk.
    pub(crate) more_failures: u64,
    /// The first 10,000 trials, in order.
    pub(crate) samples: Vec<TrialSample>,
}

/// The run with no fault, as measured on the trials' own clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The recorded run.
    pub run_id: String,
    /// What a trial's output is held to.
    pub output: Value,
    /// Virtual time.
    pub latency_ms: f64,
    /// Fuel.
    pub fuel: u64,
    /// Calls.
    pub calls: u64,
    /// The latest value of each metric.
    pub metrics: BTreeMap<String, Number>,
}

/// A tool that got the same idempotency key twice, and was taken to have acted once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TrustedKey {
    pub tool: Arc<str>,
    /// The argument's name.
    pub key: String,
    /// In how many trials.
    pub trials: u64,
}

/// One trial in brief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TrialSample {
    /// Its number, from 0.
    pub trial: u64,
    /// The seed of its faults, which depends only on its number and the campaign's seed.
    pub seed: u64,
    /// What came of it.
    pub verdict: Verdict,
    /// Virtual time.
    pub latency_ms: f64,
    /// Fuel.
    pub fuel: u64,
    /// Calls.
    pub calls: u64,
    /// The latest value of each metric, for the first 32 by name.
    pub metrics: BTreeMap<String, Number>,
}

/// What one fault did on one tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cell {
    /// The fault's name.
    pub fault: String,
    /// The tool's name.
    pub tool: Arc<str>,
    /// The verdicts of those trials.
    pub verdicts: Verdicts,
}

/// One way to break the strategy, with as few faults as will do it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// What comes of it.
    pub verdict: Verdict,
    /// The faults.
    pub faults: Vec<Fault>,
    /// The file that repeats it, once the results are [saved](Results::save).
    pub schedule: Option<PathBuf>,
    /// Why it has that verdict. It may hold a guest's or a tool's text.
    pub reason: String,
    /// The trial that it was shrunk from.
    pub(crate) trial: u64,
    /// How the run ends.
    pub outcome: Outcome,
    /// What the run gives.
    pub output: Value,
    /// What the faults do, for the first 20 times that they strike.
    pub(crate) injections: Vec<Injection>,
    #[serde(skip)]
    pub(super) repeat: Option<(Schedule, Journal)>,
}

impl Failure {
    /// The schedule that repeats it. One that was deserialised has only its file.
    pub fn to_schedule(&self) -> Option<&Schedule> {
        self.repeat.as_ref().map(|(schedule, _)| schedule)
    }
}

impl Results {
    /// How many trials got this verdict.
    pub fn count(&self, verdict: Verdict) -> u64 {
        self.verdicts[verdict]
    }

    /// Writes each failure's schedule to a file in `folder`, and notes its path. Only the user may
    /// read these files, since they hold the input and what the tools answered.
    pub fn save(&mut self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        if folder.to_str().is_none() {
            return Err(Error::invalid("this folder's name is not UTF-8").in_file(folder));
        }
        for failure in &mut self.failures {
            let Some(Schedule(schedule)) = failure.to_schedule() else { continue };
            let text = serde_json::to_string_pretty(schedule).expect("our types have string keys");
            // Named by its content, so that no campaign overwrites another's.
            let hash = hex::encode(&Sha256::digest(&text)[..6]);
            let path = folder.join(format!("{}-{hash}.json", failure.verdict));
            let write = || {
                crate::base::folders::create_private(folder)?;
                let mut file = NamedTempFile::new_in(folder)?;
                writeln!(file, "{text}")?;
                file.persist(&path).map_err(|failed| failed.error)
            };
            write().map_err(|cause| Error::unwritable(&path, &cause))?;
            failure.schedule = Some(path);
        }
        Ok(())
    }
}
