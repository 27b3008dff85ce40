//! Everything in strategies/ does what it says.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::{Outcome, Policy, Report, Strategy, Tool, ToolError, ToolErrorKind, Tools};

use crate::support::{Home, Ran, guests, limited, runtime, servers};

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("strategies").join(name)
}

fn load(path: PathBuf) -> Strategy {
    Strategy::from_file(path).unwrap()
}

#[track_caller]
fn output(report: &Report) -> &Value {
    assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
    assert_eq!(report.warnings, []);
    &report.output
}

#[track_caller]
fn succeed(command: &mut Command) {
    let ran = Ran::from(command.output().expect("scripts/test installs what is missing"));
    assert_eq!(ran.code, Some(0), "{ran:?}");
}

#[test]
fn every_example_is_tested_here_and_listed_in_the_readme() {
    let readme = fs::read_to_string(example("README.md")).unwrap();
    for entry in fs::read_dir(example("")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name != "README.md" && !name.starts_with('.') {
            let used = format!("example({name:?})");
            // The guides' test runs the tour, and Go's toolchain is fetched only for a release.
            let tested = name == "tour"
                || include_str!("examples.rs").contains(&used)
                || include_str!("../outside/go").contains(&format!("strategies/{name}"));
            assert!(tested, "no test uses {name}");
            assert!(readme.contains(&format!("[{name}")), "the README does not list {name}");
        }
    }
}

#[tokio::test]
async fn hello_greets_with_or_without_a_name() {
    for hello in [example("hello.rhai"), example("hello.py")].map(load) {
        assert_eq!(output(&runtime().run(&hello).await.unwrap())["greeting"], "Hello, world!");
        let named = runtime().run(&hello).input(json!({ "name": "Ada" })).await.unwrap();
        assert_eq!(output(&named)["greeting"], "Hello, Ada!");
    }
}

#[tokio::test]
async fn fan_out_calls_concurrently_and_keeps_failures_apart() {
    for fan_out in [example("fan_out.rhai"), example("fan_out.py"), example("fan_out.ts")].map(load)
    {
        assert_eq!(output(&runtime().run(&fan_out).await.unwrap())["found"][7], json!({ "id": 8 }));

        // No call answers until all three are in flight.
        static ALL_THREE: LazyLock<tokio::sync::Barrier> =
            LazyLock::new(|| tokio::sync::Barrier::new(3));
        let find = Tool::new("db.find", |args: Value| async move {
            ALL_THREE.wait().await;
            if args["id"] == 2 { Err(ToolError::failed("gone")) } else { Ok(args["id"].clone()) }
        });
        let run = runtime().run(&fan_out).input(json!({ "tool": "db.find", "ids": [1, 2, 3] }));
        let report = run.tools(Tools::new().with(find)).policy(Policy::new().allow("db.*")).await;
        let expected = json!({ "found": [1, 3], "failed": [{ "id": 2, "kind": "failed" }] });
        assert_eq!(output(&report.unwrap()), &expected);
    }
}

#[tokio::test]
async fn the_runaway_is_stopped_and_keeps_its_event() {
    for runaway in [example("runaway.rhai"), example("runaway.py")].map(load) {
        let run = runtime().run(&runaway);
        let report = run.policy(limited(&[("fuel", "100M")])).await.unwrap();
        assert_eq!((report.outcome, report.stdout.as_str()), (Outcome::OutOfFuel, ""));
        assert_eq!(report.events[0].name, "started");
    }
}

fn chaos_twins() -> &'static [Strategy; 3] {
    static TWINS: LazyLock<[Strategy; 3]> = LazyLock::new(|| {
        let module = guests::build(&Home::new(), example("chaos_target").to_str().unwrap());
        assert!(module.ends_with("chaos_target.wasm"), "{}", module.display());
        [load(module), load(example("chaos_target.rhai")), load(example("chaos_target.py"))]
    });
    &TWINS
}

