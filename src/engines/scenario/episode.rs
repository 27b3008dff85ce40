//! What came of one case, read from the runs of the scenario and of its solver.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::Case;
use super::ask::ASK;
use crate::base::text::clip;
use crate::engines::model_calls::{ModelCalls, truncation};
use crate::{CallStatus, Diagnostic, Outcome, Report, Result};

/// What came of one case. It has a reward only if the scenario got an answer and graded it.
///
/// It serialises as `strategy scenario run --json` prints it, with its use, metrics and earlier turns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Episode {
    /// The case's index.
    pub case: u64,
    /// The seed of the scenario's randomness.
    pub(crate) seed: u64,
    /// The scenario's input.
    pub args: Value,
    /// `ok` if it was graded, whatever the reward; otherwise how the scenario's run or the solver's ended.
    pub outcome: Outcome,
    /// Whose run kept it from being graded.
    pub(crate) stopped_in: Option<Role>,
    /// The question that waits for an answer, or else the last one.
    pub prompt: Option<String>,
    /// The answer to that question, or `null`.
    pub answer: Value,
    /// The grade, which is finite.
    pub reward: Option<f64>,
    /// Why there is no reward, unless it only waits.
    pub error: Option<Diagnostic>,
    /// The questions that were answered before `prompt`.
    pub(crate) earlier: Vec<Turn>,
    /// The scenario's whole output.
    pub(crate) output: Value,
    /// The time that the scenario and the solver ran, without compiling or waiting for people.
    pub(crate) latency_ms: f64,
    /// The fuel of both.
    pub(crate) fuel: u64,
    /// The calls of both.
    pub(crate) calls: u64,
    /// The scenario's metrics; the solver's, as `solver.NAME`; and the `cost` and tokens of both.
    pub(crate) metrics: BTreeMap<String, Number>,
    /// The scenario's run, unless the case never started.
    pub run_id: Option<String>,
    /// That run's journal, unless it is in memory.
    #[serde(serialize_with = "crate::base::json::lossy_path")]
    pub(crate) journal: Option<PathBuf>,
    /// The solver's runs, one a question.
    pub(crate) solver_runs: Vec<String>,
    #[serde(skip)]
    runs: Option<Box<EpisodeRuns>>,
}

/// One side of an episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// The strategy that asks and grades.
    Scenario,
    /// The strategy that answers.
    Solver,
}

/// A question and its answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    /// What the scenario asked.
    pub prompt: String,
    /// What it was told.
    pub answer: Value,
}

impl Episode {
    /// The report of the scenario's run. An episode that was deserialised has none, nor has one
    /// that [`Exam::run_all`](super::Exam::run_all) returns if its journal is in a store.
    pub fn report(&self) -> Option<&Report> {
        self.runs.as_ref().map(|runs| &runs.report)
    }

    /// The reports of the solver's runs, whenever there is a [`report`](Self::report).
    pub fn solver_reports(&self) -> &[Report] {
        self.runs.as_ref().map_or(&[], |runs| &runs.solver_reports)
    }

    pub(super) fn drop_reports(&mut self) {
        self.runs = None;
    }

    /// An episode in which nothing has run.
    pub(super) fn bare(case: &Case, outcome: Outcome, error: Option<Diagnostic>) -> Self {
        Self {
            case: case.index,
            seed: case.seed,
            args: case.args.clone(),
            outcome,
            stopped_in: None,
            prompt: None,
            answer: Value::Null,
            reward: None,
            error,
            earlier: Vec::new(),
            output: Value::Null,
            latency_ms: 0.0,
            fuel: 0,
            calls: 0,
            metrics: BTreeMap::new(),
            run_id: None,
            journal: None,
            solver_runs: Vec::new(),
            runs: None,
        }
    }

    /// This episode, ended by a fault of the scenario's that its run does not show.
    pub(super) fn failed(self, outcome: Outcome, error: Diagnostic) -> Self {
        Self { outcome, error: Some(error), stopped_in: Some(Role::Scenario), ..self }
    }
}

/// The runs of an episode so far.
#[derive(Clone, Debug)]
pub(super) struct EpisodeRuns {
    /// The scenario's, as far as it has come.
    pub report: Report,
    pub solver_reports: Vec<Report>,
    /// The scenario's time before its last resume, which its report no longer counts.
    earlier_ms: f64,
}

impl EpisodeRuns {
    pub fn new(report: Report) -> Self {
        Self { report, solver_reports: Vec::new(), earlier_ms: 0.0 }
    }

    pub fn advance(&mut self, resumed: Report) {
        self.earlier_ms += self.report.usage.wall_ms;
        self.report = resumed;
    }

