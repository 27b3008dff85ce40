//! The `missions` toolset.

use serde_json::{Value, json};

use super::toolsets::accepted_keys;
use super::wire::{Client, Listening, NEWEST, Piped, WITH_SESSIONS};
use super::{assert_conforms, assert_says, eventually, home_with_mock};
use crate::support::Home;

const REACH_THREE: &str = r#"
objective = "Reach three"
script = 'tool("m.echo", #{ metrics: #{ n: input.attempt } })'
criteria = [{ id = "n", kind = "metric_threshold", metric = "n", op = ">=", target = 3, source = "any" }]
"#;

const ENDLESS: &str = r#"
objective = "Never"
script = "sleep(0.1)"
budget = { attempts = 100000, stagnation = "none" }
criteria = [{ id = "never", kind = "event", event_name = "never" }]
"#;

#[test]
fn a_mission_runs_to_its_goal_and_is_a_resource() {
    let home = home_with_mock();
    let mut client =
        Piped::start(&home, &["--mcp", "servers.json", "--allow", "m.*", "--toolsets", "all"]);
    let status =
        client.call("start_mission", json!({ "mission": REACH_THREE, "wait_seconds": 100 }));
    assert_eq!(
        (&status["status"], status["attempts"].as_array().unwrap().len()),
        (&json!("completed"), 3)
    );
    let handle = status["handle"].as_str().unwrap();
    assert_eq!(client.read(&format!("strategy://missions/{handle}"))["status"], "completed");
    assert_says(client.call("get_report", json!({ "result": handle })), "Reach three");

    let schema = client.read("strategy://schemas/mission");
    for mission in [REACH_THREE, ENDLESS] {
        assert_conforms(&schema, &toml::from_str::<Value>(mission).unwrap());
    }
    for (table, schema) in [("", &schema), ("[budget]", &schema["properties"]["budget"])] {
        let accepted = accepted_keys(&home, &["mission", "run"], &format!("{table}\nzzzzzz = 1"));
        assert_eq!(accepted, super::toolsets::keys(&schema["properties"]));
    }
}

#[test]
fn a_mission_goes_on_in_the_background_and_only_its_caller_controls_it() {
    let home = Home::new();
    let server = Listening::start(&home, &["--toolsets", "missions", "--max-running", "8"]);
    let (mut owner, mut other) = (server.connect(WITH_SESSIONS), server.connect(WITH_SESSIONS));
    let start = json!({ "mission": ENDLESS, "wait_seconds": 0, "save_as": "m" });
    let status = owner.call("start_mission", start.clone());
    let get = json!({ "mission": "m" });
    eventually("it makes attempts", || {
        owner.call("get_mission", get.clone())["attempts"][1].is_object()
    });
    for guess in [&status["handle"], &status["mission_id"], &json!("last")] {
        let abort = json!({ "mission": guess, "action": "abort" });
        assert_says(other.fail("control_mission", abort), "you have no result");
    }
    other.call("start_mission", start.clone());
    assert_says(server.connect(WITH_SESSIONS).fail("start_mission", start), "too many missions");

    for (action, state) in [("pause", "paused"), ("resume", "running"), ("abort", "terminated")] {
        let control = json!({ "mission": "m", "action": action, "wait_seconds": 0 });
        eventually(action, || {
            owner.try_call("control_mission", control.clone()).0["status"] == state
        });
    }
}

