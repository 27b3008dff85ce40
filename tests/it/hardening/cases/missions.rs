//! Mission files: a wrong one is refused with its place, and a pointer measures just the number that
//! it points to. A damaged file is only parsed, since it could name any model.

use std::future::ready;

use serde_json::{Value, json};
use strategy_runtime::mission::{self, Spec, Verdict};
use strategy_runtime::{Store, Tool, Tools, bindings};
use tempfile::TempDir;

use super::Dice;
use super::documents::{Damage, Syntax, assert_placed, garbled, pointer_step, toml, written};
use super::scripts::OnPanic;
use super::world::{policy, wait};
use crate::support::runtime;

const WORDS: &[&str] = &[
    "/", "~", "~1", "$.", "[0]", "*", "none", "1e30", "ms", "==", "pointer", "metric", "tool",
    "window", "script", "strategy", "language", "policy", "budget", "event", "fast", "headers",
];
const KEYS: &[&str] = &["a", "0", "", "/", "~", "~1", "é", "\"", "<b>", "metrics", "ok"];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    if dice.one_in(8) { check_pointer(dice) } else { check_file(dice) }
}

fn check_file(dice: &mut Dice<'_>) -> &'static str {
    let sound = serde_json::from_str(include_str!("seeds/mission.json")).unwrap();
    let (text, damage) = written(dice, sound, Syntax::Toml, WORDS);
    let _text = OnPanic(&text);
    let Err(error) = Spec::from_toml(&text, None) else { return "read" };
    assert!(damage != Damage::None, "{error}");
    assert_placed(&error, &text);
    "refused"
}

fn check_pointer(dice: &mut Dice<'_>) -> &'static str {
    let (mut reply, mut verdict) = dice.pick(&[
        (json!(250), Verdict::Met),
        (json!("-2.5e1"), Verdict::Met),
        (json!(250.5), Verdict::Unmet),
        (json!(u64::MAX), Verdict::Unmet),
        (json!("1e999"), Verdict::Inconclusive),
        (json!([1]), Verdict::Inconclusive),
    ]);
    let mut pointer = String::new();
    for key in dice.several(4, |dice| dice.pick(KEYS)) {
        pointer.insert_str(0, &pointer_step(key));
        reply = if key == "0" && dice.one_in(2) { json!([reply]) } else { json!({ key: reply }) };
    }
    let is_garbled = dice.one_in(3);
    if is_garbled {
        let found = reply.pointer(&pointer);
        pointer = garbled(dice, &pointer, KEYS);
        match reply.pointer(&pointer) {
            same if same == found => {}
            Some(Value::Number(_)) => verdict = Verdict::Met,
            _ => verdict = Verdict::Inconclusive,
        }
    }
    let criterion = json!({
        "id": "fast", "kind": "metric_threshold", "tool": "shop.get", "pointer": pointer,
        "op": "<=", "target": 250,
    });
    let file = json!({
        "objective": "Measure", "script": "tool(\"shop.get\");", "criteria": [criterion],
        "budget": { "attempts": 1 },
    });
    let text = format!("# {reply}\n{}", toml(&file, &[]));
    let _text = OnPanic(&text);
    let spec = match Spec::from_toml(&text, None) {
        Ok(spec) => spec,
        Err(error) => {
            assert!(is_garbled, "{error}");
            assert_placed(&error, &text);
            return "refused";
        }
    };
    let folder = TempDir::new().unwrap();
    let runtime = bindings::with_store(runtime(), Store::new(folder.path()));
    let tools = Tools::new().with(Tool::with_call("shop.get", move |_| ready(Ok(reply.clone()))));
    let status = wait(mission::start(&runtime, &spec).tools(tools).policy(policy(&[]))).unwrap();
    assert_eq!(status.criteria[0].verdict, verdict, "{status:?}");
    assert!(!status.to_html().contains("/<b>"));
    "measured"
}
