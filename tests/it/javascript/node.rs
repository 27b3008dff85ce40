//! The globals give Node's answers. Each script in `node/` runs there and here.

use std::process::Command;

use serde_json::{Value, json};

use super::{js, output, policy};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/javascript/node");

async fn expect_answers(script: &str, input: Value, expected: &str) {
    let expected: Vec<Value> = serde_json::from_str(expected).unwrap();
    let ours = output(js(script).input(input).policy(policy(&[("fuel", "none")]))).await;
    let ours = ours.as_array().unwrap();
    assert!(ours.len() == expected.len() && !ours.is_empty(), "{} answers", ours.len());
    let pairs = ours.iter().zip(&expected).filter(|(ours, nodes)| ours[1] != **nodes);
    let differences: Vec<_> = pairs.map(|(ours, nodes)| format!("{ours}, not {nodes}")).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

async fn expect_live_answers(file: &str) {
    let mut node = Command::new("node");
    let ran = node.current_dir(FOLDER).args(["answers.mjs", file]).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    let script = std::fs::read_to_string(format!("{FOLDER}/{file}")).unwrap();
    expect_answers(&script, Value::Null, str::from_utf8(&ran.stdout).unwrap()).await;
}

#[tokio::test]
async fn the_web_globals_give_nodes_answers() {
    expect_live_answers("web.js").await;
}

#[tokio::test]
async fn the_engines_short_cuts_give_nodes_answers() {
    expect_live_answers("engine.js").await;
}

/// These answers depend on Node's version of CLDR, so they are recorded, by
/// `node answers.mjs intl.js 2`. tests/outside/node-intl asks a live Node far more.
#[tokio::test]
async fn intl_gives_nodes_answers() {
    let (script, recorded) = (include_str!("node/intl.js"), include_str!("node/intl.json"));
    expect_answers(script, json!({ "rounds": 2 }), recorded).await;
}
