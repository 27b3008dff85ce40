//! The `strategy` command: its tree of subcommands, and its way in and out.
//!
//! A subcommand is a clap `Args` struct with `fn execute(self, &Context) -> Result<Exit>`. It
//! prints through `console`, and makes all text from outside inert with `layout`.

mod commands;
mod context;
mod exit;
mod faults;
mod flags;
mod input;
mod limit_flags;
mod redirect;
mod signals;
mod telemetry;
mod terminal;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};

pub use self::commands::audit::run_html;
use self::commands::{
    audit, chaos, check, compare, decide, doctor, login, manual, mission, repl, replay, resume,
    run, scaffold, scenario, serve, tools,
};
use self::context::Context;
use self::exit::Exit;
use self::terminal::console;
use crate::Result;
use crate::base::remedy::FrontEnd;
use crate::sandbox::{HELPER_ARGUMENT, serve_as_helper};

/// Run code you don't trust against tools you care about
#[derive(Parser)]
#[command(name = "strategy", bin_name = "strategy", version, after_help = exit::HELP)]
#[command(args_override_self = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON on stdout, errors too
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process makes one")]
enum Command {
    /// Run a strategy under limits, and record it
    Run(run::RunArgs),
    /// Type Python, JavaScript or TypeScript a cell at a time, and come back to it later
    Repl(repl::ReplArgs),
    /// Find the smallest fault that breaks a strategy
    Chaos(chaos::ChaosArgs),
    /// Start a strategy in Rust
    New(scaffold::NewArgs),
    /// Compile a strategy in Rust, and print its module's path
    Build(scaffold::BuildArgs),
    /// List recorded runs, newest first
    Runs(audit::RunsArgs),
    /// Show what a run did, step by step
    Show(audit::ShowArgs),
    /// Check that no line of a run's journal was edited, removed or moved
    Verify(audit::VerifyArgs),
    /// Write a run as one file that replays on any machine
    Export(audit::ExportArgs),
    /// Remove old runs
    Prune(audit::PruneArgs),
    /// Run a strategy again and again, until evidence shows that a goal is met
    Mission(mission::MissionArgs),
    /// Find a strategy's mistakes without running it
    Check(check::CheckArgs),
    /// List the tools that a policy allows
    Tools(tools::ToolsArgs),
    /// Log in to an MCP server that uses OAuth
    Login(login::LoginArgs),
    /// Forget the login to a server
    Logout(login::ServerArgs),
    /// Try the sandbox, the store, the cache and each server
    Doctor(doctor::DoctorArgs),
    /// Print a language on a page, for a person or a model
    Primer(manual::PrimerArgs),
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Re-execute a run from its record alone, and compare
    Replay(replay::ReplayArgs),
    /// Continue a run that crashed, was stopped or is suspended
    Resume(resume::ResumeArgs),
    /// Approve what a suspended run waits for
    Approve(decide::ApproveArgs),
    /// Reject what a suspended run waits for
    Reject(decide::RejectArgs),
    /// List or run scenarios, which grade a solver's answer
    Scenario(scenario::ScenarioArgs),
    /// Compare two sets of results, and fail on a regression
    Compare(compare::CompareArgs),
    /// Hold results to service-level objectives
    Gate(compare::GateArgs),
    /// Serve the sandbox to an agent, as an MCP server
    Serve(serve::ServeArgs),
}

impl Command {
    fn execute(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Run(args) => args.execute(context),
            Self::Repl(args) => args.execute(context),
            Self::Chaos(args) => args.execute(context),
            Self::New(args) => args.execute(context),
            Self::Build(args) => args.execute(context),
            Self::Runs(args) => args.execute(context),
            Self::Show(args) => args.execute(context),
            Self::Verify(args) => args.execute(context),
            Self::Export(args) => args.execute(context),
            Self::Prune(args) => args.execute(context),
            Self::Mission(args) => args.execute(context),
            Self::Check(args) => args.execute(context),
            Self::Tools(args) => args.execute(context),
            Self::Login(args) => args.execute(context),
            Self::Logout(args) => args.log_out(context),
            Self::Doctor(args) => args.execute(context),
            Self::Primer(args) => args.execute(context),
            Self::Completions(args) => args.execute(context),
            Self::Replay(args) => args.execute(context),
            Self::Resume(args) => args.execute(context),
            Self::Approve(args) => args.execute(context),
            Self::Reject(args) => args.execute(context),
            Self::Scenario(args) => args.execute(context),
            Self::Compare(args) => args.execute(context),
            Self::Gate(args) => args.execute(context),
            Self::Serve(args) => args.execute(context),
        }
    }
}

/// Runs the command, and gives its exit status. `args` start with the program's name. `itself` is
/// an executable that calls this function again, which is how modules are compiled in a child.
pub fn main(args: impl IntoIterator<Item = OsString>, itself: PathBuf) -> u8 {
    let args: Vec<OsString> = args.into_iter().collect();
    if args.get(1).is_some_and(|first| first == HELPER_ARGUMENT) {
        return serve_as_helper();
    }
    FrontEnd::Command.select();
    let exit = match Cli::try_parse_from(&args) {
        Ok(Cli { command, json }) => {
            let _telemetry = telemetry::Telemetry::start();
            let context = Context::new(json, itself);
            let done = signals::survive_full_files().and_then(|()| command.execute(&context));
            done.unwrap_or_else(|error| exit::fail(&error, json))
        }
        Err(usage) => {
            let json = args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json");
            exit::usage(&usage, json)
        }
    };
    console::flush();
    exit as u8
}
