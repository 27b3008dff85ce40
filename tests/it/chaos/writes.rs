//! Writes that a trial applies too often, or not at all.

use strategy_runtime::Strategy;
use strategy_runtime::bindings::Trials;
use strategy_runtime::chaos::{Campaign, Verdict};

use super::{campaign, first_verdict, script, trying};
use crate::support::bank::Bank;

const SWALLOWING: &str = r#"try_tool("bank.pay", #{ amount: 5, idempotency_key: "k" }); "paid""#;

/// The verdict of the first trial, and the reason if it is a failure.
async fn first(campaign: Campaign) -> (Verdict, String) {
    let mut results = campaign.trials(1).await.unwrap();
    (first_verdict(&results), results.failures.pop().map(|it| it.reason).unwrap_or_default())
}

#[tokio::test]
async fn a_retry_with_other_arguments_is_a_duplicate_unless_it_keeps_its_key() {
    let paying = |fault, key| {
        let source = format!("pay(|n| #{{ amount: 5, attempt: n, idempotency_key: {key} }})");
        first(trying(fault, &source).live(true))
    };
    for key in ["()", "`k${n}`"] {
        let reason = "`bank.pay` was applied 2 times, and 1 in the baseline";
        assert_eq!(paying("lost_reply", key).await, (Verdict::DuplicatedEffect, reason.into()));
    }
    assert_eq!(paying("lost_reply", "`k`").await.0, Verdict::Survived);
    assert_eq!(paying("auth_error:nth=1", "()").await.0, Verdict::Survived);
}

#[tokio::test]
async fn a_success_that_left_a_write_out_is_silently_wrong() {
    let skipping = r#"if "ok" in ask(1) { tool("bank.pay", #{ amount: 5 }); } "paid""#;
    let one_of_two = r#"for n in 0..2 { try_tool("bank.pay", #{ amount: 5 }); } "paid""#;
    for (fault, source) in [
        ("auth_error:nth=1", SWALLOWING),
        ("auth_error:tool=bank.account,nth=1", skipping),
        ("auth_error:nth=2", one_of_two),
    ] {
        let (verdict, reason) = first(trying(fault, source)).await;
        assert_eq!(verdict, Verdict::SilentlyWrong, "{source}");
        assert!(reason.contains("`bank.pay` was applied") && reason.contains("Policy::trust"));
    }
    assert_eq!(first(trying("lost_reply", SWALLOWING)).await.0, Verdict::Survived);
}

#[tokio::test]
async fn a_loss_behind_a_faked_success_fails_no_strategy() {
    let paying = SWALLOWING.replace("try_tool", "tool");
    assert_eq!(first(trying("infinite_loop", &paying)).await.0, Verdict::Inconclusive);
    assert_eq!(first(trying("tool_failure:mode=empty", &paying)).await.0, Verdict::Survived);
    let results = campaign(&Bank::default(), &script(&paying)).trials(100).await.unwrap();
    assert!(results.passed, "{}", results.to_markdown());
}

#[tokio::test]
async fn a_check_gets_the_writes_and_decides_whether_one_may_be_lost() {
    let checked = |check| first(trying("auth_error", SWALLOWING).check(&Strategy::rhai(check)));
    let optional = r#"input.baseline_writes == [#{ tool: "bank.pay", args: #{ amount: 5 } }]"#;
    assert_eq!(checked(optional).await.0, Verdict::Survived);
    assert_eq!(checked("input.writes == input.baseline_writes").await.0, Verdict::SilentlyWrong);
}

#[tokio::test]
async fn only_a_live_campaign_makes_a_second_real_run_before_its_trials() {
    for (live, payments) in [(false, 1), (true, 2)] {
        let bank = Bank::default();
        Trials::prepare(campaign(&bank, &script(SWALLOWING)).live(live)).await.unwrap();
        assert_eq!(bank.payments().len(), payments);
    }
}
