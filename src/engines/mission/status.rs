//! `Status`: all that is known of a mission. Every view of a mission is made from this.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::age::stale_warning;
use super::history::History;
use super::record::Start;
use super::{Budget, Evidence, Finding, lessons};
use crate::{Diagnostic, Outcome, Store, Waiting};

const DRY_RUN: &str =
    "DRY RUN: the attempts called no real tool, so this does not show that the objective is met";

/// All that is known of a mission, read from its record. It serialises as `strategy mission status
/// --json` prints it, which also has its budget and use, its children, revisions and files.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The version of this shape, which is 1.
    pub(crate) format: u32,
    /// The mission's id. Ids sort by the time at which their missions started.
    pub mission_id: String,
    /// What it is for.
    pub objective: String,
    /// Where it stands.
    #[serde(rename = "status")]
    pub state: State,
    /// Why, unless it is running or was interrupted.
    pub reason: Option<Reason>,
    /// The latest attempt's output. It has passed the criteria only if the mission is completed.
    pub output: Value,
    /// How each criterion stands.
    pub criteria: Vec<Finding>,
    /// The attempts that have ended.
    pub attempts: Vec<Attempt>,
    /// Each time that the model was asked for a strategy.
    pub(crate) revisions: Vec<Revision>,
    /// Each version of each child.
    pub(crate) children: Vec<Child>,
    /// What a suspended mission waits for.
    pub waiting: Vec<Pending>,
    /// The files that a completed mission wrote.
    pub(crate) files: Vec<WrittenFile>,
    /// What it has used, its children included.
    pub(crate) used: Used,
    /// What it may use.
    pub(crate) budget: Budget,
    /// The strategy as it now stands, if that is a script.
    pub script: Option<String>,
    /// What its history shows.
    pub lessons: Vec<String>,
    /// What to do next.
    pub follow_ups: Vec<String>,
    /// The mission that spawned it.
    pub parent: Option<String>,
    /// When it started, in RFC 3339.
    pub(crate) started: String,
    /// Whether its attempts are dry runs.
    pub dry_run: bool,
    /// Why its state must not be taken at its word: a dry run, or stale evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) warning: Option<String>,
    #[serde(skip)]
    pub(super) start: Arc<Start>,
    /// Where its attempts' journals are.
    #[serde(skip)]
    pub(super) store: Store,
}

/// Where a mission stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// Every required criterion is met.
    Completed,
    /// It ended without that.
    Terminated,
    /// It was told to stop for now.
    Paused,
    /// An attempt waits for someone.
    Suspended,
    /// A process is working on it.
    Running,
    /// Its process died. It can be resumed.
    Interrupted,
}

impl State {
    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Terminated => "terminated",
            Self::Paused => "paused",
            Self::Suspended => "suspended",
            Self::Running => "running",
            Self::Interrupted => "interrupted",
        }
    }

    /// Whether the mission is over for good.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Terminated)
    }
}

/// Why a mission stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Every required criterion is met.
    CriteriaMet,
    /// It used all its attempts.
    AttemptBudget,
    /// It used all its time.
    TimeBudget,
    /// It used all its calls.
    CallBudget,
    /// It used all its fuel.
    FuelBudget,
    /// It used all its tokens.
    TokenBudget,
    /// Too many attempts in a row made no progress.
    Stagnation,
    /// It had no strategy, and the model gave none that could run.
    NoStrategy,
    /// It was aborted.
    Aborted,
    /// It was asked to pause.
    PauseRequested,
    /// The host cancelled it, as on Ctrl-C.
    Cancelled,
    /// An attempt waits for someone.
    Waiting,
}

impl Reason {
    pub(super) fn state(self) -> State {
        match self {
            Self::CriteriaMet => State::Completed,
            Self::PauseRequested | Self::Cancelled => State::Paused,
            Self::Waiting => State::Suspended,
            _ => State::Terminated,
        }
    }

    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::CriteriaMet => "every required criterion is met",
            Self::AttemptBudget => "out of attempts",
            Self::TimeBudget => "out of time",
            Self::CallBudget => "out of calls",
            Self::FuelBudget => "out of fuel",
            Self::TokenBudget => "out of tokens",
            Self::Stagnation => "no longer making progress",
            Self::NoStrategy => "the model gave no strategy that could run",
            Self::Aborted => "aborted",
            Self::PauseRequested => "asked to pause",
            Self::Cancelled => "cancelled",
            Self::Waiting => "waiting for someone",
        }
    }
}

