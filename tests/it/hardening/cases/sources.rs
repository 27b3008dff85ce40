//! Garbled Python, JavaScript and TypeScript: `check` gives findings, and a run ends in an outcome of
//! the script's own, which replays.

use std::future::ready;

use serde_json::json;
use strategy_runtime::{Outcome, Tool, bindings};

use super::Dice;
use super::documents::garbled;
use super::scripts::OnPanic;
use super::world::{Shop, gist, policy, wait};
use crate::support::runtime;

const SCRIPTS: [(&str, &str); 3] = [
    ("javascript", include_str!("seeds/javascript.txt")),
    ("typescript", include_str!("seeds/typescript.txt")),
    ("python", include_str!("seeds/python.txt")),
];
const WORDS: &[&str] = &[
    "(", ")", "[", "{", "<", "`", "${", "f'{", "\"", "?.", ".", ";", "\n", "    ", "=>", "@", "*",
    "await ", "return ", "yield ", "import ", "export ", "async ", "tool(", "tools.", "found", "9",
];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let (language, sound) = dice.pick(&SCRIPTS);
    let source = damaged(dice, sound);
    let _source = OnPanic(&source);
    let script = bindings::script(Some(language), &source).unwrap();
    // With a schema for the reply, `check` follows the fields that the script reads.
    let find = Tool::with_call("shop.find", |_| ready(Ok(json!({ "rows": [{ "id": 7 }] }))));
    let rows = json!({ "type": "array", "items": { "properties": { "id": {} } } });
    let find = bindings::with_output_schema(find, json!({ "properties": { "rows": rows } }));
    let tools = Shop::default().tools().with(find);
    let limited = policy(&[("fuel", "500M"), ("memory", "64MiB"), ("max_calls", "20")]);

    let findings = wait(runtime().check(&script, &limited, &tools)).unwrap();
    let report = wait(runtime().run(&script).tools(tools).policy(limited).seed(1)).unwrap();
    let is_ok = report.outcome == Outcome::Ok;
    assert!(source != sound || (is_ok && findings.errors.is_empty()), "{findings:?} {report:?}");
    assert!(is_ok || report.outcome == Outcome::Failed || report.outcome.is_limit(), "{report:?}");
    assert_eq!(report.error.is_none(), is_ok, "{report:?}");
    let lines = 1..=1 + source.split(['\n', '\r', '\u{2028}', '\u{2029}']).count() as u32;
    for fault in findings.errors.iter().chain(&findings.warnings).chain(&report.error) {
        // A trap would be a crash of the interpreter, and no fault that the author can mend.
        assert!(!fault.message.is_empty() && !fault.message.contains("wasm trap"), "{fault}");
        assert!(fault.line.is_none_or(|line| lines.contains(&line)), "{fault}");
    }
    if report.outcome.is_limit() {
        return "stopped";
    }
    let replayed = wait(runtime().replay(report.record()).limits(policy(&[]).limits)).unwrap();
    assert_eq!((&replayed.divergence, gist(&replayed)), (&None, gist(&report)));
    match (is_ok, findings.errors.is_empty()) {
        (true, _) => "finished",
        (false, true) => "failed",
        (false, false) => "refused",
    }
}

/// Whole lines are moved too, since most damage within one is a syntax error.
fn damaged(dice: &mut Dice<'_>, sound: &str) -> String {
    let mut lines: Vec<_> = sound.split_inclusive('\n').map(String::from).collect();
    for _ in 0..dice.up_to(2) {
        let [at, other] = [(); 2].map(|()| dice.up_to(lines.len() - 1));
        match dice.up_to(7) {
            0 => lines.swap(at, other),
            1 => lines[at].clear(),
            2 => lines[at].insert_str(0, &dice.pick(WORDS).repeat(dice.pick(&[30, 3000]))),
            _ => lines[at] = garbled(dice, &lines[at], WORDS),
        }
    }
    lines.concat()
}
