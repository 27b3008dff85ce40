//! Starting, sharing, cancelling, restarting and ending a stdio server.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_server_starts_only_when_needed_and_once_for_concurrent_runs() {
    let (used, unused) = (Log::new(), Log::new());
    let tools = tools_of(json!({"used": used.mock(&[]), "unused": unused.mock(&[])}));
    let tools = &tools;
    let calls = (0..20).map(|n| ok(tools, "used.sleep", json!({"ms": 100 - 5 * n, "n": n})));
    for (n, answer) in join_all(calls).await.iter().enumerate() {
        assert_eq!(answer["n"], n);
    }
    assert_eq!((used.pids().len(), unused.pids().len()), (1, 0));
    assert_eq!(used.received("tools/list").len(), 1);
    tools.close().await;
}

#[tokio::test]
async fn noise_on_stderr_and_banners_on_stdout_are_harmless() {
    let tools = tools_of(json!({"s": servers::mock(&["--noisy"])}));
    assert_eq!(ok(&tools, "s.echo", json!({"a": 1})).await, json!({"a": 1}));
}

#[tokio::test]
async fn a_server_that_speaks_only_the_new_protocol_works() {
    let log = Log::new();
    let tools = tools_of(json!({"s": log.mock(&["--modern"])}));
    assert_eq!(ok(&tools, "s.echo", json!({"a": 1})).await, json!({"a": 1}));
    tools.close().await;
    assert!(log.all_gone());
}

#[tokio::test]
async fn every_page_of_tools_is_listed_once_even_if_a_cursor_repeats() {
    let tools = tools_of(json!({
        "whole": servers::mock(&[]),
        "paged": servers::mock(&["--pages", "3"]),
        "loops": servers::mock(&["--pages", "3", "--cursor", "repeats"]),
        "endless": servers::mock(&["--pages", "20", "--cursor", "endless"]),
    }));
    let catalogue = tools.catalogue(&allow_all()).await;
    let names = |server| -> Vec<_> {
        catalogue.tools.iter().filter_map(|tool| tool.name.strip_prefix(server)).collect()
    };
    assert_eq!(names("whole.").len(), 12);
    assert_eq!(names("paged."), names("whole."));
    assert_eq!(names("loops."), names("whole."));
    assert!(catalogue.unavailable["endless"].contains("without end"));
}

#[tokio::test]
async fn a_tool_that_a_server_announces_later_can_be_called() {
    let tools = tools_of(json!({"s": servers::mock(&[])}));
    assert_error(&call(&tools, "s.late", json!({})).await, "unknown_tool", false, "s.late");
    ok(&tools, "s.grow", json!({"name": "late"})).await;
    assert_eq!(ok(&tools, "s.late", json!({})).await["called"], "late");
}

#[tokio::test]
async fn a_call_that_times_out_is_cancelled_and_the_next_works() {
    let log = Log::new();
    let tools = tools_of(json!({"s": log.mock(&[])}));
    ok(&tools, "s.echo", json!({})).await;
    let mut policy = allow_all();
    policy.limits.set("call_timeout", "100ms").unwrap();
    let request = json!({"tool": "s.sleep", "args": {"ms": 600_000}});
    assert_error(&relay(&tools, policy, request).await.output, "timeout", true, "s.sleep");

    ok(&tools, "s.echo", json!({})).await;
    let cancellations = log.received("notifications/cancelled");
    assert_eq!(cancellations.len(), 1);
    assert_eq!(cancellations[0]["params"]["requestId"], log.received("tools/call")[1]["id"]);
    assert_eq!(log.pids().len(), 1);
}

#[tokio::test]
async fn a_stopped_run_cancels_its_call_even_if_the_server_is_closed_at_once() {
    let log = Log::new();
    let tools = tools_of(json!({"s": log.mock(&[])}));
    tokio::select! {
        reply = call(&tools, "s.sleep", json!({"ms": 600_000})) => panic!("{reply}"),
        () = eventually("the call arrives", || !log.received("tools/call").is_empty()) => {}
    }
    tools.close().await;
    assert_eq!(log.received("notifications/cancelled").len(), 1);
}

#[tokio::test]
async fn a_call_whose_server_dies_is_unknown_and_never_sent_again() {
    let (log, effects) = (Log::new(), Log::new());
    let tools = tools_of(json!({"s": log.mock(&["--effects", effects.path()])}));
    let report =
        relay(&tools, allow_all(), json!({"tool": "s.write", "args": {"crash": true}})).await;
    assert_error(
        &report.output,
        "unavailable",
        true,
        "(exit status: 3); its last output: crashing",
    );
    assert_eq!(json!(report.calls[0].status), "unknown");

    ok(&tools, "s.echo", json!({})).await;
    tools.close().await;
    assert_eq!(log.pids().len(), 2);
    let id = format!("{}:1", report.run_id);
    assert_eq!(effects.entries(), [json!({"call": id, "args": {"crash": true}})]);
}

