//! Two sets of results, measure by measure.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Samples;
use super::measure::Measure;
use super::statistics::{Statistic, exceeds};
use crate::base::text::nearest;
use crate::{Error, Result};

const DEFAULT_THRESHOLD: f64 = 0.05;
/// On a busy machine, two runs of the same strategy differ by this much. So do two campaigns,
/// whose virtual time includes what their baselines' calls really took.
const WALL_CLOCK_NOISE_MS: f64 = 10.0;
const MAX_REPORTED_METRICS: usize = 200;

/// How much worse each measure may get, as a share of its value before. The default is 0.05.
#[derive(Clone, Debug, Default)]
pub struct Thresholds {
    all: Option<f64>,
    each: BTreeMap<String, f64>,
    higher_is_better: BTreeSet<String>,
}

impl Thresholds {
    /// Sets the threshold of every measure that has none of its own.
    pub fn all(mut self, share: f64) -> Self {
        self.all = Some(share);
        self
    }

    /// Sets one measure's threshold; `latency` stands for its three. A reported metric that is
    /// named here is judged, with lower being better unless its name says otherwise.
    pub fn set(mut self, measure: &str, share: f64) -> Self {
        self.each.insert(measure.into(), share);
        self
    }

    /// Judges a reported metric, with higher being better.
    pub fn higher_is_better(mut self, metric: &str) -> Self {
        self.higher_is_better.insert(metric.into());
        self
    }

    /// A measure's threshold and whether higher is better; `None` if it is only shown.
    fn of(&self, measure: &Measure) -> Option<(f64, bool)> {
        let name = measure.name();
        let group = matches!(measure, Measure::Latency(_)).then(|| self.each.get("latency"));
        let own = self.each.get(&name).or(group.flatten());
        let mentions = |words: &[&str]| words.iter().any(|word| name.to_lowercase().contains(word));
        let higher = match measure {
            Measure::SuccessRate | Measure::Score => true,
            Measure::Reported(..) if self.higher_is_better.contains(&name) => true,
            Measure::Reported(..) if mentions(&["score", "reward", "accuracy"]) => true,
            Measure::Reported(..) if own.is_none() && !mentions(&["tokens", "cost"]) => {
                return None;
            }
            _ => false,
        };
        Some((own.copied().or(self.all).unwrap_or(DEFAULT_THRESHOLD), higher))
    }

    /// A threshold that applied to nothing would pass in silence.
    fn refuse_unused(&self, rows: &[Row]) -> Result<()> {
        let names = || rows.iter().map(|row| row.measure.as_str()).chain(["latency"]);
        let mut named = self.each.keys().chain(&self.higher_is_better);
        let Some(unused) = named.find(|name| names().all(|known| known != *name)) else {
            return Ok(());
        };
        let help = match nearest(unused, names()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("they have {}", names().collect::<Vec<_>>().join(", ")),
        };
        Err(Error::invalid(format!("these results have no measure `{unused}`")).with_help(help))
    }
}

/// What [`Samples::compare`] found. It serialises as `strategy compare --json` prints it, with a row
/// for each measure.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Whether no measure regressed or went missing.
    pub passed: bool,
    /// Whether both sets have the same seeds, so that the intervals come from pairs.
    pub(crate) paired: bool,
    /// How many runs, cases or conclusive trials each set has.
    pub(crate) counts: [u64; 2],
    /// How many more trials each set has, which tested nothing.
    pub(crate) untested: [u64; 2],
    /// One row a measure.
    pub(crate) measures: Vec<Row>,
}

/// One measure, before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Row {
    /// Its name.
    pub measure: String,
    /// Its value in the first set.
    pub before: Option<f64>,
    /// Its value in the second.
    pub after: Option<f64>,
    /// A 95% confidence interval for `after` less `before`. It takes two values on each side.
    pub interval: Option<[f64; 2]>,
    /// The share of `before` by which it may get worse, if it is judged.
    pub threshold: Option<f64>,
    /// The judgement.
    pub change: Change,
}

/// How a measure moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    /// It got worse by more than its threshold.
    Regressed,
    /// It got better by more than its threshold.
    Improved,
    /// Neither.
    Within,
    /// The first set has it and the second does not.
    Missing,
    /// It is new, or nobody has said which way is better.
    NotJudged,
}

