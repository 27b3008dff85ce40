//! The command as a process: signals, pipes, resource limits and the code cache.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{exits, home_with, words};
use crate::support::{Home, Ran, given_time, wat};

/// A megabyte of log, far more than a pipe holds, and then no end.
const FLOOD: &str =
    r#"let line = ""; line.pad(1000, "x"); for i in 0..1000 { print(line) } loop {}"#;

fn spawn(mut command: Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit status, without reading the child's pipes. The bound only tells stopped from hung.
pub fn wait(child: &mut Child) -> Option<i32> {
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(120) {
        if let Some(status) = child.try_wait().unwrap() {
            return status.code();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    panic!("the command hung");
}

fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// `strategy LINE`, from a shell that has first run `setup`.
pub fn after(setup: &str, home: &Home, line: &str) -> Command {
    let strategy = home.command(words(line));
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup}; exec \"$@\""), "sh"]).stdin(Stdio::null());
    shell.arg(strategy.get_program()).args(strategy.get_args()).current_dir(home.path(""));
    shell.envs(strategy.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

#[test]
fn a_signal_cancels_the_run_and_the_report_is_still_printed() {
    let home = home_with(r#"print("ready"); loop {}"#);
    for signal in [Signal::INT, Signal::TERM] {
        let mut child = spawn(home.command(words("run a.rhai --timeout none --fuel none")));
        let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(stderr.next().unwrap(), "guest | ready");
        send(&child, signal);
        assert_eq!(wait(&mut child), Some(130));
        assert!(stderr.next().unwrap().starts_with("cancelled  a.rhai"));
    }
}

#[test]
fn a_hangup_cancels_unless_it_was_ignored() {
    let home = home_with(r#"print("ready"); while list_dir("gate").len() < 2 { sleep(0.05) }"#);
    home.write("gate/shut", "");
    let restore =
        "import os, signal, sys; signal.signal(1, 0); os.execv(sys.argv[1], sys.argv[1:])";
    let heeding =
        format!("exec python3 -c '{}' \"$@\"", restore.replace("(1, 0)", "(1, signal.SIG_DFL)"));
    for (setup, code) in [(&*heeding, 130), ("trap '' HUP", 0)] {
        let mut child = spawn(after(setup, &home, "run a.rhai --dir gate"));
        child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        send(&child, Signal::HUP);
        if code == 0 {
            std::thread::sleep(Duration::from_millis(500));
            home.write("gate/open", "");
        }
        assert_eq!(wait(&mut child), Some(code), "{setup}");
    }
}

#[tokio::test]
async fn a_stderr_that_nobody_reads_defeats_neither_the_deadline_nor_the_exit() {
    let home = home_with(FLOOD);
    let report = given_time(async |time| {
        let line = format!("run a.rhai --timeout {time:?} --fuel none");
        assert_eq!(wait(&mut spawn(home.command(words(&line)))), Some(3));
        let report = home.store().find("last").unwrap().report().unwrap();
        (report.stdout.len() == 1_001_000).then_some(report)
    });
    assert_eq!(report.await.outcome.as_str(), "timeout");
}

#[test]
fn a_stdout_that_nobody_reads_yields_to_a_signal() {
    let home = home_with(r#"let text = ""; text.pad(1000000, "x"); text"#);
    let mut child = spawn(home.command(words("run a.rhai")));
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    send(&child, Signal::INT);
    assert_eq!(wait(&mut child), Some(130));
}

#[test]
fn closed_pipes_are_no_fault() {
    let home = home_with(r#"print("log"); 1"#);
    for line in ["run a.rhai", "run a.rhai --json", "primer", "--help"] {
        let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
        let mut command = home.command(words(line));
        let status = command.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap();
        assert_eq!(status.code(), Some(0), "{line}");
    }
}

#[test]
fn a_journal_or_an_output_that_cannot_grow_is_a_host_error() {
    let home = home_with(r#"let text = ""; text.pad(100000, "x"); tool("echo", text)"#);
    exits(&home, 0, "run a.rhai");
    let ran = Ran::from(after("ulimit -f 16", &home, "run a.rhai --json").output().unwrap());
    assert_eq!((ran.code, &ran.json()["outcome"]), (Some(5), &"host_error".into()));

    let ran = Ran::from(after("ulimit -f 1; exec >out", &home, "primer").output().unwrap());
    assert!(ran.code == Some(5) && ran.stderr.contains("cannot write to stdout"), "{ran:?}");
}

fn run_with_cache(home: &Home, cache: &Path) -> Child {
    let mut command = home.command(["run", "a.wat"]);
    command.env("STRATEGY_CACHE", cache);
    spawn(command)
}

#[test]
fn a_cache_that_is_raced_for_truncated_or_unwritable_fails_no_run() {
    let home = Home::new();
    home.write("a.wat", wat("42", "(call $output (i32.const 0) (i32.const 2))"));
    let succeeds = |child: Child| assert_eq!(child.wait_with_output().unwrap().stdout, b"42\n");
    let cache = home.path("cache");

    [run_with_cache(&home, &cache), run_with_cache(&home, &cache)].into_iter().for_each(succeeds);
    let entries: Vec<_> =
        fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()).collect();
    let [entry] = entries.as_slice() else { panic!("{entries:?}") };

    let whole = fs::read(entry).unwrap();
    fs::write(entry, &whole[..whole.len() / 2]).unwrap();
    succeeds(run_with_cache(&home, &cache));
    assert_eq!(fs::read(entry).unwrap().len(), whole.len());

    // Not even root can make a folder inside a file.
    succeeds(run_with_cache(&home, &home.path("a.wat/cache")));
}
