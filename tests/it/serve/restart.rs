//! A stdio server's suspended runs, after its process has ended.

use serde_json::{Value, json};

use super::lean::{parsed, run};
use super::wire::{Listening, NEWEST, Piped};
use super::{assert_says, effects, home_with_mock};
use crate::support::Home;

const FLAGS: [&str; 8] =
    ["--language", "rhai", "--mcp", "servers.json", "--ask", "m.write", "--allow", "m.echo"];

fn approve(home: &Home) {
    assert_eq!(home.strategy(&["approve", "last"]).code, Some(0));
}

fn resume(client: &mut Piped, handle: &Value) -> Value {
    parsed(client, "run_script", json!({ "resume": handle }))
}

#[test]
fn each_next_process_goes_on_with_a_run_under_its_narrowing() {
    let home = home_with_mock();
    let script = r#"tool("m.write", #{ n: 1 }); tool("m.write", #{ n: 2 });
        try_tool("m.echo", #{}).error.kind"#;
    let args = json!({ "script": script, "policy": { "tools": { "deny": ["m.echo"] } } });
    let first = parsed(&mut Piped::start(&home, &FLAGS), "run_script", args);
    assert_eq!(first["waiting"][0]["args"], json!({ "n": 1 }));
    let again = || resume(&mut Piped::start(&home, &FLAGS), &first["handle"]);

    assert_eq!((&again()["outcome"], effects(&home)), (&json!("suspended"), 0));
    approve(&home);
    assert_eq!((&again()["waiting"][0]["args"]["n"], effects(&home)), (&json!(2), 1));
    approve(&home);
    assert_eq!((&again()["output"], effects(&home)), (&json!("denied"), 2));
    assert_says(again(), "you have no result");
}

#[test]
fn nobody_else_can_go_on_with_it() {
    let home = home_with_mock();
    let mut owner = Piped::start(&home, &FLAGS);
    let handle = run(&mut owner, r#"tool("m.write", #{ n: 1 }).n"#)["handle"].take();
    let id = parsed(&mut owner, "get_run", json!({ "run": handle, "path": "/run_id" }));
    approve(&home);

    let mut twin = Piped::start(&home, &FLAGS);
    assert_says(resume(&mut twin, &handle), "another process of this server has the run");
    drop(owner);
    assert_says(resume(&mut twin, &id["value"]), "you have no result");
    assert_says(resume(&mut twin, &json!("1.AAAAAAAAAAAAAAAAAAAAAA")), "you have no result");
    let mut other = Piped::start(&home, &[&FLAGS[..], &["--allow", "m.sleep"]].concat());
    assert_says(resume(&mut other, &handle), "you have no result");
    let server = Listening::start(&home, &FLAGS);
    let remote = parsed(&mut server.connect(NEWEST), "run_script", json!({ "resume": handle }));
    assert_says(remote, "you have no result");
    assert_eq!(effects(&home), 0);

    assert_eq!(resume(&mut twin, &handle)["output"], 1);
}
