//! `strategy resume`.

use std::fs;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Lab, MOCK, assert_says, each, module};
use crate::support::{Ran, STRATEGY};

const THREE_WRITES: &str = r#"[1, 2, 3].map(|n| tool("m.write", #{ n: n }).n)"#;

#[test]
fn both_languages_resume_past_a_raised_limit_and_repeat_no_call() {
    let writes = [1, 2, 3].map(|n| json!({ "tool": "m.write", "args": { "n": n } }));
    for (file, source, output) in [
        ("job.rhai", THREE_WRITES.to_owned(), json!([1, 2, 3])),
        ("job.wat", module(&writes), json!({ "ok": { "n": 3 } })),
    ] {
        let lab = Lab::new();
        lab.write(file, source);
        lab.expect(3, &format!("run {file} {MOCK} --max-calls 1"));
        fs::remove_file(lab.path(file)).unwrap();
        lab.expect(3, &format!("resume last {MOCK} --max-calls 2"));
        assert_eq!(lab.written(), [1, 2]);
        let report = lab.json(0, &format!("resume last {MOCK} --max-calls 3"));
        assert_eq!((&report["output"], lab.written()), (&output, vec![1, 2, 3]));
        assert_eq!(lab.json(0, "replay last")["output"], output);
        assert_says(lab.expect(2, &format!("resume last {MOCK}")).stderr, "already finished");
    }
}

#[test]
fn a_finished_file_write_is_not_repeated() {
    let lab = Lab::new();
    lab.write("out/.keep", "");
    let script = r#"write_file("out/a", "first"); tool("echo"); write_file("out/b", "second")"#;
    lab.run(4, script, "--dir-rw out --ask echo");
    lab.write("out/a", "edited since");
    lab.expect(0, "approve last");
    lab.expect(0, "resume last --dir-rw out");
    let read = |name| fs::read_to_string(lab.path(name)).unwrap();
    assert_eq!([read("out/a"), read("out/b")], ["edited since", "second"]);
}

