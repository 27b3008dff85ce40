//! Journals of format 1 stay good, whatever becomes of the host, the interpreter or wasmtime.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::audit::Lab;

const NAME_LOOKUP: &str = "tests/fixtures/format-2/name-lookup.jsonl";
const STARTED_CALLS: &str = "tests/fixtures/format-2/started-calls.jsonl";

/// Each sample's name and head.
fn samples() -> BTreeMap<String, String> {
    serde_json::from_str(&repository_file("tests/fixtures/format-1/heads.json")).unwrap()
}

fn repository_file(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn sample(name: &str) -> String {
    repository_file(&format!("tests/fixtures/format-1/{name}.jsonl"))
}

fn parsed(journal: &str) -> Vec<Value> {
    journal.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_sample_verifies_shows_and_replays() {
    let lab = Lab::new();
    for (name, head) in &samples() {
        lab.write("sample.jsonl", sample(name));
        lab.expect(0, &format!("verify sample.jsonl --head {head}"));
        let end = parsed(&sample(name)).pop().unwrap();
        for command in ["show", "replay"] {
            let report = lab.json(0, &format!("{command} sample.jsonl"));
            assert_eq!([&report["outcome"], &report["output"]], [&end["outcome"], &end["output"]]);
        }
        assert_eq!(lab.expect(0, "export sample.jsonl").stdout, sample(name));
    }
}

#[test]
fn the_samples_have_exactly_the_documented_types_of_line() {
    let journals = samples().into_keys().map(|name| sample(&name));
    let lines = journals
        .chain([STARTED_CALLS, NAME_LOOKUP].map(repository_file))
        .flat_map(|text| parsed(&text));
    let sampled: BTreeSet<_> =
        lines.map(|line| line["type"].as_str().unwrap().to_owned()).collect();
    let page = repository_file("docs/reference/journal.md");
    let table = page.lines().skip_while(|row| !row.starts_with("| `type` |")).skip(2);
    let documented = table.map_while(|row| row.split('`').nth(1)).map(String::from);
    assert_eq!(sampled, documented.collect());
}

#[test]
fn a_sample_resumes_from_each_of_its_lines_to_the_same_output() {
    let (lab, whole) = (Lab::new(), sample("every-line"));
    let (lines, entries) = (whole.split_inclusive('\n').collect::<Vec<_>>(), parsed(&whole));
    let first = |kind: &str| entries.iter().position(|entry| entry["type"] == kind).unwrap();
    // Before that, a resume would read the clock anew, and word a refusal in today's way.
    for last in first("clock")..lines.len() - 1 {
        lab.write("sample.jsonl", lines[..=last].concat());
        lab.write("data/note", if last < first("file_result") { "hello" } else { "hello!" });
        let report = lab.json(0, "resume sample.jsonl --dir-rw data --replace-policy");
        assert_eq!(report["output"], entries[lines.len() - 1]["output"], "from line {}", last + 1);
        assert_eq!(fs::read_to_string(lab.path("data/note")).unwrap(), "hello!");
        lab.expect(0, "verify sample.jsonl");
    }
}

#[test]
fn stopped_samples_resume_on_their_own_module_or_interpreter() {
    let lab = Lab::new();
    for (name, flag, output) in [
        ("out-of-fuel", "--fuel 1G", json!({ "ok": "after" })),
        ("other-interpreter", "--max-calls 2", json!({ "ok": "this is not Rhai" })),
    ] {
        lab.write("sample.jsonl", sample(name));
        assert_eq!(lab.json(0, &format!("resume sample.jsonl {flag}"))["output"], output);
        lab.expect(0, "replay sample.jsonl");
    }
}

#[test]
fn the_sample_of_started_calls_replays_and_resumes_from_each_line_after_its_timeout() {
    let (lab, whole) = (Lab::new(), repository_file(STARTED_CALLS));
    let (lines, entries) = (whole.split_inclusive('\n').collect::<Vec<_>>(), parsed(&whole));
    lab.write("sample.jsonl", &whole);
    let head = "f52b75ecd1c664b240ac1fb3b6a0b372d6eadf211b03f9511dfa3c38a881d286";
    lab.expect(0, &format!("verify sample.jsonl --head {head}"));
    let recorded = lab.json(0, "replay sample.jsonl");
    assert_eq!(recorded["output"], json!([0, [2, { "ok": 2 }]]));

    let timeout = entries.iter().position(|entry| entry["type"] == "call_wait").unwrap();
    for last in timeout..lines.len() - 1 {
        lab.write("sample.jsonl", lines[..=last].concat());
        let report = lab.json(0, "resume sample.jsonl");
        let statuses = report["calls"].as_array().unwrap().iter().map(|call| &call["status"]);
        assert!(
            statuses.eq(&["unknown", "ok", "failed", "ok"].map(Value::from)),
            "from line {}",
            last + 1
        );
        assert_eq!(report["output"], recorded["output"]);
    }
}

#[test]
fn the_sample_of_a_name_lookup_verifies_and_shows() {
    let lab = Lab::new();
    lab.write("sample.jsonl", repository_file(NAME_LOOKUP));
    lab.expect(0, "verify sample.jsonl");
    assert_eq!(lab.json(0, "show sample.jsonl")["calls"][0]["tool"], "crm.get_user");
}
