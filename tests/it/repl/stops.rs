//! Cells that do not come to their own end: limits, approvals and crashes.

use std::fs;

use serde_json::json;
use strategy_runtime::{Cancel, Decision, ErrorKind, Outcome, Policy, Strategy, Tool, Tools};
use tokio::sync::mpsc;

use super::{Work, ok, warnings};
use crate::support::{Shop, builder, limited};

#[tokio::test]
async fn a_stopped_cell_leaves_the_state_from_before_it_and_its_effects_on_record() {
    let cases = [
        (Outcome::OutOfFuel, "while True: pass", ("fuel", "200M")),
        (Outcome::MemoryLimit, "big = bytes(200_000_000)", ("memory", "100MiB")),
        (Outcome::CallLimit, "tool('shop.price')", ("max_calls", "1")),
        (Outcome::StackOverflow, "def f(): f()\nf()", ("max_calls", "9")),
        // This ends the interpreter itself.
        (Outcome::Ok, "import os; os._exit(0)", ("max_calls", "9")),
    ];
    for work in Work::warm_and_cold(Strategy::python) {
        work.value("rows = [tool('shop.pay', 0)]").await;
        for (outcome, stop, limit) in cases {
            let cell = work.cell(&format!("rows.append(tool('shop.pay', 1))\n{stop}"));
            let report = cell.policy(limited(&[limit]).allow("shop.*")).await.unwrap();
            assert_eq!((report.outcome, report.calls.len()), (outcome, 1), "{stop}");
            assert!(warnings(&report).contains("as it was before this cell, but"), "{stop}");
            assert_eq!(work.value("rows").await, json!([0]), "{stop}");
        }
        assert_eq!(work.shop.paid(), [0, 1, 1, 1, 1, 1]);
    }
}

#[tokio::test]
async fn limits_are_for_each_cell_and_memory_is_for_the_whole() {
    for work in Work::warm_and_cold(Strategy::javascript) {
        let costly = "for (let i = 0; i < 1e5; i++); await tool('shop.price'); 1";
        let fuel = ok(work.cell(costly).await.unwrap()).usage.fuel;
        let limits = limited(&[("fuel", &(fuel * 3 / 2).to_string()), ("max_calls", "1")]);
        for _ in 0..3 {
            ok(work.cell(costly).policy(limits.clone().allow("shop.*")).await.unwrap());
        }
        // The earlier cells are not held to a later one's limits.
        let least = limited(&[("fuel", &(fuel / 2).to_string()), ("max_calls", "0")]);
        ok(work.cell("const held = []").policy(least).await.unwrap());

        let under = |memory, source| work.cell(source).policy(limited(&[("memory", memory)]));
        let grow = "held.push(new Uint8Array(35e6))";
        ok(under("64MiB", grow).await.unwrap());
        assert_eq!(under("64MiB", grow).await.unwrap().outcome, Outcome::MemoryLimit);
        assert_eq!(ok(under("128MiB", grow).await.unwrap()).output, 2);
        assert_eq!(under("64MiB", "1").await.unwrap().outcome, Outcome::MemoryLimit);
        assert_eq!(work.value("held.length").await, 2);
    }
}

#[tokio::test]
async fn a_warm_cell_needs_no_earlier_journal_and_cell_1000_burns_what_cell_10_did() {
    for script in [Strategy::python, Strategy::javascript] {
        let work = Work::new(script, true);
        let first = ok(work.cell("0").await.unwrap());
        work.value("1").await;
        fs::remove_file(first.journal.unwrap()).unwrap();
        let mut fuel = Vec::new();
        for _ in 0..1000 {
            fuel.push(ok(work.cell("1 + 1").await.unwrap()).usage.fuel);
        }
        let [early, late] = [10, 980].map(|at| *fuel[at..at + 20].iter().min().unwrap());
        assert!(late < early * 5 / 4, "{early} then {late}");
    }
}

#[tokio::test]
async fn only_so_many_interpreters_are_kept() {
    let work = Work::new(Strategy::javascript, true);
    let first = ok(work.cell("1").await.unwrap());
    work.value("2").await;
    fs::remove_file(first.journal.unwrap()).unwrap();
    work.value("3").await;
    work.runtime.repl("other").unwrap().run(&Strategy::javascript("1")).await.unwrap();
    assert!(work.cell("4").await.unwrap_err().to_string().contains("cannot be rebuilt"));
}

#[tokio::test]
async fn a_cell_suspends_for_approval_and_the_repl_goes_on_from_its_end() {
    for work in Work::warm_and_cold(Strategy::python) {
        let asking = Policy::new().allow("shop.*").ask("shop.pay");
        work.value("total = tool('shop.pay', 1)").await;
        let cell = work.cell("total += tool('shop.pay', 2)").policy(asking.clone()).await.unwrap();
        assert_eq!(cell.outcome, Outcome::Suspended);
        work.home.store().decide(cell.record(), &cell.waiting[0], Decision::Approve).unwrap();
        let resume = work.runtime.resume(cell.record()).tools(work.shop.tools());
        let resumed = ok(resume.policy(asking).await.unwrap());
        assert_eq!((work.value("total").await, work.shop.paid()), (json!(3), vec![1, 2]));
        work.replays(&resumed).await;
    }
}

