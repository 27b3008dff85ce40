//! A client's scripts, in every language of the table.

use serde_json::json;

use super::assert_says;
use super::wire::{Client, Piped};
use crate::support::Home;
use crate::support::languages::languages;

#[test]
fn a_client_runs_tests_and_repairs_a_script_in_each_language() {
    let home = Home::new();
    for language in languages() {
        home.write(&format!("space/{}", language.file("same")), language.source("input"));
    }
    let mut client = Piped::start(&home, &["--workspace", "space", "--toolsets", "all"]);
    for language in languages() {
        let (id, file) = (language.id, language.file("same"));
        let primer = client.call("describe_tools", json!({ "language": id }))["primer"].take();
        assert_eq!(primer, home.strategy(&["primer", id]).stdout);

        assert_says(&client.call("list_strategies", json!({}))["files"], &file);
        assert_eq!(client.call("run_strategy", json!({ "file": file, "input": 4 }))["output"], 4);

        let throws = json!({ "script": language.source("throws"), "language": id, "save_as": id });
        assert_eq!(client.fail("run_script", throws)["error"]["line"], 3, "{id}");
        let repair = json!({ "name": "repair_strategy", "arguments": { "run": id } });
        let prompt = client.result("prompts/get", repair)["messages"][0]["content"]["text"].take();
        assert_says(prompt.as_str().unwrap(), &format!("```{id}\n"));
        assert_says(prompt.as_str().unwrap(), primer.as_str().unwrap());

        let campaign = json!({
            "script": r#"tool("echo", 1)"#,
            "check": language.source("throws"),
            "language": id,
            "trials": 2,
        });
        assert_says(client.fail("run_chaos", campaign), "boom");
    }
    assert_says(client.fail("run_script", json!({ "script": "1", "language": "cobol" })), "rhai");
}

#[test]
fn the_operators_libraries_outlast_a_clients_policy() {
    let home = Home::new();
    home.write("lib/name", "kept");
    let mut client = Piped::start(&home, &["--lib", "lib"]);
    let script = r#"read_file("/.lib/0/name")"#;
    let narrowed = json!({ "script": script, "policy": { "mode": "plan" } });
    assert_eq!(client.call("run_script", narrowed)["output"], "kept");
    let widened = json!({ "script": script, "policy": { "lib": ["."] } });
    assert_says(client.fail("run_script", widened), "no such key");
}

#[test]
fn a_servers_own_script_is_no_strategy_of_the_workspace() {
    let home = Home::new();
    let script = home.write("space/server.py", "KEY = 'secret'");
    let server = json!({ "command": "python3", "args": [script] });
    home.write("servers.json", json!({ "mcpServers": { "s": server } }).to_string());
    let mut client = Piped::start(&home, &["--workspace", "space", "--mcp", "servers.json"]);
    assert_says(client.fail("run_strategy", json!({ "file": "server.py" })), "not a strategy file");
}
