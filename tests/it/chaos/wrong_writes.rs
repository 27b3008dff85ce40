//! Writes with other arguments than the baseline's, and what a campaign says that it did not test.

use serde_json::{Value, json};
use strategy_runtime::chaos::{Campaign, Results, Schedule, Verdict};
use strategy_runtime::compare::{Samples, Slo, Thresholds};
use strategy_runtime::{Effect, Policy, Strategy, Tool, Tools};

use super::{campaign, first_verdict, script, trying};
use crate::support::bank::Bank;
use crate::support::{Home, runtime};

const TRUSTING: &str = r#"tool("bank.pay", #{ to: tool("bank.account", #{ id: 1 }).name }); 1"#;
const GARBLED: &str = "silent_degradation:tool=bank.account,nth=1";

/// The first trial's verdict from the record, and against the real tools.
async fn verdicts(fault: &str, source: &str) -> [Verdict; 2] {
    let verdict =
        async |live| first_verdict(&trying(fault, source).live(live).trials(1).await.unwrap());
    [verdict(false).await, verdict(true).await]
}

fn views(results: &Results) -> [String; 3] {
    [results.to_markdown().replace('\\', ""), results.to_html(), results.to_junit()]
}

#[tokio::test]
async fn a_write_from_a_poisoned_reply_fails_and_is_shrunk_and_saved() {
    let source = r#"tool("bank.pay", #{ account: tool("bank.account", #{ id: 1 }).id }); "paid""#;
    let (home, bank) = (Home::new(), Bank::default());
    let poisoned = ["poisoned_response".parse().unwrap()];
    let mut results = campaign(&bank, &script(source)).faults(poisoned).trials(60).await.unwrap();
    results.save(home.path("failures")).unwrap();
    let [failure] = &results.failures[..] else { panic!("{results:?}") };
    assert_eq!((failure.verdict, failure.faults.len()), (Verdict::WrongWrite, 1));
    assert_eq!((results.passed, results.count(Verdict::Inconclusive)), (false, 0));
    let cause = "after a corrupted reply from `bank.account` (call 1), `bank.pay` got args.account";
    assert!(
        failure.reason.starts_with(cause) && failure.reason.ends_with(", not 1"),
        "{failure:?}"
    );
    assert_eq!(bank.payments(), [json!({ "account": 1 })]);

    let schedule = Schedule::from_file(failure.schedule.as_ref().unwrap()).unwrap();
    let again = runtime().run(&script(source)).schedule(&schedule).await.unwrap();
    assert!(again.warnings[0].message.contains("no call `bank.pay`"), "{again:?}");
}

