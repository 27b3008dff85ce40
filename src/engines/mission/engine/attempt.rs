//! One attempt: its run, within what is left of the budget, and its line in the record.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Driver;
use crate::base::json;
use crate::engines::mission::collector::Collector;
use crate::engines::mission::evidence::weight;
use crate::engines::mission::record::{AttemptLine, Line, OpenRecord, Stopped};
use crate::engines::mission::{Budget, Pending, Reason, Update, Used, lock};
use crate::engines::model_calls::ModelCalls;
use crate::hooks::{Listener, Setup};
use crate::{
    Cancel, Diagnostic, Error, ErrorKind, Journal, Limit, Limits, Outcome, Policy, Report, Result,
    Strategy,
};

impl Driver {
    /// Makes the next attempt, or goes on with one that has `begun`. If it does not come to an end,
    /// the mission stops as this says.
    pub(super) async fn attempt(&mut self, begun: Option<Journal>) -> Result<Option<Stopped>> {
        let (number, left) = {
            let record = lock(&self.record);
            // What children hold is in the attempt's hands, so a resume must not count it twice.
            let used = Used { time_ms: record.elapsed_ms(), ..record.history.used };
            (record.history.next_attempt(), self.start.spec.budget.less(used))
        };
        let mut policy = self.policy.clone().sharing_quotas();
        self.children.pass_on(&policy);
        policy.limits = within(policy.limits, &left);
        *lock(&self.live) = Collector::new(number, &self.start.spec.criteria);
        let report = match (begun, &self.strategy) {
            (Some(journal), _) => Box::pin(self.go_on(&journal, policy)).await?,
            (None, Some(strategy)) => self.begin(number, strategy, policy).await?,
            (None, None) => return Ok(Some(Reason::NoStrategy.into())),
        };
        if let Some(stopped) = self.unfinished(&report).await? {
            return Ok(Some(stopped));
        }

        self.children.cancel_all().await;
        OpenRecord::reclaim_all(&self.record).await?;
        let exhausted = exhausted(report.outcome, &self.policy.limits, &left);
        let truncated = ModelCalls::of(&report)?.truncated;
        let collector = std::mem::take(&mut *lock(&self.live));
        let mut tried = Box::new(AttemptLine { exhausted, ..AttemptLine::new(report, collector) });
        if tried.outcome == Outcome::Cancelled && !self.start.dry_run {
            let message = "the attempt went past the calls or tokens that the mission had left";
            tried.error = Some(Diagnostic::new(message));
        }
        if let Some(stopped) = self.judge(&mut tried, truncated).await? {
            return Ok(Some(Stopped { run_id: Some(tried.run_id), ..stopped }));
        }
        let mut record = lock(&self.record);
        record.append(Line::Attempt(tried))?;
        if let Some(attempt) = record.history.attempts.last() {
            self.tell(Update::Attempt(attempt));
        }
        Ok(None)
    }

    async fn begin(&self, number: u64, strategy: &Strategy, policy: Policy) -> Result<Report> {
        let run = self.config.runtime.run(strategy).input(self.input(number));
        let mut run = run.child_of(self.dir.as_parent(Some(number))).dry_run(self.start.dry_run);
        if let Some(seed) = self.start.seed {
            run = run.seed(seed.wrapping_add(number - 1));
        }
        run.with_setup(self.attempt_setup(policy)).await
    }

    async fn go_on(&self, journal: &Journal, policy: Policy) -> Result<Report> {
        let report = journal.report()?;
        let is_being_judged = !lock(&self.record).history.auxiliary_runs.is_empty();
        let has_ended = report.outcome.is_final() || report.outcome.is_limit() || is_being_judged;
        // A dry run cannot be resumed, so it counts as it stands.
        if has_ended || self.start.dry_run {
            lock(&self.live).read(journal)?;
            return Ok(report);
        }
        self.children.recount(journal, &policy)?;
        self.children.wake_all();
        self.resume_run(journal, self.attempt_setup(policy)).await
    }

