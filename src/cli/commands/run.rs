//! `strategy run`.

use std::path::PathBuf;

use clap::Args;

use crate::Result;
use crate::cli::context::closing;
use crate::cli::faults::{self, FaultFlags};
use crate::cli::flags::{PolicyFlags, Settings};
use crate::cli::input::{self, InputFlags};
use crate::cli::terminal::live::Live;
use crate::cli::terminal::prompt;
use crate::cli::{Context, Exit, signals};

#[derive(Args)]
pub(crate) struct RunArgs {
    /// A script (.rhai, .py, .js, .ts) or a module (.wasm, .wat); `-` is a script on stdin
    #[arg(required_unless_present = "list_faults")]
    file: Option<PathBuf>,
    /// Arguments for the guest
    #[arg(last = true, value_name = "GUEST_ARGS")]
    args: Vec<String>,
    /// Run the script as the next cell of this REPL, with what its earlier cells have set
    #[arg(long, value_name = "NAME")]
    repl: Option<String>,
    /// Seed the guest's randomness and the faults (default: from the system)
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Answer allowed calls with null, and make every grant read-only
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    language: input::LanguageFlag,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    faults: FaultFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl RunArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let Some(file) = self.file.filter(|_| !self.faults.list_faults) else {
            return faults::list(context);
        };
        self.input.refuse_stdin_twice(&file)?;
        let mut settings = self.policy.settings()?;
        self.faults.replace_tools(&mut settings)?;
        let strategy = self.language.strategy(&file)?;
        let input = self.input.given(&settings)?;
        let Settings { policy, tools, launch } = settings;

        let live = Live::new(context, &strategy);
        let runtime = context.runtime()?;
        let run = match &self.repl {
            Some(name) => runtime.repl(name)?.run(&strategy),
            None => runtime.run(&strategy),
        };
        let mut run = (self.faults.add_to(run)?)
            .dry_run(self.dry_run || launch.dry_run)
            .policy(policy)
            .tools(tools.clone())
            .approver(prompt::ask)
            .watch(live.watcher())
            .cancel_on(&signals::cancel()?);
        // Only what was given, so that the rest can come from a schedule.
        if let Some(input) = input {
            run = run.input(input);
        }
        if !self.args.is_empty() {
            run = run.args(self.args);
        }
        if let Some(seed) = self.seed.or(launch.seed) {
            run = run.seed(seed);
        }
        let report = context.block_on(closing(&tools, run.into_future()))?;
        live.finish(&report, &self.policy.to_command_line())
    }
}
