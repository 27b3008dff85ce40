//! Judging an attempt, which for a predicate or a validator means running it.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{AuxiliaryRun, Driver, MissionConfig};
use crate::base::text::clip;
use crate::engines::mission::age::Age;
use crate::engines::mission::criteria::CriterionState;
use crate::engines::mission::record::{AttemptLine, Start, Stopped};
use crate::engines::mission::spec::{Criterion, PolicyTable, Test};
use crate::engines::mission::{Evidence, EvidenceKind, Finding, Used, Verdict, lock};
use crate::engines::model_calls::{ModelCalls, truncation};
use crate::{Mode, Outcome, Policy, Report, Result, Strategy, Tools};

/// A predicate or a validator, ready to run.
pub(super) struct JudgeProgram {
    strategy: Strategy,
    policy: Policy,
    tools: Tools,
}

impl JudgeProgram {
    /// A predicate has only its input and the libraries. A validator can read what the operator granted.
    pub fn of(
        criterion: &Criterion,
        config: &MissionConfig,
        start: &Start,
        folder: &Path,
    ) -> Result<Option<Self>> {
        let (program, policy, tools) = match &criterion.test {
            Test::Predicate { program } => {
                let mut policy = Policy::new().with_libs_of(&config.setup.policy);
                policy.limits = config.setup.policy.limits;
                (program, policy, Tools::new())
            }
            Test::Validator { program, policy } => {
                let kept = PolicyTable::within(
                    policy.as_ref(),
                    &config.setup.policy,
                    start.folder.as_deref(),
                )?;
                (program, kept.mode(Mode::Plan), config.setup.tools.clone())
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { strategy: program.load(folder)?, policy, tools }))
    }
}

impl Driver {
    /// Fills in the attempt's findings. If a judge does not come to an end, the mission stops as
    /// this says. `truncated` is a call of the attempt whose reply from a model was cut.
    pub(super) async fn judge(
        &self,
        tried: &mut AttemptLine,
        truncated: Option<u64>,
    ) -> Result<Option<Stopped>> {
        lock(&self.record).history.observe(tried.attempt, &tried.shown);
        for (index, (criterion, judge)) in
            self.start.spec.criteria.iter().zip(&self.judges).enumerate()
        {
            let finding = match (judge, truncated) {
                _ if tried.shown.overflowed => {
                    let detail = "the attempt's metrics and events came to more than 16 MiB";
                    Some(Finding::new(criterion, Verdict::Inconclusive, detail))
                }
                (None, _) => lock(&self.record).history.trackers[index].finding(criterion),
                (Some(_), Some(seq)) if !tried.output.is_null() => {
                    Some(not_judged(criterion, "the attempt", seq))
                }
                (Some(judge), _) => {
                    let (case, oldest) = {
                        let tracker = &lock(&self.record).history.trackers[index];
                        (self.case(tried, criterion, tracker), oldest_metric(judge, tracker))
                    };
                    match Box::pin(self.consult(judge, criterion, case, &mut tried.used)).await? {
                        Ok(finding) => Some(with_age(finding, criterion, oldest)),
                        Err(stopped) => return Ok(Some(stopped)),
                    }
                }
            };
            tried.criteria.extend(finding);
        }
        Ok(None)
    }

    /// What a judge is shown: the attempt, and the evidence that its criterion trusts.
    fn case(&self, tried: &AttemptLine, criterion: &Criterion, tracker: &CriterionState) -> Value {
        let is_fresh_enough =
            |piece: &Evidence| !criterion.fresh || piece.writes_before >= tried.shown.writes;
        let trusted = |kind| {
            let pieces = tried.shown.evidence.iter();
            pieces.filter(move |piece| {
                piece.kind == kind && tracker.trusts(piece) && is_fresh_enough(piece)
            })
        };
        let events = trusted(EvidenceKind::Event).map(
            |piece| json!({ "name": piece.name, "data": piece.value, "source": piece.source }),
        );
        let calls =
            trusted(EvidenceKind::Calls).map(|piece| (piece.name.clone(), piece.value.clone()));
        let metrics = tracker.metrics().filter(|(.., age)| !criterion.fresh || age.is_fresh());
        let metrics = metrics.map(|(name, value, _)| (name.clone(), value.clone()));
        json!({
            "objective": self.start.spec.objective,
            "input": self.start.spec.input,
            "attempt": tried.attempt,
            "outcome": tried.outcome,
            "output": tried.output,
            "error": tried.error,
            "metrics": metrics.collect::<Map<_, _>>(),
            "events": events.collect::<Vec<_>>(),
            "calls": calls.collect::<Map<_, _>>(),
        })
    }

