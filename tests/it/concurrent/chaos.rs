//! Started calls on the virtual clock, and against recorded tools.

use serde_json::{Value, json};
use strategy_runtime::chaos::{Campaign, Results, Verdict};
use strategy_runtime::{CallStatus, Outcome, Strategy, Tools};

use super::{Board, DRIVER, policy, statuses, steps};
use crate::support::runtime;

fn campaign(program: &str, faults: &[&str]) -> Campaign {
    let campaign = Campaign::new(runtime(), &DRIVER).input(steps(program)).policy(policy(&[]));
    campaign.tools(Board::new().tools()).faults(faults.iter().map(|it| it.parse().unwrap())).seed(7)
}

fn samples(results: &Results) -> Value {
    json!(results)["samples"].take()
}

#[tokio::test]
async fn trials_of_started_calls_repeat_exactly() {
    let program = "s:read('a') s:write('b') s:read(['c','never']) w w z50 w1000 c3 s:write('d') a";
    let baseline = Board::new().run(program).await.unwrap();
    let trials = || {
        campaign(program, &["latency", "token_timeout", "duplicate"])
            .tools_from(baseline.record())
            .trials(60)
    };
    let (first, second) = (trials().await.unwrap(), trials().await.unwrap());
    assert_eq!(samples(&first), samples(&second));
    let verdicts = samples(&first)
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["verdict"].to_string())
        .collect::<std::collections::BTreeSet<_>>();
    assert!(verdicts.len() > 1, "{verdicts:?}");
}

#[tokio::test]
async fn a_cancelled_write_still_took_effect_in_a_trial() {
    for (fault, verdict) in
        [("latency", Verdict::Survived), ("duplicate", Verdict::DuplicatedEffect)]
    {
        let results = campaign("s:write('a') c1", &[fault, "latency"]).trials(20).await.unwrap();
        assert!(results.count(verdict) > 0, "{}", json!(results));
        assert_eq!(results.count(Verdict::SilentlyWrong), 0);
    }
}

#[tokio::test]
async fn a_trial_that_fails_before_it_cancels_a_call_is_still_judged() {
    let script = Strategy::typescript(
        r#"const stop = new AbortController();
        const slow = tool("t.write", ["a", "never"], { signal: stop.signal }).catch(() => null);
        await tool("t.read", ["b", "a"]);
        stop.abort();
        await slow"#,
    );
    let campaign =
        Campaign::new(runtime(), &script).policy(policy(&[])).tools(Board::new().tools());
    let fault = "auth_error:tool=t.read".parse().unwrap();
    let results = campaign.faults([fault]).seed(7).trials(10).await.unwrap();
    assert_eq!(results.count(Verdict::Inconclusive), 0, "{}", json!(results));
    assert!(results.count(Verdict::FailedLoudly) > 0, "{}", json!(results));
}

#[tokio::test]
async fn recorded_tools_keep_a_cancelled_call_out_until_it_is_cancelled_again() {
    let program = "s:read(['a','never']) s:read('b') w w1000 c1 a";
    let live = Board::new().run(program).await.unwrap();
    let again =
        Board::new().run(program).tools(Tools::from_record(live.record()).unwrap()).await.unwrap();
    assert_eq!((again.outcome, &again.output), (Outcome::Ok, &live.output));
    assert_eq!(statuses(&again), [CallStatus::Unknown, CallStatus::Ok]);
}
