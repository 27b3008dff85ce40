//! Scenarios: the environment file, episodes, solvers and cases.

mod cases;
mod environment;
mod episodes;
mod remote;
mod solver;

use strategy_runtime::scenario::{Environment, Scenario};

use crate::support::{Home, Ran};

const ENV: &str = r#"name = "quiz"
[scenarios.double]
strategy = "double.rhai"
args.n = { type = "integer", default = 2 }
"#;

const DOUBLE: &str = r#"
let answer = tool("scenario.ask", #{ prompt: `${input.n}` });
if `${answer}` == `${2 * input.n}` { 1.0 } else { 0.0 }"#;

/// A home with the environment `quiz/env.toml`, whose scenario `double` is `script`.
fn quiz(script: &str) -> Home {
    let home = Home::new();
    home.write("quiz/env.toml", ENV);
    home.write("quiz/double.rhai", script);
    home
}

fn double(home: &Home) -> Scenario {
    Environment::from_file(home.path("quiz/env.toml")).unwrap().scenario("double").unwrap().clone()
}

fn run(home: &Home, flags: &[&str]) -> Ran {
    home.strategy(&[&["scenario", "run", "quiz/env.toml", "double"], flags].concat())
}

/// Runs with `script` as the solver, and `--json`.
fn solve(home: &Home, script: &str, flags: &[&str]) -> Ran {
    home.write("solver.rhai", script);
    run(home, &[&["--solver", "solver.rhai", "--json"], flags].concat())
}

#[track_caller]
fn assert_refused(home: &Home, ran: &Ran, cause: &str) {
    assert_eq!(ran.code, Some(2), "{ran:?}");
    assert!(ran.stdout.contains(cause) || ran.stderr.contains(cause), "{cause}: {ran:?}");
    assert!(!home.store().path().join("runs").exists(), "something ran: {ran:?}");
}

/// What the command printed, without the ids of runs.
fn screen(ran: &Ran) -> String {
    let text = format!("{}--- stderr\n{}", ran.stdout, ran.stderr);
    let is_id = |word: &&str| word.len() == 26 && word.starts_with('0');
    let ids = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_id);
    ids.fold(text.clone(), |text, id| text.replace(id, "RUN"))
}
