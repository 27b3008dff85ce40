//! `strategy runs`.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::RunFilter;

use super::{Lab, assert_says, each};

/// An id from 2016.
pub const OLD: &str = "01ARZ3NDEKTSV4RRFFQ69G5FAV";

#[test]
fn runs_are_listed_newest_first_and_filtered() {
    let lab = Lab::new();
    assert_eq!(lab.json(0, "runs"), json!([]));
    for (code, name, script) in
        [(0, "a", r#"tool("echo")"#), (1, "b", r#"tool("crm.get")"#), (0, "c", "1")]
    {
        lab.write(&format!("{name}.rhai"), script);
        lab.expect(code, &format!("run {name}.rhai"));
    }
    let newest = lab.last_journal();
    fs::rename(&newest, newest.with_file_name(format!("{OLD}.jsonl"))).unwrap();

    for (flags, expected) in [
        ("", "b a c"),
        ("--limit 2", "b a"),
        ("--limit none --outcome ok", "a c"),
        ("--outcome ok --limit 1", "a"),
        ("--outcome failed,timeout", "b"),
        ("--strategy a", "a"),
        ("--strategy *.rhai --tool crm.*", "b"),
        ("--tool echo", "a"),
        ("--since 1d", "b a"),
        ("--older-than 52w", "c"),
    ] {
        let expected: Value = expected.split(' ').map(|name| format!("{name}.rhai")).collect();
        assert_eq!(each(&lab.json(0, &format!("runs {flags}")), "strategy"), expected, "{flags}");
    }
    assert_says(lab.expect(2, "runs --outcome fine").stderr, "out_of_fuel");
    let filters = vec![
        (r"01[B-Z]\w{23}", "[ the id of a recent run ]"),
        (r"2\d{3}-\S+Z", "[ the time started ]"),
        (r" +[\d.]+ m?s +", "  [time]  "),
        ("TIME +", "TIME    "),
    ];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(lab.expect(0, "runs").stdout);
    });
}

#[test]
fn running_interrupted_and_damaged_runs_are_told_apart() {
    let lab = Lab::new();
    let running = lab.start(r#"tool("m.write", #{ n: 1, ms: 600000 })"#, 1);
    fs::write(lab.last_journal().with_file_name(format!("{OLD}.jsonl")), "\x1b[2Jjunk").unwrap();
    assert_eq!(each(&lab.json(0, "runs"), "outcome"), json!(["running", null]));
    assert_eq!(lab.json(0, "replay last")["outcome"], "running");
    drop(running);
    assert_eq!(lab.json(0, "replay last")["outcome"], "interrupted");
    let runs = lab.json(0, "runs");
    assert_eq!(each(&runs, "outcome"), json!(["interrupted", null]));
    assert_says(&runs[1]["damage"], "not a journal");
    assert_says(lab.expect(0, "runs").stdout, "damaged");
}

#[test]
fn a_run_that_is_starting_is_not_taken_for_a_damaged_one() {
    let lab = Lab::new();
    let id = lab.run(0, "1", "")["run_id"].take();
    let (store, path) = (lab.store(), lab.last_journal());
    let whole = fs::read(&path).unwrap();
    let find = || store.find("last").unwrap().run_id().to_owned();
    let list = || {
        let [run] = &store.list(&RunFilter::default()).unwrap()[..] else { panic!("no run") };
        assert_eq!(run.damage, None);
        run.run_id.clone()
    };
    for look in [&find as &dyn Fn() -> String, &list] {
        // As a run leaves the store between making its file and writing to it.
        let starting = fs::File::open(store.path().join("lock")).unwrap();
        starting.lock_shared().unwrap();
        fs::write(&path, "").unwrap();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                std::thread::sleep(Duration::from_millis(50));
                fs::write(&path, &whole).unwrap();
                starting.unlock().unwrap();
            });
            assert_eq!(look(), id);
        });
    }
}
