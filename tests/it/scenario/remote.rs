//! The scenarios of HUD 0.5 environments: a real one, our own server, and one that breaks.

use serde_json::{Value, json};

use super::{DOUBLE, assert_refused, quiz};
use crate::support::given_time;
use crate::support::servers::{installed, repository};
use crate::support::{Home, Ran, STRATEGY, cache};

fn with_server(home: Home, server: Value) -> Home {
    home.write("servers.json", json!({ "mcpServers": { "env": server } }).to_string());
    home
}

fn real() -> Home {
    with_server(Home::new(), real_server())
}

fn real_server() -> Value {
    let env = json!({ "HUD_TELEMETRY_ENABLED": "false", "FASTMCP_CHECK_FOR_UPDATES": "off" });
    let args = [repository().join("tests/servers/hud_environment.py")];
    let python = installed("hud/bin/python");
    json!({ "command": python, "args": args, "env": env, "startupTimeout": 300 })
}

fn own_server(quiz: &Home) -> Value {
    let env = json!({ "STRATEGY_HOME": quiz.path("served"), "STRATEGY_CACHE": cache() });
    let args = json!(["serve", "--scenarios", quiz.path("quiz/env.toml")]);
    json!({ "command": STRATEGY, "args": args, "env": env })
}

fn broken() -> Home {
    let args = [repository().join("tests/servers/broken_hud.py")];
    with_server(Home::new(), json!({ "command": "python3", "args": args }))
}

fn scenario(home: &Home, line: &str) -> Ran {
    let line = format!("scenario {line} --mcp servers.json --remote env");
    home.strategy(&line.split_whitespace().collect::<Vec<_>>())
}

/// Runs the cases, and gives each one's reward or error.
fn grades(home: &Home, line: &str, cases: &[Value]) -> (Value, Vec<String>) {
    home.write("cases.jsonl", cases.iter().map(|case| format!("{case}\n")).collect::<String>());
    let results = scenario(home, &format!("run {line} --cases cases.jsonl --json")).json();
    let grade = |case: &Value| match case["error"]["message"].as_str() {
        Some(error) if case["reward"].is_null() => error.to_owned(),
        _ => case["reward"].to_string(),
    };
    let grades = results["cases"].as_array().unwrap_or_else(|| panic!("{results}"));
    let grades = grades.iter().map(grade).collect();
    (results, grades)
}

#[test]
fn a_real_environment_is_listed_without_its_graders_code() {
    let listed = scenario(&real(), "list");
    let words = listed.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let count =
        r#"my-shop:count Count up to integer required by any default null word any default "done""#;
    assert_eq!(words, format!("env {count} my-shop:unsure Scenario: unsure"), "{listed:?}");
}

