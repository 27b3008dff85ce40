//! `strategy export --format aios`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Lab, MOCK};

/// Exports the last run, and holds the artifact to the specification's rules for its graph.
fn export(lab: &Lab, flags: &str) -> Value {
    let artifact = lab.expect(0, &format!("export last --format aios {flags}")).json();
    let list = |name: &str| artifact[name].as_array().unwrap().iter();
    let mut kinds = BTreeMap::from([(artifact["id"].to_string(), json!("run"))]);
    let lists = [("requests", "request"), ("steps", "step"), ("occurrences", ""), ("evidence", "")];
    for (name, kind) in lists {
        for object in list(name) {
            let kind = object.get("type").cloned().unwrap_or(kind.into());
            assert_eq!(kinds.insert(object["id"].to_string(), kind), None, "{object}");
        }
    }
    for end in list("relationships").flat_map(|link| [&link["source"], &link["target"]]) {
        assert_eq!(kinds[&end["id"].to_string()], end["type"]);
    }
    for event in list("events") {
        assert_eq!(kinds[&event["object_id"].to_string()], event["object_type"]);
    }
    for (name, link, end) in [
        ("steps", "contains", "target"),
        ("occurrences", "observed-in", "source"),
        ("evidence", "signals-on", "source"),
    ] {
        for object in list(name) {
            let is_its = |it: &&Value| it["type"] == link && it[end]["id"] == object["id"];
            assert_eq!(list("relationships").filter(is_its).count(), 1, "{object}");
        }
    }
    artifact
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn a_run_has_its_calls_and_faults_and_its_content_only_on_request() {
    let lab = Lab::new();
    let script = r#"try_tool("m.write", #{ note: input }); try_tool("nope", input);
        try { read_file(`/${input}`); } catch (e) {} tool("m.echo", #{ note: input })"#;
    lab.run(0, script, &format!(r#"{MOCK} --input "private" --inject lost_reply:tool=m.write"#));

    let bare = export(&lab, "");
    assert!(!bare.to_string().contains("private"), "{bare}");
    assert_eq!(
        (&bare["spec_version"], &bare["status"]),
        (&json!("0.4-draft"), &json!("completed"))
    );
    assert_eq!(column(&bare["occurrences"], "name"), json!(["m.write", "nope", "m.echo"]));
    assert_eq!(column(&bare["occurrences"], "status"), json!(["unknown", "denied", "completed"]));
    assert_eq!(column(&bare["evidence"], "name"), json!(["lost_reply"]));
    let mut links = bare["relationships"].as_array().unwrap().iter();
    let struck = links.find(|link| link["type"] == "signals-on").unwrap();
    assert_eq!(struck["target"]["id"], bare["occurrences"][0]["id"]);

    let whole = export(&lab, "--content");
    let (echo, note) = (&whole["occurrences"][2]["attributes"], json!({ "note": "private" }));
    assert_eq!((&echo["arguments"], &echo["result"]), (&note, &note));
    assert_eq!(whole["requests"][0]["attributes"]["output"], note);
    assert!(lab.expect(2, "export last --content").stderr.contains("--format aios"));
}

#[test]
fn a_run_that_waits_has_no_end_and_once_resumed_has_its_call_once() {
    let lab = Lab::new();
    let flags = format!("{MOCK} --ask m.write");
    lab.run(4, r#"tool("m.write", #{}); throw "private""#, &flags);
    let waiting = export(&lab, "");
    assert_eq!((&waiting["status"], waiting.get("ended_at")), (&json!("running"), None));
    assert_eq!(column(&waiting["occurrences"], "status"), json!(["pending"]));

    lab.expect(0, "approve last");
    let resumed = Timestamp::now();
    lab.expect(1, &format!("resume last {flags}"));
    let failed = export(&lab, "");
    assert_eq!(column(&failed["occurrences"], "status"), json!(["completed"]));
    assert_eq!(failed["status"], "failed");
    assert!(time(&failed["ended_at"]) >= resumed && !failed.to_string().contains("private"));
}
