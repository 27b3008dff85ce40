//! When a mission gives up.

use strategy_runtime::Outcome;
use strategy_runtime::mission::Reason;

use super::{FAST, Lab, column, end, used};
use crate::support::given_time;

#[tokio::test]
async fn a_metric_that_improves_every_attempt_is_not_stagnant() {
    let (lab, rest) = (Lab::new(), format!("budget = {{ attempts = 8, stagnation = 3 }}\n{FAST}"));
    for values in [
        [908, 907, 906, 905, 904, 903, 902, 901],
        [300, 907, 906, 905, 904, 903, 902, 901], // On the way back from a setback.
    ] {
        assert_eq!(end(&lab.measure(&values, &rest).await), (Reason::AttemptBudget, 8));
    }
    let rising = lab.measure(&[1, 2, 3, 4, 5, 6, 7, 8], &rest.replace("<=", ">=")).await;
    assert_eq!(end(&rising), (Reason::AttemptBudget, 8));
    assert!(rising.follow_ups[0].contains("still making progress"), "{:?}", rising.follow_ups);
}

#[tokio::test]
async fn a_metric_that_stands_swings_or_worsens_is_stagnant() {
    let (lab, rest) = (Lab::new(), format!("budget.stagnation = 3\n{FAST}"));
    for values in [[300, 300, 300, 300], [300, 400, 300, 400], [300, 301, 302, 303]] {
        assert_eq!(end(&lab.measure(&values, &rest).await), (Reason::Stagnation, 4), "{values:?}");
    }
    let budget_first = lab.measure(&[300; 4], &format!("budget.attempts = 4\n{rest}")).await;
    assert_eq!(end(&budget_first), (Reason::AttemptBudget, 4));
}

#[tokio::test]
async fn calls_fuel_and_tokens_are_totals_that_cut_an_attempt_short() {
    let lab = Lab::new();
    let twice = r#"tool("lab.write", 1); tool("lab.write", 2)"#;
    let status = lab.run(twice, &format!("budget.calls = 5\n{FAST}")).await;
    assert_eq!((end(&status), lab.written().len()), ((Reason::CallBudget, 3), 5));

    let batch = r#"tools([#{ tool: "echo" }, #{ tool: "echo" }])"#;
    let status = lab.run(batch, &format!("budget.calls = 3\n{FAST}")).await;
    assert_eq!((end(&status), used(&status, "calls")), ((Reason::CallBudget, 2), 2));

    let status = lab.run("loop {}", &format!("budget.fuel = '10M'\n{FAST}")).await;
    assert_eq!(
        (end(&status), status.attempts[0].outcome),
        ((Reason::FuelBudget, 1), Outcome::OutOfFuel)
    );

    let spender = r#"tool("echo", #{ metrics: #{ tokens: 900 } });
        tool("lab.say", #{ metrics: #{ tokens: -900 } });
        loop { tool("lab.say", #{ metrics: #{ tokens: 40 } }); sleep(0.001); }"#;
    let status = lab.run(spender, &format!("budget.tokens = 100\n{FAST}")).await;
    assert_eq!((end(&status), used(&status, "tokens")), ((Reason::TokenBudget, 1), 120));
}

#[tokio::test]
async fn the_time_budget_stops_an_attempt_and_an_interval() {
    let lab = Lab::new();
    // The sleep is within the policy's own timeout, so only the budget can cut it.
    for (script, outcome) in [("sleep(25)", Outcome::Timeout), ("1", Outcome::Ok)] {
        let status = given_time(async |time| {
            let rest = format!("interval = '1h'\nbudget.time = '{time:?}'\n{FAST}");
            let status = lab.run(script, &rest).await;
            (status.attempts.first()?.outcome == outcome).then_some(status)
        });
        assert_eq!(end(&status.await), (Reason::TimeBudget, 1), "{script}");
    }
}

#[tokio::test]
async fn an_interval_spaces_attempts() {
    let status =
        Lab::new().run("now()", &format!("interval = '150ms'\nbudget.attempts = 2\n{FAST}")).await;
    let time = |index: usize| column(&status, "attempts", "/output")[index].as_f64().unwrap();
    assert!(time(1) - time(0) >= 0.149, "{status:?}");
}

#[tokio::test]
async fn a_late_attempt_is_given_and_records_no_more_than_an_early_one() {
    let lab = Lab::new();
    let script = r#"tool("lab.say", #{ metrics: #{ p95: 9000 - input.attempt } }); 0"#;
    let status = lab.run(script, &format!("budget.attempts = 200\n{FAST}")).await;
    let fuel = column(&status, "attempts", "/used/fuel");
    let [early, late] = [9, 199].map(|index| fuel[index].as_u64().unwrap());
    assert!(late < early + early / 20, "{early} then {late}");
    let record =
        lab.home.store().path().join(format!("missions/{}/record.jsonl", status.mission_id));
    let sizes: Vec<_> = std::fs::read_to_string(record).unwrap().lines().map(str::len).collect();
    assert!(sizes[200] < sizes[10] + 60, "{} then {}", sizes[10], sizes[200]);
    assert!(status.to_markdown().contains("Attempts 11 to 110 are left out"));
}
