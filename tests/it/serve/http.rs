//! Streamable HTTP: who gets in, and whose results are whose.

use std::io::Cursor;

use reqwest::blocking::Body;
use serde_json::{Value, json};

use super::wire::{Client, Listening, NEWEST, WITH_SESSIONS, hello, serve};
use super::{assert_says, effects, eventually, home_with_mock};
use crate::support::{Home, Ran};

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

#[test]
fn every_protocol_version_is_served() {
    let home = Home::new();
    let server = Listening::start(&home, &[]);
    assert_eq!(server.healthz(), 200);
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", WITH_SESSIONS, NEWEST] {
        assert_eq!(server.connect(version).run("6 * 7")["output"], 42);
    }
}

#[test]
fn any_address_but_loopback_is_refused_without_a_token() {
    let home = Home::new();
    // These are reserved for documentation, so no machine has them to bind.
    for address in ["192.0.2.1:8765", "[2001:db8::1]:8765"] {
        let ran = Ran::from(serve(&home, &["--http", address]).output().unwrap());
        assert_eq!(ran.code, Some(2));
        assert_says(ran.stderr, "needs a bearer token");
    }
    let ran = Ran::from(serve(&home, &["--http", "0"]).env("STRATEGY_TOKEN", "").output().unwrap());
    assert_says(ran.stderr, "shorter than 16");
}

