//! Stopping a mission, however that happens, and going on with it.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use strategy_runtime::mission::{self, Reason, State, Status};
use strategy_runtime::{Cancel, Decision, ErrorKind, OnUnknown, Outcome, Policy, WaitReason};

use super::{FAST, Lab, column, end, file, used};
use crate::support::{Home, wat};

const COUNT_DOWN: &str = r#"tool("lab.write", input.attempt); tool("lab.say", #{ metrics: #{ p95: 253 - input.attempt } })"#;

fn record(lab: &Lab, status: &Status) -> PathBuf {
    lab.home.store().path().join("missions").join(&status.mission_id).join("record.jsonl")
}

#[tokio::test]
async fn a_record_cut_anywhere_after_its_first_line_resumes_without_repeating_an_effect() {
    let lab = Lab::new();
    let path = record(&lab, &lab.run(COUNT_DOWN, FAST).await);
    let whole = fs::read(&path).unwrap();
    let ends = whole.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at + 1);
    for cut in ends.take(4).flat_map(|end| [end, end + 1, end + 60]) {
        fs::write(&path, &whole[..cut]).unwrap();
        assert_eq!(mission::status(&lab.home.store(), "last").unwrap().state, State::Interrupted);
        assert_eq!(end(&lab.resume().await.unwrap()), (Reason::CriteriaMet, 3), "cut at {cut}");
        assert_eq!(mission::status(&lab.home.store(), "last").unwrap().state, State::Completed);
    }
    assert_eq!(lab.written(), [1, 2, 3]);
}

#[tokio::test]
async fn a_journal_cut_in_its_first_line_or_after_a_write_was_sent_is_told_apart() {
    let lab = Lab::new();
    let status = lab.run(COUNT_DOWN, FAST).await;
    let crash = |run_id: &str, journal_lines: usize| {
        let keep = |path: &std::path::Path, lines| {
            let text = fs::read_to_string(path).unwrap();
            let kept: String = text.split_inclusive('\n').take(lines).collect();
            fs::write(path, kept + "{\"type\":").unwrap();
        };
        keep(lab.home.store().find(run_id).unwrap().path().unwrap(), journal_lines);
        keep(&record(&lab, &status), 3);
    };
    crash(&status.attempts[2].run_id, 2);
    let unsure = lab.resume().await.unwrap();
    assert_eq!(
        (unsure.state, unsure.waiting[0].request.reason),
        (State::Suspended, WaitReason::Unknown)
    );
    assert_eq!(lab.written(), [1, 2, 3]);
    assert_eq!(
        end(&lab.resume().on_unknown(OnUnknown::Retry).await.unwrap()),
        (Reason::CriteriaMet, 3)
    );

    crash(&status.attempts[2].run_id, 0);
    assert_eq!(end(&lab.resume().await.unwrap()), (Reason::CriteriaMet, 3));
    assert_eq!(lab.written(), [1, 2, 3, 3, 3]);
}

#[tokio::test]
async fn an_edited_or_newer_record_is_refused() {
    let lab = Lab::new();
    let path = record(&lab, &lab.run(COUNT_DOWN, FAST).await);
    let whole = fs::read_to_string(&path).unwrap();
    for (from, to, kind, line) in [
        ("\"target\":250", "\"target\":950", ErrorKind::Damaged, Some(1)),
        ("\"value\":251", "\"value\":1", ErrorKind::Damaged, Some(3)),
        ("\"format\":1", "\"format\":99", ErrorKind::Invalid, None),
    ] {
        fs::write(&path, whole.replacen(from, to, 1)).unwrap();
        let error = lab.resume().await.unwrap_err();
        assert_eq!((error.kind(), error.diagnostic().line), (kind, line), "{error}");
    }
}

