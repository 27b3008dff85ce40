//! `run_script` with `repl`.

use serde_json::{Value, json};

use super::lean::parsed;
use super::wire::{Client, Listening, NEWEST, Piped, WITH_SESSIONS};
use super::{assert_says, effects, home_with_mock};
use crate::support::Home;

const FLAGS: [&str; 6] = ["--language", "python", "--mcp", "servers.json", "--ask", "m.write"];

fn cell(client: &mut impl Client, repl: &str, script: &str) -> Value {
    parsed(client, "run_script", json!({ "script": script, "repl": repl }))
}

#[test]
fn cells_run_in_the_order_sent_and_each_name_is_a_repl_of_its_own() {
    let home = Home::new();
    let mut client = Piped::start(&home, &[]);
    let args = |repl, script| json!({ "script": script, "repl": repl, "language": "javascript" });
    let slow = "await new Promise((it) => setTimeout(it, 50)); const seen = [1]";
    for script in [slow, "seen.push(2)", "seen.push(3)"] {
        client.send("tools/call", json!({ "name": "run_script", "arguments": args("a", script) }));
    }
    let last = client.call("run_script", args("a", "seen"));
    assert_eq!((&last["output"], &last["cell"]), (&json!([1, 2, 3]), &json!(4)));
    assert_says(client.fail("run_script", args("b", "seen")), "seen is not defined");
    assert_says(client.fail("run_script", args("../a", "1")), "cannot name a REPL");
    assert_says(client.fail("run_script", json!({ "script": "1", "repl": "c" })), "cannot be Rhai");
}

#[test]
fn a_caller_reaches_no_other_callers_repl_nor_the_operators() {
    let home = Home::new();
    home.write("a.py", "secret = 1");
    assert_eq!(home.strategy(&["run", "a.py", "--repl", "work"]).code, Some(0));
    let server = Listening::start(&home, &FLAGS[..2]);
    let mut owner = server.connect(WITH_SESSIONS);
    assert_says(cell(&mut owner, "work", "secret"), "NameError");
    cell(&mut owner, "work", "secret = 2");
    let stored = std::fs::read_dir(home.store().path().join("repls")).unwrap();
    for name in stored.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        for version in [WITH_SESSIONS, NEWEST] {
            let guess = cell(&mut server.connect(version), &name, "secret").to_string();
            assert!(guess.contains("NameError") || guess.contains("cannot name"), "{guess}");
        }
    }
    assert_eq!(cell(&mut owner, "work", "secret")["output"], 2);

    let first = cell(&mut server.connect(NEWEST), "work", "n = 3");
    assert_says(&first, "pass this result's `session`");
    let next = json!({ "script": "n", "repl": "work", "session": first["session"] });
    assert_eq!(parsed(&mut server.connect(NEWEST), "run_script", next)["output"], 3);
}

#[test]
fn the_next_process_finds_a_repl_by_its_lasting_name_or_by_its_suspended_cell() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &FLAGS);
    let lasting = cell(&mut client, "work", "n = 40")["repl"].as_str().unwrap().to_owned();
    let waiting = cell(&mut client, "work", "n += tool('m.write', n=2)['n']");
    assert_eq!((&waiting["outcome"], &waiting["repl"]), (&json!("suspended"), &Value::Null));
    drop(client);

    assert_eq!(home.strategy(&["approve", "last"]).code, Some(0));
    let mut client = Piped::start(&home, &FLAGS);
    assert_says(cell(&mut client, "work", "n"), "NameError");
    parsed(&mut client, "run_script", json!({ "resume": waiting["handle"] }));
    assert_eq!((&cell(&mut client, "work", "n")["output"], effects(&home)), (&json!(42), 1));

    let mut client = Piped::start(&home, &FLAGS);
    assert_says(cell(&mut client, "work", "n"), "NameError");
    assert_says(cell(&mut client, "work@AAAAAAAAAAAAAAAAAAAAAA", "n"), "no longer kept");
    assert_eq!(cell(&mut client, &lasting, "n")["output"], 42);
    assert_eq!((&cell(&mut client, "work", "n")["output"], effects(&home)), (&json!(42), 1));
    assert_says(cell(&mut Piped::start(&home, &FLAGS[..2]), &lasting, "n"), "NameError");
}

#[test]
fn a_resumed_cell_still_says_that_its_repl_was_lost() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &FLAGS);
    let waiting = cell(&mut client, "work@AAAAAAAAAAAAAAAAAAAAAA", "tool('m.write', n=2)");
    assert_eq!(home.strategy(&["approve", "last"]).code, Some(0));
    let resumed = parsed(&mut client, "run_script", json!({ "resume": waiting["handle"] }));
    assert_says(&resumed["warnings"], "no longer kept");
}

#[test]
fn a_repl_that_outgrows_the_store_is_ended_and_its_caller_is_told() {
    let home = Home::new();
    let flags = ["--language", "python", "--max-store", "512KiB", "--max-running", "1"];
    let mut client = Piped::start(&home, &flags);
    let mut results = (0..30).map(|_| cell(&mut client, "work", "'x' * 50000"));
    let told = results.find(|result| {
        assert!(result["output"].is_string(), "{result}");
        result.get("warnings").is_some()
    });
    assert_says(&told.unwrap()["warnings"], "no longer kept");
}
