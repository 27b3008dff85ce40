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
async fn a_redirect_is_not_followed() {
    let server = Listening::start(&[]).await;
    let reply = call(&server.tools("/moved"), "s.echo", json!({})).await;
    assert_error(&reply, "unavailable", false, "redirects are not followed");
    assert!(server.log.entries().iter().all(|request| request["path"] != "/mcp"));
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
        (404, "unavailable", false, "has ended the session"),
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
