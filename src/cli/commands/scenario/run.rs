//! `strategy scenario run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use serde_json::Value;

use super::view::{self, RerunCommand};
use crate::base::text::quoted;
use crate::base::{random, text};
use crate::cli::context::closing;
use crate::cli::flags::{PolicyFlags, Settings, pattern, solver_terms};
use crate::cli::terminal::prompt;
use crate::cli::terminal::waiting::progress_bar;
use crate::cli::{Context, Exit, input, signals};
use crate::engines::scenario::{
    Case, Environment, Exam, RemoteEnvironment, Results, Scenario, parse_args,
};
use crate::hooks::HudServer;
use crate::{Error, Result, Store, Tools};

/// Cases mostly wait for tools and models, so a small machine still runs this many at once.
const FEWEST_JOBS: usize = 8;
const MAX_POOL: usize = 256;

#[derive(Args)]
#[command(override_usage = "strategy scenario run [OPTIONS] <ENV_FILE> <NAME>
       strategy scenario run [OPTIONS] --remote <SERVER> <ENV:NAME>")]
pub(super) struct RunArgs {
    /// The TOML file that declares the scenarios; with --remote, the scenario as ENV:NAME
    env_file: PathBuf,
    /// The scenario
    #[arg(required_unless_present = "remote", conflicts_with = "remote")]
    name: Option<String>,
    /// Use a HUD 0.5 environment: this server of --mcp. It runs one case at a time
    #[arg(long, value_name = "SERVER", conflicts_with_all = ["resume", "jobs", "replace_policy"])]
    remote: Option<String>,
    /// Its arguments, as a JSON object
    #[arg(long, value_name = "JSON", conflicts_with_all = ["cases", "resume"])]
    args: Option<String>,
    /// Run every case of a JSON Lines file
    #[arg(long, value_name = "FILE", conflicts_with = "resume")]
    cases: Option<PathBuf>,
    /// How many cases run at once (default: one a core, and at least 8)
    #[arg(long, value_name = "N", requires = "cases")]
    jobs: Option<NonZeroUsize>,
    /// Go on with a run of this scenario that waits
    #[arg(long, value_name = "RUN")]
    resume: Option<String>,
    /// Lift the deny, ask, mode and rules that the run and its solver have had
    #[arg(long, requires = "resume")]
    replace_policy: bool,
    /// Seed the scenario's randomness (default: from the system)
    #[arg(long, value_name = "N", conflicts_with = "resume")]
    seed: Option<u64>,
    #[command(flatten)]
    answers: AnswerFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Who answers (with nobody, the run waits)")]
struct AnswerFlags {
    /// The answer to the scenario's next question
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "solver")]
    answer: Option<String>,
    /// A strategy that is given {prompt}; it has none of the scenario's grants
    #[arg(long, value_name = "FILE")]
    solver: Option<PathBuf>,
    #[command(flatten)]
    language: input::LanguageFlag,
    /// The solver's policy, as TOML
    #[arg(long, value_name = "FILE", requires = "solver", action = clap::ArgAction::Append)]
    solver_policy: Vec<PathBuf>,
    /// Allow the solver the tools that match
    #[arg(long, value_name = "PATTERN", requires = "solver", value_parser = pattern)]
    solver_allow: Vec<String>,
}

