//! Tool calls, and the event loop.

use std::sync::Arc;

use serde_json::json;
use strategy_runtime::{CallStatus, Outcome, Tool, Tools};
use tokio::sync::Notify;

use super::{failure, js, output, place};

/// `shop.first` answers only once `shop.last` has been called.
fn dependent_tools() -> Tools {
    let called = Arc::new(Notify::new());
    let waiting = Arc::clone(&called);
    let first = Tool::with_call("shop.first", move |_| {
        let called = Arc::clone(&waiting);
        async move {
            called.notified().await;
            Ok(json!("first"))
        }
    });
    let last = Tool::with_call("shop.last", move |_| {
        called.notify_one();
        std::future::ready(Ok(json!("last")))
    });
    Tools::new().with(first).with(last)
}

#[tokio::test]
async fn a_task_goes_on_while_another_tasks_call_is_out() {
    let source = "
        const slow = tools.shop.first();
        const winner = await Promise.race([slow, tool('echo', 'quick')]);
        await new Promise((resolve) => setTimeout(resolve, 1));
        [winner, ...(await Promise.all([slow, tools['shop.last']()]))]";
    let run = js(source).tools(dependent_tools());
    assert_eq!(output(run).await, json!(["quick", "first", "last"]));
}

#[tokio::test]
async fn a_signal_cancels_a_call() {
    let source = "
        const controller = new AbortController();
        const hanging = tools.shop.hang({}, { signal: controller.signal }).catch((reason) => reason);
        await tool('echo', 1);
        controller.abort('enough');
        const late = await tool('shop.pay', 1, { signal: controller.signal }).catch((reason) => reason);
        const timed = await tool('shop.hang', {}, { signal: AbortSignal.timeout(1) }).catch((e) => e.name);
        [await hanging, late, timed]";
    assert_eq!(output(js(source)).await, json!(["enough", "enough", "TimeoutError"]));
    let report = js(source).await.unwrap();
    assert!(report.calls.iter().all(|call| &*call.tool != "shop.pay"), "{:?}", report.calls);
    assert_eq!(report.calls[0].status, CallStatus::Unknown);
}

#[tokio::test]
async fn a_timer_fires_among_calls_and_a_signals_timer_holds_no_run() {
    let source = "
        let stop = false;
        setTimeout(() => (stop = true), 2);
        while (!stop) await tool('echo', 1, { signal: AbortSignal.timeout(3_600_000) });
        stop";
    assert_eq!(output(js(source)).await, json!(true));
}

#[tokio::test]
async fn a_failed_call_throws_a_tool_error() {
    let source = "await tools.crm.get_user({ id: 8 }).catch((error) =>
        [error instanceof ToolError && error instanceof Error, error])";
    let error = json!({
        "name": "ToolError", "message": "no such user", "kind": "failed", "tool": "crm.get-user",
        "maybe_applied": false, "retry_after_ms": null, "data": null,
    });
    assert_eq!(output(js(source)).await, json!([true, error]));
}

#[tokio::test]
async fn a_name_that_fits_two_tools_is_an_error_that_names_both() {
    let named =
        |name: &'static str| Tool::with_call(name, move |_| std::future::ready(Ok(json!(name))));
    let both = || Tools::new().with(named("shop.a-b")).with(named("shop.a/b"));
    let error = failure(js("await tools.shop.a_b()").tools(both()), "shop.a-b").await;
    assert!(error.message.contains("shop.a/b"), "{error:?}");
    assert_eq!(output(js("await tools['shop.a/b']()").tools(both())).await, json!("shop.a/b"));
}

#[tokio::test]
async fn a_misused_call_is_an_error() {
    for (source, words) in [
        ("const user = tool('echo', { name: 'a' }); user.name", "`name` was read from a tool call"),
        ("`${tool('echo', 1)}`", "add `await`"),
        ("({ ...tool('echo', { a: 1 }) })", "add `await`"),
        ("Object.keys(tools.shop.pay(1))", "add `await`"),
        ("Object.entries(tool('echo', { a: 1 }))", "add `await`"),
        ("Object.assign({}, tool('echo', { a: 1 }))", "add `await`"),
        ("for (const key in tool('echo', { a: 1 })) {}", "add `await`"),
        ("'error' in tool('echo', {})", "add `await`"),
        ("await tool('echo', 1, 2)", "one object of arguments"),
        ("await tool('echo', 1, { timeout: 5 })", "only `{ signal, raw }`"),
        ("await tool({ name: 'echo' })", "must be a string"),
        ("await tools([])", "`Promise.all`"),
    ] {
        failure(js(source), words).await;
    }
}

#[tokio::test]
async fn a_call_serves_wherever_a_promise_does() {
    let source = "
        const call = tool('echo', 1);
        console.log(call, { call });
        const tagged = Object.assign(tool('echo', 2), { tag: 'b' });
        const all = await Promise.all([...[call], Object.values({ call })[0], call.finally(() => {}), tagged]);
        [all, call instanceof Promise, 'then' in call, Object.keys(tagged)]";
    assert_eq!(output(js(source)).await, json!([[1, 1, 1, 2], true, true, ["tag"]]));
}

#[tokio::test]
async fn work_that_is_never_awaited_is_finished_and_warned_of() {
    let source = "[1, 2].forEach(async (n) => {\n  await tool('echo', n);\n  await tool('shop.pay', n);\n}); 3";
    let report = js(source).await.unwrap();
    assert_eq!((report.outcome, report.calls.len()), (Outcome::Ok, 4), "{:?}", report.error);
    assert!(
        report.warnings[0].message.contains("before `echo` had answered"),
        "{:?}",
        report.warnings
    );
    assert_eq!(place(&report.warnings[0]), (2, 9));
}

#[tokio::test]
async fn a_rejection_that_nothing_handles_fails_the_run() {
    let error = failure(js("1;\ntool('crm.get-user', { id: 8 });\n2"), "nothing awaited it").await;
    assert_eq!(place(&error), (2, 1));
    failure(js("Promise.reject('lost'); 1"), "lost").await;
    failure(js("queueMicrotask(() => null.x); 1"), "TypeError").await;
    let handled_later = "const p = Promise.reject(1); await null; await p.catch((n) => n + 1)";
    assert_eq!(output(js(handled_later)).await, json!(2));
}

#[tokio::test]
async fn a_promise_that_can_never_settle_is_an_error_at_once() {
    failure(js("await tool('echo', 1); await new Promise(() => {})"), "can never settle").await;
}
