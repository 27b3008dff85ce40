//! A model's replies that were cut, refused or never came: nothing is run or judged from them, and
//! their tokens count.

use serde_json::json;
use strategy_runtime::mission::{Reason, Verdict};
use strategy_runtime::{Cancel, model};

use super::{FAST, Lab, column, end, file, until, used, verdicts};
use crate::support::model::{ModelServer, Reply};

const DRAFT: &str = "```rhai\ntool(\"lab.write\", 1)\n```\nNo, that is wrong. Rather";
const ASK: &str = r#"try_tool("model.complete", #{ prompt: "Is it done?" })"#;

fn unwritten(server: &ModelServer, api: &str) -> String {
    format!("objective = 'Bring p95 down'\n{FAST}{}repairs = 1", server.table(api))
}

/// A lab whose strategies may call this model.
fn lab_with(server: &ModelServer) -> (Lab, strategy_runtime::Policy) {
    let mut lab = Lab::new();
    let settings = json!({ "api": "openai", "name": "m", "url": server.url, "retries": 0 });
    lab.tools = lab.tools.clone().with(model::tool(&settings).unwrap());
    let policy = lab.policy().allow("model.*");
    (lab, policy)
}

#[tokio::test]
async fn no_draft_is_run_from_a_reply_that_did_not_end_well() {
    for (api, reason, outcomes) in [
        ("openai", "length", &["rejected"; 2][..]),
        ("anthropic", "max_tokens", &["rejected"; 2]),
        ("anthropic", "model_context_window_exceeded", &["rejected"; 2]),
        ("openai", "content_filter", &["unavailable"]),
        ("anthropic", "refusal", &["unavailable"]),
    ] {
        let (lab, server) = (Lab::new(), ModelServer::scripted([Reply::ending(DRAFT, reason)]));
        let status = lab.start(&unwritten(&server, api)).await.unwrap();
        assert_eq!((end(&status), lab.written().len()), ((Reason::NoStrategy, 0), 0), "{reason}");
        assert_eq!(column(&status, "revisions", "/outcome"), outcomes);
        assert_eq!(used(&status, "tokens"), 15 * outcomes.len() as u64);
        let asked_again = server.requests().get(1).map(|it| it.prompt().contains("was cut short"));
        assert_ne!(asked_again, Some(false));
    }
}

#[tokio::test]
async fn a_criterion_is_not_judged_from_a_cut_reply() {
    let server = ModelServer::scripted([Reply::ending("yes", "length")]);
    let criterion = |kind, script: &str| {
        format!("budget.attempts = 1\n[[criteria]]\nid = 'a'\nkind = '{kind}'\nscript = '{script}'")
    };
    let (judging, allowing) =
        (format!(r#"{ASK}.ok.text == "yes""#), ASK.replace(" })", ", allow_truncated: true })"));
    for (text, verdict) in [
        (file("1", &criterion("validator", &judging)), Verdict::Inconclusive),
        (file(ASK, &criterion("predicate", "true")), Verdict::Inconclusive),
        (file(&allowing, &criterion("predicate", "true")), Verdict::Met),
    ] {
        let (lab, policy) = lab_with(&server);
        let status = lab.start(&text).policy(policy).await.unwrap();
        assert_eq!((verdicts(&status), used(&status, "tokens")), (vec![verdict], 15), "{text}");
    }
}

#[tokio::test]
async fn an_attempts_failed_requests_spend_the_budget() {
    let server = ModelServer::scripted([Reply::ending("", "content_filter")]);
    let (lab, policy) = lab_with(&server);
    let mission = lab.start(&file(ASK, &format!("budget.tokens = 30\n{FAST}")));
    let status = mission.policy(policy).await.unwrap();
    assert_eq!((end(&status), used(&status, "tokens")), ((Reason::TokenBudget, 2), 30));
}

#[tokio::test]
async fn a_request_that_is_cut_off_counts_as_its_prompt() {
    let server = ModelServer::scripted([Reply::Silence]);
    let (lab, mut policy) = lab_with(&server);
    policy.limits.set("call_timeout", "50ms").unwrap();
    let mission = lab.start(&file(ASK, &format!("budget.attempts = 1\n{FAST}")));
    let arguments = r#"{"prompt":"Is it done?"}"#;
    assert_eq!(used(&mission.policy(policy).await.unwrap(), "tokens"), arguments.len() as u64 / 4);

    let (lab, server, cancel) =
        (Lab::new(), ModelServer::scripted([Reply::Silence]), Cancel::new());
    let asking = lab.start(&unwritten(&server, "openai")).cancel_on(&cancel);
    let (paused, ()) = tokio::join!(asking, async {
        until(|| !server.requests().is_empty()).await;
        cancel.cancel();
    });
    let id = paused.unwrap().mission_id;
    let aborted = strategy_runtime::mission::abort(&lab.home.store(), &id).await.unwrap();
    assert!(used(&aborted, "tokens") as usize > server.requests()[0].prompt().len() / 4);
}
