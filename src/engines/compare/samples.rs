//! Results of any kind, reduced to what can be compared.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::base::text::clip;
use crate::{Error, Outcome, Report, Result};

/// A set of runs, a campaign's trials, or a scenario's cases.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    pub(super) each: Vec<Sample>,
    /// A campaign's counts, which also cover the trials that it kept no sample of.
    pub(super) campaign: Option<Counts>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Sample {
    pub seed: Option<u64>,
    /// `None` for a trial that proved nothing.
    #[serde(skip)]
    pub passed: Option<bool>,
    /// Whether a conclusive trial is one of its campaign's failures, where that can be told.
    #[serde(skip)]
    pub failed: Option<bool>,
    pub latency_ms: Option<f64>,
    pub fuel: Option<f64>,
    pub calls: Option<f64>,
    pub reward: Option<f64>,
    pub metrics: BTreeMap<String, f64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Counts {
    pub judged: u64,
    pub passed: u64,
    pub failures: u64,
    pub inconclusive: u64,
    /// The inconclusive trials, and those that met no fault.
    pub untested: u64,
}

/// What a campaign's results say of all its trials.
#[derive(Deserialize)]
struct Totals {
    verdicts: BTreeMap<String, u64>,
    fail_on: Vec<String>,
    #[serde(default)]
    excused: u64,
}

const INCONCLUSIVE: [&str; 2] = ["not_fired", "inconclusive"];

impl Samples {
    /// The runs of these reports.
    pub fn from_reports<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Self {
        Self { each: reports.into_iter().map(Sample::of_report).collect(), campaign: None }
    }

    /// Reads what `--json` prints: a report, a list of reports, a campaign, or a scenario's cases.
    pub fn from_json(results: &Value) -> Result<Self> {
        if results["format"].as_u64().is_some_and(|format| format > 1) {
            return Err(
                Error::invalid("these results have a newer format").with_help("upgrade strategy")
            );
        }
        let list = |key: &str| {
            results[key].as_array().ok_or_else(|| malformed(format!("`{key}` is missing")))
        };
        let each = |items: &[Value], read: fn(&Value) -> Result<Sample>| -> Result<Vec<_>> {
            items.iter().map(read).collect()
        };
        let (each, campaign) = match (results["kind"].as_str(), results.as_array()) {
            (Some("campaign"), _) => {
                let totals = Totals::deserialize(results).map_err(malformed)?;
                let trials = list("samples")?.iter().map(|trial| Sample::of_trial(trial, &totals));
                (trials.collect::<Result<Vec<_>>>()?, Some(totals.counts()))
            }
            (Some("cases"), _) => (each(list("cases")?, Sample::of_run)?, None),
            (_, Some(reports)) => (each(reports, Sample::of_run)?, None),
            (_, None) => (vec![Sample::of_run(results)?], None),
        };
        Ok(Self { each, campaign })
    }

    /// Adds more runs. Campaigns cannot be added up, since their counts cover unseen trials.
    pub(crate) fn extend(&mut self, more: Self) -> Result<()> {
        if self.each.is_empty() && self.campaign.is_none() {
            *self = more;
        } else if self.campaign.or(more.campaign).is_some() {
            return Err(Error::invalid("a campaign cannot be in one set with other results"));
        } else {
            self.each.extend(more.each);
        }
        Ok(())
    }

    pub(super) fn counts(&self) -> Counts {
        self.campaign.unwrap_or_else(|| {
            let judged = self.each.iter().filter_map(|sample| sample.passed);
            let (judged, passed) =
                (judged.clone().count() as u64, judged.filter(|&ok| ok).count() as u64);
            Counts { judged, passed, failures: judged - passed, inconclusive: 0, untested: 0 }
        })
    }
}

impl Sample {
    fn of_report(report: &Report) -> Self {
        let metrics =
            report.metrics.iter().filter_map(|(name, n)| Some((name.clone(), n.as_f64()?)));
        Self {
            seed: Some(report.seed),
            passed: Some(report.outcome == Outcome::Ok),
            failed: None,
            latency_ms: Some(report.usage.wall_ms),
            fuel: Some(report.usage.fuel as f64),
            calls: Some(report.usage.calls as f64),
            reward: None,
            metrics: metrics.collect(),
        }
    }

    /// A report, or a case, which has the same figures outside `usage`.
    fn of_run(run: &Value) -> Result<Self> {
        let outcome = run["outcome"].as_str().ok_or_else(|| malformed("a run has no `outcome`"))?;
        let usage = &run["usage"];
        let sample = match usage.is_object() {
            false => Self::flat(run)?,
            true => Self {
                latency_ms: usage["wall_ms"].as_f64(),
                fuel: usage["fuel"].as_f64(),
                calls: usage["calls"].as_f64(),
                seed: run["seed"].as_u64(),
                metrics: Option::deserialize(&run["metrics"])
                    .map_err(malformed)?
                    .unwrap_or_default(),
                ..Self::default()
            },
        };
        Ok(Self { passed: Some(outcome == "ok"), ..sample })
    }

    fn of_trial(trial: &Value, totals: &Totals) -> Result<Self> {
        let verdict =
            trial["verdict"].as_str().ok_or_else(|| malformed("a trial has no `verdict`"))?;
        let sample = Self::flat(trial)?;
        // A sample does not say whether it was excused.
        let failed = (totals.excused() == 0).then(|| totals.fails(verdict));
        Ok(match INCONCLUSIVE.contains(&verdict) {
            // Its figures are those of a run that met no fault, or that was cut off.
            true => Self { seed: sample.seed, ..Self::default() },
            false => Self { passed: Some(verdict == "survived"), failed, ..sample },
        })
    }

    fn flat(fields: &Value) -> Result<Self> {
        let wanted = ["seed", "latency_ms", "fuel", "calls", "reward", "metrics"];
        let present = wanted.into_iter().filter(|&key| !fields[key].is_null());
        // A report's `calls` is a list, and its number is in `usage`.
        let present = present.filter(|&key| !fields[key].is_array());
        Self::deserialize(present.map(|key| (key, fields[key].clone())).collect::<Value>())
            .map_err(malformed)
    }
}

impl Totals {
    fn fails(&self, verdict: &str) -> bool {
        self.fail_on.iter().any(|name| name == verdict)
    }

    /// The trials that are no failures, though their verdict is one.
    fn excused(&self) -> u64 {
        if self.fails("failed_loudly") { self.excused } else { 0 }
    }

    fn counts(&self) -> Counts {
        let total = |counts: &dyn Fn(&str) -> bool| {
            let counted = self.verdicts.iter().filter(|(verdict, _)| counts(verdict));
            counted.fold(0_u64, |sum, (_, &trials)| sum.saturating_add(trials))
        };
        Counts {
            judged: total(&|verdict| !INCONCLUSIVE.contains(&verdict)),
            passed: total(&|verdict| verdict == "survived"),
            failures: total(&|verdict| self.fails(verdict)).saturating_sub(self.excused()),
            inconclusive: total(&|verdict| verdict == "inconclusive"),
            untested: total(&|verdict| INCONCLUSIVE.contains(&verdict)),
        }
    }
}

fn malformed(cause: impl ToString) -> Error {
    Error::invalid(format!("these are not results: {}", clip(&cause.to_string(), 200)))
        .with_help("give the --json output of `run`, `runs`, `chaos` or `scenario run --cases`")
}
