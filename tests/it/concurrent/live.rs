//! Overlap, order, timeouts and cancellation.

use serde_json::json;
use strategy_runtime::CallStatus::{self, Denied, Failed, Unknown};
use strategy_runtime::{Cancel, Decision, Outcome, Strategy, Tool, Tools};

use super::{Board, DRIVER, answer, assert_replays, policy, statuses, steps};
use crate::support::{Home, lines, runtime};

const OK: CallStatus = CallStatus::Ok;

#[tokio::test]
async fn a_task_goes_on_as_soon_as_its_own_call_is_answered() {
    let report =
        Board::new().run("s:read(['a','c']) s:read('b') w s:write('c') w w w").await.unwrap();
    assert_eq!(report.output, json!([answer(2, "b"), answer(3, "c"), answer(1, "a"), -1]));
    assert_eq!(lines(&report)[0]["format"], 2);
    assert_replays(&report).await;
}

#[tokio::test]
async fn no_more_than_the_concurrency_are_out_and_a_blocking_call_goes_first() {
    let (board, two) = (Board::new(), policy(&[("concurrency", "2")]));
    let program = "s:read(['a','x']) s:read(['b','go']) s:read('c') s:read('d') w0 \
                   d{'tool':'echo'} d:read('x') a";
    let run = board.run(program).policy(two).into_future();
    let (report, ()) = tokio::join!(biased; run, async {
        board.until("b").await;
        // On a slow machine the guest hands back its thread at each step on its way to `x`.
        for _ in 0..100 {
            tokio::task::yield_now().await;
        }
        board.note("go");
    });
    let report = report.unwrap();
    assert_eq!(board.notes(), ["a", "b", "go", "x", "c", "d"]);
    assert_eq!(report.outcome, Outcome::Ok);
    assert_replays(&report).await;
}

#[tokio::test]
async fn queued_calls_go_on_during_a_sleep_and_during_a_prompt() {
    let queued = "s:read(['a','go']) s:write('b') s:write('c')";
    let one = policy(&[("concurrency", "1")]);

    let (board, cancel) = (Board::new(), Cancel::new());
    let run = board.run(&format!("{queued} z100000000")).policy(one.clone()).cancel_on(&cancel);
    let (report, ()) = tokio::join!(run.into_future(), async {
        board.until("a").await;
        board.note("go");
        board.until("c").await;
        cancel.cancel();
    });
    assert_eq!(statuses(&report.unwrap()), [OK; 3]);

    let board = Board::new();
    let run = board.run(&format!("{queued} d:pay('d') a")).policy(one.ask("t.pay"));
    let report = run.approver(move |_| {
        let board = board.clone();
        async move {
            board.note("go");
            board.until("c").await;
            Decision::Approve
        }
    });
    let report = report.await.unwrap();
    assert_eq!(statuses(&report), [OK; 4]);
    assert_replays(&report).await;
}

#[tokio::test]
async fn a_write_is_sent_and_answered_while_the_guest_computes() {
    let (home, board, cancel) = (Home::new(), Board::new(), Cancel::new());
    let run = home.runtime().run(&DRIVER).input(steps("s:write('a') l99999999999999"));
    let run = run.tools(board.tools()).policy(policy(&[("fuel", "none")])).cancel_on(&cancel);
    let (report, ()) = tokio::join!(run.into_future(), async {
        board.until("a").await;
        cancel.cancel();
    });
    let report = report.unwrap();
    assert_eq!((report.outcome, statuses(&report)), (Outcome::Cancelled, vec![OK]));
}

#[tokio::test]
async fn files_and_clocks_work_while_calls_are_out() {
    let (home, board) = (Home::new(), Board::new());
    let run = board.run("s:read(['a','b']) t mnew t d:write('b') a");
    let report = run.policy(policy(&[]).dir_rw(home.path(""), "out")).await.unwrap();
    assert_eq!(report.output, json!([0, { "ok": "b" }, answer(1, "a")]));
    assert!(home.path("new").is_dir());
    assert_replays(&report).await;
}

