//! Five kinds of Rhai compute. The benchmark times them, and the tests hold their fuel.

use serde_json::{Value, json};

/// A script's name, its source, and its input. Each gives an integer.
pub type Script = (&'static str, &'static str, Value);

/// At a `scale` of 100 each takes some tenths of a second, and the JSON is 5 MB.
pub fn all(scale: u64) -> [Script; 5] {
    [
        ("recursion", include_str!("recursion.rhai"), json!(18 + scale.ilog2() * 3 / 2)),
        ("integer loops", include_str!("integers.rhai"), json!(200 * scale)),
        ("strings", include_str!("strings.rhai"), json!(1000 * scale)),
        ("maps with closures", include_str!("closures.rhai"), json!(1000 * scale)),
        ("JSON", include_str!("json.rhai"), json!(orders(440 * scale))),
    ]
}

fn orders(count: u64) -> String {
    let order = |id: u64| {
        json!({
            "id": id,
            "quantity": id % 9,
            "price": (id % 400) as f64 + 0.25,
            "paid": id.is_multiple_of(3),
            "customer": { "name": format!("Customer {id}"), "tags": ["retail", "north"] },
        })
    };
    json!({ "orders": (0..count).map(order).collect::<Vec<_>>() }).to_string()
}
