//! An upstream server that all clients share.

use serde_json::json;

use super::wire::{Client, Piped};
use super::{assert_says, eventually, home_with_mock};

const FLAGS: [&str; 6] = ["--mcp", "servers.json", "--allow", "m.*", "--toolsets", "health"];

#[test]
fn no_client_sees_what_a_server_wrote_to_stderr() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &FLAGS);
    let script = r#"tool("m.write", #{ crash: true })"#;
    let report = client.fail("run_script", json!({ "script": script }));
    let health = client.call("health", json!({}));
    for said in [&report["error"], &health["servers"][0]["last_failure"]] {
        assert_says(said, "exit status: 3");
    }
    assert!(!format!("{report} {health}").contains("crashing on request"), "{report} {health}");
}

#[test]
fn health_tells_of_a_server_that_stopped_reading_and_of_its_restart() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &FLAGS);
    client.run(r#"tool("m.echo")"#);
    let script = r#"tool("m.write", #{ hang: true })"#;
    let impatient = json!({ "limits": { "call_timeout": "1s" } });
    client.fail("run_script", json!({ "script": script, "policy": impatient }));
    eventually("it is reported", || {
        client.call("health", json!({}))["servers"][0]["state"] == "stalled"
    });

    let unread = client.fail("run_script", json!({ "script": r#"tool("m.write")"# }));
    assert_eq!(unread["calls"][0]["status"], "failed");
    client.run(r#"tool("m.echo")"#);
    let server = client.call("health", json!({}))["servers"][0].take();
    assert_eq!((&server["state"], &server["failures"]), (&json!("ready"), &json!(1)));
    assert_says(&server["last_failure"], "stopped reading its input");
}