/// One run of a mission's strategy, and how it was judged.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Its number, from 1.
    pub attempt: u64,
    /// Its run, which can be shown and replayed like any other.
    pub run_id: String,
    /// The name of the strategy that ran.
    pub(crate) strategy: String,
    /// How the run ended.
    pub outcome: Outcome,
    /// Its output, unless that is cut.
    pub(crate) output: Value,
    /// Whether the output is left out for being over about 4 KiB. Its run has it.
    pub(crate) output_cut: bool,
    /// Why it failed or was stopped.
    pub error: Option<Diagnostic>,
    /// The latest value of each metric from each source, up to 64.
    pub(crate) metrics: Vec<Evidence>,
    /// How each criterion stood after it. Empty if the mission was aborted first.
    pub criteria: Vec<Finding>,
    /// Whether a required criterion came nearer.
    pub(crate) progress: bool,
    /// How many of its calls were sent and never answered.
    pub(crate) unknown_calls: u64,
    /// What it and its judges used.
    pub(crate) used: Used,
}

/// An amount of a [`Budget`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Used {
    /// Attempts.
    pub attempts: u64,
    /// Time. Children run within their parent's, and add none to it.
    pub time_ms: f64,
    /// Tool calls.
    pub calls: u64,
    /// WASM fuel.
    pub fuel: u64,
    /// A model's tokens.
    pub tokens: u64,
}

impl Used {
    /// Adds all but the time, which a mission reads off its own clock.
    pub(super) fn add(&mut self, more: Self) {
        self.attempts = self.attempts.saturating_add(more.attempts);
        self.calls = self.calls.saturating_add(more.calls);
        self.fuel = self.fuel.saturating_add(more.fuel);
        self.tokens = self.tokens.saturating_add(more.tokens);
    }
}

/// One request to the model for a strategy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Revision {
    /// The attempt for which it was asked.
    pub attempt: u64,
    /// The run whose journal holds the prompt and the reply.
    pub run_id: String,
    /// What came of it.
    pub outcome: RevisionOutcome,
    /// What the model wrote.
    pub script: Option<String>,
    /// What `check` found, or why the model did not answer.
    pub errors: Vec<String>,
    /// The tokens that it took.
    pub tokens: u64,
}

/// What came of a [`Revision`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RevisionOutcome {
    /// The script passed `check`, and is the strategy from here on.
    Accepted,
    /// It did not.
    Rejected,
    /// The model did not answer.
    Unavailable,
}

/// One version of a child mission.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Child {
    /// The name by which its parent knows all its versions.
    pub id: String,
    /// The version, from 1.
    pub version: u64,
    /// This version's own mission.
    pub mission_id: String,
    /// What it is for.
    pub objective: String,
    /// What its parent set aside for it.
    pub budget: Budget,
    /// Why it ended, once it has.
    pub reason: Option<Reason>,
    /// What it used, once it has ended. The rest went back to its parent.
    pub used: Option<Used>,
}

/// Something that a run of a suspended mission waits for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pending {
    /// The run: an attempt, a validator or a request to the model, of this mission or of a child.
    pub run_id: String,
    /// What to give to [`Store::decide`](crate::Store::decide).
    #[serde(flatten)]
    pub request: Waiting,
}

/// A file as it was when its mission completed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct WrittenFile {
    /// Its guest path.
    pub path: String,
    /// The SHA-256 of its content.
    pub sha256: String,
    /// Its size.
    pub bytes: u64,
}

impl History {
    /// `held` says whether a process is working on the mission.
    pub fn status(&self, held: bool, store: &Store) -> Status {
        let (start, terms) = (&self.start, &self.start.spec);
        let stop = self.stop.as_ref().filter(|stop| !held || stop.reason.state().is_finished());
        let unstopped = if held { State::Running } else { State::Interrupted };
        let given = terms.strategy.as_ref().and_then(|program| program.script());
        let mut status = Status {
            format: 1,
            mission_id: start.mission_id.clone(),
            objective: terms.objective.clone(),
            state: stop.map_or(unstopped, |stop| stop.reason.state()),
            reason: stop.map(|stop| stop.reason),
            output: self.output.clone(),
            criteria: self.findings().to_vec(),
            attempts: self.attempts.clone(),
            revisions: self.revisions.clone(),
            children: self.children.clone(),
            waiting: stop.map(|stop| stop.waiting.clone()).unwrap_or_default(),
            files: stop.map(|stop| stop.files.clone()).unwrap_or_default(),
            used: self.used,
            budget: terms.budget,
            script: self.revised().map(|(_, script)| script).or(given).map(String::from),
            lessons: Vec::new(),
            follow_ups: Vec::new(),
            parent: start.parent.clone(),
            started: start.started.to_string(),
            dry_run: start.dry_run,
            warning: if start.dry_run {
                Some(DRY_RUN.into())
            } else {
                stale_warning(self.findings())
            },
            start: Arc::clone(start),
            store: store.clone(),
        };
        (status.lessons, status.follow_ups) = (lessons::of(&status), lessons::follow_ups(&status));
        status
    }
}