#[tokio::test]
async fn a_wait_times_out_and_a_cancelled_call_is_dropped_and_never_given() {
    let board = Board::new();
    let program = "s:read('a') s:write(['b','never']) s:write('c') c1 c1 c99 w1000 c3 c2 w w10 w0";
    let report = board.run(program).policy(policy(&[("concurrency", "1")])).await.unwrap();
    assert_eq!(report.output, json!([0, -1, 0, 0]));
    assert_eq!(board.notes(), ["a", "b", "b dropped"]);
    assert_eq!(statuses(&report), [OK, Unknown, Failed]);
    assert!(report.calls[2].error.as_ref().unwrap().ends_with("before it was sent"));
    assert_eq!(report.warnings, []);
    assert_replays(&report).await;
}

#[tokio::test]
async fn cancelling_a_call_fires_its_own_token_alone() {
    let (sender, tokens) = std::sync::mpsc::channel();
    let hang = Tool::with_call("t.hang", move |call| {
        sender.send(call.cancel).unwrap();
        std::future::pending()
    });
    let tokens = std::sync::Mutex::new(tokens);
    let look = Tool::with_call("t.look", move |_| {
        let fired = tokens.lock().unwrap().try_iter().map(|token| token.is_cancelled()).collect();
        std::future::ready(Ok(fired))
    });
    let run = Board::new().run("s:hang(1) s:hang(2) c2 d:look(0) c1");
    let report = run.tools(Tools::new().with(hang).with(look)).await.unwrap();
    assert_eq!(report.output, json!([{ "ok": [false, true] }]));
}

#[tokio::test]
async fn a_started_call_meets_the_same_checks_and_quotas() {
    let (board, once) = (Board::new(), strategy_runtime::ToolRule::new().max_calls(1));
    let run = board.run("s:pay('a') s:write('b') s:write('c') s[] s:absent(0) a");
    let report = run.policy(policy(&[]).deny("t.pay").rule("t.write", once)).await.unwrap();
    assert_eq!(statuses(&report), [Denied, OK, Denied, Failed, Failed]);
    assert_eq!(board.notes(), ["b"]);
    assert_replays(&report).await;
}

#[tokio::test]
async fn calls_that_were_never_awaited_are_made_and_named() {
    for (ending, outcome) in [("", Outcome::Ok), ("f", Outcome::Failed)] {
        let board = Board::new();
        let run = board.run(&format!("s:write(['a','go']) s:write('b') {ending}"));
        let run = run.policy(policy(&[("concurrency", "1")])).into_future();
        let (report, ()) = tokio::join!(run, async {
            board.until("a").await;
            board.note("go");
        });
        let report = report.unwrap();
        assert_eq!((report.outcome, statuses(&report)), (outcome, vec![OK; 2]));
        assert_eq!(
            report.warnings[0].message,
            "2 calls were started and never awaited: call 1 `t.write` (ok), call 2 `t.write` (ok)"
        );
        assert_replays(&report).await;
    }
}

#[tokio::test]
async fn a_changed_program_diverges_where_it_waits_or_cancels_otherwise() {
    let report = Board::new().run("s:read(['a','never']) w5 c1").await.unwrap();
    let source = include_str!("../../guests/tasks.wat");
    for (from, to, recorded) in [
        ("(i64.const 1000)", "(i64.const 2000)", "call_wait"),
        ("(call $cancel (local.get $n))", "", "call_cancel"),
        (
            "(drop (call $start (local.get $at)",
            "(drop (call $dispatch (local.get $at)",
            "call_start",
        ),
    ] {
        let changed = Strategy::wasm(source.replace(from, to));
        let replay = runtime().replay(report.record()).with(&changed).limits(policy(&[]).limits);
        assert_eq!(replay.await.unwrap().divergence.unwrap().recorded["type"], recorded);
    }
}