#[tokio::test]
async fn a_suspended_cell_is_given_up_when_the_next_one_comes() {
    let work = Work::new(Strategy::python, true);
    let asking = Policy::new().allow("shop.*").ask("shop.pay");
    work.value("total = 1").await;
    let cell = work.cell("total = 2; tool('shop.pay', 2)").policy(asking.clone()).await.unwrap();
    let next = ok(work.cell("total").await.unwrap());
    assert_eq!(next.output, 1);
    assert!(warnings(&next).starts_with("cell 2 was suspended, and is given up"));

    let decided = work.home.store().decide(cell.record(), &cell.waiting[0], Decision::Approve);
    let resume = work.runtime.resume(cell.record()).tools(work.shop.tools()).policy(asking);
    let resumed = resume.approver(|_| async { Decision::Approve }).await;
    for error in [decided.unwrap_err(), resumed.unwrap_err()] {
        assert!(error.to_string().contains("only the latest cell"), "{error}");
    }
    assert!(work.shop.paid().is_empty());
}

#[tokio::test]
async fn a_resumed_cell_still_says_that_it_gave_another_up() {
    let work = Work::new(Strategy::python, true);
    let asking = Policy::new().ask("shop.pay");
    work.cell("tool('shop.pay', 1)").policy(asking.clone()).await.unwrap();
    let second = work.cell("tool('shop.pay', 2)").policy(asking.clone()).await.unwrap();
    let resume = work.runtime.resume(second.record()).tools(work.shop.tools()).policy(asking);
    let resumed = ok(resume.approver(|_| async { Decision::Approve }).await.unwrap());
    assert!(warnings(&resumed).starts_with("cell 1 was suspended, and is given up"));
}

#[tokio::test]
async fn a_repl_in_memory_suspends_resumes_once_replays_and_resets() {
    let (runtime, shop) = (builder().build().unwrap(), Shop::new());
    let asking = Policy::new().ask("shop.pay");
    let cell = |source| runtime.repl("a").unwrap().run(&Strategy::python(source));
    ok(cell("n = 1").await.unwrap());
    let waiting = cell("n += tool('shop.pay', 5)").tools(shop.tools()).policy(asking.clone());
    let waiting = waiting.await.unwrap();
    let resume = || {
        let resume = runtime.resume(waiting.record()).tools(shop.tools()).policy(asking.clone());
        resume.approver(|_| async { Decision::Approve })
    };
    ok(resume().await.unwrap());
    assert!(resume().await.is_err());
    let last = ok(cell("n").await.unwrap());
    assert_eq!((&last.output, shop.paid()), (&json!(6), vec![5]));

    let other = runtime.repl("b").unwrap().run(&Strategy::python("n")).await.unwrap();
    runtime.repl("a").unwrap().reset().await.unwrap();
    let after_reset = cell("n").await.unwrap();
    assert_eq!([other.outcome, after_reset.outcome], [Outcome::Failed; 2]);
    assert_eq!(runtime.replay(last.record()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn after_a_crash_the_next_cell_names_the_write_that_may_have_happened() {
    let work = Work::new(Strategy::python, true);
    work.value("n = tool('shop.pay', 1)").await;
    let cell = ok(work.cell("n = tool('shop.pay', 2)").await.unwrap());
    // As if the process had died in the middle of the line after the call's.
    let path = cell.journal.unwrap();
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, &text[..text.find(r#"{"type":"result""#).unwrap() + 30]).unwrap();

    let next = ok(work.cell("n").await.unwrap());
    assert_eq!((&next.output, work.shop.paid()), (&json!(1), vec![1, 2]));
    let said = warnings(&next);
    assert!(said.contains("interrupted") && said.contains("`shop.pay` may or may not"), "{said}");
}

#[tokio::test]
async fn a_dry_run_sees_the_state_and_leaves_it_alone() {
    let work = Work::new(Strategy::python, true);
    work.value("n = 1").await;
    let dry = work.cell("n = [n, tool('shop.pay', 2)]; n").dry_run(true).await.unwrap();
    assert_eq!((ok(dry).output, work.value("n").await), (json!([1, null]), json!(1)));
}

#[tokio::test]
async fn cells_take_turns_and_two_runtimes_see_each_others() {
    let work = Work::new(Strategy::javascript, true);
    let other = work.home.runtime().repl("work").unwrap();
    work.value("let n = 0").await;
    let source = "{ const seen = n; await new Promise((it) => setTimeout(it, 3)); n = seen + 1 }";
    let add = |index: usize| [&work.repl, &other][index % 2].run(&Strategy::javascript(source));
    futures_util::future::try_join_all((0..6).map(|index| add(index).into_future())).await.unwrap();
    assert_eq!(work.value("n").await, 6);

    let ((entered, mut has_entered), cancel) = (mpsc::unbounded_channel(), Cancel::new());
    let hang = Tool::with_call("shop.hang", move |_| {
        entered.send(()).unwrap();
        std::future::pending()
    });
    let hanging = work.cell("n = 0; await tool('shop.hang')").tools(Tools::new().with(hang));
    let hanging = tokio::spawn(hanging.cancel_on(&cancel).into_future());
    has_entered.recv().await;
    let late = add(1).policy(limited(&[("timeout", "20ms")])).await.unwrap_err();
    assert_eq!(late.kind(), ErrorKind::Busy);
    cancel.cancel();
    assert_eq!(hanging.await.unwrap().unwrap().outcome, Outcome::Cancelled);
    assert_eq!(work.value("n").await, 6);
}
