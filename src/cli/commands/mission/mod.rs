//! `strategy mission`.

mod drive;
mod text;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::terminal::{console, diagnostic};
use crate::cli::{Context, Exit};
use crate::engines::mission::{self, State, Status};
use crate::{Error, Result, Store};

const MISSION: &str = "An id, a unique prefix, or `last`";

#[derive(Args)]
pub(crate) struct MissionArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Run a mission file's strategy until its criteria are met
    Run(drive::RunArgs),
    /// Show where a mission stands
    Status {
        #[arg(help = MISSION, default_value = "last")]
        mission: String,
        #[command(flatten)]
        report: ReportFlags,
    },
    /// Go on with a mission that was paused, suspended or killed
    Resume(drive::ResumeArgs),
    /// Stop a mission once its current attempt has ended
    Pause {
        #[arg(help = MISSION)]
        mission: String,
    },
    /// End a mission and its children for good
    Abort {
        #[arg(help = MISSION)]
        mission: String,
    },
    /// List missions, newest first
    List(ListArgs),
}

#[derive(Args)]
struct ListArgs {
    /// List the finished missions that best match these words, with their lessons
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// List child missions too
    #[arg(long)]
    children: bool,
}

#[derive(Args)]
struct ReportFlags {
    /// Print the report as Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Write the report as one offline page, with a plot of each metric
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl MissionArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let store = Store::from_env()?;
        let status = match self.action {
            Action::Run(args) => return args.execute(context),
            Action::Resume(args) => return args.execute(context),
            Action::List(args) => return args.execute(context, &store),
            Action::Status { mission, report } => {
                report.check(context)?;
                let status = mission::status(&store, &mission)?;
                report.show(context, &status, || console::out(text::report(&status, "")))?;
                return Ok(Exit::Ok);
            }
            Action::Pause { mission } => context.block_on(mission::pause(&store, &mission))?,
            Action::Abort { mission } => context.block_on(mission::abort(&store, &mission))?,
        };
        if status.state == State::Running {
            console::err("the mission has not stopped yet; the request stands\n");
        }
        if context.json { console::json(&status) } else { console::out(text::verdict(&status)) }?;
        Ok(Exit::Ok)
    }
}

impl ReportFlags {
    fn check(&self, context: &Context) -> Result<()> {
        console::one_on_stdout([context.json, self.markdown, self.is_page_on_stdout()])
    }

    fn is_page_on_stdout(&self) -> bool {
        self.html.as_deref().is_some_and(crate::cli::input::is_stdin)
    }

    /// Prints the form that was asked for, or else does `plain`, and writes the page.
    fn show(
        &self,
        context: &Context,
        status: &Status,
        plain: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let page_on_stdout = self.is_page_on_stdout();
        let written = self.html.iter().filter(|_| !page_on_stdout).try_for_each(|file| {
            std::fs::write(file, status.to_html()).map_err(|cause| {
                let help = format!(
                    "`strategy mission status {} --html FILE` tries again",
                    status.mission_id
                );
                Error::invalid(format!("cannot write it: {cause}")).in_file(file).with_help(help)
            })
        });
        match self {
            // Stdout holds one JSON value, which for a page that failed is the error.
            _ if context.json => written.clone().and_then(|()| console::json(status)),
            Self { markdown: true, .. } => console::out(status.to_markdown()),
            _ if page_on_stdout => console::out(status.to_html()),
            _ => plain(),
        }
        .and(written)
    }
}

impl ListArgs {
    fn execute(self, context: &Context, store: &Store) -> Result<Exit> {
        let found: Vec<Status> = match &self.search {
            Some(words) => mission::search(store, words, self.limit)?,
            None => mission::list(store)?
                .filter_map(|read| read.inspect_err(|e| console::err(diagnostic::error(e))).ok())
                .filter(|status| self.children || status.parent.is_none())
                .take(self.limit)
                .collect(),
        };
        let summary = |status: &Status| {
            json!({
                "mission_id": status.mission_id,
                "objective": status.objective,
                "status": status.state,
                "reason": status.reason,
                "used": status.used,
                "lessons": status.lessons,
                "parent": status.parent,
                "started": status.started,
                "dry_run": status.dry_run,
            })
        };
        if context.json {
            console::json(&json!({ "missions": found.iter().map(summary).collect::<Vec<_>>() }))?;
        } else if found.is_empty() {
            console::err("no missions\n");
        } else {
            console::out(text::list(&found, self.search.is_some()))?;
        }
        Ok(Exit::Ok)
    }
}
