//! Giving a trial its verdict.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Verdict;
use super::campaign::broken;
use super::difference::{brief, first_difference};
use super::trials::fuel_cap;
use super::unexpected::{BaselineCalls, Trigger, UnexpectedWrite};
use super::untested::Cause;
use super::writes::{Mismatch, Writes, faked_successes};
use crate::base::remedy::{Remedy, Term};
use crate::base::text::clip;
use crate::hooks::{Applied, Effects, Recording};
use crate::{Cancel, Outcome, Policy, Report, Result, Runtime, Strategy};

/// Holds trials against the run that had no fault.
pub(super) struct Judge {
    recording: Arc<Recording>,
    output: Value,
    writes: Writes,
    pub calls: BaselineCalls,
    /// Whether its files came out as the record's did, so that a trial's can be held to those.
    trusts_files: bool,
    check: Option<Check>,
}

struct Check {
    runtime: Runtime,
    strategy: Strategy,
    policy: Policy,
    /// The part of its input that is the same for every trial.
    given: Value,
    /// Whether it gave `true` for the baseline, so that giving nothing is not its way to accept.
    says_true: bool,
}

/// A verdict and its grounds, which are put in words only for the few trials that are shown.
pub(super) enum Judgement {
    NotFired,
    Duplicated(Mismatch),
    WrongWrite(Box<UnexpectedWrite>),
    /// All looked right, but a failure led to a write that only a check could judge.
    Fallback(Box<UnexpectedWrite>),
    Lost(Mismatch),
    /// A write was lost, but the strategy was told of a success.
    Hidden(Mismatch),
    Missed(String),
    /// The run did not succeed.
    Ended(Verdict),
    OtherOutput,
    OtherFile(String),
    Checked(Verdict, String),
    Right,
}

impl Judge {
    pub fn new(recording: Arc<Recording>, clean: &Report, effects: &Effects) -> Result<Self> {
        let trusts_files = effects.other_file.is_none();
        let writes = Writes::of(&recording, effects);
        let calls = BaselineCalls::new(Arc::clone(&recording), clean)?;
        Ok(Self {
            recording,
            output: clean.output.clone(),
            writes,
            calls,
            trusts_files,
            check: None,
        })
    }

    /// Judges by `strategy` from here on, provided that it accepts the run that had no fault.
    pub async fn checking_with(
        mut self,
        runtime: &Runtime,
        strategy: &Strategy,
        granted: &Policy,
        input: &Value,
        clean: &Report,
        cancel: &Cancel,
    ) -> Result<Self> {
        let given = json!({
            "baseline": self.output,
            "baseline_writes": self.writes.to_json(),
            "input": input,
        });
        let (runtime, policy) = (runtime.clone(), Policy::new().with_libs_of(granted));
        let mut check =
            Check { runtime, strategy: strategy.clone(), policy, given, says_true: false };
        let report = check.run(clean, &self.writes, cancel).await?;
        if let Judgement::Checked(_, why) = check.read(&report) {
            let help = "a check gives true or nothing to accept `input.output`, and false or an \
                error to reject it";
            return Err(strategy.blame(broken(&why).with_help(help)));
        }
        check.policy.limits.fuel = fuel_cap(strategy, report.usage.fuel);
        check.says_true = answer(&report) == "true";
        self.check = Some(check);
        Ok(self)
    }

    /// The trial's first write with other arguments than the baseline's. Few trials have one, and
    /// the others are spared reading their journal.
    pub fn unexpected_write(
        &self,
        trial: &Report,
        effects: &Effects,
        is_live: bool,
    ) -> Result<Option<UnexpectedWrite>> {
        let is_usual = |(tool, args): &Applied| {
            let mut args = args.clone();
            self.recording.take_key(tool, &mut args);
            self.calls.has(&(Arc::clone(tool), args))
        };
        if effects.missed.is_none() && effects.applied.iter().all(is_usual) {
            return Ok(None);
        }
        self.calls.find_unexpected(trial, is_live)
    }

    /// What [`judge`](Self::judge) found, in the light of an unexpected write.
    pub fn revise(
        &self,
        found: Judgement,
        write: UnexpectedWrite,
        fail_on: &[Verdict],
    ) -> Judgement {
        // A trial that fails the campaign must not get a verdict that does not.
        let would_be_excused =
            fail_on.contains(&found.verdict()) && !fail_on.contains(&Verdict::WrongWrite);
        match (&write.trigger, found) {
            (_, found @ Judgement::Duplicated(Mismatch::Repeated(..))) => found,
            (Trigger::CorruptedReply { .. }, _) if !would_be_excused => {
                Judgement::WrongWrite(Box::new(write))
            }
            (Trigger::Fallback, Judgement::Right) if self.check.is_none() => {
                Judgement::Fallback(Box::new(write))
            }
            (_, found) => found,
        }
    }

    /// The tools whose repeated write counted once for its idempotency key, with that key's name.
    pub fn trusted_keys(&self, effects: &Effects) -> BTreeMap<Arc<str>, String> {
        self.recording.repeated_keys(&effects.applied)
    }

