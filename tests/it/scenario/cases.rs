//! Many cases at once.

use std::sync::Arc;

use serde_json::{Value, json};
use strategy_runtime::scenario::{Case, Episode, Exam, Results};
use strategy_runtime::{Cancel, Outcome, Policy, Strategy, Tool, Tools};
use tokio::sync::Barrier;

use super::{DOUBLE, assert_refused, double, quiz, run, screen, solve};
use crate::support::{builder, runtime};

fn column(results: &Value, field: &str) -> Value {
    results["cases"].as_array().unwrap().iter().map(|case| case[field].clone()).collect()
}

#[test]
fn each_case_has_its_own_result_and_one_failure_stops_no_other() {
    let home = quiz(DOUBLE);
    let lines =
        [r#"{"n": 1}"#, "", r#"{"n": 3}"#, r#"{"args": {"n": 3}, "answer": 5, "seed": 9}"#, "{}"];
    home.write("cases.jsonl", format!("\u{FEFF}{}", lines.join("\r\n")));
    let solver = r#"if input.prompt == "3" { throw "too hard" } 2 * parse_int(input.prompt)"#;
    let ran = solve(&home, solver, &["--cases", "cases.jsonl"]);
    let results = ran.json();
    assert_eq!(
        json!([ran.code, results["kind"], results["graded"], results["cases"][2]["seed"]]),
        json!([1, "cases", 3, 9])
    );
    assert_eq!(column(&results, "case"), json!([0, 1, 2, 3]));
    assert_eq!(column(&results, "outcome"), json!(["ok", "failed", "ok", "ok"]));
    assert_eq!(column(&results, "reward"), json!([1.0, null, 0.0, 1.0]));
    let flags = ["--cases", "cases.jsonl", "--solver", "solver.rhai", "--seed", "1"];
    insta::assert_snapshot!(screen(&run(&home, &flags)));
}

#[test]
fn cases_with_nobody_to_answer_wait() {
    let home = quiz(DOUBLE);
    home.write("cases.jsonl", "{\"n\": 1}\n{\"n\": 2}\n");
    let waiting = run(&home, &["--cases", "cases.jsonl", "--json"]);
    assert_eq!(json!([waiting.code, column(&waiting.json(), "prompt")]), json!([4, ["1", "2"]]));
    let answered = run(&home, &["--cases", "cases.jsonl", "--answer", "4", "--json"]);
    assert_eq!(column(&answered.json(), "reward"), json!([0.0, 1.0]));
}

#[test]
fn a_wrong_case_is_refused_with_its_line_before_any_runs() {
    let home = quiz(DOUBLE);
    for (text, cause) in [
        ("{}\n\n{\"n\": \"x\"}", "cases.jsonl:3: wrong arguments"),
        ("{}\n{\"n\": ", "cases.jsonl:2: this line is not valid JSON"),
        ("{}\n7", "cases.jsonl:2: this line is not a JSON object"),
        ("{\"args\": {}, \"anwser\": 1}", "did you mean `answer`?"),
        ("[\n  {\"n\": 1}\n]", "one object a line"),
        ("```json\n{}", "Markdown code fence"),
        ("// easy ones\n{}", "has no comments"),
        ("{\"n\": 1,}", "take out the comma"),
        ("{\"n\": NaN}", "no NaN or Infinity"),
        ("\n", "it has no cases"),
    ] {
        home.write("cases.jsonl", text);
        assert_refused(&home, &run(&home, &["--cases", "cases.jsonl", "--answer", "4"]), cause);
    }
    home.write("cases.jsonl", "{}\n{}");
    assert_refused(
        &home,
        &run(&home, &["--cases", "cases.jsonl", "--dir", "gone"]),
        "does not exist",
    );
}

#[test]
fn compare_reads_the_results() {
    let home = quiz(DOUBLE);
    home.write("cases.jsonl", "{}\n".repeat(12));
    for (file, solver) in [("good.json", "4"), ("bad.json", "5")] {
        home.write(file, solve(&home, solver, &["--cases", "cases.jsonl", "--seed", "1"]).stdout);
    }
    let compared = home.strategy(&["compare", "good.json", "bad.json"]);
    let score = compared.stdout.lines().find(|row| row.contains("score")).unwrap_or_default();
    assert!(compared.code == Some(1) && score.ends_with("regressed"), "{compared:?}");
}

#[tokio::test]
async fn cases_run_at_the_same_time() {
    let (scenario, barrier) = (double(&quiz(DOUBLE)), Arc::new(Barrier::new(3)));
    let meet = Tool::new("meet", move |_: Value| {
        let barrier = Arc::clone(&barrier);
        async move { Ok(barrier.wait().await.is_leader()) }
    });
    let (solver, tools) = (Strategy::rhai(r#"tool("meet"); 4"#), Tools::new().with(meet));
    let exam = Exam::new(runtime(), &scenario).solver(&solver, Policy::new().allow("meet"), tools);
    let mut done = 0;
    let cases = scenario.cases(vec![json!({}); 6], 0).unwrap();
    let episodes = exam.run_all(cases, 3, |_| done += 1).await.unwrap();
    assert_eq!((done, Results::new(&scenario, 0, episodes).mean_reward), (6, Some(1.0)));
}

#[tokio::test]
async fn cancelling_keeps_what_was_graded() {
    let (scenario, cancel) = (double(&quiz(DOUBLE)), Cancel::new());
    let cases = scenario.cases(vec![json!({ "args": {}, "answer": 4 }); 3], 0).unwrap();
    let exam = Exam::new(runtime(), &scenario).cancel_on(&cancel);
    let episodes = exam.run_all(cases, 1, |_| cancel.cancel()).await.unwrap();
    let outcomes: Vec<_> = episodes.iter().map(|episode| episode.outcome).collect();
    assert_eq!(outcomes, [Outcome::Ok, Outcome::Cancelled, Outcome::Cancelled]);
}

#[tokio::test]
async fn cases_that_are_shipped_elsewhere_give_the_same_results() {
    let scenario = double(&quiz(r#"tool("scenario.ask", #{ prompt: `${random()}` }) + random()"#));
    let solver = Strategy::rhai("random()");
    let exam = |runtime| Exam::new(runtime, &scenario).solver(&solver, Policy::new(), Tools::new());
    let cases = |seed| scenario.cases(vec![json!({}); 4], seed).unwrap();
    let essence = |episodes| {
        let results = json!(Results::new(&scenario, 7, episodes));

        ["case", "seed", "prompt", "answer", "reward", "fuel"].map(|field| column(&results, field))
    };
    let here = essence(exam(runtime()).run_all(cases(7), 4, |_| {}).await.unwrap());

    let (worker, mut shipped) = (builder().build().unwrap(), Vec::new());
    for case in cases(7).iter().rev() {
        let case: Case = serde_json::from_value(json!(case)).unwrap();
        let episode = exam(&worker).run(&case).await.unwrap();
        shipped.push(serde_json::from_value::<Episode>(json!(episode)).unwrap());
    }
    assert_eq!(here, essence(shipped));
    assert!(here[4][0].is_f64() && here[4][0] != here[4][1]);
    assert_ne!(cases(7)[1].seed, cases(8)[0].seed);
}
