//! The gate: what it lets through, what it records, and what a guest is told.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::{
    CallStatus, Decision, Effect, Mode, Outcome, Policy, Report, Strategy, Tool, ToolError,
    ToolErrorKind, ToolRule, Tools, WaitReason,
};

use crate::support::{Home, Shop, dispatching, given_time, limited, lines, rhai, runtime};

/// The error that one call gets from the shop under `policy`, or null.
async fn error_of(call: &str, policy: Policy) -> Value {
    let script = format!("try_tool({call}).error");
    rhai(&script).tools(Shop::new().tools()).policy(policy).await.unwrap().output
}

async fn reply_to(request: &str) -> Value {
    runtime().run(&dispatching(request)).await.unwrap().output
}

fn statuses(report: &Report) -> Vec<&str> {
    report.calls.iter().map(|call| call.status.as_str()).collect()
}

#[track_caller]
fn assert_error(error: &Value, kind: &str, part: &str) {
    assert_eq!(error["kind"], kind, "{error}");
    assert!(error["message"].as_str().unwrap().contains(part), "{error}");
}

#[tokio::test]
async fn nothing_is_allowed_by_default_and_a_denial_names_the_flag() {
    let shop = Shop::new();
    let report =
        rhai(r#"try_tool("shop.pay", #{ n: 1 }).error"#).tools(shop.tools()).await.unwrap();
    assert_error(&report.output, "denied", r#"add `.allow("shop.pay")` to the policy"#);
    assert_eq!((shop.paid(), statuses(&report)), (vec![], vec!["denied"]));
    let refusal = &lines(&report)[1];
    assert_eq!((&refusal["tool"], &refusal["args"]), (&json!("shop.pay"), &json!({ "n": 1 })));
}

#[tokio::test]
async fn deny_beats_ask_beats_allow_and_reaches_built_ins() {
    let all = Policy::new().allow("*");
    assert_error(
        &error_of(r#""shop.price""#, all.clone().ask("shop.*").deny("*.price")).await,
        "denied",
        "*.price",
    );
    assert_error(&error_of(r#""echo""#, all.clone().deny("echo")).await, "denied", "Policy::deny");
    let asked = rhai(r#"tool("shop.price")"#).tools(Shop::new().tools()).policy(all.ask("shop.*"));
    assert_eq!(asked.await.unwrap().outcome, Outcome::Suspended);
}

#[tokio::test]
async fn a_misspelt_tool_gets_the_nearest_allowed_name_and_no_other() {
    assert_error(
        &error_of(r#""shop.pya""#, Policy::new().allow("shop.*")).await,
        "unknown_tool",
        "`shop.pay`",
    );
    assert_error(&error_of(r#""ecoh""#, Policy::new()).await, "denied", "`echo`");
    let hidden = error_of(r#""shop.pya""#, Policy::new().allow("shop.*").deny("shop.pay")).await;
    assert!(!hidden.to_string().contains("shop.pay"), "{hidden}");
}

#[tokio::test]
async fn a_malformed_request_is_counted_and_answered() {
    let deep = format!(r#"{{"tool":"echo","args":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let long = format!(r#"{{"tool":"{}"}}"#, "x".repeat(300));
    let big = r#"{"tool":"echo","args":18446744073709551617}"#;
    for request in
        ["", "{", "7", "[1,", r#"{"args":1}"#, r#"{"tool":"echo","arg":1}"#, &deep, &long, big]
    {
        let report = runtime().run(&dispatching(request)).await.unwrap();
        assert_eq!(report.output["error"]["kind"], "invalid_args", "{request}");
        assert_eq!(statuses(&report), ["failed"]);
    }
    let mixed = reply_to(r#"[["echo"], {"tool":"echo"}]"#).await;
    assert_eq!(
        (&mixed[0]["error"]["kind"], &mixed[1]),
        (&json!("invalid_args"), &json!({ "ok": {} }))
    );
    assert_eq!(reply_to("[]").await, json!([]));
}

#[tokio::test]
async fn the_record_shows_the_arguments_that_the_tool_got() {
    let report = runtime()
        .run(&dispatching("{\"tool\":\"echo\",\n\"args\":{\"to\":1,\n\"to\":2}}"))
        .await
        .unwrap();
    assert_eq!(
        (&report.output["ok"], &lines(&report)[1]["args"]),
        (&json!({ "to": 2 }), &json!({ "to": 2 }))
    );
}

#[tokio::test]
async fn numbers_cross_exactly() {
    let mut bits = 0x9E37_79B9_7F4A_7C15_u64;
    let floats = std::iter::repeat_with(|| {
        bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        f64::from_bits(bits)
    });
    let floats = json!(floats.filter(|float| float.is_finite()).take(2000).collect::<Vec<_>>());
    assert_eq!(rhai(r#"tool("echo", input)"#).input(floats.clone()).await.unwrap().output, floats);
    let integers = json!([9_007_199_254_740_993_u64, u64::MAX, i64::MIN]);
    assert_eq!(
        reply_to(&json!({ "tool": "echo", "args": integers }).to_string()).await["ok"],
        integers
    );
}

#[tokio::test]
async fn a_batch_runs_concurrently_within_its_limit_and_answers_in_order() {
    let (flying, most) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let seen = Arc::clone(&most);
    let slow = Tool::new("slow", move |n: u64| {
        most.fetch_max(flying.fetch_add(1, SeqCst) + 1, SeqCst);
        let flying = Arc::clone(&flying);
        async move {
            tokio::time::sleep(Duration::from_millis(30 - 3 * n)).await;
            flying.fetch_sub(1, SeqCst);
            Ok(n)
        }
    });
    let script = r#"tools(input.map(|n| #{ tool: "slow", args: n })).map(|reply| reply.ok)"#;
    let numbers = json!((0..10).collect::<Vec<_>>());
    let run = rhai(script).input(numbers.clone()).tools(Tools::new().with(slow));
    let report = run.policy(limited(&[("concurrency", "4")]).allow("slow")).await.unwrap();
    assert_eq!((report.output, seen.load(SeqCst)), (numbers, 4));
    assert!(report.calls.iter().map(|call| call.seq).eq(1..=10));
}

#[tokio::test]
async fn a_panic_or_a_deep_result_fails_that_call_only() {
    let deep = (0..200).fold(Value::Null, |inner, _| json!([inner]));
    let tools = Tools::new()
        .with(Tool::with_call("early", |_| -> std::future::Ready<_> { panic!("at once") }))
        .with(Tool::with_call("late", |_| async { panic!("{}", "when polled") }))
        .with(Tool::blocking("blocking", |_: Value| -> Result<(), ToolError> {
            panic!("on a thread")
        }))
        .with(Tool::with_call("deep", move |_| std::future::ready(Ok(deep.clone()))));
    let script = r#"input.map(|name| try_tool(name).error)"#;
    let run = rhai(script).input(json!(["early", "late", "blocking", "deep"])).tools(tools);
    let errors = run.policy(Policy::new().allow("*")).await.unwrap().output;
    for (at, part) in ["at once", "when polled", "on a thread", "nests deeper"].iter().enumerate() {
        assert_error(&errors[at], "failed", part);
        assert_eq!(errors[at]["maybe_applied"], true);
    }
}

#[tokio::test]
async fn a_tools_error_reaches_the_guest_whole() {
    let error = ToolError::new(ToolErrorKind::RateLimited, "slow down");
    let error = error.retry_after(Duration::from_secs(2)).data(json!({ "left": 0 }));
    let tools = Tools::new().fallback(move |_| std::future::ready(Err(error.clone())));
    let report =
        rhai(r#"try_tool("any.name")"#).tools(tools).policy(Policy::new().allow("any.*")).await;
    let expected = json!({ "kind": "rate_limited", "message": "slow down", "maybe_applied": false,
        "retry_after_ms": 2000, "data": { "left": 0 } });
    assert_eq!(report.unwrap().output["error"], expected);
}

#[tokio::test]
async fn a_calls_intent_is_in_the_file_before_its_tool_sees_it() {
    let home = Home::new();
    let store = home.store();
    let peek = Tool::with_call("peek", move |call| {
        let report = store.find("last").unwrap().report().unwrap();
        std::future::ready(Ok(json!([report.outcome, report.calls[0].status, call.id()])))
    });
    let run = home.runtime().run(&Strategy::rhai(r#"tool("peek")"#)).tools(Tools::new().with(peek));
    let report = run.policy(Policy::new().allow("peek")).await.unwrap();
    assert_eq!(report.output, json!(["running", "unknown", format!("{}:1", report.run_id)]));
}

#[tokio::test]
async fn metrics_and_events_are_checked_and_reported() {
    let script = r#"metric("n", 1); metric("n", 2.5); event("seen", #{ id: 7 });
        try_tool("report.metric", #{ name: "bad", value: "text" }).error.kind"#;
    let report = serde_json::to_value(rhai(script).await.unwrap()).unwrap();
    assert_eq!(report["metrics"], json!({ "n": 2.5 }));
    assert_eq!(report["events"], json!([{ "name": "seen", "data": { "id": 7 } }]));
    assert_eq!(report["output"], "invalid_args");
}

#[tokio::test]
async fn a_dry_run_sends_nothing_and_needs_no_server() {
    let shop = Shop::new();
    let script =
        r#"[tool("shop.pay", 1), tool("crm.get"), tool("echo", 2), try_tool("other").error.kind]"#;
    let policy = Policy::new().allow("shop.*").allow("crm.*").mode(Mode::Ask);
    let report = rhai(script).tools(shop.tools()).policy(policy).dry_run(true).await.unwrap();
    assert_eq!((report.output, shop.paid()), (json!([null, null, 2, "denied"]), vec![]));
}

#[tokio::test]
async fn a_built_in_cannot_be_replaced() {
    let tools = Tools::new().with(Tool::new("echo", |_: Value| async { Ok(0) }));
    assert!(rhai("1").tools(tools).await.unwrap_err().to_string().contains("built-in"));
}

#[tokio::test]
async fn rules_add_quotas_schemas_and_timeouts() {
    let shop = Shop::new();
    let rule = ToolRule::new().max_calls(2).schema(json!({ "maximum": 5 })).unwrap();
    let policy = Policy::new().allow("*").rule("shop.pay", rule);
    let script = r#"[9, 1, 2, 3].map(|n| try_tool("shop.pay", n).error)"#;
    let errors = rhai(script).tools(shop.tools()).policy(policy).await.unwrap().output;
    assert_error(&errors[0], "denied", "`schema` under [tools.rules.\"shop.pay\"]");
    assert_error(&errors[3], "denied", "`max_calls`");
    assert_eq!(shop.paid(), [1, 2]);

    let quick =
        Policy::new().allow("*").rule("*.hang", ToolRule::new().timeout(Duration::from_millis(5)));
    assert_error(&error_of(r#""shop.hang""#, quick).await, "timeout", "5 ms");
}

#[tokio::test]
async fn plan_mode_refuses_writes_and_does_not_advertise_them() {
    let plan = Policy::new().allow("shop.*").mode(Mode::Plan);
    assert_error(&error_of(r#""shop.pay", 1"#, plan.clone()).await, "denied", "Mode::Plan");
    assert_eq!(error_of(r#""shop.price""#, plan.clone()).await, Value::Null);
    let listed = Shop::new().tools().catalogue(&plan).await.tools;
    let names: Vec<_> = listed.iter().map(|tool| tool.name.as_str()).collect();
    assert_eq!(names, ["echo", "report.event", "report.metric", "shop.price"]);
    let declared = plan.rule("shop.pay", ToolRule::new().effect(Effect::Read));
    assert_eq!(error_of(r#""shop.pay", 1"#, declared).await, Value::Null);
}

#[tokio::test]
async fn approval_sees_the_exact_arguments_and_stops_the_clock() {
    let script = r#"tool("shop.price"); tool("shop.pay", 1); try_tool("shop.pay", 2).error"#;
    let (shop, asked, report) = given_time(async |time| {
        let (shop, asked) = (Shop::new(), Arc::new(Mutex::new(Vec::new())));
        let log = Arc::clone(&asked);
        let policy = Policy::new().timeout(time).allow("shop.*").mode(Mode::Ask);
        let run = rhai(script).tools(shop.tools()).policy(policy).approver(move |request| {
            log.lock().unwrap().push((request.tool, request.args.clone()));
            async move {
                tokio::time::sleep(time).await;
                let refusal = Decision::Reject("too dear".into());
                if request.args == 1 { Decision::Approve } else { refusal }
            }
        });
        let report = run.await.unwrap();
        (report.outcome != Outcome::Timeout).then_some((shop, asked, report))
    })
    .await;
    assert_error(&report.output, "denied", "too dear");
    assert_eq!(
        *asked.lock().unwrap(),
        [("shop.pay".into(), json!(1)), ("shop.pay".into(), json!(2))]
    );
    assert_eq!((shop.paid(), statuses(&report)), (vec![1], vec!["ok", "ok", "denied"]));
}

#[tokio::test]
async fn with_nobody_to_ask_no_call_of_the_batch_is_sent() {
    let shop = Shop::new();
    let script = r#"tools([#{ tool: "shop.pay", args: 1 }, #{ tool: "shop.price" }])"#;
    let policy = Policy::new().allow("shop.pay").ask("shop.price");
    let report = rhai(script).tools(shop.tools()).policy(policy).await.unwrap();
    assert_eq!((report.outcome, shop.paid()), (Outcome::Suspended, vec![]));
    let [waiting] = &report.waiting[..] else { panic!("{:?}", report.waiting) };
    assert_eq!((waiting.seq, waiting.reason), (Some(2), WaitReason::Approval));
    assert_eq!(report.calls.last().unwrap().status, CallStatus::Pending);
}

#[test]
fn one_runtime_serves_many_threads_beyond_its_pool() {
    let runtime = crate::support::builder().pool(2).build().unwrap();
    let all_in = Arc::new(tokio::sync::Barrier::new(8));
    let meet = Tool::new("meet", move |n: u64| {
        let all_in = Arc::clone(&all_in);
        async move { Ok((all_in.wait().await, n).1) }
    });
    std::thread::scope(|scope| {
        for n in 0..8 {
            let run = runtime.run(&Strategy::rhai(r#"tool("meet", input) * 2"#)).input(json!(n));
            let run =
                run.tools(Tools::new().with(meet.clone())).policy(Policy::new().allow("meet"));
            let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            scope.spawn(move || {
                assert_eq!(tokio.block_on(run.into_future()).unwrap().output, n * 2)
            });
        }
    });
}

#[test]
fn a_misspelt_restraint_is_told_and_an_untrusted_hint_excuses_no_retry() {
    let home = Home::new();
    let servers = json!({ "mcpServers": { "mock": crate::support::servers::mock(&[]) } });
    home.write("servers.json", servers.to_string());
    home.write("s.rhai", r#"tool("mock.echo"); try_tool("mock.reply", #{ result: #{ isError: true, content: [] } }).error"#);
    let flags = "s.rhai --json --mcp servers.json --allow * --deny mock.wirte --ask mokc.* --deny *.drop_table";
    let with = |command| {
        home.strategy(&[command].into_iter().chain(flags.split(' ')).collect::<Vec<_>>()).json()
    };
    for found in [with("check"), with("run")] {
        let helps: Vec<_> =
            found["warnings"].as_array().unwrap().iter().map(|w| &w["help"]).collect();
        assert_eq!(helps, ["did you mean 'mock.write'?", "did you mean 'mock.*'?"]);
    }
    assert_eq!(with("run")["output"]["maybe_applied"], true);
}

#[tokio::test]
async fn a_misspelt_restraint_is_told_by_the_run_itself_and_stays_on_record() {
    let policy = Policy::new().allow("*").deny("shop.pya").deny("shop.hang");
    let run = |tools| rhai(r#"tool("shop.pay", 1)"#).tools(tools).policy(policy.clone());
    let report = run(Shop::new().tools()).await.unwrap();
    let warnings: Vec<_> = report.warnings.iter().map(ToString::to_string).collect();
    assert_eq!(warnings, ["deny 'shop.pya' matches no tool (did you mean 'shop.pay'?)"]);
    assert_eq!(report.record().report().unwrap().warnings, report.warnings);
    let replayed = runtime().replay(report.record()).await.unwrap();
    assert_eq!((replayed.divergence, replayed.warnings), (None, report.warnings));

    let narrowed = run(Shop::new().tools()).policy(policy.narrow(&Policy::new().allow("*")));
    assert_eq!(narrowed.await.unwrap().warnings.len(), 1);
    // Behind a fallback, any name may be a tool.
    let open = Shop::new().tools().fallback(|call| async move { Ok(call.args) });
    assert_eq!(run(open).await.unwrap().warnings, []);
}

#[tokio::test]
async fn a_restraint_is_taken_for_a_slip_only_if_a_servers_name_is_near() {
    let tools = Tools::new().mcp_json(r#"{"mcpServers": {"crm": {"command": "false"}}}"#).unwrap();
    for (pattern, warnings) in [("cmr.delete_all", 1), ("git.delete_all", 0)] {
        let run = rhai("1").tools(tools.clone()).policy(Policy::new().deny(pattern));
        assert_eq!(run.await.unwrap().warnings.len(), warnings, "{pattern}");
    }
}

#[tokio::test]
async fn a_list_given_to_the_library_as_one_pattern_is_told() {
    let policy = Policy::new().allow("*").deny("shop.pay,shop.hang");
    let report = rhai("1").tools(Shop::new().tools()).policy(policy).await.unwrap();
    let [warning] = &report.warnings[..] else { panic!("{:?}", report.warnings) };
    assert!(warning.to_string().contains("give each one apart"), "{warning}");
}

#[tokio::test]
async fn an_error_that_a_function_passes_on_may_have_applied_and_one_that_it_chose_has_not() {
    let tool = Tool::new("shop.pay", |amount: String| async move {
        if amount.is_empty() {
            return Err(ToolError::failed("there is nothing to pay"));
        }
        Ok(amount.parse::<u64>()?)
    });
    let script = r#"["x", ""].map(|amount| try_tool("shop.pay", amount).error.maybe_applied)"#;
    let run = rhai(script).tools(Tools::new().with(tool)).policy(Policy::new().allow("shop.*"));
    let report = run.await.unwrap();
    assert_eq!(report.output, json!([true, false]));
    let statuses: Vec<_> = report.calls.iter().map(|call| call.status.as_str()).collect();
    assert_eq!(statuses, ["failed", "failed"]);
}
