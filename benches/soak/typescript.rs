//! The soak's TypeScript guests.

use serde_json::{Value, json};
use strategy_runtime::Outcome;

use crate::javascript;
use crate::python::Script;

/// The well-behaved script of run `n`, whose input is `n`.
pub fn sound(n: u64) -> Script {
    let (source, output) = match n / 1000 % 2 {
        0 => ("const twice: number = await tool('double', input as number); twice", 2 * n),
        _ => (DECLARES, 3 * n),
    };
    Script { source, limits: &[], outcome: Outcome::Ok, output: json!(output) }
}

const DECLARES: &str = "
enum Factor { Two = 2, Three }
class Box<T> { constructor(readonly value: T) {} }
namespace Maths { export const triple = (box: Box<number>): number => box.value * Factor.Three; }
Maths.triple(new Box(input))";

/// The hostile script of run `n`. Any JavaScript is TypeScript too.
pub fn hostile(n: u64) -> Script {
    if !(n / 1000).is_multiple_of(5) {
        return javascript::hostile(n);
    }
    let source = "let n: Array<{ [K in = 1";
    Script { source, limits: &[], outcome: Outcome::Failed, output: Value::Null }
}
