//! Spares the copies that would make ordinary loops quadratic, or slow.
//!
//! Rhai copies an array or a map whenever it is passed, returned or added to. Where no script could
//! tell the difference, as [`usage`] decides, these nodes work on the value where it is. Each falls
//! back on the code as it was written. `tests/it/rhai/copies.rs` holds them to stock Rhai.

mod append;
mod call;
mod field;
mod indexed;
mod parameters;
mod place;
mod store;
mod unused;
mod usage;

use std::cell::Cell;

pub use append::Append;
pub use call::Call;
pub use field::Field;
pub use indexed::{Indexed, split_before_conversion};
pub use parameters::{Parameters, is_moved, receive, take};
use rhai::{Dynamic, EvalContext, Expr, Position};
pub use store::{Push, Store};
pub use unused::{forget_unused, is_unused, is_unused_sort, unused};
pub use usage::Usage;

use crate::diagnostic::{Diagnostic, Fallible};
use crate::rewrite::Node;

fn evaluate(context: &mut EvalContext, expr: &Expr) -> Fallible<Dynamic> {
    Node::value_of(context, expr).map(Dynamic::flatten)
}

/// The number of items in an array or a map.
fn len(value: &Dynamic) -> Option<usize> {
    value.as_array_ref().map(|items| items.len()).or(value.as_map_ref().map(|map| map.len())).ok()
}

/// How many items a copy of the value holds, counting two levels.
fn size(value: &Dynamic) -> usize {
    let with_own = |item: &Dynamic| 1 + len(item).unwrap_or(0);
    match (value.as_array_ref(), value.as_map_ref()) {
        (Ok(items), _) => items.iter().map(with_own).sum(),
        (_, Ok(map)) => map.values().map(with_own).sum(),
        _ => 0,
    }
}

/// Counts the large copies that one place in a script makes, where they could not be spared.
#[derive(Default)]
pub struct Copies {
    times: Cell<usize>,
    items: Cell<usize>,
}

impl Copies {
    pub fn count(&self, value: &Dynamic, position: Position, warning: impl FnOnce() -> Diagnostic) {
        const LARGE: usize = 200;
        const TIMES: usize = 100;
        const ITEMS: usize = 250_000;
        let is_told = |copies: &Self| copies.times.get() >= TIMES && copies.items.get() >= ITEMS;
        if is_told(self) {
            return;
        }
        let size = size(value);
        if size >= LARGE {
            self.times.set(self.times.get() + 1);
            self.items.set(self.items.get().saturating_add(size));
            if is_told(self) {
                Diagnostic::warn_once(position, warning);
            }
        }
    }
}
