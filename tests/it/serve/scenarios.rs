//! Scenarios, as HUD 0.5 drives them.

use std::process::Command;

use serde_json::{Value, json};

use super::clients::{drive, launch};
use super::wire::{Client, Listening, Piped, WITH_SESSIONS, serve};
use super::{assert_says, effects, home_with_mock};
use crate::support::servers::installed;
use crate::support::{Home, Ran};

const FLAGS: [&str; 8] = [
    "--scenarios",
    "env.toml",
    "--mcp",
    "servers.json",
    "--allow",
    "m.write",
    "--solver-allow",
    "m.echo",
];

pub(super) fn write_environment(home: &Home, name: &str) {
    let scenarios = r#"
        [scenarios.add_up]
        strategy = "add.rhai"
        args.numbers = { type = "array", items = { type = "integer" } }
        args.label = { type = "string", default = "sum" }
        [scenarios.mute]
        strategy = "mute.rhai"
    "#;
    home.write("env.toml", format!("name = '{name}'{scenarios}"));
    home.write("mute.rhai", r#"tool("scenario.ask", #{ prompt: "?" }); "no grade""#);
    let add = r#"tool("m.write", #{});
        let answer = tool("scenario.ask", #{ prompt: input.label + ": " + input.numbers.join("+") });
        if answer == input.numbers.sum().to_string() { 1.0 } else { 0.25 }"#;
    home.write("add.rhai", add);
}

#[test]
fn the_real_hud_client_sets_up_solves_and_grades() {
    let home = home_with_mock();
    write_environment(&home, "my-shop");
    let server = Listening::start(&home, &FLAGS);
    for target in [launch(&home, &FLAGS), json!({ "url": server.url })] {
        let mut python = Command::new(installed("hud/bin/python"));
        python.env("HUD_TELEMETRY_ENABLED", "false").env("FASTMCP_CHECK_FOR_UPDATES", "off");
        python.env_remove("HUD_API_KEY");
        let args = json!({ "numbers": [40, 2], "label": "7" });
        let task = json!({ "server": target, "scenario": "my-shop:add_up", "args": args, "answers": ["42", "41"] });
        let seen = drive(&home, python, "hud_client.py", task);
        assert_eq!(seen["episodes"], json!([["7: 40+2", 1.0], ["7: 40+2", 0.25]]));
        assert_eq!(
            seen["tools"],
            json!(["describe_tools", "get_run", "m_echo", "run_script", "search_tools"])
        );
        assert_eq!(seen["echoed"]["output"], json!({ "n": 1 }));
    }
    assert_eq!(effects(&home), 4);
}

fn set_up(name: &str, args: Value) -> Value {
    json!({ "name": format!("shop:{name}"), "arguments": args })
}

#[test]
fn the_solver_sees_nothing_of_the_grader_and_is_graded_once() {
    let home = home_with_mock();
    write_environment(&home, "shop");
    let server = Listening::start(&home, &[&FLAGS[..], &["--workspace", "."]].concat());
    let (mut solver, mut other) = (server.connect(WITH_SESSIONS), server.connect(WITH_SESSIONS));
    solver.result("prompts/get", set_up("add_up", json!({ "numbers": "[1, 2]" })));
    assert_eq!(solver.call("get_run", json!({}))["history"], json!([]));
    let report = solver.fail("run_script", json!({ "script": r#"tool("m.write", #{})"# }));
    assert_eq!(report["calls"][0]["status"], "denied");
    assert_says(solver.fail("run_strategy", json!({ "file": "add.rhai" })), "not a strategy file");
    assert_says(solver.request("tools/call", json!({ "name": "m_write" })), "there is no tool");
    assert_eq!(solver.call("m_echo", json!({ "session": 1 }))["output"], json!({ "session": 1 }));

    let right = json!({ "scenario": "add_up", "answer": "3" });
    assert_says(other.fail("_hud_submit", right.clone()), "has not been set up");
    assert_eq!(solver.read("shop:add_up"), json!({ "reward": 0.25 }));
    assert_says(solver.fail("_hud_submit", right), "has been graded");
    assert_eq!(solver.read("shop:add_up"), json!({ "reward": 0.25 }));
}

#[test]
fn wrong_arguments_and_a_missing_grade_are_errors_and_never_rewards() {
    let home = home_with_mock();
    write_environment(&home, "shop");
    let mut client = Piped::start(&home, &FLAGS);
    assert_says(client.result("prompts/list", json!({})), "shop:add_up");
    assert_says(client.result("resources/list", json!({})), "shop:add_up");
    let wrong = client.request("prompts/get", set_up("add_up", json!({ "numbers": "many" })));
    assert_says(&wrong["error"]["message"], "numbers");
    client.result("prompts/get", set_up("mute", json!({})));
    let graded = client.request("resources/read", json!({ "uri": "shop:mute" }));
    assert_says(&graded["error"]["message"], "gave no reward");
}

#[test]
fn a_name_that_is_no_uri_scheme_is_refused() {
    let home = home_with_mock();
    write_environment(&home, "my_shop");
    let ran = Ran::from(serve(&home, &FLAGS).output().unwrap());
    assert_eq!(ran.code, Some(2));
    assert_says(ran.stderr, "no underscores");
}