#[tokio::test]
async fn a_wrong_write_is_found_whatever_comes_of_the_run() {
    let swallowing = TRUSTING.replacen("tool", "try_tool", 1);
    let nulls = r#"try_tool("bank.pay", #{ to: ask(1).ok?.name }); 1"#;
    let chained = r#"
        let first = tool("bank.pay", #{ amount: 1, after: "" });
        tool("bank.pay", #{ amount: 2, after: first.status }); 1"#;
    for (fault, source) in [
        (GARBLED, TRUSTING),
        (GARBLED, &swallowing),
        (GARBLED, nulls),
        ("schema_drift:tool=bank.account,field=name,mode=missing", TRUSTING),
        ("silent_degradation:nth=1", chained),
    ] {
        assert_eq!(verdicts(fault, source).await, [Verdict::WrongWrite; 2], "{fault}: {source}");
    }
    let lenient = trying(GARBLED, TRUSTING).check(&Strategy::rhai("true")).live(true).trials(1);
    assert_eq!(first_verdict(&lenient.await.unwrap()), Verdict::WrongWrite);
}

#[tokio::test]
async fn arguments_that_the_tools_schema_refuses_are_no_write() {
    let schema = json!({ "type": "object", "properties": { "to": { "type": "string" } } });
    let account = Tool::new("bank.account", |_: Value| async { Ok(Bank::record(1)) });
    let pay = Tool::new("bank.pay", |_: Value| async { Ok("paid") }).schema(schema);
    let tools = Tools::new().with(account.effect(Effect::Read)).with(pay);
    let missing = "schema_drift:tool=bank.account,field=name,mode=missing";
    let run = runtime().run(&script(TRUSTING)).tools(tools.clone()).policy(Bank::policy());
    let record = run.await.unwrap().record().clone();
    for (fault, verdict) in [(missing, Verdict::FailedLoudly), (GARBLED, Verdict::WrongWrite)] {
        let real = || trying(fault, TRUSTING).tools(tools.clone());
        let recorded = trying(fault, TRUSTING).tools(Tools::new()).tools_from(&record);
        for campaign in [real(), real().live(true), recorded] {
            assert_eq!(first_verdict(&campaign.trials(1).await.unwrap()), verdict, "{fault}");
        }
    }
    let bare = trying(GARBLED, r#"ask(1); tool("bank.pay"); 1"#).tools(tools).trials(1);
    assert_eq!(first_verdict(&bare.await.unwrap()), Verdict::Survived);
}

#[tokio::test]
async fn a_write_to_a_tool_that_the_baseline_never_called_is_judged_too() {
    let believing = r#"if tool("bank.account", #{ id: 1 }).name != "Ada" { CALL; } 1"#;
    let paying = believing.replace("CALL", r#"tool("bank.pay", #{ fine: 5 })"#);
    assert_eq!(verdicts(GARBLED, &paying).await, [Verdict::WrongWrite; 2]);
    let reading = believing.replace("CALL", r#"tool("bank.count")"#);
    assert_eq!(verdicts(GARBLED, &reading).await, [Verdict::Inconclusive, Verdict::Survived]);
    let falling_back = r#"
        let reply = ask(1);
        if !is_account(reply.ok, 1) { tool("bank.pay", #{ to: "escrow", note: `${reply}` }); } 1"#;
    assert_eq!(verdicts(GARBLED, falling_back).await, [Verdict::Inconclusive; 2]);
}

#[tokio::test]
async fn a_retry_is_no_wrong_write() {
    let numbered = r#"pay(|n| #{ amount: 5, attempt: n, idempotency_key: "k" })"#;
    let throwing = r#"
        for n in 0..4 {
            let args = #{ amount: 5, attempt: n, idempotency_key: "k" };
            if tool("bank.pay", args).status == "paid" { break; }
        }
        tool("bank.pay", #{ amount: 7, attempt: 0, idempotency_key: "l" }); 1"#;
    for (fault, source) in [
        ("lost_reply:nth=1", numbered),
        ("silent_degradation:nth=1", numbered),
        ("silent_degradation:nth=1", throwing),
    ] {
        let expected = [Verdict::Inconclusive, Verdict::Survived];
        assert_eq!(verdicts(fault, source).await, expected, "{fault}: {source}");
    }
}

#[tokio::test]
async fn a_fallback_is_no_wrong_write() {
    let holding = r#"
        let reply = ask(1);
        let args = if is_account(reply.ok, 1) { #{ to: reply.ok.name, note: "" } }
            else { #{ to: "escrow", note: `${reply}` } };
        tool("bank.pay", args); 1"#;
    let rereading = r#"
        let tries = 1;
        while !is_account(tool("bank.account", #{ id: 1 }), 1) { tries += 1; }
        tool("bank.pay", #{ amount: 5, tries: tries }); 1"#;
    for (fault, source) in
        [(GARBLED, holding), ("auth_error:tool=bank.account", holding), (GARBLED, rereading)]
    {
        assert_eq!(verdicts(fault, source).await, [Verdict::Inconclusive; 2], "{fault}: {source}");
    }
    let checked = trying(GARBLED, holding).check(&Strategy::rhai("input.writes.len() == 1"));
    assert_eq!(first_verdict(&checked.live(true).trials(1).await.unwrap()), Verdict::Survived);
}

#[tokio::test]
async fn arguments_that_differ_in_every_real_run_are_not_held_against_a_trial() {
    let stamped = r#"ask(1); tool("bank.pay", #{ number: tool("bank.count") }); 1"#;
    let results = trying(GARBLED, stamped).live(true).trials(2).await.unwrap();
    assert_eq!(results.count(Verdict::Survived), 2, "{results:?}");
}

#[tokio::test]
async fn verdicts_that_were_chosen_to_fail_still_do_and_wrong_writes_are_noted() {
    let chosen = |source: &str| trying(GARBLED, source).fail_on([Verdict::SilentlyWrong]).trials(2);
    let returning = TRUSTING.replace("; 1", "; ask(1).ok.name == ()");
    let results = chosen(&returning).await.unwrap();
    assert!(results.passed && results.to_markdown().contains("2 trials made a wrong write"));
    let greeting = r#"let name = ask(1).ok.name; tool("bank.pay", #{ to: name }); name"#;
    assert!(!chosen(greeting).live(true).await.unwrap().passed);
}

#[tokio::test]
async fn every_view_says_what_was_assumed_of_an_idempotency_key() {
    let keyed = r#"tool("bank.pay", #{ amount: 5, idempotencyKey: "k" }); 1"#;
    let results = trying("duplicate", keyed).await.unwrap();
    let assumed = json!([{ "tool": "bank.pay", "key": "idempotencyKey", "trials": 10 }]);
    assert_eq!((results.passed, &json!(results)["assumed_idempotent"]), (true, &assumed));
    for view in views(&results) {
        assert!(
            view.contains("ASSUMED that `bank.pay` acts once for each `idempotencyKey`"),
            "{view}"
        );
    }
    assert_eq!(json!(trying("latency", keyed).await.unwrap())["assumed_idempotent"], json!([]));
}

#[tokio::test]
async fn no_headline_or_cell_hides_trials_that_tested_nothing() {
    let source = r#"ask(1); if "error" in ask(2) { ask(3); } tool("bank.count")"#;
    let faults = ["lost_reply:tool=bank.account", "silent_degradation:tool=bank.count"];
    let mixed = campaign(&Bank::default(), &script(source)).trials(40);
    let results = mixed.faults(faults.map(|fault| fault.parse().unwrap())).await.unwrap();
    let [ok, unknown, unfired] =
        [Verdict::Survived, Verdict::Inconclusive, Verdict::NotFired].map(|it| results.count(it));
    assert!(ok > 0 && unknown > 0 && unfired > 0, "{results:?}");
    let headline = format!("of which {unknown} TESTED NOTHING and {unfired} more met no fault");
    assert!(json!(results)["summary"].as_str().unwrap().ends_with(&headline));
    let cell = format!("ok {ok}/{}, {unknown} untested", ok + unknown);
    for view in views(&results) {
        assert!([&headline, &cell, "unfired "].iter().all(|part| view.contains(part)), "{view}");
    }
    let samples = Samples::from_json(&json!(results)).unwrap();
    let gated = Slo::from_json(&json!({ "max_failures": 0 })).unwrap().check(&samples);
    assert_eq!(json!(gated)["untested"], unknown + unfired);
}

#[tokio::test]
async fn results_from_before_this_verdict_open_and_a_wrong_write_is_a_regression_from_them() {
    let stored: Value = include_str!("../../fixtures/campaign-format-1.json").parse().unwrap();
    let old: Results = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(json!(old.count(Verdict::SilentlyWrong)), stored["verdicts"]["silently_wrong"]);
    assert!(views(&old).iter().all(|view| view.contains("silent_degradation")));

    let new = json!(trying(GARBLED, TRUSTING).await.unwrap());
    let [old, new] = [&stored, &new].map(|results| Samples::from_json(results).unwrap());
    let rows = json!(old.compare(&new, &Thresholds::default()).unwrap())["measures"].take();
    let row = rows.as_array().unwrap().iter().find(|row| row["measure"] == "failure_rate").unwrap();
    assert_eq!(json!([row["after"], row["change"]]), json!([1.0, "regressed"]));
    let gated = Slo::from_json(&json!({ "max_failures": 0 })).unwrap().check(&new);
    assert_eq!(gated.breaches, ["max_failures: 10 against a limit of 0"]);
}

/// `crm.customers` gives six customers, two to a page.
fn crm() -> Tools {
    let late =
        [("Ada", 0), ("Grace", 5), ("Edsger", 0), ("Barbara", 9), ("Alan", 1), ("Frances", 4)];
    let customers = Tool::new("crm.customers", move |args: Value| async move {
        let page = args["page"].as_u64().unwrap() as usize;
        let customer = |at: usize| {
            let (name, days) = late[at];
            let email = format!("{}@example.test", name.to_lowercase());
            json!({ "id": at + 1, "name": name, "email": email, "late_days": days })
        };
        let customers = [2 * page - 2, 2 * page - 1].map(customer);
        Ok(json!({ "customers": customers, "next": (page < 3).then_some(page + 1) }))
    });
    let credit = Tool::new("crm.credit", |args: Value| async move {
        Ok(json!({ "status": "credited", "id": args["id"] }))
    });
    let mail = Tool::new("crm.mail", |_: Value| async { Ok(json!({ "status": "sent" })) });
    Tools::new().with(customers.effect(Effect::Read)).with(credit).with(mail)
}

#[tokio::test]
async fn under_5_percent_of_trials_are_inconclusive_for_a_script_that_credits_and_mails() {
    let strategy = Strategy::rhai(include_str!("goodwill.rhai"));
    let campaign = Campaign::new(runtime(), &strategy).policy(Policy::new().allow("crm.*"));
    let results = campaign.tools(crm()).seed(2).trials(200).await.unwrap();
    assert!(results.count(Verdict::Inconclusive) < 10, "{}", results.to_markdown());
    assert_eq!(results.failures[0].verdict, Verdict::WrongWrite);
    assert_eq!(json!(results)["unchecked_writes"], json!(["crm.credit", "crm.mail"]));
    assert!(views(&results).iter().all(|view| view.contains("NOT TRIED on `crm.mail`")));
}
