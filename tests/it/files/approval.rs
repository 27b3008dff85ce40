//! Changes to files under `Mode::Ask`.

use std::os::unix::fs::symlink;
use std::sync::{Arc, Mutex};

use serde_json::json;
use strategy_runtime::{Decision, Mode, Outcome};

use super::probe::errno::*;
use super::probe::*;
use super::{errnos, home, tree, warnings, writable};
use crate::support::runtime;

#[tokio::test]
async fn each_opening_and_each_change_to_a_name_is_asked_with_its_real_path() {
    let home = home();
    symlink("sub/inner", home.path("g/harmless")).unwrap();
    let probe = Probe::new(|p| {
        let file = p.open(FIRST, "harmless", WRITE | TRUNCATE);
        p.write(file, "one ");
        p.write(file, "two");
        let read = p.open(FIRST, "file", READ);
        p.touch(read, None);
        p.rename(FIRST, "file", FIRST, "sub/../new");
        p.on_path("path_unlink_file", FIRST, "missing");
    });
    let asked = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&asked);
    let run = runtime().run(&probe.strategy()).policy(writable(&home).mode(Mode::Ask));
    let run = run.approver(move |request| {
        let opens = request.tool == "file:open";
        noted.lock().unwrap().push((request.tool, request.args));
        async move { if opens { Decision::Approve } else { Decision::Reject("no".into()) } }
    });
    let report = run.await.unwrap();
    assert_eq!(errnos(&report), [OK, OK, OK, OK, ACCES, ACCES, NOENT]);
    let times = json!({ "unix_ns": 1_000_000_000_000_u64 });
    let expected = json!([
        ["file:open", { "path": "/g/sub/inner", "write": true, "truncate": true }],
        ["file:set_times", { "path": "/g/file", "follow": true, "accessed": "keep", "modified": times }],
        ["file:rename", { "path": "/g/file", "to": "/g/new" }],
    ]);
    assert_eq!(json!(*asked.lock().unwrap()), expected);
    let tree = tree(&home.path("g"));
    assert_eq!((&*tree["sub/inner"], &*tree["file"]), ("one two", "content"));
    assert!(warnings(&report).contains("not approved"));
    assert_eq!(runtime().replay(report.record()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn a_stored_approval_covers_its_file_across_resumes_and_a_journal_alone_does_not() {
    let home = home();
    let (own, policy) = (home.runtime(), writable(&home).mode(Mode::Ask));
    let probe = Probe::new(|p| {
        let file = p.open(FIRST, "log", WRITE | CREATE);
        p.write(file, "before ");
        p.on_path("path_create_directory", FIRST, "made");
        p.write(file, "after");
    });
    let first = own.run(&probe.strategy()).policy(policy.clone()).await.unwrap();
    assert_eq!(first.outcome, Outcome::Suspended);
    assert!(!home.path("g/log").exists());

    home.store().decide(first.record(), &first.waiting[0], Decision::Approve).unwrap();
    let second = own.resume(first.record()).policy(policy.clone()).await.unwrap();
    assert_eq!(second.waiting[0].tool, "file:create_dir");

    // To a runtime with another store, the journal's word that the file was opened is not enough.
    let foreign = runtime().resume(second.record()).policy(policy.clone());
    let third = foreign.approver(|request| async move {
        if request.tool == "file:open" { Decision::Defer } else { Decision::Approve }
    });
    let third = third.await.unwrap();
    assert_eq!(third.waiting, first.waiting);
    assert_eq!(tree(&home.path("g"))["log"], "before ");

    let last = own.resume(third.record()).policy(policy).await.unwrap();
    assert_eq!(errnos(&last), [OK; 4]);
    assert_eq!(tree(&home.path("g"))["log"], "before after");
}
