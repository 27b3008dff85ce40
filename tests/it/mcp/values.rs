//! What a guest sends to a server's tools, and what it gets back.

use strategy_runtime::Effect;

use super::*;

fn mock_tools() -> Tools {
    tools_of(json!({"s": servers::mock(&[])}))
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[tokio::test]
async fn a_value_is_the_structured_content_or_a_lone_text_or_the_blocks() {
    let tools = mock_tools();
    let image = json!({"type": "image", "data": "AA==", "mimeType": "image/png"});
    for (result, expected) in [
        (json!({"content": [text("no")], "structuredContent": {"a": 1}}), json!({"a": 1})),
        (json!({"content": [text(" {\"a\": 1}")], "structuredContent": null}), json!({"a": 1})),
        (json!({"content": [text("[1, 2]")]}), json!([1, 2])),
        (json!({"content": [text("42")]}), json!("42")),
        (json!({"content": [text("[DIR] src")]}), json!("[DIR] src")),
        (json!({"content": [text("a"), text("b")]}), json!([text("a"), text("b")])),
        (json!({"content": [image]}), json!([image])),
        (json!({}), json!([])),
    ] {
        assert_eq!(ok(&tools, "s.reply", json!({"result": result})).await, expected);
    }
}

#[tokio::test]
async fn a_raw_call_gets_the_result_untouched() {
    let block = json!({"type": "text", "text": "[1]", "annotations": {"priority": 0.1}, "own": 1});
    let result = json!({"content": [block], "vendor": [true], "_meta": {"a": 1}});
    let request = json!({"tool": "s.reply", "args": {"result": result}, "raw": true});
    assert_eq!(relay(&mock_tools(), allow_all(), request).await.output, json!({"ok": result}));
}

#[tokio::test]
async fn a_servers_errors_keep_their_message_and_data() {
    let tools = mock_tools();
    let result =
        json!({"isError": true, "content": [text("no"), text("way")], "structuredContent": [1]});
    let reply = call(&tools, "s.reply", json!({"result": result})).await;
    assert_error(&reply, "failed", true, "no\nway");
    assert_eq!(reply["error"]["data"], json!([1]));
    for (code, kind, maybe_applied) in [(-32602, "invalid_args", true), (-32603, "failed", true)] {
        let reply =
            call(&tools, "s.reply", json!({"error": {"code": code, "message": "why"}})).await;
        assert_error(&reply, kind, maybe_applied, "why");
    }
    assert_error(&call(&tools, "s.echo", json!([1])).await, "invalid_args", false, "object");
}

#[tokio::test]
async fn numbers_cross_exactly_or_not_at_all() {
    let tools = mock_tools();
    let numbers = json!({"n": [9_007_199_254_740_993_u64, u64::MAX, i64::MIN, 0.1, 5e-324, 1e300]});
    assert_eq!(ok(&tools, "s.echo", numbers.clone()).await, numbers);
    let too_big = "[18446744073709551617]";
    let line =
        format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{{"structuredContent":{too_big}}}}}"#);
    for args in [json!({"line": line}), json!({"result": {"content": [text(too_big)]}})] {
        let reply = call(&tools, "s.reply", args).await;
        assert!(reply["error"]["message"].as_str().unwrap().contains("64 bits"), "{reply}");
    }
}

