//! How a replayed step differs from the recorded one.

use std::collections::BTreeSet;

use serde_json::Value;

use super::layout::{self, marked};
use crate::base::text::{clip, counted, inert};

const LISTED: usize = 10;
/// How much of a long value is shown, and how much of that comes before the first difference.
const SHOWN_CHARACTERS: usize = 200;
const LEAD_CHARACTERS: usize = 40;

struct Difference<'a> {
    path: String,
    sides: [Option<&'a Value>; 2],
}

/// Each part that differs, by its path. Steps of different kinds are shown whole.
pub(crate) fn render(recorded: &Value, replayed: &Value) -> String {
    let mut shown = "  --- recorded\n  +++ replayed\n".to_owned();
    let mut changes = Vec::new();
    if ["type", "tool"].iter().all(|key| recorded[key] == replayed[key]) {
        let words: Vec<_> =
            ["type", "tool"].iter().filter_map(|key| recorded[key].as_str()).collect();
        shown += &marked("    ", "    ", &inert(&clip(&words.join(" "), 100)));
        compare(String::new(), [Some(recorded), Some(replayed)], &mut changes);
    } else {
        changes.push(Difference { path: String::new(), sides: [Some(recorded), Some(replayed)] });
    }
    shown.extend(changes.iter().take(LISTED).map(Difference::render));
    if changes.len() > LISTED {
        let more = counted(changes.len() - LISTED, "more difference");
        shown += &format!("  and {more}; --json has both steps whole\n");
    }
    shown
}

fn compare<'a>(path: String, sides: [Option<&'a Value>; 2], changes: &mut Vec<Difference<'a>>) {
    match sides {
        [a, b] if a == b => {}
        [Some(Value::Object(a)), Some(Value::Object(b))] => {
            for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
                compare(format!("{path}.{}", clip(key, 40)), [a.get(key), b.get(key)], changes);
            }
        }
        [Some(Value::Array(a)), Some(Value::Array(b))] => {
            for index in 0..a.len().max(b.len()) {
                compare(format!("{path}[{index}]"), [a.get(index), b.get(index)], changes);
            }
        }
        _ => changes.push(Difference { path, sides }),
    }
}

impl Difference<'_> {
    fn render(&self) -> String {
        let texts = self.sides.map(|side| side.map(|value| layout::json(value, false)));
        let alike = match &texts {
            [Some(a), Some(b)] => a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count(),
            _ => 0,
        };
        let skipped = if alike > SHOWN_CHARACTERS / 2 { alike - LEAD_CHARACTERS } else { 0 };
        let label = match self.path.trim_start_matches('.') {
            "" => String::new(),
            path => format!("{}: ", inert(path)),
        };
        let line = |(sign, text): (&str, &Option<String>)| {
            let rest: String =
                text.as_ref()?.chars().skip(skipped).take(SHOWN_CHARACTERS + 1).collect();
            let cut = if skipped > 0 { "…" } else { "" };
            Some(marked(sign, sign, &format!("{label}{cut}{}", clip(&rest, SHOWN_CHARACTERS))))
        };
        ["  - ", "  + "].into_iter().zip(&texts).filter_map(line).collect()
    }
}
