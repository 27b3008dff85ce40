//! Replay and resume through the library.

use std::future::ready;

use serde_json::json;
use strategy_runtime::{
    CallStatus, Decision, ErrorKind, Journal, OnUnknown, Outcome, Policy, Strategy, Tool,
    ToolError, ToolRule, WaitReason,
};

use crate::support::{Home, Shop, given_time, limited, rhai, runtime};

fn open() -> Policy {
    Policy::new().allow("*")
}

#[tokio::test]
async fn a_run_resumes_from_every_prefix_of_its_journal_and_pays_once() {
    let script = r#"
        let total = tool("shop.price") + tool("shop.pay", 1);
        let started = now();
        sleep(0.001);
        metric("lucky", random());
        try_tool("secret");
        for reply in tools([2, 3].map(|n| #{ tool: "shop.pay", args: n })) { total += reply.ok }
        event("done", now() >= started);
        total"#;
    let (home, policy) = (Home::new(), Policy::new().allow("shop.*"));
    let run = home.runtime().run(&Strategy::rhai(script)).tools(Shop::new().tools());
    let whole = run.policy(policy.clone()).await.unwrap();
    let text = std::fs::read_to_string(whole.journal.unwrap()).unwrap();

    for (end, _) in text.trim_end().match_indices('\n') {
        // Each cut leaves half of the next line, as a crash can.
        let (kept, shop) = (&text[..=end], Shop::new());
        let journal = Journal::open(home.write("cut.jsonl", &text[..end + 20])).unwrap();
        assert_eq!(runtime().replay(&journal).await.unwrap().divergence, None);
        let resume = runtime().resume(&journal).tools(shop.tools()).policy(policy.clone());
        let report = resume.on_unknown(OnUnknown::Retry).await.unwrap();

        let unanswered =
            |n: &u64| !kept.contains(&format!(r#""shop.pay","status":"ok","reply":{{"ok":{n}}}"#));
        assert_eq!(shop.paid(), (1..=3).filter(unanswered).collect::<Vec<_>>(), "{kept}");
        assert_eq!(
            (&report.output, &report.metrics, &report.events),
            (&whole.output, &whole.metrics, &whole.events)
        );
        assert_eq!(report.usage.calls, whole.usage.calls);
        assert_eq!(runtime().replay(&journal).await.unwrap().divergence, None);
    }
}

#[tokio::test]
async fn an_unanswered_write_waits_for_the_operator() {
    let stopped = given_time(async |time| {
        let run = rhai(r#"try_tool("shop.hang")"#).tools(Shop::new().tools());
        let report = run.policy(open().timeout(time)).await.unwrap();
        (report.calls.first()?.status == CallStatus::Unknown).then_some(report)
    })
    .await;
    let answering =
        Shop::new().tools().with(Tool::with_call("shop.hang", |call| ready(Ok(call.id().into()))));
    let resume = |journal| runtime().resume(journal).tools(answering.clone()).policy(open());

    let waiting = resume(stopped.record()).await.unwrap();
    assert_eq!(
        (waiting.outcome, waiting.waiting[0].reason),
        (Outcome::Suspended, WaitReason::Unknown)
    );
    let retried = resume(waiting.record()).on_unknown(OnUnknown::Retry).await.unwrap();
    assert_eq!(retried.output["ok"], format!("{}:1", stopped.run_id));
    let failed = resume(waiting.record()).on_unknown(OnUnknown::Fail).await.unwrap();
    assert_eq!(
        (&failed.output["error"]["maybe_applied"], failed.calls[0].status),
        (&json!(true), CallStatus::Unknown)
    );

    let read = open().rule("shop.hang", ToolRule::new().effect(strategy_runtime::Effect::Read));
    assert_eq!(resume(stopped.record()).policy(read).await.unwrap().outcome, Outcome::Ok);
    let ungranted = runtime().resume(stopped.record()).on_unknown(OnUnknown::Retry).await.unwrap();
    assert_eq!(
        (ungranted.outcome, ungranted.calls[0].status),
        (Outcome::Suspended, CallStatus::Unknown)
    );
}

#[tokio::test]
async fn calls_and_quotas_carry_on_across_a_resume() {
    let (shop, script) = (Shop::new(), r#"[1, 2, 3, 4].map(|n| try_tool("shop.pay", n).ok)"#);
    let calls =
        |most| limited(&[("max_calls", most)]).allow("*").rule("*", ToolRule::new().max_calls(3));
    let mut report = rhai(script).tools(shop.tools()).policy(calls("2")).await.unwrap();
    for (most, outcome) in
        [("1", Outcome::CallLimit), ("2", Outcome::CallLimit), ("4", Outcome::Ok)]
    {
        report = runtime()
            .resume(report.record())
            .tools(shop.tools())
            .policy(calls(most))
            .await
            .unwrap();
        assert_eq!(report.outcome, outcome);
    }
    assert_eq!((&report.output, shop.paid()), (&json!([1, 2, 3, null]), vec![1, 2, 3]));
    assert!(runtime().resume(report.record()).await.unwrap_err().to_string().contains("finished"));
}

#[tokio::test]
async fn a_decision_covers_one_call_and_only_in_its_own_store() {
    let (home, shop, ask) = (Home::new(), Shop::new(), Policy::new().ask("shop.pay"));
    let (runtime, store) = (home.runtime(), home.store());
    let strategy =
        Strategy::rhai(r#"[tool("shop.pay", 1), try_tool("shop.pay", 1).error.message]"#);
    let first = runtime.run(&strategy).tools(shop.tools()).policy(ask.clone()).await.unwrap();
    let resume = |journal| runtime.resume(journal).tools(shop.tools()).policy(ask.clone());

    let mut altered = first.waiting[0].clone();
    altered.args = json!(1000);
    assert!(store.decide(first.record(), &altered, Decision::Approve).is_err());
    store.decide(first.record(), &first.waiting[0], Decision::Approve).unwrap();
    let copy = home.write("copy.jsonl", std::fs::read(first.journal.as_ref().unwrap()).unwrap());
    let copy = Journal::open(copy).unwrap();
    assert!(resume(&copy).await.unwrap_err().to_string().contains("a copy of run"));
    let elsewhere = crate::support::runtime().resume(&copy).tools(shop.tools()).policy(ask.clone());
    assert_eq!((elsewhere.await.unwrap().outcome, shop.paid()), (Outcome::Suspended, vec![]));

    let second = resume(first.record()).await.unwrap();
    assert_eq!((second.waiting[0].seq, shop.paid()), (Some(2), vec![1]));
    store
        .decide(second.record(), &second.waiting[0], Decision::Reject("once is enough".into()))
        .unwrap();
    let last = resume(second.record()).await.unwrap();
    assert_eq!(last.output, json!([1, "`shop.pay` was rejected: once is enough"]));
    assert_eq!(
        (shop.paid(), runtime.replay(last.record()).await.unwrap().divergence),
        (vec![1], None)
    );
}

#[tokio::test]
async fn a_tool_can_suspend_the_run_until_it_has_an_answer() {
    let with = |answer: Result<u64, ToolError>| {
        Shop::new()
            .tools()
            .with(Tool::new("ask", move |_: serde_json::Value| ready(answer.clone())))
    };
    let waiting = rhai(r#"tool("ask") + 1"#)
        .tools(with(Err(ToolError::suspend())))
        .policy(open())
        .await
        .unwrap();
    assert_eq!(
        (waiting.waiting[0].reason, waiting.calls[0].status),
        (WaitReason::Answer, CallStatus::Pending)
    );
    assert_eq!(
        runtime().resume(waiting.record()).tools(with(Ok(41))).policy(open()).await.unwrap().output,
        42
    );
}

#[tokio::test]
async fn one_holder_at_a_time() {
    let home = Home::new();
    let (store, runtime) = (home.store(), home.runtime());
    let inner = runtime.clone();
    let intrude = Tool::with_call("intrude", move |_| {
        let resume = inner.resume(&store.find("last").unwrap());
        async move { Ok(json!(resume.await.unwrap_err().kind() == ErrorKind::Busy)) }
    });
    let run =
        runtime.run(&Strategy::rhai(r#"tool("intrude")"#)).tools(Shop::new().tools().with(intrude));
    assert_eq!(run.policy(open()).await.unwrap().output, true);
}

#[tokio::test]
async fn a_reader_that_is_slow_to_let_go_is_not_taken_for_a_holder() {
    let home = Home::new();
    let (runtime, tools) = (home.runtime(), Shop::new().tools());
    let run = runtime.run(&Strategy::rhai(r#"tool("shop.pay", 1)"#)).tools(tools.clone());
    let suspended = run.policy(open().ask("shop.pay")).await.unwrap();
    let reader = std::fs::File::open(suspended.record().path().unwrap()).unwrap();
    reader.lock_shared().unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(300));
        reader.unlock().unwrap();
    });
    let resumed = runtime.resume(suspended.record()).tools(tools).policy(open());
    assert_eq!(resumed.replace_policy(true).await.unwrap().output, 1);
}

#[tokio::test]
async fn a_changed_strategy_diverges_where_it_first_differs() {
    let recorded = rhai(r#"tool("echo", 1); tool("echo", 2); 3"#).await.unwrap();
    for (changed, line, was, is) in [
        (r#"tool("echo", 1); tool("echo", 9); 3"#, 4, "/args", json!(9)),
        (r#"tool("echo", 1); now()"#, 4, "/type", json!("clock")),
        (r#"tool("echo", 1); 3"#, 4, "/type", json!("end")),
        (r#"tool("echo", 1); tool("echo", 2); tool("echo", 3)"#, 6, "/type", json!("call")),
        (r#"tool("echo", 1); tool("echo", 2); 4"#, 6, "/output", json!(4)),
    ] {
        let replayed =
            runtime().replay(recorded.record()).with(&Strategy::rhai(changed)).await.unwrap();
        let divergence = replayed.divergence.expect(changed);
        assert_eq!(
            (divergence.line, divergence.replayed.pointer(was)),
            (line, Some(&is)),
            "{changed}"
        );
        assert_ne!(divergence.recorded.pointer(was), Some(&is));
    }
    let same = Strategy::rhai(r#"tools([1, 2].map(|n| #{ tool: "echo", args: n })); 1 + 2"#);
    assert_eq!(runtime().replay(recorded.record()).with(&same).await.unwrap().divergence, None);
}

#[tokio::test]
async fn a_stopped_run_replays_to_the_same_ending() {
    for (script, limit) in [
        (r#"print("a"); tool("echo", now()); loop {}"#, ("timeout", "300ms")),
        (r#"loop { now() }"#, ("fuel", "5M")),
        (r#"loop { try_tool("no") }"#, ("max_calls", "5")),
        (r#"loop { tool("echo") }"#, ("max_journal", "4KiB")),
        (r#"tool("echo"); throw "no""#, ("fuel", "1T")),
    ] {
        let recorded = rhai(script).policy(limited(&[limit])).await.unwrap();
        let replayed = runtime().replay(recorded.record()).await.unwrap();
        assert_ne!(recorded.outcome, Outcome::Ok);
        assert_eq!(replayed.divergence, None, "{script}");
        let essence = |r: &strategy_runtime::Report| {
            (r.outcome, r.stdout.clone(), r.error.clone(), r.calls.clone())
        };
        assert_eq!(essence(&replayed), essence(&recorded), "{script}");
    }
}

#[tokio::test]
async fn a_changed_strategy_that_fails_otherwise_diverges() {
    let recorded = rhai(r#"throw "a""#).await.unwrap();
    let replay = |changed| runtime().replay(recorded.record()).with(&Strategy::rhai(changed));
    assert_eq!(replay("\n\nthrow `a`").await.unwrap().divergence, None);
    assert!(replay("1 / 0").await.unwrap().divergence.is_some());
}

#[tokio::test]
async fn a_rejection_stands_even_if_the_resume_would_not_ask() {
    let (home, shop) = (Home::new(), Shop::new());
    let policy = open().dir_rw(home.path("out"), "/out");
    for script in [r#"tool("shop.pay", 1)"#, r#"write_file("/out/a", "b")"#] {
        let run = home.runtime().run(&Strategy::rhai(script)).tools(shop.tools());
        let asked = run.policy(policy.clone().mode(strategy_runtime::Mode::Ask)).await.unwrap();
        home.store()
            .decide(asked.record(), &asked.waiting[0], Decision::Reject("no".into()))
            .unwrap();
        let resume =
            home.runtime().resume(asked.record()).tools(shop.tools()).policy(policy.clone());
        assert_eq!(resume.await.unwrap().outcome, Outcome::Failed);
    }
    assert!(shop.paid().is_empty() && !home.path("out/a").exists());
}

#[tokio::test]
async fn a_forgotten_flag_suspends_a_resume_and_does_not_end_the_run() {
    let (shop, script) = (Shop::new(), r#"[1, 2].map(|n| tool("shop.pay", n))"#);
    let run = rhai(script).tools(shop.tools()).policy(limited(&[("max_calls", "1")]).allow("*"));
    let stopped = run.await.unwrap();
    let resume = || runtime().resume(stopped.record());
    assert_eq!(
        resume().tools(shop.tools()).policy(open().deny("shop.*")).await.unwrap().outcome,
        Outcome::Failed
    );
    assert_eq!(resume().policy(open()).await.unwrap().waiting[0].reason, WaitReason::Grant);
    let blocked = resume().tools(shop.tools()).await.unwrap();
    assert_eq!(blocked.waiting[0].reason, WaitReason::Grant);
    let done = runtime().resume(blocked.record()).tools(shop.tools()).policy(open()).await.unwrap();
    assert_eq!((done.output, shop.paid()), (json!([1, 2]), vec![1, 2]));
}

/// The test's one thread must be free to let go of each lock.
#[tokio::test]
async fn waiting_for_a_lock_leaves_the_thread_free() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = crate::support::builder().store(strategy_runtime::Store::new(folder.path()));
    let runtime = runtime.build().unwrap();
    let endless = strategy_runtime::Strategy::wasm(crate::support::wat("", "(loop (br 0))"));
    let policy = crate::support::limited(&[("fuel", "1000")]);
    let run = || runtime.run(&endless).policy(policy.clone()).into_future();
    let first = run().await.unwrap();

    let pruning = std::fs::File::open(folder.path().join("lock")).unwrap();
    pruning.lock().unwrap();
    let (second, ()) = tokio::join!(biased; run(), async { pruning.unlock().unwrap() });
    assert_eq!(second.unwrap().outcome, Outcome::OutOfFuel);

    let looking = std::fs::File::open(first.record().path().unwrap()).unwrap();
    looking.lock_shared().unwrap();
    let resume = runtime.resume(first.record()).policy(policy.clone()).into_future();
    let (resumed, ()) = tokio::join!(biased; resume, async { looking.unlock().unwrap() });
    assert_eq!(resumed.unwrap().outcome, Outcome::OutOfFuel);
}
