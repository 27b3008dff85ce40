//! `model.complete`, against scripted servers on loopback.

use std::time::Duration;

use serde_json::{Value, json};

use strategy_runtime::{Policy, Tool, Tools, model};

use crate::support::model::{ModelServer, Reply};
use crate::support::{Home, Ran, rhai};

const KEY: &str = "sk-test-0123456789/abcdef";
const ASK: &str = r#"try_tool("model.complete", input ?? #{ prompt: "hi" })"#;

fn connect(server: &ModelServer, mut extra: Value) -> Tool {
    extra["api"] = extra.get("api").cloned().unwrap_or(json!("openai"));
    (extra["name"], extra["url"]) = (json!("scripted"), json!(server.url));
    model::tool(&extra).unwrap()
}

async fn ask_model(model: &Tool, args: Value) -> Value {
    let run = rhai(ASK).input(args).tools(Tools::new().with(model.clone()));
    run.policy(Policy::new().allow("model.*")).await.unwrap().output
}

async fn ask(server: &ModelServer, extra: Value) -> Value {
    ask_model(&connect(server, extra), Value::Null).await
}

/// Runs the command with `policy` as its policy file, and a key in three variables.
fn run_with(home: &Home, policy: &str, flags: &[&str]) -> Ran {
    home.write("ask.rhai", ASK);
    home.write("policy.toml", policy);
    let mut command = home.command(["run", "ask.rhai", "--json", "--policy", "policy.toml"]);
    command.envs(["MY_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, KEY)));
    command.args(flags).output().unwrap().into()
}

#[tokio::test]
async fn each_api_gets_its_own_request_and_gives_the_same_result() {
    let user = json!({ "role": "user", "content": "hi" });
    let system = json!({ "role": "system", "content": "be brief" });
    for (api, path, mut expected) in [
        ("openai", "/v1/chat/completions", json!({ "messages": [system, user] })),
        ("anthropic", "/v1/messages", json!({ "messages": [user], "system": "be brief" })),
    ] {
        let server = ModelServer::scripted([Reply::text("hello")]);
        let model = connect(&server, json!({ "api": api, "temperature": 0.5 }));
        let args = json!({ "prompt": "hi", "system": "be brief", "max_tokens": 7 });
        let metrics = json!({ "tokens": 15, "input_tokens": 10, "output_tokens": 5 });
        assert_eq!(
            ask_model(&model, args).await,
            json!({ "ok": { "text": "hello", "truncated": false, "metrics": metrics } })
        );
        expected["model"] = json!("scripted");
        (expected["max_tokens"], expected["temperature"]) = (json!(7), json!(0.5));
        let request = &server.requests()[0];
        assert_eq!((&*request.path, &request.body, request.prompt()), (path, &expected, "hi"));
        assert_eq!(request.headers.contains_key("anthropic-version"), api == "anthropic");
    }
}

#[tokio::test]
async fn a_guest_cannot_ask_for_more_tokens_than_the_settings_allow() {
    let server = ModelServer::scripted([Reply::text("")]);
    let model = connect(&server, json!({ "max_tokens": 50 }));
    ask_model(&model, json!({ "prompt": "hi", "max_tokens": 1e30 })).await;
    assert_eq!(server.requests()[0].body["max_tokens"], 50);
}

#[tokio::test]
async fn thinking_is_left_out_and_cached_tokens_count() {
    let reply = json!({
        "content": [
            { "type": "thinking", "thinking": "hm" },
            { "type": "text", "text": "a" },
            { "type": "text", "text": "b" },
        ],
        "stop_reason": "max_tokens",
        "usage": { "input_tokens": 1, "cache_read_input_tokens": 100, "output_tokens": 2 },
    });
    let server = ModelServer::scripted([Reply::http(200, reply)]);
    let got = &ask(&server, json!({ "api": "anthropic" })).await["ok"];
    assert_eq!(
        json!([got["text"], got["truncated"], got["metrics"]["tokens"]]),
        json!(["ab", true, 103])
    );
}

#[tokio::test]
async fn tokens_are_estimated_when_the_server_counts_none() {
    let reply = json!({ "choices": [{ "message": { "content": "12345678" } }] });
    let got = ask(&ModelServer::scripted([Reply::http(200, reply)]), json!({})).await;
    assert_eq!(got["ok"]["metrics"], json!({ "tokens": 3, "input_tokens": 1, "output_tokens": 2 }));
}

#[tokio::test]
async fn every_token_counts_however_the_server_lists_it() {
    let parts = |more: Value| {
        let mut usage = json!({ "prompt_tokens": 20, "completion_tokens": 3 });
        usage.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        usage
    };
    let reasoning = |tokens| json!({ "completion_tokens_details": { "reasoning_tokens": tokens } });
    for (usage, expected) in [
        (parts(json!({ "total_tokens": 4023 })), [4023, 20, 4003]),
        (parts(json!({ "total_tokens": 1 })), [23, 20, 3]),
        (parts(reasoning(4000)), [4023, 20, 4003]),
        (parts(reasoning(2)), [23, 20, 3]),
        (parts(json!({ "prompt_tokens_details": { "cached_tokens": 15 } })), [23, 20, 3]),
        (parts(json!({ "prompt_tokens_details": { "cached_tokens": 500 } })), [523, 520, 3]),
        (json!({ "input_tokens": 20.0, "output_tokens": "3" }), [23, 20, 3]),
        (json!({ "total_tokens": 50 }), [50, 1, 49]),
        // The prompt has 2 bytes, and the reply 4 and 8 of reasoning.
        (json!({ "prompt_tokens": 0, "completion_tokens": 0 }), [4, 1, 3]),
    ] {
        let message = json!({ "content": "1234", "reasoning_content": "12345678" });
        let reply =
            Reply::http(200, json!({ "choices": [{ "message": message }], "usage": usage }));
        let got = &ask(&ModelServer::scripted([reply]), json!({})).await["ok"]["metrics"];
        let counts = ["tokens", "input_tokens", "output_tokens"].map(|name| &got[name]);
        assert_eq!(json!(counts), json!(expected), "{usage}");
    }
}

#[tokio::test]
async fn the_requests_that_failed_before_an_answer_count_too() {
    let billed = json!({ "error": "overloaded", "usage": { "prompt_tokens": 100 } });
    let again = "retry-after-ms: 1\r\n".to_owned();
    let server = ModelServer::scripted([
        Reply::HangUp,
        Reply::with_header(429, "retry-after-ms", "1"),
        Reply::Http { status: 503, headers: again, body: billed.to_string() },
        Reply::text("at last"),
    ]);
    assert_eq!(ask(&server, json!({})).await["ok"]["metrics"]["tokens"], 1 + 100 + 15);
}

#[tokio::test]
async fn a_reply_that_was_refused_filtered_or_broken_off_is_an_error_with_its_tokens() {
    let openai = |choice: Value| {
        Reply::http(200, json!({ "choices": [choice], "usage": { "total_tokens": 15 } }))
    };
    let refusal = json!([{ "type": "refusal", "refusal": "I cannot" }]);
    let broken = json!({ "message": { "content": "part" }, "error": { "message": "it died" } });
    for (api, reply, cause) in [
        ("openai", Reply::ending("part", "content_filter"), "filtered the reply"),
        ("openai", Reply::ending("part", "error"), "did not finish the reply (`error`)"),
        ("openai", Reply::ending("part", "SAFETY"), "`SAFETY`"),
        ("openai", Reply::ending("part", "tool_calls"), "`tool_calls`"),
        ("openai", openai(json!({ "finish_reason": "content_filter" })), "filtered the reply"),
        ("openai", openai(json!({ "message": { "refusal": "I cannot" } })), "`): I cannot"),
        ("openai", openai(json!({ "message": { "content": refusal } })), "the model refused"),
        ("openai", openai(broken), "(`error`): it died"),
        ("anthropic", Reply::ending("part", "refusal"), "the model refused"),
    ] {
        let server = ModelServer::scripted([reply]);
        let got = ask(&server, json!({ "api": api })).await;
        let error = &got["error"];
        assert!(error["message"].as_str().is_some_and(|it| it.contains(cause)), "{cause}: {got}");
        assert_eq!(
            json!([error["kind"], error["data"]["metrics"]["tokens"]]),
            json!(["failed", 15])
        );
        assert!(server.requests().len() == 1 && !got.to_string().contains("part"), "{got}");
    }
}

#[tokio::test]
async fn a_retry_waits_as_long_as_the_server_asks() {
    let server = ModelServer::scripted([
        Reply::HangUp,
        Reply::with_header(429, "Retry-After", "2"),
        Reply::with_header(529, "Retry-After", "Wed, 21 Oct 2015 07:28:00 GMT"),
        Reply::text("at last"),
    ]);
    assert_eq!(ask(&server, json!({})).await["ok"]["text"], "at last");
    let requests = server.requests();
    assert!(requests[2].at - requests[1].at >= Duration::from_secs(2));
}

#[tokio::test]
async fn retries_are_bounded_and_only_for_what_may_pass() {
    let far = "Fri, 01 Jan 2100 00:00:00 GMT";
    for (reply, sent, kind, waits) in [
        (Reply::with_header(503, "retry-after-ms", "1"), 3, "unavailable", 1..2),
        (Reply::with_header(429, "Retry-After", "3600"), 1, "rate_limited", 3_600_000..3_600_001),
        (Reply::with_header(429, "Retry-After", far), 1, "rate_limited", 3_600_000..u64::MAX),
        (Reply::http(400, "no"), 1, "failed", 0..1),
    ] {
        let server = ModelServer::scripted([reply]);
        let error = &ask(&server, json!({ "retries": 2 })).await["error"];
        assert_eq!((server.requests().len(), error["kind"].as_str()), (sent, Some(kind)));
        assert!(waits.contains(&error["retry_after_ms"].as_u64().unwrap_or(0)), "{error}");
    }
}

#[tokio::test]
async fn a_model_that_refuses_max_tokens_gets_the_newer_key_from_then_on() {
    let server = ModelServer::answering(|_, request| match request.body.get("max_tokens") {
        Some(_) => Reply::http(400, "no max_tokens here: use max_completion_tokens"),
        None => Reply::text(request.body["max_completion_tokens"].to_string()),
    });
    let model = connect(&server, json!({}));
    for sent in [2, 3] {
        assert_eq!(ask_model(&model, Value::Null).await["ok"]["text"], "4096");
        assert_eq!(server.requests().len(), sent);
    }
}

#[tokio::test]
async fn a_bad_reply_is_an_error_that_names_the_cause() {
    let elsewhere = ModelServer::scripted([Reply::text("redirected")]);
    for (reply, cause) in [
        (Reply::with_header(307, "Location", &elsewhere.url), "no redirect is followed"),
        (Reply::text("x".repeat(9 << 20)), "sent more than 8"),
        (Reply::http(200, "<html>"), "sent no completion: <html>; check `api` and `url`"),
        (Reply::http(200, "[".repeat(100_000)), "sent no completion"),
        (Reply::http(404, json!({ "error": { "message": "gone" } })), "HTTP 404: gone; check"),
    ] {
        let got = ask(&ModelServer::scripted([reply]), json!({})).await;
        let message = got["error"]["message"].as_str().unwrap();
        assert!(message.contains(cause) && message.len() < 600, "{message}");
    }
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let got = ask(&ModelServer::scripted([Reply::Silence]), json!({ "timeout": "200ms" })).await;
    assert_eq!(got["error"]["kind"], "timeout");
    assert_eq!(got["error"]["data"]["metrics"]["tokens"], 1);
}

#[test]
fn a_configured_model_must_still_be_allowed() {
    let server = ModelServer::scripted([Reply::text("hello")]);
    let ran = run_with(&Home::new(), &server.table("openai"), &[]);
    assert_eq!(ran.json()["output"]["error"]["kind"], "denied");
    assert!(server.requests().is_empty());
}

#[test]
fn another_server_is_sent_no_key_unless_one_is_named() {
    for (api, header, value) in
        [("openai", "authorization", &*format!("Bearer {KEY}")), ("anthropic", "x-api-key", KEY)]
    {
        let server = ModelServer::scripted([Reply::text("hello")]);
        for more in ["", "key_env = \"MY_KEY\""] {
            let ran = run_with(&Home::new(), &(server.table(api) + more), &["--allow", "model.*"]);
            assert_eq!(ran.json()["output"]["ok"]["text"], "hello");
        }
        let requests = server.requests();
        assert!(!format!("{:?}", requests[0]).contains(KEY));
        assert_eq!(requests[1].headers[header], value);
    }
}

#[test]
fn an_echoed_key_reaches_no_guest_journal_or_message() {
    let escaped = format!(r#"{{"why": "{}"}}"#, KEY.replace('/', "\\/").replace('s', "\\u0073"));
    for (reply, expected) in [
        (Reply::text(format!("it is {KEY}")), "it is [redacted:key]"),
        (Reply::http(400, format!("{}{KEY}", "x".repeat(385))), "xx[redacted:key]"),
        (Reply::http(200, escaped), "[redacted:key]"),
        (Reply::http(401, "wrong key sk-test-01***def"), "does not accept the key in MY_KEY"),
    ] {
        let policy = ModelServer::scripted([reply]).table("openai") + "key_env = \"MY_KEY\"";
        let home = Home::new();
        let ran = run_with(&home, &policy, &["--allow", "model.*"]);
        let journal = std::fs::read_to_string(ran.json()["journal"].as_str().unwrap()).unwrap();
        assert!(ran.stdout.contains(expected) && journal.contains(expected), "{ran:?}");
        assert!(!format!("{ran:?}{journal}").contains("sk-test"), "{ran:?}");
        let is_warned_of = ran.json()["warnings"].to_string().contains("[redacted:key]");
        assert_eq!(is_warned_of, expected.contains("[redacted:key]"), "{ran:?}");
    }
}

#[test]
fn a_wrong_table_is_refused_with_its_line_and_quotes_no_secret() {
    let server = ModelServer::scripted([Reply::text("hello")]);
    let table = server.table("openai");
    for (policy, line, cause) in [
        (table.replace("openai", "opnai"), Some(2), "did you mean `openai`?"),
        (table.replace("name = \"scripted\"", ""), Some(1), "it needs `name`"),
        (table.replace("http://", "ftp://"), Some(4), "http or https"),
        (table.replace("http://", "http://me:sk-test@"), Some(4), "a user or a password"),
        (format!("{table}api_key = \"{KEY}\""), Some(5), "does not belong in a file"),
        (format!("{table}key_env = \"{KEY}\""), Some(5), "the name of a variable"),
        (format!("{table}max_tokens = 0"), Some(5), "at least 1"),
        (format!("{table}key_env = \"NO_SUCH_KEY\""), None, "NO_SUCH_KEY is not set"),
    ] {
        let ran = run_with(&Home::new(), &policy, &[]);
        assert_eq!((ran.code, ran.json()["error"]["line"].as_u64()), (Some(2), line), "{ran:?}");
        assert!(ran.stdout.contains(cause) && !ran.stdout.contains("sk-test"), "{ran:?}");
    }
}

#[tokio::test]
async fn only_a_request_that_was_refused_is_known_not_to_have_been_worked_on() {
    let swelling = format!("[{}0]", r#"{"a":0},"#.repeat(500_000));
    for (replies, maybe_applied, cause) in [
        (vec![Reply::http(400, "no")], false, "HTTP 400"),
        (vec![Reply::http(504, ""), Reply::http(400, "no")], true, "HTTP 400"),
        (vec![Reply::http(200, swelling)], true, "has so many small values"),
    ] {
        let error = ask(&ModelServer::scripted(replies), json!({})).await["error"].take();
        assert_eq!(error["maybe_applied"], maybe_applied, "{error}");
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_conversation_reaches_each_api_in_its_own_form() {
    let message = |role, content| json!({ "role": role, "content": content });
    let (rule, said) =
        (message("system", "in French"), [message("user", "a"), message("assistant", "b")]);
    let args = json!({ "system": "be brief", "messages": [rule, said[0], said[1]], "prompt": "c" });
    let last = message("user", "c");
    for (api, messages, system) in [
        (
            "openai",
            json!([message("system", "be brief"), rule, said[0], said[1], last]),
            json!(null),
        ),
        ("anthropic", json!([said[0], said[1], last]), json!("be brief\n\nin French")),
    ] {
        let server = ModelServer::scripted([Reply::text("d")]);
        let model = connect(&server, json!({ "api": api }));
        assert_eq!(ask_model(&model, args.clone()).await["ok"]["text"], "d");
        let sent = &server.requests()[0].body;
        assert_eq!((&sent["messages"], &sent["system"]), (&messages, &system));
        assert_eq!(ask_model(&model, json!({ "messages": [said[0]] })).await["ok"]["text"], "d");
        for nothing in [json!({}), json!({ "messages": [] }), json!({ "messages": [rule] })] {
            assert_eq!(ask_model(&model, nothing).await["error"]["kind"], "invalid_args");
        }
    }
}

#[test]
fn extra_headers_and_fields_are_sent_and_a_variable_among_them_is_a_secret() {
    let (home, server) =
        (Home::new(), ModelServer::scripted([Reply::text(format!("Our title {KEY}"))]));
    let with =
        |extras: &str| run_with(&home, &(server.table("openai") + extras), &["--allow", "model.*"]);
    let ran = with(
        "headers = { api-key = 'k ${MY_KEY}', X-Title = 'Our title' }\nbody.reasoning.effort = 'low'",
    );
    assert_eq!(ran.json()["output"]["ok"]["text"], "Our title [redacted:MY_KEY]");
    let sent = &server.requests()[0];
    assert_eq!(
        [&sent.headers["api-key"], &sent.headers["x-title"]],
        [&format!("k {KEY}"), "Our title"]
    );
    assert_eq!(sent.body["reasoning"], json!({ "effort": "low" }));
    for (extras, words) in [
        ("body.max_tokens = 99999", "set `max_tokens` under [model]"),
        ("body.stream = true", "read whole"),
        ("headers.a = '${NOT_SET_ANYWHERE}'", "needs NOT_SET_ANYWHERE"),
        ("headers.a = '${MY_KEY'", "`${NAME}`"),
        ("headers.a = \"b\\nc\"", "control character"),
    ] {
        let ran = with(extras);
        assert!(ran.code == Some(2) && format!("{ran:?}").contains(words), "{ran:?}");
    }
}

#[test]
fn a_mission_file_alone_sends_no_variable_in_a_header() {
    let (home, server) = (Home::new(), ModelServer::scripted([Reply::text("1")]));
    let mission = "objective = 'Pay'\n[[criteria]]\nid = 'a'\nkind = 'tool_call_succeeded'\ntool_name = 'pay'\n";
    home.write(
        "mission.toml",
        format!("{mission}{}headers.a = '${{PATH}}'", server.table("openai")),
    );
    let ran = home.strategy(&["mission", "run", "mission.toml"]);
    assert!(ran.stderr.contains("--trust-model") && server.requests().is_empty(), "{ran:?}");
}

#[tokio::test]
async fn an_account_with_no_credit_is_asked_once() {
    let error = json!({ "error": { "message": "Check your plan.", "code": "insufficient_quota" } });
    let server = ModelServer::scripted([Reply::http(429, error)]);
    crate::mcp::assert_error(&ask(&server, json!({})).await, "failed", false, "no credit left");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn the_providers_own_variables_give_the_address_unless_the_table_does() {
    for (api, variable) in [("openai", "OPENAI"), ("anthropic", "ANTHROPIC")] {
        let [usual, named] = ["usual", "named"].map(|it| ModelServer::scripted([Reply::text(it)]));
        let home = Home::new();
        home.write("ask.rhai", ASK);
        let run = |table: &str, base: &str| {
            home.write("policy.toml", table);
            let mut command =
                home.command(["run", "ask.rhai", "--policy", "policy.toml", "--allow", "model.*"]);
            command
                .env(format!("{variable}_BASE_URL"), base)
                .env(format!("{variable}_API_KEY"), KEY);
            // Should the variable be ignored, the request still stays on this machine.
            command.env("HTTPS_PROXY", &named.url).env_remove("NO_PROXY").env_remove("no_proxy");
            Ran::from(command.output().unwrap())
        };
        let bare = format!("[model]\napi = '{api}'\nname = 'scripted'");
        assert_eq!(run(&bare, &usual.url).json()["ok"]["text"], "usual");
        assert!(usual.requests()[0].headers.values().any(|value| value.contains(KEY)));
        assert_eq!(run(&named.table(api), &usual.url).json()["ok"]["text"], "named");
        assert!(run(&bare, "no address").stderr.contains(&format!("{variable}_BASE_URL")));
    }
}
