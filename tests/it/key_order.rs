//! The order of an object's keys reaches the guest and comes back, and decides nothing on the way.

use serde_json::{Value, json};
use strategy_runtime::{Policy, Strategy, Tool, Tools};

use crate::audit::{Lab, MOCK};
use crate::support::{dispatching, runtime, wat};

const UNSORTED: &str = r#"{"z":1,"a":{"y":18446744073709551615,"b":-9223372036854775808}}"#;
const SORTED: &str = r#"{"a":{"b":-9223372036854775808,"y":18446744073709551615},"z":1}"#;

fn request(tool: &str, args: &str) -> String {
    format!(r#"{{"tool":"{tool}","args":{args}}}"#)
}

/// A module that sends each request in turn, and outputs the last reply.
fn calling(requests: &[String]) -> String {
    let (mut body, mut at) = (String::new(), 0);
    for length in requests.iter().map(String::len) {
        body += &format!("(local.set $n (call $dispatch (i32.const {at}) (i32.const {length})))");
        at += length;
    }
    let ending = "(call $reply (i32.const 0)) (call $output (i32.const 0) (local.get $n))";
    wat(&requests.concat(), &(body + ending))
}

#[test]
fn it_survives_a_server_and_is_printed() {
    let lab = Lab::new();
    lab.write("a.wat", calling(&[request("m.echo", UNSORTED)]));
    assert!(lab.expect(0, &format!("run a.wat {MOCK}")).stdout.contains(UNSORTED));
    for command in ["show", "replay"] {
        let output = lab.json(0, &format!("{command} last"))["output"].to_string();
        assert!(output.contains(UNSORTED), "{output}");
    }
}

#[test]
fn an_input_keeps_it_from_a_flag_and_from_toml() {
    let lab = Lab::new();
    lab.write("policy.toml", "input = { z = 1, a = 2 }");
    for flags in ["--policy policy.toml", r#"--input {"z":1,"a":2}"#] {
        let report = lab.run(0, "1", flags);
        let journal = std::fs::read_to_string(report["journal"].as_str().unwrap()).unwrap();
        assert!(journal.contains(r#""input":{"z":1,"a":2}"#), "{journal}");
    }
}

#[tokio::test]
async fn a_record_answers_and_matches_the_same_call_in_another_order() {
    let tools = Tools::new().with(Tool::new("db.put", |args: Value| async { Ok(args) }));
    let (first, second) =
        [UNSORTED, SORTED].map(|args| dispatching(&request("db.put", args))).into();
    let run = |strategy: &Strategy, tools| {
        runtime().run(strategy).tools(tools).policy(Policy::new().allow("db.*"))
    };
    let recorded = run(&first, tools).await.unwrap();
    assert_eq!(recorded.output["ok"].to_string(), UNSORTED);

    let again = run(&second, Tools::from_record(recorded.record()).unwrap()).await.unwrap();
    assert_eq!(again.output["ok"].to_string(), UNSORTED);
    assert_eq!(runtime().replay(recorded.record()).with(&second).await.unwrap().divergence, None);
}

#[tokio::test]
async fn a_fault_does_the_same_damage_in_either_order() {
    for fault in ["schema_drift:mode=retype,field=a", "poisoned_response", "schema_drift"] {
        let mut outputs = Vec::new();
        for args in [UNSORTED, SORTED] {
            let run = runtime().run(&dispatching(&request("echo", args))).seed(7);
            let report = run.inject(fault.parse().unwrap()).await.unwrap();
            assert_eq!(report.faults.len(), 1, "{fault}");
            outputs.push(report.output);
        }
        assert_eq!(outputs[0], outputs[1], "{fault}");
    }
}

#[test]
fn a_repeated_call_is_found_in_another_order() {
    let lab = Lab::new();
    let orders = [r#"{"a":1,"b":2,"c":3}"#, r#"{"b":2,"c":3,"a":1}"#, r#"{"c":3,"a":1,"b":2}"#];
    lab.write("a.wat", calling(&orders.map(|args| request("echo", args))));
    lab.expect(0, "run a.wat");
    assert_eq!(lab.json(0, "show last")["waste"][0]["kind"], json!("repeated_call"));
}
