//! MCP servers as tools: real ones, and a mock that misbehaves.

mod applied;
mod asking;
mod clients;
mod command;
mod config;
mod http;
mod lifecycle;
mod oauth;
mod real;
mod schemas;
mod secrets;
mod values;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use strategy_runtime::{Policy, Report, Tools};
use tempfile::NamedTempFile;

use crate::support::{self, servers};

/// Long enough to tell a hang from a slow machine.
const PATIENCE: Duration = Duration::from_secs(60);

fn tools_of(servers: Value) -> Tools {
    Tools::new().mcp_json(&json!({"mcpServers": servers}).to_string()).unwrap()
}

fn allow_all() -> Policy {
    Policy::new().allow("*").timeout(PATIENCE)
}

/// Runs a guest that sends `request` as it is, and outputs the reply.
async fn relay(tools: &Tools, policy: Policy, request: Value) -> Report {
    let run = support::runtime().run(&support::dispatching(&request.to_string()));
    run.tools(tools.clone()).policy(policy).await.unwrap()
}

async fn call(tools: &Tools, tool: &str, args: Value) -> Value {
    relay(tools, allow_all(), json!({"tool": tool, "args": args})).await.output
}

async fn ok(tools: &Tools, tool: &str, args: Value) -> Value {
    let reply = call(tools, tool, args).await;
    reply.get("ok").unwrap_or_else(|| panic!("{tool} failed: {reply}")).clone()
}

/// Asserts that `reply` is an error of this kind whose message holds `words`.
#[track_caller]
pub fn assert_error(reply: &Value, kind: &str, maybe_applied: bool, words: &str) {
    let error = &reply["error"];
    assert_eq!(
        (&error["kind"], &error["maybe_applied"]),
        (&json!(kind), &json!(maybe_applied)),
        "{reply}"
    );
    assert!(error["message"].as_str().unwrap().contains(words), "{reply}");
}

/// A file to which the mock appends JSON lines.
struct Log(NamedTempFile);

impl Log {
    fn new() -> Self {
        Self(NamedTempFile::new().unwrap())
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    /// An entry for a mock that logs here.
    fn mock(&self, flags: &[&str]) -> Value {
        servers::mock(&[&["--log", self.path()], flags].concat())
    }

    fn entries(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.path()).unwrap();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn received(&self, method: &str) -> Vec<Value> {
        self.entries().into_iter().filter(|entry| entry["method"] == method).collect()
    }

    /// The processes of every start so far.
    fn pids(&self) -> Vec<u64> {
        let started =
            self.entries().into_iter().filter_map(|entry| entry["pids"].as_array().cloned());
        started.flatten().map(|pid| pid.as_u64().unwrap()).collect()
    }

    /// Whether processes were started, and all have ended.
    fn all_gone(&self) -> bool {
        let pids = self.pids();
        !pids.is_empty() && !pids.into_iter().any(is_running)
    }
}

/// A zombie has ended; a container may have nobody to reap it.
fn is_running(pid: u64) -> bool {
    if Path::new("/proc/self").exists() {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        return stat.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with('Z'));
    }
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.first().is_some_and(|&state| state != b'Z')
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "still waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Starts an entry's command as the child of a shell, as `npx` and `uvx` do.
fn through_shell(entry: &Value) -> Value {
    let mut args = vec![json!("-c"), json!(r#""$@"; true"#), json!("sh"), entry["command"].clone()];
    args.extend(entry["args"].as_array().unwrap().iter().cloned());
    json!({"command": "sh", "args": args})
}
