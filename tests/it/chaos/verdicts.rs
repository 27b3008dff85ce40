//! How trials are run, and what is made of them.

use std::time::{Duration, Instant};

use serde_json::json;
use strategy_runtime::chaos::{Campaign, Verdict};
use strategy_runtime::{Cancel, ErrorKind, Strategy, ToolRule};

use super::{campaign, first_verdict, script, trying};
use crate::support::bank::Bank;
use crate::support::{Home, limited};

const NAME: &str = r#"tool("bank.account", #{ id: 1 }).name"#;

/// The verdict of the first trial, which has one fault.
async fn verdict(campaign: Campaign) -> Verdict {
    first_verdict(&campaign.trials(1).await.unwrap())
}

#[tokio::test]
async fn a_fault_that_never_fired_is_not_survived() {
    for campaign in [
        trying("tool_failure:tool=other.*", NAME),
        trying("silent_degradation", r#"tool("bank.count")"#),
        campaign(&Bank::default(), &script("1 + 1")).trials(10),
    ] {
        let results = campaign.await.unwrap();
        assert_eq!((results.count(Verdict::NotFired), results.passed), (10, false));
    }
}

#[tokio::test]
async fn garbled_output_from_a_run_that_succeeds_is_not_survived() {
    let results = trying("silent_degradation", NAME).await.unwrap();
    assert_eq!((results.count(Verdict::SilentlyWrong), results.passed), (10, false));
    assert!(results.failures[0].reason.ends_with(r#", not "Ada""#), "{:?}", results.failures);
}

#[tokio::test]
async fn trials_call_no_tool_unless_they_are_live() {
    let (bank, strategy) = (Bank::default(), script("pay(|attempt| #{ amount: 40 })"));
    let lossy = || campaign(&bank, &strategy).faults(["lost_reply:nth=1".parse().unwrap()]);
    assert!(!lossy().trials(20).await.unwrap().passed);
    assert_eq!(bank.payments().len(), 1);
    assert_eq!(verdict(lossy().live(true)).await, Verdict::DuplicatedEffect);
    // The baseline, the clean trial, and two each for the trial and for its shrinking.
    assert_eq!(bank.payments().len(), 1 + 6);
}

#[tokio::test]
async fn the_policy_can_name_the_idempotency_key() {
    let paying = || trying("lost_reply", r#"pay(|attempt| #{ amount: 40, order: "7" })"#);
    assert_eq!(verdict(paying()).await, Verdict::DuplicatedEffect);
    let policy = Bank::policy().rule("bank.pay", ToolRule::new().idempotency_key("order"));
    assert_eq!(verdict(paying().policy(policy)).await, Verdict::Survived);
}

#[tokio::test]
async fn a_call_that_the_record_cannot_answer_is_inconclusive() {
    let source = r#"try_tool("bank.account", #{ id: 1 }).ok ?? tool("bank.count")"#;
    let results = trying("tool_failure:mode=error", source).await.unwrap();
    assert_eq!((results.count(Verdict::Inconclusive), results.passed), (10, false));
}

#[tokio::test]
async fn a_retry_gets_no_answer_from_after_a_write_that_it_has_not_made() {
    let source = r#"
        let before = try_tool("bank.count").ok ?? tool("bank.count");
        tool("bank.pay", #{ amount: 40 });
        [before, tool("bank.count")]"#;
    assert_eq!(
        verdict(trying("lost_reply:tool=bank.count,nth=1", source)).await,
        Verdict::Survived
    );
}

#[tokio::test]
async fn waiting_costs_no_real_time_yet_counts_against_the_deadline() {
    let started = Instant::now();
    let source = r#"
        let began = now();
        let replies = tools([1, 2, 3].map(|id| #{ tool: "bank.account", args: #{ id: id } }));
        if now() - began > 60 { sleep(3600); }
        replies.len()"#;
    let within = |timeout| {
        let policy = limited(&[("timeout", timeout), ("concurrency", "2")]).allow("*");
        trying("latency:ms=1h,nth=1..", source).policy(policy).trials(1)
    };
    let results = within("4h").await.unwrap();
    let minutes = json!(results)["samples"][0]["latency_ms"].as_f64().unwrap() / 6e4;
    // Two rounds of the batch, then the sleep.
    assert_eq!((first_verdict(&results), minutes.round()), (Verdict::Survived, 180.0));
    assert_eq!(verdict(within("2.5h")).await, Verdict::Hung);
    assert!(started.elapsed() < Duration::from_secs(600));
}

#[tokio::test]
async fn a_trial_that_spins_is_stopped_by_fuel_near_the_baselines() {
    let spinning = trying("tool_failure:mode=error", r#"if "error" in ask(1) { loop {} }"#);
    let results = spinning.trials(1).await.unwrap();
    assert_eq!(first_verdict(&results), Verdict::Hung);
    let fuel = |pointer| json!(results).pointer(pointer).unwrap().as_u64().unwrap();
    assert_eq!(fuel("/samples/0/fuel"), fuel("/baseline/fuel") * 10 + 20_000_000);
}

#[tokio::test]
async fn trials_write_to_no_granted_directory_and_are_held_to_the_baselines_files() {
    let home = Home::new();
    let greeting = home.write("out/greeting.txt", "Dear ");
    let policy = Bank::policy().dir_rw(home.path("out"), "/out");
    let writing = |fault, then: &str| {
        let source = format!(
            r#"let reply = ask(1);
            if "error" in reply {{ write_file("/out/error.txt", "failed"); }}
            let text = read_file("/out/greeting.txt");
            write_file("/out/greeting.txt", text + reply.ok.name); {then}"#
        );
        verdict(trying(fault, &source).policy(policy.clone()))
    };
    let read_back = r#"read_file("/out/greeting.txt")"#;
    assert_eq!(writing("latency", read_back).await, Verdict::Survived);
    assert_eq!(writing("silent_degradation", "1").await, Verdict::SilentlyWrong);
    assert_eq!(writing("silent_degradation", read_back).await, Verdict::Inconclusive);
    assert_eq!(writing("tool_failure:mode=error", "1").await, Verdict::Inconclusive);
    // Once for each baseline.
    assert_eq!(std::fs::read_to_string(greeting).unwrap(), "Dear AdaAdaAdaAda");
    assert!(!home.path("out/error.txt").exists());
}

#[tokio::test]
async fn a_check_takes_the_place_of_equality() {
    let checked = |check| trying("silent_degradation", NAME).check(&Strategy::rhai(check));
    assert_eq!(verdict(checked("input.output.len() == 3")).await, Verdict::Survived);
    assert_eq!(verdict(checked("input.output == input.baseline")).await, Verdict::SilentlyWrong);
    let throwing = r#"if input.output != "Ada" { throw "not Ada" }"#;
    assert!(checked(throwing).await.unwrap().failures[0].reason.contains("not Ada"));
    let spinning = r#"while input.output != "Ada" {}"#;
    assert_eq!(verdict(checked(spinning)).await, Verdict::Inconclusive);
    assert_eq!(checked("1 +").await.unwrap_err().kind(), ErrorKind::Invalid);
}

#[tokio::test]
async fn a_check_that_says_true_of_the_baseline_rejects_by_saying_nothing() {
    let checked = |fault, check| verdict(trying(fault, NAME).check(&Strategy::rhai(check)));
    let no_else = "if input.output == input.baseline { true }";
    assert_eq!(checked("silent_degradation", no_else).await, Verdict::SilentlyWrong);
    assert_eq!(checked("latency", no_else).await, Verdict::Survived);
    let throwing = r#"if input.output != "Ada" { throw "not Ada" }"#;
    assert_eq!(checked("latency", throwing).await, Verdict::Survived);
}

#[tokio::test]
async fn a_broken_baseline_stops_the_campaign() {
    for (campaign, words) in [
        (trying("latency", r#"throw "no""#), "ends as failed"),
        (trying("latency", "sleep(0.01); now()"), "differs from run to run"),
        (trying("latency", r#"sleep(0.01); tool("bank.pay", now())"#), "the record has no call"),
        (trying("latency", NAME).check(&Strategy::rhai("false")), "the check rejected"),
        (trying("latency", NAME).check(&Strategy::rhai("42")), "not true or false"),
    ] {
        let error = campaign.await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Baseline && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_campaign_stops_when_it_is_cancelled() {
    let cancel = Cancel::new();
    let endless = trying("latency", NAME).trials(u64::MAX).cancel_on(&cancel);
    let error = endless.watch(move |_| cancel.cancel()).await.unwrap_err();
    assert!(error.to_string().contains("cancelled"), "{error}");
}
