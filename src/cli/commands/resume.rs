//! `strategy resume`.

use clap::Args;

use crate::base::text::quoted;
use crate::cli::context::closing;
use crate::cli::flags::{PolicyFlags, Settings};
use crate::cli::terminal::live::Live;
use crate::cli::terminal::prompt;
use crate::cli::{Context, Exit, signals};
use crate::engines::{mission, scenario};
use crate::{Error, Limits, OnUnknown, Result, Store, Strategy};

#[derive(Args)]
pub(crate) struct ResumeArgs {
    /// An id, a unique prefix, `last` or a journal's path
    run: String,
    #[command(flatten)]
    unknown: UnknownFlags,
    /// Lift the deny, ask, mode and rules that the run has had, and keep only those given here
    #[arg(long)]
    replace_policy: bool,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Args)]
pub(crate) struct UnknownFlags {
    /// Send again each write that was sent and never answered
    #[arg(long, conflicts_with = "fail_unknown")]
    retry_unknown: bool,
    /// Tell the guest that each such write failed, and may have been applied
    #[arg(long)]
    fail_unknown: bool,
}

impl UnknownFlags {
    pub fn choice(&self) -> OnUnknown {
        match (self.retry_unknown, self.fail_unknown) {
            (true, _) => OnUnknown::Retry,
            (_, true) => OnUnknown::Fail,
            _ => OnUnknown::Suspend,
        }
    }
}

impl ResumeArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let store = Store::from_env()?;
        let journal = store.find(&self.run)?;
        // A journal is untrusted: it keeps a limit that it had tightened, and lifts none.
        let limits = journal.report()?.limits.narrow(&Limits::default());
        let Settings { policy, tools, launch } = self.policy.settings_over(limits)?;
        launch.refuse_dry_run()?;
        let (policy, tools) = match scenario::recorded_name(&journal) {
            Some(_) => scenario::with_ask(policy, tools, None),
            None => (policy, tools),
        };

        let live = Live::new(context, &Strategy::recorded(&journal, Some(&store))?);
        let resume = (context.runtime()?.resume(&journal))
            .on_unknown(self.unknown.choice())
            .replace_policy(self.replace_policy)
            .policy(policy)
            .tools(tools.clone())
            .approver(prompt::ask)
            .watch(live.watcher())
            .cancel_on(&signals::cancel()?);
        let report = (context.block_on(closing(&tools, resume)))
            .map_err(|error| with_mission_help(error, &store, journal.run_id()))?;
        live.finish(&report, &self.policy.to_command_line())
    }
}

/// A mission's run is always refused. This names the command that does take it further.
fn with_mission_help(error: Error, store: &Store, run_id: &str) -> Error {
    let Some((id, is_finished)) = mission::root_of(store, run_id) else { return error };
    error.with_help(if is_finished {
        format!("that has finished: see `strategy mission status {}`", quoted(&id))
    } else {
        format!("run `strategy mission resume {}`", quoted(&id))
    })
}
