//! Fuel counts a guest's instructions whatever the machine's load, so it stands in for timings.
//!
//! A figure that falls fails too, to keep the table tight. The failure prints the new table.

#[path = "../../benches/scripts/mod.rs"]
mod scripts;

use serde_json::{Value, json};
use strategy_runtime::Outcome;

use crate::support::rhai;

const TOLERANCE: f64 = 0.03;
const EXPECTED: [(&str, u64); 10] = [
    ("1,000 rows built, grouped and sorted", 18_121_641),
    ("1,000 comparisons of strings", 3_808_242),
    ("a fresh sandbox", 14_855),
    ("100 calls", 1_082_124),
    ("a batch of 100", 1_215_068),
    ("recursion", 4_940_347),
    ("integer loops", 9_705_928),
    ("strings", 32_192_550),
    ("maps with closures", 25_413_799),
    ("JSON", 12_277_814),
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
    let rows = r#"
        let rows = [];
        for n in 0..input { rows.push(#{ id: n, team: `team-${n % 97}`, hours: n * 7919 % 41 }) }
        let hours = #{};
        for row in rows { hours[row.team] = (hours[row.team] ?? 0) + row.hours }
        rows.sort(|row| row.hours);
        rows[-1].id"#;
    let small = [
        ("1,000 rows built, grouped and sorted", rows, json!(1000)),
        ("1,000 comparisons of strings", join, json!(1000)),
        ("a fresh sandbox", "1 + 1", Value::Null),
        ("100 calls", calls, json!(100)),
        ("a batch of 100", batch, json!(100)),
    ];
    let mut measured = Vec::new();
    for (name, source, input) in small.into_iter().chain(scripts::all(1)) {
        measured.push((name, fuel(source, input).await));
    }
    expect_figures(&measured, &EXPECTED);
}

pub fn expect_figures(measured: &[(&str, u64)], expected: &[(&str, u64)]) {
    let holds = |(&(name, fuel), &(known_name, known)): (&(&str, u64), &(&str, u64))| {
        name == known_name && fuel.abs_diff(known) as f64 <= known as f64 * TOLERANCE
    };
    assert_eq!(measured.len(), expected.len());
    assert!(measured.iter().zip(expected).all(holds), "the figures are now {measured:?}");
}

/// Each is run after `ROWS`, with the number of rows as its input.
const IDIOMS: [(&str, &str); 19] = [
    (
        "a map passed to a function",
        "fn price(m, r) { m[r.id].n } let t = 0; for r in rows { t += price(by_id, r); } t",
    ),
    ("the same from a closure", "fn price(m, r) { m[r.id].n } rows.map(|r| price(by_id, r)).len()"),
    (
        "a part of a map passed on",
        "fn has(m, k) { k in m } fn known(r, all) { has(all.index, r.id) } let all = #{ index: by_id }; rows.filter(|r| known(r, all)).len()",
    ),
    (
        "the input passed",
        "fn at(list, i) { list[i % len(list)] } let t = 0; for i in 0..rows.len() { t += at(input.list, i); } t",
    ),
    (
        "a map changed by a function",
        "fn add(m, r) { m[r.id] = r.n; m } let m = #{}; for r in rows { m = add(m, r); } m.len()",
    ),
    ("reduce into a map", "rows.reduce(|m, r| { m[r.id] = r.n; m }, #{}).len()"),
    (
        "reduce into groups",
        "rows.reduce(|m, r| { m[r.team] = (m[r.team] ?? []) + [r]; m }, #{}).len()",
    ),
    (
        "reduce with a sum of arrays",
        "rows.reduce_rev(|all, r| if r.n < 0 { all } else { all + [r] }, []).len()",
    ),
    (
        "reduce with a named function",
        "fn note(all, r) { all.push(r); return all; } rows.reduce(note, []).len()",
    ),
    (
        "groups with a default",
        "let m = #{}; for r in rows { let k = r.team; m[k] = (m[k] ?? []) + [r]; } m.len()",
    ),
    (
        "groups by a computed key",
        "let m = #{}; for r in rows { m[`${r.n % 3}`] = (m[`${r.n % 3}`] ?? []) + [r]; } m.len()",
    ),
    ("a sum of arrays", "let all = []; for part in rows.chunks(2) { all = all + part; } all.len()"),
    ("a sum of maps", "let m = #{}; for r in rows { m = m + [[r.id, 1]].from_entries(); } m.len()"),
    ("a sum of strings", r#"let s = ""; for r in rows { s = s + r.id + ", "; } s.len()"#),
    (
        "a string by index",
        r#"let s = "ab".repeat(input.n); let t = 0; for i in 0..s.len() { if s[i] == 'a' { t += 1; } } t"#,
    ),
    (
        "accents by index",
        r#"let s = "aé".repeat(input.n); let i = 0; let t = ""; while i < s.len { t += s[i].to_upper(); i += 1; } i"#,
    ),
    (
        "both ends of a string",
        r#"fn same(s, i) { s[i] == s[s.len() - 1 - i] } let s = "é".repeat(input.n); (0..input.n).filter(|i| same(s, i)).len()"#,
    ),
    (
        "parts of a string",
        r#"let s = "aé".repeat(input.n); (0..input.n).map(|i| s[i..i + 2] + s.sub_string(i, 2) + s.slice(i, i + 2) + s.get(i)).len()"#,
    ),
    (
        "searching on",
        r#"let s = "aé,".repeat(input.n); let at = 0; let t = 0; while at >= 0 { at = s.index_of(",", at + 1); t += 1; } t"#,
    ),
];
const ROWS: &str = r#"
    let rows = (0..input.n).map(|n| #{ id: `r${n}`, team: `t${n % 3}`, n: n });
    let by_id = rows.index_by(|r| r.id);
"#;

#[tokio::test]
async fn ordinary_idioms_are_linear() {
    let input = |n: u64| json!({ "n": n, "list": Vec::from_iter(0..n) });
    let setting_up = [fuel(ROWS, input(1000)).await, fuel(ROWS, input(10_000)).await];
    let mut growths = Vec::new();
    for (name, idiom) in IDIOMS {
        let source = format!("{ROWS}{idiom}");
        let few = fuel(&source, input(1000)).await - setting_up[0];
        let many = fuel(&source, input(10_000)).await - setting_up[1];
        println!("{name}: {few} to {many}, {:.1} times", many as f64 / few as f64);
        growths.push((name, many as f64 / few as f64));
    }
    assert!(growths.iter().all(|(_, growth)| *growth <= 14.0), "{growths:.1?}");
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
