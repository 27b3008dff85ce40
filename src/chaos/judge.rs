//! Giving a trial its verdict.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Verdict;
use super::campaign::broken;
use super::trials::fuel_cap;
use crate::run::duplicated;
use crate::text::clip;
use crate::tools::faults::Applied;
use crate::tools::recorded::Recording;
use crate::{Cancel, Outcome, Policy, Report, Result, Runtime, Strategy};

/// Holds trials against the run that had no fault.
pub(super) struct Judge {
    recording: Arc<Recording>,
    output: Value,
    /// How often that run applied each write.
    writes: HashMap<Applied, usize>,
    /// Whether its files came out as the record's did, so that a trial's can be held to those.
    trusts_files: bool,
    check: Option<Check>,
}

struct Check {
    runtime: Runtime,
    strategy: Strategy,
    policy: Policy,
    input: Value,
}

/// A verdict and its grounds, which are put in words only for the few trials that are shown.
pub(super) enum Finding {
    NotFired,
    Duplicated(Applied, usize),
    Missed(String),
    /// The run did not succeed.
    Ended(Verdict),
    OtherOutput,
    OtherFile(String),
    Checked(Verdict, String),
    Right,
}

impl Judge {
    pub fn new(recording: Arc<Recording>, clean: &Report) -> Self {
        let trusts_files = clean.aftermath.as_ref().is_some_and(|it| it.other_file.is_none());
        let writes = applications(&recording, clean);
        Self { recording, output: clean.output.clone(), writes, trusts_files, check: None }
    }

    /// Judges by `strategy` from here on, provided that it accepts the run that had no fault.
    pub async fn checking_with(
        mut self,
        runtime: &Runtime,
        strategy: &Strategy,
        input: &Value,
        clean: &Report,
        cancel: &Cancel,
    ) -> Result<Self> {
        let (runtime, input) = (runtime.clone(), input.clone());
        let mut check = Check { runtime, strategy: strategy.clone(), policy: Policy::new(), input };
        let report = check.run(clean, &self.output, cancel).await?;
        if let Finding::Checked(_, why) = read_check(&report) {
            let help = "a check gives true or nothing to accept `input.output`, and false or an \
                error to reject it";
            return Err(strategy.blame(broken(&why).with_help(help)));
        }
        check.policy.limits.fuel = fuel_cap(report.usage.fuel);
        self.check = Some(check);
        Ok(self)
    }

    pub async fn judge(&self, trial: &Report, cancel: &Cancel) -> Result<Finding> {
        let Some(aftermath) = trial.aftermath.as_deref().filter(|_| !trial.faults.is_empty())
        else {
            return Ok(Finding::NotFired);
        };
        if aftermath.applied.len() > 1 {
            let allowed = |write: &Applied| self.writes.get(write).copied().unwrap_or(1);
            let writes = applications(&self.recording, trial).into_iter();
            let repeated = writes.filter(|(write, times)| *times > allowed(write));
            if let Some((write, times)) =
                repeated.min_by_key(|((tool, args), _)| (Arc::clone(tool), args.to_string()))
            {
                return Ok(Finding::Duplicated(write, times));
            }
        }
        if let Some(missed) = &aftermath.missed {
            return Ok(Finding::Missed(missed.clone()));
        }
        Ok(match (trial.outcome, &self.check, &aftermath.other_file) {
            (Outcome::Ok, Some(check), _) => {
                read_check(&check.run(trial, &self.output, cancel).await?)
            }
            (Outcome::Ok, ..) if trial.output != self.output => Finding::OtherOutput,
            (Outcome::Ok, _, Some(file)) if self.trusts_files => Finding::OtherFile(file.clone()),
            (Outcome::Ok, ..) => Finding::Right,
            (Outcome::Failed | Outcome::MessageLimit, ..) => Finding::Ended(Verdict::FailedLoudly),
            (outcome, ..) if outcome.is_limit() => Finding::Ended(Verdict::Hung),
            _ => Finding::Ended(Verdict::Inconclusive),
        })
    }

