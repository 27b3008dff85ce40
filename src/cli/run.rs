//! `strategy run`.

use std::path::PathBuf;

use clap::Args;

use super::context::closing;
use super::flags::{PolicyFlags, Settings};
use super::input::{self, InputFlags};
use super::live::Live;
use super::{Context, Exit, prompt, signals};
use crate::{Error, Result};

#[derive(Args)]
pub(super) struct RunArgs {
    /// A .wasm, .wat or .rhai file; `-` is Rhai on stdin
    file: PathBuf,
    /// Arguments for the guest
    #[arg(last = true, value_name = "GUEST_ARGS")]
    args: Vec<String>,
    /// Seed the guest's randomness (default: from the system)
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Answer allowed calls with null, and make every grant read-only
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl RunArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        if input::is_stdin(&self.file) && self.input.is_stdin() {
            return Err(Error::invalid("the script and the input cannot both come from stdin")
                .with_help("put one of them in a file"));
        }
        let settings = self.policy.settings()?;
        let strategy = input::strategy(&self.file)?;
        let input = self.input.read(&settings)?;
        let Settings { policy, tools, launch } = settings;

        let live = Live::new(context, &strategy);
        let mut run = (context.runtime()?.run(&strategy))
            .input(input)
            .args(self.args)
            .dry_run(self.dry_run || launch.dry_run)
            .policy(policy)
            .tools(tools.clone())
            .approver(prompt::ask)
            .watch(live.watcher())
            .cancel_on(&signals::cancel()?);
        if let Some(seed) = self.seed.or(launch.seed) {
            run = run.seed(seed);
        }
        let report = context.block_on(closing(&tools, run))?;
        live.finish(&report, &self.policy.as_typed())
    }
}