#[test]
fn a_clients_mission_names_no_file_and_no_model_of_its_own() {
    let home = Home::new();
    home.write("here.rhai", "1");
    let mut client = Piped::start(&home, &["--toolsets", "missions"]);
    let from_file = ENDLESS.replace(r#"script = "sleep(0.1)""#, r#"strategy = "here.rhai""#);
    assert_says(client.fail("start_mission", json!({ "mission": from_file })), "inline");

    let model = crate::support::model::ModelServer::scripted([]);
    let own_model = format!("{ENDLESS}[model]\napi = 'openai'\nname = 'x'\nurl = '{}'", model.url);
    assert_says(
        client.fail("start_mission", json!({ "mission": own_model })),
        "the server's own model",
    );
    assert!(model.requests().is_empty());
}

/// After one attempt it only waits.
fn dormant() -> Value {
    let mission = ENDLESS.replace("budget = {", "interval = '1000h'\nbudget = { time = '9000h',");
    json!({ "mission": mission, "wait_seconds": 0 })
}

#[test]
fn a_mission_is_paused_and_gives_up_its_place_when_its_session_ends() {
    let home = Home::new();
    let server = Listening::start(&home, &["--toolsets", "missions", "--max-running", "8"]);
    let (mut owner, mut other) = (server.connect(WITH_SESSIONS), server.connect(WITH_SESSIONS));
    let left = owner.call("start_mission", dormant());
    let kept = other.call("start_mission", dormant());
    assert_says(other.fail("start_mission", dormant()), "too many missions");

    let leave = server.http.delete(&server.url).header("mcp-session-id", owner.session.unwrap());
    assert!(leave.send().unwrap().status().is_success());
    eventually("a place comes free", || !other.try_call("start_mission", dormant()).1);
    for (mission, state) in [(left, "paused"), (kept, "running")] {
        let id = mission["mission_id"].as_str().unwrap();
        assert_eq!(home.strategy(&["mission", "status", id, "--json"]).json()["status"], state);
    }
}

#[test]
fn a_mission_holds_its_place_only_for_so_long() {
    let home = Home::new();
    let flags = ["--toolsets", "missions", "--max-running", "4", "--max-mission-time", "300ms"];
    let server = Listening::start(&home, &flags);
    let mut start = dormant();
    start["wait_seconds"] = 100.into();
    for _ in 0..2 {
        assert_eq!(server.connect(NEWEST).fail("start_mission", start.clone())["status"], "paused");
    }
}

#[test]
fn a_missions_policies_are_held_to_what_a_scripts_may_be() {
    let home = Home::new();
    let mut client = Piped::start(&home, &["--toolsets", "missions"]);
    let mission = "objective = 'x'\nscript = '1'\n\
        [[criteria]]\nid = 'a'\nkind = 'validator'\nscript = 'true'";
    let large = format!("tools.deny = [{}]", "'m.echo',".repeat(500));
    for table in ["policy", "criteria.policy"] {
        let start = |policy: &str| json!({ "mission": format!("{mission}\n[{table}]\n{policy}"), "wait_seconds": 100 });
        for (policy, why) in [
            ("tools.rules.'m.echo'.schema = { type = 'object' }", "no such key"),
            ("dir = ['.::/here']", "no such key"),
            (&large, "at most 4 KiB"),
        ] {
            assert_says(client.fail("start_mission", start(policy)), why);
        }
        let narrow = start("limits.timeout = '20s'\ntools.deny = ['m.*']");
        assert_eq!(client.call("start_mission", narrow)["status"], "completed");
    }
}

#[test]
fn the_policies_of_its_descendants_are_held_to_the_same() {
    let home = Home::new();
    let mut client = Piped::start(&home, &["--toolsets", "missions", "--allow", "mission.*"]);
    // It tries each way to pass a policy on, and then has a child do the same.
    let planner = r#"
        let judge = #{ id: "a", kind: "validator", script: "true" };
        let child = #{ objective: "x", script: "1", budget: #{ attempts: 1 }, criteria: [judge] };
        let policy = input.input.policy;
        let errors = [
            try_tool("mission.spawn", child + #{ policy: policy }),
            try_tool("mission.spawn", child + #{ criteria: [judge + #{ policy: policy }] }),
            try_tool("mission.revise", #{ id: tool("mission.spawn", child).id, policy: policy }),
        ].map(|reply| reply.error?.message);
        if "planner" in input.input {
            let deeper = #{ script: input.input.planner, input: #{ policy: policy }, budget: #{ attempts: 8 } };
            errors += tool("mission.await", tool("mission.spawn", child + deeper)).output;
        }
        errors"#;
    let criteria = "criteria = [{ id = 'p', kind = 'predicate', script = 'true' }]";
    let mission =
        format!("objective = 'x'\nscript = '''{planner}'''\nbudget.attempts = 20\n{criteria}");
    let mut errors = |policy: Value| {
        let input = json!({ "planner": planner, "policy": policy });
        let start = json!({ "mission": mission, "input": input, "wait_seconds": 100 });
        let status = client.call("start_mission", start);
        <[Value; 6]>::try_from(status["output"].as_array().cloned().unwrap_or_default())
            .unwrap_or_else(|_| panic!("{status}"))
    };
    for (policy, why) in [
        (json!({ "tools": { "rules": { "echo": { "schema": {} } } } }), "no such key"),
        (json!({ "dir": ".::/here" }), "no such key"),
        (json!({ "tools": { "deny": vec!["m.echo"; 500] } }), "at most 4 KiB"),
    ] {
        errors(policy).iter().for_each(|error| assert_says(error, why));
    }
    assert!(errors(json!({ "tools": { "deny": "m.*" } })).iter().all(Value::is_null));
}

#[test]
fn a_caller_whose_mission_holds_every_turn_still_reads_its_results() {
    let home = Home::new();
    let mut client =
        Piped::start(&home, &["--toolsets", "all", "--max-running", "1", "--max-queued", "0"]);
    let run = client.run("7")["handle"].take();
    let mission = client.call("start_mission", dormant())["handle"].take();
    assert_says(client.fail("run_script", json!({ "script": "1" })), "busy");

    assert_eq!(client.call("get_mission", json!({ "mission": mission }))["status"], "running");
    assert_says(client.call("get_report", json!({ "result": mission })), "Never");
    assert_eq!(client.call("get_run", json!({ "run": run }))["value"]["output"], 7);
    assert_eq!(client.read(&format!("strategy://runs/{}", run.as_str().unwrap()))["output"], 7);
}
