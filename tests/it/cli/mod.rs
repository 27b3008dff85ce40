//! The `strategy` command, through its binary.

mod first_run;
mod inspect;
mod process;
mod records;
mod run;
mod saved;
mod terminal;

use serde_json::json;

use crate::support::{Home, Ran, servers};

/// Splits a command line at its spaces.
pub fn words(line: &str) -> Vec<&str> {
    line.split(' ').filter(|word| !word.is_empty()).collect()
}

/// A home with `a.rhai`, and with `mcp.json`, whose server `m` logs its writes to `effects`.
pub fn home_with(script: &str) -> Home {
    let home = Home::new();
    let effects = home.path("effects");
    let server = servers::mock(&["--effects", effects.to_str().unwrap()]);
    home.write("mcp.json", json!({ "mcpServers": { "m": server } }).to_string());
    home.write("a.rhai", script);
    home
}

/// The arguments of each write that the server has applied.
pub fn effects(home: &Home) -> Vec<serde_json::Value> {
    let log = std::fs::read_to_string(home.path("effects")).unwrap_or_default();
    let args = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["args"].take();
    log.lines().map(args).collect()
}

/// Runs `strategy LINE`, which must exit with `code`.
#[track_caller]
pub fn exits(home: &Home, code: i32, line: &str) -> Ran {
    let ran = home.strategy(&words(line));
    assert_eq!(ran.code, Some(code), "strategy {line}: {ran:?}");
    ran
}

/// Hides what differs from run to run in snapshots, for as long as the guard lives.
pub fn steady() -> impl Drop {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"\b[0-9A-Z]{26}\b", "RUN");
    settings.add_filter(r"(?m)^  (fuel|time|memory) +[^/\n]+/ ", "  $1 … / ");
    settings.add_filter(r"(?m)^  calls +", "  calls ");
    settings.bind_to_scope()
}