/// Runs `twin` against a tool that gives `replies` first, and echoes after that.
async fn ask_after(twin: &Strategy, replies: Vec<Result<Value, ToolError>>) -> Report {
    let replies = Mutex::new(replies.into_iter());
    let flaky = Tool::new("flaky.echo", move |args: Value| {
        std::future::ready(replies.lock().unwrap().next().unwrap_or(Ok(args)))
    });
    let run = runtime().run(twin).input(json!({ "tool": "flaky.echo" }));
    run.tools(Tools::new().with(flaky)).policy(Policy::new().allow("flaky.*")).await.unwrap()
}

fn busy(wait: Duration) -> Result<Value, ToolError> {
    Err(ToolError::new(ToolErrorKind::RateLimited, "busy").retry_after(wait))
}

#[tokio::test]
async fn the_chaos_targets_need_no_flags_and_outlast_faults() {
    for twin in chaos_twins() {
        let calm = runtime().run(twin).await.unwrap();
        assert_eq!(output(&calm), &json!({ "answer": "Is anyone there?" }));

        let garbled = Ok(json!({ "question": 7 }));
        let faults =
            vec![busy(Duration::from_secs(1)), garbled, Ok(json!("junk")), Ok(json!(null))];
        let bumpy = ask_after(twin, faults).await;
        assert_eq!(output(&bumpy), &calm.output);
        assert_eq!(bumpy.metrics["attempts"], 5.into());
        // Sleeps never end early: the wait that was asked for, then 100, 200 and 400 ms.
        assert!(bumpy.usage.wall_ms >= 1700.0, "{}", bumpy.usage.wall_ms);
    }
}

#[tokio::test]
async fn the_chaos_targets_give_up_loudly() {
    for twin in chaos_twins() {
        for (replies, calls, saying) in [
            (vec![Ok(json!({ "question": "Who?" })); 5], 5, "attempt 5: the answer was wrong"),
            (vec![busy(Duration::from_secs(3600))], 1, "attempt 1: busy"),
            (vec![Err(ToolError::new(ToolErrorKind::InvalidArgs, "no good"))], 1, "no good"),
        ] {
            let report = ask_after(twin, replies).await;
            assert_eq!((report.outcome, report.calls.len()), (Outcome::Failed, calls));
            let message = report.error.unwrap().message;
            assert!(message.contains(saying), "{message}");
        }
    }
}

#[test]
fn the_rust_chaos_target_passes_its_native_tests() {
    assert!(guests::cargo(&example("chaos_target"), &["test", "--locked"]).contains("3 passed"));
}

#[tokio::test]
async fn the_c_example_calls_a_tool_and_fails_when_that_is_denied() {
    let home = Home::new();
    let mut clang = Command::new("clang");
    clang.args(["--target=wasm32-wasi", "-O2", "-Wall", "-Wextra", "-Werror", "-Iguest-sdk/c"]);
    succeed(clang.arg(example("count_bytes.c")).arg("-o").arg(home.path("c.wasm")));
    let count_bytes = load(home.path("c.wasm"));

    let report = runtime().run(&count_bytes).input(json!([1, 2, 3])).await.unwrap();
    assert_eq!(output(&report), &json!({ "bytes": 7 }));
    assert_eq!(report.metrics["bytes"], 7.into());

    let denied = runtime().run(&count_bytes).policy(Policy::new().deny("report.*")).await.unwrap();
    assert_eq!(denied.outcome, Outcome::Failed);
    assert!(denied.error.unwrap().message.contains("denied"));
}

/// Makes the folder `project` a repository with three commits by two authors.
fn commit_history(home: &Home) {
    home.write("project/docs/untracked.txt", "");
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(home.path("project")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        succeed(git.args(["-c", "user.email=dev@example.com"]).args(args));
    };
    git(&["init", "--initial-branch=trunk"]);
    for (author, message) in
        [("Ada", "Start"), ("Zoë", "Pick\n\nCommit: abc"), ("Zoë", "Use a|b <img>")]
    {
        git(&["-c", &format!("user.name={author}"), "commit", "--allow-empty", "-m", message]);
    }
}

/// Runs the report from the folder `from` with no input, and checks it against `commit_history`.
#[track_caller]
fn assert_reports(home: &Home, from: &str, config: &Path) {
    let twins = [example("repo_report.rhai"), example("repo_report.py")];
    let [rhai, python] = twins.map(|script| report_of(&script, home, from, config));
    assert_eq!(rhai, python);
}

