//! `strategy prune`.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use strategy_runtime::{Retention, Strategy};

use super::runs::OLD;
use super::{Lab, assert_says, each};
use crate::support::wat;

fn count(lab: &Lab, folder: &str) -> usize {
    fs::read_dir(lab.store().path().join(folder)).map_or(0, Iterator::count)
}

#[test]
fn old_runs_go_with_the_modules_that_only_they_needed() {
    let lab = Lab::new();
    assert_says(lab.expect(2, "prune").stderr, "--older-than");
    assert_eq!(lab.json(0, "prune --keep 0")["removed"], json!([]));
    let ids = ["own", "shared", "shared", "old"].map(|data| {
        lab.write("job.wat", wat(data, ""));
        lab.json(0, "run job.wat")["run_id"].clone()
    });
    let newest = lab.last_journal();
    fs::rename(&newest, newest.with_file_name(format!("{OLD}.jsonl"))).unwrap();

    assert_eq!(lab.json(0, "prune --older-than 30d --keep 4")["removed"], json!([]));
    assert_eq!(lab.json(0, "prune --older-than 30d")["removed"], json!([OLD]));
    let mut rehearsed = lab.json(0, "prune --keep 1 --dry-run");
    assert_eq!((count(&lab, "runs"), count(&lab, "modules")), (3, 2));
    rehearsed["dry_run"] = false.into();
    assert_eq!(lab.json(0, "prune --keep 1"), rehearsed);
    assert_eq!(rehearsed["removed"], json!([ids[1], ids[0]]));
    assert_eq!((count(&lab, "runs"), count(&lab, "modules")), (1, 1));
    lab.expect(0, "replay last");
}

#[test]
fn unsettled_runs_stay_unless_forced_and_a_held_run_always_does() {
    let lab = Lab::new();
    let hang = r#"tool("m.write", #{ n: 1, ms: 600000 })"#;
    drop(lab.start(hang, 1));
    lab.run(4, r#"tool("echo")"#, "--ask echo");
    lab.expect(0, "approve last");
    let _running = lab.start(hang, 2);
    fs::write(lab.last_journal().with_file_name(format!("{OLD}.jsonl")), "junk").unwrap();

    let pruned = lab.json(0, "prune --keep 0");
    let reasons = json!(["running", "suspended", "unknown_write", "unreadable"]);
    assert_eq!((&pruned["removed"], each(&pruned["spared"], "reason")), (&json!([]), reasons));
    assert_eq!(count(&lab, "decisions"), 1);
    assert_says(lab.expect(0, "prune --keep 0").stdout, "it is suspended; --force removes it");

    assert_eq!(
        each(&lab.json(0, "prune --keep 0 --force")["spared"], "reason"),
        json!(["running"])
    );
    assert_eq!(["runs", "modules", "decisions"].map(|folder| count(&lab, folder)), [1, 1, 0]);
}

#[tokio::test]
async fn a_prune_never_takes_the_module_of_a_run_that_is_starting() {
    static DONE: AtomicBool = AtomicBool::new(false);
    let lab = Lab::new();
    let (store, runtime) = (lab.store(), lab.runtime());
    let mut retention = Retention::default();
    (retention.keep, retention.force) = (Some(1), true);
    let pruner = std::thread::spawn(move || {
        let mut modules = 0;
        while !DONE.load(Ordering::Relaxed) {
            modules += store.prune(&retention).unwrap().modules;
        }
        modules
    });
    // Taking turns, each run starts just as its module has fallen out of use.
    let strategies = ["a", "b"].map(|data| Strategy::wasm(wat(data, "")));
    for strategy in strategies.iter().cycle().take(200) {
        let report = runtime.run(strategy).await.unwrap();
        report.record().export(std::io::sink()).unwrap();
    }
    DONE.store(true, Ordering::Relaxed);
    assert!(pruner.join().unwrap() > 0);
}

#[test]
fn a_journal_under_another_name_is_not_taken_for_the_newest_run() {
    let lab = Lab::new();
    lab.write("job.rhai", "1");
    lab.json(0, "run job.rhai");
    let copy = lab.last_journal().with_file_name("backup.jsonl");
    fs::copy(lab.last_journal(), &copy).unwrap();
    fs::File::open(copy).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let newest = lab.json(0, "run job.rhai")["run_id"].clone();

    assert_eq!(lab.store().find("last").unwrap().run_id(), newest);
    assert_eq!(lab.store().list(&Default::default()).unwrap()[0].run_id, newest);
    lab.json(0, "prune --keep 1");
    assert_eq!(lab.store().find("last").unwrap().run_id(), newest);
}
