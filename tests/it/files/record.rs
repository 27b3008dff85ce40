//! Files in the journal: replay, resume, and journals that lie.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use sha2::{Digest, Sha256};
use strategy_runtime::{Journal, Mode, Outcome, Policy, Report, Tool, Tools};

use super::probe::errno::*;
use super::probe::*;
use super::{errnos, home, readable, steps, tree, warnings, writable};
use crate::support::{Home, limited, rhai, runtime};

fn journal_lines(report: &Report) -> Vec<String> {
    let text = fs::read_to_string(report.journal.as_ref().unwrap()).unwrap();
    text.lines().map(str::to_owned).collect()
}

/// Puts these lines, chained afresh, in place of a run's journal.
fn rewrite(report: &Report, lines: &[String]) -> Journal {
    let (mut head, mut text) = ("0".repeat(64), String::new());
    for line in lines {
        let body = line.rsplit_once(r#","hash":""#).unwrap().0;
        head = hex::encode(Sha256::digest(format!("{head}{body}")));
        text += &format!("{body},\"hash\":\"{head}\"}}\n");
    }
    let path = report.journal.as_ref().unwrap();
    fs::write(path, text).unwrap();
    Journal::open(path).unwrap()
}

async fn recorded(home: &Home, probe: &Probe, policy: Policy) -> Report {
    home.runtime().run(&probe.strategy()).policy(policy).await.unwrap()
}

#[tokio::test]
async fn a_run_with_tools_files_clock_and_randomness_replays_alone_and_goes_live_with_a_file_open()
{
    let home = home();
    let calls = Arc::new(AtomicU32::new(0));
    let counter = Arc::clone(&calls);
    let tools = Tools::new().with(Tool::new("next", move |_: Value| {
        let number = counter.fetch_add(1, Ordering::SeqCst);
        async move { Ok(number) }
    }));
    let probe = Probe::new(|p| {
        let source = p.open(FIRST, "file", READ);
        let sink = p.open(FIRST, "sub/draft", WRITE | CREATE);
        for round in ["first ", "second"] {
            p.call("clock_time_get", &[Arg::I32(0), Arg::I64(0), Arg::Out(8)]);
            p.call("random_get", &[Arg::Out(16), Arg::I32(16)]);
            p.read(source, 4);
            p.write(sink, round);
            p.rename(FIRST, "sub", FIRST, "moved");
            p.tool("next");
        }
        p.read(source, 4);
        p.write(sink, " last");
    });
    let policy =
        |calls| limited(&[("max_calls", calls)]).allow("next").dir_rw(home.path("g"), "/g");
    let run = runtime().run(&probe.strategy()).tools(tools.clone());
    let stopped = run.policy(policy("0")).await.unwrap();
    assert_eq!(stopped.outcome, Outcome::CallLimit);

    let whole = runtime().resume(stopped.record()).tools(tools).policy(policy("2")).await.unwrap();
    assert!(whole.stdout.starts_with(&stopped.stdout));
    let reads = [4, 10, 14].map(|step| steps(&whole)[step].filled().to_vec());
    assert_eq!(reads, [&b"cont"[..], b"ent", b""]);
    assert_eq!(tree(&home.path("g"))["moved/draft"], "first second last");

    fs::remove_dir_all(home.path("g")).unwrap();
    let replayed = runtime().replay(whole.record()).await.unwrap();
    assert_eq!((replayed.divergence, replayed.outcome), (None, Outcome::Ok));
    assert_eq!((replayed.stdout, replayed.usage.disk_bytes), (whole.stdout, 17));
    assert_eq!((calls.load(Ordering::SeqCst), home.path("g").exists()), (2, false));
}

/// Makes the first `count` of a list of changes, most of which would fail or show if made twice.
fn changes(count: usize) -> Probe {
    let mut p = Probe::default();
    let (mut log, mut dir, mut old) = (FIRST, FIRST, FIRST);
    for change in 0..count {
        match change {
            0 => p.on_path("path_create_directory", FIRST, "new"),
            1 => log = p.open(FIRST, "new/log", WRITE | CREATE | EXCLUSIVE | APPEND),
            2 => p.write(log, "one "),
            3 => p.rename(FIRST, "new/log", FIRST, "sub/log"),
            4 => p.write(log, "two "),
            5 => dir = p.open(FIRST, "sub", DIRECTORY),
            6 => p.rename(FIRST, "sub", FIRST, "new/deeper"),
            7 => p.link(dir, "log", FIRST, "hard"),
            8 => p.symlink("log", dir, "soft"),
            9 => p.write(log, "three"),
            10 => old = p.open(FIRST, "file", WRITE | TRUNCATE),
            11 => p.write(old, "rewritten"),
            12 => p.resize(old, 2),
            13 => p.rename(FIRST, "file", dir, "inner"),
            14 => p.write_at(old, 2, "placed"),
            15 => p.on_path("path_unlink_file", FIRST, "hard"),
            16 => p.on_path("path_create_directory", FIRST, "hard"),
            17 => p.on_path("path_remove_directory", FIRST, "hard"),
            _ => p.touch(dir, Some("soft")),
        }
    }
    p
}

#[tokio::test]
async fn a_resume_from_every_prefix_makes_each_change_exactly_once() {
    const CHANGES: usize = 19;
    let original = home();
    let whole = recorded(&original, &changes(CHANGES), writable(&original)).await;
    assert_eq!(errnos(&whole), [OK; CHANGES]);
    let (lines, expected) = (journal_lines(&whole), tree(&original.path("g")));
    assert_eq!(expected["new/deeper/log"], "one two three");

    let is = |line: &String, kind: &str| line.starts_with(&format!(r#"{{"type":"{kind}""#));
    let mut resumes = 0;
    for kept in 1..lines.len() {
        let prefix = &lines[..kept];
        let finished =
            prefix.iter().filter(|line| is(line, "file") || is(line, "file_result")).count();
        // After an intent, the crash may have come before the change or after it.
        for made in finished..=finished + usize::from(is(&prefix[kept - 1], "file_intent")) {
            let crashed = home();
            changes(made).run(writable(&crashed)).await;
            let resume = runtime().resume(&rewrite(&whole, prefix)).policy(writable(&crashed));
            let resumed = resume.await.unwrap();
            let case = format!("{kept} lines, {made} changes made");
            assert_eq!(resumed.stdout, whole.stdout, "{case}");
            assert_eq!(tree(&crashed.path("g")), expected, "{case}");
            assert_eq!(resumed.usage.disk_bytes, whole.usage.disk_bytes, "{case}");
            let replayed = runtime().replay(resumed.record()).await.unwrap();
            assert_eq!((replayed.divergence, replayed.stdout), (None, resumed.stdout), "{case}");
            resumes += 1;
        }
    }
    assert_eq!(resumes, 56);
}

/// Opens `file`, appends to it and reads it.
fn appender() -> Probe {
    Probe::new(|p| {
        let file = p.open(FIRST, "file", READ | WRITE | APPEND);
        p.write(file, "!");
        p.call("fd_pread", &[Arg::Fd(file), Arg::Sink(64), Arg::I64(0), Arg::Out(4)]);
    })
}

/// How many lines of the journal of [`appender`] lead up to its open file, and to its write's intent.
const OPENED: usize = 3;
const WRITING: usize = 4;

/// The first `kept` lines of the journal of [`appender`], with `from` changed to `to`.
async fn forged(home: &Home, kept: usize, from: &str, to: &str) -> Journal {
    let report = recorded(home, &appender(), writable(home)).await;
    home.write("g/file", "content");
    let lines = &journal_lines(&report)[..kept];
    assert!(lines.iter().any(|line| line.contains(from)), "{lines:#?}");
    rewrite(&report, &lines.iter().map(|line| line.replace(from, to)).collect::<Vec<_>>())
}

#[tokio::test]
async fn a_forged_descriptor_reaches_nothing_outside_the_grants() {
    let home = home();
    symlink("../secret", home.path("g/link")).unwrap();
    symlink("..", home.path("g/up")).unwrap();
    let before = tree(&home.path(""));
    let secret = home.path("secret");
    let cases = [
        ("../secret", PERM),
        (secret.to_str().unwrap(), PERM),
        ("up/secret", PERM),
        ("link", STALE),
        ("sub", STALE),
        ("", STALE),
        (&"x".repeat(100_000), STALE),
    ];
    for (path, errno) in cases {
        let journal = forged(&home, OPENED, r#""at":"file""#, &format!(r#""at":"{path}""#)).await;
        let report = runtime().resume(&journal).policy(writable(&home)).await.unwrap();
        assert_eq!(errnos(&report), [OK, errno, errno]);
        assert_eq!(tree(&home.path("")), before);
    }
}

#[tokio::test]
async fn a_forged_descriptor_does_not_reach_a_hidden_file() {
    let home = home();
    let servers = home.write("g/servers.json", r#"{"mcpServers": {"s": {"command": "unused"}}}"#);
    let probe = Probe::new(|p| {
        let file = p.open(FIRST, "file", READ);
        p.read(file, 64);
    });
    let report = recorded(&home, &probe, readable(&home)).await;
    let mut lines = journal_lines(&report)[..2].to_vec();
    lines[1] = lines[1].replace(r#""at":"file""#, r#""at":"servers.json""#);
    let resume = runtime().resume(&rewrite(&report, &lines)).policy(readable(&home));
    let report = resume.tools(Tools::new().mcp_file(servers).unwrap()).await.unwrap();
    assert_eq!(errnos(&report), [OK, NOENT]);
}

#[tokio::test]
async fn a_forged_record_makes_no_grant_writable() {
    let home = home();
    let journal = forged(&home, WRITING, r#""writable":true"#, r#""writable":false"#).await;
    let report = runtime().resume(&journal).policy(readable(&home)).await.unwrap();
    assert_eq!(errnos(&report), [OK, ROFS, OK]);
    assert_eq!(tree(&home.path("g"))["file"], "content");
}

#[tokio::test]
async fn plan_mode_neither_makes_nor_settles_an_interrupted_change() {
    let home = home();
    let report = recorded(&home, &appender(), writable(&home)).await;
    home.write("g/file", "content");
    let journal = rewrite(&report, &journal_lines(&report)[..WRITING]);
    let planning = runtime().resume(&journal).policy(writable(&home).mode(Mode::Plan));
    assert!(planning.await.unwrap_err().to_string().contains("without `Mode::Plan`"));
    assert_eq!(tree(&home.path("g"))["file"], "content");
    let report =
        runtime().resume(&journal).policy(writable(&home)).replace_policy(true).await.unwrap();
    assert_eq!(steps(&report)[2].filled(), b"content!");
}

#[tokio::test]
async fn a_forged_intent_lifts_no_quota() {
    let home = home();
    for intent in [
        r#"{"offset":1000000000,"adds":0}"#,
        r#"{"offset":18446744073709551615}"#,
        r#"{"offset":7,"adds":18446744073709551615}"#,
    ] {
        let journal = forged(&home, WRITING, r#"{"offset":7,"adds":1}"#, intent).await;
        let report = runtime().resume(&journal).policy(writable(&home)).await.unwrap();
        assert_eq!(report.outcome, Outcome::DiskLimit, "{intent}");
        assert_eq!(tree(&home.path("g"))["file"], "content");
    }
}

#[tokio::test]
async fn a_record_that_does_not_fit_the_guest_is_a_divergence() {
    let home = home();
    let opened = r#"{"opened":{"kind":"file","at":"file"}}"#;
    for (from, to) in [(opened, r#""done""#), (opened, r#"{"data":"x"}"#), (r#""!""#, r#""?""#)] {
        let journal = forged(&home, WRITING, from, to).await;
        assert!(runtime().replay(&journal).await.unwrap().divergence.is_some(), "{to}");
        let error = runtime().resume(&journal).policy(writable(&home)).await.unwrap_err();
        assert!(error.to_string().contains("does not follow its record"), "{error}");
        assert_eq!(tree(&home.path("g"))["file"], "content");
    }
}

#[tokio::test]
async fn a_resume_needs_every_grant_again_in_any_order_and_names_the_flag() {
    let home = home();
    let data = |policy: Policy| policy.dir(home.write("data/x", "").parent().unwrap(), "/data");
    let policy = data(limited(&[("max_disk", "0")]).dir_rw(home.path("g"), "/g"));
    let stopped = appender().run(policy).await;
    for (policy, flag) in [
        (writable(&home), r#".dir(HOST, "/data")"#),
        (data(Policy::new()), r#".dir_rw(HOST, "/g")"#),
        (data(readable(&home)), r#".dir_rw(HOST, "/g")"#),
    ] {
        let error = runtime().resume(stopped.record()).policy(policy).await.unwrap_err();
        assert!(error.to_string().contains(flag), "{error}");
    }
    fs::rename(home.path("g"), home.path("moved")).unwrap();
    let policy = data(Policy::new()).dir_rw(home.path("moved"), "g/");
    let report = runtime().resume(stopped.record()).policy(policy).await.unwrap();
    assert_eq!(steps(&report)[2].filled(), b"content!");
}

#[tokio::test]
async fn a_file_removed_while_open_is_not_mistaken_for_its_successor_after_a_resume() {
    let home = home();
    let probe = Probe::new(|p| {
        let old = p.open(FIRST, "file", WRITE);
        p.rename(FIRST, "sub/inner", FIRST, "file");
        p.tool("echo");
        p.write(old, "stray");
    });
    let stopped = probe.run(limited(&[("max_calls", "0")]).dir_rw(home.path("g"), "/g")).await;
    let report = runtime().resume(stopped.record()).policy(writable(&home)).await.unwrap();
    assert_eq!(errnos(&report), [OK, OK, OK, STALE]);
    assert_eq!(tree(&home.path("g"))["file"], "inner");
    assert!(warnings(&report).contains("removed or replaced"));
}

#[tokio::test]
async fn a_listing_goes_on_after_a_resume_though_listed_names_are_gone() {
    let home = home();
    let names: Vec<_> = (0..5000).map(|number| format!("{number:04}")).collect();
    let many = home.write("g/many/0000", "").with_file_name("");
    names[1..].iter().for_each(|name| fs::hard_link(home.path("g/file"), many.join(name)).unwrap());
    let policy = limited(&[("max_journal", "100KiB")]).dir(home.path("g"), "/g");
    let stopped = rhai(r#"list_dir("/g/many")"#).policy(policy).await.unwrap();
    assert_eq!(stopped.outcome, Outcome::JournalLimit);
    fs::remove_file(many.join("0000")).unwrap();
    let report = runtime().resume(stopped.record()).policy(readable(&home)).await.unwrap();
    assert!(report.output == serde_json::json!(names), "{:?}", report.error);
}

#[tokio::test]
async fn file_lines_keep_their_stored_form() {
    let home = home();
    let mut probe = changes(19);
    let file = probe.open(FIRST, "new/deeper/soft", READ);
    probe.read(file, 3);
    probe.open(FIRST, "missing", READ);
    probe.open(FIRST, "../secret", READ);
    let lines = journal_lines(&recorded(&home, &probe, writable(&home)).await);
    let filters = vec![(r#","at_us":\d+|,"hash":"\w+""#, "")];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(lines[1..lines.len() - 1].join("\n"));
    });
}
