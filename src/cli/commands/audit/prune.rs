//! `strategy prune`.

use std::time::Duration;

use clap::Args;
use serde::Serialize;

use crate::audit::{SpareReason, Spared};
use crate::base::text::counted;
use crate::base::units::{parse_duration, show_size};
use crate::cli::terminal::{console, layout};
use crate::cli::{Context, Exit};
use crate::{Pruned, Result, Retention, Store};

#[derive(Args)]
pub(crate) struct PruneArgs {
    /// Remove runs that started longer ago than this, such as `30d`
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Keep the newest N runs, whatever their age
    #[arg(long, value_name = "N", value_parser = super::runs::count)]
    keep: Option<usize>,
    /// Also remove runs that are suspended, have a write of unknown outcome, or cannot be read
    #[arg(long)]
    force: bool,
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Reply<'a> {
    dry_run: bool,
    #[serde(flatten)]
    pruned: &'a Pruned,
}

impl PruneArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let Self { older_than, keep, force, dry_run } = self;
        let pruned = Store::from_env()?.prune(&Retention { older_than, keep, force, dry_run })?;
        if context.json {
            console::json(&Reply { dry_run, pruned: &pruned })?;
            return Ok(Exit::Ok);
        }
        console::out(format!(
            "{} {} and {}: {}\n",
            if dry_run { "would remove" } else { "removed" },
            counted(pruned.removed.len(), "run"),
            counted(pruned.modules as usize, "module"),
            show_size(pruned.bytes)
        ))?;
        let due = pruned.removed.iter().filter(|_| dry_run);
        let due = due.map(|id| ["remove".into(), id.clone(), String::new()]);
        // A REPL may have thousands of cells.
        let (cells, others): (Vec<_>, Vec<_>) =
            pruned.spared.iter().partition(|run| run.reason == SpareReason::Repl);
        let mut rows: Vec<_> = due.chain(others.into_iter().map(spared)).collect();
        if !cells.is_empty() {
            rows.push(["kept".into(), counted(cells.len(), "cell"), why(SpareReason::Repl).into()]);
        }
        console::out(layout::table("  ", &rows))?;
        Ok(Exit::Ok)
    }
}

fn spared(run: &Spared) -> [String; 3] {
    ["kept".into(), run.run_id.clone(), why(run.reason).into()]
}

fn why(reason: SpareReason) -> &'static str {
    match reason {
        SpareReason::Running => "it is running",
        SpareReason::Mission => "an unfinished mission needs it",
        SpareReason::Repl => "a later cell of its REPL stays",
        SpareReason::Suspended => "it is suspended; --force removes it",
        SpareReason::UnknownWrite => "one of its writes has no known outcome; --force removes it",
        SpareReason::Unreadable => "it is damaged or from a later release; --force removes it",
    }
}
