//! `compare` and `gate`.

use serde_json::{Value, json};
use strategy_runtime::compare::{Samples, Slo, Thresholds};

use crate::support::Home;

/// Reports with the seeds `0..count`, of which the first `failures` failed.
fn runs(count: u64, failures: u64, wall_ms: f64, metrics: &Value) -> Value {
    let run = |seed: u64| {
        let usage = json!({ "wall_ms": wall_ms + seed as f64, "fuel": 1000, "calls": 2 });
        let outcome = if seed < failures { "failed" } else { "ok" };
        json!({ "outcome": outcome, "seed": seed, "usage": usage, "metrics": metrics, "calls": [] })
    };
    (0..count).map(run).collect()
}

fn change(before: &Value, after: &Value, thresholds: &Thresholds, measure: &str) -> String {
    let [before, after] = [before, after].map(|results| Samples::from_json(results).unwrap());
    let found = before.compare(&after, thresholds).unwrap();
    let rows = json!(found)["measures"].take();
    let row = rows.as_array().unwrap().iter().find(|row| row["measure"] == measure).unwrap();
    let change = row["change"].as_str().unwrap();
    assert!(!found.passed || !matches!(change, "regressed" | "missing"));
    change.into()
}

#[test]
fn exactly_at_the_threshold_passes_and_a_hair_past_it_does_not() {
    let (none, default) = (json!({}), Thresholds::default());
    let rate = |count, failures| {
        change(
            &runs(20, 0, 1.0, &none),
            &runs(count, failures, 1.0, &none),
            &default,
            "success_rate",
        )
    };
    assert_eq!([rate(20, 1), rate(1999, 100)], ["within", "regressed"]);
    let cost = |cost: f64| runs(7, 0, 1.0, &json!({ "cost": cost }));
    assert_eq!(change(&cost(0.7), &cost(0.735), &default, "cost"), "within");
    assert_eq!(change(&cost(0.7), &cost(0.735_000_001), &default, "cost"), "regressed");

    let meets = |results| {
        Slo::from_json(&json!({ "min_pass_rate": "95%" }))
            .unwrap()
            .check(&Samples::from_json(&results).unwrap())
            .passed
    };
    assert_eq!((meets(runs(20, 1, 1.0, &none)), meets(runs(1999, 100, 1.0, &none))), (true, false));
}

#[test]
fn a_metric_is_judged_when_its_direction_is_known() {
    let with = |n: u64| runs(3, 0, 1.0, &json!({ "tokens": n, "score": n, "hits": n, "fuel": n }));
    let (before, after, default) = (with(100), with(200), Thresholds::default());
    for (thresholds, measure, expected) in [
        (default.clone(), "tokens", "regressed"),
        (default.clone().set("tokens", 1.0), "tokens", "within"),
        (default.clone(), "score", "improved"),
        (default.clone(), "hits", "not_judged"),
        (default.clone().set("hits", 0.1), "hits", "regressed"),
        (default.clone().higher_is_better("hits"), "hits", "improved"),
        (default.clone(), "fuel", "within"),
        (default.clone(), "reported.fuel", "not_judged"),
    ] {
        assert_eq!(change(&before, &after, &thresholds, measure), expected, "{measure}");
    }
    assert_eq!(change(&before, &runs(3, 0, 1.0, &json!({})), &default, "tokens"), "missing");
}

#[test]
fn wall_clock_jitter_is_no_regression() {
    let took = |ms| {
        change(
            &runs(9, 0, 1.0, &json!({})),
            &runs(9, 0, ms, &json!({})),
            &Thresholds::default(),
            "latency_p95_ms",
        )
    };
    assert_eq!([took(5.0), took(50.0)], ["within", "regressed"]);
}

#[test]
fn jitter_in_a_campaigns_baseline_is_no_regression() {
    let campaign = |ms: f64| {
        let samples = [1, 2].map(|n| json!({ "seed": n, "verdict": "survived", "latency_ms": ms }));
        json!({ "kind": "campaign", "verdicts": { "survived": 2 }, "fail_on": [], "samples": samples })
    };
    let took = |ms| change(&campaign(1.0), &campaign(ms), &Thresholds::default(), "latency_p50_ms");
    assert_eq!([took(11.0), took(11.5)], ["within", "regressed"]);
}

/// Compares `a.json` with `b.json`, gates both by `slo`, and gives one measure's two values.
fn worsened(home: &Home, slo: &str, measure: &str) -> Value {
    home.write("slo.toml", slo);
    let gate = |results| home.strategy(&["gate", results, "--slo", "slo.toml"]);
    assert_eq!(gate("a.json").code, Some(0), "{:?}", gate("a.json"));
    assert_eq!(gate("b.json").code, Some(1));
    assert_eq!(home.strategy(&["compare", "a.json", "a.json"]).code, Some(0));
    let compared = home.strategy(&["compare", "a.json", "b.json", "--json"]);
    let rows = compared.json()["measures"].as_array().unwrap().clone();
    let row = rows.iter().find(|row| row["measure"] == measure).unwrap();
    assert_eq!((compared.code, &row["change"]), (Some(1), &json!("regressed")));
    assert!(row["interval"].is_array(), "{row}");
    json!([row["before"], row["after"]])
}

