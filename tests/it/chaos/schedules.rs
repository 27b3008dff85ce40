//! Saved schedules.

use serde_json::json;
use strategy_runtime::chaos::Schedule;
use strategy_runtime::{Limit, Limits, Outcome};

use super::{script, trying};
use crate::support::bank::Bank;
use crate::support::{Home, rhai, runtime};

/// A schedule of format 1. It must give this run for good.
const STORED: &str = include_str!("../../planted/schedule-1.json");

#[tokio::test]
async fn a_stored_schedule_repeats_with_nothing_granted_however_it_was_saved() {
    let source = r#"[input, tool("bank.account", #{ id: 1 }), now().to_int()]"#;
    let (home, windows) = (Home::new(), format!("\u{FEFF}{}", STORED.replace('\n', "\r\n")));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [STORED.into(), windows.into_bytes(), utf16] {
        let schedule = Schedule::from_file(home.write("schedule.json", saved)).unwrap();
        let report = rhai(source).schedule(&schedule).await.unwrap();
        assert_eq!(
            report.output,
            json!([{ "order": 7 }, { "name": "Awa Lovemjce" }, 1_767_225_632])
        );
        assert_eq!(runtime().replay(report.record()).await.unwrap().divergence, None);
    }
}

#[tokio::test]
async fn a_schedule_carries_its_files_and_its_run_replays() {
    let (home, source) =
        (Home::new(), r#"write_file("/out/name", ask(1).ok.name + read_file("/out/a"))"#);
    home.write("out/a", "!");
    let policy = Bank::policy().dir_rw(home.path("out"), "/out");
    let mut results = trying("silent_degradation", source).policy(policy).await.unwrap();
    results.save(home.path("failures")).unwrap();
    std::fs::remove_dir_all(home.path("out")).unwrap();

    let schedule = Schedule::from_file(results.failures[0].schedule.as_ref().unwrap()).unwrap();
    let again = runtime().run(&script(source)).schedule(&schedule).await.unwrap();
    assert_eq!(
        (again.outcome, &json!(again.faults)),
        (Outcome::Ok, &json!(results.failures[0])["injections"])
    );
    assert_eq!(runtime().replay(again.record()).await.unwrap().divergence, None);
    assert!(!home.path("out").exists());
}

#[tokio::test]
async fn a_schedule_grants_no_tool_lifts_no_limit_and_cannot_be_resumed() {
    let (home, bank) = (Home::new(), Bank::default());
    let mut greedy: serde_json::Value = serde_json::from_str(STORED).unwrap();
    greedy["limits"] = json!({ "memory": null, "max_calls": 1 });
    let schedule = Schedule::from_file(home.write("greedy.json", greedy.to_string())).unwrap();
    let run = rhai(r#"try_tool("bank.pay"); tool("echo")"#).tools(bank.tools());
    let report = run.schedule(&schedule).await.unwrap();
    assert_eq!((report.outcome, bank.payments().len()), (Outcome::CallLimit, 0));
    assert_eq!(
        (report.limits.memory, report.limits.max_calls),
        (Limits::default().memory, Limit::At(1))
    );
    assert_eq!(report.warnings[0].help.as_deref(), Some(r#"pass `limits.set("memory", "none")`"#));
    let refusal = runtime().resume(report.record()).await.unwrap_err();
    assert!(refusal.to_string().contains("repeated a trial"), "{refusal}");
}

#[tokio::test]
async fn a_repeated_duplicate_shows_as_a_warning_until_the_strategy_is_fixed() {
    let buggy = "pay(|attempt| #{ amount: 40 })";
    let results = trying("lost_reply", buggy).await.unwrap();
    let repeat = |source| {
        runtime().run(&script(source)).schedule(results.failures[0].to_schedule().unwrap())
    };
    assert_eq!(repeat(buggy).await.unwrap().warnings[0].message, results.failures[0].reason);
    let fixed = repeat(r#"pay(|attempt| #{ amount: 40, idempotency_key: "7" })"#).await.unwrap();
    assert_eq!((fixed.output, fixed.faults.len(), fixed.warnings), (json!("paid"), 1, vec![]));
}

#[test]
fn a_file_that_is_no_schedule_is_refused_with_the_cause() {
    let home = Home::new();
    for (text, words) in [
        ("", "not a schedule"),
        (r#"{"format": 2, "faults": {}}"#, "upgrade strategy"),
        (r#"{"format": 1, "fautls": []}"#, "unknown field `fautls`"),
        ("{\"format\": 1,\n\"faults\": [\"stail\"]}", "line 2"),
    ] {
        let error = Schedule::from_file(home.write("bad.json", text)).unwrap_err().to_string();
        assert!(error.contains(words) && error.contains("bad.json"), "{error}");
    }
}

#[tokio::test]
async fn saved_schedules_and_their_new_folder_are_for_this_user_alone() {
    use std::os::unix::fs::PermissionsExt;

    let home = Home::new();
    let mut results = trying("lost_reply", "pay(|attempt| #{ amount: 40 })").await.unwrap();
    results.save(home.path("failures")).unwrap();
    let made = [home.path("failures"), results.failures[0].schedule.clone().unwrap()];
    let modes = made.map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);
}
