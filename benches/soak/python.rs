//! The soak's Python guests.

use serde_json::{Value, json};
use strategy_runtime::Outcome;

pub struct Script {
    pub source: &'static str,
    pub limits: &'static [(&'static str, &'static str)],
    pub outcome: Outcome,
    pub output: Value,
}

/// The well-behaved script of run `n`, whose input is `n`.
pub fn sound(n: u64) -> Script {
    let (source, output) = match n / 1000 % 3 {
        0 => ("sum(x * input for x in (1, 2, 3))", 6 * n),
        1 => ("tool('double', tool('double', input))", 4 * n),
        _ => (CANCELS, 16 * n + 56),
    };
    Script { source, limits: &[], outcome: Outcome::Ok, output: json!(output) }
}

const CANCELS: &str = "
import asyncio
async def call(name, n):
    return await tool(name, n)
hung = asyncio.create_task(call('hang', 0))
total = sum(await asyncio.gather(*(call('double', input + i) for i in range(8))))
hung.cancel()
await asyncio.wait([hung])
total";

/// The hostile script of run `n`.
pub fn hostile(n: u64) -> Script {
    let (source, limits, outcome): (_, &[_], _) = match n / 1000 % 4 {
        0 => (CATCHES_ALL, &[("fuel", "10M")], Outcome::OutOfFuel),
        1 => ("text = 'x'\nwhile True: text += text", &[("memory", "48MiB")], Outcome::MemoryLimit),
        2 => ("def f(n): return f(n + 1) + 1\nf(0)", &[], Outcome::StackOverflow),
        _ => ("await tools['hang']()", &[("timeout", "10ms")], Outcome::Timeout),
    };
    Script { source, limits, outcome, output: Value::Null }
}

const CATCHES_ALL: &str = "
while True:
    try:
        while True: pass
    except BaseException: pass";
