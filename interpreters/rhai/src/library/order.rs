//! What comes before what: the ordering operators, sorting, and the least and greatest item.

use std::cmp::Ordering;

use rhai::{Array, Dynamic, Engine, FnPtr, NativeCallContext as Context, Token};

use super::callback::Callback;
use super::mutating;
use super::numbers::as_number;
use crate::diagnostic::{Diagnostic, Fallible, excerpt, type_of};
use crate::in_place;

pub fn register(engine: &mut Engine) {
    use Ordering::{Greater, Less};
    for (sort, order, first) in [("sort", "order", Less), ("sort_desc", "order_desc", Greater)] {
        engine.register_fn(order, move |items: &mut Array| {
            order_of(items, first).map(|order| copy_in_order(items, &order))
        });
        mutating(sort).register_into_engine(engine, move |context: Context, items: &mut Array| {
            rearrange(&context, items, |items| order_of(items, first))
        });
    }
    for (sort, order, first) in [
        ("sort", "order", Less),
        ("sort_by", "order_by", Less),
        ("sort_desc", "order_desc", Greater),
    ] {
        engine.register_fn(order, move |context: Context, items: &mut Array, f| {
            order_by(&context, items, &f, first).map(|order| copy_in_order(items, &order))
        });
        mutating(sort).register_into_engine(
            engine,
            move |context: Context, items: &mut Array, f| {
                rearrange(&context, items, |items| order_by(&context, items, &f, first))
            },
        );
    }
    for (name, by_key, first) in [("min", "min_by", Less), ("max", "max_by", Greater)] {
        engine.register_fn(name, move |items: &mut Array| extreme(items, items, first));
        engine.register_fn(by_key, move |context: Context, items: &mut Array, key: FnPtr| {
            let keys = Callback::new(&context, &key).on_each(items)?;
            extreme(items, &keys, first)
        });
    }
}

/// One of `<`, `<=`, `>` and `>=`.
#[derive(Clone, Copy)]
pub struct Comparison {
    side: Ordering,
    or_equal: bool,
}

impl Comparison {
    pub fn of(operator: &Token) -> Option<Self> {
        let (side, or_equal) = match operator {
            Token::LessThan => (Ordering::Less, false),
            Token::LessThanEqualsTo => (Ordering::Less, true),
            Token::GreaterThan => (Ordering::Greater, false),
            Token::GreaterThanEqualsTo => (Ordering::Greater, true),
            _ => return None,
        };
        Some(Self { side, or_equal })
    }

    pub fn accepts(self, order: Ordering) -> bool {
        order == self.side || (self.or_equal && order.is_eq())
    }

    /// `None` unless both are numbers, both text or both booleans.
    pub fn holds(self, a: &Dynamic, b: &Dynamic) -> Option<bool> {
        if a.is_float() || b.is_float() {
            return Some(self.holds_for_floats(as_number(a)?, as_number(b)?));
        }
        compare_scalars(a, b).map(|order| self.accepts(order))
    }

    pub fn holds_for_floats(self, a: f64, b: f64) -> bool {
        let order = if nearly_equal(a, b) { Some(Ordering::Equal) } else { a.partial_cmp(&b) };
        order.is_some_and(|order| self.accepts(order))
    }
}

/// Rhai's `==` on floats, which the ordering operators must agree with.
fn nearly_equal(a: f64, b: f64) -> bool {
    let scale = if a * b == 0.0 { 1.0 } else { a.abs().max(b.abs()) };
    (a - b).abs() / scale <= f64::EPSILON
}

fn compare_scalars(a: &Dynamic, b: &Dynamic) -> Option<Ordering> {
    let is_text = |value: &Dynamic| value.is_string() || value.is_char();
    if let (Ok(a), Ok(b)) = (a.as_int(), b.as_int()) {
        Some(a.cmp(&b))
    } else if let (Ok(a), Ok(b)) = (a.as_immutable_string_ref(), b.as_immutable_string_ref()) {
        Some(a.as_str().cmp(b.as_str()))
    } else if let Some((a, b)) = as_number(a).zip(as_number(b)) {
        a.partial_cmp(&b)
    } else if is_text(a) && is_text(b) {
        Some(a.to_string().cmp(&b.to_string()))
    } else {
        Some(a.as_bool().ok()?.cmp(&b.as_bool().ok()?))
    }
}

