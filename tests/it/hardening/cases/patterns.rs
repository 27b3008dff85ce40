//! Tool patterns, as the gate applies them, against a matcher that is plainly right.

use std::future::ready;

use serde_json::{Value, json};
use strategy_runtime::{Decision, Policy, Tools};

use super::Dice;
use super::relay::relay;
use super::world::wait;

const LETTERS: &[&str] = &["a", "b", "a", "ab", ".", "é", "?", "\\", "A", "*"];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let names: Vec<_> = (0..4).map(|_| dice.words(6, LETTERS)).collect();
    // A name with parts changed, so that near misses are common.
    let pattern = |dice: &mut Dice<'_>| -> String {
        let change = |dice: &mut Dice<'_>, letter: char| match dice.up_to(7) {
            0..4 => letter.to_string(),
            4 | 5 => "*".into(),
            6 => format!("*{letter}"),
            _ => dice.words(2, LETTERS),
        };
        dice.pick(&names).chars().map(|letter| change(dice, letter)).collect()
    };
    let [allow, ask, deny] = [3, 1, 1].map(|most| dice.several(most, pattern));
    let policy = allow.iter().fold(Policy::new(), |policy, one| policy.allow(one));
    let policy = ask.iter().fold(policy, |policy, one| policy.ask(one));
    let policy = deny.iter().fold(policy, |policy, one| policy.deny(one));

    let batch: Value = names.iter().map(|name| json!({ "tool": name })).collect();
    let run = relay(batch.to_string().as_bytes()).policy(policy);
    let run = run.tools(Tools::new().fallback(|_| ready(Ok("sent".into()))));
    let report = wait(run.approver(|_| ready(Decision::Reject("was asked".into())))).unwrap();
    let replies: Vec<Value> = serde_json::from_str(&report.stdout).unwrap();
    assert_eq!(replies.len(), names.len());
    for (name, reply) in names.iter().zip(&replies) {
        let listed = |list: &[String]| list.iter().any(|pattern| matches(pattern, name));
        let (asked, sent) = (reply.to_string().contains("was asked"), reply["ok"] == "sent");
        let expected = match [&deny, &ask, &allow].map(|list| listed(list)) {
            [false, true, _] => (true, false),
            [false, false, true] => (false, true),
            _ => (false, false),
        };
        assert_eq!((asked, sent), expected, "{name:?}: {allow:?} {ask:?} {deny:?}");
        assert!(sent || reply["error"]["kind"] == "denied", "{reply}");
    }
    if report.stdout.contains(r#""ok""#) { "some sent" } else { "none sent" }
}

fn matches(pattern: &str, name: &str) -> bool {
    let name: Vec<_> = name.chars().collect();
    // Whether the pattern so far matches the first `n` characters, for each `n`.
    let mut row: Vec<_> = (0..=name.len()).map(|n| n == 0).collect();
    for wanted in pattern.chars() {
        let fits = |n: usize| match wanted {
            '*' => row[..=n].contains(&true),
            _ => n > 0 && row[n - 1] && name[n - 1] == wanted,
        };
        row = (0..=name.len()).map(fits).collect();
    }
    row[name.len()]
}
