//! Between arrays and maps: grouping, indexing, counting and listing entries.

use std::collections::{BTreeMap, BTreeSet};

use rhai::{Array, Dynamic, Engine, FnPtr, Identifier, Map, NativeCallContext as Context};

use super::callback::Callback;
use super::scalar_text;
use crate::diagnostic::{Diagnostic, Fallible, type_of};
use crate::json;

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("group_by", |context: Context, items: &mut Array, key: FnPtr| {
            tally(&context, items, &key, |group: &mut Array, item| group.push(item.clone()))
        })
        .register_fn("index_by", |context: Context, items: &mut Array, key: FnPtr| {
            tally(&context, items, &key, |last: &mut Dynamic, item| *last = item.clone())
        })
        .register_fn("count_by", |context: Context, items: &mut Array, key: FnPtr| {
            tally(&context, items, &key, |count: &mut i64, _| *count += 1)
        })
        .register_fn("unique", |items: &mut Array| unique(items, items))
        .register_fn("unique", |context: Context, items: &mut Array, key: FnPtr| {
            let keys = Callback::new(&context, &key).on_each(items)?;
            unique(items, &keys)
        })
        .register_fn("entries", entries)
        .register_fn("from_entries", from_entries);
}

/// Folds the items that share a key into one value of a map.
fn tally<T: Default + Into<Dynamic>>(
    context: &Context,
    items: &mut Array,
    key: &FnPtr,
    add: impl Fn(&mut T, &Dynamic),
) -> Fallible<Map> {
    let keys = Callback::new(context, key).on_each(items)?;
    let mut groups = BTreeMap::<Identifier, T>::new();
    for (key, item) in keys.iter().zip(items) {
        add(groups.entry(scalar_text(context.fn_name(), key)?.as_str().into()).or_default(), item);
    }
    Ok(groups.into_iter().map(|(key, group)| (key, group.into())).collect())
}

/// Keeps the first item for each key.
fn unique(items: &[Dynamic], keys: &[Dynamic]) -> Fallible<Array> {
    let mut seen = BTreeSet::new();
    let mut kept = Array::new();
    for (item, key) in items.iter().zip(keys) {
        // `1 == 1.0`, so they are one key, also within an array or a map.
        let mut key = key.flatten_clone();
        key.deep_scan(|part| {
            if let Some(whole) = part.as_float().ok().and_then(as_whole) {
                *part = whole.into();
            }
        });
        if seen.insert(json::write(&key)?) {
            kept.push(item.clone());
        }
    }
    Ok(kept)
}

fn entries(map: Map) -> Array {
    let pair =
        |(key, value): (Identifier, _)| Dynamic::from_array(vec![key.as_str().into(), value]);
    map.into_iter().map(pair).collect()
}

fn from_entries(entries: Array) -> Fallible<Map> {
    let entry = |entry: Dynamic| {
        let kind = type_of(&entry);
        let Some(Ok([key, value])) = entry.try_cast::<Array>().map(<[Dynamic; 2]>::try_from) else {
            let message = format!("`from_entries` needs `[key, value]` pairs, but met {kind}");
            return Err(Diagnostic::new(message).into());
        };
        Ok((scalar_text("from_entries", &key)?.as_str().into(), value))
    };
    entries.into_iter().map(entry).collect()
}

/// The integer that a float equals, if there is one.
fn as_whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < i64::MAX as f64).then_some(number as i64)
}
