//! Choosing a language, and what is recorded of the choice.

mod everywhere;

use std::fs;

use serde_json::json;
use strategy_runtime::mission::{self, State};
use strategy_runtime::{ErrorKind, Policy};

use crate::audit::Lab;
use crate::support::{Home, lines, rhai};

#[test]
fn a_language_is_named_for_text_whose_name_does_not_say_and_never_overrules_a_name() {
    let lab = Lab::new();
    lab.write("script.txt", "6 * 7");
    lab.write("a.wat", "(module)");
    lab.expect(2, "run script.txt");
    assert_eq!(lab.json(0, "run script.txt --language Rhai")["output"], 42);
    lab.expect(0, "check script.txt --language rhai");
    lab.expect(0, "replay last --with script.txt --language rhai");
    assert!(lab.expect(2, "run a.wat --language rhai").stderr.contains("this file is a module"));
    for command in ["run script.txt --language cobol", "primer cobol"] {
        assert!(lab.expect(2, command).stderr.contains("rhai"));
    }
    assert_eq!(lab.expect(0, "primer rhai").stdout, lab.expect(0, "primer").stdout);
}

#[test]
fn a_language_key_is_checked_where_it_stands() {
    let lab = Lab::new();
    let criteria = "[[criteria]]\nid = 'p'\nkind = 'predicate'\nscript = 'true'";
    for (file, command, line) in [
        (
            format!("objective = 'x'\nscript = '1'\nlanguage = 'cobol'\n{criteria}"),
            "mission run a.toml",
            3,
        ),
        (
            format!("objective = 'x'\nscript = '1'\n{criteria}\nlanguage = 'cobol'"),
            "mission run a.toml",
            7,
        ),
        (
            "name = 'e'\n[scenarios.s]\nscript = '1'\nlanguage = 'cobol'".into(),
            "scenario list a.toml",
            4,
        ),
    ] {
        lab.write("a.toml", file);
        let stderr = lab.expect(2, command).stderr;
        assert!(stderr.contains("`cobol` is not a language"), "{stderr}");
        assert!(stderr.contains(&format!("a.toml:{line}")) && stderr.contains("rhai"), "{stderr}");
    }
}

#[tokio::test]
async fn a_rhai_journal_names_its_language_and_keeps_format_1() {
    let start = &lines(&rhai("1").await.unwrap())[0];
    assert_eq!((&start["format"], &start["program"]["language"]), (&json!(1), &json!("rhai")));
}

#[test]
fn a_journal_in_an_unknown_language_can_be_read_but_not_run() {
    let lab = Lab::new();
    lab.write("toy.jsonl", include_str!("../fixtures/format-2/unknown-language.jsonl"));
    lab.expect(0, "verify toy.jsonl");
    assert_eq!(lab.json(0, "show toy.jsonl")["outcome"], "suspended");
    for command in ["replay", "resume"] {
        let stderr = lab.expect(2, &format!("{command} toy.jsonl")).stderr;
        assert!(stderr.contains("`toy` is not a language that this build runs"), "{stderr}");
    }
}

#[tokio::test]
async fn a_mission_in_an_unknown_language_can_be_read_but_is_not_resumed_as_rhai() {
    let record = include_str!("../fixtures/format-2/mission-unknown-language.jsonl");
    let start: serde_json::Value = serde_json::from_str(record.lines().next().unwrap()).unwrap();
    let (home, id) = (Home::new(), start["mission_id"].as_str().unwrap());
    let folder = home.store().path().join("missions").join(id);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("record.jsonl"), record).unwrap();

    assert_eq!(mission::status(&home.store(), id).unwrap().state, State::Suspended);
    let resume = mission::resume(&home.runtime(), id).policy(Policy::new().ask("lab.*"));
    let error = resume.await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains("`toy` is not a language"), "{error}");
    assert_eq!(fs::read_to_string(folder.join("record.jsonl")).unwrap(), record);
}
