//! Started calls through the command, against an MCP server.

use serde_json::{Value, json};

use crate::audit::{Lab, MOCK};

#[test]
fn a_cancelled_call_is_cancelled_at_its_server_and_shown_as_unknown() {
    let lab = Lab::new();
    lab.write("tasks.wat", include_str!("../../guests/tasks.wat"));
    let steps = "s{'tool':'m.write','args':{'n':1,'ms':600000}};s{'tool':'m.echo'};w;w1000;c1;d{'tool':'m.echo'};";
    lab.write("steps.json", json!(steps).to_string());
    let report =
        lab.json(0, &format!("run tasks.wat --input-file steps.json {MOCK} --timeout 10m"));
    assert_eq!(report["calls"][0]["status"], "unknown");

    let log = std::fs::read_to_string(lab.path("server.log")).unwrap();
    let log: Vec<Value> = log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let write = log.iter().find(|message| message["params"]["name"] == "write").unwrap();
    let cancelled = log.iter().find(|message| message["method"] == "notifications/cancelled");
    assert_eq!(cancelled.unwrap()["params"]["requestId"], write["id"]);

    let shown = lab.json(0, "show last");
    assert_eq!(shown["calls"], report["calls"]);
    let steps = shown["timeline"].as_array().unwrap().iter();
    let steps: Vec<_> =
        steps.map(|step| json!([step["type"], step["seq"], step["status"]])).collect();
    let expected = json!([
        ["server", null, null],
        ["call", 2, "ok"],
        ["sleep", null, null],
        ["call", 1, "unknown"],
        ["call", 3, "ok"],
        ["end", null, null],
    ]);
    assert_eq!(json!(steps), expected);
    assert!(lab.expect(0, "show last").stdout.contains("the strategy cancelled this call"));
    lab.expect(0, "replay last");
}

#[test]
fn the_c_header_declares_the_imports() {
    let lab = Lab::new();
    let mut clang = std::process::Command::new("clang");
    clang.current_dir(env!("CARGO_MANIFEST_DIR")).args(["--target=wasm32-wasi", "-O2", "-Wall"]);
    clang.args(["-Wextra", "-Werror", "-Iguest-sdk/c", "tests/guests/started.c", "-o"]);
    assert!(clang.arg(lab.path("c.wasm")).status().unwrap().success());
    assert_eq!(lab.json(0, "run c.wasm")["output"], json!({ "ok": 2 }));
}
