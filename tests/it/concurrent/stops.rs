//! Approvals, limits and resumes while calls are out.

use std::future::ready;

use serde_json::json;
use strategy_runtime::CallStatus::{self, Failed, Pending, Unknown};
use strategy_runtime::{
    Cancel, Decision, OnUnknown, Outcome, Tool, ToolError, ToolRule, WaitReason,
};

use super::{Board, answer, assert_replays, policy, statuses, waiting};
use crate::support::runtime;

const OK: CallStatus = CallStatus::Ok;

#[tokio::test]
async fn a_run_suspends_for_all_its_approvals_once_the_calls_that_are_out_have_ended() {
    let (board, asks) = (Board::new(), policy(&[]).ask("t.pay"));
    let run = board.run("s:write(['a','go']) s:pay('b') s:pay('c') s:write('d') a");
    let (report, ()) = tokio::join!(run.policy(asks.clone()).into_future(), async {
        board.until("a").await;
        board.note("go");
    });
    let report = report.unwrap();
    assert_eq!((report.outcome, waiting(&report)), (Outcome::Suspended, [2, 3].into()));
    assert_eq!(statuses(&report), [OK, Pending, Pending, Pending]);
    assert_replays(&report).await;

    let resume = runtime().resume(report.record()).tools(board.tools()).policy(asks);
    let resumed = resume.approver(|_| ready(Decision::Approve)).await.unwrap();
    assert_eq!(
        resumed.output,
        json!([answer(1, "a"), answer(2, "b"), answer(3, "c"), answer(4, "d")])
    );
    assert_eq!(board.notes(), ["a", "go", "b", "c", "d"]);
    assert_replays(&resumed).await;
}

#[tokio::test]
async fn a_call_that_waits_for_approval_suspends_the_end_unless_it_is_cancelled() {
    for (program, outcome, status) in
        [("s:pay('a')", Outcome::Suspended, Pending), ("s:pay('a') c1 a", Outcome::Ok, Failed)]
    {
        let board = Board::new();
        let report = board.run(program).policy(policy(&[]).ask("t.pay")).await.unwrap();
        assert_eq!((report.outcome, statuses(&report)), (outcome, vec![status]));
        assert!(board.notes().is_empty());
        assert_replays(&report).await;
    }
}

#[tokio::test]
async fn a_tool_that_has_no_answer_yet_suspends_the_run() {
    let board = Board::new();
    let later = Tool::with_call("t.ask", |_| ready(Err(ToolError::suspend())));
    let report = board.run("s:ask(0) z100000000").tools(board.tools().with(later)).await.unwrap();
    assert_eq!(report.waiting[0].reason, WaitReason::Answer);
    assert_replays(&report).await;
}

#[tokio::test]
async fn a_resume_stops_for_a_write_that_was_out_but_not_for_one_that_was_cancelled() {
    let (board, cancel) = (Board::new(), Cancel::new());
    let program = "s:write(['a','never']) w0 c1 s:write(['b','go']) s:read(['c','go']) a";
    let (report, ()) = tokio::join!(board.run(program).cancel_on(&cancel).into_future(), async {
        board.until("c").await;
        cancel.cancel();
    });
    let report = report.unwrap();
    assert_eq!(statuses(&report), [Unknown; 3]);
    assert!(board.notes().contains(&"b dropped".into()));

    for (choice, sent) in
        [(OnUnknown::Suspend, &[][..]), (OnUnknown::Fail, &["c"]), (OnUnknown::Retry, &["b", "c"])]
    {
        let board = Board::new();
        board.note("go");
        let resume = runtime().resume(report.record()).tools(board.tools()).policy(policy(&[]));
        let resumed = resume.on_unknown(choice).await.unwrap();
        assert_eq!(board.notes()[1..], *sent);
        assert_eq!(waiting(&resumed), sent.is_empty().then_some(2).into_iter().collect());
        assert_replays(&resumed).await;
    }
}

#[tokio::test]
async fn a_quota_counts_the_started_calls_from_before_a_resume() {
    let (board, two) = (Board::new(), ToolRule::new().max_calls(2));
    let program = "s:write('a') s:write(['b','never']) c2 s:write('c') a";
    let tight = policy(&[("max_calls", "2")]).rule("t.write", two.clone());
    let report = board.run(program).policy(tight).await.unwrap();
    let resume = runtime().resume(report.record()).tools(board.tools());
    let resumed = resume.policy(policy(&[]).rule("t.write", two)).await.unwrap();
    assert_eq!(statuses(&resumed), [OK, Unknown, CallStatus::Denied]);
}

#[tokio::test]
async fn a_limit_waits_for_the_writes_that_are_out_and_not_for_the_reads() {
    let board = Board::new();
    let run = board.run("s:write(['a','go']) s:read(['b','never']) s:write('c')");
    let run = run.policy(policy(&[("max_calls", "2")])).into_future();
    let (report, ()) = tokio::join!(run, async {
        board.until("b").await;
        board.note("go");
    });
    let report = report.unwrap();
    assert_eq!((report.outcome, statuses(&report)), (Outcome::CallLimit, vec![OK, Unknown]));
    assert_replays(&report).await;
}

#[tokio::test]
async fn replies_and_requests_that_wait_are_bounded_by_the_message_limit() {
    let large = Tool::with_call("t.large", |_| ready(Ok("x".repeat(600).into())));
    let (board, small) = (Board::new(), policy(&[("max_message", "1000")]));
    let run = |program: &str| {
        board.run(program).tools(board.tools().with(large.clone())).policy(small.clone())
    };

    // Two replies fill it, so the third call is still unsent when it is cancelled.
    let report = run("s:large(1) s:large(2) s:large(3) z1 c3 c2 s:large(4) c4 c1").await.unwrap();
    assert_eq!(statuses(&report), [OK, OK, Failed, OK]);

    // Each of these requests is the first reply again.
    let echo = "u{'tool':'t.read','args':";
    let report = run(&format!("d:large(0) s:large(1) s:large(2) {echo} {echo} a")).await.unwrap();
    assert_eq!(report.outcome, Outcome::MessageLimit);
    assert!(report.error.as_ref().unwrap().message.starts_with("the calls that wait to be sent"));
    assert_replays(&report).await;
}
