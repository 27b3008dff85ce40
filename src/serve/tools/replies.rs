//! The replies that carry a stored result or a judgement. Each names the fields that its tool's output
//! schema promises, and passes the others on in `rest`, so that the schema stays short.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

type Object = Map<String, Value>;

/// How to come back to a result, and which of its values were shortened.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Stored {
    handle: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<Vec<Value>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct StoredWithRest {
    #[serde(flatten)]
    stored: Stored,
    #[serde(flatten)]
    #[schemars(skip)]
    rest: Object,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct RunReport {
    run_id: String,
    outcome: String,
    output: Value,
    error: Option<Object>,
    warnings: Vec<Value>,
    waiting: Vec<Value>,
    stdout: String,
    stderr: String,
    metrics: Object,
    events: Vec<Value>,
    usage: Object,
    calls: Vec<Value>,
    #[serde(flatten)]
    rest: StoredWithRest,
}

/// All that a solver's direct call gets of its run's report.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct DirectCall {
    outcome: String,
    output: Value,
    error: Option<Object>,
    #[serde(flatten)]
    stored: Stored,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct CampaignResults {
    passed: bool,
    seed: u64,
    trials: u64,
    verdicts: Object,
    baseline: Object,
    matrix: Vec<Value>,
    failures: Vec<Value>,
    #[serde(flatten)]
    rest: StoredWithRest,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct MissionStatus {
    mission_id: String,
    objective: String,
    status: String,
    reason: Option<String>,
    output: Value,
    criteria: Vec<Value>,
    attempts: Vec<Value>,
    waiting: Vec<Value>,
    used: Object,
    budget: Object,
    #[serde(flatten)]
    rest: StoredWithRest,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Compared {
    passed: bool,
    paired: bool,
    counts: Vec<u64>,
    measures: Vec<Value>,
    #[serde(flatten)]
    #[schemars(skip)]
    rest: Object,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Assessed {
    passed: bool,
    count: u64,
    objectives: Vec<Value>,
    breaches: Vec<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    rest: Object,
}
