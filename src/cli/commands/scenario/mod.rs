//! `strategy scenario`.

mod list;
mod run;
mod view;

use clap::{Args, Subcommand};

use crate::Result;
use crate::cli::{Context, Exit};

#[derive(Args)]
pub(crate) struct ScenarioArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process makes one")]
enum Action {
    /// List an environment's scenarios and their arguments
    List(list::ListArgs),
    /// Set a scenario up, and grade an answer or a solver
    Run(run::RunArgs),
}

impl ScenarioArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        match self.action {
            Action::List(args) => args.execute(context),
            Action::Run(args) => args.execute(context),
        }
    }
}
