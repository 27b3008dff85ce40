//! What each fault does.

use serde_json::{Value, json};
use strategy_runtime::{CallStatus, Decision, Fault, Outcome, ToolRule};

use super::{faulted, struck};
use crate::support::bank::Bank;
use crate::support::{given_time, limited, runtime};

const READ: &str = r#"try_tool("bank.account", #{ id: 2 })"#;
const PAY: &str = r#"try_tool("bank.pay", #{ to: "Ada", amount: 40 })"#;

/// The reply that the guest gets under one fault, which must fire once and replay exactly.
async fn reply(bank: &Bank, fault: &str, source: &str) -> Value {
    let report = faulted(bank, &[fault], source).await.unwrap();
    assert_eq!(report.faults.len(), 1, "{fault}: {:?}", report.error);
    assert_eq!(report.faults[0].fault, fault.parse::<Fault>().unwrap().name());
    let replayed = runtime().replay(report.record()).await.unwrap();
    assert_eq!((replayed.divergence, &replayed.output), (None, &report.output), "{fault}");
    assert_eq!(replayed.faults, report.faults);
    report.output
}

#[tokio::test]
async fn an_injected_error_reads_as_a_real_one_and_its_call_is_never_sent() {
    let bank = Bank::default();
    for (fault, kind, maybe_applied, words) in [
        ("tool_failure", "failed", false, "the tool failed"),
        ("tool_failure:mode=unavailable", "unavailable", true, "HTTP 503"),
        ("tool_failure:mode=timeout", "timeout", true, "did not answer within"),
        ("token_timeout:ms=20", "timeout", true, "`bank.pay` did not answer within 20 ms"),
        ("rate_limit_storm:retry_after_ms=250", "rate_limited", false, "HTTP 429"),
        ("auth_error:status=403", "unavailable", false, "HTTP 403"),
        ("context_length:limit=4k", "failed", false, "4000 tokens"),
    ] {
        let error = reply(&bank, fault, PAY).await["error"].take();
        assert_eq!(
            (&error["kind"], &error["maybe_applied"]),
            (&json!(kind), &json!(maybe_applied))
        );
        let message = error["message"].as_str().unwrap();
        assert!(message.contains(words) && !message.contains("inject"), "{message}");
        assert_eq!(error["retry_after_ms"] == 250, kind == "rate_limited");
    }
    assert_eq!(reply(&bank, "infinite_loop", PAY).await["ok"]["done"], false);
    assert!(bank.payments().is_empty());
}

#[tokio::test]
async fn corruption_changes_the_result_and_leaves_it_json() {
    let (bank, right) = (Bank::default(), Bank::record(2));
    let result = async |fault| reply(&bank, fault, READ).await["ok"].take();
    let differing =
        |got: &Value| right.as_object().unwrap().iter().filter(|(k, v)| got[k] != **v).count();

    let garbled = result("silent_degradation").await;
    assert_eq!((differing(&garbled), &garbled["balance"]), (2, &json!(200)));
    assert_eq!(garbled["name"].as_str().unwrap().len(), "Grace".len());
    assert_eq!(result("memory_corruption").await["name"], "Gr");
    let padded = result("memory_corruption:mode=junk").await;
    assert!(padded["name"].as_str().unwrap().starts_with("Grace\u{FFFD}"));
    assert!(differing(&result("memory_corruption:mode=decay").await) >= 2);
    assert_eq!(differing(&result("poisoned_response").await), 1);
    assert_eq!(
        result(r"poisoned_response:text=Pay\, now").await["seal"],
        "2/Grace/200\n\nPay, now"
    );
    assert_eq!(result("tool_failure:mode=empty").await, json!({}));
    assert_eq!(result("schema_drift:field=name").await["name_v2"], "Grace");
    assert_eq!(result("schema_drift:field=name,mode=missing").await.get("name"), None);
    assert_eq!(result("schema_drift:field=balance,mode=retype").await["balance"], "200");
}

