//! `strategy serve`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{Args, value_parser};
use serde_json::json;

use crate::base::text::read_text;
use crate::base::units::{parse_duration, parse_size};
use crate::cli::flags::{PolicyFlags, Settings, pattern, solver_terms};
use crate::cli::terminal::console;
use crate::cli::{Context, Exit, signals};
use crate::engines::scenario::Environment;
use crate::front::lean::Lean;
use crate::serve::{Caps, Options, Scenarios, Server, Toolset, Workspace, http, hud, stdio};
use crate::{Error, Limit, Result, Store};

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// Run scripts in this language, with short tool descriptions, signatures and results
    #[arg(long, value_name = "NAME")]
    language: Option<String>,
    /// More tools to offer, beside those of code mode
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = toolset_names())]
    toolsets: Vec<String>,
    /// Let clients run the strategy files in this folder; turns on the workspace toolset
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Leave every approval to `strategy approve`, even if a client can ask its user
    #[arg(long)]
    no_elicitation: bool,
    /// Let clients answer approvals even on an --http address that is not loopback
    #[arg(long, conflicts_with = "no_elicitation")]
    elicitation: bool,
    /// Serve an environment to HUD clients; the grants below are then its scenarios'
    #[arg(long, value_name = "ENV_FILE", conflicts_with = "skills")]
    scenarios: Option<PathBuf>,
    /// With --scenarios: speak HUD 0.6 on this loopback port, in place of HUD 0.5 over MCP
    #[arg(long, value_name = "ADDR", requires = "scenarios", conflicts_with = "http")]
    #[arg(value_parser = address)]
    hud: Option<SocketAddr>,
    /// With --scenarios: the client's policy, as TOML
    #[arg(long, value_name = "FILE", requires = "scenarios")]
    solver_policy: Vec<PathBuf>,
    /// With --scenarios: allow the client the tools that match
    #[arg(long, value_name = "PATTERN", requires = "scenarios", value_parser = pattern)]
    solver_allow: Vec<String>,
    #[command(flatten)]
    http: HttpFlags,
    #[command(flatten)]
    caps: CapFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
struct HttpFlags {
    /// Serve Streamable HTTP at /mcp, and not stdio; a port alone is on loopback (default 8765)
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8765")]
    #[arg(value_parser = address)]
    http: Option<SocketAddr>,
    /// Require the bearer token in this file (default: $STRATEGY_TOKEN)
    #[arg(long, value_name = "FILE", requires = "http")]
    token_file: Option<PathBuf>,
    /// Accept this name in `Host`, beside loopback and the address itself
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Accept this `Origin`, such as `https://app.example:443`
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    /// Open sessions; there may be twice as many connections
    #[arg(long, value_name = "COUNT", default_value_t = 1024)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_sessions: u32,
}

#[derive(Args)]
#[command(next_help_heading = "Capacity, for all clients together")]
struct CapFlags {
    /// Runs at once
    #[arg(long, value_name = "COUNT", default_value_t = 64)]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000))]
    max_running: u32,
    /// Requests that wait for a turn; more are refused as busy
    #[arg(long, value_name = "COUNT", default_value_t = 256)]
    #[arg(value_parser = value_parser!(u32).range(..=1_000_000))]
    max_queued: u32,
    /// The memory of all guests; one alone can have half
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = ceiling)]
    total_memory: Limit<u64>,
    /// The records of served runs; the oldest are removed. --max-journal defaults to 32MiB here
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = ceiling)]
    max_store: Limit<u64>,
    /// An output in a reply; the rest is paged
    #[arg(long, value_name = "SIZE", default_value = "16KiB", value_parser = message_size)]
    max_result: usize,
    /// One message from a client
    #[arg(long, value_name = "SIZE", default_value = "4MiB", value_parser = message_size)]
    max_body: usize,
    /// How long a mission goes on, from each start or resume, before it is paused
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_duration)]
    max_mission_time: Duration,
}