    /// Runs a judge. It has its own limits, since a spent budget must not hide a success.
    async fn consult(
        &self,
        judge: &JudgeProgram,
        criterion: &Criterion,
        case: Value,
        used: &mut Used,
    ) -> Result<Result<Finding, Stopped>> {
        if crate::base::json::is_too_deep(&case) {
            let detail = "the attempt's output or events nest too deep to be judged";
            return Ok(Ok(Finding::new(criterion, Verdict::Inconclusive, detail)));
        }
        let auxiliary = AuxiliaryRun {
            key: format!("criterion {}", criterion.id),
            strategy: &judge.strategy,
            input: case,
            policy: judge.policy.clone(),
            tools: judge.tools.clone(),
            dry_run: self.start.dry_run,
        };
        let (report, tokens) = match self.run_auxiliary(auxiliary).await? {
            Ok(ended) => ended,
            Err(stopped) => return Ok(Err(stopped)),
        };
        let (calls, fuel) = (report.usage.calls, report.usage.fuel);
        used.add(Used { calls, fuel, tokens, ..Used::default() });
        Ok(Ok(match ModelCalls::of(&report)?.truncated {
            Some(seq) => Finding {
                run_id: Some(report.run_id),
                ..not_judged(criterion, &report.strategy, seq)
            },
            None => finding(criterion, report),
        }))
    }
}

fn not_judged(criterion: &Criterion, run: &str, seq: u64) -> Finding {
    let (cause, help) = truncation(seq);
    Finding::new(criterion, Verdict::Inconclusive, format!("in {run}, {cause}; {help}"))
}

/// The stalest metric that a judge may read: one that its script names, or for a module, any.
fn oldest_metric(judge: &JudgeProgram, tracker: &CriterionState) -> Option<(String, Age)> {
    let may_read = |name: &str| judge.strategy.script().is_none_or(|script| script.contains(name));
    let read = tracker.metrics().filter(|(name, ..)| may_read(name));
    read.max_by_key(|(.., age)| *age).map(|(name, _, age)| (clip(name, 80).into(), age))
}

fn with_age(mut finding: Finding, criterion: &Criterion, oldest: Option<(String, Age)>) -> Finding {
    match oldest {
        Some((name, age)) if criterion.fresh && !age.is_fresh() => {
            finding.detail += &format!("; `fresh = true` kept {name} from it, which is {age}");
        }
        Some((name, age)) => finding.note_age(&name, age),
        None => {}
    }
    finding
}

/// A judge answers `true`, `false`, or a map with `met` and perhaps `reason` and `score`.
fn finding(criterion: &Criterion, report: Report) -> Finding {
    let (answer, name) = (&report.output, &report.strategy);
    let met = answer.as_bool().or(answer["met"].as_bool());
    let (verdict, detail) = match (report.outcome, met, answer["reason"].as_str()) {
        (Outcome::Ok, met, Some(reason)) => {
            (met.map_or(Verdict::Inconclusive, Verdict::of), reason.into())
        }
        (Outcome::Ok, Some(met), None) => (Verdict::of(met), format!("{name} answered {met}")),
        (Outcome::Ok, None, None) => {
            let answer = answer.to_string();
            let wanted = "true, false or a map with `met`";
            (Verdict::Inconclusive, format!("{name} answered {}, not {wanted}", clip(&answer, 80)))
        }
        (outcome, ..) => {
            let cause = report.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
            (Verdict::Inconclusive, format!("{name} gave no answer ({outcome}){cause}"))
        }
    };
    Finding {
        score: answer["score"].as_f64().filter(|_| report.outcome == Outcome::Ok),
        run_id: Some(report.run_id.clone()),
        ..Finding::new(criterion, verdict, clip(&detail, 1000))
    }
}
