//! `max_disk`, and the caps on files created and open.

use std::fs::{self, File};

use strategy_runtime::{Outcome, Policy, Report};

use super::probe::*;
use super::{errnos, home, readable};
use crate::support::{Home, limited, rhai, runtime};

fn with_quota(home: &Home, max_disk: &str) -> Policy {
    limited(&[("max_disk", max_disk)]).dir_rw(home.path("g"), "/g")
}

fn stopped(report: &Report) -> String {
    assert_eq!(report.outcome, Outcome::DiskLimit, "{:?}", report.error);
    report.error.as_ref().unwrap().to_string()
}

#[tokio::test]
async fn exactly_the_quota_can_be_added_and_overwriting_is_free() {
    let home = home();
    let probe = Probe::new(|p| {
        let file = p.open(FIRST, "file", WRITE);
        p.write(file, "CONTENT+0123");
        p.write_at(file, 0, "content");
        p.write(file, "45678");
        p.write(file, "!");
    });
    let report = probe.run(with_quota(&home, "10")).await;
    let error = stopped(&report);
    assert!(error.contains("\"/g/file\"") && error.contains("limits.max_disk"), "{error}");
    assert_eq!(report.usage.disk_bytes, 10);
    assert_eq!(fs::read_to_string(home.path("g/file")).unwrap(), "content+012345678");
}

#[tokio::test]
async fn every_way_to_grow_a_file_counts() {
    let ways: [fn(&mut Probe, Fd); 5] = [
        |p, file| p.resize(file, 1 << 40),
        |p, file| p.write_at(file, 1 << 40, "x"),
        |p, file| p.write_at(file, u64::MAX, "x"),
        |p, file| _ = p.call("fd_allocate", &[Arg::Fd(file), Arg::I64(u64::MAX), Arg::I64(9)]),
        |p, file| {
            p.on_path("path_unlink_file", FIRST, "new");
            p.forever(|p| p.write(file, &"x".repeat(50_000)));
        },
    ];
    for grow in ways {
        let home = home();
        let probe = Probe::new(|p| {
            let file = p.open(FIRST, "new", WRITE | CREATE);
            grow(p, file);
        });
        stopped(&probe.run(with_quota(&home, "1MiB")).await);
        assert_eq!(home.path("g/new").metadata().map_or(0, |meta| meta.len()), 0);
    }
}

#[tokio::test]
async fn holes_are_paid_for_once() {
    let home = home();
    File::create(home.path("g/sparse")).unwrap().set_len(1 << 30).unwrap();
    let fill = |p: &mut Probe, file| (0..8).for_each(|n| p.write_at(file, n << 16, "x"));
    let old = Probe::new(|p| {
        let file = p.open(FIRST, "sparse", WRITE);
        fill(p, file);
    });
    stopped(&old.run(with_quota(&home, "16KiB")).await);

    let own = Probe::new(|p| {
        let file = p.open(FIRST, "own", WRITE | CREATE);
        p.resize(file, 1 << 20);
        fill(p, file);
    });
    assert_eq!(errnos(&own.run(with_quota(&home, "1MiB")).await), [0; 10]);
}

#[tokio::test]
async fn empty_files_are_capped_and_a_script_cannot_catch_that() {
    let home = home();
    let script = r#"for n in 0..5000 { try { write_file(`/g/sub/${n}`, "") } catch {} }"#;
    let report = rhai(script).policy(with_quota(&home, "1MiB")).await.unwrap();
    assert!(stopped(&report).contains("1024 files"));
    assert_eq!(fs::read_dir(home.path("g/sub")).unwrap().count(), 1 + 1024);
}

#[tokio::test]
async fn open_files_are_capped() {
    let home = home();
    let report = Probe::new(|p| p.forever(|p| _ = p.open(FIRST, "file", READ)));
    let report = report.run(readable(&home)).await;
    assert!(stopped(&report).contains("256 files"));
    assert_eq!(steps(&report.stdout).len(), 256);
}

#[tokio::test]
async fn disk_use_carries_across_a_resume() {
    let home = home();
    let probe = Probe::new(|p| {
        let file = p.open(FIRST, "log", WRITE | CREATE | APPEND);
        ["aaaa", "bbbb", "cccc"].into_iter().for_each(|text| p.write(file, text));
    });
    let mut report = probe.run(with_quota(&home, "5")).await;
    for (quota, outcome, log) in [
        ("5", Outcome::DiskLimit, "aaaa"),
        ("11", Outcome::DiskLimit, "aaaabbbb"),
        ("12", Outcome::Ok, "aaaabbbbcccc"),
    ] {
        report = runtime().resume(report.record()).policy(with_quota(&home, quota)).await.unwrap();
        assert_eq!((report.outcome, report.usage.disk_bytes), (outcome, log.len() as u64));
        assert_eq!(fs::read_to_string(home.path("g/log")).unwrap(), log);
        let replayed = runtime().replay(report.record()).await.unwrap();
        assert_eq!((replayed.outcome, replayed.divergence), (outcome, None));
    }
}

#[tokio::test]
async fn a_loop_of_file_calls_meets_the_deadline_and_the_journal_limit() {
    let home = home();
    let probe = Probe::new(|p| p.forever(|p| p.stat(FIRST, "file", true)));
    for (limit, outcome) in [
        (("timeout", "200ms"), Outcome::Timeout),
        (("max_journal", "20KiB"), Outcome::JournalLimit),
    ] {
        let report = probe.run(limited(&[limit]).dir(home.path("g"), "/g")).await;
        assert_eq!(report.outcome, outcome);
    }
}
