//! What all clients together may use: turns, memory and the store.

use std::net::TcpStream;

use serde_json::{Value, json};

use super::wire::{Client, Listening, NEWEST, Piped};
use super::{assert_says, effects, eventually, home_with_mock};
use crate::support::Home;

fn cancel(client: &mut Piped, request: &Value) {
    let params = json!({ "requestId": request });
    client
        .write(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }));
}

/// Sends a script on a connection of its own. Dropping the result hangs up.
fn leave_running(server: &Listening, script: &str) -> TcpStream {
    let call = json!({ "name": "run_script", "arguments": { "script": script } });
    server.connect(NEWEST).leave_open("tools/call", call)
}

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

    cancel(&mut client, &long);
    assert_eq!(client.response(&queued)["result"]["structuredContent"]["output"], 2);
}

#[test]
fn honest_requests_succeed_beside_loops_and_a_client_that_leaves_frees_its_turn() {
    let home = Home::new();
    let server =
        Listening::start(&home, &["--timeout", "none", "--fuel", "none", "--toolsets", "health"]);
    let mut honest = server.connect(NEWEST);
    honest.run("0");
    let loops = [(); 4].map(|()| leave_running(&server, "loop {}"));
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

    cancel(&mut client, &holder);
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
fn a_store_full_of_unknown_writes_keeps_each_of_them_and_serves_others() {
    let home = home_with_mock();
    let caps =
        ["--max-store", "512KiB", "--max-running", "1", "--timeout", "none", "--ask", "echo"];
    let flags = [&caps[..], &["--mcp", "servers.json", "--allow", "m.*"]].concat();
    let script = r#"tool("m.write", #{ id: input, ms: 600000, more: "x".repeat(60000) })"#;
    let mut runs = Vec::new();
    for _restart in 0..2 {
        let mut client = Piped::start(&home, &flags);
        let honest = client.fail("run_script", json!({ "script": r#"tool("echo", 1)"# }));
        for _ in 0..6 {
            let args = json!({ "script": script, "input": runs.len() });
            let id = client.send("tools/call", json!({ "name": "run_script", "arguments": args }));
            eventually("the write is out", || effects(&home) > runs.len());
            runs.push(home.store().find("last").unwrap().run_id().to_owned());
            cancel(&mut client, &id);
            assert_eq!(client.run("1 + 1")["output"], 2);
        }
        assert_eq!(
            client.call("get_run", json!({ "run": honest["handle"] }))["value"]["outcome"],
            "suspended"
        );
    }
    for (number, run) in runs.iter().enumerate() {
        let shown = home.strategy(&["show", run, "--json"]).json();
        assert_eq!(shown["calls"][0]["status"], "unknown", "{shown}");
        assert_says(shown.to_string().replace('\\', ""), &format!(r#""id":{number},"#));
    }
    let is_shortened =
        |run: &&String| home.strategy(&["show", run]).stdout.contains("was shortened");
    let shortened = runs.iter().find(is_shortened).unwrap();
    for command in ["replay", "resume", "export"] {
        assert_says(home.strategy(&[command, shortened]).stderr, "was shortened to make room");
    }
}

#[test]
fn runs_under_way_take_no_room_from_finished_ones() {
    let home = home_with_mock();
    let caps = ["--max-store", "1MiB", "--max-running", "2", "--timeout", "none"];
    let flags = [&caps[..], &["--mcp", "servers.json", "--allow", "m.*"]].concat();
    let script = r#"tool("m.write", #{ ms: 600000, more: "x".repeat(240000) })"#;
    let mut others = [(); 3].map(|()| Piped::start(&home, &flags));
    for other in &mut others {
        other.send_script(script);
    }
    eventually("their writes are out", || effects(&home) == 3);
    // This server counts the store as it starts.
    let mut client = Piped::start(&home, &flags);
    for _ in 0..8 {
        assert_eq!(client.run(r#""x".repeat(100000)"#)["outcome"], "ok");
    }
}

#[test]
fn healthz_fails_while_the_store_has_no_room() {
    let home = home_with_mock();
    let caps = ["--max-store", "16KiB", "--max-running", "1", "--mcp", "servers.json"];
    let server = Listening::start(&home, &[&caps[..], &["--allow", "m.*"]].concat());
    let mut client = server.connect(NEWEST);
    let script = json!({ "script": r#"tool("m.write", #{ crash: true })"# });
    let refusal = (0..4)
        .map(|_| client.fail("run_script", script.clone()))
        .find(|reply| reply["calls"][0]["status"] != "unknown");
    assert_says(refusal.unwrap(), "busy: the store is full");
    assert_eq!(server.healthz(), 503);
    assert_eq!(home.strategy(&["prune", "--keep", "0", "--force"]).code, Some(0));
    eventually("there is room again", || server.healthz() == 200);
    assert_eq!(client.run("1")["output"], 1);
}

#[test]
fn healthz_fails_while_the_turns_and_the_queue_are_full() {
    let home = Home::new();
    let flags = ["--max-running", "1", "--max-queued", "1", "--timeout", "none"];
    let server = Listening::start(&home, &flags);
    let sleepers = [(); 2].map(|()| leave_running(&server, "sleep(600000)"));
    eventually("it is full", || server.healthz() == 503);
    drop(sleepers);
    eventually("they are gone", || server.healthz() == 200);
}

#[test]
fn a_short_run_gets_a_turn_from_a_long_one_which_goes_on_later_and_repeats_no_write() {
    let home = home_with_mock();
    let caps = ["--max-running", "4", "--timeout", "none", "--fuel", "none", "--dir", ".::/work"];
    let rest = ["--toolsets", "health", "--mcp", "servers.json", "--allow", "m.*"];
    let server = Listening::start(&home, &[&caps[..], &rest].concat());
    let mut honest = server.connect(NEWEST);
    let loops = [(); 3].map(|()| leave_running(&server, "loop {}"));
    eventually("they all loop", || honest.call("health", json!({}))["running"] == 3);

    // Its write outlasts the time for which it is sure of its turn.
    let script = r#"tool("m.write", #{ ms: 1300 });
        while !("go" in list_dir("/work")) { sleep(0.1) }
        "done""#;
    let mut patient = server.connect(NEWEST);
    let long = std::thread::spawn(move || {
        let mut args = json!({ "script": script });
        loop {
            match patient.try_call("run_script", args) {
                (report, false) => return report,
                (paused, true) => {
                    assert_says(&paused["error"]["message"], "busy: the run was paused");
                    args = json!({ "resume": paused["handle"] });
                }
            }
        }
    });
    eventually("it has the last turn", || effects(&home) == 1);
    assert_eq!(honest.run("1 + 1")["output"], 2);

    home.write("go", "");
    drop(loops);
    let report = long.join().unwrap();
    assert_eq!((&report["output"], &report["calls"][0]["status"]), (&json!("done"), &json!("ok")));
    assert_eq!(effects(&home), 1);
}

#[test]
fn an_input_that_is_json_in_a_string_stays_a_string_with_a_warning() {
    let home = Home::new();
    let mut client = Piped::start(&home, &["--toolsets", "all"]);
    for tool in client.tools() {
        if let Some(input) = tool["inputSchema"]["properties"].get("input") {
            assert_says(&input["type"], "array");
            assert!(!tool["inputSchema"]["required"].to_string().contains("input"));
        }
    }
    let mut length =
        |input| client.call("run_script", json!({ "script": "input.len()", "input": input }));
    let report = length(json!("[1, 2, 3]"));
    assert_eq!(report["output"], 9);
    assert_says(&report["warnings"], "`input` is a string that holds JSON");
    for plain in [json!([1, 2, 3]), json!("[draft] notes"), json!("42")] {
        assert_eq!(length(plain)["warnings"], json!([]));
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
