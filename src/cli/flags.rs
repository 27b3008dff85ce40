//! The flags that say what a run may do, for every subcommand that takes them.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::limit_flags::{LimitFlags, flag};
use super::terminal::diagnostic::labelled;
use super::terminal::{console, form, prompt};
use crate::base::text::quoted;
use crate::front::launch::Launch;
use crate::front::skills::Skills;
use crate::policy::{check_pattern, check_variable, split_dir};
use crate::{Error, Limits, Mode, Policy, Result, Tools};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Grants (nothing by default)")]
pub(crate) struct PolicyFlags {
    /// Read these flags from a TOML file; flags win over it
    #[arg(long, value_name = "FILE")]
    policy: Vec<PathBuf>,
    /// MCP servers and REST APIs, as `mcpServers` JSON; their tools are SERVER.TOOL
    #[arg(long, value_name = "FILE")]
    mcp: Vec<PathBuf>,
    /// Allow the tools that match, as in 'git.*'
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    allow: Vec<String>,
    /// Allow them once each call is approved; beats --allow
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    ask: Vec<String>,
    /// Refuse them; beats --ask and --allow
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    deny: Vec<String>,
    /// Believe this server when it marks a tool as read-only
    #[arg(long, value_name = "SERVER", value_parser = pattern)]
    trust: Vec<String>,
    /// Whether writes are refused, need approval, or run (default auto)
    #[arg(long, value_parser = PossibleValuesParser::new(Mode::ALL.map(Mode::as_str)).try_map(mode))]
    mode: Option<Mode>,
    /// Let the guest read a directory
    #[arg(long, value_name = "HOST[::GUEST]")]
    dir: Vec<String>,
    /// Let the guest read and change a directory
    #[arg(long, value_name = "HOST[::GUEST]")]
    dir_rw: Vec<String>,
    /// Let scripts import the modules in a directory
    #[arg(long, value_name = "DIR")]
    lib: Vec<PathBuf>,
    /// Let scripts import the `scripts` of the Agent Skills in a directory; `serve` offers the skills
    #[arg(long, value_name = "DIR")]
    skills: Vec<PathBuf>,
    /// Give the guest a variable; the journal holds its value
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    env: Vec<(String, String)>,
    #[command(flatten)]
    pub limits: LimitFlags,
}

/// What the flags and the policy file come to.
pub(crate) struct Settings {
    pub policy: Policy,
    /// Await `close` on every way out.
    pub tools: Tools,
    /// The policy file's input, seed and `dry_run`, for the command's own flags to go on top of.
    pub launch: Launch,
}

impl PolicyFlags {
    pub fn settings(&self) -> Result<Settings> {
        self.settings_over(Limits::default())
    }

    /// With `limits` wherever neither the file nor a flag sets one.
    pub fn settings_over(&self, limits: Limits) -> Result<Settings> {
        let (mut settings, _) = self.unattended_settings(limits)?;
        if settings.tools.sources().next().is_some() && prompt::is_attended() {
            settings.tools = settings.tools.on_elicitation(form::ask);
        }
        Ok(settings)
    }

    /// The same with the skills, but no server's question comes to the terminal.
    pub fn unattended_settings(&self, limits: Limits) -> Result<(Settings, Skills)> {
        let mut policy = Policy::new();
        policy.limits = limits;
        let (policy, launch) = match self.policy.as_slice() {
            [] => (policy, Launch::default()),
            [file] => policy.with_file(file)?,
            // Letting the last one win would drop the first one's denials without a word.
            _ => return Err(Error::invalid("--policy is given twice").with_help("merge the files")),
        };
        let tools = launch.tools(Tools::new(), &self.mcp)?;
        let (skills, policy) = Skills::load(&self.skills, self.over(policy)?)?;
        for problem in &skills.problems {
            console::err(labelled("", "warning", problem));
        }
        Ok((Settings { policy, tools, launch }, skills))
    }

    fn over(&self, mut policy: Policy) -> Result<Policy> {
        policy.limits = self.limits.over(policy.limits)?;
        policy.mode = self.mode.unwrap_or(policy.mode);
        policy = self.allow.iter().fold(policy, Policy::allow);
        policy = self.ask.iter().fold(policy, Policy::ask);
        policy = self.deny.iter().fold(policy, Policy::deny);
        policy = self.trust.iter().fold(policy, Policy::trust);
        policy = self.lib.iter().fold(policy, Policy::lib);
        policy = self.env.iter().fold(policy, |policy, (name, value)| policy.env(name, value));

        let mut dirs = Vec::new();
        for (flag, specs, writable) in
            [("--dir", &self.dir, false), ("--dir-rw", &self.dir_rw, true)]
        {
            for spec in specs {
                let (host, guest) =
                    split_dir(spec).map_err(|fault| Error::invalid(format!("{flag}: {fault}")))?;
                policy = policy.without_dir(guest);
                dirs.push((host, guest, writable));
            }
        }
        for (host, guest, writable) in dirs {
            policy = if writable { policy.dir_rw(host, guest) } else { policy.dir(host, guest) };
        }
        Ok(policy)
    }

    /// These flags as they would be typed again, each after a space. `--env` is left out: it may
    /// hold a secret, and a resume takes the environment from the journal.
    pub fn to_command_line(&self) -> String {
        let paths =
            |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
        let lists: [(&str, Vec<String>); 11] = [
            ("policy", paths(&self.policy)),
            ("mcp", paths(&self.mcp)),
            ("allow", self.allow.clone()),
            ("ask", self.ask.clone()),
            ("deny", self.deny.clone()),
            ("trust", self.trust.clone()),
            ("mode", self.mode.iter().map(|mode| mode.as_str().into()).collect()),
            ("dir", self.dir.clone()),
            ("dir_rw", self.dir_rw.clone()),
            ("lib", paths(&self.lib)),
            ("skills", paths(&self.skills)),
        ];
        let grants = lists.iter().flat_map(|(name, all)| all.iter().map(|one| (*name, &**one)));
        let typed = |(name, value)| format!(" {} {}", flag(name), quoted(value));
        grants.map(typed).chain(self.limits.given().map(typed)).collect()
    }
}

pub(super) fn pattern(text: &str) -> Result<String, String> {
    check_pattern(text).map(|()| text.into())
}

fn mode(name: String) -> Result<Mode, serde_json::Error> {
    serde_json::from_value(name.into())
}

fn variable(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or_else(|| {
        format!("write NAME=VALUE; to pass on one of your own, --env {text}=\"${text}\"")
    })?;
    check_variable(name, value).map(|()| (name.into(), value.into()))
}

/// The solver starts from the scenario's limits and restrictions, and no grant. Its tools share the
/// scenario's connections, so that the scenario can look at what it did to a server.
pub(super) fn solver_terms(
    files: &[PathBuf],
    allow: &[String],
    scenarios: &Policy,
    mut tools: Tools,
) -> Result<(Policy, Tools)> {
    let mut policy = Policy::new();
    policy.limits = scenarios.limits;
    match files {
        [] => {}
        [file] => {
            let launch;
            (policy, launch) = policy.with_file(file)?;
            launch.refuse_dry_run().map_err(|error| error.in_file(file))?;
            tools = launch.tools(tools, &[])?;
        }
        _ => {
            let error = Error::invalid("--solver-policy is given twice");
            return Err(error.with_help("merge the files"));
        }
    }
    Ok((allow.iter().fold(policy, Policy::allow).restricted_like(scenarios), tools))
}
