//! `strategy mission`, from other processes, and its reports.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use super::{FAST, Lab, file, until};
use crate::support::{Home, Ran, browser, servers};

fn snapshot(name: &str, text: &str) {
    let filters = vec![
        (r"\b[0-9A-Z]{26}\b", "[id]"),
        (r"\b[0-9.]+ m?s( /| of)", "[time]$1"),
        (r"(fuel +)[0-9.]+[kM]?", "$1[fuel]"),
    ];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(name, text) });
}

#[test]
fn the_exit_status_and_the_json_say_how_it_ended() {
    let home = Home::new();
    home.write(
        "m.toml",
        file(
            r#"metric("p95", input.input)"#,
            &format!("input = 900\nbudget.attempts = 2{FAST}source = 'any'"),
        ),
    );
    for (flags, code, status, reason, attempts) in [
        (&["--input", "1"][..], 0, "completed", "criteria_met", 1),
        (&[], 1, "terminated", "attempt_budget", 2),
        (&["--ask", "report.*"], 4, "suspended", "waiting", 0),
    ] {
        let ran = home.strategy(&[&["mission", "run", "m.toml", "--json"], flags].concat());
        let shown = ran.json();
        assert_eq!(
            (ran.code, &shown["status"], &shown["reason"]),
            (Some(code), &json!(status), &json!(reason))
        );
        assert_eq!(
            (shown["attempts"].as_array().unwrap().len(), &shown["criteria"][0]["id"]),
            (attempts, &json!("fast"))
        );
        assert_eq!(home.strategy(&["mission", "status", "last", "--json"]).json(), shown);
    }
    let all = [
        &["mission", "status"][..],
        &["mission", "list"],
        &["mission", "run", "m.toml"],
        &["mission", "pause", "nothing"],
    ];
    let said: String = all
        .map(|args| home.strategy(args))
        .map(|ran| format!("{}{}\n", ran.stdout, ran.stderr))
        .concat();
    snapshot("mission_terminal", &said.replace(home.store().path().to_str().unwrap(), "[store]"));
}

#[tokio::test]
async fn pause_resume_and_abort_work_from_another_process() {
    let home = Home::new();
    home.write(
        "m.toml",
        file("sleep(0.05)", &format!("budget = {{ attempts = 9999, stagnation = 'none' }}{FAST}")),
    );
    let mission = |action: &str| home.strategy(&["mission", action, "last", "--json"]).json();
    let attempts = || mission("status")["attempts"].as_array().map_or(0, Vec::len);
    let mut before = 0;
    for (start, stop, code, reason) in [
        (["run", "m.toml"], "pause", 4, "pause_requested"),
        (["resume", "last"], "abort", 1, "aborted"),
    ] {
        let mut command = home.command(["mission", start[0], start[1]]);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        until(|| attempts() > before).await;
        assert_eq!(mission("status")["status"], "running");
        assert_eq!(mission(stop)["reason"], reason);
        assert_eq!(child.wait().unwrap().code(), Some(code));
        before = attempts();
    }
    assert_eq!(mission("resume")["error"]["kind"], "invalid");
}