#[test]
fn a_write_killed_before_its_reply_is_never_sent_again_unasked() {
    let lab = Lab::new();
    drop(lab.start(r#"try_tool("m.write", #{ n: 1, ms: 600000 })"#, 1));
    for _ in 0..2 {
        let waiting = &lab.json(4, &format!("resume last {MOCK}"))["waiting"][0];
        assert_eq!([&waiting["tool"], &waiting["reason"]], ["m.write", "unknown"]);
    }
    assert_says(lab.expect(4, &format!("resume last {MOCK}")).stderr, "--retry-unknown");
    lab.expect(2, "approve last");
    assert_eq!(lab.written(), [1]);

    // Asked to, it sends the call again, under the same idempotency key.
    let retry = lab.spawn(&format!("resume last {MOCK} --retry-unknown"));
    super::wait_until(|| lab.written() == [1, 1]);
    drop(retry);
    assert_eq!(lab.effects()[0], lab.effects()[1]);

    let report = lab.json(0, &format!("resume last {MOCK} --fail-unknown"));
    assert_eq!(report["output"]["error"]["maybe_applied"], true);
    assert_eq!(lab.written(), [1, 1]);
    lab.expect(0, "replay last");
}

#[test]
fn only_the_unanswered_reads_of_a_stopped_batch_are_sent_again() {
    let lab = Lab::new();
    let script = r#"tools(["m.echo", "m.write"].map(|name| #{ tool: name, args: #{ n: 1 } }))"#;
    let recorded = lab.run(0, script, MOCK);
    // As a crash leaves it, when the write was answered and the read was not.
    let mut lines = lab.last_lines();
    lines.pop();
    lines.retain(|line| !line.contains(r#""tool":"m.echo","status""#));
    fs::write(lab.last_journal(), super::rechained(lines)).unwrap();

    let report = lab.json(0, &format!("resume last {MOCK}"));
    assert_eq!((&report["output"], lab.written()), (&recorded["output"], vec![1]));
    let intents = lab.last_lines().into_iter().filter(|line| line.contains(r#""type":"call""#));
    assert_eq!(intents.filter(|line| line.contains("m.echo")).count(), 2);
}

#[test]
fn one_process_holds_a_run_and_a_cancelled_one_resumes() {
    let lab = Lab::new();
    let mut running = lab.start(r#"try_tool("m.write", #{ n: 1, ms: 600000 }); 5"#, 1);
    let refused = lab.json(2, &format!("resume last {MOCK} --retry-unknown"));
    assert_eq!((&refused["error"]["kind"], lab.written()), (&json!("busy"), vec![1]));

    kill_process(Pid::from_child(&running.0), Signal::INT).unwrap();
    assert_eq!(running.0.wait().unwrap().code(), Some(130));
    assert_eq!(lab.json(0, &format!("resume last {MOCK} --fail-unknown"))["output"], 5);
}

#[test]
fn a_dry_run_cannot_be_resumed() {
    let lab = Lab::new();
    let script = r#"tool("m.write", #{ n: 1 }); tool("m.write", #{ n: 2 })"#;
    lab.run(3, script, &format!("{MOCK} --dry-run --max-calls 1"));
    assert_says(lab.expect(2, &format!("resume last {MOCK} --max-calls 9")).stderr, "dry run");
    assert!(lab.written().is_empty());
}

#[test]
fn a_torn_last_line_is_dropped_by_a_resume() {
    let lab = Lab::new();
    lab.run(0, THREE_WRITES, MOCK);
    let lines = lab.last_lines();
    let (end, before) = lines.split_last().unwrap();
    for kept in [1, end.len() / 2, end.len() - 1] {
        fs::write(lab.last_journal(), format!("{}\n{}", before.join("\n"), &end[..kept])).unwrap();
        assert_eq!(lab.json(0, "verify last")["torn"], true);
        assert_eq!(each(&lab.json(0, "runs"), "outcome"), json!(["interrupted"]));
        assert_eq!(lab.json(0, &format!("resume last {MOCK}"))["output"], json!([1, 2, 3]));
        let verified = lab.json(0, "verify last");
        assert_eq!([&verified["torn"], &verified["ended"]], [false, true]);
    }
    assert_eq!(lab.written(), [1, 2, 3]);
}

#[test]
fn a_full_disk_stops_the_run_before_the_next_call() {
    let lab = Lab::new();
    // This puts the interpreter in the store and its code in the cache, while files may be large.
    lab.run(0, "1", "");
    let script = r#"let ballast = "x"; for i in 0..17 { ballast += ballast }
        for n in 0..40 { tool("echo", ballast); try_tool("m.write", #{ n: n }) } "done""#;
    lab.write("job.rhai", script);

    // A cap of 4 MiB on any file, or twice that in some shells, stands in for the disk's.
    let usual = lab.command([""; 0]);
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        r#"ulimit -f 8192 && exec "$@""#,
        "sh",
        STRATEGY,
        "run",
        "job.rhai",
        "--json",
    ]);
    limited.args(MOCK.split(' ')).current_dir(lab.path(""));
    limited.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = Ran::from(limited.output().unwrap());
    assert_eq!((ran.code, &ran.json()["outcome"]), (Some(5), &json!("host_error")));

    assert_says(&ran.json()["error"]["message"], "cannot write the journal");
    let calls = lab.store().find("last").unwrap().calls().unwrap();
    let recorded = calls.filter(|call| &*call.as_ref().unwrap().tool == "m.write").count();
    assert!((1..40).contains(&recorded));
    assert_eq!(lab.written().len(), recorded);
    assert_eq!(lab.json(0, &format!("resume last {MOCK} --fail-unknown"))["output"], "done");
    assert_eq!(lab.written(), (0..40).collect::<Vec<_>>());
}