impl RunArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let Settings { policy, tools, launch } = self.policy.settings()?;
        launch.refuse_dry_run()?;
        let seed = self.seed.or(launch.seed).map_or_else(random::seed, Ok)?;
        let answer = self.answers.answer.as_deref().map(Value::from);

        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = self.jobs.map_or(cores.max(FEWEST_JOBS), usize::from);
        let pool = if self.cases.is_some() { jobs.min(MAX_POOL) as u32 } else { 0 };
        let store = Store::from_env()?;
        let runtime = context.builder().pool(pool).store(store.clone()).build()?;
        // The solver's tools are the scenario's and more, so closing them closes all.
        let (solver_policy, all_tools) = solver_terms(
            &self.answers.solver_policy,
            &self.answers.solver_allow,
            &policy,
            tools.clone(),
        )?;
        let solver = self.answers.solver.as_ref().map(|file| self.answers.language.strategy(file));
        let solver = solver.transpose()?;
        // A remote scenario is found and run on one connection, and so within one runtime.
        let prepare = async || {
            let scenario = self.scenario(&tools).await?;
            let mut exam = Exam::new(&runtime, &scenario).policy(policy).tools(tools.clone());
            if let Some(solver) = &solver {
                let mut policy = solver_policy;
                if self.remote.is_some() {
                    let name = scenario.full_name();
                    policy = HudServer::keep_from_grader(policy, &all_tools, &name).await;
                }
                exam = exam.solver(solver, policy, all_tools.clone());
            }
            Ok::<_, Error>((scenario, exam))
        };

        if let Some(file) = &self.cases {
            let results = context.block_on_all_cores(closing(&all_tools, async {
                let (scenario, exam) = prepare().await?;
                let mut cases = scenario.read_cases(file, seed)?;
                for case in cases.iter_mut().filter(|case| case.answer.is_none()) {
                    case.answer.clone_from(&answer);
                }
                let bar = progress_bar(cases.len() as u64, "cases");
                let exam = checked(exam).await?;
                let episodes = exam.run_all(cases, jobs, |_| bar.inc(1)).await;
                bar.finish_and_clear();
                Ok(Results::new(&scenario, seed, episodes?))
            }))?;
            return view::results(context, &results, &self.rerun());
        }
        let (scenario, episode) = context.block_on(closing(&all_tools, async {
            let (scenario, exam) = prepare().await?;
            let exam = exam.approver(prompt::ask).replace_policy(self.replace_policy);
            let episode = match &self.resume {
                Some(run) => checked(exam).await?.resume(&store.find(run)?, answer).await,
                None => {
                    let case = self.case(&scenario, seed, answer)?;
                    checked(exam).await?.run(&case).await
                }
            };
            Ok((scenario, episode?))
        }))?;
        let names = (scenario.environment_name(), scenario.name());
        view::episode(context, names, &episode, &self.rerun())
    }

    async fn scenario(&self, tools: &Tools) -> Result<Scenario> {
        let name = self.name.as_deref().unwrap_or_default();
        match &self.remote {
            Some(server) => {
                let remote = RemoteEnvironment::of_server(tools, server).await?;
                remote.scenario(&self.env_file.to_string_lossy()).cloned()
            }
            None => Environment::from_file(&self.env_file)?.scenario(name).cloned(),
        }
    }

    fn case(&self, scenario: &Scenario, seed: u64, answer: Option<Value>) -> Result<Case> {
        let typed = self.args.as_deref().map_or_else(|| "{}".into(), text::normalise);
        let args = parse_args(&typed).map_err(|fault| {
            Error::invalid(format!("--args {fault}"))
                .with_help(r#"quote it for the shell, as in --args '{"order_id": 7}'"#)
        })?;
        let help = "pass them with --args; `strategy scenario list` shows what it takes";
        let mut case = scenario.case(args).map_err(|error| error.with_help(help))?;
        (case.seed, case.answer) = (seed, answer);
        Ok(case)
    }

    fn rerun(&self) -> RerunCommand {
        let path = |path: &PathBuf| quoted(&path.display().to_string());
        let (file, name, flags) = (
            path(&self.env_file),
            quoted(self.name.as_deref().unwrap_or_default()),
            self.policy.to_command_line(),
        );
        let AnswerFlags { solver, solver_policy, solver_allow, .. } = &self.answers;
        let solver = (solver.iter().map(|file| format!(" --solver {}", path(file))))
            .chain(solver.iter().map(|_| self.answers.language.to_command_line()))
            .chain(solver_policy.iter().map(|file| format!(" --solver-policy {}", path(file))))
            .chain(solver_allow.iter().map(|tools| format!(" --solver-allow {}", quoted(tools))));
        RerunCommand {
            command: format!("strategy scenario run {file} {name}{flags}"),
            solver: solver.collect(),
            is_remote: self.remote.is_some(),
        }
    }
}

/// Signals are caught only once there is a run to cancel: until then they kill as usual.
async fn checked(exam: Exam) -> Result<Exam> {
    exam.check().await?;
    Ok(exam.cancel_on(&signals::cancel()?))
}
