//! The interpreter's speed, as `crate::fuel` holds Rhai's.

use strategy_runtime::{Outcome, Run};

use super::{js, ts};
use crate::fuel::expect_figures;

const ROWS: &str = "Array.from({ length: 1000 }, (_, id) => ({ id, team: `Team ${id % 7}` }))";

#[tokio::test]
async fn the_interpreter_burns_the_fuel_that_it_is_known_to() {
    let rows = |work: &str| js(&format!("const rows = {ROWS}; {work}"));
    let work: [(&str, Run, u64); 8] = [
        ("a fresh sandbox", js("1 + 1"), 99_000),
        ("the same in TypeScript", ts("1 + 1"), 138_000),
        ("100 calls", js("for (let id = 0; id < 100; id++) await tool('echo', { id })"), 4_710_000),
        (
            "recursion",
            js("const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2)); fib(18)"),
            6_370_000,
        ),
        ("sorting", rows("rows.sort((a, b) => (a.id % 41) - (b.id % 41)).length"), 12_586_000),
        ("sorting by a field", rows("rows.sort((a, b) => b.id - a.id).length"), 4_912_000),
        ("strings", rows("rows.map((row) => row.team.toLowerCase().split(' ')).length"), 9_303_000),
        ("JSON", rows("JSON.parse(JSON.stringify(rows)).length"), 11_704_000),
    ];
    let (mut measured, mut expected) = (Vec::new(), Vec::new());
    for (name, run, known) in work {
        let report = run.await.unwrap();
        assert_eq!(report.outcome, Outcome::Ok, "{name}: {:?}", report.error);
        measured.push((name, report.usage.fuel));
        expected.push((name, known));
    }
    expect_figures(&measured, &expected);
}
