//! `strategy mission run` and `resume`.

use std::path::PathBuf;

use clap::Args;

use super::{MISSION, ReportFlags, text};
use crate::cli::commands::resume::UnknownFlags;
use crate::cli::context::closing;
use crate::cli::flags::{PolicyFlags, Settings};
use crate::cli::input::InputFlags;
use crate::cli::terminal::{console, live, prompt};
use crate::cli::{Context, Exit, signals};
use crate::engines::mission::{self, Mission, Reason, Spec, State, Update};
use crate::{Result, Runtime, Store};

#[derive(Args)]
pub(super) struct RunArgs {
    /// A mission, in TOML
    file: PathBuf,
    /// Seed the first attempt's randomness; each later one takes the next number
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Answer allowed calls with null, and make every grant read-only
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    shared: DriveFlags,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Args)]
pub(super) struct ResumeArgs {
    #[arg(help = MISSION)]
    mission: String,
    #[command(flatten)]
    unknown: UnknownFlags,
    /// Lift the deny, ask, mode and rules that the mission has had, and keep only those given here
    #[arg(long)]
    replace_policy: bool,
    #[command(flatten)]
    shared: DriveFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Args)]
struct DriveFlags {
    /// Let the file's [model] send any key to any URL, and be shown earlier missions
    #[arg(long)]
    trust_model: bool,
    #[command(flatten)]
    report: ReportFlags,
}

impl RunArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let settings = self.policy.settings()?;
        let mut spec = Spec::from_file(&self.file)?;
        if let Some(input) = self.input.given(&settings)? {
            spec = spec.input(input);
        }
        let mut mission = mission::start(&runtime(context)?, &spec)
            .dry_run(self.dry_run || settings.launch.dry_run);
        if let Some(seed) = self.seed.or(settings.launch.seed) {
            mission = mission.seed(seed);
        }
        self.shared.drive(context, mission, settings, &self.policy)
    }
}

impl ResumeArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let settings = self.policy.settings()?;
        let mission =
            mission::resume(&runtime(context)?, &self.mission).replace_policy(self.replace_policy);
        let mission = mission.on_unknown(self.unknown.choice()).dry_run(settings.launch.dry_run);
        self.shared.drive(context, mission, settings, &self.policy)
    }
}

fn runtime(context: &Context) -> Result<Runtime> {
    context.builder().store(Store::from_env()?).pool(16).build()
}

impl DriveFlags {
    fn drive(
        self,
        context: &Context,
        mission: Mission,
        Settings { policy, tools, .. }: Settings,
        flags: &PolicyFlags,
    ) -> Result<Exit> {
        self.report.check(context)?;
        let json = context.json;
        let mission = (mission.policy(policy).tools(tools.clone()))
            .trust_model(self.trust_model)
            .approver(prompt::ask)
            .cancel_on(&signals::cancel()?)
            .watch(move |update| {
                if !json || matches!(update, Update::Model(_)) {
                    console::err(text::update(update));
                }
            });
        let status = context.block_on_all_cores(closing(&tools, mission))?;
        let trust = if self.trust_model { " --trust-model" } else { "" };
        // Only an output that has passed the criteria is the mission's.
        let completed = status.state == State::Completed;
        let output = || if completed { live::print_output(&status.output) } else { Ok(()) };
        let shown = self.report.show(context, &status, output);
        if !context.json {
            console::err(format!(
                "\n{}",
                text::summary(&status, &(flags.to_command_line() + trust))
            ));
        }
        shown.map(|()| match status.state {
            _ if status.reason == Some(Reason::Cancelled) => Exit::Cancelled,
            State::Paused | State::Suspended => Exit::Suspended,
            _ => Exit::passed(completed),
        })
    }
}
