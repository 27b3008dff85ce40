//! `tools`, `doctor`, `primer` and `completions`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{exits, home_with, words};
use crate::support::servers::mock;
use crate::support::{Home, Ran};

#[test]
fn tools_lists_what_the_policy_allows_with_effects() {
    let home = home_with("");
    let flags = "--mcp mcp.json --allow m.sleep --allow m.write --trust m --deny report.event";
    assert_snapshot!(exits(&home, 0, &format!("tools {flags} --mode ask")).stdout);
    assert_snapshot!(exits(&home, 0, &format!("tools {flags} --mode ask --markdown")).stdout);

    let listed = exits(&home, 0, &format!("tools {flags} --mode plan --json")).json();
    let names: Vec<_> = listed["tools"].as_array().unwrap().iter().map(|t| &t["name"]).collect();
    assert_eq!(names, ["echo", "m.sleep", "report.metric"]);
    assert!(exits(&home, 0, "tools --mcp mcp.json").stderr.contains("--allow 'm.*'"));
}

#[test]
fn a_servers_text_is_inert_in_every_listing() {
    let home = Home::new();
    let schemas = json!({ "x": { "properties": { "\u{1b}[2J\u{202e}": {} } } }).to_string();
    home.write(
        "mcp.json",
        json!({ "mcpServers": { "m": mock(&["--schemas", &schemas]) } }).to_string(),
    );
    for form in ["", "--json", "--markdown"] {
        let shown = exits(&home, 0, &format!("tools --mcp mcp.json --allow m.x {form}")).stdout;
        assert!(shown.contains("[2J") && !shown.contains(['\x1b', '\u{202e}']), "{shown}");
    }
}

pub fn probe<'a>(found: &'a Value, name: &str) -> (&'a str, &'a str) {
    let probe = found["checks"].as_array().unwrap().iter().find(|p| p["name"] == name).unwrap();
    (probe["status"].as_str().unwrap(), probe["detail"].as_str().unwrap())
}

#[test]
fn doctor_tells_a_broken_server_from_a_good_one() {
    let home = home_with("");
    exits(&home, 0, "doctor --mcp mcp.json");
    let servers = json!({ "mcpServers": { "gone": { "command": "no-such-server" } } });
    home.write("more.json", servers.to_string());
    let flags = "--mcp mcp.json --mcp more.json --allow m.echo --allow gone.*";
    let found = exits(&home, 1, &format!("doctor {flags} --json")).json();
    assert_eq!(probe(&found, "sandbox"), ("ok", "runs Rhai, Python, JavaScript, TypeScript"));
    assert!(matches!(probe(&found, "server m"), ("ok", said) if said.ends_with("1 allowed")));
    let gone = probe(&found, "server gone");
    assert!(gone.0 == "degraded" && gone.1.contains("no-such-server"), "{gone:?}");
    assert!(exits(&home, 1, &format!("tools {flags}")).stderr.contains("unavailable: gone"));
}

#[test]
fn doctor_names_an_unwritable_store_and_a_missing_toolchain() {
    let home = home_with("");
    let mut doctor = home.command(words("doctor --json"));
    doctor.env("STRATEGY_HOME", home.path("a.rhai/store")).env("PATH", "").env_remove("RUSTC");
    let ran = Ran::from(doctor.output().unwrap());
    let found = ran.json();
    assert_eq!(ran.code, Some(1));
    assert!(matches!(probe(&found, "store"), ("degraded", said) if said.contains("STRATEGY_HOME")));
    assert_eq!((probe(&found, "wasm target").0, probe(&found, "cache").0), ("degraded", "ok"));
}

#[test]
fn the_primer_and_completions_are_printed() {
    let home = Home::new();
    assert_eq!(exits(&home, 0, "primer").stdout, include_str!("../../../docs/primers/rhai.md"));
    assert_eq!(exits(&home, 0, "primer --json").json()["text"], exits(&home, 0, "primer").stdout);
    for shell in ["bash", "zsh", "fish", "elvish", "PowerShell"] {
        assert!(exits(&home, 0, &format!("completions {shell}")).stdout.contains("retry-unknown"));
    }
}

#[test]
fn the_manual_has_every_flag_of_run() {
    let manual = include_str!("../../../docs/reference/cli.md");
    let help = exits(&Home::new(), 0, "run --help").stdout;
    let shared = help.split_once("Input:").unwrap().1;
    let flags: Vec<_> = shared.lines().filter_map(|line| line.strip_prefix("      --")).collect();
    assert!(flags.len() > 20, "{help}");
    for flag in flags.iter().map(|line| line.split(' ').next().unwrap()) {
        assert!(manual.contains(&format!("`--{flag}")), "docs/reference/cli.md lacks --{flag}");
    }
}

#[test]
fn the_manual_has_every_field_of_the_report_and_every_outcome() {
    let (_, from_report) =
        include_str!("../../../docs/reference/cli.md").split_once("## The report").unwrap();
    let (section, _) = from_report.split_once("\n## ").unwrap();
    let named: Vec<_> = section.split(|c: char| !c.is_ascii_lowercase() && c != '_').collect();

    let home = home_with(r#"event("e", 1); try_tool("echo"); tool("m.write")"#);
    let line = "run a.rhai --json --mcp mcp.json --ask m.* --inject tool_failure:tool=echo,nth=1";
    let report = exits(&home, 4, line).json();
    let lists = ["waiting", "events", "calls", "faults"].map(|list| &report[list][0]);
    for part in [&report, &report["usage"], &report["limits"]].into_iter().chain(lists) {
        for field in part.as_object().unwrap().keys() {
            assert!(named.contains(&field.as_str()), "docs/reference/cli.md lacks `{field}`");
        }
    }

    let refusal = exits(&home, 2, "runs --outcome ?").stderr;
    let (_, outcomes) = refusal.split_once("one of").unwrap();
    let outcomes: Vec<_> = outcomes.split('`').skip(1).step_by(2).collect();
    assert!(outcomes.contains(&"out_of_fuel"), "{refusal}");
    for outcome in outcomes {
        assert!(named.contains(&outcome), "docs/reference/cli.md lacks `{outcome}`");
    }
}
