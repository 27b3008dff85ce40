//! Where two JSON values differ, and by how much.

use serde_json::Value;

use crate::base::text::clip;

/// The path to the first place at which two values differ, and what each has there.
pub(super) fn first_difference<'a>(
    got: &'a Value,
    wanted: &'a Value,
) -> (String, &'a Value, &'a Value) {
    let inner = match (got, wanted) {
        (Value::Array(got), Value::Array(wanted)) if got.len() == wanted.len() => {
            let mut pairs = got.iter().zip(wanted).enumerate();
            pairs.find(|(_, (a, b))| a != b).map(|(at, (a, b))| (format!("[{at}]"), a, b))
        }
        (Value::Object(got), Value::Object(wanted))
            if got.len() == wanted.len() && got.keys().all(|key| wanted.contains_key(key)) =>
        {
            let differing = got.iter().find(|(key, value)| wanted[*key] != **value);
            differing.map(|(key, value)| (format!(".{key}"), value, &wanted[key]))
        }
        _ => None,
    };
    inner.map_or((String::new(), got, wanted), |(step, got, wanted)| {
        let (rest, got, wanted) = first_difference(got, wanted);
        (step + &rest, got, wanted)
    })
}

/// At how many places two values differ.
pub(super) fn distance(a: &Value, b: &Value) -> usize {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| distance(a, b)).sum()
        }
        (Value::Object(a), Value::Object(b)) => {
            let changed = a.iter().map(|(key, a)| b.get(key).map_or(1, |b| distance(a, b)));
            changed.sum::<usize>() + b.keys().filter(|key| !a.contains_key(*key)).count()
        }
        _ => usize::from(a != b),
    }
}

pub(super) fn brief(value: &Value) -> String {
    clip(&value.to_string(), 160).into_owned()
}