#[tokio::test]
async fn a_death_is_noticed_though_a_child_keeps_the_pipes_open() {
    let log = Log::new();
    let tools = tools_of(json!({"s": log.mock(&["--stubborn"])}));
    let reply = call(&tools, "s.write", json!({"crash": true})).await;
    assert_error(&reply, "unavailable", true, "stopped before it answered");
    eventually("the child is gone", || log.all_gone()).await;
}

#[tokio::test]
async fn a_broken_server_degrades_only_its_own_tools() {
    let mut silent = servers::mock(&["--silent"]);
    silent["startupTimeout"] = json!(0.2);
    let tools = tools_of(json!({
        "good": servers::mock(&[]),
        "silent": silent,
        "refuses": servers::mock(&["--refuse"]),
        "absent": {"command": "no-such-mcp-server"},
        "spaced": {"command": "npx -y some-server"},
        "homeless": {"command": "python3", "cwd": "/no/such/folder"},
        "unset": {"command": "python3", "env": {"KEY": "${STRATEGY_TEST_UNSET}"}},
        "unaddressed": {"url": "${STRATEGY_TEST_UNSET}/mcp"},
    }));
    for (server, cause) in [
        ("silent", "did not answer within 200ms"),
        ("refuses", "(exit status: 1); its last output: the token  has expired"),
        ("absent", "`no-such-mcp-server` was not found"),
        ("spaced", "its arguments go in `args`"),
        ("homeless", "/no/such/folder, is not a directory"),
        ("unset", "STRATEGY_TEST_UNSET, which is not set"),
        ("unaddressed", "STRATEGY_TEST_UNSET, which is not set"),
    ] {
        let reply = call(&tools, &format!("{server}.echo"), json!({})).await;
        assert_error(&reply, "unavailable", false, cause);
    }
    ok(&tools, "good.echo", json!({})).await;
}

#[tokio::test]
async fn a_silent_server_holds_up_neither_a_good_one_nor_a_close() {
    let log = Log::new();
    let mut silent = log.mock(&["--silent"]);
    silent["startupTimeout"] = json!(3600);
    let tools = tools_of(json!({"good": servers::mock(&[]), "silent": silent}));
    let use_the_good_one = async {
        eventually("the silent one starts", || !log.pids().is_empty()).await;
        ok(&tools, "good.echo", json!({})).await;
        tools.close().await;
    };
    let (reply, ()) = tokio::join!(call(&tools, "silent.echo", json!({})), use_the_good_one);
    assert_error(&reply, "unavailable", false, "closed while it started");
    assert!(log.all_gone());
}

#[tokio::test]
async fn a_stubborn_server_and_its_children_are_gone_after_close() {
    let log = Log::new();
    let tools = tools_of(json!({"s": through_shell(&log.mock(&["--stubborn"]))}));
    ok(&tools, "s.echo", json!({})).await;
    assert_eq!(log.pids().into_iter().filter(|&pid| is_running(pid)).count(), 2);
    tools.close().await;
    eventually("they are gone", || log.all_gone()).await;
    ok(&tools, "s.echo", json!({})).await;
    drop(tools);
    eventually("they are gone after a drop too", || log.all_gone()).await;
}

#[tokio::test]
async fn a_server_that_took_a_write_may_finish_before_it_is_signalled() {
    let log = Log::new();
    let tools = tools_of(json!({"s": log.mock(&[])}));
    ok(&tools, "s.write", json!({})).await;
    tools.close().await;
    assert_eq!(log.received("end of input").len(), 1);
}

#[test]
fn tools_outlive_the_tokio_runtime_that_started_their_server() {
    let log = Log::new();
    let tools = tools_of(json!({"s": log.mock(&[])}));
    for _ in 0..2 {
        tokio::runtime::Runtime::new().unwrap().block_on(ok(&tools, "s.echo", json!({})));
    }
    assert_eq!(log.pids().len(), 2);
}

#[tokio::test]
async fn a_server_that_stops_reading_is_restarted_and_a_call_it_never_read_is_not_applied() {
    let (log, effects) = (Log::new(), Log::new());
    let tools = tools_of(json!({"s": log.mock(&["--effects", effects.path()])}));
    tokio::select! {
    reply = call(&tools, "s.write", json!({"hang": true})) => panic!("{reply}"),
    () = eventually("it hangs", || effects.entries().len() == 1) => {}
    }
    let reply = call(&tools, "s.write", json!({})).await;
    assert_error(&reply, "unavailable", false, "stopped reading its input");
    assert_eq!(effects.entries().len(), 1);
    ok(&tools, "s.write", json!({})).await;
    assert_eq!(log.pids().into_iter().map(is_running).collect::<Vec<_>>(), [false, true]);
}
