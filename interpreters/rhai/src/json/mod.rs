//! JSON to Rhai values and back, with no tree in between.

mod read;
mod write;

pub use read::read;
pub use write::{append, write, write_string};

use crate::diagnostic::Diagnostic;

/// How deep arrays and maps may nest. Rhai copies and frees them recursively.
pub const MAX_NESTING: usize = 1000;

/// An integer outside `i64`, kept as its digits so that an id survives the trip through a script.
#[derive(Clone, PartialEq)]
pub struct BigInt(pub rhai::ImmutableString);

pub fn nested_too_deep() -> Diagnostic {
    Diagnostic::new(format!("a value is nested more than {MAX_NESTING} deep"))
        .help("keep the items side by side in one array, not inside each other")
}
