//! The tools that an operator can turn on, and the resources.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::wire::{Client, Piped};
use super::{assert_conforms, assert_says, effects, home_with_mock};
use crate::support::{Home, wat};

#[test]
fn only_strategy_files_inside_the_workspace_run() {
    let home = Home::new();
    home.write("space/sub/double.rhai", "\u{feff}input * 2\r\n");
    home.write("space/seven.wat", wat("7", "(call $output (i32.const 0) (i32.const 1))"));
    home.write("space/policy.toml", "mode = 'auto'");
    let outside = home.write("outside.rhai", "1");
    symlink(&outside, home.path("space/link.rhai")).unwrap();
    symlink("policy.toml", home.path("space/policy.rhai")).unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(home.path("space/pipe.rhai"))
            .status()
            .unwrap()
            .success()
    );
    let mut client =
        Piped::start(&home, &["--workspace", "space", "--policy", "space/policy.toml"]);

    assert_eq!(
        client.call("list_strategies", json!({}))["files"],
        json!(["seven.wat", "sub/double.rhai"])
    );
    assert_eq!(
        client.call("run_strategy", json!({ "file": "sub/double.rhai", "input": 4 }))["output"],
        8
    );
    assert_eq!(client.call("run_strategy", json!({ "file": "seven.wat" }))["output"], 7);
    for (file, why) in [
        ("../outside.rhai", "outside the workspace"),
        (outside.to_str().unwrap(), "outside the workspace"),
        ("link.rhai", "outside the workspace"),
        ("policy.rhai", "not a strategy file"),
        ("pipe.rhai", "not a strategy file"),
        ("policy.toml", "a strategy is a .rhai"),
    ] {
        assert_says(client.fail("run_strategy", json!({ "file": file })), why);
    }
}

#[test]
fn a_campaign_calls_no_real_tool_and_feeds_compare_gate_and_reports() {
    let home = home_with_mock();
    let mut client =
        Piped::start(&home, &["--mcp", "servers.json", "--allow", "m.*", "--toolsets", "chaos"]);
    let script =
        r#"for i in 0..3 { if "ok" in try_tool("m.write", #{}) { return 1; } } throw "no""#;
    let (first, second) = (client.run(script), client.run(script));
    let args = json!({ "run": first["handle"], "trials": 20, "seed": 1, "faults": ["lost_reply"], "save_as": "c" });
    assert_eq!(client.fail("run_chaos", args)["failures"][0]["verdict"], "duplicated_effect");
    assert_eq!(effects(&home), 2);
    let steady = json!({ "script": r#"tool("echo", 1)"#, "trials": 5, "faults": ["latency:ms=1"] });
    assert_eq!(client.call("run_chaos", steady)["summary"], "no failure in 5 trials");

    let objectives = json!({ "min_pass_rate": 1 });
    client.fail("gate", json!({ "results": ["c"], "objectives": objectives }));
    let runs = json!([first["handle"], second["handle"]]);
    assert_eq!(
        client.call("gate", json!({ "results": runs, "objectives": objectives }))["count"],
        2
    );
    assert_eq!(client.call("compare", json!({ "before": ["c"], "after": ["c"] }))["paired"], true);
    for (format, part) in [("markdown", "lost_reply"), ("html", "<html"), ("junit", "<testsuite")] {
        assert_says(
            &client.call("get_report", json!({ "result": "c", "format": format }))["text"],
            part,
        );
    }
}

#[test]
fn annotations_follow_what_the_policy_lets_a_script_do() {
    let home = home_with_mock();
    let hints = |flags: &[&str]| {
        let hints = Piped::start(&home, flags).tools().swap_remove(2)["annotations"].take();
        ["readOnlyHint", "destructiveHint", "openWorldHint"].map(|hint| hints[hint] == true)
    };
    assert_eq!(hints(&[]), [false, false, false]);
    assert_eq!(hints(&["--dir-rw", "."]), [false, true, false]);
    assert_eq!(hints(&["--mcp", "servers.json", "--allow", "m.*"]), [false, true, true]);
    assert_eq!(
        hints(&["--mcp", "servers.json", "--allow", "m.*", "--mode", "plan"]),
        [false, false, true]
    );
}

pub(super) fn keys(object: &Value) -> Vec<&str> {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys
}

/// The keys that the command says it takes where `toml` has one that it does not.
pub(super) fn accepted_keys(home: &Home, command: &[&str], toml: &str) -> Vec<String> {
    home.write("probe.toml", toml);
    let refusal = home.strategy(&[command, &["probe.toml", "--json"]].concat()).json();
    let help = refusal["error"]["help"].as_str().unwrap_or_else(|| panic!("{refusal}"));
    let mut keys: Vec<_> =
        help.split_once(" are ").expect(help).1.split(", ").map(String::from).collect();
    keys.sort();
    keys
}

#[test]
fn the_published_schemas_describe_real_reports_and_policy_files() {
    let home = Home::new();
    let mut client = Piped::start(&home, &[]);
    let schema = client.read("strategy://schemas/report");
    let script =
        r#"metric("m", 1); event("e", 2); try_tool("no"); print("x".repeat(9000)); throw 1"#;
    home.write("s.rhai", script);
    let served = client.fail("run_script", json!({ "script": script }));
    for report in [served, home.strategy(&["run", "s.rhai", "--json"]).json()] {
        assert_conforms(&schema, &report);
        let described = keys(&schema["properties"]);
        assert_eq!(keys(&report).into_iter().find(|key| !described.contains(key)), None);
    }

    let policy = client.read("strategy://schemas/policy");
    let tools = &policy["properties"]["tools"];
    for (table, schema) in [
        ("", &policy),
        ("[limits]", &policy["properties"]["limits"]),
        ("[tools]", tools),
        ("[tools.rules.x]", &tools["properties"]["rules"]["additionalProperties"]),
    ] {
        let accepted =
            accepted_keys(&home, &["tools", "--policy"], &format!("{table}\nzzzzzz = 1"));
        assert_eq!(accepted, keys(&schema["properties"]));
    }
    assert_conforms(
        &policy,
        &json!({ "limits": { "timeout": "5s" }, "tools": { "allow": ["a.*"] } }),
    );
}