#[tokio::test]
async fn an_approval_suspends_the_mission_and_its_record_grants_nothing() {
    let (lab, policy) = (Lab::new(), Policy::new().allow("lab.*").ask("lab.write"));
    let mut status = lab.start(&file(COUNT_DOWN, FAST)).policy(policy.clone()).await.unwrap();
    let forgot = lab.resume().policy(Policy::new()).await.unwrap_err();
    assert!(forgot.to_string().contains("Policy::allow"), "{forgot}");
    for attempt in 1..=3 {
        assert_eq!((status.state, lab.written().len()), (State::Suspended, attempt - 1));
        let (store, asked) = (lab.home.store(), &status.waiting[0]);
        store
            .decide(&store.find(&asked.run_id).unwrap(), &asked.request, Decision::Approve)
            .unwrap();
        status = lab.resume().policy(policy.clone()).await.unwrap();
    }
    assert_eq!((end(&status), json!(lab.written())), ((Reason::CriteriaMet, 3), json!([1, 2, 3])));
    assert!(lab.resume().await.unwrap_err().to_string().contains("already finished"));
}

#[tokio::test]
async fn prune_keeps_the_runs_of_an_unfinished_mission_and_a_lost_one_is_not_run_again() {
    let lab = Lab::new();
    let asking = lab.policy().ask("lab.say");
    let status = lab.start(&file(COUNT_DOWN, FAST)).policy(asking.clone()).await.unwrap();
    let resume = || lab.resume().policy(asking.clone()).approver(|_| async { Decision::Approve });
    // As a crash leaves it: a suspended run would be spared for that alone.
    let path = lab.home.store().find(&status.waiting[0].run_id).unwrap().path().unwrap().to_owned();
    let journal = fs::read_to_string(&path).unwrap();
    fs::write(&path, journal.split_inclusive('\n').take(3).collect::<String>()).unwrap();
    let prune = || assert_eq!(lab.home.strategy(&["prune", "--keep", "0"]).code, Some(0));
    prune();
    fs::rename(&path, lab.home.path("moved")).unwrap();
    assert!(resume().await.unwrap_err().to_string().contains("no longer in the store"));

    fs::rename(lab.home.path("moved"), &path).unwrap();
    assert_eq!(
        (resume().await.unwrap().state, json!(lab.written())),
        (State::Completed, json!([1, 2, 3]))
    );
    prune();
    assert!(!path.exists());
}

#[tokio::test]
async fn one_process_at_a_time_holds_a_mission_and_cancelling_it_loses_nothing() {
    let (lab, cancel) = (Lab::new(), Cancel::new());
    let script = r#"tool("lab.write", 1); tool("lab.hang")"#;
    let first = tokio::spawn(lab.start(&file(script, FAST)).cancel_on(&cancel).into_future());
    lab.until_hung(1).await;
    assert_eq!(mission::status(&lab.home.store(), "last").unwrap().state, State::Running);
    assert_eq!(lab.resume().await.unwrap_err().kind(), ErrorKind::Busy);
    cancel.cancel();
    let status = first.await.unwrap().unwrap();
    assert_eq!((status.state, end(&status)), (State::Paused, (Reason::Cancelled, 0)));

    let status = mission::abort(&lab.home.store(), "last").await.unwrap();
    assert_eq!(
        (end(&status), status.attempts[0].outcome),
        ((Reason::Aborted, 1), Outcome::Cancelled)
    );
    assert_eq!((used(&status, "calls"), lab.written().len()), (2, 1));
}

#[tokio::test]
async fn a_module_is_kept_with_the_record() {
    let lab = Lab::new();
    let module = lab.home.write("s.wat", wat("7", "(call $output (i32.const 0) (i32.const 1))"));
    let text = "objective = 'x'\nstrategy = 's.wat'
        criteria = [{ id = 'p', kind = 'predicate', script = 'input.output == 7' }]";
    let cancel = Cancel::new();
    cancel.cancel();
    assert_eq!(end(&lab.start(text).cancel_on(&cancel).await.unwrap()), (Reason::Cancelled, 0));
    fs::remove_file(module).unwrap();
    assert_eq!(end(&lab.resume().await.unwrap()), (Reason::CriteriaMet, 1));
}

#[test]
fn a_record_of_format_1_stays_readable() {
    let home = Home::new();
    let folder = home.store().path().join("missions/01MAP6W22KT200SB0ESPNJ4W48");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("record.jsonl"), include_str!("../../fixtures/mission-format-1.jsonl"))
        .unwrap();
    let status = mission::status(&home.store(), "01map6").unwrap();
    assert_eq!((end(&status), used(&status, "attempts")), ((Reason::CriteriaMet, 1), 3));
    assert_eq!(
        (column(&status, "children", "/id").len(), &status.output["balance"]),
        (2, &json!(655))
    );
}
