//! The soak's JavaScript guests.

use serde_json::{Value, json};
use strategy_runtime::Outcome;

use crate::python::Script;

/// The well-behaved script of run `n`, whose input is `n`.
pub fn sound(n: u64) -> Script {
    let (source, output) = match n / 1000 % 3 {
        0 => ("Number(input.toLocaleString('de').replaceAll('.', ''))", n),
        1 => ("await tool('double', await tool('double', input))", 4 * n),
        _ => (ABORTS, 6 * n + 6),
    };
    Script { source, limits: &[], outcome: Outcome::Ok, output: json!(output) }
}

const ABORTS: &str = "
const controller = new AbortController();
const hung = tool('hang', 0, { signal: controller.signal }).catch(() => 0);
const doubles = await Promise.all([0, 1, 2].map((i) => tool('double', input + i)));
controller.abort();
doubles.reduce((sum, value) => sum + value, await hung)";

/// The hostile script of run `n`.
pub fn hostile(n: u64) -> Script {
    let (source, limits, outcome): (_, &[_], _) = match n / 1000 % 4 {
        0 => ("for (;;) try { for (;;); } catch {}", &[("fuel", "10M")], Outcome::OutOfFuel),
        1 => ("'x'.repeat(2 ** 28)", &[("memory", "48MiB")], Outcome::MemoryLimit),
        2 => ("const f = (n) => f(n + 1) + 1; f(0)", &[], Outcome::StackOverflow),
        _ => ("await tool('hang')", &[("timeout", "10ms")], Outcome::Timeout),
    };
    Script { source, limits, outcome, output: Value::Null }
}
