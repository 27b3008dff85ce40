//! What all clients together may use: turns, memory and the store.

use serde_json::json;

use super::wire::{Client, Listening, NEWEST, Piped};
use super::{assert_says, effects, eventually, home_with_mock};
use crate::support::Home;

#[test]
fn work_beyond_the_queue_is_refused_as_busy() {
    let home = Home::new();
    let flags =
        ["--max-running", "1", "--max-queued", "1", "--timeout", "none", "--toolsets", "health"];
    let mut client = Piped::start(&home, &flags);
    let long = client.send_script("sleep(10000)");
    eventually("it runs", || client.call("health", json!({}))["running"] == 1);
    let queued = client.send_script("2");
    eventually("it waits", || client.call("health", json!({}))["queued"] == 1);
    assert_eq!(client.fail("run_script", json!({ "script": "3" }))["error"]["kind"], "busy");

    let params = json!({ "requestId": long });
    client
        .write(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }));
    assert_eq!(client.response(&queued)["result"]["structuredContent"]["output"], 2);
}

#[test]
fn honest_requests_succeed_beside_loops_and_a_client_that_leaves_frees_its_turn() {
    let home = Home::new();
    let server =
        Listening::start(&home, &["--timeout", "none", "--fuel", "none", "--toolsets", "health"]);
    let mut honest = server.connect(NEWEST);
    honest.run("0");
    let call = json!({ "name": "run_script", "arguments": { "script": "loop {}" } });
    let loops = [(); 4].map(|()| server.connect(NEWEST).leave_open("tools/call", call.clone()));
    eventually("they all loop", || honest.call("health", json!({}))["running"] == 4);
    assert_eq!(honest.run("1 + 1")["output"], 2);
    drop(loops);
    eventually("they are cancelled", || honest.call("health", json!({}))["running"] == 0);
}

#[test]
fn greedy_guests_share_one_ceiling_and_leave_room_for_small_ones() {
    let home = home_with_mock();
    let caps = ["--total-memory", "128MiB", "--max-running", "4", "--timeout", "none"];
    let mut client =
        Piped::start(&home, &[&caps[..], &["--mcp", "servers.json", "--allow", "m.*"]].concat());
    let hold = "let held = blob(40 << 20);";
    let holder = client.send_script(&format!(r#"{hold} tool("m.write", #{{}}); sleep(10000);"#));
    eventually("it holds its memory", || effects(&home) == 1);

    let refused = client.fail("run_script", json!({ "script": hold }));
    assert_eq!(refused["outcome"], "memory_limit");
    assert_says(&refused["error"]["message"], "busy");
    assert_eq!(client.run("blob(4 << 20).len()")["output"], 4 << 20);

    let params = json!({ "requestId": holder });
    client
        .write(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }));
    eventually("it is free again", || !client.try_call("run_script", json!({ "script": hold })).1);
}

#[test]
fn the_store_stays_under_its_cap_across_restarts_and_the_users_own_runs_stay() {
    let home = Home::new();
    home.write("own.rhai", "1");
    let own = home.strategy(&["run", "own.rhai", "--json"]).json();
    let stored = || -> u64 {
        let journals = std::fs::read_dir(home.store().path().join("runs")).unwrap().flatten();
        journals.filter_map(|journal| Some(journal.metadata().ok()?.len())).sum()
    };
    for _ in 0..2 {
        let mut client = Piped::start(&home, &["--max-store", "512KiB", "--max-running", "1"]);
        let script = r#""x".repeat(50000)"#;
        let first = client.run(script);
        for _ in 0..12 {
            client.run(script);
            assert!(stored() <= 512 << 10, "{}", stored());
        }
        assert_says(client.fail("get_run", json!({ "run": first["handle"] })), "no longer kept");
    }
    assert!(home.store().find(own["run_id"].as_str().unwrap()).is_ok());
}

#[test]
fn records_of_unknown_writes_are_never_removed_to_make_room() {
    let home = home_with_mock();
    let caps = ["--max-store", "64KiB", "--max-running", "1"];
    let mut client =
        Piped::start(&home, &[&caps[..], &["--mcp", "servers.json", "--allow", "m.*"]].concat());
    let script = r#"tool("m.write", #{ crash: true, filler: "x".repeat(18000) })"#;
    let reports = [(); 2].map(|()| client.fail("run_script", json!({ "script": script })));
    assert_says(client.fail("run_script", json!({ "script": "1" })), "busy: the store is full");
    for report in reports {
        assert_eq!(report["calls"][0]["status"], "unknown");
        client.call("get_run", json!({ "run": report["handle"] }));
    }
}

#[test]
fn suspended_runs_and_missions_cannot_fill_the_store_for_good() {
    let home = Home::new();
    let flags =
        ["--max-store", "256KiB", "--max-running", "1", "--toolsets", "missions", "--ask", "echo"];
    let mut client = Piped::start(&home, &flags);
    let script = r#"tool("echo", "x".repeat(10000))"#;
    let criteria = r#"[{ id = "e", kind = "event", event_name = "e" }]"#;
    let mission = format!("objective = 'Wait'\nscript = '{script}'\ncriteria = {criteria}");
    let first = client.fail("start_mission", json!({ "mission": mission }));
    assert_eq!(first["status"], "suspended");
    for _ in 0..10 {
        assert_eq!(client.fail("run_script", json!({ "script": script }))["outcome"], "suspended");
    }
    assert_says(
        client.fail("get_mission", json!({ "mission": first["handle"] })),
        "no longer kept",
    );
}