#[test]
fn loud_failures_that_turn_silent_in_a_real_campaign_are_a_regression() {
    let home = Home::new();
    for (results, script) in
        [("a.json", r#"tool("echo", 7)"#), ("b.json", r#"try_tool("echo", 7).ok ?? 0"#)]
    {
        home.write("s.rhai", script);
        let chaos = "chaos s.rhai --faults auth_error:nth=1 --trials 10 --seed 1 --json";
        home.write(results, home.strategy(&chaos.split(' ').collect::<Vec<_>>()).stdout);
    }
    let slo = "max_failures = 0\nmax_inconclusive = 0\nmax_latency_p95_ms = 1e6";
    assert_eq!(worsened(&home, slo, "failure_rate"), json!([0.0, 1.0]));
}

#[test]
fn a_real_scenarios_cases_are_compared_and_gated_by_their_rewards() {
    let home = Home::new();
    home.write("quiz/env.toml", "name = 'quiz'\n[scenarios.q]\nstrategy = 'q.rhai'");
    home.write("quiz/q.rhai", r#"if tool("scenario.ask", #{ prompt: "?" }) == 4 { 1 } else { 0 }"#);
    for (results, second) in [("a.json", 4), ("b.json", 5)] {
        let case = |answer| json!({ "args": {}, "answer": answer });
        home.write("cases.jsonl", format!("{}\n{}", case(4), case(second)));
        let run = "scenario run quiz/env.toml q --cases cases.jsonl --seed 1 --json";
        home.write(results, home.strategy(&run.split(' ').collect::<Vec<_>>()).stdout);
    }
    let slo = "min_score = 0.9\nmin_pass_rate = 1\nmax_latency_p95_ms = 1e6";
    assert_eq!(worsened(&home, slo, "score"), json!([1.0, 0.5]));
}

#[test]
fn the_commands_print_their_verdict_first() {
    let home = Home::new();
    home.write("a.json", runs(20, 0, 100.0, &json!({ "tokens": 900, "cost": 0.01 })).to_string());
    home.write("b.json", runs(20, 4, 40.0, &json!({ "tokens": 1000, "\u{1b}[2J": 1 })).to_string());
    let compared = home.strategy(&["compare", "a.json", "b.json", "--threshold", "tokens=20%"]);
    assert_eq!(compared.code, Some(1));
    insta::assert_snapshot!("compare", compared.stdout);

    home.write("slo.toml", "min_pass_rate = 0.9\nmax_failures = 4\nmax_latency_p95_ms = 50\nmax_cost = 1\n[metrics.tokens]\nmax = 1000\n");
    let gated = home.strategy(&["gate", "b.json", "--slo", "slo.toml"]);
    assert_eq!(gated.code, Some(1));
    insta::assert_snapshot!("gate", gated.stdout);
    let breaches =
        home.strategy(&["gate", "b.json", "--slo", "slo.toml", "--json"]).json()["breaches"]
            .clone();
    assert_eq!(breaches.as_array().unwrap().len(), 3);
}

#[test]
fn real_runs_are_read_by_id_from_a_listing_and_from_a_store() {
    let home = Home::new();
    home.write("s.rhai", r#"metric("tokens", input)"#);
    let run =
        |tokens| home.strategy(&["run", "s.rhai", "--input", tokens, "--seed", "1", "--json"]);
    let (cheap, dear) = (run("10"), run("20"));
    home.write("cheap.json", &cheap.stdout);
    let found = home.strategy(&[
        "compare",
        "cheap.json",
        dear.json()["run_id"].as_str().unwrap(),
        "--json",
    ]);
    assert_eq!((found.code, &found.json()["paired"]), (Some(1), &json!(true)));

    home.write("listed.json", home.strategy(&["runs", "--json"]).stdout);
    home.write("appended.jsonl", [cheap.stdout, dear.stdout].concat());
    home.write("slo.toml", "[metrics.tokens]\nmin = 15\nmax = 15\n");
    for results in ["listed.json", "appended.jsonl", home.store().path().to_str().unwrap()] {
        let gated = home.strategy(&["gate", results, "--slo", "slo.toml", "--json"]);
        assert_eq!((gated.code, &gated.json()["count"]), (Some(0), &json!(2)), "{results}");
    }
}

#[test]
fn missing_data_fails_a_gate() {
    let slo = Slo::from_json(&json!({ "max_cost": 5, "max_failures": 0 })).unwrap();
    let partly = json!([{ "outcome": "ok", "metrics": { "cost": 1 } }, { "outcome": "ok" }]);
    assert_eq!(
        slo.check(&Samples::from_json(&partly).unwrap()).breaches,
        ["max_cost: the figure is missing from 1 of the results"]
    );
    assert_eq!(slo.check(&Samples::default()).breaches.len(), 2);
}

#[test]
fn wrong_input_is_refused_with_its_cause() {
    let home = Home::new();
    home.write("a.json", runs(2, 0, 1.0, &json!({ "tokens": 1 })).to_string());
    for (file, content) in [
        ("empty.toml", "[metrics]"),
        ("typo.toml", "\nmin_pas_rate = 1"),
        ("percent.toml", "min_pass_rate = 95"),
        ("share.toml", "max_inconclusive = '5%'"),
        ("other.json", "{}"),
        ("none.json", "[]"),
    ] {
        home.write(file, content);
    }
    for (args, cause) in [
        ("gate a.json --slo empty.toml", "no objective"),
        ("gate a.json --slo typo.toml", "did you mean `min_pass_rate`"),
        ("gate a.json --slo percent.toml", "from 0 to 1"),
        ("gate a.json --slo share.toml", "a count, not a share"),
        ("compare a.json other.json", "not results"),
        ("compare a.json none.json", "second set has no run"),
        ("compare a.json a.json --threshold tokns=1%", "did you mean `tokens`"),
        ("compare a.json a.json --threshold 5", "write 5%"),
    ] {
        let ran = home.strategy(&args.split(' ').collect::<Vec<_>>());
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{args}: {ran:?}");
    }
}
