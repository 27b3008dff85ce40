//! What every language must do alike. Each test runs, in every language of the table, the script
//! `interpreters/*/conformance/CASE.EXTENSION`, and its comment says what that script does.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use strategy_runtime::{Journal, OnUnknown, Outcome, Policy, Report, Run, Strategy};

use crate::support::languages::languages;
use crate::support::{Home, Shop, limited, lines, runtime};

/// The script of this case in each language, with the language's id. None may be missing.
fn scripts(case: &str) -> Vec<(&'static str, Strategy)> {
    languages().iter().map(|language| (language.id, language.strategy(case))).collect()
}

fn policy(limits: &[(&str, &str)]) -> Policy {
    limited(limits).allow("shop.pay")
}

fn run(script: &Strategy) -> Run {
    runtime().run(script).policy(policy(&[]))
}

/// Holds that a run ended as `outcome`, and that its record replays to the same end.
async fn expect(outcome: Outcome, report: &Report) {
    assert_eq!(report.outcome, outcome, "{}: {:?}", report.strategy, report.error);
    let replayed = runtime().replay(report.record()).await.unwrap();
    assert_eq!(
        (replayed.divergence, replayed.outcome, &replayed.output),
        (None, outcome, &report.output),
        "{}",
        report.strategy
    );
}

/// `input` gives its input as its output.
#[tokio::test]
async fn values_cross_exactly_and_the_record_names_the_language() {
    let mixed = json!({
        "text": "é \u{1F600} \"\\\n\u{0}",
        "numbers": [0, -1, i64::MAX, i64::MIN, 0.1, 1e300, -2.5e-7],
        "others": [null, true, false, [], {}, [[{ "": "" }]]],
    });
    for (id, script) in scripts("input") {
        for input in [&mixed, &Value::Null, &json!("long ".repeat(20_000))] {
            let report = run(&script).input(input.clone()).await.unwrap();
            expect(Outcome::Ok, &report).await;
            assert!(report.output == *input, "{id}: {:.300}", report.output.to_string());
            assert_eq!(lines(&report)[0]["program"]["language"], id);
        }
        let findings = runtime().check(&script, &policy(&[]), &Shop::new().tools()).await.unwrap();
        assert_eq!((findings.errors, findings.warnings), (vec![], vec![]), "{id}");
    }
}

/// `print` prints the lines "hello" and "wörld", and has no value.
#[tokio::test]
async fn what_is_printed_is_the_log_and_not_the_output() {
    for (id, script) in scripts("print") {
        let report = run(&script).await.unwrap();
        expect(Outcome::Ok, &report).await;
        assert_eq!((&*report.stdout, &report.output), ("hello\nwörld\n", &Value::Null), "{id}");
    }
}

/// `calls` catches the error of `shop.secret`, reports the metric `paid` = 3 and the event `done`
/// with `{"n": 1}`, and gives the value of `shop.pay(3)` and that error's kind.
#[tokio::test]
async fn calls_pass_the_gate_and_a_refusal_can_be_caught() {
    for (id, script) in scripts("calls") {
        let shop = Shop::new();
        let report = run(&script).tools(shop.tools()).await.unwrap();
        expect(Outcome::Ok, &report).await;
        assert_eq!((&report.output, shop.paid()), (&json!([3, "denied"]), vec![3]), "{id}");
        assert_eq!(report.metrics["paid"].as_f64(), Some(3.0), "{id}");
        assert_eq!((&*report.events[0].name, &report.events[0].data), ("done", &json!({ "n": 1 })));
    }
}

/// `throws` throws "boom" on line 3. The others call `shop.pay(1)` on line 1; on line 2, `syntax`
/// cannot be parsed, and `uncaught` calls `shop.secret`.
#[tokio::test]
async fn an_error_has_the_line_of_the_script() {
    for (case, line, words, paid, found_by_check) in [
        ("throws", 3, "boom", vec![], false),
        ("syntax", 2, "", vec![], true),
        ("uncaught", 2, "shop.secret", vec![1], true),
    ] {
        for (id, script) in scripts(case) {
            let shop = Shop::new();
            let findings = runtime().check(&script, &policy(&[]), &shop.tools()).await.unwrap();
            let found: Vec<_> = findings.errors.iter().map(|error| error.line).collect();
            let expected = if found_by_check { vec![Some(line)] } else { vec![] };
            assert_eq!(found, expected, "{id} {case}: {findings:?}");

            let report = run(&script).tools(shop.tools()).await.unwrap();
            expect(Outcome::Failed, &report).await;
            let error = report.error.unwrap();
            assert_eq!((error.line, shop.paid()), (Some(line), paid.clone()), "{id}: {error}");
            assert!(error.message.contains(words) && error.column.is_some(), "{id}: {error:?}");
        }
    }
}

