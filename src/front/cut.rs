//! Cutting a large value to smaller valid JSON, with a note of how to get the rest.

use std::io;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::base::text::clip;
use crate::{Error, Result};

/// With less than this for each key, an object loses its last keys and keeps the others whole.
const LEAST_SHARE: usize = 200;

/// A string, an array or an object that has lost its end. It counts in characters, items or keys.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Cut {
    /// A JSON Pointer.
    pub path: String,
    pub next_offset: usize,
    pub total: usize,
}

/// The part of `value` from `offset` on that fits in about `budget` bytes of JSON.
pub(crate) fn page(
    value: Value,
    path: &str,
    offset: usize,
    budget: usize,
    cuts: &mut Vec<Cut>,
) -> Value {
    if offset == 0 && size_within(&value, budget).is_some() {
        return value;
    }
    let (part, kept, total) = match value {
        Value::String(text) => {
            let part = leading_characters(text.chars().skip(offset), budget);
            let kept = part.chars().count();
            (part.into(), kept, text.chars().count())
        }
        Value::Array(items) => {
            let total = items.len();
            let numbered = items.into_iter().enumerate().skip(offset);
            let entries = numbered.map(|(index, item)| (index.to_string(), item));
            let part = leading_entries(entries, false, path, budget, cuts);
            let kept = part.len();
            (part.into_iter().map(|(_, item)| item).collect(), kept, total)
        }
        Value::Object(fields) => {
            let total = fields.len();
            let keys: usize = fields.keys().map(|key| key_size(key, budget)).sum();
            let part = match budget.checked_sub(keys) {
                Some(left) if offset == 0 && left >= total * LEAST_SHARE => {
                    fit_object(fields, path, left, cuts)
                }
                _ => leading_entries(fields.into_iter().skip(offset), true, path, budget, cuts),
            };
            // A key that alone is too long is passed over, so that paging always ends.
            let kept = part.len().max(1);
            (part.into_iter().collect(), kept, total)
        }
        scalar => return scalar,
    };
    let next_offset = offset.saturating_add(kept);
    if next_offset < total {
        cuts.push(Cut { path: path.into(), next_offset, total });
    }
    part
}

/// The budget of each part of a result beside the main one, whose budget is `main`.
pub(crate) fn side_budget(main: usize) -> usize {
    (main / 8).max(2048)
}

/// Takes what a JSON Pointer leads to out of a report.
pub(crate) fn take_at(report: &mut Value, path: &str) -> Result<Value> {
    report.pointer_mut(path).map(Value::take).ok_or_else(|| {
        Error::invalid(format!("there is nothing at `{}`", clip(path, 200)))
            .with_help("a path is a JSON Pointer into the report, such as /output/rows/0")
    })
}

/// The length of `value` as JSON, unless that is over `budget`.
pub(crate) fn size_within(value: &(impl Serialize + ?Sized), budget: usize) -> Option<usize> {
    struct ByteBudget(usize);
    impl io::Write for ByteBudget {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut left = ByteBudget(budget);
    serde_json::to_writer(&mut left, value).ok().map(|()| budget - left.0)
}

fn leading_characters(text: impl Iterator<Item = char>, budget: usize) -> String {
    let mut used = 2;
    let fits = |c: &char| {
        used += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            _ => c.len_utf8(),
        };
        used <= budget
    };
    text.take_while(fits).collect()
}

/// The first entries that fit whole, or if there is none, the first one cut.
fn leading_entries(
    entries: impl Iterator<Item = (String, Value)>,
    keyed: bool,
    path: &str,
    budget: usize,
    cuts: &mut Vec<Cut>,
) -> Vec<(String, Value)> {
    let (mut kept, mut left) = (Vec::new(), budget.saturating_sub(2));
    for (key, value) in entries {
        let label = if keyed { key_size(&key, budget) } else { 1 };
        let Some(room) = left.checked_sub(label) else { break };
        let Some(size) = size_within(&value, room) else {
            if kept.is_empty() {
                let part = page(value, &below(path, &key), 0, room, cuts);
                kept.push((key, part));
            }
            break;
        };
        left = room - size;
        kept.push((key, value));
    }
    kept
}

/// Every key, with small values whole and what is left shared among the large ones.
fn fit_object(
    fields: Map<String, Value>,
    path: &str,
    mut left: usize,
    cuts: &mut Vec<Cut>,
) -> Vec<(String, Value)> {
    let mut fields: Vec<_> = fields.into_iter().collect();
    let mut by_size: Vec<_> = fields.iter_mut().collect();
    by_size.sort_by_cached_key(|(_, value)| size_within(value, left).unwrap_or(usize::MAX));
    let count = by_size.len();
    for (done, (key, value)) in by_size.into_iter().enumerate() {
        let share = left / (count - done);
        *value = page(value.take(), &below(path, key), 0, share, cuts);
        left -= size_within(value, share).unwrap_or(share);
    }
    fields
}

/// With its quotes, its colon and a comma.
fn key_size(key: &str, budget: usize) -> usize {
    size_within(key, budget).unwrap_or(budget) + 2
}

pub(crate) fn below(path: &str, key: &str) -> String {
    format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// What a client gets by following every note.
    fn follow(root: &Value, path: &str, offset: usize, budget: usize) -> Value {
        let mut cuts = Vec::new();
        let mut part = page(root.pointer(path).unwrap().clone(), path, offset, budget, &mut cuts);
        assert!(part.to_string().len() <= budget + 32, "{part}");
        for cut in cuts {
            let rest = follow(root, &cut.path, cut.next_offset, budget);
            let mut place = cut.path[path.len()..].to_owned();
            if part.is_array() && !place.is_empty() {
                place = place.replacen(&format!("/{offset}"), "/0", 1);
            }
            match (part.pointer_mut(&place).unwrap(), rest) {
                (Value::String(text), Value::String(rest)) => text.push_str(&rest),
                (Value::Array(items), Value::Array(rest)) => items.extend(rest),
                (Value::Object(fields), Value::Object(rest)) => fields.extend(rest),
                unlike => panic!("{unlike:?}"),
            }
        }
        part
    }

    fn values() -> impl Strategy<Value = Value> {
        let text = "[a\"\\n\\x00é😀]{0,400}".prop_map(Value::from);
        prop_oneof![any::<i64>().prop_map(Value::from), text].prop_recursive(3, 60, 8, |inner| {
            let fields = prop::collection::btree_map("[a-c/~]{0,3}", inner.clone(), 0..8);
            prop_oneof![
                prop::collection::vec(inner, 0..8).prop_map(Value::from),
                fields.prop_map(|fields| fields.into_iter().collect()),
            ]
        })
    }

    proptest! {
        #[test]
        fn pages_fit_and_add_up_to_the_whole_value(value in values(), budget in 300..3000_usize) {
            prop_assert_eq!(follow(&value, "", 0, budget), value);
        }
    }
}
