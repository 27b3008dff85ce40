//! Reading a model's arguments as it meant them.

use serde_json::{Map, Value};

use crate::base::json;

/// Every integer up to this one is exact as a float.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

/// Mends the arguments that are plainly meant as what `schema` asks for, and leaves the rest to be
/// refused. Some models must send every argument, and send `null` or `""` for those that they do not
/// mean; some clients send every value as text.
pub fn read_as_meant(args: &mut Map<String, Value>, schema: &Value) {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    args.retain(|name, value| {
        let wanted = &schema["properties"][name];
        // An argument that may have several types can mean any text, the empty one too.
        let Some(kind) = wanted["type"].as_str() else { return !value.is_null() };
        if *value == "" && !required.iter().any(|required| required == name) {
            return false;
        }
        if let Some(meant) = converted(value, kind, wanted) {
            *value = meant;
        }
        !value.is_null()
    });
}

fn converted(value: &Value, kind: &str, schema: &Value) -> Option<Value> {
    match (value, kind) {
        (Value::Number(number), "integer") if number.is_f64() => {
            let whole = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() <= MAX_EXACT)?;
            Some((whole as i64).into())
        }
        (Value::String(_), "string") => None,
        (Value::String(text), _) => match (json::parse_bounded(text, 0), kind) {
            (Ok(number @ Value::Number(_)), "integer" | "number") => {
                Some(converted(&number, kind, schema).unwrap_or(number))
            }
            (Ok(parsed @ Value::Bool(_)), "boolean")
            | (Ok(parsed @ Value::Array(_)), "array")
            | (Ok(parsed @ Value::Object(_)), "object")
            | (Ok(parsed @ Value::Null), _) => Some(parsed),
            // A lone item stands for a list of one, but a list that does not parse is a mistake.
            (_, "array") if schema["items"]["type"] == "string" && !text.starts_with('[') => {
                Some([text.as_str()].into())
            }
            _ => None,
        },
        _ => None,
    }
}
