//! Approvals that outlive a process.

use std::fs;

use serde_json::json;

use super::{Lab, MOCK, assert_says, each, rechained};

fn asking(command: &str) -> String {
    format!("{command} {MOCK} --ask m.write")
}

#[test]
fn an_approval_covers_one_call_and_a_rejection_reaches_the_guest() {
    let lab = Lab::new();
    let report = lab.run(4, r#"[1, 1].map(|n| try_tool("m.write", #{ n: n }))"#, &asking(""));
    assert_eq!(each(&report["waiting"], "args"), json!([{ "n": 1 }]));
    lab.expect(4, &asking("resume last"));
    assert!(lab.written().is_empty());

    assert_says(lab.expect(0, "show last").stdout, "next: strategy approve");
    lab.expect(0, "approve last");
    let shown = lab.expect(0, "show last").stdout;
    assert_says(shown, "done: 1 request decided already\n  next: strategy resume");
    let report = lab.json(4, &asking("resume last"));
    assert_eq!((each(&report["waiting"], "seq"), lab.written()), (json!([2]), vec![1]));

    lab.expect(0, "reject last --reason twice");
    let error = &lab.json(0, &asking("resume last"))["output"][1]["error"];
    assert_eq!((&error["kind"], lab.written()), (&json!("denied"), vec![1]));
    assert_says(&error["message"], "twice");
    lab.expect(0, "replay last");
    lab.expect(2, "approve last");
}

#[test]
fn a_batch_is_sent_only_once_all_of_it_is_decided() {
    let lab = Lab::new();
    lab.run(4, r#"tools([1, 2].map(|n| #{ tool: "m.write", args: #{ n: n } }))"#, &asking(""));
    lab.expect(0, "approve last --call 2");
    lab.expect(4, &asking("resume last"));
    assert!(lab.written().is_empty());
    lab.expect(0, "reject last --call 1");
    let report = lab.json(0, &asking("resume last"));
    assert_eq!(
        (each(&report["calls"], "status"), lab.written()),
        (json!(["denied", "ok"]), vec![2])
    );
}

#[test]
fn an_approval_does_not_cover_other_arguments() {
    let lab = Lab::new();
    lab.run(4, r#"tool("m.write", #{ n: 1234567 })"#, &asking(""));
    lab.expect(0, "approve last");
    let changed = lab.last_lines().into_iter().map(|line| line.replace("1234567", "7654321"));
    fs::write(lab.last_journal(), rechained(changed)).unwrap();
    let report = lab.json(4, &asking("resume last"));
    assert_eq!(report["waiting"][0]["args"]["n"], 7654321);
    assert!(lab.written().is_empty());
}

#[test]
fn approvals_count_only_from_the_users_own_store() {
    let (theirs, ours) = (Lab::new(), Lab::new());
    theirs.run(4, r#"tool("m.write", #{ n: 1 })"#, &asking(""));
    theirs.expect(0, "approve last");

    // Their journal, in its place beside their decisions.
    let foreign = theirs.last_journal().display().to_string();
    ours.expect(4, &asking(&format!("resume {foreign}")));
    assert_says(ours.expect(2, &format!("approve {foreign}")).stderr, "your own store");

    // A journal that says by itself that the call was approved.
    let mut lines = theirs.last_lines();
    lines.truncate(2);
    let decided = r#""id":"1","approved":true,"decided":"2026-01-01T00:00:00Z""#;
    lines.push(format!(r#"{{"type":"decision","at_us":1,{decided}}}"#));
    ours.write("forged.jsonl", rechained(lines));
    ours.expect(4, &asking("resume forged.jsonl"));
    assert!(ours.written().is_empty());

    theirs.expect(0, &asking("resume last"));
    assert_eq!(theirs.written(), [1]);
}