    pub fn into_episode(self, case: &Case) -> Result<Episode> {
        let (role, last) = match self.solver_reports.last() {
            Some(solver) if solver.outcome != Outcome::Ok || truncated_reply(solver)?.is_some() => {
                (Role::Solver, solver)
            }
            _ => (Role::Scenario, &self.report),
        };
        let mut earlier = turns(&self.report)?;
        let (prompt, answer) = earlier.pop().map(|turn| (turn.prompt, turn.answer)).unzip();
        let usages = || self.reports().map(|report| &report.usage);
        let episode = Episode {
            stopped_in: (last.outcome != Outcome::Ok).then_some(role),
            prompt,
            answer: answer.unwrap_or_default(),
            earlier,
            output: self.report.output.clone(),
            latency_ms: self.earlier_ms + usages().map(|usage| usage.wall_ms).sum::<f64>(),
            fuel: usages().map(|usage| usage.fuel).fold(0, u64::saturating_add),
            calls: usages().map(|usage| usage.calls).fold(0, u64::saturating_add),
            metrics: self.metrics()?,
            run_id: Some(self.report.run_id.clone()),
            journal: self.report.journal.clone(),
            solver_runs: self.solver_reports.iter().map(|run| run.run_id.clone()).collect(),
            ..Episode::bare(case, last.outcome, error_of(last))
        };
        let episode = match truncated_reply(last)? {
            Some(error) => {
                Episode { stopped_in: Some(role), ..episode.failed(Outcome::Failed, error) }
            }
            None if episode.outcome != Outcome::Ok => episode,
            None => match reward(&self.report) {
                Ok(reward) => Episode { reward: Some(reward), ..episode },
                Err(error) => episode.failed(Outcome::Failed, error),
            },
        };
        Ok(Episode { runs: Some(Box::new(self)), ..episode })
    }

    fn reports(&self) -> impl Iterator<Item = &Report> {
        [&self.report].into_iter().chain(&self.solver_reports)
    }

    /// A solver's names are kept apart, so that it cannot report the figure that it is judged by.
    fn metrics(&self) -> Result<BTreeMap<String, Number>> {
        let solvers = self.solver_reports.iter().flat_map(|report| &report.metrics);
        let mut metrics: BTreeMap<_, _> =
            solvers.map(|(name, value)| (format!("solver.{name}"), value.clone())).collect();
        metrics.extend(self.report.metrics.clone());

        for name in SPENT {
            let mut total = None;
            for (index, report) in self.reports().enumerate() {
                let counted = if name == "tokens" { ModelCalls::of(report)?.tokens } else { None };
                // A solver cannot take away from what the scenario spent.
                let reported = report.metrics.get(name).and_then(Number::as_f64);
                let reported = reported.filter(|&amount| index == 0 || amount >= 0.0);
                if let Some(amount) = counted.map(|tokens| tokens as f64).or(reported) {
                    total = Some(total.unwrap_or(0.0) + amount);
                }
            }
            metrics.extend(total.and_then(number).map(|total| (name.into(), total)));
        }
        Ok(metrics)
    }
}

/// The metrics that say what a case took, and so add up over the scenario and its solver.
const SPENT: [&str; 4] = ["cost", "tokens", "input_tokens", "output_tokens"];

fn number(amount: f64) -> Option<Number> {
    let whole = amount as i64;
    if whole as f64 == amount { Some(whole.into()) } else { Number::from_f64(amount.min(f64::MAX)) }
}

/// Why a run that succeeded must not be graded, or give a grade: a model's reply in it was cut.
pub(super) fn truncated_reply(report: &Report) -> Result<Option<Diagnostic>> {
    if report.outcome != Outcome::Ok {
        return Ok(None);
    }
    let cause = ModelCalls::of(report)?.truncated.map(truncation);
    Ok(cause.map(|(message, help)| Diagnostic::new(message).with_help(help)))
}

/// A limit's own error does not say which step of a remote scenario it cut short.
fn error_of(report: &Report) -> Option<Diagnostic> {
    let mut error = report.error.clone()?;
    let open = report.calls.last().filter(|call| call.status == CallStatus::Unknown);
    if let Some(call) =
        open.filter(|it| report.outcome.is_limit() && it.tool.starts_with("scenario."))
    {
        error.message += &format!(", while it waited for `{}`", call.tool);
    }
    Some(error)
}

/// The questions that got through the gate, up to the first that has no answer.
fn turns(report: &Report) -> Result<Vec<Turn>> {
    let mut turns = Vec::new();
    for call in report.record().calls()? {
        let call = call?;
        if &*call.tool != ASK || call.effect.is_none() {
            continue;
        }
        let prompt = call.args["prompt"].as_str().unwrap_or_default().to_owned();
        let Some(Ok(answer)) = call.reply else {
            turns.push(Turn { prompt, answer: Value::Null });
            break;
        };
        turns.push(Turn { prompt, answer });
    }
    Ok(turns)
}

/// The reward of a run that finished: its output, or the `reward` in that.
fn reward(report: &Report) -> Result<f64, Diagnostic> {
    if !report.calls.iter().any(|call| &*call.tool == ASK && call.status == CallStatus::Ok) {
        return Err(Diagnostic::new("the scenario ended without getting an answer to grade")
            .with_help("call the tool `scenario.ask` with a `prompt`, and grade what it gives"));
    }
    let output = &report.output;
    output.get("reward").unwrap_or(output).as_f64().ok_or_else(|| {
        let returned = output.to_string();
        Diagnostic::new(format!("the scenario returned {}, not a reward", clip(&returned, 200)))
            .with_help("end with a number, such as 1.0; in Rhai, with no `;` after it")
    })
}
