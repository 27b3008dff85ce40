//! The official SDKs as clients, with real servers behind the sandbox.

use std::process::Command;

use serde_json::{Value, json};

use super::wire::{Listening, NEWEST, WITH_SESSIONS};
use crate::support::servers::{installed, real, repository};
use crate::support::{Home, Ran, STRATEGY, cache};

const FLAGS: [&str; 8] = [
    "--mcp",
    "servers.json",
    "--allow",
    "fs.read_text_file",
    "--ask",
    "fs.write_file",
    "--timeout",
    "2m",
];

/// How a driver starts the server itself.
pub(super) fn launch(home: &Home, flags: &[&str]) -> Value {
    let env = json!({ "STRATEGY_HOME": home.store().path(), "STRATEGY_CACHE": cache() });
    json!({ "command": STRATEGY, "args": ([&["serve"], flags].concat()), "env": env })
}

/// Runs a driver from tests/clients, which takes JSON as its argument and prints what it saw.
pub(super) fn drive(home: &Home, mut interpreter: Command, driver: &str, task: Value) -> Value {
    interpreter.arg(repository().join("tests/clients").join(driver)).arg(task.to_string());
    interpreter.current_dir(home.path("")).env("HOME", home.path("")).env("NO_PROXY", "127.0.0.1");
    let ran = Ran::from(interpreter.output().unwrap());
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.json()
}

/// Has a client find, read and use a tool, in each era of the protocol and on each transport.
fn copies_a_file_with_approval(interpreter: impl Fn() -> Command, driver: &str) {
    let home = Home::new();
    let source = home.write("data/source.txt", "héllo");
    let servers = json!({ "fs": { "command": real("filesystem"), "args": [home.path("data")] } });
    home.write("servers.json", json!({ "mcpServers": servers }).to_string());
    let server = Listening::start(&home, &FLAGS);
    let script = r#"let text = tool("fs.read_text_file", #{ path: input.from }).content;
        tool("fs.write_file", #{ path: input.to, content: text }); sleep(0.3); text"#;

    for version in [WITH_SESSIONS, NEWEST] {
        for (name, target) in
            [("stdio", launch(&home, &FLAGS)), ("http", json!({ "url": server.url }))]
        {
            let copy = home.path(&format!("data/{name}-{version}"));
            let run = json!({ "script": script, "input": { "from": source, "to": copy } });
            let task = json!({ "server": target, "modern": version == NEWEST, "run": run });
            let expected = json!({
                "version": version,
                "tools": ["search_tools", "describe_tools", "run_script", "get_run"],
                "found": "fs.read_text_file",
                "required": ["path"],
                "output": "héllo",
                "paged": "llo",
                "questions": 1,
                "progressed": true,
                "error_line": 1,
            });
            assert_eq!(drive(&home, interpreter(), driver, task), expected, "{name}");
            assert_eq!(std::fs::read_to_string(copy).unwrap(), "héllo");
        }
    }
}

#[test]
fn the_python_sdk_drives_it() {
    copies_a_file_with_approval(|| Command::new(installed("python/bin/python")), "sdk_client.py");
}

#[test]
fn the_typescript_sdk_drives_it() {
    let node = || {
        let mut node = Command::new("node");
        node.env("NODE_PATH", installed("node-client/node_modules"));
        node
    };
    copies_a_file_with_approval(node, "sdk_client.cjs");
}
