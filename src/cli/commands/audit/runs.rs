//! `strategy runs`.

use std::time::Duration;

use clap::Args;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};

use crate::base::text::clip;
use crate::base::units::{parse_count, parse_duration, show_count};
use crate::cli::terminal::{console, layout};
use crate::cli::{Context, Exit};
use crate::view::show_ms;
use crate::{Limit, Outcome, Result, RunFilter, RunSummary, Store};

#[derive(Args)]
pub(crate) struct RunsArgs {
    /// Only runs that ended so, such as `ok`, `failed`, `suspended`, `running` or `interrupted`
    #[arg(long, value_delimiter = ',', value_parser = outcome)]
    outcome: Vec<Outcome>,
    /// Only runs of a strategy whose name matches
    #[arg(long, value_name = "PATTERN")]
    strategy: Option<String>,
    /// Only runs that called a tool which matches
    #[arg(long, value_name = "PATTERN")]
    tool: Option<String>,
    /// Only runs that started within this time, such as `2h` or `7d`
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    since: Option<Duration>,
    /// Only runs that started longer ago than this
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// List at most this many, or with `none` all
    #[arg(short = 'n', long, value_name = "N", default_value = "20", value_parser = limit)]
    limit: Limit<usize>,
}

impl RunsArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let Self { outcome: outcomes, strategy, tool, since, older_than, limit } = self;
        let limit = limit.ceiling();
        let filter = RunFilter { outcomes, strategy, tool, since, older_than, limit };
        let store = Store::from_env()?;
        let runs = store.list(&filter)?;
        if context.json {
            console::json(&runs)?;
        } else if runs.is_empty() {
            console::err(layout::block(&format!("no run in {} matches", store.path().display())));
        } else {
            let titles = ["RUN", "STARTED", "OUTCOME", "STRATEGY", "TIME", "CALLS", ""];
            let rows = [titles.map(String::from)].into_iter().chain(runs.iter().map(row));
            console::out(layout::table("", &rows.collect::<Vec<_>>()))?;
            if Some(runs.len()) == limit {
                console::err(format!("these are the newest {}; --limit lists more\n", runs.len()));
            }
        }
        Ok(Exit::Ok)
    }
}

fn row(run: &RunSummary) -> [String; 7] {
    let note = run.damage.as_deref().unwrap_or(if run.dry_run { "dry run" } else { "" });
    [
        run.run_id.clone(),
        Timestamp::try_from(run.started).map(|at| format!("{at:.0}")).unwrap_or_default(),
        run.outcome.map_or("damaged", Outcome::as_str).into(),
        clip(run.strategy.as_deref().unwrap_or("-"), 40).into(),
        run.usage.map_or("-".into(), |usage| show_ms(usage.wall_ms)),
        run.usage.map_or("-".into(), |usage| show_count(usage.calls)),
        clip(note, 120).into(),
    ]
}

fn outcome(text: &str) -> Result<Outcome, value::Error> {
    Outcome::deserialize(StrDeserializer::new(&text.replace('-', "_")))
}

pub(super) fn count(text: &str) -> Result<usize, String> {
    parse_count(text).map(|count| usize::try_from(count).unwrap_or(usize::MAX))
}

fn limit(text: &str) -> Result<Limit<usize>, String> {
    if text == "none" { Ok(Limit::Lifted) } else { count(text).map(Limit::At) }
}
