//! Nothing is lost, and nothing happens twice, wherever the process is killed.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};
use strategy_runtime::Journal;

use crate::audit::{Lab, MOCK, Running, wait_until};
use crate::support::servers::mock_script;

const ROUNDS: u64 = 12;
const WRITES: u64 = 4 * ROUNDS;

/// Lone writes, batches, reads, sleeps and files. It outputs whether each write was answered.
const SCRIPT: &str = r#"
    let answered = [];
    for round in 0..input {
        let n = 4 * round;
        answered.push("ok" in try_tool("m.write", #{ n: n }));
        let batch = [1, 2, 3].map(|i| #{ tool: "m.write", args: #{ n: n + i, ms: 3 - i } });
        answered += tools(batch).map(|reply| "ok" in reply);
        if tool("m.echo", #{ n: n }).n != n { throw "a read gave another call's reply" }
        write_file("out/log", read_file("out/log") + round + " ");
        sleep(0.001);
    }
    #{ answered: answered, log: read_file("out/log") }"#;

/// One round of steps for tests/guests/tasks.wat. Writes overlap,
/// one is cancelled while it is out, and every fourth round has a call that needs approval.
fn round_of_tasks(round: u64) -> String {
    let write = |i, ms| format!("{{'tool':'m.write','args':{{'n':{},'ms':{ms}}}}};", 4 * round + i);
    let other = if round % 4 == 1 { "m.sleep" } else { "m.echo" };
    let (slow, quick, hung, lone) = (write(0, 3), write(1, 0), write(2, 2000), write(3, 0));
    format!("s{slow}s{quick}s{hung}s{{'tool':'{other}'}};w;d{lone}w1000;c{};z500;a;", 5 * round + 3)
}

#[derive(Debug, Default)]
struct Seen {
    kills: usize,
    approvals: usize,
    runs: usize,
    /// Writes that were out at a kill, by whether the server had made them.
    unknown_and_made: usize,
    unknown_and_not_made: usize,
}

#[test]
fn killed_at_random_points_every_effect_is_on_record_and_happens_once() {
    let (mut random, mut seen) = (ChaCha8Rng::seed_from_u64(1), Seen::default());
    while seen.kills < 200 {
        crash_script(&mut random, &mut seen);
    }
    println!("{seen:?}");
    assert!(seen.unknown_and_made > 0, "no kill fell between an effect and its reply");
}

#[test]
fn killed_among_concurrent_tasks_no_effect_is_repeated_and_no_cancelled_call_is_sent_again() {
    let (mut random, mut seen) = (ChaCha8Rng::seed_from_u64(1), Seen::default());
    while seen.kills < 80 {
        let lab = Lab::new();
        let _server = serve(&lab);
        lab.write("tasks.wat", include_str!("../guests/tasks.wat"));
        lab.write(
            "steps.json",
            json!((0..ROUNDS).map(round_of_tasks).collect::<String>()).to_string(),
        );
        let flags = format!("{MOCK} --ask m.sleep --concurrency 3 --timeout 10m");
        crash_until_done(&lab, "tasks.wat --input-file steps.json", &flags, &mut random, &mut seen);

        let (replayed, answered) = (lab.json(0, "replay last"), judge_writes(&lab, &mut seen));
        assert_eq!(answered.len() as u64, WRITES);
        // The guest got each started call once, unless it cancelled that call first.
        let items = replayed["output"].as_array().unwrap().iter();
        let mut given: Vec<_> =
            items.filter_map(|item| item[0].as_u64()).filter(|seq| seq % 5 != 3).collect();
        given.sort_unstable();
        assert!(given.into_iter().eq((1..=5 * ROUNDS).filter(|seq| ![0, 3].contains(&(seq % 5)))));
    }
    println!("{seen:?}");
    assert!(seen.unknown_and_made > 0 && seen.approvals >= 3 * seen.runs, "{seen:?}");
}

/// Serves the mock over HTTP on loopback, so that it outlives each kill as a remote service would.
fn serve(lab: &Lab) -> Running {
    let mut python = Command::new("python3");
    python.arg(mock_script()).args(["--http", "--effects"]).arg(lab.path("effects"));
    let mut server = Running(python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let port = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let entry = json!({ "url": format!("http://127.0.0.1:{port}/mcp") });
    lab.write("servers.json", json!({ "mcpServers": { "m": entry } }).to_string());
    server
}

fn crash_script(random: &mut ChaCha8Rng, seen: &mut Seen) {
    let lab = Lab::new();
    let _server = serve(&lab);
    lab.write("job.rhai", SCRIPT);
    lab.write("out/log", "");
    let flags = format!("{MOCK} --dir-rw out --timeout 10m");
    crash_until_done(&lab, &format!("job.rhai --input {ROUNDS}"), &flags, random, seen);

    let replayed = lab.json(0, "replay last");
    let log: String = (0..ROUNDS).map(|round| format!("{round} ")).collect();
    assert_eq!(replayed["output"]["log"], log);
    assert_eq!(std::fs::read_to_string(lab.path("out/log")).unwrap(), log);

    let answered = judge_writes(&lab, seen);
    assert_eq!(
        (answered.len() as u64, &replayed["output"]["answered"]),
        (WRITES, &json!(answered))
    );
}

/// Runs a job, and kills and resumes it until it has finished.
fn crash_until_done(lab: &Lab, job: &str, flags: &str, random: &mut ChaCha8Rng, seen: &mut Seen) {
    let journal = || lab.store().find("last").ok();
    let size = || journal().map_or(0, |it| it.path().unwrap().metadata().unwrap().len());

    loop {
        let command = match journal().map(|it| it.report().unwrap().outcome.as_str()) {
            None => format!("run {job} {flags}"),
            Some("interrupted") => format!("resume last --fail-unknown {flags}"),
            Some("suspended") => {
                // A kill may have come between this approval and its resume, and then it is made again.
                seen.approvals += 1;
                lab.expect(0, "approve last --all");
                format!("resume last --fail-unknown {flags}")
            }
            Some("ok") => break,
            Some(other) => panic!("{other}: {}", lab.expect(0, "show last").stdout),
        };
        // Most points are set by the journal's growth, so that they spread on any machine. The
        // rest fall while the process starts or catches up.
        let early = random.next_u32().is_multiple_of(8);
        let target = if early { 0 } else { size() + u64::from(random.next_u32() % 4000) };
        let delay_us = random.next_u32() % if early { 40_000 } else { 2_000 };
        let mut running = lab.spawn(&command);
        wait_until(|| size() >= target || running.0.try_wait().unwrap().is_some());
        std::thread::sleep(Duration::from_micros(delay_us.into()));
        running.0.kill().unwrap();
        match running.0.wait().unwrap().code() {
            None => seen.kills += 1,
            Some(code) => assert!(matches!(code, 0 | 4), "{}", lab.expect(0, "show last").stdout),
        }
        // A child that was being started holds its parent's files, and so the run, for a moment.
        wait_until(|| {
            journal().is_none_or(|it| it.report().unwrap().outcome.as_str() != "running")
        });
        assert_effects_are_recorded_once(lab, journal());
    }
    seen.runs += 1;
}

/// The journal must say "ok" only of writes that happened, and else that they may have, unless they
/// were never sent. Gives whether each was answered.
fn judge_writes(lab: &Lab, seen: &mut Seen) -> Vec<bool> {
    let journal = lab.store().find("last").unwrap();
    let (written, mut answered) = (lab.written(), Vec::new());
    let calls = journal.calls().unwrap().map(Result::unwrap);
    for call in calls.filter(|call| &*call.tool == "m.write") {
        let (n, reply) = (call.args["n"].as_u64().unwrap(), call.reply.unwrap());
        match (&reply, written.contains(&n)) {
            (Ok(value), true) => assert_eq!(value["n"], n),
            (Err(error), true) if error.maybe_applied => seen.unknown_and_made += 1,
            (Err(error), false) if error.maybe_applied => seen.unknown_and_not_made += 1,
            (Err(error), false) if error.message.ends_with("before it was sent") => {}
            other => panic!("write {n}: {other:?}"),
        }
        answered.push(reply.is_ok());
    }
    assert_effects_are_recorded_once(lab, Some(journal));
    answered
}

fn assert_effects_are_recorded_once(lab: &Lab, journal: Option<Journal>) {
    let effects = lab.effects();
    let recorded = journal.iter().flat_map(|journal| {
        let calls = journal.calls().unwrap().map(Result::unwrap);
        calls.map(|call| json!({ "call": format!("{}:{}", journal.run_id(), call.seq), "args": call.args }))
    });
    let recorded: Vec<Value> = recorded.collect();
    let mut made = BTreeSet::new();
    for effect in effects {
        assert!(recorded.contains(&effect), "{effect} is not in the journal");
        assert!(made.insert(effect["args"]["n"].as_u64()), "{effect} happened twice");
    }
}