impl Samples {
    /// Compares `after` with these. It is an error if either has nothing to judge.
    pub fn compare(&self, after: &Self, thresholds: &Thresholds) -> Result<Comparison> {
        let counts = [self, after].map(|samples| samples.counts().judged);
        if counts.contains(&0) {
            let which = if counts[0] == 0 { "first" } else { "second" };
            return Err(Error::invalid(format!(
                "the {which} set has no run and no conclusive trial"
            )));
        }
        if self.campaign.is_some() != after.campaign.is_some() {
            return Err(Error::invalid("a campaign can be compared only with another campaign"));
        }
        let sets = [self, after].map(Self::by_seed);
        let seeds = sets.each_ref().map(|set| set.each.iter().map(|s| s.seed).collect::<Vec<_>>());
        let distinct =
            seeds[0].windows(2).all(|pair| pair[0] != pair[1]) && !seeds[0].contains(&None);
        let paired = distinct && seeds[0] == seeds[1];

        let measures = measures(&sets, thresholds)?.into_iter();
        let measures: Vec<_> =
            measures.filter_map(|m| row(&m, &sets, paired, thresholds)).collect();
        thresholds.refuse_unused(&measures)?;
        let passed =
            !measures.iter().any(|row| matches!(row.change, Change::Regressed | Change::Missing));
        let untested = [self, after].map(|samples| samples.counts().untested);
        Ok(Comparison { passed, paired, counts, untested, measures })
    }

    fn by_seed(&self) -> Self {
        let mut sorted = self.clone();
        sorted.each.sort_by_key(|sample| sample.seed);
        sorted
    }
}

fn measures(sets: &[Samples; 2], thresholds: &Thresholds) -> Result<Vec<Measure>> {
    let names = sets.iter().flat_map(|set| &set.each).flat_map(|sample| sample.metrics.keys());
    let names: BTreeSet<_> = names.filter(|name| *name != "score").collect();
    let mut reported: Vec<_> =
        names.into_iter().map(|n| Measure::Reported(n.clone(), Statistic::Mean)).collect();
    // Strategies name their metrics, and a flood of names must not hide those that are judged.
    reported.sort_by_cached_key(|measure| thresholds.of(measure).is_none());
    if reported.get(MAX_REPORTED_METRICS).is_some_and(|next| thresholds.of(next).is_some()) {
        return Err(Error::invalid(format!(
            "more than {MAX_REPORTED_METRICS} metrics cannot be compared"
        )));
    }
    Ok(Measure::STANDARD
        .into_iter()
        .chain(reported.into_iter().take(MAX_REPORTED_METRICS))
        .collect())
}

fn row(
    measure: &Measure,
    sets: &[Samples; 2],
    paired: bool,
    thresholds: &Thresholds,
) -> Option<Row> {
    let [before, after] = sets.each_ref().map(|set| measure.of(set));
    before.or(after)?;
    let [first, second] = sets.each_ref().map(|set| measure.column(set));
    let interval = measure.statistic().interval(&first, &second, paired);
    let terms = thresholds.of(measure);
    let change = match (before, after, terms) {
        (Some(before), Some(after), Some((threshold, higher_is_better))) => {
            let may_be_chance = sets[0].campaign.is_none()
                && interval.is_some_and(|[low, high]| low <= 0.0 && 0.0 <= high);
            let is_noise = matches!(measure, Measure::Latency(_))
                && ((after - before).abs() <= WALL_CLOCK_NOISE_MS || may_be_chance);
            let margin = threshold * before.abs();
            match (exceeds(after, before + margin), exceeds(before - margin, after)) {
                _ if is_noise => Change::Within,
                (false, false) => Change::Within,
                (rose, _) if rose == higher_is_better => Change::Improved,
                _ => Change::Regressed,
            }
        }
        (Some(_), None, Some(_)) => Change::Missing,
        _ => Change::NotJudged,
    };
    let threshold = terms.map(|(threshold, _)| threshold);
    Some(Row { measure: measure.name(), before, after, interval, threshold, change })
}
