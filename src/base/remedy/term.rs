//! What each front end calls a setting or an operation.

use std::fmt;

use super::FrontEnd;
use crate::base::text::quoted;

/// A setting or an operation. It displays as the current front end's name for it.
#[derive(Clone, Copy)]
pub(crate) enum Term<'a> {
    /// The limit with this name in [`Limits`](crate::Limits).
    Limit(&'a str),
    /// That limit, set to this value.
    LimitAt(&'a str, &'a str),
    /// A grant of some directory at this guest path.
    Grant {
        guest: &'a str,
        writable: bool,
    },
    /// The mode with this name.
    Mode(&'a str),
    Allow,
    Ask,
    Deny,
    Dir,
    DirRw,
    Lib,
    Env,
    Mcp,
    Model,
    PolicyFile,
    /// All of a run's settings together.
    Settings,
    /// The settings that say which tools exist and may be called.
    ToolSettings,
    /// Where a mission is given a setting.
    MissionSetting,
    Input,
    DryRun,
    StartDryRun,
    Inject,
    RetryUnknown,
    FailUnknown,
    ReplacePolicy,
    Faults,
    Live,
    Check,
    CheckFile,
    TrustModel,
    OlderThan,
    Keep,
    ListTools,
    ListRuns,
    Show,
    Replay,
    Export,
    RunScenario,
    ListMissions,
    MissionStatus,
    RunMission,
    PauseMission,
    /// Giving servers' questions someone to answer them, as an imperative clause.
    OnElicitation,
    /// Logging in to the server with this name.
    Login(&'a str),
    /// Showing the run with this id.
    ShowRun(&'a str),
    /// Resuming the run with this id.
    ResumeRun(&'a str),
    /// Approving or rejecting what the run with this id waits for.
    Decide(&'a str),
    /// Resuming the mission with this id.
    ResumeMission(&'a str),
}

impl Term<'_> {
    /// Its names for the command, Rust and Python.
    fn names(self) -> [String; 3] {
        let fixed = match self {
            Self::Limit(name) => {
                let flag = name.replace('_', "-");
                return [format!("--{flag}"), format!("`limits.{name}`"), format!("`{name}=`")];
            }
            Self::LimitAt(name, value) => {
                let flag = format!("{} {value}", Self::Limit(name).names()[0]);
                return [
                    flag,
                    format!("`limits.set({name:?}, {value:?})`"),
                    format!("`{name}={value:?}`"),
                ];
            }
            Self::Grant { guest, writable } => {
                let (flag, name) = if writable { ("--dir-rw", "dir_rw") } else { ("--dir", "dir") };
                let rust = format!("`.{name}(HOST, \"{guest}\")`");
                return [
                    format!("{flag} HOST::{guest}"),
                    rust,
                    format!("`{name}=\"HOST::{guest}\"`"),
                ];
            }
            Self::Mode(name) => {
                let variant = name[..1].to_uppercase() + &name[1..];
                let keyword = format!("`mode=\"{name}\"`");
                return [format!("--mode {name}"), format!("`Mode::{variant}`"), keyword];
            }
            Self::ShowRun(id) => {
                let method = |name| format!("`{name}` of run {id}");
                let command = format!("`strategy show {id}`");
                return [command, method("Journal::calls"), method("Journal.calls")];
            }
            Self::ResumeRun(id) => {
                let rust = format!("`Runtime::resume` on `store.find({id:?})`");
                return [format!("strategy resume {id}"), rust, format!("`resume({id:?})`")];
            }
            Self::Decide(id) => {
                let method = |name| format!("`{name}` on run {id}");
                let command = format!("`strategy approve {id}` or `strategy reject {id}`");
                return [command, method("Store::decide"), method("Store.decide")];
            }
            Self::ResumeMission(id) => {
                let command = format!("`strategy mission resume {id}`");
                let rust = format!("`mission::resume` on {id}");
                return [command, rust, format!("`mission.resume({id:?})`")];
            }
            Self::Login(server) => {
                let command = format!("`strategy login {} --mcp FILE`", quoted(server));
                return [command.clone(), command.clone(), command];
            }
            Self::OnElicitation => {
                ["run it at a terminal", "call `Tools::on_elicitation`", "pass `on_elicitation=`"]
            }
            Self::Allow => ["--allow", "`Policy::allow`", "`allow=`"],
            Self::Ask => ["--ask", "`Policy::ask`", "`ask=`"],
            Self::Deny => ["--deny", "`Policy::deny`", "`deny=`"],
            Self::Dir => ["--dir", "`Policy::dir`", "`dir=`"],
            Self::DirRw => ["--dir-rw", "`Policy::dir_rw`", "`dir_rw=`"],
            Self::Lib => ["--lib", "`Policy::lib`", "`lib=`"],
            Self::Env => ["--env NAME=VALUE", "`Policy::env`", "`env=`"],
            Self::Mcp => ["--mcp", "`Tools::mcp_file`", "`mcp=`"],
            Self::Model => [
                "a [model] table in the file given to --policy",
                "the tool that `model::tool` makes",
                "`model=`",
            ],
            Self::PolicyFile => ["--policy", "`Policy::from_file`", "`policy=`"],
            Self::Settings => ["flags", "settings", "options"],
            Self::ToolSettings => {
                ["--mcp and policy flags", "tools and policy", "tools and options"]
            }
            Self::MissionSetting => [
                "`strategy mission run` as a flag",
                "`Mission::policy` or `Mission::tools`",
                "`mission.run` as an option",
            ],
            Self::Input => ["--input", "`Run::input`", "`input=`"],
            Self::DryRun => ["--dry-run", "`dry_run(true)`", "`dry_run=True`"],
            Self::StartDryRun => ["`strategy run --dry-run`", "`Run::dry_run`", "`dry_run=True`"],
            Self::Inject => ["--inject", "`Run::inject`", "`inject=`"],
            Self::RetryUnknown => {
                ["--retry-unknown", "`OnUnknown::Retry`", "`on_unknown=\"retry\"`"]
            }
            Self::FailUnknown => ["--fail-unknown", "`OnUnknown::Fail`", "`on_unknown=\"fail\"`"],
            Self::ReplacePolicy => {
                ["--replace-policy", "`replace_policy(true)`", "`replace_policy=True`"]
            }
            Self::Faults => ["--faults", "`Campaign::faults`", "`faults=`"],
            Self::Live => ["--live", "`Campaign::live`", "`live=True`"],
            Self::Check => ["--check", "`Campaign::check`", "`check=`"],
            Self::CheckFile => ["--check FILE", "`Campaign::check`", "`check=`"],
            Self::TrustModel => ["--trust-model", "`Mission::trust_model`", "`trust_model=True`"],
            Self::OlderThan => ["--older-than", "`Retention::older_than`", "--older-than"],
            Self::Keep => ["--keep", "`Retention::keep`", "--keep"],
            Self::ListTools => ["`strategy tools`", "`Tools::catalogue`", "`catalogue()`"],
            Self::ListRuns => ["`strategy runs`", "`Store::list`", "`Store.runs`"],
            Self::Show => ["`strategy show`", "`Journal::report`", "`Journal.report`"],
            Self::Replay => ["`strategy replay`", "`Runtime::replay`", "`replay()`"],
            Self::Export => ["`strategy export`", "`Journal::export`", "`Journal.export`"],
            Self::RunScenario => ["`strategy scenario run`", "`Exam::run`", "`Scenario.run`"],
            Self::ListMissions => {
                ["`strategy mission list`", "`mission::list`", "`mission.history`"]
            }
            Self::MissionStatus => {
                ["`strategy mission status`", "`mission::status`", "`mission.status`"]
            }
            Self::RunMission => ["`strategy mission run`", "`mission::start`", "`mission.run`"],
            Self::PauseMission => {
                ["`strategy mission pause`", "`mission::pause`", "`mission.pause`"]
            }
        };
        fixed.map(String::from)
    }

    /// What a client of `serve` has of its own. For the rest it is told the operator's name.
    fn client_name(self) -> Option<&'static str> {
        match self {
            Self::ListTools => Some("search_tools"),
            Self::ListRuns | Self::Show | Self::ShowRun(_) => Some("get_run"),
            Self::MissionStatus => Some("get_mission"),
            Self::RunMission => Some("start_mission"),
            Self::PauseMission | Self::ResumeMission(_) => Some("control_mission"),
            Self::Model => Some("a model, which only the operator can give the server"),
            Self::OnElicitation => {
                Some("use a client that offers elicitation, if the operator allows that")
            }
            Self::Input => Some("`input`"),
            Self::Faults => Some("`faults`"),
            Self::Check | Self::CheckFile => Some("`check`"),
            _ => None,
        }
    }
}

impl fmt::Display for Term<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [command, rust, python] = self.names();
        f.write_str(match FrontEnd::current() {
            FrontEnd::Command => &command,
            FrontEnd::Rust => &rust,
            FrontEnd::Python => &python,
            FrontEnd::Server if matches!(self, Self::Decide(_)) => {
                return write!(f, "ask the operator to run {command}");
            }
            FrontEnd::Server => self.client_name().unwrap_or(&command),
        })
    }
}
