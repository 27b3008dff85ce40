//! Policy files.

use serde_json::json;
use strategy_runtime::Policy;

use crate::cli::{effects, exits, home_with};
use crate::support::Home;

#[test]
fn a_file_covers_the_flags_with_paths_relative_to_itself() {
    let home = home_with(
        r#"write_file("/out/b", read_file("data/a"));
        [input, tool("m.echo", #{ n: 1 }), try_tool("m.write").error.kind]"#,
    );
    home.write("conf/data/a", "copied");
    home.write("conf/out/.keep", "");
    let policy = r#"
        mcp = "../mcp.json"
        dir = ["data"]
        dir_rw = ["out::/out"]
        seed = 7
        input = { day = 2026-01-02 }
        [limits]
        timeout = "1m"
        max_calls = 5
        fuel = 1e10
        memory = "none"
        [tools]
        allow = ["m.*"]
        deny = ["m.write"]"#;
    home.write("conf/p.toml", policy);
    let report = exits(&home, 0, "run a.rhai --policy conf/p.toml --json").json();
    assert_eq!(report["output"], json!([{ "day": "2026-01-02" }, { "n": 1 }, "denied"]));
    assert_eq!(std::fs::read(home.path("conf/out/b")).unwrap(), b"copied");
    let limits = ["timeout_ms", "max_calls", "fuel", "memory"].map(|name| &report["limits"][name]);
    assert_eq!(json!([report["seed"], limits]), json!([7, [6e4, 5, 10_000_000_000_u64, null]]));
}

#[test]
fn flags_win_over_the_file_but_cannot_undo_a_denial() {
    let home = home_with(
        r#"[input, read_file("/d/f"), try_tool("m.write", #{}).keys(), try_tool("m.echo").keys()]"#,
    );
    home.write("old/f", "old");
    home.write("new/f", "new");
    let policy = "mode = 'plan'\nseed = 1\ninput = 1\nmcp = ['mcp.json']\ndir_rw = 'old::/d'\n\
        limits.max_calls = 0\ntools.deny = ['m.echo']";
    home.write("p.toml", policy);
    let flags =
        "--mode auto --seed 2 --input 2 --mcp mcp.json --dir new::/d/ --max-calls 9 --allow m.*";
    let report = exits(&home, 0, &format!("run a.rhai {flags} --policy p.toml --json")).json();
    assert_eq!(
        json!([report["seed"], report["output"]]),
        json!([2, [2, "new", ["ok"], ["error"]]])
    );
}

#[test]
fn rules_set_a_quota_a_timeout_a_schema_and_an_effect() {
    let home = home_with(
        r#"[["m.write", #{ to: "eve" }], ["m.write", #{ to: "ann" }], ["m.write", #{ to: "ann" }],
            ["m.sleep", #{ ms: 20000 }], ["m.echo", #{}]]
        .map(|pair| try_tool(pair[0], pair[1]).error?.kind)"#,
    );
    let policy = r#"
        mode = "plan"
        mcp = "mcp.json"
        [tools]
        allow = "m.*"
        [tools.rules."m.write"]
        effect = "read"
        max_calls = 1
        idempotency_key = "to"
        schema = { properties.to.const = "ann" }
        [tools.rules."m.sl*"]
        effect = "read"
        timeout = "500ms"
        schema = '{"required": ["ms"]}'"#;
    home.write("p.toml", policy);
    let kinds = exits(&home, 0, "run a.rhai --policy p.toml").json();
    assert_eq!(kinds, json!(["denied", null, "denied", "timeout", "denied"]));
    assert_eq!(effects(&home), [json!({ "to": "ann" })]);
}

#[test]
fn a_mistake_is_refused_with_its_line_and_remedy() {
    let home = Home::new();
    for (policy, line, said) in [
        ("\nmdoe = 'ask'", 2, "`mdoe`: there is no such key (did you mean `mode`?)"),
        ("[limits]\n\ntimout = 1", 3, "did you mean `timeout`?"),
        ("[limits]\nmax-calls = 1", 2, "did you mean `max_calls`?"),
        ("[limits]\nmemory = 'lots'", 2, "`limits.memory`: `lots` is not a size"),
        ("[limits]\nfuel = inf", 2, "write \"none\""),
        ("[limits]\nmode = 'plan'", 2, "before any [heading]"),
        ("deny = ['a']", 1, "put it under [tools]"),
        ("mode = 'Plan'", 1, "did you mean `plan`?"),
        ("[tools]\ndeny = [\n  'a',\n  1,\n]", 4, "`tools.deny[1]`: it must be a string"),
        ("[tools]\ndeny = 'a.x, a.y'", 2, "one pattern"),
        ("[tools.rules.git.log]\nmax_calls = 1", 1, "[tools.rules.\"git.log\"]"),
        ("[tools.rules.a]\nefect = 'read'", 2, "did you mean `effect`?"),
        ("[tools.rules.a]\nschema = { type = 'text' }", 2, "not a valid JSON Schema"),
        ("tools = 1", 1, "it must be a table"),
        ("mode = 'ask'\nmode = 'auto'", 2, "not valid TOML"),
        ("mode = “ask”", 1, "curly quotes"),
        ("mode\u{A0}= 'ask'", 1, "U+00A0"),
        ("```toml\nmode = 'ask'\n```", 1, "code fence"),
        ("{\"mcpServers\": {}}", 1, "looks like JSON"),
    ] {
        let path = home.write("p.toml", policy);
        let error = Policy::from_file(&path).unwrap_err();
        assert!(error.to_string().contains(said), "{policy}: {error}");
        assert_eq!((error.file(), error.diagnostic().line), (Some(&*path), Some(line)), "{policy}");
    }
}

#[test]
fn a_mistake_in_a_key_for_the_command_line_is_refused_by_the_command() {
    let home = home_with("1");
    for (policy, place, said) in [
        ("seed = -1", "p.toml:1:", "whole number"),
        ("input = 1\ninput_file = 'a'", "p.toml:2:", "keep one"),
    ] {
        Policy::from_file(home.write("p.toml", policy)).unwrap();
        let stderr = exits(&home, 2, "run a.rhai --policy p.toml").stderr;
        assert!(stderr.contains(place) && stderr.contains(said), "{stderr}");
    }
}

#[test]
fn an_empty_file_is_not_taken_for_a_policy_that_denies_nothing() {
    let home = home_with("1");
    home.write("p.toml", "\n");
    assert!(exits(&home, 2, "run a.rhai --allow * --policy p.toml").stderr.contains("is empty"));
}

#[test]
fn a_dry_run_in_the_file_is_obeyed_or_refused_and_never_passed_over() {
    let home = home_with(r#"tool("m.write", #{})"#);
    let path = home.write("p.toml", "dry_run = true\nmcp = 'mcp.json'\ntools.allow = '*'");
    exits(&home, 0, "run a.rhai --policy p.toml");
    exits(&home, 3, "run a.rhai --max-calls 0");
    assert!(
        exits(&home, 2, "resume last --max-calls 9 --policy p.toml").stderr.contains("dry_run")
    );
    assert!(Policy::from_file(path).unwrap_err().to_string().contains("dry_run"));
    assert!(effects(&home).is_empty());
}

#[test]
fn no_policy_is_picked_up_unasked() {
    let home = home_with(r#"tool("m.write", #{})"#);
    for name in ["policy.toml", "strategy.toml", "a.toml"] {
        home.write(name, "mcp = 'mcp.json'\ntools.allow = '*'");
    }
    exits(&home, 1, "run a.rhai");
    assert!(effects(&home).is_empty());
}

#[test]
fn no_grant_reaches_the_policy_file() {
    let home = home_with(r#"read_file("/d/p.toml")"#);
    home.write("conf/p.toml", "dir = '.::/d' # hunter2");
    let ran = home.strategy(&["run", "a.rhai", "--policy", "conf/p.toml"]);
    assert!(ran.code != Some(0) && !ran.stdout.contains("hunter2"), "{ran:?}");
    assert!(exits(&home, 0, "run a.rhai --dir conf::/d").stdout.contains("hunter2"));
}

#[test]
fn the_manuals_example_loads() {
    let manual = include_str!("../../../docs/reference/policy.md");
    let example = manual.split_once("```toml").unwrap().1.split_once("```").unwrap().0;
    let home = Home::new();
    let policy = Policy::from_file(home.write("p.toml", example));
    assert_eq!(policy.unwrap().limits.max_calls, 500.into());
}
