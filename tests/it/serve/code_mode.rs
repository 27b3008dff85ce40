//! The four tools that are always there, over stdio.

use serde_json::{Value, json};

use super::wire::{Client, NEWEST, Piped};
use super::{assert_says, effects, eventually, home_with_mock};
use crate::support::Home;
use crate::support::servers::mock;

const MOCK: [&str; 4] = ["--mcp", "servers.json", "--allow", "m.*"];

#[test]
fn every_protocol_version_is_served_and_echoed() {
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", NEWEST] {
        let home = Home::new();
        let mut client = Piped::speaking(&home, &[], version, json!({}));
        match version {
            NEWEST => assert_says(&client.greeting["supportedVersions"], NEWEST),
            _ => assert_eq!(client.greeting["protocolVersion"], version),
        }
        let names: Vec<_> = client.tools().iter().map(|tool| tool["name"].clone()).collect();
        assert_eq!(names, ["search_tools", "describe_tools", "run_script", "get_run"]);
        let report =
            client.call("run_script", json!({ "script": "input.a * 2", "input": { "a": 21 } }));
        assert_eq!((&report["output"], report.get("journal")), (&json!(42), None));
        client.hang_up();
        assert_eq!(client.process.exit_code(), Some(0));
    }
}

#[test]
fn prints_and_syntax_errors_stay_inside_the_result() {
    let home = Home::new();
    let mut client = Piped::start(&home, &[]);
    assert_eq!(client.run(r#"print("not json"); 1"#)["stdout"], "not json\n");
    let report = client.fail("run_script", json!({ "script": "print(1);\nlet m = {a: 1};" }));
    assert_eq!((&report["outcome"], &report["error"]["line"]), (&json!("failed"), &json!(2)));
    assert_says(&report["error"]["help"], "#{");
}

#[test]
fn wrong_requests_say_what_to_change_and_the_server_goes_on() {
    let home = Home::new();
    let mut client = Piped::start(&home, &["--max-body", "64KiB"]);
    assert_says(client.fail("run_script", json!({ "scirpt": "1" })), "script");
    assert_says(client.fail("run_script", json!({ "script": 1 })), "string");
    assert_says(client.fail("run_script", json!({})), "`script` is missing");
    assert_says(client.fail("get_run", json!({ "run": "last" })), "you have no result");
    assert_says(
        client.request("tools/call", json!({ "name": "m.echo" })),
        "called from run_script",
    );
    client.write("{ not json");
    let id = client.send_script(&" ".repeat(100_000));
    assert!(client.response(&id)["error"].is_object());
    assert_eq!(client.call("run_script", json!({ "script": "1", "save_as": null }))["output"], 1);
}

#[test]
fn a_line_that_cannot_be_read_is_answered_with_its_id_and_the_cause() {
    let home = Home::new();
    let mut client = Piped::start(&home, &["--max-body", "64KiB"]);
    let call = |input: &str| {
        let params = format!(r#"{{"name":"run_script","arguments":{{"input":{input}}}}}"#);
        format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":7}}"#)
    };
    let deep = ["[".repeat(200), "]".repeat(200)].concat();
    let large = json!({ "id": 8, "text": "}\"\\".repeat(30_000) }).to_string();
    for (line, id, code, cause) in [
        ("{bad".into(), None, -32700, "not JSON"),
        (call("{bad}"), Some(7), -32700, "not JSON"),
        (r#"{"id":7,"method":"ping","params":{"#.into(), Some(7), -32700, "not JSON"),
        ("[]".into(), None, -32600, "JSON-RPC"),
        (r#"{"id":7}"#.into(), Some(7), -32600, "JSON-RPC"),
        (call(&deep), Some(7), -32600, "127 deep"),
        (call(&large), Some(7), -32600, "--max-body"),
    ] {
        client.write(line);
        let reply = client.receive();
        assert_eq!((reply["id"].as_i64(), &reply["error"]["code"]), (id, &json!(code)), "{reply}");
        assert_says(&reply["error"]["message"], cause);
    }
    client.write(format!(r#"{{"jsonrpc":"2.0","method":"notifications/x","params":{deep}}}"#));
    client.write("\r\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":9,\"method\":\"ping\"}\r");
    assert_eq!(client.receive(), json!({ "jsonrpc": "2.0", "id": 9, "result": {} }));
}

#[test]
fn a_large_output_is_cut_flagged_paged_and_passed_on_whole() {
    let home = Home::new();
    let mut client = Piped::start(&home, &[]);
    let script = r#"#{ n: 7, text: "é\"".repeat(349526), rows: (0..5000).map(|i| #{ id: i }) }"#;
    let report = client.call("run_script", json!({ "script": script, "save_as": "big" }));
    assert!(report.to_string().len() < 20_000);
    assert_eq!(report["output"]["n"], 7);
    let cut = |path: &str| report["cut"].as_array().unwrap().iter().find(|cut| cut["path"] == path);
    assert_eq!(cut("/output/text").unwrap()["total"], 699_052);

    let mut rows = report["output"]["rows"].as_array().unwrap().clone();
    let mut next = cut("/output/rows").cloned();
    while let Some(cut) = next {
        let args =
            json!({ "run": report["handle"], "path": cut["path"], "offset": cut["next_offset"] });
        let page = client.call("get_run", args);
        rows.extend(page["value"].as_array().unwrap().clone());
        next = page["cut"].get(0).cloned();
    }
    assert_eq!(rows, (0..5000).map(|id| json!({ "id": id })).collect::<Vec<_>>());

    let script = "input.earlier.text.len() + input.more";
    let args = json!({ "script": script, "input": { "more": 1 }, "results": { "earlier": "big" } });
    assert_eq!(client.call("run_script", args)["output"], 699_053);
}

#[test]
fn long_logs_errors_and_call_lists_are_cut_too() {
    let home = Home::new();
    let mut client = Piped::start(&home, &[]);
    let script =
        r#"let s = "x".repeat(50000); print(s); for i in 0..500 { tool("echo", i); } throw s;"#;
    let report = client.fail("run_script", json!({ "script": script }));
    assert!(report.to_string().len() < 12_000);
    assert_eq!(report["usage"]["calls"], 500);
    assert_says(&report["cut"], "/stdout");
    assert_says(&report["cut"], "/calls");
}

#[test]
fn history_is_capped_and_named_results_outlast_it() {
    let home = Home::new();
    let mut client = Piped::start(&home, &[]);
    client.call("run_script", json!({ "script": "1", "save_as": "kept" }));
    client.call("run_script", json!({ "script": "2", "save_as": "kept" }));
    let first = client.run("3");
    for _ in 0..100 {
        let id = client.send_script("4");
        client.response(&id);
    }
    assert_eq!(client.call("get_run", json!({}))["history"].as_array().unwrap().len(), 101);
    client.fail("get_run", json!({ "run": first["handle"] }));
    assert_eq!(client.call("get_run", json!({ "run": "kept" }))["value"]["output"], 2);
}

#[test]
fn a_client_can_narrow_the_policy_and_never_widen_it() {
    let home = home_with_mock();
    let flags = ["--mcp", "servers.json", "--allow", "m.echo", "--max-calls", "2"];
    let mut client = Piped::start(&home, &flags);
    let mut under = |policy: Value, script: &str| {
        client.fail("run_script", json!({ "script": script, "policy": policy }))
    };
    let wider = json!({ "limits": { "max_calls": "none" }, "tools": { "allow": ["*"] } });
    assert_eq!(under(wider.clone(), r#"loop { tool("echo", 1); }"#)["limits"]["max_calls"], 2);
    assert_eq!(under(wider, r#"tool("m.write", #{})"#)["calls"][0]["status"], "denied");
    let narrower = json!({ "tools": { "deny": ["m.*"] } });
    assert_eq!(under(narrower, r#"tool("m.echo", #{})"#)["calls"][0]["status"], "denied");
    assert_eq!(under(json!({ "limits": { "fuel": "1M" } }), "loop {}")["outcome"], "out_of_fuel");
    for policy in [json!({ "dir": ["."] }), json!({ "tools": { "trust": ["m"] } })] {
        assert_eq!(under(policy, "1")["error"]["kind"], "invalid");
    }
    assert_eq!(effects(&home), 0);
}

#[test]
fn discovery_shows_only_what_the_policy_allows() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &[&MOCK[..], &["--deny", "m.inspect"]].concat());
    eventually("the mock starts", || {
        client.call("search_tools", json!({}))["unavailable"] == json!({})
    });
    let found = client.call("search_tools", json!({ "query": "sleep for milliseconds" }));
    assert_eq!(found["tools"][0]["name"], "m.sleep");
    assert!(!client.call("search_tools", json!({})).to_string().contains("m.inspect"));

    let described =
        client.call("describe_tools", json!({ "names": ["m.sleep", "m.slep", "m.inspect"] }));
    assert_eq!(described["tools"].as_array().unwrap().len(), 1);
    assert_eq!(described["tools"][0]["input_schema"]["type"], "object");
    assert_says(&described["missing"]["m.slep"], "did you mean `m.sleep`");
    assert_says(&described["missing"]["m.inspect"], "no such tool");
    assert_says(&client.call("describe_tools", json!({ "primer": true }))["primer"], "try_tool");
}

#[test]
fn dead_and_silent_upstream_servers_stop_neither_the_boot_nor_the_others() {
    let home = Home::new();
    let dead = json!({ "command": home.path("no-such-program") });
    let servers = json!({ "dead": dead, "silent": mock(&["--silent"]), "m": mock(&[]) });
    home.write("servers.json", json!({ "mcpServers": servers }).to_string());
    let flags = ["--mcp", "servers.json", "--allow", "*", "--toolsets", "health"];
    let mut client = Piped::start(&home, &flags);
    assert_eq!(client.run(r#"tool("m.echo", #{ a: 1 }).a"#)["output"], 1);

    let servers = client.call("health", json!({}))["servers"].take();
    assert_eq!(
        (&servers[0]["name"], &servers[0]["state"]),
        (&json!("dead"), &json!("unavailable"))
    );
    assert_eq!(
        (&servers[1]["state"], &servers[1]["recent"]["successes"]),
        (&json!("ready"), &json!(1))
    );
    assert_ne!(servers[2]["state"], "ready");
    let found = client.call("search_tools", json!({ "query": "sleep" }));
    assert_eq!(found["tools"][0]["name"], "m.sleep");
    assert!(found["unavailable"]["dead"].is_string() && found["unavailable"]["silent"].is_string());
}

#[test]
fn progress_is_reported_and_a_cancelled_run_stops() {
    let home = home_with_mock();
    let mut client =
        Piped::start(&home, &[&MOCK[..], &["--timeout", "none", "--fuel", "none"]].concat());
    let args = json!({ "script": r#"tool("m.echo", #{}); loop {}"# });
    let meta = json!({ "progressToken": "p" });
    let id = client
        .send("tools/call", json!({ "name": "run_script", "arguments": args, "_meta": meta }));
    let is_news = |message: &Value| message["params"]["message"] == "call 1: m.echo ok";
    let news = std::iter::repeat_with(|| client.receive()).find(is_news).unwrap();
    assert_eq!(news["params"]["progressToken"], "p");

    let params = json!({ "requestId": id });
    client
        .write(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }));
    eventually("it stops", || {
        client.call("get_run", json!({}))["history"][0]["outcome"] == "cancelled"
    });
}

#[test]
fn the_end_of_input_ends_the_server_and_its_runs() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &[&MOCK[..], &["--timeout", "none"]].concat());
    client.send_script(r#"tool("m.write", #{}); sleep(10000);"#);
    eventually("it starts", || effects(&home) == 1);
    client.hang_up();
    assert_eq!(client.process.exit_code(), Some(0));
    assert_eq!(home.strategy(&["show", "last", "--json"]).json()["outcome"], "cancelled");
}

#[test]
fn prompts_help_to_write_and_to_repair() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &MOCK);
    client.fail(
        "run_script",
        json!({ "script": r#"tool("m.echo", #{}); throw "boom""#, "save_as": "bad" }),
    );
    assert_eq!(client.result("prompts/list", json!({}))["prompts"].as_array().unwrap().len(), 2);
    assert_says(client.result("resources/templates/list", json!({})), "strategy://runs/{handle}");
    let mut prompt = |name: &str, args: Value| {
        let result = client.result("prompts/get", json!({ "name": name, "arguments": args }));
        result["messages"][0]["content"]["text"].as_str().unwrap().to_owned()
    };
    assert_says(prompt("write_strategy", json!({ "task": "sleep a little" })), "m.sleep");
    let repair = prompt("repair_strategy", json!({ "run": "bad" }));
    assert_says(&repair, r#"throw "boom""#);
    assert_says(&repair, r#""outcome":"failed""#);
}

#[test]
fn a_remedy_sends_a_client_to_the_operator_or_to_a_tool_of_its_own() {
    let home = Home::new();
    let mut client = Piped::start(&home, &["--allow", "lost", "--max-message", "1KiB"]);
    let mut error_of =
        |script: &str| client.fail("run_script", json!({ "script": script }))["error"].to_string();
    assert_says(error_of(r#"tool("shop.pay")"#), "ask the operator to allow 'shop.pay'");
    assert_says(error_of(r#"tool("lost")"#), "search_tools lists what there is");
    let large = error_of("let s = \"\"; s.pad(2000, 'x'); s");
    assert_says(large, "ask the operator to raise --max-message");
}
