//! The figures that a set of results has.

use super::Samples;
use super::samples::Sample;
use super::statistics::Statistic;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    SuccessRate,
    /// Only a campaign has it, since only there can a result be neither a success nor a failure.
    FailureRate,
    Latency(Statistic),
    Fuel,
    Calls,
    /// The mean reward of cases; else the mean of the reported metric `score`.
    Score,
    Reported(String, Statistic),
}

impl Measure {
    pub const STANDARD: [Self; 8] = [
        Self::SuccessRate,
        Self::FailureRate,
        Self::Latency(Statistic::Mean),
        Self::Latency(Statistic::Percentile(50)),
        Self::Latency(Statistic::Percentile(95)),
        Self::Fuel,
        Self::Calls,
        Self::Score,
    ];

    pub fn name(&self) -> String {
        match self {
            Self::SuccessRate => "success_rate".into(),
            Self::FailureRate => "failure_rate".into(),
            Self::Latency(Statistic::Percentile(percent)) => format!("latency_p{percent}_ms"),
            Self::Latency(_) => "latency_mean_ms".into(),
            Self::Fuel => "fuel".into(),
            Self::Calls => "calls".into(),
            Self::Score => "score".into(),
            // A strategy must not be able to stand in for what the host measured.
            Self::Reported(name, _) if Self::STANDARD.iter().any(|own| own.name() == *name) => {
                format!("reported.{name}")
            }
            Self::Reported(name, _) => name.clone(),
        }
    }

    pub fn statistic(&self) -> Statistic {
        match self {
            Self::Latency(statistic) | Self::Reported(_, statistic) => *statistic,
            _ => Statistic::Mean,
        }
    }

    fn of_sample(&self, sample: &Sample, set_has_rewards: bool) -> Option<f64> {
        match self {
            Self::SuccessRate => sample.passed.map(f64::from),
            Self::FailureRate => sample.failed.map(f64::from),
            Self::Latency(_) => sample.latency_ms,
            Self::Fuel => sample.fuel,
            Self::Calls => sample.calls,
            Self::Score if set_has_rewards => sample.reward,
            Self::Score => sample.metrics.get("score").copied(),
            Self::Reported(name, _) => sample.metrics.get(name).copied(),
        }
    }

    /// Each sample's value, in order.
    pub fn column(&self, samples: &Samples) -> Vec<Option<f64>> {
        let has_rewards = samples.each.iter().any(|sample| sample.reward.is_some());
        samples.each.iter().map(|sample| self.of_sample(sample, has_rewards)).collect()
    }

    pub fn of(&self, samples: &Samples) -> Option<f64> {
        let counts = samples.counts();
        match self {
            Self::SuccessRate => {
                (counts.judged > 0).then(|| counts.passed as f64 / counts.judged as f64)
            }
            Self::FailureRate => (samples.campaign.is_some() && counts.judged > 0)
                .then(|| counts.failures as f64 / counts.judged as f64),
            _ => self.statistic().of(self.column(samples).into_iter().flatten()),
        }
    }
}
