//! Servers over Streamable HTTP, on loopback.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::*;

/// The mock over HTTP, for as long as this lives.
pub(super) struct Listening {
    origin: String,
    log: Log,
    process: Child,
}

impl Listening {
    pub(super) async fn start(flags: &[&str]) -> Self {
        let log = Log::new();
        let mut command = tokio::process::Command::new("python3");
        command.arg(servers::mock_script()).args(["--http", "--log", log.path()]).args(flags);
        let (process, port) = spawn_listener(command).await;
        Self { origin: format!("http://127.0.0.1:{port}"), log, process }
    }

    pub(super) fn tools(&self, path: &str) -> Tools {
        let headers = json!({"Authorization": "Bearer ${STRATEGY_TEST_UNSET:-s3cr3t-value}"});
        tools_of(json!({"s": {"url": format!("{}{path}", self.origin), "headers": headers}}))
    }
}

/// Starts a server whose first line of output is its port.
pub(super) async fn spawn_listener(mut command: tokio::process::Command) -> (Child, u16) {
    let mut process =
        command.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let mut port = String::new();
    BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut port).await.unwrap();
    (process, port.trim().parse().unwrap())
}

#[tokio::test]
async fn headers_reach_a_server_of_either_era_and_do_not_come_back() {
    for flags in [&[][..], &["--modern"]] {
        let server = Listening::start(flags).await;
        let tools = server.tools("/mcp");
        let seen = ok(&tools, "s.inspect", json!({})).await;
        assert_eq!(seen["headers"]["authorization"], "[redacted:Authorization]");
        let sent = &server.log.received("tools/call")[0]["headers"];
        assert_eq!(sent["authorization"], "Bearer s3cr3t-value");
        let numbers = json!({"n": [u64::MAX, i64::MIN, 0.1]});
        assert_eq!(ok(&tools, "s.echo", numbers.clone()).await, numbers);
        tools.close().await;
        assert_eq!(server.log.received("DELETE").len(), usize::from(flags.is_empty()));
    }
}

#[tokio::test]
async fn only_a_redirect_that_keeps_the_request_and_the_origin_is_followed() {
    let (server, other) = (Listening::start(&[]).await, Listening::start(&[]).await);
    for path in ["/moved/302/mcp".to_owned(), format!("/moved/307{}/mcp", other.origin)] {
        let reply = call(&server.tools(&path), "s.echo", json!({})).await;
        assert_error(&reply, "unavailable", false, "put the final address in `url`");
    }
    let paths = [server.log.entries(), other.log.entries()].concat();
    assert!(paths.iter().all(|request| request["path"] != "/mcp"));
    for path in ["/moved/307/mcp", "/moved/308/mcp"] {
        let seen = ok(&server.tools(path), "s.inspect", json!({})).await;
        assert_eq!(seen["headers"]["authorization"], "[redacted:Authorization]");
    }
}

#[tokio::test]
async fn the_old_transport_posts_to_no_other_origin() {
    let (server, other) = (Listening::start(&[]).await, Listening::start(&[]).await);
    let url = format!("{}/endpoint/{}/mcp", server.origin, other.origin);
    let reply =
        call(&tools_of(json!({"s": {"type": "sse", "url": url}})), "s.echo", json!({})).await;
    assert_error(&reply, "unavailable", false, "outside the origin of its `url`");
    assert!(other.log.received("initialize").is_empty());
}

#[tokio::test]
async fn a_limit_at_the_handshake_is_waited_out_for_as_long_as_the_server_asks() {
    let server = Listening::start(&[]).await;
    let tools = server.tools("/limited");
    let first = call(&tools, "s.echo", json!({})).await;
    assert_error(&first, "rate_limited", false, "HTTP 429");
    assert!(first["error"]["retry_after_ms"].as_u64() > Some(60_000), "{first}");
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_error(&call(&tools, "s.echo", json!({})).await, "rate_limited", false, "HTTP 429");
    assert_eq!(server.log.received("initialize").len(), 1);
}

#[tokio::test]
async fn a_call_to_an_expired_session_is_sent_once_more_in_a_new_one() {
    let server = Listening::start(&[]).await;
    let tools = server.tools("/mcp");
    let stale =
        r#"{"id":$ID,"error":{"code":-32000,"message":"Bad Request: No valid session ID"}}"#;
    for (sessions, args) in
        [(2, json!({"status": 404})), (3, json!({"status": 400, "body": stale}))]
    {
        let mut args = args;
        args["once"] = json!(sessions);
        assert_eq!(ok(&tools, "s.write", args).await["once"], sessions);
        assert_eq!(server.log.received("initialize").len(), sessions);
    }
    let reply = call(&tools, "s.write", json!({"status": 404})).await;
    assert_error(&reply, "unavailable", false, "has ended the session");
    assert_eq!(server.log.received("tools/call").len(), 6);
}