impl ServeArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let http = self.http.settings(self.hud)?;
        let options = self.options()?;
        let stop = signals::cancel()?;
        let announce = |address| {
            let (protocol, url) = match self.hud {
                Some(_) => ("HUD", format!("tcp://{address}")),
                None => ("MCP", format!("http://{address}/mcp")),
            };
            if context.json {
                console::json(&json!({ "url": url }))
            } else {
                console::err(format!("serving {protocol} at {url}\n"));
                Ok(())
            }
        };
        Server::scope(options, context.builder(), Store::from_env()?, |server| match http {
            Some(http) if self.hud.is_some() => {
                context.block_on_all_cores(hud::serve(server, http, stop, announce))
            }
            Some(http) => context.block_on_all_cores(http::serve(server, http, stop, announce)),
            None => context.block_on(stdio::serve(server, stop)),
        })?;
        Ok(Exit::Ok)
    }

    fn options(&self) -> Result<Options> {
        let caps = self.caps.caps();
        let lean = self.language.as_deref().map(|id| Lean::new(id, caps.result)).transpose()?;
        let (Settings { mut policy, mut tools, launch }, skills) =
            self.policy.unattended_settings(caps.default_limits())?;
        launch.refuse_dry_run()?;
        if let Some(file) = &self.http.token_file {
            let file =
                std::path::absolute(file).map_err(|cause| Error::unreadable(file, &cause))?;
            policy = policy.with_source(file);
        }
        let mut scenarios = None;
        if let Some(file) = &self.scenarios {
            let (solver, all_tools) =
                solver_terms(&self.solver_policy, &self.solver_allow, &policy, tools.clone())?;
            let (served, solver) = Scenarios::new(
                Environment::from_file(file)?,
                (policy, tools),
                (solver, &all_tools),
                self.hud.is_none(),
            )?;
            (scenarios, policy, tools) = (Some(served), solver, all_tools);
        }
        // A server's own script would pass for a strategy, and a client can read one that it ran.
        let programs: Vec<_> = tools.sources().flat_map(|(_, server)| server.programs()).collect();
        let hidden = [policy.sources(), tools.files(), &programs].concat();
        let workspace = self.workspace.as_ref().map(|folder| Workspace::open(folder, hidden));
        Ok(Options {
            toolsets: self.toolsets()?,
            workspace: workspace.transpose()?,
            elicitation: self.may_elicit(),
            is_stdio: self.http.http.or(self.hud).is_none(),
            lean,
            skills,
            scenarios,
            policy,
            tools,
            caps,
        })
    }

    /// A client that is asked can approve its own call, so by default only local ones are.
    fn may_elicit(&self) -> bool {
        let is_local = self.http.http.is_none_or(|at| at.ip().to_canonical().is_loopback());
        self.elicitation || is_local && !self.no_elicitation
    }

    fn toolsets(&self) -> Result<Vec<Toolset>> {
        let is_named = |name: &str| self.toolsets.iter().any(|given| given == name);
        if is_named("workspace") && self.workspace.is_none() {
            return Err(Error::invalid("the workspace toolset needs a folder")
                .with_help("pass --workspace DIR"));
        }
        let is_wanted = |&(name, toolset): &(&str, Toolset)| match toolset {
            Toolset::Workspace => self.workspace.is_some(),
            _ => is_named(name) || is_named("all"),
        };
        Ok(Toolset::ALL.into_iter().filter(is_wanted).map(|(_, toolset)| toolset).collect())
    }
}

impl HttpFlags {
    /// HUD makes its own token, and has its own rule for addresses.
    fn settings(&self, hud: Option<SocketAddr>) -> Result<Option<http::Settings>> {
        let Some(address) = self.http.or(hud) else { return Ok(None) };
        let token = match &self.token_file {
            Some(file) => Some(read_text(file)?),
            None => std::env::var_os("STRATEGY_TOKEN").map(|token| token.to_string_lossy().into()),
        };
        let settings = http::Settings {
            address,
            token: token.map(|token| token.trim().into()),
            hosts: self.allow_host.clone(),
            origins: self.allow_origin.clone(),
            sessions: self.max_sessions,
        };
        if hud.is_none() {
            settings.check()?;
        }
        Ok(Some(settings))
    }
}

impl CapFlags {
    fn caps(&self) -> Caps {
        Caps {
            running: self.max_running,
            queued: self.max_queued,
            total_memory: self.total_memory,
            store: self.max_store,
            result: self.max_result,
            body: self.max_body,
            mission_time: self.max_mission_time,
        }
    }
}

fn toolset_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Toolset::ALL.map(|(name, _)| name).into_iter().chain(["all"]))
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let on_loopback = port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "write PORT or IP:PORT, as in 127.0.0.1:8765")
}

fn ceiling(text: &str) -> Result<Limit<u64>, String> {
    if text.eq_ignore_ascii_case("none") {
        Ok(Limit::Lifted)
    } else {
        parse_size(text).map(Limit::At)
    }
}

fn message_size(text: &str) -> Result<usize, String> {
    let size = Some(parse_size(text)?).filter(|size| (1 << 10..=256 << 20).contains(size));
    size.map(|size| size as usize).ok_or_else(|| "it must be from 1KiB to 256MiB".into())
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};

    use super::*;

    #[test]
    fn elicitation_is_opt_in_on_any_address_but_loopback() {
        for (line, expected) in [
            ("serve", true),
            ("serve --http 8765", true),
            ("serve --http [::1]:8765", true),
            ("serve --http [::ffff:127.0.0.1]:8765", true),
            ("serve --http 8765 --no-elicitation", false),
            ("serve --http 0.0.0.0:8765", false),
            ("serve --http [::]:8765", false),
            ("serve --http 192.0.2.1:8765", false),
            ("serve --http 192.0.2.1:8765 --elicitation", true),
        ] {
            let command = ServeArgs::augment_args(Command::new("serve"));
            let matches = command.try_get_matches_from(line.split(' ')).unwrap();
            let args = ServeArgs::from_arg_matches(&matches).unwrap();
            assert_eq!(args.may_elicit(), expected, "{line}");
        }
    }
}