    pub fn explain(&self, finding: &Finding, trial: &Report) -> String {
        let brief = |value: &Value| clip(&value.to_string(), 160).into_owned();
        match finding {
            Finding::NotFired => "no fault fired".into(),
            Finding::Right => "the result was right".into(),
            Finding::Duplicated(write, times) => duplicated(write, *times),
            Finding::Missed(why) | Finding::Checked(_, why) => why.clone(),
            Finding::Ended(_) => ending(trial),
            Finding::OtherOutput => {
                let (place, got, wanted) = first_difference(&trial.output, &self.output);
                format!("output{} is {}, not {}", clip(&place, 120), brief(got), brief(wanted))
            }
            Finding::OtherFile(path) => format!("{path:?} does not end up as in the baseline"),
        }
    }
}

impl Finding {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::NotFired => Verdict::NotFired,
            Self::Duplicated(..) => Verdict::DuplicatedEffect,
            Self::Missed(_) => Verdict::Inconclusive,
            Self::Ended(verdict) | Self::Checked(verdict, _) => *verdict,
            Self::OtherOutput | Self::OtherFile(_) => Verdict::SilentlyWrong,
            Self::Right => Verdict::Survived,
        }
    }
}

impl Check {
    async fn run(&self, trial: &Report, baseline: &Value, cancel: &Cancel) -> Result<Report> {
        let input = json!({
            "output": trial.output,
            "baseline": baseline,
            "input": self.input,
            "metrics": trial.metrics,
            "events": trial.events,
        });
        let run = self.runtime.run(&self.strategy).policy(self.policy.clone());
        let mut run = run.input(input).seed(0).cancel_on(cancel);
        (run.staging.clock, run.staging.in_memory) = (Some(Timestamp::UNIX_EPOCH), true);
        run.await
    }
}

fn read_check(check: &Report) -> Finding {
    // A plain WASI program can only print its answer.
    let answer =
        check.output.as_str().map_or_else(|| check.output.to_string(), |s| s.trim().into());
    let (verdict, why) = match (check.outcome, answer.as_str()) {
        (Outcome::Ok, "true" | "null" | "") => return Finding::Right,
        (Outcome::Ok, "false") => (Verdict::SilentlyWrong, "rejected the output".into()),
        (Outcome::Ok, other) => {
            (Verdict::Inconclusive, format!("gave {}, not true or false", clip(other, 80)))
        }
        (Outcome::Failed, _) => (Verdict::SilentlyWrong, ending(check)),
        _ => (Verdict::Inconclusive, ending(check)),
    };
    Finding::Checked(verdict, format!("the check {why}"))
}

fn ending(report: &Report) -> String {
    let cause = report.error.as_ref().map(|error| {
        let line = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        format!("{line}: {}", clip(&error.message, 240))
    });
    format!("ended as {}{}", report.outcome, cause.unwrap_or_default())
}

fn applications(recording: &Recording, run: &Report) -> HashMap<Applied, usize> {
    recording.applications(run.aftermath.as_ref().map_or(&[], |aftermath| &aftermath.applied))
}

/// The path to the first place at which two values differ, and what each has there.
fn first_difference<'a>(got: &'a Value, wanted: &'a Value) -> (String, &'a Value, &'a Value) {
    let inner = match (got, wanted) {
        (Value::Array(got), Value::Array(wanted)) if got.len() == wanted.len() => {
            let mut pairs = got.iter().zip(wanted).enumerate();
            pairs.find(|(_, (a, b))| a != b).map(|(at, (a, b))| (format!("[{at}]"), a, b))
        }
        (Value::Object(got), Value::Object(wanted)) if got.keys().eq(wanted.keys()) => {
            let mut pairs = got.iter().zip(wanted.values());
            pairs.find(|((_, a), b)| a != b).map(|((key, a), b)| (format!(".{key}"), a, b))
        }
        _ => None,
    };
    inner.map_or((String::new(), got, wanted), |(step, got, wanted)| {
        let (rest, got, wanted) = first_difference(got, wanted);
        (step + &rest, got, wanted)
    })
}
