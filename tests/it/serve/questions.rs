//! An upstream server's questions, which go to the user of the client whose script caused them.

use serde_json::{Value, json};

use super::assert_says;
use super::wire::{Client, NEWEST, Piped, WITH_SESSIONS};
use crate::support::{Home, servers};

const FLAGS: [&str; 4] = ["--mcp", "servers.json", "--allow", "s.*"];
const SCRIPT: &str = r#"[1, 2].map(|n| parse_json(tool("s.order").result))"#;

fn home() -> Home {
    let home = Home::new();
    let script = servers::mock_script().with_file_name("asking.py");
    let entry =
        json!({ "command": servers::installed("python/bin/python"), "args": [script, "stdio"] });
    home.write("servers.json", json!({ "mcpServers": { "s": entry } }).to_string());
    home
}

fn answers() -> [Value; 2] {
    [json!({ "action": "accept", "content": { "count": 2 } }), json!({ "action": "decline" })]
}

fn assert_answered(home: &Home, result: &Value) {
    let accepted = json!({ "action": "accept", "content": { "count": 2, "colour": "red" } });
    let declined = json!({ "action": "decline", "content": null });
    assert_eq!(result["structuredContent"]["output"], json!([accepted, declined]), "{result}");
    let shown = home.strategy(&["show", "last", "--json"]).json();
    let step = shown["timeline"].as_array().unwrap().iter().find(|step| step["type"] == "decision");
    assert_eq!(step.unwrap()["by"]["route"], "elicitation");
    assert_says(home.strategy(&["show", "last"]).stdout, "s asked: How many? → accept");
}

#[test]
fn a_client_with_a_session_is_sent_the_question() {
    let home = home();
    let mut client = Piped::speaking(&home, &FLAGS, WITH_SESSIONS, json!({ "elicitation": {} }));
    let id = client.send_script(SCRIPT);
    for answer in answers() {
        let question = client.receive();
        assert_eq!(question["params"]["message"], "The server s asks:\nHow many?", "{question}");
        client.write(json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer }));
    }
    assert_answered(&home, &client.response(&id)["result"]);
}

#[test]
fn under_the_newest_protocol_the_question_is_the_reply_and_its_state_counts_once() {
    let home = home();
    let mut client = Piped::speaking(&home, &FLAGS, NEWEST, json!({ "elicitation": {} }));
    let mut call = json!({ "name": "run_script", "arguments": { "script": SCRIPT } });
    let mut result = client.result("tools/call", call.clone());
    for answer in answers() {
        assert_says(&result["inputRequests"]["question"]["params"]["message"], "How many?");
        call["requestState"] = result["requestState"].take();
        call["inputResponses"] = json!({ "question": answer });
        result = client.result("tools/call", call.clone());
    }
    assert_answered(&home, &result);
    assert_says(client.result("tools/call", call), "has been used");
}

#[test]
fn a_client_is_not_asked_unless_it_and_the_operator_allow_it() {
    let without = [&FLAGS[..], &["--no-elicitation"]].concat();
    for (flags, offered) in [(&FLAGS[..], json!({})), (&without[..], json!({ "elicitation": {} }))]
    {
        let home = home();
        let mut client = Piped::speaking(&home, flags, WITH_SESSIONS, offered);
        let id = client.send_script(SCRIPT);
        let reply = client.receive();
        assert_eq!((&reply["id"], &reply["result"]["isError"]), (&id, &json!(true)), "{reply}");
    }
}
