//! Asking, waiting, answering and grading.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use strategy_runtime::scenario::Exam;
use strategy_runtime::{Outcome, Policy, Strategy, Tool, Tools};

use super::{DOUBLE, double, quiz, run, screen};
use crate::support::runtime;

#[test]
fn an_answer_is_graded_and_a_wrong_one_is_no_failure() {
    let home = quiz(DOUBLE);
    for (answer, reward) in [("14", 1.0), ("-14", 0.0)] {
        let ran = run(&home, &["--args", r#"{"n": 7}"#, "--answer", answer, "--json"]);
        let episode = ran.json();
        assert_eq!(
            json!([ran.code, episode["prompt"], episode["answer"], episode["reward"]]),
            json!([0, "7", answer, reward])
        );
    }
    assert_eq!(home.strategy(&["replay", "last"]).code, Some(0));
    insta::assert_snapshot!(screen(&run(&home, &["--answer", "4"])));
}

#[test]
fn with_nobody_to_answer_it_waits_and_another_process_goes_on() {
    let home = quiz(DOUBLE);
    let waiting = run(&home, &["--args", r#"{"n": 5}"#, "--timeout", "20s"]);
    assert_eq!(waiting.code, Some(4));
    insta::assert_snapshot!(screen(&waiting));

    // A plain resume has no answer to give, and must not cost the run its question.
    let plain = home.strategy(&["resume", "last"]);
    assert!(
        plain.code == Some(4) && plain.stderr.contains("ENV_FILE quiz:double --resume"),
        "{plain:?}"
    );
    assert_eq!(run(&home, &["--resume", "last"]).stdout, "5\n");

    home.write("quiz/double.rhai", "1.0");
    assert!(
        run(&home, &["--resume", "last", "--answer", "10"]).stderr.contains("is not of `double`")
    );
    home.write("quiz/double.rhai", DOUBLE);
    assert_eq!(run(&home, &["--resume", "last", "--answer", "9"]).stdout, "0\n");
    let second_try = run(&home, &["--resume", "last", "--answer", "10"]);
    assert!(second_try.code == Some(2) && second_try.stderr.contains("already finished"));
}

#[test]
fn a_scenario_that_never_grades_is_an_error_and_not_a_reward() {
    let asks = |rest| format!(r#"tool("scenario.ask", #{{ prompt: "?" }}); {rest}"#);
    for (script, code, cause) in [
        ("1.0".to_owned(), 1, "without getting an answer"),
        (r#"try_tool("scenario.ask", #{ question: "?" }); 1.0"#.into(), 1, "without getting"),
        (asks("()"), 1, "returned null, not a reward"),
        (asks("true"), 1, "returned true, not a reward"),
        (asks(r#""1""#), 1, "not a reward"),
        (asks("0.0 / 0.0"), 1, "NaN"),
        (asks(r#"throw "no key""#), 1, "no key"),
        (asks("loop {}"), 3, "fuel"),
    ] {
        let ran = run(&quiz(&script), &["--answer", "1", "--fuel", "20M", "--json"]);
        let episode = ran.json();
        assert_eq!(json!([ran.code, episode["reward"]]), json!([code, null]), "{script}");
        let message = episode["error"]["message"].as_str().unwrap();
        assert!(message.contains(cause), "{script}: {message}");
    }
    insta::assert_snapshot!(screen(&run(&quiz(&asks("true")), &["--answer", "\x1b[2J\nok"])));
}

#[tokio::test]
async fn set_up_happens_once_however_often_the_scenario_waits() {
    let home = quiz(
        r#"let order = tool("shop.create");
        let first = tool("scenario.ask", #{ prompt: `order ${order}` });
        let rest = tools(["b", "c"].map(|p| #{ tool: "scenario.ask", args: #{ prompt: p } }));
        #{ reward: first + rest[0].ok + rest[1].ok, order: order }"#,
    );
    let (scenario, orders) = (double(&home), Arc::new(AtomicU64::new(0)));
    let counter = Arc::clone(&orders);
    let create =
        Tool::blocking("shop.create", move |_: Value| Ok(counter.fetch_add(1, Ordering::SeqCst)));
    // As a server has it: narrowed from a ceiling that says nothing of `scenario.ask`.
    let policy = Policy::new().allow("shop.*").narrow(&Policy::new().allow("shop.create"));
    let exam = Exam::new(runtime(), &scenario).policy(policy).tools(Tools::new().with(create));

    let mut episode = exam.run(&scenario.case(json!({})).unwrap()).await.unwrap();
    for (prompt, answer) in [("order 0", 1), ("b", 20), ("c", 300)] {
        assert_eq!(
            (episode.outcome, episode.prompt.as_deref()),
            (Outcome::Suspended, Some(prompt))
        );
        let waiting = episode.report().unwrap().record();
        episode = exam.resume(waiting, Some(json!(answer))).await.unwrap();
    }
    assert_eq!((episode.reward, orders.load(Ordering::SeqCst)), (Some(321.0), 1));
    assert_eq!(json!(episode)["earlier"][1], json!({ "prompt": "b", "answer": 20 }));
}

#[tokio::test]
async fn a_scenario_that_asks_without_end_is_stopped() {
    let scenario = double(&quiz(r#"loop { tool("scenario.ask", #{ prompt: "?" }); }"#));
    let solver = Strategy::rhai("1");
    let exam = Exam::new(runtime(), &scenario).solver(&solver, Policy::new(), Tools::new());
    let episode = exam.run(&scenario.case(json!({})).unwrap()).await.unwrap();
    assert_eq!((episode.outcome, episode.solver_reports().len()), (Outcome::CallLimit, 100));
}

#[test]
fn an_answer_is_kept_for_the_question_that_follows_an_approval() {
    let home = quiz(&format!(r#"tool("echo", 1); {DOUBLE}"#));
    let held = run(&home, &["--ask", "echo", "--answer", "4"]);
    assert_eq!(held.code, Some(4));
    insta::assert_snapshot!(screen(&held));
    assert_eq!(home.strategy(&["approve", "last"]).code, Some(0));
    assert_eq!(run(&home, &["--ask", "echo", "--resume", "last", "--answer", "4"]).stdout, "1\n");
}