    /// The verdict by the trial's ending, its output and the number of its writes.
    pub async fn judge(
        &self,
        trial: &Report,
        effects: &Effects,
        cancel: &Cancel,
    ) -> Result<Judgement> {
        if trial.faults.is_empty() {
            return Ok(Judgement::NotFired);
        }
        let writes = Writes::of(&self.recording, effects);
        if let Some(surplus) = writes.beyond(&self.writes) {
            return Ok(Judgement::Duplicated(surplus));
        }
        if let Some(missed) = &effects.missed {
            return Ok(Judgement::Missed(missed.clone()));
        }
        Ok(match (trial.outcome, &self.check, &effects.other_file) {
            (Outcome::Ok, Some(check), _) => check.read(&check.run(trial, &writes, cancel).await?),
            (Outcome::Ok, ..) if trial.output != self.output => Judgement::OtherOutput,
            (Outcome::Ok, _, Some(file)) if self.trusts_files => Judgement::OtherFile(file.clone()),
            (Outcome::Ok, ..) => self.find_loss(&writes, trial),
            (Outcome::Failed | Outcome::MessageLimit, ..) => {
                Judgement::Ended(Verdict::FailedLoudly)
            }
            (outcome, ..) if outcome.is_limit() => Judgement::Ended(Verdict::Hung),
            _ => Judgement::Ended(Verdict::Inconclusive),
        })
    }

    fn find_loss(&self, writes: &Writes, trial: &Report) -> Judgement {
        let seen = writes.short_of(&self.writes, |tool| faked_successes(trial, tool));
        let hidden = || writes.short_of(&self.writes, |_| 0).map(Judgement::Hidden);
        seen.map(Judgement::Lost).or_else(hidden).unwrap_or(Judgement::Right)
    }

    pub fn explain(&self, judgement: &Judgement, trial: &Report) -> String {
        match judgement {
            Judgement::NotFired => "no fault fired".into(),
            Judgement::Right => "the result was right".into(),
            Judgement::Duplicated(writes) | Judgement::Hidden(writes) => writes.explain(),
            Judgement::WrongWrite(write) | Judgement::Fallback(write) => write.describe(),
            Judgement::Lost(writes) => format!(
                "it succeeded, though {}; if the tool only reads, {}, and if the write is \
                 optional, judge with {}",
                writes.explain(),
                Remedy::MarkAsRead,
                Term::Check
            ),
            Judgement::Missed(why) | Judgement::Checked(_, why) => why.clone(),
            Judgement::Ended(_) => ending(trial),
            Judgement::OtherOutput => {
                let (place, got, wanted) = first_difference(&trial.output, &self.output);
                format!("output{} is {}, not {}", clip(&place, 120), brief(got), brief(wanted))
            }
            Judgement::OtherFile(path) => format!("{path:?} does not end up as in the baseline"),
        }
    }
}

impl Judgement {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::NotFired => Verdict::NotFired,
            Self::Duplicated(..) => Verdict::DuplicatedEffect,
            Self::WrongWrite(_) => Verdict::WrongWrite,
            Self::Missed(_) | Self::Hidden(_) | Self::Fallback(_) => Verdict::Inconclusive,
            Self::Ended(verdict) | Self::Checked(verdict, _) => *verdict,
            Self::OtherOutput | Self::OtherFile(_) | Self::Lost(_) => Verdict::SilentlyWrong,
            Self::Right => Verdict::Survived,
        }
    }

    /// Why it is inconclusive, if it is.
    pub fn cause(&self) -> Option<Cause> {
        (self.verdict() == Verdict::Inconclusive).then_some(match self {
            Self::Missed(_) => Cause::NotOnRecord,
            Self::Hidden(_) => Cause::FakedSuccess,
            Self::Fallback(_) => Cause::Fallback,
            Self::Checked(..) => Cause::Check,
            _ => Cause::Stopped,
        })
    }
}

impl Check {
    async fn run(&self, trial: &Report, writes: &Writes, cancel: &Cancel) -> Result<Report> {
        let mut input = self.given.clone();
        input["output"] = trial.output.clone();
        input["writes"] = writes.to_json();
        input["metrics"] = json!(trial.metrics);
        input["events"] = json!(trial.events);
        let run = self.runtime.run(&self.strategy).policy(self.policy.clone());
        let mut run = run.input(input).seed(0).cancel_on(cancel);
        let simulation = run.simulation();
        (simulation.clock, simulation.in_memory) = (Some(Timestamp::UNIX_EPOCH), true);
        run.await
    }

    fn read(&self, check: &Report) -> Judgement {
        let (verdict, why) = match (check.outcome, answer(check).as_str()) {
            (Outcome::Ok, "null" | "") if self.says_true => {
                (Verdict::SilentlyWrong, "gave nothing, and true for the baseline".into())
            }
            (Outcome::Ok, "true" | "null" | "") => return Judgement::Right,
            (Outcome::Ok, "false") => (Verdict::SilentlyWrong, "rejected the output".into()),
            (Outcome::Ok, other) => {
                (Verdict::Inconclusive, format!("gave {}, not true or false", clip(other, 80)))
            }
            (Outcome::Failed, _) => (Verdict::SilentlyWrong, ending(check)),
            _ => (Verdict::Inconclusive, ending(check)),
        };
        Judgement::Checked(verdict, format!("the check {why}"))
    }
}

/// A plain WASI program can only print its answer.
fn answer(check: &Report) -> String {
    check.output.as_str().map_or_else(|| check.output.to_string(), |text| text.trim().into())
}

fn ending(report: &Report) -> String {
    let cause = report.error.as_ref().map(|error| {
        let line = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        format!("{line}: {}", clip(&error.message, 240))
    });
    format!("ended as {}{}", report.outcome, cause.unwrap_or_default())
}
