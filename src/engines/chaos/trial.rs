//! Running one trial, and judging it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::judge::Judgement;
use super::trials::Prepared;
use super::unexpected::{Trigger, UnexpectedWrite};
use super::{Campaign, Schedule, Verdict};
use crate::hooks::{Effects, Recorded, Recording};
use crate::{Cancel, Error, Fault, Policy, Report, Result, Tools};

/// What every trial is run with.
pub(super) struct TrialSetup {
    pub campaign: Campaign,
    /// The schedule of a trial, less its faults.
    pub clean: Schedule,
    real: (Policy, Tools),
    recorded: (Policy, Tools),
}

/// A trial that has been run and judged.
pub(super) struct JudgedTrial {
    pub report: Report,
    pub judgement: Judgement,
    /// Whether it gave up under a fault that never ends, which is all that a strategy can do.
    pub is_excused: bool,
    /// The tools that were taken to honour an idempotency key, each with that key's name.
    pub trusted_keys: BTreeMap<Arc<str>, String>,
}

impl TrialSetup {
    pub fn new(campaign: Campaign, mut clean: Schedule, recording: &Arc<Recording>) -> Self {
        let policy = campaign.setup.policy.clone().without_dirs();
        let tools = Recorded { recording: Arc::clone(recording), for_trials: true }.into_tools();
        if !campaign.live {
            clean.0.tools = Some(Arc::clone(recording));
        }
        let recorded = (policy.clone().for_recorded_tools(), tools);
        Self { real: (policy, campaign.setup.tools.clone()), recorded, campaign, clean }
    }

    pub async fn run(
        &self,
        faults: &[Fault],
        seed: u64,
        cancel: &Cancel,
    ) -> Result<(Report, Effects)> {
        let tools = if self.campaign.live { &self.real } else { &self.recorded };
        self.run_with(tools, faults, seed, cancel).await
    }

    /// A run that only answers a question of ours, and so calls no real tool even when live.
    pub async fn probe(
        &self,
        faults: &[Fault],
        seed: u64,
        cancel: &Cancel,
    ) -> Result<(Report, Effects)> {
        self.run_with(&self.recorded, faults, seed, cancel).await
    }

    async fn run_with(
        &self,
        (policy, tools): &(Policy, Tools),
        faults: &[Fault],
        seed: u64,
        cancel: &Cancel,
    ) -> Result<(Report, Effects)> {
        let Campaign { runtime, strategy, setup, .. } = &self.campaign;
        let setup = setup.for_run(policy.clone(), tools.clone(), cancel);
        let mut run = self.clean.stage(runtime.run(strategy).with_setup(setup), true);
        let simulation = run.simulation();
        (simulation.faults, simulation.fault_seed) = (faults.to_vec(), Some(seed));
        let trial = Box::pin(run.simulate()).await?;
        if cancel.is_cancelled() {
            return Err(Error::host("the campaign was cancelled"));
        }
        Ok(trial)
    }
}

impl Prepared {
    pub async fn try_faults(
        &self,
        faults: &[Fault],
        seed: u64,
        cancel: &Cancel,
    ) -> Result<JudgedTrial> {
        let (judge, campaign) = (&self.judge, &self.setup.campaign);
        let (report, effects) = self.setup.run(faults, seed, cancel).await?;
        let mut judgement = judge.judge(&report, &effects, cancel).await?;
        if !report.faults.is_empty()
            && let Some(mut write) = judge.unexpected_write(&report, &effects, campaign.live)?
        {
            if matches!(write.trigger, Trigger::CorruptedReply { .. })
                && Box::pin(self.follows_errors_too(&write, faults, seed, cancel)).await?
            {
                write.trigger = Trigger::Fallback;
            }
            judgement = judge.revise(judgement, write, &campaign.fail_on);
        }
        let fired = |fault: &Fault| {
            report.faults.iter().any(|it| it.fault == fault.name() && fault.aims_at(&it.tool))
        };
        let is_excused = judgement.verdict() == Verdict::FailedLoudly
            && faults.iter().any(|fault| fault.is_endless() && fired(fault));
        Ok(JudgedTrial {
            report,
            judgement,
            is_excused,
            trusted_keys: judge.trusted_keys(&effects),
        })
    }

    /// A strategy that makes the same write when it gets errors in place of the corrupted replies
    /// did not believe them: it saw that they were bad, and fell back.
    async fn follows_errors_too(
        &self,
        write: &UnexpectedWrite,
        faults: &[Fault],
        seed: u64,
        cancel: &Cancel,
    ) -> Result<bool> {
        let (probe, _) =
            self.setup.probe(&[&write.as_errors, faults].concat(), seed, cancel).await?;
        let other = self.judge.calls.find_unexpected(&probe, false)?;
        Ok(other.is_some_and(|other| write.resembles(&other)))
    }
}
