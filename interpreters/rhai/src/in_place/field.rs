//! `row.team`, for which Rhai would set up all that any chain of calls and indexes could need.

use rhai::{Dynamic, Expr, Scope};

use super::Usage;
use super::place::Place;
use crate::chain::Chain;

pub struct Field {
    place: Place,
    keys: Vec<Dynamic>,
}

impl Field {
    /// For a chain from a variable whose steps are all keys that are written out.
    pub fn of(expr: &Expr, usage: &Usage) -> Option<Self> {
        let steps = Chain::of(expr).steps;
        let keys = steps.iter().map(|step| step.key().map(Into::into));
        Some(Self { keys: keys.collect::<Option<_>>()?, place: Place::of(expr, usage)? })
    }

    /// `None` unless each step finds its key in a map, and the value is not `()`.
    pub fn value(&self, scope: &Scope) -> Option<Dynamic> {
        self.place.read(scope, &self.keys, Dynamic::clone).filter(|value| !value.is_unit())
    }
}
