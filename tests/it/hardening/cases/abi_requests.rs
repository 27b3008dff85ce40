//! Any bytes as a request: each gets one reply of the stated shape, and only a sound one is sent.

use serde_json::Value;
use serde_json::value::RawValue;
use strategy_runtime::Outcome;

use super::Dice;
use super::relay::relay;
use super::world::{Shop, assert_sound, policy, wait};
use crate::support::runtime;

const TOOLS: &[&str] =
    &["echo", "shop.put", "shop.get", "vault.open", "shop.none", "report.metric", "report.event"];
const SCALARS: &[&str] = &[
    "null",
    "true",
    "0.1",
    "-0.0",
    "1e308",
    "5e-324",
    "18446744073709551615",
    "-9223372036854775808",
    r#""""#,
    r#""\u0000\"\\\ud83d\ude00[""#,
];
const WORDS: &[&str] = &[
    "[",
    "]",
    "{",
    "}",
    ",",
    "\"",
    "\\",
    "\n",
    "\\ud800",
    "1e999",
    "18446744073709551617",
    r#""tool":"vault.open","#,
    r#""raw":true,"#,
    r#""args":1,"#,
];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let mut message = match dice.one_in(2) {
        true => format!("[{}]", dice.several(5, request).join(" ,")),
        false => request(dice),
    }
    .into_bytes();
    let garbled = dice.one_in(2);
    if garbled {
        dice.garble(&mut message, WORDS);
    }
    let (shop, shown) = (Shop::default(), String::from_utf8_lossy(&message));
    let report = wait(relay(&message).tools(shop.tools()).policy(policy(&[]))).unwrap();
    assert_eq!(report.outcome, Outcome::Ok, "{shown}: {:?}", report.error);
    assert_sound(runtime(), &report);

    let reply: Value = serde_json::from_str(&report.stdout).unwrap();
    let (requests, replies) = match serde_json::from_slice::<Vec<&RawValue>>(&message) {
        Ok(batch) => (
            batch.iter().map(|one| one.get().as_bytes()).collect(),
            reply.as_array().unwrap().clone(),
        ),
        Err(_) => (vec![&*message], vec![reply]),
    };
    assert_eq!([replies.len(), report.calls.len()], [requests.len(); 2], "{shown}");
    let mut writes = Vec::new();
    for (seq, (request, reply)) in (1..).zip(requests.into_iter().zip(&replies)) {
        assert_eq!(reply.as_object().unwrap().len(), 1, "{reply}");
        let request: Value = serde_json::from_slice(request).unwrap_or_default();
        let args = request.get("args").cloned().unwrap_or_else(|| serde_json::json!({}));
        match (reply.get("ok"), request["tool"].as_str()) {
            (Some(value), Some("echo")) => assert_eq!(*value, args, "{shown}"),
            (Some(_), Some("shop.put")) => writes.push((seq, args)),
            (Some(_), tool) => assert!(TOOLS.contains(&tool.unwrap()), "{shown}"),
            (None, tool) => {
                let error = &reply["error"];
                assert!(error["kind"].is_string() && error["message"].is_string(), "{reply}");
                let sound = !garbled && depth(&args) <= 100;
                assert!(!sound || !matches!(tool, Some("echo" | "shop.put")), "{shown}: {reply}");
            }
        }
    }
    assert!(writes.iter().all(|(_, args)| depth(args) <= 100), "{shown}");
    assert_eq!(shop.writes(), writes, "{shown}");
    if replies.iter().any(|reply| reply.get("ok").is_some()) { "answered" } else { "refused" }
}

fn request(dice: &mut Dice<'_>) -> String {
    let (tool, nesting) = (dice.pick(TOOLS), dice.pick(&[0, 0, 0, 0, 0, 97, 100]));
    let args = format!("{}{}{}", "[".repeat(nesting), value(dice, 3), "]".repeat(nesting));
    format!(r#"{{"tool":"{tool}", "args":{args}}}"#)
}

fn value(dice: &mut Dice<'_>, levels: usize) -> String {
    let field = |dice: &mut Dice<'_>| {
        format!(r#""{}":{}"#, dice.pick(&["name", "value", "data", ""]), value(dice, levels - 1))
    };
    match dice.up_to(3) {
        1 if levels > 0 => format!("{{{}}}", dice.several(3, field).join(",")),
        2 if levels > 0 => format!("[{}]", dice.several(3, |d| value(d, levels - 1)).join(",")),
        3 => Value::from(dice.any::<f64>()).to_string(),
        _ => dice.pick(SCALARS).into(),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