#[tokio::test]
async fn a_malformed_reply_fails_its_call_and_the_next_works() {
    let tools = mock_tools();
    let deep =
        format!(r#""result":{{"structuredContent":{}{}}}"#, "[".repeat(20_000), "]".repeat(20_000));
    for (body, words) in [
        (r#""result":5"#, "not an object"),
        (r#""result":null"#, "neither a result nor an error"),
        (r#""error":"text""#, "text"),
        (r#""result":{"resultType":"input_required"}"#, "further input"),
        (&deep, "cannot be read"),
        (r#""result":{"a":NaN}"#, "not valid JSON"),
    ] {
        let line = format!(r#"{{"jsonrpc":"2.0","id":$ID,{body}}}"#);
        let reply = call(&tools, "s.reply", json!({"line": line})).await;
        assert!(reply["error"]["message"].as_str().unwrap().contains(words), "{reply}");
        ok(&tools, "s.echo", json!({})).await;
    }
}

#[tokio::test]
async fn an_oversized_or_garbled_reply_fails_only_its_own_call() {
    let log = Log::new();
    let tools = tools_of(json!({"s": log.mock(&[])}));
    let spoil = async {
        eventually("the other call is out", || !log.received("tools/call").is_empty()).await;
        let reply = call(&tools, "s.big", json!({"bytes": 70_000_000})).await;
        assert_error(&reply, "failed", true, "the reply is over 64 MiB");
        let line = r#"{"result":{"a":NaN},"jsonrpc":"2.0","id":$ID}"#;
        let reply = call(&tools, "s.reply", json!({"line": line})).await;
        assert_error(&reply, "failed", true, "not valid JSON");
        assert_eq!(ok(&tools, "s.big", json!({"bytes": 3})).await, "xxx");
    };
    tokio::select! {
    reply = call(&tools, "s.write", json!({"ms": 600_000})) => panic!("{reply}"),
    () = spoil => assert_eq!(log.pids().len(), 1),
    }
}

#[tokio::test]
async fn json_in_a_text_block_reaches_the_guest_as_the_same_value_on_one_line() {
    let pretty = "{\n  \"a b\": [1.50, -0, 1E2, true, null],\r\n\t\"\\u00e9\": \"x \\\" y\"\n}";
    let request = json!({"tool": "s.reply", "args": {"result": {"content": [text(pretty)]}}});
    let report = relay(&mock_tools(), allow_all(), request).await;
    assert_eq!(report.output["ok"], serde_json::from_str::<Value>(pretty).unwrap());
    assert_eq!(report.warnings, []);
    report.record().verify().unwrap();
}

#[tokio::test]
async fn odd_names_are_callable_and_allowing_one_allows_no_other() {
    let tools = mock_tools();
    let names = ["a-b", "a_b", "a.b", "2fa", "default"];
    let batch = json!(names.map(|name| json!({"tool": format!("s.{name}"), "args": {}})));
    for allowed in names {
        let policy = Policy::new().allow(format!("s.{allowed}"));
        let replies = relay(&tools, policy, batch.clone()).await.output;
        for (index, name) in names.into_iter().enumerate() {
            match name == allowed {
                true => assert_eq!(replies[index]["ok"]["called"], name),
                false => assert_eq!(replies[index]["error"]["kind"], "denied"),
            }
        }
    }
}

#[tokio::test]
async fn half_a_character_becomes_the_replacement_character() {
    let tools = mock_tools();
    for (result, expected) in [
        (r#"{"content":[{"type":"text","text":"a\ud83d"}]}"#, json!("a\u{FFFD}")),
        (r#"{"content":[{"type":"text","text":"[\"\\ud83d\"]"}]}"#, json!(["\u{FFFD}"])),
        (
            r#"{"structuredContent":{"\uDE00":"\ud83d\ud83d\ude00\\ud83d"}}"#,
            json!({"\u{FFFD}": "\u{FFFD}😀\\ud83d"}),
        ),
    ] {
        let line = format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{result}}}"#);
        assert_eq!(ok(&tools, "s.reply", json!({"line": line})).await, expected);
    }
}

#[tokio::test]
async fn text_that_is_json_but_for_a_number_stays_text_with_a_warning() {
    let tools = mock_tools();
    for (said, warnings) in
        [(r#"{"a": NaN}"#, 1), ("[-Infinity]", 1), ("[1e999]", 1), ("[NaN] found", 0)]
    {
        let request = json!({"tool": "s.reply", "args": {"result": {"content": [text(said)]}}});
        let report = relay(&tools, allow_all(), request).await;
        assert_eq!((&report.output["ok"], report.warnings.len()), (&json!(said), warnings));
    }
}

#[tokio::test]
async fn terminal_codes_around_a_reply_are_passed_over_but_a_logged_reply_is_not_taken() {
    let tools = mock_tools();
    let reply =
        |value| format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{{"structuredContent":{value}}}}}"#);
    let logged = format!("\x1b[32mDEBUG\x1b[0m {}\n", reply(0));
    for (before, after) in [
        ("\x1b]0;a {title}\x07", ""),
        ("\x1b[?25l\x1b[2K", "\x1b[0m"),
        ("50%\r", ""),
        (&logged, ""),
    ] {
        let line = format!("{before}{}{after}", reply(1));
        assert_eq!(ok(&tools, "s.reply", json!({"line": line})).await, 1);
    }
}

#[tokio::test]
async fn a_sloppy_handshake_is_understood() {
    for greeting in [
        json!({"capabilities": {"tools": ["echo", "write"], "resources": [], "logging": true}}),
        json!({"capabilities": {"tools": {"listChanged": "yes"}, "experimental": {"a": true}}}),
        json!({"capabilities": [], "serverInfo": {"name": "a", "version": 1}, "instructions": []}),
        json!({"capabilities": null, "serverInfo": null}),
    ] {
        let tools = tools_of(json!({"s": servers::mock(&["--greeting", &greeting.to_string()])}));
        assert_eq!(ok(&tools, "s.echo", json!({"a": 1})).await, json!({"a": 1}));
    }
}

#[tokio::test]
async fn a_read_only_hint_counts_only_from_a_trusted_server() {
    let tools = mock_tools();
    for (policy, of_echo) in [(allow_all(), Effect::Write), (allow_all().trust("s"), Effect::Read)]
    {
        let listed = tools.catalogue(&policy).await.tools;
        let effect = |name| listed.iter().find(|tool| tool.name == name).unwrap().effect;
        assert_eq!(
            [effect("s.echo"), effect("s.write"), effect("s.2fa")],
            [of_echo, Effect::Write, Effect::Write]
        );
    }
}

#[tokio::test]
async fn calls_larger_than_the_pipe_and_small_ones_between_them_arrive_whole() {
    let args = [300_000, 1, 70_000, 2].map(|length| json!({ "text": "x".repeat(length) }));
    let batch: Value = args.iter().map(|args| json!({"tool": "s.echo", "args": args})).collect();
    let script = support::rhai("tools(input).map(|reply| reply.ok)").input(batch);
    let report = script.tools(mock_tools()).policy(allow_all()).await.unwrap();
    assert!(report.output == json!(args), "{:?}", report.calls);
}
