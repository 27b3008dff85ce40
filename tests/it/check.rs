//! `strategy check`.

use insta::assert_snapshot;

use crate::cli::{effects, exits, home_with};
use crate::support::{Home, wat};

#[test]
fn a_sound_script_passes_and_nothing_of_it_runs() {
    let home = home_with(r#"tool("m.write", #{ n: 1 }); loop {}"#);
    let ran = exits(&home, 0, "check a.rhai --mcp mcp.json --allow m.*");
    assert_eq!(ran.stdout, "ok  a.rhai  no mistakes found\n");
    assert!(effects(&home).is_empty() && !home.store().path().exists());
}

#[test]
fn tools_and_argument_keys_are_held_against_the_catalogue_and_the_policy() {
    let home = home_with(
        "tool(\"m.slep\");\ntool(\"m.write\");\ntool(\"report.metric\", #{ name: \"a\", valeu: 1 });",
    );
    let line = "check a.rhai --mcp mcp.json --allow m.* --deny m.write";
    assert_snapshot!(exits(&home, 1, line).stdout);
    let found = exits(&home, 1, &format!("{line} --json")).json();
    let lines: Vec<_> = found["errors"].as_array().unwrap().iter().map(|e| &e["line"]).collect();
    assert_eq!(lines, [1, 2, 3]);
    assert_eq!(found["ok"], false);
}

#[test]
fn a_warning_fails_only_a_strict_check() {
    let home = home_with("let p = 5;\np / 100 * 80");
    assert!(exits(&home, 0, "check a.rhai").stdout.contains("warning: "));
    exits(&home, 1, "check a.rhai --strict");
}

#[test]
fn the_caret_finds_its_place_in_a_very_long_line() {
    let filler = "1 + ".repeat(20);
    let home =
        home_with(&format!("let a = \"{}\"; {filler}missing + {filler}1", "語".repeat(3000)));
    assert_snapshot!(exits(&home, 1, "check a.rhai").stdout);
}

#[test]
fn a_modules_text_imports_and_memory_are_checked() {
    let home = Home::new();
    home.write("a.wat", wat("", "(unreachable)"));
    exits(&home, 0, "check a.wat");
    assert!(exits(&home, 1, "check a.wat --memory 32KiB").stdout.contains("64 KiB"));
    home.write("b.wat", r#"(module (import "env" "system" (func)))"#);
    assert!(exits(&home, 1, "check b.wat").stdout.contains("env::system"));
    home.write("c.wat", "(module\n  (fnuc))");
    assert!(exits(&home, 1, "check c.wat").stdout.contains("2 |   (fnuc))\n     |    ^"));
    exits(&home, 2, "check missing.wat");
}
