//! `strategy chaos`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::base::text::quoted;
use crate::base::units::parse_count;
use crate::cli::flags::{PolicyFlags, Settings};
use crate::cli::input::{self, InputFlags};
use crate::cli::terminal::waiting::progress_bar;
use crate::cli::terminal::{chaos_report, console, prompt};
use crate::cli::{Context, Exit, signals};
use crate::engines::chaos::{Campaign, Results, Verdict};
use crate::{Error, ErrorKind, Fault, Policy, Result, Store, Strategy};

#[derive(Args)]
pub(crate) struct ChaosArgs {
    /// A script (.rhai, .py, .js, .ts) or a module (.wasm, .wat); `-` is a script on stdin
    file: PathBuf,
    #[command(flatten)]
    language: input::LanguageFlag,
    /// Arguments for the guest
    #[arg(last = true, value_name = "GUEST_ARGS")]
    args: Vec<String>,
    /// How many trials to run
    #[arg(long, value_name = "N", value_parser = parse_count, default_value_t = Campaign::TRIALS)]
    trials: u64,
    /// Seed the schedules and the guest (default: from the system)
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Use only these faults, as in 'lost_reply,latency:ms=500'; see `run --list-faults`
    #[arg(long, value_name = "LIST")]
    faults: Vec<String>,
    /// The verdicts that fail it, or `none` (default wrong_write,silently_wrong,duplicated_effect,hung)
    #[arg(long, value_name = "VERDICTS", value_delimiter = ',')]
    fail_on: Vec<String>,
    /// Judge outputs with this strategy, and not by equality with the baseline's
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
    /// Take a recorded run as the baseline, and start no server
    #[arg(long, value_name = "RUN")]
    tools_from: Option<String>,
    /// Send every trial's calls to the real tools, with their real effects
    #[arg(long)]
    live: bool,
    /// Trials at once (default: one for each core, or 1 with --live)
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Save the failures' schedules here (default: `chaos` in the run store)
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    out: Option<PathBuf>,
    /// Write the results as Markdown: to a file, or else to stdout
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    #[arg(num_args = 0..=1, default_missing_value = "-")]
    markdown: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    junit: Option<PathBuf>,
    /// Write the results as one offline HTML page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// A trial may have imported a module that its schedule does not hold.
fn lib_flags(policy: &Policy) -> String {
    policy.libs().map(|lib| format!(" --lib {}", quoted(&lib.path().to_string_lossy()))).collect()
}

type RenderFn = fn(&Results) -> String;

impl ChaosArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let views = self.views(context)?;
        let (store, settings) = (Store::from_env()?, self.policy.settings()?);
        let (cancel, bar) = (signals::cancel()?, progress_bar(self.trials, "trials"));
        let ticking = bar.clone();
        let campaign = self.campaign(context, &store, &settings)?;
        let campaign = campaign.cancel_on(&cancel).watch(move |_| ticking.inc(1));
        let results = context.block_on(async {
            let results = campaign.await;
            settings.tools.close().await;
            results
        });
        bar.finish_and_clear();
        let mut results = match results {
            Err(_) if cancel.is_cancelled() => {
                crate::cli::exit::fail(&Error::host("the campaign was cancelled"), context.json);
                return Ok(Exit::Cancelled);
            }
            Err(error) if error.kind() == ErrorKind::Baseline => {
                crate::cli::exit::fail(&error, context.json);
                return Ok(Exit::Failed);
            }
            results => results?,
        };
        if !input::is_stdin(&self.file) {
            // So that the commands which repeat its failures can be copied as they stand.
            results.strategy = self.file.display().to_string();
        }
        results.flags = self.language.to_command_line();
        if !self.live {
            results.flags += &lib_flags(&settings.policy);
        }
        results.save(self.out.clone().unwrap_or_else(|| store.path().join("chaos")))?;
        for &(path, view) in &views {
            match input::is_stdin(path) {
                true => console::out(view(&results))?,
                false => std::fs::write(path, view(&results))
                    .map_err(|cause| Error::unwritable(path, &cause))?,
            }
        }
        if context.json {
            console::json(&results)?;
        } else if !views.iter().any(|(path, _)| input::is_stdin(path)) {
            // A live campaign's flags may hold a secret, so they go only to the terminal.
            if self.live {
                results.flags += &self.policy.to_command_line();
            }
            console::out(chaos_report::render(&results))?;
        }
        Ok(Exit::passed(results.passed))
    }

    fn campaign(&self, context: &Context, store: &Store, settings: &Settings) -> Result<Campaign> {
        settings.launch.refuse_dry_run()?;
        self.input.refuse_stdin_twice(&self.file)?;
        let cores = std::thread::available_parallelism().ok();
        let slots = self.threads.or(cores).map_or(1, NonZeroUsize::get).min(256) as u32 + 1;
        let runtime = context.builder().store(store.clone()).pool(slots).build()?;
        let faults: Result<Vec<_>> =
            self.faults.iter().map(|list| Fault::parse_list(list)).collect();
        let mut campaign = Campaign::new(&runtime, &self.language.strategy(&self.file)?)
            .policy(settings.policy.clone())
            .tools(settings.tools.clone())
            .trials(self.trials)
            .faults(faults?.concat())
            .live(self.live)
            .approver(prompt::ask);
        if let Some(input) = self.input.given(settings)? {
            campaign = campaign.input(input);
        }
        if !self.args.is_empty() {
            campaign = campaign.args(&self.args);
        }
        if !self.fail_on.is_empty() {
            let named = self.fail_on.iter().filter(|name| *name != "none");
            campaign =
                campaign.fail_on(named.map(|name| name.parse()).collect::<Result<Vec<Verdict>>>()?);
        }
        if let Some(check) = &self.check {
            campaign = campaign.check(&Strategy::from_file(check)?);
        }
        if let Some(run) = &self.tools_from {
            campaign = campaign.tools_from(&store.find(run)?);
        }
        campaign = self.seed.or(settings.launch.seed).into_iter().fold(campaign, Campaign::seed);
        Ok(self.threads.into_iter().fold(campaign, Campaign::threads))
    }

    /// The reports that were asked for. A place that cannot take one is found before the trials.
    fn views(&self, context: &Context) -> Result<Vec<(&Path, RenderFn)>> {
        let all: [(_, RenderFn); 3] = [
            (&self.markdown, Results::to_markdown),
            (&self.junit, Results::to_junit),
            (&self.html, Results::to_html),
        ];
        let views = all.into_iter().filter_map(|(path, view)| Some((path.as_deref()?, view)));
        let views: Vec<_> = views.collect();
        let on_stdout = views.iter().map(|(path, _)| input::is_stdin(path));
        console::one_on_stdout(on_stdout.chain([context.json]))?;
        let has_no_folder = |path: &Path| {
            path.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir())
        };
        match views.iter().find(|(path, _)| path.is_dir() || has_no_folder(path)) {
            Some((path, _)) => Err(Error::invalid("a report cannot be written here")
                .with_help("name a file in a folder that exists")
                .in_file(path)),
            None => Ok(views),
        }
    }
}
