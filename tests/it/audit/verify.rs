//! `strategy verify`.

use serde_json::json;

use super::{Lab, assert_says, rechained};

fn recorded() -> (Lab, Vec<String>, String) {
    let lab = Lab::new();
    lab.run(0, r#"[10, 20].map(|n| tool("echo", n))"#, "");
    let head = lab.json(0, "verify last")["head"].as_str().unwrap().to_owned();
    let lines = lab.last_lines();
    (lab, lines, head)
}

#[test]
fn an_edited_removed_or_reordered_line_is_named() {
    let (lab, lines, head) = recorded();
    assert_says(lab.expect(0, "verify last").stdout, &format!("head {head}\n"));
    assert_says(lines.last().unwrap(), &head);
    for at in 0..lines.len() {
        let mut changes = vec![lines.clone(); 3];
        changes[0][at] = lines[at].replacen(r#"",""#, r#"", ""#, 1);
        changes[1].remove(at);
        changes[2].swap(at, (at + 1).min(lines.len() - 1));
        // The last line has none to change places with, and its removal is the next test's.
        for changed in changes.iter().take(if at + 1 == lines.len() { 1 } else { 3 }) {
            lab.write("changed.jsonl", changed.join("\n") + "\n");
            let error = &lab.json(1, "verify changed.jsonl")["error"];
            assert_eq!([&error["kind"], &error["line"]], [&json!("damaged"), &json!(at + 1)]);
        }
    }
    assert_says(lab.expect(1, "verify changed.jsonl").stderr, "changed.jsonl:6");
    lab.expect(2, "replay changed.jsonl");
}

#[test]
fn a_lost_tail_or_a_rewritten_chain_needs_the_head_to_prove() {
    let (lab, lines, head) = recorded();
    lab.expect(0, &format!("verify last --head {}", head.to_uppercase()));
    lab.expect(2, "verify last --head abc");

    lab.write("cut.jsonl", lines[..3].join("\n") + "\n");
    let cut = lab.expect(0, "verify cut.jsonl");
    assert!(cut.stdout.starts_with("incomplete"), "{cut:?}");
    assert_says(cut.stderr, "NO END LINE");
    lab.write("forged.jsonl", rechained(lines.iter().map(|line| line.replace(":20}", ":99}"))));
    lab.expect(0, "verify forged.jsonl");
    for file in ["cut.jsonl", "forged.jsonl"] {
        assert_says(lab.expect(1, &format!("verify {file} --head {head}")).stderr, "no line has");
    }

    let earlier = lab.json(0, "verify cut.jsonl");
    let grown = lab.expect(1, &format!("verify last --head {}", earlier["head"].as_str().unwrap()));
    assert_says(grown.stderr, "intact up to line 3");
}

#[test]
fn an_exports_module_is_checked_too() {
    let lab = Lab::new();
    lab.write("job.wat", crate::support::wat("", ""));
    lab.expect(0, "run job.wat");
    let export = lab.expect(0, "export last").stdout;
    lab.write("changed.jsonl", export.replace(r#""base64":""#, r#""base64":"ICAg"#));
    assert_eq!(lab.json(1, "verify changed.jsonl")["error"]["line"], 2);
}
