//! The lines of a mission's record. What is here is stored by users: add to it, and change nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engines::mission::collector::Collector;
use crate::engines::mission::evidence::AttemptEvidence;
use crate::engines::mission::spec::StoredSpec;
use crate::engines::mission::{Child, Finding, Pending, Reason, Revision, Used, WrittenFile};
use crate::hooks::{Decider, Pattern, PolicyRecord};
use crate::{CallStatus, Diagnostic, Mode, Outcome, Policy, Report, Tools};

/// The format that this release writes, and the newest that it reads. Format 1 has the same lines,
/// but its readers look for a mission's runs by their ids: they would miss ours, and repeat them.
pub(in crate::engines::mission) const FORMAT: u64 = 2;

/// A line, and the mission's time at it. That time stands still while no process holds it.
#[derive(Serialize, Deserialize)]
pub(super) struct Timed<L> {
    #[serde(flatten)]
    pub line: L,
    pub at_ms: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(in crate::engines::mission) enum Line {
    Start(Arc<Start>),
    /// An attempt ended and was judged. None is needed for its start: its run names the mission.
    Attempt(Box<AttemptLine>),
    Revision(Revision),
    /// Call `seq` of an attempt made a child, or a new version of one.
    Spawn {
        attempt: u64,
        seq: u64,
        child: Child,
    },
    /// A child ended, and what it did not use came back.
    Settle {
        mission_id: String,
        reason: Reason,
        used: Used,
    },
    /// The mission ended, or stopped for now.
    Stop(Stopped),
    Resume {
        resumed: Timestamp,
        /// The operator's tool policy from here on, and who lifted the earlier restrictions.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        policy: Option<Box<PolicyRecord>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replaced_by: Option<Decider>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::engines::mission) struct Start {
    pub format: u64,
    pub mission_id: String,
    pub started: Timestamp,
    pub spec: StoredSpec,
    /// Where the files that its children name must lie.
    pub folder: Option<PathBuf>,
    pub parent: Option<String>,
    pub seed: Option<u64>,
    pub dry_run: bool,
    pub granted: Granted,
}

/// A reminder of what the operator granted and held back. It grants nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::engines::mission) struct Granted {
    pub tools: Vec<String>,
    pub servers: Vec<String>,
    pub dirs: Vec<String>,
    #[serde(default)]
    pub deny: Vec<String>,
    #[serde(default)]
    pub ask: Vec<String>,
    /// The patterns that have a quota or a schema.
    #[serde(default)]
    pub rules: Vec<String>,
    #[serde(default)]
    pub mode: Mode,
    /// The whole tool policy, whose restrictions bind each resume.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<PolicyRecord>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::engines::mission) struct AttemptLine {
    pub attempt: u64,
    pub run_id: String,
    pub strategy: String,
    pub ended: Timestamp,
    pub outcome: Outcome,
    pub output: Value,
    pub error: Option<Diagnostic>,
    pub unknown_calls: u64,
    pub used: Used,
    /// The budget whose remainder was too small for it.
    pub exhausted: Option<Reason>,
    pub shown: AttemptEvidence,
    pub criteria: Vec<Finding>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::engines::mission) struct Stopped {
    pub reason: Reason,
    /// The run that was under way, and that a resume must go on with.
    pub run_id: Option<String>,
    pub waiting: Vec<Pending>,
    pub files: Vec<WrittenFile>,
    /// The runs of judges, or of a request to the model, that a resume must go on with.
    #[serde(rename = "asides", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub auxiliary_runs: BTreeMap<String, String>,
    /// After an abort, the tokens of those runs, which no other line will count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
}

impl From<Reason> for Stopped {
    fn from(reason: Reason) -> Self {
        Self {
            reason,
            run_id: None,
            waiting: Vec::new(),
            files: Vec::new(),
            auxiliary_runs: BTreeMap::new(),
            tokens: None,
        }
    }
}

impl Granted {
    pub fn by(policy: &Policy, tools: &Tools) -> Self {
        let text = |pattern: &Pattern| pattern.as_str().to_owned();
        Self {
            tools: policy.allowed_patterns().map(String::from).collect(),
            servers: tools.sources().map(|(name, _)| name.into()).collect(),
            dirs: policy.grants().iter().map(|grant| grant.guest.clone()).collect(),
            deny: policy.denied_patterns().map(text).collect(),
            ask: policy.asked_patterns().map(text).collect(),
            rules: policy.ruled_patterns().map(text).collect(),
            mode: policy.mode,
            policy: Some(PolicyRecord::of(policy)),
        }
    }
}

impl AttemptLine {
    /// An attempt that is yet to be judged.
    pub fn new(report: Report, collector: Collector) -> Self {
        let (usage, tokens) = (report.usage, collector.all_tokens());
        let unknown = report.calls.iter().filter(|call| call.status == CallStatus::Unknown);
        Self {
            attempt: collector.attempt,
            unknown_calls: unknown.count() as u64,
            run_id: report.run_id,
            strategy: report.strategy,
            ended: Timestamp::now(),
            outcome: report.outcome,
            output: report.output,
            error: report.error,
            used: Used {
                attempts: 1,
                time_ms: usage.wall_ms,
                calls: usage.calls,
                fuel: usage.fuel,
                tokens,
            },
            exhausted: None,
            shown: collector.finish(),
            criteria: Vec::new(),
        }
    }
}
