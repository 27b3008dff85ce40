//! The record through the command: replay, resume, approvals, and reading what runs did.

mod aios;
mod approvals;
mod hostile;
mod page;
mod prune;
mod replay;
mod resume;
mod runs;
mod server_start;
mod show;
mod verify;

use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::servers::mock;
use crate::support::{Home, Ran, wat};

/// The flags that give a run the mock server as `m`.
pub const MOCK: &str = "--mcp servers.json --allow m.* --trust m";

/// A home whose `servers.json` starts the mock, which logs its effects.
pub struct Lab(Home);

impl Deref for Lab {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.0
    }
}

impl Lab {
    pub fn new() -> Self {
        let home = Home::new();
        let files = ["effects", "server.log"].map(|name| home.path(name).display().to_string());
        let server = mock(&["--effects", &files[0], "--log", &files[1]]);
        home.write("servers.json", json!({ "mcpServers": { "m": server } }).to_string());
        Self(home)
    }

    /// Runs a command line, split at spaces, which must exit with `code`.
    #[track_caller]
    pub fn expect(&self, code: i32, line: &str) -> Ran {
        let ran = self.strategy(&line.split_whitespace().collect::<Vec<_>>());
        assert_eq!(ran.code, Some(code), "strategy {line}\n{}\n{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    pub fn json(&self, code: i32, line: &str) -> Value {
        self.expect(code, &format!("{line} --json")).json()
    }

    /// Runs `script` as job.rhai, and gives its report.
    #[track_caller]
    pub fn run(&self, code: i32, script: &str, flags: &str) -> Value {
        self.write("job.rhai", script);
        self.json(code, &format!("run job.rhai {flags}"))
    }

    pub fn spawn(&self, line: &str) -> Running {
        let mut command = self.command(line.split_whitespace());
        Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Starts `script` against the mock, and returns once the server has had `effects` writes.
    pub fn start(&self, script: &str, effects: usize) -> Running {
        self.write("job.rhai", script);
        let running = self.spawn(&format!("run job.rhai {MOCK} --timeout 10m"));
        wait_until(|| self.effects().len() >= effects);
        running
    }

    /// The writes that reached the server.
    pub fn effects(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.path("effects")).unwrap_or_default();
        let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The `n` of each of them.
    pub fn written(&self) -> Vec<u64> {
        self.effects().iter().map(|effect| effect["args"]["n"].as_u64().unwrap()).collect()
    }

    pub fn last_journal(&self) -> PathBuf {
        self.store().find("last").unwrap().path().unwrap().into()
    }

    pub fn last_lines(&self) -> Vec<String> {
        std::fs::read_to_string(self.last_journal()).unwrap().lines().map(String::from).collect()
    }
}

/// A command that is killed, with SIGKILL, when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

#[track_caller]
pub fn wait_until(mut done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !done() {
        assert!(began.elapsed() < Duration::from_secs(180), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A module that dispatches each message in turn, and outputs the last reply.
pub fn module(messages: &[Value]) -> String {
    let (mut data, mut body) = (String::new(), String::new());
    for message in messages.iter().map(Value::to_string) {
        let (at, length) = (data.len(), message.len());
        body += &format!("(local.set $n (call $dispatch (i32.const {at}) (i32.const {length})))");
        data += &message;
    }
    let output = "(call $reply (i32.const 4096)) (call $output (i32.const 4096) (local.get $n))";
    wat(&data, &(body + output))
}

/// A journal of these lines with a sound chain, computed as docs/reference/journal.md says anyone can.
pub fn rechained(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let (mut head, mut journal) = ("0".repeat(64), String::new());
    for line in lines {
        let line = line.as_ref();
        let body = line.rsplit_once(r#","hash":""#).map_or(&line[..line.len() - 1], |it| it.0);
        head = hex::encode(Sha256::digest(format!("{head}{body}")));
        journal += &format!("{body},\"hash\":\"{head}\"}}\n");
    }
    journal
}

/// The value of `field` in each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
