//! The soak's components.

use serde_json::{Value, json};
use strategy_runtime::{Outcome, Strategy};

use crate::python::Script;

/// Two requests: 27 bytes at address 0, and 15 at 27.
const DATA: &str = r#"{\"tool\":\"double\",\"args\":21}{\"tool\":\"hang\"}"#;
/// So that a run needs several memories and tables of the pool, and may find only some of them.
const PART: &str = "(component $part (core module $m (memory 1) (table 1 funcref))
    (core instance (instantiate $m))) (instance (instantiate $part))";

/// The tests' component, with `body` as its `run`.
pub fn component(body: &str) -> Strategy {
    let template = include_str!("../../tests/guests/component.wat");
    Strategy::wasm(template.replace("ITEMS", PART).replace("BODY", body).replace("DATA", DATA))
}

/// The body of the well-behaved component of run `n`.
pub fn sound(n: u64) -> Script {
    let (source, output) = match n / 1000 % 3 {
        0 => (CALLS, json!({ "ok": 42 })),
        1 => ("(call $print (i32.const 9) (i32.const 6))", json!("double")),
        // It ends with its pollable still open.
        _ => ("(call $block (call $timer (i64.const 1000000)))", json!("")),
    };
    Script { source, limits: &[], outcome: Outcome::Ok, output }
}

pub const CALLS: &str = "(call $dispatch (i32.const 0) (i32.const 27) (i32.const 1024))
    (call $output (i32.load (i32.const 1024)) (i32.load (i32.const 1028)))";

/// The body of the hostile component of run `n`.
pub fn hostile(n: u64) -> Script {
    let (source, limits, outcome): (_, &[_], _) = match n / 1000 % 8 {
        0 => ("(loop (br 0))", &[("fuel", "2M")], Outcome::OutOfFuel),
        1 => ("(drop (memory.grow (i32.const 999)))", &[("memory", "8MiB")], Outcome::MemoryLimit),
        2 => ("(call $recurse)", &[], Outcome::StackOverflow),
        3 => (HANGS, &[("timeout", "10ms")], Outcome::Timeout),
        4 => (SLEEPS, &[("timeout", "10ms")], Outcome::Timeout),
        5 => ("(loop (drop (call $stdout)) (br 0))", &[], Outcome::Failed),
        6 => ("(call $drop_pollable (i32.const 99))", &[], Outcome::Failed),
        _ => ("(call $output (i32.const -1) (i32.const 9))", &[], Outcome::Failed),
    };
    Script { source, limits, outcome, output: Value::Null }
}

const HANGS: &str = "(call $dispatch (i32.const 27) (i32.const 15) (i32.const 1024))";
const SLEEPS: &str = "(call $block (call $timer (i64.const 3600000000000)))";