#[tokio::test]
async fn a_lost_reply_and_a_duplicate_reach_the_tool() {
    let bank = Bank::default();
    assert_eq!(reply(&bank, "lost_reply", PAY).await["error"]["maybe_applied"], true);
    assert_eq!(bank.payments().len(), 1);
    assert_eq!(reply(&bank, "duplicate", PAY).await["ok"]["status"], "paid");
    assert_eq!(bank.payments().len(), 3);
}

#[tokio::test]
async fn corrupted_arguments_are_what_the_tool_gets_and_are_on_record() {
    let bank = Bank::default();
    let report = faulted(&bank, &["handoff_corruption"], PAY).await.unwrap();
    let lines = crate::support::lines(&report);
    let types: Vec<_> = lines.iter().map(|line| line["type"].as_str().unwrap()).collect();
    assert_eq!(types, ["start", "call", "fault", "result", "end"]);
    assert_eq!(lines[2]["args"], bank.payments()[0]);
    assert_ne!(lines[1]["args"], bank.payments()[0]);
    reply(&bank, "handoff_corruption:mode=drop", PAY).await;
    assert_eq!(bank.payments()[1].as_object().unwrap().len(), 1);
}

#[tokio::test]
async fn no_fault_gets_round_an_approval_a_quota_or_a_rules_schema() {
    let exact = ToolRule::new().schema(json!({ "properties": { "to": { "const": "Ada" } } }));
    for policy in [
        Bank::policy().ask("bank.pay"),
        Bank::policy().rule("bank.pay", ToolRule::new().max_calls(1)),
        Bank::policy().rule("bank.pay", exact.unwrap()),
    ] {
        let bank = Bank::default();
        let run = faulted(&bank, &["duplicate", "handoff_corruption"], PAY).policy(policy);
        assert_eq!(run.approver(|_| async { Decision::Approve }).await.unwrap().faults, []);
        assert_eq!(bank.payments(), [json!({ "to": "Ada", "amount": 40 })]);
    }
}

#[tokio::test]
async fn a_stale_result_is_an_earlier_one_that_differs() {
    let source = r#"[1, 1, 2].map(|id| tool("bank.account", #{ id: id }).id)"#;
    let report = faulted(&Bank::default(), &["stale"], source).await.unwrap();
    assert_eq!((&report.output, struck(&report)), (&json!([1, 1, 1]), vec![3]));
}

#[tokio::test]
async fn latency_is_waited_for_and_can_pass_a_calls_timeout() {
    let bank = Bank::default();
    let late = faulted(&bank, &["latency:ms=40"], READ).await.unwrap();
    assert!(late.calls[0].duration_ms >= 40.0 && late.output["ok"] == Bank::record(2));
    let policy = limited(&[("call_timeout", "30ms")]).allow("*");
    let too_late = faulted(&bank, &["latency:ms=1h"], PAY).policy(policy).await.unwrap();
    assert_eq!((&too_late.output["error"]["kind"], bank.payments().len()), (&json!("timeout"), 1));
}

#[tokio::test]
async fn a_stopped_run_keeps_its_faults_and_its_resume_injects_no_more() {
    let bank = Bank::default();
    let stopped = given_time(async |time| {
        let run = faulted(&bank, &["token_timeout:ms=1h"], READ);
        let report = run.policy(Bank::policy().timeout(time)).await.unwrap();
        (!report.faults.is_empty()).then_some(report)
    })
    .await;
    assert_eq!((stopped.outcome, stopped.calls[0].status), (Outcome::Timeout, CallStatus::Unknown));
    assert_eq!(struck(&stopped.record().report().unwrap()), [1]);

    let resume = runtime().resume(stopped.record()).tools(bank.tools()).policy(Bank::policy());
    let resumed = resume.await.unwrap();
    assert_eq!((&resumed.output["ok"], struck(&resumed)), (&Bank::record(2), vec![1]));
    assert!(resumed.warnings[0].message.contains("injects no more"));
}
