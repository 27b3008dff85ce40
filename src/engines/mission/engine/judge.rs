//! Judging an attempt, which for a predicate or a validator means running it.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Aside, Driver, Setting};
use crate::base::text::clip;
use crate::engines::mission::criteria::Tracker;
use crate::engines::mission::record::{AttemptLine, Start, Stopped};
use crate::engines::mission::spec::{Criterion, Scope, Test};
use crate::engines::mission::{EvidenceKind, Finding, Used, Verdict, lock};
use crate::{Mode, Outcome, Policy, Report, Result, Strategy, Tools};

/// A predicate or a validator, ready to run.
pub(super) struct Judge {
    strategy: Strategy,
    policy: Policy,
    tools: Tools,
}

impl Judge {
    /// A predicate has only its input and the libraries. A validator can read what the operator granted.
    pub fn of(
        criterion: &Criterion,
        setting: &Setting,
        start: &Start,
        folder: &Path,
    ) -> Result<Option<Self>> {
        let (program, policy, tools) = match &criterion.test {
            Test::Predicate { program } => {
                let mut policy = Policy::new().with_libs_of(&setting.setup.policy);
                policy.limits = setting.setup.policy.limits;
                (program, policy, Tools::new())
            }
            Test::Validator { program, policy } => {
                let kept =
                    Scope::within(policy.as_ref(), &setting.setup.policy, start.folder.as_deref())?;
                (program, kept.mode(Mode::Plan), setting.setup.tools.clone())
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { strategy: program.load(folder)?, policy, tools }))
    }
}

impl Driver {
    /// Fills in the attempt's findings. If a judge does not come to an end, the mission stops as
    /// this says.
    pub(super) async fn judge(&self, tried: &mut AttemptLine) -> Result<Option<Stopped>> {
        lock(&self.ledger).history.observe(tried.attempt, &tried.shown);
        for (index, (criterion, judge)) in
            self.start.spec.criteria.iter().zip(&self.judges).enumerate()
        {
            let finding = match judge {
                _ if tried.shown.overflowed => {
                    let detail = "the attempt's metrics and events came to more than 16 MiB";
                    Some(Finding::new(criterion, Verdict::Inconclusive, detail))
                }
                None => lock(&self.ledger).history.trackers[index].finding(criterion),
                Some(judge) => {
                    let case = self.case(tried, &lock(&self.ledger).history.trackers[index]);
                    match Box::pin(self.consult(judge, criterion, case, &mut tried.used)).await? {
                        Ok(finding) => Some(finding),
                        Err(stopped) => return Ok(Some(stopped)),
                    }
                }
            };
            tried.criteria.extend(finding);
        }
        Ok(None)
    }

    /// What a judge is shown: the attempt, and the evidence that its criterion trusts.
    fn case(&self, tried: &AttemptLine, tracker: &Tracker) -> Value {
        let trusted = |kind| {
            let pieces = tried.shown.evidence.iter();
            pieces.filter(move |piece| piece.kind == kind && tracker.trusts(piece))
        };
        let events = trusted(EvidenceKind::Event).map(
            |piece| json!({ "name": piece.name, "data": piece.value, "source": piece.source }),
        );
        let calls =
            trusted(EvidenceKind::Calls).map(|piece| (piece.name.clone(), piece.value.clone()));
        json!({
            "objective": self.start.spec.objective,
            "input": self.start.spec.input,
            "attempt": tried.attempt,
            "outcome": tried.outcome,
            "output": tried.output,
            "error": tried.error,
            "metrics": tracker.metrics,
            "events": events.collect::<Vec<_>>(),
            "calls": calls.collect::<Map<_, _>>(),
        })
    }

    /// Runs a judge. It has its own limits, since a spent budget must not hide a success.
    async fn consult(
        &self,
        judge: &Judge,
        criterion: &Criterion,
        case: Value,
        used: &mut Used,
    ) -> Result<Result<Finding, Stopped>> {
        if crate::base::json::is_too_deep(&case) {
            let detail = "the attempt's output or events nest too deep to be judged";
            return Ok(Ok(Finding::new(criterion, Verdict::Inconclusive, detail)));
        }
        let aside = Aside {
            key: format!("criterion {}", criterion.id),
            strategy: &judge.strategy,
            input: case,
            policy: judge.policy.clone(),
            tools: judge.tools.clone(),
            dry_run: self.start.dry_run,
        };
        Ok(self.run_aside(aside).await?.map(|(report, tokens)| {
            let (calls, fuel) = (report.usage.calls, report.usage.fuel);
            used.add(Used { calls, fuel, tokens, ..Used::default() });
            finding(criterion, report)
        }))
    }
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
