//! Turning `30.0` into `30` where a schema asks for an integer.
//!
//! To JSON Schema the two are one number, but a tool written in Go or Rust refuses the first.

use serde_json::Value;

use super::keys::{expand, of_field, of_item};

pub(super) fn make_whole(root: &Value, value: &mut Value) {
    if holds_whole_float(value) {
        visit(root, vec![root], value);
    }
}

fn visit<'a>(root: &'a Value, described_by: Vec<&'a Value>, value: &mut Value) {
    let Some(schemas) = expand(root, described_by) else { return };
    let takes = |name: &str| {
        let mut types = schemas.iter().map(|schema| &schema["type"]);
        types.any(|it| it == name || it.as_array().is_some_and(|it| it.iter().any(|it| it == name)))
    };
    match value {
        Value::Object(fields) => {
            for (key, field) in fields.iter_mut().filter(|(_, field)| holds_whole_float(field)) {
                visit(root, schemas.iter().filter_map(|it| of_field(it, key)).collect(), field);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                if holds_whole_float(item) {
                    visit(root, schemas.iter().filter_map(|it| of_item(it, index)).collect(), item);
                }
            }
        }
        _ => {
            if let Some(whole) = whole_float(value).filter(|_| takes("integer") && !takes("number"))
            {
                *value = whole.into();
            }
        }
    }
}

fn holds_whole_float(value: &Value) -> bool {
    whole_float(value).is_some() || super::budget::children(value).any(holds_whole_float)
}

fn whole_float(value: &Value) -> Option<i64> {
    let float = value.as_f64().filter(|_| value.is_f64())?;
    (float.fract() == 0.0 && float.abs() < i64::MAX as f64).then_some(float as i64)
}