/// Without end, and catching all that the language can: `spin` loops, `hog` allocates, and `chatter`
/// calls `echo`. `recurse` calls itself without end, and catches nothing.
#[tokio::test]
async fn each_limit_ends_a_run_with_its_own_outcome() {
    for (case, limits, outcome) in [
        ("spin", &[("fuel", "50M")][..], Outcome::OutOfFuel),
        ("spin", &[("fuel", "none"), ("timeout", "100ms")], Outcome::Timeout),
        ("hog", &[("memory", "48MiB")], Outcome::MemoryLimit),
        ("chatter", &[("max_calls", "5")], Outcome::CallLimit),
        ("recurse", &[], Outcome::StackOverflow),
    ] {
        for (_, script) in scripts(case) {
            expect(outcome, &run(&script).policy(policy(limits)).await.unwrap()).await;
        }
    }
}

/// `files` copies /in/a.txt to /out/b.txt with a "!" added. It gives the names in /in, and how many
/// of these were refused: writing /in/c.txt, and reading /in/../secret.txt.
#[tokio::test]
async fn files_are_those_granted_and_a_replay_needs_none() {
    for (id, script) in scripts("files") {
        let home = Home::new();
        home.write("in/a.txt", "café");
        home.write("secret.txt", "secret");
        fs::create_dir(home.path("out")).unwrap();
        let granted = policy(&[]).dir(home.path("in"), "/in").dir_rw(home.path("out"), "/out");
        let report = run(&script).policy(granted).await.unwrap();
        assert_eq!(report.output, json!([["a.txt"], 2]), "{id}: {:?}", report.error);
        assert_eq!(fs::read_to_string(home.path("out/b.txt")).unwrap(), "café!", "{id}");
        drop(home);
        expect(Outcome::Ok, &report).await;
    }
}

/// `clock` gives the Unix time in seconds, before and after a sleep of 20 ms.
#[tokio::test]
async fn the_clock_is_the_hosts() {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap();
    for (id, script) in scripts("clock") {
        let (began, report, ended) = (now(), run(&script).await.unwrap(), now());
        expect(Outcome::Ok, &report).await;
        let [before, after] =
            [0, 1].map(|index| Duration::from_secs_f64(report.output[index].as_f64().unwrap()));
        // A language's clock may count whole milliseconds.
        let tick = Duration::from_millis(2);
        assert!(began <= before + tick && after <= ended + tick, "{id}: {}", report.output);
        assert!(after + tick >= before + Duration::from_millis(20), "{id}: {}", report.output);
    }
}

/// `random` gives two random numbers.
#[tokio::test]
async fn randomness_follows_the_seed_and_not_the_snapshot() {
    for (id, script) in scripts("random") {
        let mut outputs = Vec::new();
        for seed in [1, 1, 2] {
            let report = run(&script).seed(seed).await.unwrap();
            expect(Outcome::Ok, &report).await;
            outputs.push(report.output);
        }
        assert_eq!(outputs[0], outputs[1], "{id}");
        assert_ne!(outputs[0], outputs[2], "{id}");
        assert_ne!(outputs[0][0], outputs[0][1], "{id}");
    }
}

/// `resume` draws a random number, calls `shop.pay(1)`, sleeps, and calls `shop.pay(2)`. It gives
/// the number and the sum of the two values.
#[tokio::test]
async fn a_run_resumes_from_each_line_of_its_journal_and_repeats_no_answered_call() {
    for (id, script) in scripts("resume") {
        let whole = run(&script).tools(Shop::new().tools()).await.unwrap();
        assert_eq!(whole.output[1], 3, "{id}: {:?}", whole.error);
        let (home, mut export) = (Home::new(), Vec::new());
        whole.record().export(&mut export).unwrap();
        let export = String::from_utf8(export).unwrap();
        let chained = export.split_inclusive('\n');
        let chained: Vec<_> = chained.filter(|l| !l.starts_with(r#"{"type":"module""#)).collect();
        for kept in 1..chained.len() {
            let (text, shop) = (chained[..kept].concat(), Shop::new());
            let journal = Journal::open(home.write("cut.jsonl", &text)).unwrap();
            let resume = runtime().resume(&journal).tools(shop.tools()).policy(policy(&[]));
            let report = resume.on_unknown(OnUnknown::Retry).await.unwrap();
            expect(Outcome::Ok, &report).await;
            let answered = text.matches(r#"{"type":"result""#).count();
            assert_eq!(
                (&report.output, &*shop.paid()),
                (&whole.output, &[1, 2][answered..]),
                "{id}"
            );
        }
    }
}
