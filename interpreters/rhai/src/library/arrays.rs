//! Searching, transforming and cutting arrays and ranges.

use std::ops::{Range, RangeInclusive};

use rhai::{Array, Dynamic, Engine, FnPtr, NativeCallContext as Context};

use super::callback::Callback;
use super::{count, mutating, scalar_text, span};
use crate::diagnostic::{Diagnostic, Fallible};
use crate::json::limit_nesting;

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("map", map)
        .register_fn("filter", filter)
        .register_fn("find", find)
        .register_fn("some", any)
        .register_fn("any", any)
        .register_fn("all", all)
        .register_fn("join", join)
        .register_fn("join", |items: &mut Array| join(items, ""))
        .register_fn("flatten", flatten)
        .register_fn("slice", slice)
        .register_fn("slice", |items: &mut Array, start: i64| slice(items, start, i64::MAX))
        .register_fn("chunks", chunks);
    register_range::<Range<i64>>(engine);
    register_range::<RangeInclusive<i64>>(engine);

    mutating("push").register_into_engine(engine, |context: Context, items: &mut Array, inner| {
        let inner = Dynamic::from_array(inner);
        limit_nesting(&inner, context.call_position());
        items.push(inner);
    });
    mutating("reverse").register_into_engine(engine, |items: &mut Array| {
        items.reverse();
        items.clone()
    });
    mutating("pad").register_into_engine(engine, |items: &mut Array, len: i64, item: Dynamic| {
        items.resize(count(len).max(items.len()), item);
        items.clone()
    });
    mutating("dedup").register_into_engine(engine, |context: Context, items: &mut Array| {
        dedup(items, |a, b| context.call_native_fn("==", (a.clone(), b.clone())))
    });
    mutating("dedup").register_into_engine(engine, |context: Context, items: &mut Array, f| {
        let same = Callback::new(&context, &f);
        dedup(items, |a, b| Ok(same.on_pair(a, b)?.as_bool() == Ok(true)))
    });
}

fn register_range<R: Iterator<Item = i64> + Clone + 'static>(engine: &mut Engine) {
    let items = |range: R| range.map(Dynamic::from_int).collect::<Array>();
    engine
        .register_fn("to_array", items)
        .register_fn("map", move |context: Context, range, f| map(context, &mut items(range), f))
        .register_fn("filter", move |context: Context, range, f| {
            filter(context, &mut items(range), f)
        });
}

fn map(context: Context, items: &mut Array, f: FnPtr) -> Fallible<Array> {
    Callback::new(&context, &f).on_each(items)
}

fn filter(context: Context, items: &mut Array, f: FnPtr) -> Fallible<Array> {
    let test = Callback::new(&context, &f);
    let mut kept = Array::new();
    for (index, item) in items.iter_mut().enumerate() {
        if test.accepts(index, item)? {
            kept.push(item.clone());
        }
    }
    Ok(kept)
}

fn find(context: Context, items: &mut Array, f: FnPtr) -> Fallible<Dynamic> {
    let found = Callback::new(&context, &f).position(items, true)?;
    Ok(found.map(|index| items[index].clone()).unwrap_or_default())
}

fn any(context: Context, items: &mut Array, f: FnPtr) -> Fallible<bool> {
    Ok(Callback::new(&context, &f).position(items, true)?.is_some())
}

fn all(context: Context, items: &mut Array, f: FnPtr) -> Fallible<bool> {
    Ok(Callback::new(&context, &f).position(items, false)?.is_none())
}

fn join(items: &mut Array, separator: &str) -> Fallible<String> {
    let mut joined = String::new();
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            joined.push_str(separator);
        }
        joined.push_str(&scalar_text("join", item)?);
    }
    Ok(joined)
}

fn flatten(items: Array) -> Array {
    let mut flat = Array::with_capacity(items.len());
    for item in items {
        match item.try_cast_result::<Array>() {
            Ok(inner) => flat.extend(inner),
            Err(single) => flat.push(single),
        }
    }
    flat
}

fn slice(items: &mut Array, start: i64, end: i64) -> Array {
    items[span(items.len(), start, end)].to_vec()
}

fn chunks(items: &mut Array, size: i64) -> Fallible<Array> {
    if size < 1 {
        return Err(Diagnostic::new(format!("`chunks` needs a size above 0, not {size}")).into());
    }
    Ok(items.chunks(count(size)).map(|chunk| chunk.to_vec().into()).collect())
}

/// Drops each item that is the same as the one kept before it.
fn dedup(
    items: &mut Array,
    same: impl Fn(&Dynamic, &Dynamic) -> Fallible<bool>,
) -> Fallible<Array> {
    let mut kept = Array::new();
    for item in items.iter() {
        if !kept.last().map_or(Ok(false), |last| same(last, item))? {
            kept.push(item.clone());
        }
    }
    items.clone_from(&kept);
    Ok(kept)
}
