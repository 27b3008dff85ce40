//! The functions that scripts get on top of Rhai's own. One with the same name and parameter types
//! as a stock function takes its place.

mod arrays;
mod ascii_classes;
mod callback;
pub mod characters;
mod codecs;
mod csv;
mod dates;
mod documents;
pub mod files;
mod groups;
mod numbers;
mod order;
mod reduce;
mod regex;
mod system;
mod text;
mod tools;
mod urls;

pub use order::{Comparison, unordered};
use rhai::{Dynamic, Engine, FuncRegistration, ImmutableString};
pub use tools::describe_failure;

use crate::diagnostic::{Diagnostic, Fallible, type_of};
use crate::json::BigInt;

pub fn register(engine: &mut Engine) {
    arrays::register(engine);
    characters::register(engine);
    codecs::register(engine);
    csv::register(engine);
    dates::register(engine);
    documents::register(engine);
    files::register(engine);
    groups::register(engine);
    numbers::register(engine);
    order::register(engine);
    reduce::register(engine);
    regex::register(engine);
    system::register(engine);
    text::register(engine);
    tools::register(engine);
    urls::register(engine);
}

/// A function that changes its first argument, and so is refused on a constant.
fn mutating(name: &str) -> FuncRegistration {
    FuncRegistration::new(name).with_purity(false)
}

/// The text of a string, number, character or boolean, for `function` to use.
fn scalar_text(function: &str, value: &Dynamic) -> Fallible<ImmutableString> {
    if let Ok(text) = value.as_immutable_string_ref() {
        return Ok(text.clone());
    }
    if let Some(big) = value.read_lock::<BigInt>() {
        return Ok(big.0.clone());
    }
    if value.is_int() || value.is_float() || value.is_bool() || value.is_char() {
        return Ok(value.to_string().into());
    }
    let help = if value.is_unit() {
        "() is a missing key or a null: give it a default with `?? \"none\"`"
    } else {
        "pick one field of it, or convert it with `to_json`"
    };
    let message = format!("`{function}` needs strings or numbers, but met {}", type_of(value));
    Err(Diagnostic::new(message).help(help).into())
}

/// A count or length, where a negative one means none.
fn count(value: i64) -> usize {
    usize::try_from(value.max(0)).unwrap_or(usize::MAX)
}

/// The part of `len` items from `start` up to `end`. Negative bounds count from the back.
fn span(len: usize, start: i64, end: i64) -> std::ops::Range<usize> {
    let place = |bound: i64| count(if bound < 0 { bound + len as i64 } else { bound }).min(len);
    place(start)..place(end).max(place(start))
}
