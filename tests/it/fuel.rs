//! Fuel counts a guest's instructions whatever the machine's load, so it stands in for timings.
//!
//! A figure that falls fails too, to keep the table tight. The failure prints the new table.

#[path = "../../benches/scripts/mod.rs"]
mod scripts;

use serde_json::{Value, json};
use strategy_runtime::Outcome;

use crate::support::rhai;

const TOLERANCE: f64 = 0.03;
const EXPECTED: [(&str, u64); 9] = [
    ("1,000 comparisons of strings", 4_568_382),
    ("a fresh sandbox", 15_409),
    ("100 calls", 1_199_567),
    ("a batch of 100", 1_356_720),
    ("recursion", 4_880_042),
    ("integer loops", 9_767_033),
    ("strings", 41_624_197),
    ("maps with closures", 35_758_573),
    ("JSON", 13_311_494),
];

async fn fuel(source: &str, input: Value) -> u64 {
    let report = rhai(source).input(input).await.unwrap();
    assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
    report.usage.fuel
}

#[tokio::test]
async fn the_interpreter_burns_the_fuel_that_it_is_known_to() {
    let calls = r#"for id in 0..input { tool("echo", #{ id: id, name: "widget" }) }"#;
    let batch = r#"tools((0..input).map(|id| #{ tool: "echo", args: #{ id: id } })).len()"#;
    let join = r#"let row = #{ a: "x", b: "y" }; for n in 0..input { if row.a == row.b { n } }"#;
    let small = [
        ("1,000 comparisons of strings", join, json!(1000)),
        ("a fresh sandbox", "1 + 1", Value::Null),
        ("100 calls", calls, json!(100)),
        ("a batch of 100", batch, json!(100)),
    ];
    let mut measured = Vec::new();
    for (name, source, input) in small.into_iter().chain(scripts::all(1)) {
        measured.push((name, fuel(source, input).await));
    }
    let holds = |(&(name, fuel), (known_name, known)): (&(&str, u64), (&str, u64))| {
        name == known_name && fuel.abs_diff(known) as f64 <= known as f64 * TOLERANCE
    };
    assert_eq!(measured.len(), EXPECTED.len());
    assert!(measured.iter().zip(EXPECTED).all(holds), "the figures are now {measured:?}");
}

#[tokio::test]
async fn ten_times_the_data_burns_about_ten_times_the_fuel() {
    // The first two scripts take a depth and a bound, not a size.
    for ((name, source, few), (.., many)) in
        scripts::all(1).into_iter().zip(scripts::all(10)).skip(2)
    {
        let growth = fuel(source, many).await as f64 / fuel(source, few).await as f64;
        assert!((8.0..12.0).contains(&growth), "{name}: {growth:.1} times the fuel");
    }
}
