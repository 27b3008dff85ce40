//! `strategy replay` and `strategy export`.

use std::fs;

use serde_json::{Value, json};

use super::{Lab, MOCK, assert_says, each, module};
use crate::support::given_time;

#[track_caller]
fn assert_replays(lab: &Lab, run: &str, recorded: &Value) {
    let replayed = lab.json(0, &format!("replay {run}"));
    for field in ["run_id", "outcome", "output", "error", "stdout", "metrics"] {
        assert_eq!(replayed[field], recorded[field], "{field}");
    }
    assert_eq!(each(&replayed["calls"], "status"), each(&recorded["calls"], "status"));
}

#[test]
fn a_script_replays_with_no_server_directory_or_file_and_writes_nothing() {
    let lab = Lab::new();
    lab.write("data/in.txt", "hello");
    let script = r#"
        let text = read_file("data/in.txt");
        write_file("data/out.txt", text + "!");
        print("wrote"); metric("n", 1); sleep(0.01);
        [tool("m.write", #{ n: 1 }), text, now(), random()]"#;
    let recorded = lab.run(0, script, &format!("{MOCK} --dir-rw data"));
    fs::remove_dir_all(lab.path("data")).unwrap();
    for file in ["job.rhai", "servers.json", "server.log"] {
        fs::remove_file(lab.path(file)).unwrap();
    }
    let before = lab.last_lines();

    assert_replays(&lab, "last", &recorded);
    assert_eq!((lab.written(), lab.last_lines()), (vec![1], before));
    assert!(!lab.path("data").exists() && !lab.path("server.log").exists());
    assert_eq!(each(&lab.json(0, "runs"), "run_id"), json!([recorded["run_id"]]));
}

#[test]
fn a_replay_does_not_wait() {
    let lab = Lab::new();
    lab.run(0, "sleep(0.001); 7", "");
    let lines = lab.last_lines().into_iter().map(|line| {
        let line = line.replace("sleep(0.001)", "sleep(3600)");
        line.replace(r#""duration_ns":1000000,"#, r#""duration_ns":3600000000000,"#)
    });
    lab.write("hour.jsonl", super::rechained(lines));
    assert_says(lab.expect(0, "show hour.jsonl").stdout, "60 min");
    assert_eq!(lab.json(0, "replay hour.jsonl")["output"], 7);
}

#[tokio::test]
async fn a_batch_replays_the_same_in_whatever_order_it_finished() {
    let lab = Lab::new();
    for (slow, file) in [(1, "job.wat"), (2, "job.wat"), (1, "job.rhai"), (2, "job.rhai")] {
        let recorded = given_time(async |time| {
            let waits = [1, 2, 3].map(|seq| if seq == slow { time.as_millis() } else { 0 });
            let batch = waits.map(|ms| json!({ "tool": "m.sleep", "args": { "ms": ms } }));
            lab.write("job.wat", module(&[json!(batch)]));
            lab.write("job.rhai", format!("tools(parse_json(`{}`))", json!(batch)));
            let recorded = lab.json(0, &format!("run {file} {MOCK}"));
            assert_eq!(recorded["output"], json!(waits.map(|ms| json!({ "ok": { "ms": ms } }))));
            let last = lab.last_lines().into_iter().rfind(|line| line.contains(r#""result""#));
            last.unwrap().contains(&format!(r#""seq":{slow},"#)).then_some(recorded)
        });
        assert_replays(&lab, "last", &recorded.await);
    }
}

#[test]
fn failed_and_limited_runs_replay_to_the_same_ending_and_exit_0() {
    let lab = Lab::new();
    for (code, outcome, script, flags) in [
        (1, "failed", r#"tool("echo", 1); throw "no""#, ""),
        (1, "failed", "let = ;", ""),
        (3, "out_of_fuel", r#"tool("echo", 1); loop {}"#, "--fuel 20M"),
        (3, "timeout", r#"print("zz"); sleep(60)"#, "--timeout 300ms"),
        (3, "call_limit", r#"loop { try_tool("nope") }"#, "--max-calls 5"),
        (3, "memory_limit", r#"let s = "x"; loop { s += s }"#, "--memory 16MiB"),
        (3, "stack_overflow", "fn f() { f() } f()", ""),
        (3, "journal_limit", r#"loop { tool("echo", 1) }"#, "--max-journal 4KiB"),
        (4, "suspended", r#"tool("echo", 1)"#, "--ask echo"),
    ] {
        let recorded = lab.run(code, script, flags);
        assert_eq!(recorded["outcome"], outcome);
        assert_replays(&lab, "last", &recorded);
    }
    for (code, body) in [(1, "unreachable"), (3, "(loop (br 0))")] {
        lab.write("job.wat", crate::support::wat("", body));
        assert_replays(&lab, "last", &lab.json(code, "run job.wat --fuel 1M"));
    }
}

#[test]
fn a_changed_strategy_shows_its_first_divergence_as_a_diff() {
    let lab = Lab::new();
    lab.run(0, r#"tool("echo", #{ id: 1 }); tool("echo", #{ id: 2 }).id"#, "");
    lab.write("tidy.rhai", r#"[1, 2].map(|id| tool("echo", #{ id: id }).id)[1]"#);
    assert_eq!(lab.json(0, "replay last --with tidy.rhai")["strategy"], "tidy.rhai");

    lab.write("other.rhai", r#"tool("echo", #{ id: 1 }); tool("echo", #{ id: 3 }).id"#);
    let divergence = &lab.json(1, "replay last --with other.rhai")["divergence"];
    let sides = ["recorded", "replayed"].map(|side| divergence[side]["args"]["id"].clone());
    assert_eq!((&divergence["line"], sides), (&json!(4), [json!(2), json!(3)]));
    let diff = lab.expect(1, "replay last --with other.rhai").stderr;
    let side = |mark| diff.lines().any(|line| line.trim().starts_with(mark) && line.contains("id"));
    assert!(side("- ") && side("+ "), "{diff}");

    lab.write("output.rhai", r#"tool("echo", #{ id: 1 }); tool("echo", #{ id: 2 }); 0"#);
    assert_eq!(
        lab.json(1, "replay last --with output.rhai")["divergence"]["replayed"]["output"],
        0
    );
}

#[test]
fn an_export_replays_under_another_home_and_a_bare_journal_says_what_it_lacks() {
    let (here, there) = (Lab::new(), Lab::new());
    here.write("job.rhai", r#"tool("m.write", #{ n: 1 })"#);
    here.write("job.wat", module(&[json!({ "tool": "m.write", "args": { "n": 2 } })]));
    for file in ["job.rhai", "job.wat"] {
        let recorded = here.json(0, &format!("run {file} {MOCK}"));
        here.expect(0, "export last -o run.jsonl");
        let export = here.expect(0, "export last").stdout;
        assert!(export == fs::read_to_string(here.path("run.jsonl")).unwrap());
        there.write("run.jsonl", export);
        assert_replays(&there, "run.jsonl", &recorded);
        assert_eq!(there.json(0, "verify run.jsonl")["head"], here.json(0, "verify last")["head"]);
    }
    assert!(!there.store().path().exists());
    fs::copy(here.last_journal(), there.path("bare.jsonl")).unwrap();
    assert_says(there.expect(2, "replay bare.jsonl").stderr, "strategy export");
}

#[test]
fn an_export_that_fails_loses_no_file() {
    let lab = Lab::new();
    lab.run(0, r#"tool("echo", 1)"#, "");
    let (journal, lines) = (lab.last_journal(), lab.last_lines());
    for command in ["export last -o", "show last --html"] {
        let refused = lab.expect(2, &format!("{command} {}", journal.display()));
        assert_says(refused.stderr, "the journal itself");
    }
    assert_eq!(lab.last_lines(), lines);

    lab.write("earlier.jsonl", "precious");
    fs::write(journal, lines.join("\n").replace(r#"{"ok":1}"#, r#"{"ok":2}"#)).unwrap();
    assert_says(lab.expect(2, "export last -o earlier.jsonl").stderr, "damaged");
    assert_eq!(fs::read_to_string(lab.path("earlier.jsonl")).unwrap(), "precious");
}