#[track_caller]
fn report_of(script: &Path, home: &Home, from: &str, config: &Path) -> String {
    let out = home.path(from).join("out");
    let mut path = servers::real("git").parent().unwrap().as_os_str().to_owned();
    path.push(format!(":{}", std::env::var("PATH").unwrap()));

    let mut run = home.command(["run", "--json", "--allow", "git.*", "--dir-rw", "out::/out"]);
    run.arg(script).arg("--mcp").arg(config).args(["--timeout", "120s"]);
    let report =
        Ran::from(run.current_dir(home.path(from)).env("PATH", path).output().unwrap()).json();
    let expected = json!({
        "report": "/out/report.md", "commits": 3, "authors": { "Ada": 1, "Zoë": 2 }, "branches": ["trunk"],
    });
    assert_eq!((&report["output"], &report["warnings"]), (&expected, &json!([])), "{report:#}");

    let markdown = fs::read_to_string(out.join("report.md")).unwrap();
    for part in ["| Zoë | 2 |\n| Ada | 1 |", r"| Use a\|b \<img\> |", "- trunk", "docs/"] {
        assert!(markdown.contains(part), "no {part:?} in {markdown}");
    }
    fs::remove_dir_all(out).unwrap();
    markdown
}

#[test]
fn repo_report_works_with_the_sample_servers_file() {
    let home = Home::new();
    commit_history(&home);
    assert_reports(&home, "project", &example("servers.json"));
}

#[test]
fn repo_report_finds_the_servers_repository_from_outside_it_and_from_below_its_root() {
    let home = Home::new();
    commit_history(&home);
    let git =
        json!({ "command": "mcp-server-git", "args": ["--repository", home.path("project")] });
    let config = home.write("servers.json", json!({ "mcpServers": { "git": git } }).to_string());
    assert_reports(&home, "", &config);
    assert_reports(&home, "project/docs", &config);
}

#[test]
fn the_shop_scenario_catches_its_solver_out_on_the_late_return() {
    let home = Home::new();
    let mut command = home.command(["scenario", "run", "env.toml", "refund", "--json"]);
    command
        .args(["--cases", "cases.jsonl", "--solver", "solver.rhai"])
        .current_dir(example("shop"));
    let ran = Ran::from(command.output().unwrap());
    let results = ran.json();
    let cases = results["cases"].as_array().unwrap().iter();
    let graded: Value = cases.map(|case| json!([case["answer"], case["reward"]])).collect();
    assert_eq!(graded, json!([[4500, 1.0], [1999, 1.0], [8000, 0.0], [9000, 1.0]]));
    assert_eq!((ran.code, &results["mean_reward"]), (Some(0), &json!(0.75)));
}

#[test]
fn the_python_solver_remembers_the_deadline() {
    let home = Home::new();
    let mut command = home.command(["scenario", "run", "env.toml", "refund", "--json"]);
    command.args(["--cases", "cases.jsonl", "--solver", "solver.py"]).current_dir(example("shop"));
    assert_eq!(Ran::from(command.output().unwrap()).json()["mean_reward"], 1.0);
}

#[test]
fn the_mission_shortens_its_route_until_the_validator_agrees() {
    let file = example("mission").join("mission.toml");
    let ran = Home::new().strategy(&["mission", "run", file.to_str().unwrap(), "--json"]);
    let status = ran.json();
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_eq!(status["criteria"][0]["detail"], "the route is 38 km long");
    assert_eq!(status["attempts"][0]["criteria"][0]["status"], "unmet");
}

#[test]
fn the_planner_revises_a_child_that_fails_validation() {
    let file = example("planner").join("mission.toml");
    let args = ["mission", "run", file.to_str().unwrap(), "--allow", "mission.*", "--json"];
    let status = Home::new().strategy(&args).json();
    assert_eq!(status["status"], "completed", "{status}");
    assert_eq!(status["output"], json!({ "balance": 655, "version": 2 }));
    let reasons = [0, 1].map(|index| &status["children"][index]["reason"]);
    assert_eq!(reasons, ["attempt_budget", "criteria_met"]);
}
