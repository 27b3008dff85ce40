//! `strategy compare` and `strategy gate`.

use std::path::PathBuf;

use clap::Args;

use crate::base::text::{clip, counted};
use crate::cli::terminal::{console, layout};
use crate::cli::{Context, Exit};
use crate::engines::compare::{Change, Objective, Row, Samples, Slo, Thresholds, parse_share};
use crate::view::markdown;
use crate::{Result, Store};

const RESULTS: &str = "Results are a file of --json output (from run, runs, chaos or scenario run \
    --cases), a journal, a folder of those, or runs with commas between them.";

#[derive(Args)]
#[command(after_help = RESULTS)]
pub(crate) struct CompareArgs {
    /// The results before
    a: String,
    /// The results after
    b: String,
    /// How much worse a measure may get: `10%` for all, `tokens=20%` for one (default: 5%)
    #[arg(long, value_name = "[MEASURE=]SHARE", value_parser = threshold)]
    threshold: Vec<(Option<String>, f64)>,
    /// A reported metric of which more is better
    #[arg(long, value_name = "METRIC")]
    higher_is_better: Vec<String>,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

#[derive(Args)]
#[command(after_help = RESULTS)]
pub(crate) struct GateArgs {
    /// The results to judge
    results: String,
    /// The objectives, in TOML
    #[arg(long, value_name = "F")]
    slo: PathBuf,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

impl CompareArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let mut thresholds = Thresholds::default();
        for (measure, share) in &self.threshold {
            thresholds = match measure {
                Some(measure) => thresholds.set(measure, *share),
                None => thresholds.all(*share),
            };
        }
        let thresholds =
            self.higher_is_better.iter().fold(thresholds, |all, m| all.higher_is_better(m));
        let store = Store::from_env()?;
        let found = Samples::read(&self.a, &store)?
            .compare(&Samples::read(&self.b, &store)?, &thresholds)?;
        if context.json {
            console::json(&found)?;
        } else {
            let verdict = if found.passed { "no regression" } else { "regressed" };
            let pairing = if found.paired { "paired by seed" } else { "not paired" };
            let mut heading = format!(
                "{verdict}  {} before, {} after, {pairing}",
                found.counts[0], found.counts[1]
            );
            if let [before, after] = found.untested
                && before.max(after) > 0
            {
                heading += &format!("; {before} more before and {after} more after tested nothing");
            }
            let titles = ["measure", "before", "after", "change", "95% interval", "threshold", ""];
            print_table(&heading, titles, found.measures.iter().map(measure_cells), self.markdown)?;
        }
        Ok(Exit::passed(found.passed))
    }
}

impl GateArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let found =
            Slo::from_file(&self.slo)?.check(&Samples::read(&self.results, &Store::from_env()?)?);
        if context.json {
            console::json(&found)?;
        } else {
            let verdict = if found.passed { "passed" } else { "failed" };
            let (met, all) =
                (found.objectives.len() - found.breaches.len(), found.objectives.len());
            let over = counted(found.count as usize, "result");
            let mut heading = format!("{verdict}  {met} of {all} objectives met, over {over}");
            if found.untested > 0 {
                heading += &format!("; {} more tested nothing", found.untested);
            }
            let rows = found.objectives.iter().map(objective_cells);
            print_table(&heading, ["objective", "limit", "actual", ""], rows, self.markdown)?;
        }
        Ok(Exit::passed(found.passed))
    }
}

fn print_table<const N: usize>(
    heading: &str,
    titles: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    as_markdown: bool,
) -> Result<()> {
    let table = if as_markdown {
        markdown::table(titles, rows.map(|cells| cells.map(|cell| markdown::text(&cell))))
    } else {
        layout::table("  ", &[titles.map(String::from)].into_iter().chain(rows).collect::<Vec<_>>())
    };
    console::out(format!("{heading}\n\n{table}"))
}

fn measure_cells(row: &Row) -> [String; 7] {
    let relative = row.before.zip(row.after).filter(|&(before, _)| before != 0.0);
    let verdict = match row.change {
        Change::Regressed => "regressed",
        Change::Improved => "improved",
        Change::Missing => "missing",
        Change::Within | Change::NotJudged => "",
    };
    [
        clip(&row.measure, 40).into(),
        figure(row.before),
        figure(row.after),
        relative.map_or("-".into(), |(a, b)| format!("{:+.1}%", (b - a) / a.abs() * 100.0)),
        row.interval.map_or("-".into(), |ends| ends.map(|end| figure(Some(end))).join(" to ")),
        row.threshold.map_or("-".into(), |share| format!("{}%", figure(Some(share * 100.0)))),
        verdict.into(),
    ]
}

fn objective_cells(objective: &Objective) -> [String; 4] {
    let verdict = match (objective.met, objective.actual, objective.missing) {
        (true, ..) => "met".into(),
        (_, None, _) => "breached: no data".into(),
        (_, _, 0) => "breached".into(),
        (_, _, missing) => {
            format!("breached: missing from {}", counted(missing as usize, "result"))
        }
    };
    // Rounded, a figure that just fails would look like its limit.
    let (limit, mut actual) = (figure(Some(objective.limit)), figure(objective.actual));
    if !objective.met && actual == limit {
        actual = objective.actual.unwrap_or_default().to_string();
    }
    [clip(&objective.name, 60).into(), limit, actual, verdict]
}

/// Four significant digits, or all that come before the point.
fn figure(value: Option<f64>) -> String {
    let Some(value) = value else { return "-".into() };
    if value.abs() >= 1e15 {
        return format!("{value:.3e}");
    }
    let decimals =
        if value == 0.0 { 0.0 } else { (3.0 - value.abs().log10().floor()).clamp(0.0, 9.0) };
    let shown = format!("{value:.*}", decimals as usize);
    if shown.contains('.') {
        shown.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        shown
    }
}

fn threshold(text: &str) -> Result<(Option<String>, f64), String> {
    let (measure, share) =
        text.rsplit_once('=').map_or((None, text), |(m, share)| (Some(m.into()), share));
    match parse_share(share)? {
        ..0.0 => Err("a threshold cannot be negative".into()),
        number if number > 1.0 && !share.ends_with('%') => {
            Err(format!("write {share}% if that is meant, or {}% if this is", number * 100.0))
        }
        number => Ok((measure, number)),
    }
}
