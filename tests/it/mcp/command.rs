//! Servers under the `strategy` command: what they inherit, and that none outlives it.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::{Home, Ran};

/// A command that runs `script` with `entry` as the server `s`.
fn run(home: &Home, entry: Value, script: &str) -> Command {
    home.write("servers.json", json!({"mcpServers": {"s": entry}}).to_string());
    home.write("main.rhai", script);
    home.command(["run", "main.rhai", "--mcp", "servers.json", "--allow", "s.*", "--timeout", "5m"])
}

fn start_with_stubborn_server(home: &Home, log: &Log, script: &str) -> Child {
    let mut command = run(home, through_shell(&log.mock(&["--stubborn"])), script);
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[tokio::test]
async fn no_server_outlives_a_run_that_ends_or_fails() {
    for (script, code) in [(r#"tool("s.echo")"#, 0), (r#"tool("s.echo"); throw "no""#, 1)] {
        let (home, log) = (Home::new(), Log::new());
        let status = start_with_stubborn_server(&home, &log, script).wait().unwrap();
        assert_eq!(status.code(), Some(code));
        eventually("the server is gone", || log.all_gone()).await;
    }
}

#[tokio::test]
async fn no_server_outlives_a_host_that_is_signalled_or_killed() {
    for (signal, code) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(130)), (Signal::KILL, None)]
    {
        let (home, log) = (Home::new(), Log::new());
        let mut host =
            start_with_stubborn_server(&home, &log, r#"tool("s.sleep", #{ ms: 600000 })"#);
        eventually("the call arrives", || !log.received("tools/call").is_empty()).await;
        kill_process(Pid::from_child(&host), signal).unwrap();
        assert_eq!(host.wait().unwrap().code(), code);
        eventually("the server is gone", || log.all_gone()).await;
        assert_eq!(log.received("notifications/cancelled").len(), usize::from(code.is_some()));
    }
}

#[test]
fn a_server_sees_only_the_base_environment_and_what_its_entry_names() {
    let home = Home::new();
    let mut entry = servers::mock(&[]);
    entry["env"] = json!({"MOCK_TOKEN": "${NAMED}"});
    let mut command = run(&home, entry, r#"let env = tool("s.inspect").env; print(env); env"#);
    command.envs([
        ("NAMED", "named-5ecret"),
        ("UNNAMED", "other-5ecret"),
        ("STRATEGY_LOG", "trace"),
    ]);
    let ran = Ran::from(command.arg("--json").output().unwrap());
    let report = ran.json();
    let env = report["output"].as_object().unwrap();
    assert!(env.contains_key("PATH") && env["MOCK_TOKEN"].to_string().contains("[redacted:"));
    assert!(!["NAMED", "UNNAMED", "STRATEGY_HOME"].iter().any(|name| env.contains_key(*name)));
    let journal = std::fs::read_to_string(report["journal"].as_str().unwrap()).unwrap();
    assert!(![ran.stdout, ran.stderr, journal].concat().contains("5ecret"));
}

#[test]
fn no_grant_reaches_the_configuration_file() {
    let home = Home::new();
    home.write("notes.txt", "open");
    let script = r#"print(read_file("/work/notes.txt")); read_file("/work/servers.json")"#;
    let mut command = run(&home, servers::mock(&[]), script);
    let report = Ran::from(command.args(["--dir", ".::/work", "--json"]).output().unwrap()).json();
    assert_eq!([&report["stdout"], &report["outcome"]], ["open\n", "failed"]);
}

#[test]
fn no_grant_reaches_the_program_of_a_server_whose_path_is_set_twice() {
    let home = Home::new();
    home.write("used/server", "");
    home.write("vars.env", format!("PATH={}", home.path("unused").display()));
    let entry =
        json!({ "command": "server", "envFile": "vars.env", "env": { "PATH": home.path("used") } });
    let mut command = run(&home, entry, "1");
    let ran = Ran::from(command.args(["--dir-rw", "used::/used"]).output().unwrap());
    assert!(ran.code == Some(2) && ran.stderr.contains("used/server"), "{ran:?}");
}
