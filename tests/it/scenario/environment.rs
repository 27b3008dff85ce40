//! The environment file, and a scenario's arguments.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{DOUBLE, ENV, assert_refused, double, quiz, run, screen};
use crate::support::{Ran, wat};

#[test]
fn a_wrong_file_is_refused_with_its_line_and_cause() {
    let with = |line: &str| format!("{ENV}{line}\n");
    for (text, line, cause) in [
        (ENV.replace("\"quiz\"", "quiz"), Some(1), "not valid TOML"),
        (ENV.replace("name = \"quiz\"", ""), None, "needs a `name`"),
        (ENV.replace("quiz", "my quiz"), Some(1), "a name is up to 64"),
        ("name = \"quiz\"".into(), None, "has no scenarios"),
        (ENV.replace("scenarios", "scenario"), Some(2), "did you mean `scenarios`?"),
        (ENV.replace("strategy = \"double.rhai\"", ""), Some(2), "needs a `strategy`"),
        (ENV.replace("double.rhai", "gone.rhai"), Some(3), "cannot read `gone.rhai`"),
        (ENV.replace("double.rhai", "."), Some(3), "is not a file"),
        (ENV.replace("double.rhai", "env.toml"), Some(3), ".wasm or .wat file"),
        (ENV.replace("integer", "int"), Some(4), "not a valid JSON Schema"),
        (ENV.replace("default", "defualt"), Some(4), "did you mean `default`?"),
        (ENV.replace("= 2", "= \"2\""), Some(4), "args.n.default"),
        (with("args.m = \"integer\""), Some(5), "each argument is a JSON Schema"),
        (with("args.m = { required = false }"), Some(5), "unless it has a `default`"),
        (with("required_env = [\"A=1\"]"), Some(5), "a variable's name alone"),
        (with("[scenarios.other]\nstrategy = 1"), Some(6), "must be a string"),
    ] {
        let home = quiz(DOUBLE);
        home.write("quiz/env.toml", text);
        let ran = run(&home, &["--answer", "4", "--json"]);
        assert_refused(&home, &ran, cause);
        let error = &ran.json()["error"];
        assert_eq!(
            (&error["file"], error["line"].as_u64()),
            (&json!("quiz/env.toml"), line),
            "{cause}"
        );
    }
}

#[test]
fn an_environment_file_grants_nothing() {
    for text in
        [format!("{ENV}allow = [\"*\"]"), format!("dir = \"/\"\n{ENV}"), format!("{ENV}[limits]")]
    {
        let home = quiz(DOUBLE);
        home.write("quiz/env.toml", text);
        assert_refused(&home, &run(&home, &[]), "grants nothing");
    }
}

#[test]
fn an_environment_reads_no_script_outside_its_folder() {
    let home = quiz(DOUBLE);
    let outside = home.write("private.rhai", DOUBLE);
    symlink(&outside, home.path("quiz/link.rhai")).unwrap();
    symlink("..", home.path("quiz/up")).unwrap();
    for path in ["../private.rhai", outside.to_str().unwrap(), "link.rhai", "up/private.rhai"] {
        home.write("quiz/env.toml", ENV.replace("double.rhai", path));
        assert_refused(&home, &run(&home, &[]), "outside the environment's folder");
    }
}