#[tokio::test]
async fn a_tool_that_was_added_without_a_word_is_found() {
    for flags in [&[][..], &["--modern"]] {
        let server = Listening::start(flags).await;
        let tools = server.tools("/mcp");
        ok(&tools, "s.grow", json!({"name": "new"})).await;
        assert_eq!(ok(&tools, "s.new", json!({})).await["called"], "new");
    }
}

#[tokio::test]
async fn a_refusal_quotes_neither_header_nor_url_secrets() {
    let mut server = Listening::start(&[]).await;
    let path = "/locked/0123456789abcdef0123?api_key=hunter2";
    let reply = call(&server.tools(path), "s.echo", json!({})).await;
    let body =
        "[redacted:Authorization] is no good for /locked/[redacted:url]?api_key=[redacted:api_key]";
    assert_error(&reply, "unavailable", false, body);

    server.process.kill().await.unwrap();
    let reply = call(&server.tools(path), "s.echo", json!({})).await;
    assert_error(&reply, "unavailable", false, "cannot be reached");
    assert!(!reply.to_string().contains("locked"), "{reply}");
}

#[tokio::test]
async fn a_refused_call_is_not_sent_again_and_the_next_works() {
    let server = Listening::start(&[]).await;
    let tools = server.tools("/mcp");
    let cases = [
        (429, "rate_limited", false, "HTTP 429"),
        (400, "unavailable", false, "HTTP 400"),
        (502, "unavailable", true, "HTTP 502"),
    ];
    for (status, kind, maybe_applied, words) in cases {
        let reply = call(&tools, "s.echo", json!({"status": status})).await;
        assert_error(&reply, kind, maybe_applied, words);
        assert!(status != 429 || reply["error"]["retry_after_ms"] == 2000, "{reply}");
        ok(&tools, "s.echo", json!({})).await;
    }
    assert_eq!(server.log.received("tools/call").len(), 2 * cases.len());
}

#[tokio::test]
async fn an_answer_without_the_calls_id_fails_the_call_and_renews_the_session() {
    let server = Listening::start(&[]).await;
    let tools = server.tools("/mcp");
    let stale = json!({"id": null, "error": {"code": -32000, "message": "No valid session"}});
    assert_error(&call(&tools, "s.reply", stale).await, "unavailable", true, "No valid session");
    let astray = json!({"id": 999, "result": {}});
    assert_error(&call(&tools, "s.reply", astray).await, "unavailable", true, "other than MCP");
    ok(&tools, "s.echo", json!({})).await;
    assert_eq!(server.log.received("initialize").len(), 3);
}

#[tokio::test]
async fn a_call_whose_http_server_dies_may_have_applied() {
    let server = Listening::start(&[]).await;
    let reply = call(&server.tools("/mcp"), "s.write", json!({"crash": true})).await;
    assert_error(&reply, "unavailable", true, "broke off");
}

#[tokio::test]
async fn an_abandoned_http_call_is_cancelled() {
    let server = Listening::start(&[]).await;
    let tools = server.tools("/mcp");
    tokio::select! {
        reply = call(&tools, "s.sleep", json!({"ms": 600_000})) => panic!("{reply}"),
        () = eventually("the call arrives", || !server.log.received("tools/call").is_empty()) => {}
    }
    eventually("it is cancelled", || !server.log.received("notifications/cancelled").is_empty())
        .await;
    ok(&tools, "s.echo", json!({})).await;
}

#[tokio::test]
async fn an_oversized_http_reply_fails_its_call_and_keeps_the_session() {
    for flags in [&[][..], &["--sse"]] {
        let server = Listening::start(flags).await;
        let tools = server.tools("/mcp");
        let reply = call(&tools, "s.big", json!({"bytes": 70_000_000})).await;
        assert_error(&reply, "failed", true, "the reply is over 64 MiB");
        assert_eq!(ok(&tools, "s.big", json!({"bytes": 3})).await, "xxx");
        assert_eq!(server.log.received("initialize").len(), 1);
    }
}
