//! Statuses, bodies and redirects, from a scripted server.

use std::io::Write;
use std::net::TcpListener;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use strategy_runtime::Tools;

use super::{TOKEN, assert_refused, body, call, config, entry, tools_of};
use crate::mcp::assert_error;
use crate::support::Home;
use crate::support::model::{ModelServer, Reply};

async fn reply_to(method: &str, reply: Reply) -> Value {
    let server = ModelServer::scripted([reply]);
    call(&tools_of(entry(&server.url, json!({}))), method, json!({ "path": "/a" })).await
}

fn typed(content_type: &str, body: impl Into<Vec<u8>>) -> Reply {
    Reply::Bytes { headers: format!("content-type: {content_type}\r\n"), body: body.into() }
}

#[tokio::test]
async fn a_status_has_its_kind_and_only_a_write_may_have_been_applied() {
    for (status, kind, maybe_applied) in [
        (302, "failed", true),
        (400, "invalid_args", false),
        (403, "failed", false),
        (404, "failed", false),
        (408, "timeout", true),
        (409, "failed", false),
        (422, "invalid_args", false),
        (429, "rate_limited", false),
        (499, "failed", true),
        (500, "unavailable", true),
        (501, "failed", false),
        (503, "unavailable", true),
        (504, "timeout", true),
    ] {
        let written = reply_to("post", Reply::http(status, "why")).await;
        assert_error(&written, kind, maybe_applied, &status.to_string());
        let data = &written["error"]["data"];
        assert_eq!((&data["status"], &data["body"]), (&json!(status), &json!("why")));
        assert_error(&reply_to("get", Reply::http(status, "")).await, kind, false, "answered");
    }
    for (status, kind) in [(403, "rate_limited"), (429, "rate_limited"), (503, "unavailable")] {
        let error =
            &reply_to("get", Reply::with_header(status, "Retry-After", "30")).await["error"];
        assert_eq!((&error["kind"], &error["retry_after_ms"]), (&json!(kind), &json!(30_000)));
    }
    assert_eq!(reply_to("get", Reply::http(304, "")).await["ok"]["status"], 304);
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_sent_once_and_may_have_been_applied() {
    let server = ModelServer::scripted([Reply::HangUp]);
    let reply = call(&tools_of(entry(&server.url, json!({}))), "post", json!({ "path": "" })).await;
    assert_error(&reply, "unavailable", true, "broke off");
    assert_eq!(server.requests().len(), 1);

    // The port is ours while this connection lasts, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let tools = tools_of(entry(&format!("http://{}", held.local_addr().unwrap()), json!({})));
    let reply = call(&tools, "post", json!({ "path": "" })).await;
    assert_error(&reply, "unavailable", false, "cannot be reached");
}

#[tokio::test]
async fn a_body_is_json_text_or_base64() {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(TOKEN.as_bytes()).unwrap();
    let headers = "content-encoding: gzip\r\n".into();
    for (reply, expected) in [
        (
            typed("application/problem+json", "\u{feff}{\"b\": 1,\n\"a\": []}"),
            json!({ "b": 1, "a": [] }),
        ),
        (typed("application/json", "OK"), json!("OK")),
        (typed("text/plain", "[1]"), json!("[1]")),
        (typed("text/html; charset=\"ISO-8859-1\"", b"caf\xE9"), json!("café")),
        (typed("application/xml", "<é/>"), json!("<é/>")),
        (
            typed("application/json", format!("\"\\u0073{}\"", &TOKEN[1..])),
            json!("[redacted:Authorization]"),
        ),
        (
            Reply::Bytes { headers, body: packed.finish().unwrap() },
            json!("[redacted:Authorization]"),
        ),
    ] {
        let value = reply_to("get", reply).await["ok"].take();
        assert_eq!((&value["body"], value.get("encoding")), (&expected, None));
    }
    let image = reply_to("get", typed("image/png", b"\x89PNG")).await["ok"].take();
    assert_eq!((&image["body"], &image["encoding"]), (&json!("iVBORw=="), &json!("base64")));

    for (reply, words) in [
        (typed("image/png", [b"\x89", TOKEN.as_bytes()].concat()), "holds a credential"),
        (typed("application/json", "[18446744073709551617]"), "64 bits"),
        (typed("application/json", ["[".repeat(100), "]".repeat(100)].concat()), "deeper"),
        (Reply::Bytes { headers: "content-encoding: br\r\n".into(), body: vec![1] }, "compressed"),
    ] {
        assert_error(&reply_to("post", reply).await, "failed", true, words);
    }
}

#[tokio::test]
async fn a_write_is_sent_again_only_after_a_307_or_308_and_no_loop_is_endless() {
    for (method, status, requests, last) in [
        ("get", 301, 2, 200),
        ("get", 303, 2, 200),
        ("put", 307, 2, 200),
        ("put", 308, 2, 200),
        ("put", 303, 1, 303),
    ] {
        let server = ModelServer::scripted([
            Reply::with_header(status, "Location", "b"),
            Reply::http(200, ""),
        ]);
        let tools = tools_of(entry(&server.url, json!({})));
        let reply = call(&tools, method, json!({ "path": "/a", "json": [1] })).await;
        assert_eq!((server.requests().len(), &reply["ok"]["status"]), (requests, &json!(last)));
        assert!(server.requests().iter().all(|it| it.body == json!([1])));
    }
    let server = ModelServer::scripted([Reply::with_header(307, "Location", "a")]);
    let reply =
        call(&tools_of(entry(&server.url, json!({}))), "put", json!({ "path": "/a" })).await;
    assert_error(&reply, "failed", false, "at most five");
    assert_eq!(server.requests().len(), 6);
}

#[tokio::test]
async fn the_credentials_in_a_url_go_with_each_request() {
    let server = ModelServer::scripted([Reply::http(200, "p@ss-word s3cr3t~key")]);
    let url = server.url.replace("//", "//me:p%40ss-word@") + "/?api_key=s3cr3t~key";
    let tools = tools_of(json!({ "type": "rest", "url": url }));
    let args = json!({ "path": "/a b?x=1", "query": { "y": ["&", true], "z": null } });
    assert_eq!(body(&tools, "get", args).await, "[redacted:url] [redacted:api_key]");
    let sent = &server.requests()[0];
    assert_eq!(sent.path, "/v1/a%20b?x=1&y=%26&y=true&api_key=s3cr3t~key");
    assert_eq!(sent.headers["authorization"], "Basic bWU6cEBzcy13b3Jk");
    assert_refused(
        &call(&tools, "post", json!({ "path": "", "json": 1, "body": "" })).await,
        "not both",
    );
    let long = json!({ "path": "a".repeat(60_000), "query": { "q": "&".repeat(3000) } });
    assert_refused(&call(&tools, "post", long).await, "cannot be sent");
}

#[tokio::test]
async fn the_part_of_a_header_that_is_the_credential_is_redacted_by_itself() {
    let (home, secret) = (Home::new(), "0123456789abcdefgh");
    let file = home.write("shop.txt", secret);
    for (name, value, marker) in [
        ("Authorization", format!("ApiKey {secret}"), "Authorization"),
        ("Authorization", format!("Token token=\"{secret}\", v=2"), "Authorization"),
        ("Cookie", format!("theme=dark; sid={secret}"), "Cookie"),
        ("X-Proof", format!("v1 ${{file:{}}}", file.display()), "shop.txt"),
    ] {
        let server = ModelServer::scripted([Reply::http(200, format!("dark {secret}"))]);
        let headers = json!({ name: value });
        let tools = tools_of(json!({ "type": "rest", "url": server.url, "headers": headers }));
        let said = body(&tools, "get", json!({ "path": "" })).await;
        assert_eq!(said, format!("dark [redacted:{marker}]"));
    }
}

#[test]
fn a_mistake_in_an_entry_is_named() {
    for (more, words) in [
        (json!({ "openApi": "a.json" }), "did you mean `openapi`?"),
        (json!({ "envFile": ".env" }), "no such key"),
        (json!({ "oauth": { "clientId": "me" } }), "no such key"),
        (json!({ "openapi": "https://shop.test/openapi.json" }), "download it"),
        (json!({ "idempotencyKey": "a b" }), "a header's name"),
        (json!({ "headers": { "Content-Length": "1" } }), "set for each request"),
    ] {
        let error = Tools::new().mcp_json(&config(entry("http://shop.test", more))).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn an_entry_that_cannot_be_used_is_still_called_a_rest_api() {
    let entries = json!({
        "unset": entry("http://shop.test/${STRATEGY_TEST_UNSET}", json!({})),
        "mistaken": { "type": "rest" },
        "server": { "command": "${STRATEGY_TEST_UNSET}" },
    });
    let tools = Tools::new().mcp_json(&json!({ "mcpServers": entries }).to_string()).unwrap();
    let causes = tools.catalogue(&strategy_runtime::Policy::new().allow("*")).await.unavailable;
    for (name, words) in [
        ("unset", "the REST API `unset` needs the environment variable"),
        ("mistaken", "the REST API `mistaken` cannot be used"),
        ("mistaken", "a REST API needs a `url`"),
        ("server", "the MCP server `server` needs the environment variable"),
    ] {
        assert!(causes[name].contains(words), "{causes:?}");
    }
}

#[tokio::test]
async fn a_null_argument_counts_as_not_given() {
    let server = ModelServer::scripted([Reply::http(200, "done")]);
    let args = json!({ "path": "/a", "query": null, "headers": null, "body": null, "json": [7] });
    body(&tools_of(entry(&server.url, json!({}))), "post", args).await;
    assert_eq!(server.requests()[0].body, json!([7]));
}