#[test]
fn a_required_variable_reaches_the_guest_only_by_env() {
    // It prints its whole environment.
    let imports = r#"(module
        (import "wasi_snapshot_preview1" "environ_get" (func $environ (param i32 i32) (result i32)))"#;
    let body = "(drop (call $environ (i32.const 16) (i32.const 100)))
        (i32.store (i32.const 0) (i32.const 100)) (i32.store (i32.const 4) (i32.const 64))
        (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))";
    let home = quiz(DOUBLE);
    home.write("quiz/env.wat", wat("", body).replace("(module", imports));
    home.write(
        "quiz/env.toml",
        ENV.replace("double.rhai", "env.wat") + "required_env = [\"QUIZ_KEY\"]",
    );
    assert_refused(&home, &run(&home, &[]), "not set: QUIZ_KEY");

    let mut exported = home.command(["scenario", "run", "quiz/env.toml", "double", "--json"]);
    let episode = Ran::from(exported.env("QUIZ_KEY", "hunter2").output().unwrap()).json();
    let journal = std::fs::read_to_string(episode["journal"].as_str().unwrap()).unwrap();
    assert!(!format!("{episode}{journal}").contains("hunter2"));

    let granted = run(&home, &["--env", "QUIZ_KEY=hunter2", "--json"]).json();
    assert!(granted["report"]["stdout"].as_str().unwrap().starts_with("QUIZ_KEY=hunter2"));
}

#[test]
fn wrong_arguments_names_and_syntax_are_refused_before_anything_runs() {
    let home = quiz(DOUBLE);
    home.write("bad.rhai", "\nlet = 1");
    for (flags, cause) in [
        (["--args", r#"{"n": "7"}"#], "wrong arguments for `double`"),
        (["--args", r#"{"m": 7}"#], "wrong arguments for `double`"),
        (["--args", "{n: 7}"], "--args is not valid JSON"),
        (["--args", "[7]"], "--args is not a JSON object"),
        (["--solver", "bad.rhai"], "bad.rhai:2:"),
    ] {
        assert_refused(&home, &run(&home, &flags), cause);
    }
    let misspelt = home.strategy(&["scenario", "run", "quiz/env.toml", "duble"]);
    assert_refused(&home, &misspelt, "did you mean `double`?");
    home.write("quiz/double.rhai", "let = 1");
    assert_refused(&home, &run(&home, &[]), "double.rhai:1:");
}

#[test]
fn text_is_decoded_by_each_arguments_declared_type() {
    for (schema, text, expected) in [
        (r#"{ type = "integer" }"#, "7", json!(7)),
        (r#"{ type = "integer" }"#, "7.0", json!(7)),
        (r#"{ type = "string" }"#, "7", json!("7")),
        (r#"{ type = "string" }"#, "\"7\"", json!("\"7\"")),
        (r#"{ type = "boolean" }"#, "False", json!(false)),
        (r#"{ type = "array" }"#, "[1, \"a\"]", json!([1, "a"])),
        (r#"{ type = ["string", "null"] }"#, "7", json!("7")),
        (r#"{ type = ["string", "null"] }"#, "null", json!(null)),
        (r#"{ enum = ["1", "2"] }"#, "1", json!("1")),
    ] {
        let home = quiz(DOUBLE);
        home.write("quiz/env.toml", format!("{ENV}args.x = {schema}"));
        let scenario = double(&home);
        let case = scenario.case(scenario.decode([("x", text)])).unwrap();
        assert_eq!(case.args, json!({ "n": 2, "x": expected }), "{schema} {text}");
        assert!(scenario.case(scenario.decode([("x", text), ("n", "two")])).is_err());
        let missing = scenario.case(json!({})).unwrap_err().to_string();
        assert!(missing.contains("`x`") || missing.contains("\"x\""), "{missing}");
    }
}

#[test]
fn list_shows_each_scenario_with_inert_text() {
    let home = quiz(DOUBLE);
    let more = "description = \"Twice \\u001b[2J\\nn\"\nrequired_env = [\"KEY\"]\nargs.unit = { enum = [\"g\"] }";
    home.write("quiz/env.toml", format!("\u{FEFF}{ENV}{more}").replace('\n', "\r\n"));
    insta::assert_snapshot!(screen(&home.strategy(&["scenario", "list", "quiz/env.toml"])));
    let listed = home.strategy(&["scenario", "list", "quiz/env.toml", "--json"]).json();
    assert_eq!(listed["scenarios"][0]["input_schema"]["required"], json!(["unit"]));
}
