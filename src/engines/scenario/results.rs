//! The episodes of many cases, in the shape that `compare` and `gate` read.

use serde::Serialize;

use super::{Episode, Scenario};

/// What came of a set of cases.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "cases")]
#[non_exhaustive]
pub struct Results {
    /// The version of this shape, which is 1.
    pub(crate) format: u32,
    /// The environment's name.
    pub(crate) environment: String,
    /// The scenario's name.
    pub(crate) scenario: String,
    /// The seed that the cases' own seeds come from.
    pub(crate) seed: u64,
    /// How many cases have a reward.
    pub graded: usize,
    /// The mean of those rewards. A case that was not graded is left out, not counted as 0.
    pub mean_reward: Option<f64>,
    /// The episodes, by case.
    pub cases: Vec<Episode>,
}

impl Results {
    /// Sums up episodes, which may come in any order and from any machine.
    pub fn new(scenario: &Scenario, seed: u64, mut episodes: Vec<Episode>) -> Self {
        episodes.sort_by_key(|episode| episode.case);
        let rewards = || episodes.iter().filter_map(|episode| episode.reward);
        let graded = rewards().count();
        let mean = match rewards().sum::<f64>() {
            sum if sum.is_finite() => sum / graded as f64,
            _ => rewards().map(|reward| reward / graded as f64).sum(),
        };
        Self {
            format: 1,
            environment: scenario.0.environment.to_string(),
            scenario: scenario.name().into(),
            seed,
            graded,
            mean_reward: (graded > 0).then_some(mean),
            cases: episodes,
        }
    }
}
