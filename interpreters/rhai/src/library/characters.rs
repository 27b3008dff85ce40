//! Finds a string's characters by their position. Stock Rhai counts from the start each time, which
//! makes a loop over a long string quadratic. This keeps an index of the last few long strings.

use std::cell::RefCell;
use std::ops::Range;

use rhai::{Dynamic, Engine, ImmutableString};

use super::span;

/// Up to this many bytes, counting is quicker than finding the index.
const SHORT: usize = 96;
const KEPT: usize = 4;
const STRIDE: usize = 16;

struct Index {
    text: ImmutableString,
    count: usize,
    /// The byte at which every `STRIDE`th character starts. Empty until it is needed.
    marks: Vec<usize>,
}

pub fn register(engine: &mut Engine) {
    let len = |text: ImmutableString| count(&text) as i64;
    engine
        .register_fn("len", len)
        .register_fn("get$len", len)
        .register_fn("get", get)
        .register_fn("slice", slice)
        .register_fn("slice", |text, start| slice(text, start, i64::MAX))
        .register_fn("sub_string", sub_string)
        .register_fn("sub_string", |text, start| sub_string(text, start, i64::MAX))
        .register_fn("index_of", index_of)
        .register_fn("index_of", |text, wanted: char, start| {
            index_of(text, wanted.encode_utf8(&mut [0; 4]), start)
        });
}

pub fn count(text: &ImmutableString) -> usize {
    if text.len() <= SHORT { text.chars().count() } else { with_index(text, |index| index.count) }
}

/// The characters at these positions, as far as there are any.
pub fn between(text: &ImmutableString, positions: Range<usize>) -> &str {
    &text[offset(text, positions.start)..offset(text, positions.end)]
}

fn offset(text: &ImmutableString, position: usize) -> usize {
    let after = |start: usize, skipped: usize| {
        text[start..].char_indices().nth(skipped).map_or(text.len(), |(at, _)| start + at)
    };
    if text.len() <= SHORT {
        return after(0, position);
    }
    with_index(text, |index| {
        if position >= index.count {
            return text.len();
        }
        if index.count == text.len() {
            return position;
        }
        if index.marks.is_empty() {
            index.marks = text.char_indices().step_by(STRIDE).map(|(at, _)| at).collect();
        }
        after(index.marks[position / STRIDE], position % STRIDE)
    })
}

fn with_index<T>(text: &ImmutableString, look: impl FnOnce(&mut Index) -> T) -> T {
    thread_local!(static RECENT: RefCell<Vec<Index>> = const { RefCell::new(Vec::new()) });
    RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.iter().position(|index| index.text.ptr_eq(text)) {
            recent[..=known].rotate_right(1);
        } else {
            // A string that only its index still holds would take up the script's memory.
            recent.retain_mut(|index| index.text.get_mut().is_none());
            recent.truncate(KEPT - 1);
            let count = text.chars().count();
            recent.insert(0, Index { text: text.clone(), count, marks: Vec::new() });
        }
        look(&mut recent[0])
    })
}

fn get(text: ImmutableString, position: i64) -> Dynamic {
    let position = if position < 0 { position + count(&text) as i64 } else { position };
    let rest = usize::try_from(position).map_or("", |at| &text[offset(&text, at)..]);
    rest.chars().next().map(Dynamic::from).unwrap_or_default()
}

fn slice(text: ImmutableString, start: i64, end: i64) -> ImmutableString {
    between(&text, span(count(&text), start, end)).into()
}

fn sub_string(text: ImmutableString, start: i64, len: i64) -> ImmutableString {
    let start = span(count(&text), start, i64::MAX).start;
    between(&text, start..start.saturating_add(super::count(len))).into()
}

fn index_of(text: ImmutableString, wanted: &str, start: i64) -> i64 {
    let rest = span(count(&text), start, i64::MAX);
    let start = rest.start;
    let rest = between(&text, rest);
    let found = rest.find(wanted).filter(|_| !rest.is_empty());
    found.map_or(-1, |at| (start + rest[..at].chars().count()) as i64)
}
