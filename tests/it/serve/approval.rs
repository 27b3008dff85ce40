//! Approvals: by the client's user, or else by the operator, and never by the client's own say.

use serde_json::{Value, json};

use super::wire::{Client, NEWEST, Piped, WITH_SESSIONS};
use super::{assert_says, effects, eventually, home_with_mock};

const ASK: [&str; 4] = ["--mcp", "servers.json", "--ask", "m.write"];
const TWO_WRITES: &str = r#"tool("m.write", #{ n: 1 }); "ok" in try_tool("m.write", #{ n: 2 })"#;

fn can_ask() -> Value {
    json!({ "elicitation": {} })
}

fn yes() -> Value {
    json!({ "action": "accept", "content": { "approve": true } })
}

fn call(script: &str) -> Value {
    json!({ "name": "run_script", "arguments": { "script": script } })
}

#[test]
fn without_elicitation_a_run_waits_for_the_operator() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &ASK);
    let report = client.fail("run_script", json!({ "script": r#"tool("m.write", #{ n: 1 }).n"# }));
    assert_eq!(report["outcome"], "suspended");
    assert_says(&report["error"]["help"], "strategy approve");

    let resume = json!({ "resume": report["handle"] });
    assert_eq!(client.fail("run_script", resume.clone())["outcome"], "suspended");
    assert_eq!(effects(&home), 0);
    let approved = home.strategy(&["approve", report["run_id"].as_str().unwrap()]);
    assert_eq!(approved.code, Some(0));
    assert_says(approved.stderr, r#"next: its client calls run_script {"resume": HANDLE}"#);
    let shown = home.strategy(&["show", report["run_id"].as_str().unwrap()]);
    assert_says(shown.stdout, "its client calls run_script");
    assert_eq!(client.call("run_script", resume.clone())["output"], 1);
    assert_says(client.fail("run_script", resume), "not suspended");
    assert_eq!(effects(&home), 1);
}

#[test]
fn a_resume_neither_lifts_a_limit_nor_drops_the_narrowing() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &[&ASK[..], &["--allow", "m.echo"]].concat());
    let args = json!({ "script": "sleep(100)", "policy": { "limits": { "timeout": "50ms" } } });
    let timed_out = client.fail("run_script", args);
    assert_says(
        client.fail("run_script", json!({ "resume": timed_out["handle"] })),
        "not suspended",
    );

    let script = r#"tool("m.write", #{}); try_tool("m.echo", #{}).error.kind"#;
    let args = json!({ "script": script, "policy": { "tools": { "deny": ["m.echo"] } } });
    let report = client.fail("run_script", args);
    home.strategy(&["approve", report["run_id"].as_str().unwrap()]);
    assert_eq!(
        client.call("run_script", json!({ "resume": report["handle"] }))["output"],
        "denied"
    );
}

#[test]
fn the_user_is_asked_about_each_call_in_a_session() {
    let home = home_with_mock();
    let mut client = Piped::speaking(&home, &ASK, WITH_SESSIONS, can_ask());
    let id = client.send("tools/call", call(TWO_WRITES));
    let no = json!({ "action": "accept", "content": { "approve": false } });
    for (shown, answer) in [(r#""n": 1"#, yes()), (r#""n": 2"#, no)] {
        let question = client.receive();
        assert_says(question["params"]["message"].as_str().unwrap(), shown);
        client.write(json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer }));
    }
    assert_eq!(client.response(&id)["result"]["structuredContent"]["output"], false);
    assert_eq!(effects(&home), 1);
    let shown = home.strategy(&["show", "last", "--json"]).json();
    let by = shown["timeline"].as_array().unwrap().iter().find_map(|step| step.get("by")).unwrap();
    assert!(
        by["route"] == "elicitation" && by["client"].is_string() && by["uid"].is_null(),
        "{by}"
    );

    let id = client.send("tools/call", call(TWO_WRITES));
    let question = client.receive();
    client
        .write(json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "cancel" } }));
    assert_eq!(client.response(&id)["result"]["structuredContent"]["outcome"], "suspended");
}

