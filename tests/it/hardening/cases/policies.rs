//! Policy files: a sound one means what the same calls to the builder mean, a wrong one is refused
//! with its place, and neither can widen the policy that it narrows.

use std::io::Write;

use serde_json::{Value, json};
use strategy_runtime::{Effect, ErrorKind, Mode, Policy, ToolRule};
use tempfile::NamedTempFile;

use super::Dice;
use super::world::{Shop, policy, wait};

const PATTERNS: &[&str] = &["*", "shop.*", "shop.put", "*.get", "vault.*", "echo", "s*t", "é"];
const LIMITS: &[(&str, &[&str])] = &[
    ("timeout", &["5s", "none", "0.5"]),
    ("fuel", &["1e9", "none", "0"]),
    ("memory", &["64MiB", "1TiB"]),
    ("max_calls", &["1_000", "none"]),
    ("concurrency", &["1", "none"]),
];
const SCHEMAS: &[&str] = &[
    r#"{ properties.n.maximum = 100, required = ["n"] }"#,
    r##"'{"$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}, "$ref": "#/$defs/a"}'"##,
    r#"{ anyOf = [{ pattern = "^(a+)+$" }, { enum = [1.5, 2000-01-01] }] }"#,
];
const WORDS: &[&str] = &[
    "\n",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "'''",
    "=",
    ".",
    "#",
    "\r",
    "\u{FEFF}",
    "\u{A0}",
    "“",
    "inf",
    "\\u0000",
    "[[tools]]\n",
    "\ndry_run = true\n",
    "\ninput = 1\n",
    "\nseed = -1\n",
    "::",
];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let (text, built) = written_and_built(dice);
    let (mut bytes, garbled) = (text.into_bytes(), dice.one_in(2));
    if garbled {
        dice.garble(&mut bytes, WORDS);
    }
    let (mut file, shown) = (NamedTempFile::new().unwrap(), String::from_utf8_lossy(&bytes));
    file.write_all(&bytes).unwrap();
    let read = match Policy::from_file(file.path()) {
        Ok(read) => read,
        Err(error) => {
            assert!(garbled, "{shown}: {error}");
            assert_eq!((error.kind(), error.file()), (ErrorKind::Invalid, Some(file.path())));
            let lines = shown.split(['\n', '\r']).count() as u32;
            assert!(error.diagnostic().line.is_none_or(|line| line <= lines), "{shown}: {error}");
            return "refused";
        }
    };
    if !garbled {
        assert_eq!((read.limits, listed(&read)), (built.limits, listed(&built)), "{shown}");
    }
    let parent = policy(&[("fuel", "1M")]).ask("shop.put").deny("shop.get");
    let (narrowed, ceiling) = (parent.narrow(&read), listed(&parent));
    assert!(narrowed.limits.fuel <= parent.limits.fuel.min(read.limits.fuel), "{shown}");
    assert!(narrowed.limits.timeout <= parent.limits.timeout, "{shown}");
    for (name, effect, asks) in listed(&narrowed) {
        let above = ceiling.iter().find(|tool| tool.0 == name);
        assert!(above.is_some_and(|above| effect >= above.1 && asks >= above.2), "{shown}: {name}");
    }
    if garbled { "garbled and read" } else { "read" }
}

/// Each tool that a policy allows, its effect, and whether it needs approval.
fn listed(policy: &Policy) -> Vec<(String, Effect, bool)> {
    let tools = wait(Shop::default().tools().catalogue(policy)).tools;
    tools.into_iter().map(|tool| (tool.name, tool.effect, tool.needs_approval)).collect()
}

fn written_and_built(dice: &mut Dice<'_>) -> (String, Policy) {
    let (name, mode) = dice.pick(&[("auto", Mode::Auto), ("ask", Mode::Ask), ("plan", Mode::Plan)]);
    let mut policy = Policy::new().mode(mode);
    let mut text = format!("mode = '{name}'\ndir = ['a::/a']\nenv = {{ K = 1 }}\n[limits]\n");
    for &(name, values) in LIMITS {
        if dice.one_in(2) {
            let value = dice.pick(values);
            policy.limits.set(name, value).unwrap();
            let is_number = value.replace('_', "").parse::<f64>().is_ok();
            text += &format!(
                "{name} = {}\n",
                if is_number { value.into() } else { json!(value).to_string() }
            );
        }
    }
    text += "[tools]\n";
    for key in ["allow", "ask", "deny"] {
        let patterns = dice.several(2, |dice| dice.pick(PATTERNS));
        text += &format!("{key} = {}\n", Value::from(&*patterns));
        policy = patterns.into_iter().fold(policy, |policy, pattern| match key {
            "allow" => policy.allow(pattern),
            "ask" => policy.ask(pattern),
            _ => policy.deny(pattern),
        });
    }
    for pattern in PATTERNS {
        if dice.one_in(5) {
            let (name, effect) = dice.pick(&[("read", Effect::Read), ("write", Effect::Write)]);
            text += &format!("[tools.rules.'{pattern}']\neffect = '{name}'\ntimeout = '1s'\n");
            if dice.one_in(4) {
                text += &format!("schema = {}\n", dice.pick(SCHEMAS));
            }
            policy = policy.rule(*pattern, ToolRule::new().effect(effect));
        }
    }
    (text, policy)
}