#[test]
fn a_solver_has_its_tools_and_never_the_submission_or_the_grader() {
    let home = real();
    let solver = r#"
        if input.prompt == "99" { try_tool("env.crash", #{}); return "done"; }
        for name in ["env._hud_submit", "env.resources.read", "env.resources.list", "scenario.grade"] {
            let error = try_tool(name, #{ uri: "my-shop:count", scenario: "count", answer: "done" }).error;
            if error.kind !in ["denied", "unknown_tool"] { throw name; }
        }
        tool("env.add", #{ amount: parse_int(input.prompt) }); "done""#;
    home.write("solver.rhai", solver);
    let cases = [
        json!({ "to": 5, "by": [1, 2] }),
        json!({ "to": 2, "word": "other" }),
        json!({ "args": { "to": 2 }, "answer": "done" }),
        json!({ "to": -1 }),
        json!({ "to": 99 }),
    ];
    let line = "my-shop:count --solver solver.rhai --solver-allow * --timeout 5m";
    let (results, grades) = grades(&home, line, &cases);
    assert_eq!(grades[..3], ["0.75", "0.5", "0.25"]);
    assert!(grades[3].starts_with("set-up failed"), "{grades:?}");
    assert!(grades[4].starts_with("submission failed") && grades[4].contains("episode is lost"));

    let run = results["cases"][0]["run_id"].as_str().unwrap();
    let calls = home.strategy(&["show", run, "--json"]).json()["calls"].take();
    let tools: Vec<_> = calls.as_array().unwrap().iter().map(|call| &call["tool"]).collect();
    assert_eq!(tools, ["scenario.setup", "scenario.ask", "scenario.submit", "scenario.grade"]);
    assert_eq!(home.strategy(&["replay", run]).code, Some(0));
}

#[test]
fn a_second_name_for_the_environment_does_not_reach_its_grader_either() {
    let home = quiz(DOUBLE);
    let other = own_server(&home);
    let servers = json!({ "env": real_server(), "twin": real_server(), "other": other });
    home.write("servers.json", json!({ "mcpServers": servers }).to_string());
    let solver = r#"
        for name in ["twin._hud_submit", "twin.resources.read", "twin.resources.list"] {
            if try_tool(name, #{}).error.kind != "denied" { throw name; }
        }
        tool("twin.add", #{ amount: 1 }); tool("other.resources.list", #{}); "done""#;
    home.write("solver.rhai", solver);
    let line = "count --solver solver.rhai --solver-allow * --timeout 5m";
    assert_eq!(grades(&home, line, &[json!({ "to": 0 })]).1, ["0.75"]);
}

#[test]
fn a_real_environments_nan_is_no_reward() {
    let ran = scenario(&real(), "run unsure --answer x --timeout 5m");
    assert_eq!((ran.code, &*ran.stdout), (Some(1), ""), "{ran:?}");
    assert!(ran.stderr.contains("grading failed: the server gave no number"), "{ran:?}");
}

#[test]
fn our_own_server_is_such_an_environment() {
    let home = quiz(DOUBLE);
    let server = own_server(&home);
    let home = with_server(home, server);
    let unknown = scenario(&home, "run quiz:triple");
    assert_refused(&home, &unknown, "it has quiz:double");
    assert_refused(&home, &scenario(&home, r#"run double --args {"m":1}"#), "wrong arguments");

    assert_eq!(scenario(&home, r#"run quiz:double --args {"n":4} --answer 8"#).stdout, "1\n");
    home.write("solver.rhai", "parse_int(input.prompt) * 2");
    assert_eq!(scenario(&home, "run quiz:double --solver solver.rhai").stdout, "1\n");
    let waiting = scenario(&home, "run quiz:double");
    assert_eq!((waiting.code, &*waiting.stdout), (Some(4), "2\n"));
    assert!(!waiting.stderr.contains("--resume"), "{waiting:?}");
    let planned = scenario(&home, "run quiz:double --answer 4 --mode plan");
    assert!(planned.code == Some(1) && planned.stderr.contains("set-up failed"), "{planned:?}");
}

#[test]
fn a_server_that_breaks_or_dies_gives_an_error_that_names_the_step_and_the_next_case_is_graded() {
    let grade = |text: &str| json!({ "result": { "contents": [{ "text": text }] } });
    let mut faults = vec![
        ("prompts/get", json!({ "result": { "messages": [] } })),
        ("tools/call", json!({ "result": { "isError": true, "content": [] } })),
    ];
    for text in ["{}", "1", "[1]", r#"{"reward":"1"}"#, r#"{"reward":true}"#, r#"{"reward":1e999}"#]
    {
        faults.push(("resources/read", grade(text)));
    }
    faults.push(("resources/read", grade(r#"{"reward":0,"isError":true}"#)));
    for method in ["prompts/get", "tools/call", "resources/read"] {
        let error = json!({ "error": { "code": 1, "message": "no" } });
        faults.extend(
            [json!("die"), json!({}), json!({ "result": 1 }), error].map(|how| (method, how)),
        );
    }
    let mut cases: Vec<_> =
        faults.iter().map(|(at, how)| json!({ "at": at, "how": how })).collect();
    cases.push(json!({}));
    let (results, grades) = grades(&broken(), "odd:one --answer x", &cases);
    for ((method, how), grade) in faults.iter().zip(&grades) {
        let step = match *method {
            "prompts/get" => "set-up",
            "tools/call" => "submission",
            _ => "grading",
        };
        assert!(grade.starts_with(&format!("{step} failed: ")), "{method} {how}: {grade}");
    }
    assert_eq!((&results["graded"], grades.last().unwrap().as_str()), (&json!(1), "1.0"));
}

#[tokio::test]
async fn a_step_that_is_never_answered_is_named() {
    let home = broken();
    given_time(async |time| {
        let line = format!("odd:one --answer x --timeout {}ms", time.as_millis());
        let (_, grades) = grades(&home, &line, &[json!({ "at": "resources/read", "how": "hang" })]);
        grades[0].ends_with("while it waited for `scenario.grade`").then_some(())
    })
    .await;
}

#[test]
fn an_unknown_server_is_refused_with_those_that_there_are() {
    let home = broken();
    let ran = home.strategy(&["scenario", "list", "--mcp", "servers.json", "--remote", "other"]);
    assert_refused(&home, &ran, "there are env");
}