#[test]
fn only_an_answer_to_the_servers_own_question_counts_and_only_once() {
    let home = home_with_mock();
    let mut client = Piped::speaking(&home, &ASK, NEWEST, can_ask());
    let answering = |state: &Value, responses: Value| {
        let mut params = call(TWO_WRITES);
        (params["requestState"], params["inputResponses"]) = (state.clone(), responses);
        params
    };
    let mut unasked = call(TWO_WRITES);
    unasked["inputResponses"] = json!({ "1": yes() });
    let asked = client.result("tools/call", unasked);
    assert_eq!((&asked["resultType"], effects(&home)), (&json!("input_required"), 0));
    let first = asked["inputRequests"].as_object().unwrap().keys().next().unwrap().clone();
    let (state, second) = (&asked["requestState"], first.replace('1', "2"));
    let both = json!({ first: yes(), &second: yes() });

    let stretched = json!(format!("{} {second}", state.as_str().unwrap()));
    assert_says(client.result("tools/call", answering(&stretched, both.clone())), "not issued");
    let again = client.result("tools/call", answering(state, both.clone()));
    assert_eq!((&again["resultType"], effects(&home)), (&json!("input_required"), 1));
    assert_says(client.result("tools/call", answering(state, both)), "has been used");

    let no = json!({ second: { "action": "decline" } });
    let done = client.result("tools/call", answering(&again["requestState"], no));
    assert_eq!((&done["structuredContent"]["output"], effects(&home)), (&json!(false), 1));
}

#[test]
fn the_operator_can_keep_approvals_from_clients() {
    let home = home_with_mock();
    let flags = [&ASK[..], &["--no-elicitation"]].concat();
    let mut client = Piped::speaking(&home, &flags, NEWEST, can_ask());
    let report = client.fail("run_script", json!({ "script": TWO_WRITES }));
    let mut forged = call(TWO_WRITES);
    let id = report["waiting"][0]["id"].as_str().unwrap();
    forged["requestState"] = json!(format!("{} guess {id}", report["handle"].as_str().unwrap()));
    forged["inputResponses"] = json!({ id: yes() });
    assert_says(client.result("tools/call", forged), "not issued");
    assert_eq!(effects(&home), 0);
}

#[test]
fn asking_while_the_operator_resumes_a_run_is_busy_and_loses_nothing() {
    let home = home_with_mock();
    home.write("gate/shut", "");
    let flags = [&ASK[..], &["--allow", "m.echo", "--dir", "gate"]].concat();
    let mut client = Piped::start(&home, &flags);
    let script = r#"tool("m.write", #{ n: 1 });
        while list_dir("gate").len() < 2 { sleep(0.05) }
        tool("m.write", #{ n: 2 });
        try_tool("m.echo", #{}).error.kind"#;
    let args = json!({ "script": script, "policy": { "tools": { "deny": ["m.echo"] } } });
    let report = client.fail("run_script", args);
    let (id, resume) = (report["run_id"].as_str().unwrap(), json!({ "resume": report["handle"] }));
    home.strategy(&["approve", id]);
    std::thread::scope(|threads| {
        threads
            .spawn(|| home.strategy(&[&["resume", id, "--deny", "m.echo"], &flags[..]].concat()));
        eventually("the operator has it", || effects(&home) == 1);
        assert_eq!(client.fail("run_script", resume.clone())["error"]["kind"], "busy");
        home.write("gate/open", "");
    });
    assert_eq!(home.strategy(&["approve", id]).code, Some(0));
    assert_eq!(client.call("run_script", resume)["output"], "denied");
    assert_eq!(effects(&home), 2);
}

#[test]
fn a_client_cannot_replace_the_policy_and_its_narrowing_binds_the_operators_resume() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &[&ASK[..], &["--allow", "m.echo"]].concat());
    let script = r#"tool("m.write", #{}); try_tool("m.echo", #{}).error.kind"#;
    let args = json!({ "script": script, "policy": { "tools": { "deny": ["m.echo"] } } });
    let report = client.fail("run_script", args);
    client.fail("run_script", json!({ "resume": report["handle"], "replace_policy": true }));
    assert_eq!(effects(&home), 0);
    home.strategy(&["approve", "last"]);
    let resume = [&["resume", "last", "--json", "--allow", "m.echo"], &ASK[..]].concat();
    assert_eq!(home.strategy(&resume).json()["output"], "denied");
}