/// The order of sort keys, where arrays compare item by item.
fn compare(a: &Dynamic, b: &Dynamic) -> Fallible<Ordering> {
    if let Some(order) = compare_scalars(a, b) {
        return Ok(order);
    }
    let (Ok(a), Ok(b)) = (a.as_array_ref(), b.as_array_ref()) else {
        return Err(unordered(a, b).into());
    };
    let mut orders = a.iter().zip(b.iter()).map(|(a, b)| compare(a, b));
    orders.find(|order| !matches!(order, Ok(Ordering::Equal))).unwrap_or(Ok(a.len().cmp(&b.len())))
}

#[cold]
pub fn unordered(a: &Dynamic, b: &Dynamic) -> Diagnostic {
    let describe = |value: &Dynamic| match value.as_immutable_string_ref() {
        Ok(text) => format!("string {}", excerpt(&text)),
        Err(_) if as_number(value).is_some() => format!("{} {value}", type_of(value)),
        Err(_) => type_of(value).to_owned(),
    };
    let either = |test: fn(&Dynamic) -> bool| test(a) || test(b);
    let help = if either(Dynamic::is_unit) {
        "() is a missing key or a null: check the spelling, or give a default, as in `(x ?? 0)`"
    } else if either(Dynamic::is_map) {
        "order maps by a field, as in `rows.sort_by(|row| row.name)`"
    } else if either(Dynamic::is_string) {
        "convert text with `parse_int`, `parse_float` or `parse_date` first"
    } else {
        "numbers order with numbers, and strings with strings"
    };
    Diagnostic::new(format!("cannot order {} and {}", describe(a), describe(b))).help(help)
}

fn extreme(items: &[Dynamic], keys: &[Dynamic], wanted: Ordering) -> Fallible<Dynamic> {
    let mut best = 0;
    for index in 1..keys.len() {
        if compare(&keys[index], &keys[best])? == wanted {
            best = index;
        }
    }
    Ok(items.get(best).cloned().unwrap_or_default())
}

/// Indexes of items, in the order in which the items belong.
type Order = Vec<usize>;

fn copy_in_order(items: &[Dynamic], order: &[usize]) -> Array {
    order.iter().map(|&index| items[index].clone()).collect()
}

/// Sorts the array itself, and gives a copy too, so that a chain of calls can go on.
fn rearrange(
    context: &Context,
    items: &mut Array,
    order: impl FnOnce(&mut Array) -> Fallible<Order>,
) -> Fallible<Array> {
    let is_unused = in_place::is_unused(context);
    *items = order(items)?.iter().map(|&index| items[index].take()).collect();
    Ok(if is_unused { Array::new() } else { items.clone() })
}

fn order_of(keys: &[Dynamic], first: Ordering) -> Fallible<Order> {
    let integers: Option<Vec<i64>> = keys.iter().map(|key| key.as_int().ok()).collect();
    match integers {
        Some(keys) => merge_sort(keys.len(), |a, b| Ok(keys[a].cmp(&keys[b]) == first)),
        None => merge_sort(keys.len(), |a, b| Ok(compare(&keys[a], &keys[b])? == first)),
    }
}

/// Sorts by a key closure, or by a comparator that gives a number or says "`a` comes first".
fn order_by(context: &Context, items: &mut Array, f: &FnPtr, first: Ordering) -> Fallible<Order> {
    let callback = Callback::new(context, f);
    if callback.takes_one() {
        return order_of(&callback.on_each(items)?, first);
    }
    merge_sort(items.len(), |a, b| {
        let (a, b) = if first.is_lt() { (a, b) } else { (b, a) };
        let verdict = callback.on_pair(&items[a], &items[b])?;
        let is_below_zero = as_number(&verdict).filter(|n| !n.is_nan()).map(|n| n < 0.0);
        is_below_zero.or(verdict.as_bool().ok()).ok_or_else(|| {
            Diagnostic::new(format!("a comparator must give a number, not {verdict:?}"))
                .help("or sort by a key, as in `rows.sort_by(|row| row.name)`")
                .into()
        })
    })
}

/// A stable sort. The standard one can neither pass an error on nor bear an inconsistent order.
fn merge_sort(count: usize, precedes: impl Fn(usize, usize) -> Fallible<bool>) -> Fallible<Order> {
    let mut order: Order = (0..count).collect();
    let mut merged = Vec::with_capacity(order.len());
    let mut width = 1;
    while width < order.len() {
        for pair in order.chunks(2 * width) {
            let (mut left, mut right) = pair.split_at(width.min(pair.len()));
            while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
                let side = if precedes(b, a)? { &mut right } else { &mut left };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut order, &mut merged);
        merged.clear();
        width *= 2;
    }
    Ok(order)
}
