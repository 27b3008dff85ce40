//! A journal is untrusted input.

use std::fs;

use serde_json::json;

use super::{Lab, MOCK, assert_says, rechained};

const READERS: [&str; 6] = ["show", "verify", "export", "replay", "resume", "approve"];

#[test]
fn what_is_no_journal_or_a_newer_one_gets_a_clear_refusal() {
    let lab = Lab::new();
    let report = lab.run(0, "1", "");
    let lines = lab.last_lines();
    let newer = lines.iter().map(|line| line.replace(r#""format":1"#, r#""format":99"#));
    let wide: Vec<u8> = lines.join("\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, refusal) in [
        (rechained(newer).into_bytes(), "upgrade strategy"),
        (Vec::new(), "not a journal: it is empty"),
        (b"\0asm\x01\0\0\0".to_vec(), "not a journal"),
        (report.to_string().into_bytes(), "not a journal"),
        (format!("{report:#}").into_bytes(), "not a journal"),
        (wide, "UTF-16"),
    ] {
        lab.write("file.jsonl", content);
        for command in READERS {
            assert_says(lab.expect(2, &format!("{command} file.jsonl")).stderr, refusal);
        }
    }
    assert_says(&lab.json(2, "show ./")["error"]["message"], "not a file");
    assert_says(&lab.json(2, "show NOPE")["error"]["help"], "strategy runs");
}

#[test]
fn a_journal_saved_with_a_bom_and_crlf_reads_as_the_clean_one() {
    let lab = Lab::new();
    lab.run(3, r#"[tool("echo", 1), tool("echo", 2)]"#, "--max-calls 1");
    lab.write("saved.jsonl", format!("\u{FEFF}{}", lab.last_lines().join("\r\n")));
    assert_eq!(lab.json(0, "verify saved.jsonl"), lab.json(0, "verify last"));
    lab.expect(0, "prune --keep 0");
    assert_eq!(lab.json(0, "resume saved.jsonl --max-calls 2")["output"], json!([1, 2]));
    lab.expect(0, "replay saved.jsonl");
}

#[test]
fn an_export_with_blank_lines_still_carries_its_module() {
    let lab = Lab::new();
    lab.write("a.wat", crate::support::wat("", ""));
    lab.expect(0, "run a.wat");
    let export = lab.expect(0, "export last").stdout;
    lab.expect(0, "prune --keep 0");
    lab.write("spaced.jsonl", export.replace('\n', "\n\n"));
    lab.expect(0, "verify spaced.jsonl");
    lab.expect(0, "replay spaced.jsonl");
    // Only one line may be outside the chain.
    let lines: Vec<_> = export.lines().collect();
    lab.write("twice.jsonl", [&lines[..2], &lines[1..]].concat().join("\n\n"));
    lab.expect(1, "verify twice.jsonl");
}

#[test]
fn a_journal_grants_no_tool_and_starts_no_server() {
    let lab = Lab::new();
    lab.run(
        3,
        r#"[1, 2].map(|n| try_tool("m.write", #{ n: n }))"#,
        &format!("{MOCK} --max-calls 1"),
    );
    fs::remove_file(lab.path("server.log")).unwrap();
    for command in ["show", "verify", "export", "replay"] {
        lab.expect(0, &format!("{command} last"));
    }
    let report = lab.json(4, "resume last --max-calls 2");
    assert_eq!(report["waiting"][0]["reason"], "grant", "{report}");
    assert_eq!((lab.written(), lab.path("server.log").exists()), (vec![1], false));
}

#[test]
fn a_journal_grants_no_directory() {
    let lab = Lab::new();
    lab.write("out/secret", "s3cret");
    let script = r#"tool("echo"); print(read_file("out/secret")); write_file("out/new", "x")"#;
    lab.run(4, script, "--dir-rw out --ask echo");
    assert_says(lab.expect(2, "resume last").stderr, "--dir");
    let ran = lab.strategy(&["resume", "last", "--dir", "out"]);
    assert!(ran.code != Some(0) && !lab.path("out/new").exists(), "{ran:?}");
}

#[test]
fn a_journal_lifts_no_limit() {
    let lab = Lab::new();
    let big = "(drop (memory.grow (i32.const 9000)))";
    lab.write("job.wat", crate::support::wat("", big));
    lab.expect(0, "run job.wat --memory none --fuel none --timeout none --max-calls none");
    assert_eq!(lab.json(1, "replay last")["outcome"], "memory_limit");
    lab.expect(0, "replay last --memory none");

    fs::write(lab.last_journal(), format!("{}\n", lab.last_lines()[0])).unwrap();
    let report = lab.json(3, "resume last");
    assert_eq!(report["outcome"], "memory_limit");
    assert_eq!([&report["limits"]["timeout_ms"], &report["limits"]["max_calls"]], [30e3, 10e3]);
}

#[test]
fn absurd_lines_in_a_sound_chain_crash_no_reader() {
    let lab = Lab::new();
    lab.run(0, r#"tool("echo", 1)"#, "");
    let (most, deep) = (u64::MAX, format!("{}{}", "[".repeat(5000), "]".repeat(5000)));
    let call = |seq, args: &str| {
        format!(
            r#"{{"type":"call","at_us":{most},"seq":{seq},"tool":"","args":{args},"effect":"write"}}"#
        )
    };
    let result = |seq, reply: &str| {
        format!(
            r#"{{"type":"result","at_us":0,"seq":{seq},"tool":"x","status":"ok","reply":{reply}}}"#
        )
    };
    let start = lab.last_lines().remove(0);
    for lines in [
        vec![call(most, "1"), result(most, "7"), result(0, r#"{"ok":1,"error":2}"#)],
        vec![call(1, &deep), result(1, &deep), result(1, "null"), call(1, "1")],
        vec![format!(r#"{{"type":"sleep","at_us":0,"duration_ns":{most}}}"#), start.clone()],
        vec![r#"{"type":"file_result","at_us":0,"reply":"done"}"#.into()],
        vec![r#"{"type":"surprise"}"#.into()],
    ] {
        fs::write(lab.last_journal(), rechained([start.clone()].iter().chain(&lines))).unwrap();
        for command in [
            "show last",
            "show last --json",
            "show last --markdown",
            "show last --html page.html",
            "runs --tool x",
            "prune --keep 0 --dry-run",
            "replay last",
            "resume last",
        ] {
            let ran = lab.strategy(&command.split(' ').collect::<Vec<_>>());
            assert!(matches!(ran.code, Some(0..=4)), "{command}: {}", ran.stderr);
        }
    }
}