#[test]
fn the_token_is_required_and_no_script_can_read_it() {
    let home = Home::new();
    home.write("token", format!("\u{feff}{TOKEN}\r\n"));
    let server = Listening::start(&home, &["--token-file", "token", "--dir", ".::/here"]);
    let mut client = server.stranger(NEWEST);
    let call =
        json!({ "name": "run_script", "arguments": { "script": r#"read_file("/here/token")"# } });
    assert_eq!(client.prepare("tools/call", call.clone()).send().unwrap().status(), 401);
    let mut send =
        |token| client.prepare("tools/call", call.clone()).bearer_auth(token).send().unwrap();
    assert_eq!(send(&TOKEN[1..]).status(), 401);
    let reply: Value = send(TOKEN).json().unwrap();
    assert_eq!(reply["result"]["structuredContent"]["outcome"], "failed");
    assert_eq!(server.healthz(), 200);
}

#[test]
fn host_and_origin_are_checked() {
    let home = Home::new();
    let flags = ["--allow-host", "mcp.example", "--allow-origin", "https://app.example:443"];
    for (flags, listed) in [(&flags[..], 200), (&[], 403)] {
        let server = Listening::start(&home, flags);
        let status = |name, value| {
            let request = server.stranger(NEWEST).prepare("tools/list", json!({}));
            request.header::<&str, &str>(name, value).send().unwrap().status()
        };
        assert_eq!(status("host", "mcp.example"), listed);
        assert_eq!(status("origin", "https://app.example"), listed);
        assert_eq!(status("host", "other.example"), 403);
        assert_eq!(status("origin", "https://other.example"), 403);
        assert_eq!(status("origin", "null"), 403);
        assert_eq!(status("origin", server.url.trim_end_matches("/mcp")), 200);
        assert_eq!(status("origin", "http://127.0.0.1:1"), 403);
        let probe = server.http.get(server.url.replace("/mcp", "/healthz"));
        let probe = probe.header("host", "other.example").header("origin", "null");
        assert_eq!(probe.send().unwrap().status(), 200);
    }
}

#[test]
fn a_browser_is_let_through_from_an_allowed_origin_alone() {
    let home = Home::new();
    home.write("token", TOKEN);
    let flags = ["--allow-origin", "https://app.example:443", "--token-file", "token"];
    let server = Listening::start(&home, &flags);
    for (origin, is_allowed) in [("https://app.example", true), ("https://other.example", false)] {
        let preflight = server.http.request(reqwest::Method::OPTIONS, &server.url);
        let preflight = preflight.header("access-control-request-headers", "authorization");
        let list = || server.stranger(NEWEST).prepare("tools/list", json!({}));
        for (request, status) in [(preflight, 204), (list(), 401), (list().bearer_auth(TOKEN), 200)]
        {
            let response = request.header("origin", origin).send().unwrap();
            let header = |name| response.headers().get(name).map(|value| value.to_str().unwrap());
            assert_eq!(header("access-control-allow-origin"), is_allowed.then_some(origin));
            if is_allowed {
                assert_eq!(response.status(), status);
                assert_says(header("access-control-expose-headers").unwrap(), "mcp-session-id");
                let allowed = header("access-control-allow-headers");
                assert_eq!(allowed, (status == 204).then_some("authorization"));
            } else {
                assert!(response.status().is_client_error());
            }
        }
    }
}

#[test]
fn bodies_and_sessions_are_capped() {
    let home = Home::new();
    let server = Listening::start(&home, &["--max-body", "4KiB", "--max-sessions", "2"]);
    let status = |body: Body| server.stranger(NEWEST).post().body(body).send().unwrap().status();
    assert_eq!(status(vec![b' '; 5000].into()), 413);
    assert_eq!(status(Body::new(Cursor::new(vec![b' '; 5000]))), 413);
    assert!(status("{ not json".into()).is_client_error());

    let (first, _second) = (server.connect(WITH_SESSIONS), server.connect(WITH_SESSIONS));
    let third =
        || server.stranger(WITH_SESSIONS).request("initialize", hello(WITH_SESSIONS, &json!({})));
    assert_says(third(), "busy: too many sessions");
    assert_eq!(server.connect(NEWEST).run("1")["output"], 1);
    server
        .http
        .delete(&server.url)
        .header("mcp-session-id", first.session.unwrap())
        .send()
        .unwrap();
    assert!(third()["result"].is_object());
}

#[test]
fn a_body_that_swells_when_parsed_takes_room_to_match() {
    let home = Home::new();
    let server = Listening::start(
        &home,
        &["--max-body", "128KiB", "--timeout", "none", "--toolsets", "health"],
    );
    let request = |script: &str, input: Value| {
        let call =
            json!({ "name": "run_script", "arguments": { "script": script, "input": input } });
        server.connect(NEWEST).prepare("tools/call", call)
    };
    let swelling = || json!(vec![json!({}); 30_000]);
    let (holder, mut observer) = (request("sleep(10000)", swelling()), server.connect(NEWEST));
    std::thread::spawn(|| holder.send());
    eventually("it runs", || observer.call("health", json!({}))["running"] == 1);
    assert_eq!(request("1", swelling()).send().unwrap().status(), 503);
    assert_eq!(request("1", "x".repeat(90_000).into()).send().unwrap().status(), 200);
}

#[test]
fn a_caller_reaches_no_other_callers_runs() {
    let home = Home::new();
    let server = Listening::start(&home, &["--toolsets", "chaos"]);
    for version in [WITH_SESSIONS, NEWEST] {
        let secret = json!({ "script": "1234", "save_as": "mine" });
        let report = server.connect(version).call("run_script", secret);
        let (id, handle) = (report["run_id"].as_str().unwrap(), report["handle"].as_str().unwrap());
        let journal = home.store().path().join(format!("runs/{id}.jsonl"));
        let mut guesses =
            vec!["mine", "last", id, journal.to_str().unwrap(), &handle[..handle.len() - 1]];
        // A connection's results are its own, even for someone who has learnt a handle.
        guesses.extend((version == WITH_SESSIONS).then_some(handle));
        for mut other in [server.connect(WITH_SESSIONS), server.connect(NEWEST)] {
            assert_eq!(other.call("get_run", json!({}))["history"], json!([]));
            assert!(!other.result("resources/list", json!({})).to_string().contains(handle));
            for guess in &guesses {
                for (tool, args) in [
                    ("get_run", json!({ "run": guess })),
                    ("run_script", json!({ "resume": guess })),
                    ("run_script", json!({ "script": "input", "results": { "x": guess } })),
                    ("run_chaos", json!({ "run": guess })),
                    ("compare", json!({ "before": [guess], "after": [guess] })),
                ] {
                    assert_says(other.fail(tool, args), "you have no result");
                }
                let uri = json!({ "uri": format!("strategy://runs/{guess}") });
                assert_says(other.request("resources/read", uri), "there is no resource");
            }
        }
    }
}

#[test]
fn without_a_connection_handles_and_sessions_carry_the_state() {
    let home = Home::new();
    let server = Listening::start(&home, &[]);
    let call = |tool, args| server.connect(NEWEST).call(tool, args);
    let first = call("run_script", json!({ "script": "20", "save_as": "n" }));
    let (session, handle) = (&first["session"], first["handle"].as_str().unwrap());
    let next = json!({ "script": "input.n + 1", "results": { "n": "n" }, "session": session });
    assert_eq!(call("run_script", next)["output"], 21);
    assert_eq!(call("get_run", json!({ "session": session }))["history"][1]["name"], "n");
    let repair =
        json!({ "name": "repair_strategy", "arguments": { "run": "n", "session": session } });
    assert_says(server.connect(NEWEST).result("prompts/get", repair), "Repair this Rhai script");

    let shared = call("get_run", json!({ "run": handle }))["value"].take();
    assert_eq!((&shared["output"], shared.get("session")), (&json!(20), None));
    assert_eq!(server.connect(NEWEST).read(&format!("strategy://runs/{handle}")), shared);
    assert_says(server.connect(NEWEST).fail("get_run", json!({ "session": handle })), "unknown");
}

#[test]
fn sigterm_lets_short_runs_finish_cancels_long_ones_and_refuses_new_ones() {
    let home = home_with_mock();
    home.write("gate/shut", "");
    let flags = ["--mcp", "servers.json", "--allow", "m.*", "--timeout", "none", "--dir", "gate"];
    let mut server = Listening::start(&home, &flags);
    let start = |then: &str, started| {
        let script = format!(r#"tool("m.write", #{{}}); {then}"#);
        let call = json!({ "name": "run_script", "arguments": { "script": script } });
        let mut client = server.connect(NEWEST);
        let run = std::thread::spawn(move || client.result("tools/call", call));
        eventually("it starts", || effects(&home) == started);
        run
    };
    let long = start("sleep(10000)", 1);
    let short = start(r#"while list_dir("gate").len() < 2 { sleep(0.05) }"#, 2);
    server.process.terminate();
    eventually("it drains", || server.healthz() == 503);
    home.write("gate/open", "");
    assert_says(
        server.connect(NEWEST).fail("run_script", json!({ "script": "1" })),
        "shutting down",
    );
    assert_eq!(short.join().unwrap()["structuredContent"]["outcome"], "ok");
    assert_eq!(long.join().unwrap()["structuredContent"]["outcome"], "cancelled");
    assert_eq!(server.process.exit_code(), Some(0));
}
