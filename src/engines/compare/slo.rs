//! Objectives that a set of results must meet.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::Samples;
use super::measure::Measure;
use super::statistics::{Statistic, exceeds};
use crate::Result;
use crate::base::document::{self, Node, SettingError};

const KEYS: [&str; 10] = [
    "min_pass_rate",
    "min_score",
    "max_failures",
    "max_inconclusive",
    "max_latency_mean_ms",
    "max_latency_p50_ms",
    "max_latency_p95_ms",
    "max_cost",
    "max_total_cost",
    "metrics",
];

/// Service-level objectives.
#[derive(Clone, Debug)]
pub struct Slo(Vec<Bound>);

#[derive(Clone, Debug)]
struct Bound {
    name: String,
    figure: Figure,
    is_floor: bool,
    limit: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Figure {
    Failures,
    Inconclusive,
    Of(Measure),
}

/// What [`Slo::check`] found. It serialises as `strategy gate --json` prints it, with every objective.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// Whether every objective is met.
    pub passed: bool,
    /// How many runs, cases or conclusive trials there are.
    pub(crate) count: u64,
    /// How many more trials there are, which tested nothing.
    pub(crate) untested: u64,
    /// Every objective.
    pub(crate) objectives: Vec<Objective>,
    /// Why each one that is not met is not.
    pub breaches: Vec<String>,
}

/// One objective, and how the results stand against it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Objective {
    /// Its key.
    pub name: String,
    /// Its bound, which itself passes.
    pub limit: f64,
    /// The figure, over the results that have it.
    pub actual: Option<f64>,
    /// How many results lack the figure. Any at all is a breach.
    pub missing: u64,
    /// Whether it is met.
    pub met: bool,
}

impl Slo {
    /// Reads objectives from a TOML file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        document::read_toml(path.as_ref(), Self::read)
    }

    /// Reads the same shape from JSON.
    pub fn from_json(objectives: &Value) -> Result<Self> {
        Ok(Self::read(&Node::new(objectives))?)
    }

    /// Holds `samples` to every objective.
    pub fn check(&self, samples: &Samples) -> Assessment {
        let objectives: Vec<_> = self.0.iter().map(|bound| bound.check(samples)).collect();
        let breaches: Vec<_> = objectives.iter().filter(|one| !one.met).map(breach).collect();
        Assessment {
            passed: breaches.is_empty(),
            count: samples.counts().judged,
            untested: samples.counts().untested,
            objectives,
            breaches,
        }
    }

    fn read(top: &Node<'_>) -> Result<Self, SettingError> {
        top.only(&KEYS)?;
        let mut bounds = Vec::new();
        for (key, node) in top.entries()?.into_iter().filter(|&(key, _)| key != "metrics") {
            let figure = match key {
                "min_pass_rate" => Figure::Of(Measure::SuccessRate),
                "min_score" => Figure::Of(Measure::Score),
                "max_latency_mean_ms" => Figure::Of(Measure::Latency(Statistic::Mean)),
                "max_latency_p50_ms" => Figure::Of(Measure::Latency(Statistic::Percentile(50))),
                "max_latency_p95_ms" => Figure::Of(Measure::Latency(Statistic::Percentile(95))),
                "max_cost" => Figure::Of(Measure::Reported("cost".into(), Statistic::Mean)),
                "max_total_cost" => Figure::Of(Measure::Reported("cost".into(), Statistic::Total)),
                "max_inconclusive" => Figure::Inconclusive,
                _ => Figure::Failures,
            };
            let limit = node.amount(parse_share)?;
            if !matches!(figure, Figure::Of(_)) && limit.fract() != 0.0 {
                return Err(node.fault("it is a count, not a share").with_help("write 0, or 5"));
            }
            if figure == Figure::Of(Measure::SuccessRate) && !(0.0..=1.0).contains(&limit) {
                return Err(node
                    .fault("it must be from 0 to 1")
                    .with_help("write 0.95, or \"95%\""));
            }
            bounds.push(Bound {
                name: key.into(),
                figure,
                is_floor: key.starts_with("min"),
                limit,
            });
        }
        for (metric, table) in top.entries_of("metrics")? {
            table.only(&["min", "max"])?;
            for (side, node) in table.entries()? {
                let figure = Figure::Of(Measure::Reported(metric.into(), Statistic::Mean));
                let (name, limit) = (format!("metrics.{metric}.{side}"), node.amount(parse_share)?);
                bounds.push(Bound { name, figure, is_floor: side == "min", limit });
            }
        }
        if bounds.is_empty() {
            let help = format!("set one or more of {}", KEYS.join(", "));
            return Err(top.fault("there is no objective, so nothing could fail").with_help(help));
        }
        Ok(Self(bounds))
    }
}

impl Bound {
    fn check(&self, samples: &Samples) -> Objective {
        let counts = samples.counts();
        let (actual, missing) = match &self.figure {
            Figure::Failures => ((counts.judged > 0).then_some(counts.failures as f64), 0),
            Figure::Inconclusive => {
                let has_data = counts.judged > 0 || counts.inconclusive > 0;
                (has_data.then_some(counts.inconclusive as f64), 0)
            }
            Figure::Of(measure) => {
                let values = measure.column(samples).into_iter().zip(&samples.each);
                let lacking =
                    values.filter(|(value, sample)| value.is_none() && sample.passed.is_some());
                (measure.of(samples), lacking.count() as u64)
            }
        };
        let breaks = |actual| {
            if self.is_floor { exceeds(self.limit, actual) } else { exceeds(actual, self.limit) }
        };
        let met = missing == 0 && actual.is_some_and(|actual| !breaks(actual));
        Objective { name: self.name.clone(), limit: self.limit, actual, missing, met }
    }
}

fn breach(Objective { name, limit, actual, missing, .. }: &Objective) -> String {
    match (actual, missing) {
        (None, _) => format!("{name}: there is no data"),
        (Some(actual), 0) => format!("{name}: {actual} against a limit of {limit}"),
        (Some(_), _) => format!("{name}: the figure is missing from {missing} of the results"),
    }
}

/// Reads `0.05` or `5%`.
pub(crate) fn parse_share(text: &str) -> Result<f64, String> {
    let (number, scale) =
        text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let number = number.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    number
        .map(|number| number / scale)
        .ok_or_else(|| format!("`{text}` is not a number such as 0.05 or 5%"))
}