#[tokio::test]
async fn a_planner_killed_again_and_again_repeats_no_effect() {
    let home = Home::new();
    let effects = home.write("effects.jsonl", "");
    let server = servers::mock(&["--effects", effects.to_str().unwrap()]);
    home.write("mcp.json", json!({ "mcpServers": { "mock": server } }).to_string());
    let script = r#"try_tool("mock.write", #{ ms: input.attempt });
        tool("mission.await", tool("mission.spawn", #{ objective: "x", input: 100 + input.attempt,
            script: `try_tool("mock.write", #{ ms: input.input })`, budget: #{ attempts: 1 },
            criteria: [#{ id: "p", kind: "predicate", script: "true" }] }));
        metric("p95", 262 - input.attempt)"#;
    home.write("m.toml", file(script, &format!("budget.attempts = 24{FAST}source = 'any'")));
    let flags = ["--mcp", "mcp.json", "--allow", "*", "--json"];
    let command = |words: &[&str]| home.command([&["mission"], words, &flags].concat());
    let logged = || fs::read_to_string(&effects).unwrap().lines().count();

    let mut words = &["run", "m.toml"][..];
    for delay in [0, 150, 3, 8, 110, 20, 1, 40] {
        let before = logged();
        let mut child = command(words).stdout(Stdio::null()).spawn().unwrap();
        until(|| logged() > before).await;
        tokio::time::sleep(Duration::from_millis(delay)).await;
        child.kill().unwrap();
        child.wait().unwrap();
        words = &["resume", "last", "--fail-unknown"];
        if logged() > 18 {
            break;
        }
    }
    let status = Ran::from(command(words).output().unwrap()).json();
    assert_eq!((&status["status"], &status["used"]["attempts"]), (&json!("completed"), &json!(24)));
    let log = fs::read_to_string(&effects).unwrap();
    let effect = |line| serde_json::from_str::<Value>(line).unwrap()["args"].to_string();
    let distinct: std::collections::BTreeSet<_> = log.lines().map(effect).collect();
    // A kill between a write's intent and its sending loses that write, and is allowed to.
    assert!(distinct.len() == logged() && distinct.len() >= 16, "{log}");
}

#[tokio::test]
async fn the_reports_plot_each_metric_and_keep_hostile_text_as_text() {
    let lab = Lab::new();
    let script = r#"if input.attempt == 3 { throw "<img src=x onerror=alert(1)> [a](b) | \x1b[2J"; }
        let p95 = [910, 640, 0, 705, 380, 301, 240][input.attempt - 1];
        tool("lab.say", #{ metrics: #{ p95: p95, error_rate: 0.04 / input.attempt } });
        metric("<b>pool</b>", input.attempt * 4); #{ pool: input.attempt * 4 }"#;
    let optional =
        "[[criteria]]\nid = 'paged'\nkind = 'event'\nevent_name = 'paged'\nrequired = false";
    let status = lab.run(script, &format!("{FAST}{optional}")).await;
    snapshot("mission_markdown", &status.to_markdown());

    assert_eq!(lab.home.strategy(&["mission", "status", "--html", "r.html"]).code, Some(0));
    let dom = browser::dom(&lab.home.path("r.html"));
    assert_eq!((dom.matches("<polyline").count(), dom.matches("<circle").count()), (3, 18));
    assert!(dom.contains("&lt;img src=x") && !dom.contains("<img") && !dom.contains("<b>pool"));
    browser::screenshot(&lab.home.path("r.html"), "mission", false);
}

#[test]
fn a_dry_run_does_not_read_as_a_real_completion() {
    let home = Home::new();
    home.write("m.toml", file(r#"metric("p95", 1)"#, &format!("{FAST}source = 'any'")));
    let ran = home.strategy(&["mission", "run", "m.toml", "--dry-run"]);
    assert!(ran.stderr.contains("DRY RUN completed"), "{ran:?}");
    let shown = home.strategy(&["mission", "status", "--json"]).json();
    assert!(shown["warning"].as_str().unwrap().starts_with("DRY RUN"));
    assert_eq!(home.strategy(&["mission", "run", "m.toml", "--json"]).json().get("warning"), None);
}

#[test]
fn two_reports_on_stdout_are_refused_before_anything_runs() {
    let home = Home::new();
    home.write("m.toml", super::file("1", super::FAST));
    for other in ["--json", "--markdown"] {
        let ran = home.strategy(&["mission", "run", "m.toml", "--html", "-", other]);
        assert!(ran.code == Some(2) && format!("{ran:?}").contains("only one report"), "{ran:?}");
    }
    assert!(home.store().find("last").is_err());
}

#[test]
fn an_attempt_that_ended_with_no_error_gives_a_lesson_with_no_cause() {
    let home = Home::new();
    home.write("m.toml", file(r#"tool("echo")"#, FAST));
    assert_eq!(home.strategy(&["mission", "run", "m.toml", "--ask", "echo"]).code, Some(4));
    let lessons = home.strategy(&["mission", "abort", "last", "--json"]).json()["lessons"].clone();
    assert_eq!(lessons[1], "1 of 1 attempts ended as suspended.", "{lessons}");
}

#[test]
fn an_approval_points_to_the_mission_that_waits_and_not_to_its_run() {
    let planner = r#"tool("mission.await", tool("mission.spawn", #{ objective: "x",
        script: `tool("echo")`, criteria: [#{ id: "ok", kind: "predicate", script: "true" }] }))"#;
    for script in [r#"tool("echo")"#, planner] {
        let home = Home::new();
        home.write("m.toml", file(script, FAST));
        let run = ["mission", "run", "m.toml", "--allow", "mission.*", "--ask", "echo", "--json"];
        let status = home.strategy(&run).json();
        let [id, waiting] = [&status["mission_id"], &status["waiting"][0]["run_id"]];
        let shown = home.strategy(&["show", waiting.as_str().unwrap()]);
        let then = format!("then: strategy mission resume {}", id.as_str().unwrap());
        assert!(shown.stdout.contains(&then), "{shown:?}");
        let approved = home.strategy(&["approve", waiting.as_str().unwrap()]);
        let next = format!("next: strategy mission resume {},", id.as_str().unwrap());
        assert!(approved.stderr.contains(&next), "{approved:?}");
        let alone = home.strategy(&["resume", waiting.as_str().unwrap()]);
        assert!(alone.code == Some(2) && alone.stderr.contains(id.as_str().unwrap()), "{alone:?}");

        home.strategy(&["mission", "abort", "last"]);
        for command in ["show", "approve", "resume"] {
            let Ran { stdout, stderr, .. } = home.strategy(&[command, waiting.as_str().unwrap()]);
            let said = format!("{stdout}{stderr}");
            assert!(said.contains("has finished") && !said.contains("mission resume"), "{said}");
        }
    }
}
