//! The wait for a server to start is a step of the timeline.

use serde_json::{Value, json};

use crate::support::{Home, servers};

/// The types of the steps of a script's run, with the first step.
fn timeline(flags: &[&str], file: &str, script: &str) -> (Vec<String>, Value) {
    let home = Home::new();
    let mut server = servers::mock(flags);
    if !flags.is_empty() {
        server["startupTimeout"] = json!(0.2);
    }
    home.write("servers.json", json!({ "mcpServers": { "m": server } }).to_string());
    home.write(file, script);
    let ran = home.strategy(&["run", file, "--json", "--mcp", "servers.json", "--allow", "m.*"]);
    let id = ran.json()["run_id"].as_str().unwrap().to_owned();
    assert_eq!(home.strategy(&["replay", &id]).code, Some(0));
    assert!(home.strategy(&["show", &id]).stdout.contains("waits for `m` to start"));
    let steps = home.strategy(&["show", &id, "--json"]).json()["timeline"].take();
    let types = steps.as_array().unwrap().iter().map(|it| it["type"].as_str().unwrap().to_owned());
    (types.collect(), steps[0].clone())
}

#[test]
fn a_servers_start_comes_once_before_its_first_call() {
    for (file, script) in [
        ("a.rhai", r#"tool("m.echo"); tool("m.echo")"#),
        ("a.py", "await tools.m.echo()\nawait tools.m.echo()"),
    ] {
        let (types, first) = timeline(&[], file, script);
        assert_eq!(types, ["server", "call", "call", "end"]);
        assert!(first["duration_ms"].as_f64().unwrap() >= 1.0, "{first}");
    }
}

#[test]
fn a_start_that_fails_is_shown_too() {
    let (types, _) = timeline(&["--silent"], "a.rhai", r#"tool("m.echo")"#);
    assert_eq!(types, ["server", "call", "end"]);
}
