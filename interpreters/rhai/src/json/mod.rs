//! JSON to Rhai values and back, with no tree in between.

mod read;
mod write;

pub use read::read;
use rhai::{Dynamic, ImmutableString, Position};
pub use write::{append, write, write_string};

use crate::diagnostic::Diagnostic;

/// How deep arrays and maps may nest. Rhai copies and frees them recursively.
const MAX_NESTING: usize = 1000;

/// An integer outside `i64`, kept as its digits so that an id survives the trip through a script.
#[derive(Clone, PartialEq)]
pub struct BigInt(pub ImmutableString);

/// Stops the run if a value that is being built has grown too deep.
pub fn limit_nesting(value: &Dynamic, position: Position) {
    if is_deeper_than(value, MAX_NESTING) {
        nested_too_deep().at(position).overflow();
    }
}

/// The same for a reader that has come this deep.
pub fn limit_depth(depth: usize) {
    if depth > MAX_NESTING {
        nested_too_deep().overflow();
    }
}

fn is_deeper_than(value: &Dynamic, levels: usize) -> bool {
    let too_deep = |inner: &Dynamic| levels == 0 || is_deeper_than(inner, levels - 1);
    value.as_array_ref().is_ok_and(|items| items.iter().any(too_deep))
        || value.as_map_ref().is_ok_and(|fields| fields.values().any(too_deep))
}

fn nested_too_deep() -> Diagnostic {
    Diagnostic::new(format!("a value is nested more than {MAX_NESTING} deep"))
        .help("keep the items side by side in one array, not inside each other")
}