    fn attempt_setup(&self, policy: Policy) -> Setup {
        let setup = self.config.setup.for_run(policy, self.tools.clone(), &self.signals.cancel);
        Setup { listener: Some(self.listener(&setup.cancel)), ..setup }
    }

    /// Why the mission must stop with this run still open, if it must.
    async fn unfinished(&self, report: &Report) -> Result<Option<Stopped>> {
        let run_id = || report.run_id.clone();
        let (reason, waiting) = match report.outcome {
            Outcome::Cancelled | Outcome::Suspended if self.signals.cancel.is_cancelled() => {
                (Reason::Cancelled, Vec::new())
            }
            Outcome::Suspended if !self.start.dry_run => {
                let own = report.waiting.iter().filter(|request| request.tool != "mission.await");
                let own = own.map(|request| Pending { run_id: run_id(), request: request.clone() });
                (Reason::Waiting, own.chain(self.children.pause_all().await).collect())
            }
            Outcome::HostError if !self.start.dry_run => {
                return Err(Error::new(ErrorKind::Host, report.error.clone().unwrap_or_default()));
            }
            _ => return Ok(None),
        };
        Ok(Some(Stopped { run_id: Some(run_id()), waiting, ..reason.into() }))
    }

    /// Collects evidence, and stops a run that takes tokens or calls which the mission does not have.
    fn listener(&self, cancel: &Cancel) -> Listener {
        let (live, record, cancel) = (self.live.clone(), self.record.clone(), cancel.clone());
        let budget = self.start.spec.budget;
        Arc::new(move |entry| {
            let (calls, tokens) = {
                let mut collector = lock(&live);
                collector.note(entry);
                (collector.calls, collector.tokens)
            };
            if budget.calls.is_some() || budget.tokens.is_some() {
                let left = lock(&record).left();
                let passes = |used, left: Option<u64>| left.is_some_and(|left| used > left);
                if passes(calls, left.calls) || passes(tokens, left.tokens) {
                    cancel.cancel();
                }
            }
        })
    }

    fn input(&self, number: u64) -> Value {
        let (record, terms) = (lock(&self.record), &self.start.spec);
        let previous = record.history.attempts.last().map(|attempt| {
            let mut previous = json!({
                "outcome": attempt.outcome,
                "output": record.history.output,
                "error": attempt.error,
                "criteria": attempt.criteria,
                "unknown_calls": attempt.unknown_calls,
            });
            // One attempt's output must not keep the next from starting.
            let room = self.policy.limits.max_message.ceiling().map_or(u64::MAX, |most| most / 2);
            if weight(&previous["output"]) as u64 > room {
                (previous["output"], previous["output_cut"]) = (Value::Null, true.into());
            }
            previous
        });
        let mut input =
            json!({ "objective": terms.objective, "input": terms.input, "attempt": number });
        input["previous"] = previous.unwrap_or_default();
        if number > 1 && json::is_too_deep(&input) {
            let previous = &mut input["previous"];
            (previous["output"], previous["output_cut"]) = (Value::Null, true.into());
        }
        input
    }
}

fn within(mut limits: Limits, left: &Budget) -> Limits {
    let ceiling = |left: Option<u64>| left.map_or(Limit::Lifted, Limit::At);
    limits.timeout = limits.timeout.min(Duration::from_millis(left.time_ms).into());
    limits.max_calls = limits.max_calls.min(ceiling(left.calls));
    limits.fuel = limits.fuel.min(ceiling(left.fuel));
    limits
}

/// The budget that stopped a run, where its own limit would have let it go on.
fn exhausted(outcome: Outcome, own: &Limits, left: &Budget) -> Option<Reason> {
    let (left, own, reason) = match outcome {
        Outcome::CallLimit => (left.calls?, own.max_calls, Reason::CallBudget),
        Outcome::OutOfFuel => (left.fuel?, own.fuel, Reason::FuelBudget),
        _ => return None,
    };
    (Limit::At(left) <= own).then_some(reason)
}
