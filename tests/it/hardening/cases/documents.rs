//! Damaging a sound document, in its structure or in its text.

use serde_json::{Value, json};
use strategy_runtime::{Error, ErrorKind};

use super::Dice;

/// What means something to a parser of any syntax, or to a terminal.
const MARKS: &[&str] = &[
    "\n", "\r", "\t", " ", "\"", "'", "\\", "{", "}", "[", "]", ",", ":", "=", ".", "#", "/", "*/",
    "//", "- ", "? ", "|\n", ">", "&a ", "*a", "<<: ", "!!int ", "---\n", "~", "%", "é", "😀", "İ",
    "\0", "\u{1b}", "\u{85}", "\u{FEFF}", "\u{2028}", "\u{202E}", "\\ud800", "1e999", ".nan",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    Toml,
    Yaml,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Damage {
    None,
    Structure,
    Text,
}

/// A document's text, most often damaged. `words` are those that mean something to its reader.
pub fn written(
    dice: &mut Dice<'_>,
    mut document: Value,
    syntax: Syntax,
    words: &[&str],
) -> (String, Damage) {
    use Damage::{Structure, Text};
    let damage = dice.pick(&[Damage::None, Structure, Structure, Structure, Text, Text]);
    if damage == Structure {
        edit(dice, &mut document, words);
    }
    let text = match syntax {
        Syntax::Json => format!("{document:#}"),
        Syntax::Toml => toml(&document, &[]),
        Syntax::Yaml => yaml(&document, ""),
    };
    (if damage == Text { garbled(dice, &text, words) } else { text }, damage)
}

pub fn garbled(dice: &mut Dice<'_>, text: &str, words: &[&str]) -> String {
    let words = if dice.one_in(3) { MARKS } else { words };
    dice.garble_text(text.into(), words)
}

/// Changes, copies, renames or removes a few of the values in `document`.
pub fn edit(dice: &mut Dice<'_>, document: &mut Value, words: &[&str]) {
    for _ in 0..=dice.up_to(2) {
        let places = pointers(document, String::new());
        let other = document.pointer(&dice.pick(&places)).unwrap().clone();
        let target = document.pointer_mut(&dice.pick(&places)).unwrap();
        match (dice.up_to(7), target) {
            (0, target) => *target = other,
            (1, target) => *target = wild(dice, words),
            (_, Value::String(text)) if dice.one_in(3) => *text = dice.pick(words).into(),
            (_, Value::String(text)) => *text = garbled(dice, text, words),
            (2 | 3, Value::Array(items)) => drop(items.pop()),
            (_, Value::Array(items)) => items.push(other),
            (way @ 2..=4, Value::Object(fields)) if !fields.is_empty() => {
                let key = dice.pick(&Vec::from_iter(fields.keys())).clone();
                let value = fields.shift_remove(&key).unwrap();
                if way > 2 {
                    fields.insert(garbled(dice, &key, words), value);
                }
            }
            (_, Value::Object(fields)) => {
                let value = if dice.one_in(2) { wild(dice, words) } else { other };
                fields.insert(dice.pick(words).into(), value);
            }
            (_, target) => *target = wild(dice, words),
        }
    }
}

/// The error blames the input, and any line that it names is there.
pub fn assert_placed(error: &Error, text: &str) {
    assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    assert!(!error.diagnostic().message.is_empty(), "{error}");
    let lines = 1..=text.split(['\n', '\r']).count() as u32;
    assert!(error.diagnostic().line.is_none_or(|line| lines.contains(&line)), "{error}");
}

/// Nothing in `text` but its line ends can act on a terminal, or hide from a reader.
pub fn assert_inert(text: &str) {
    let is_active = |c: char| c.is_control() || "\u{FEFF}\u{2028}\u{202E}".contains(c);
    assert!(!text.contains(|c| c != '\n' && is_active(c)), "{text:?}");
}

fn wild(dice: &mut Dice<'_>, words: &[&str]) -> Value {
    match dice.up_to(7) {
        0 => dice.pick(&[json!(null), json!([]), json!({}), json!("")]),
        1 => dice.one_in(2).into(),
        2 => dice.pick(&[0, -1, 1, 65536, i64::MIN, i64::MAX]).into(),
        3 => dice.pick(&[json!(u64::MAX), json!(0.5), json!(1e308), json!(-0.0)]),
        4 => dice.several(3, |dice| dice.pick(words)).into(),
        5 => dice.pick(words).repeat(300).into(),
        _ => dice.words(3, words).into(),
    }
}

pub fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn pointers(value: &Value, own: String) -> Vec<String> {
    let mut all = Vec::new();
    for (key, field) in value.as_object().into_iter().flatten() {
        all.extend(pointers(field, format!("{own}{}", pointer_step(key))));
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        all.extend(pointers(item, format!("{own}/{index}")));
    }
    all.push(own);
    all
}

/// Bare where both TOML and YAML read it as that string.
fn key(name: &str) -> String {
    let is_plain = name.len() > 5 && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    if is_plain { name.into() } else { json!(name).to_string() }
}

/// The tables of the top two levels have headings.
pub fn toml(table: &Value, path: &[String]) -> String {
    let (mut text, mut below) = (String::new(), String::new());
    for (name, value) in table.as_object().into_iter().flatten() {
        if value.is_object() && path.len() < 2 {
            let path = [path, &[key(name)]].concat();
            below += &format!("[{}]\n{}", path.join("."), toml(value, &path));
        } else {
            text += &format!("{} = {}\n", key(name), inline_toml(value));
        }
    }
    text + below.as_str()
}

fn inline_toml(value: &Value) -> String {
    let field =
        |(name, value): (&String, &Value)| format!("{} = {}", key(name), inline_toml(value));
    match value {
        Value::Null => "nan".into(),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(inline_toml)).join(", "))
        }
        Value::Object(fields) => {
            format!("{{ {} }}", Vec::from_iter(fields.iter().map(field)).join(", "))
        }
        scalar => scalar.to_string(),
    }
}

fn yaml(value: &Value, indent: &str) -> String {
    let line =
        |head: &str, value| format!("\n{indent}{head}{}", yaml(value, &format!("{indent}  ")));
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(|it| line("-", it)).collect(),
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().map(|(name, field)| line(&(key(name) + ":"), field)).collect()
        }
        other => format!(" {other}"),
    }
}
