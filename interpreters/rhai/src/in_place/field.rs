//! `row.team`, for which Rhai would set up all that any chain of calls and indexes could need.

use rhai::{Dynamic, Expr, Scope, ScriptFuncDef, Stmt};

use super::Usage;
use super::place::{Place, read_part};
use crate::chain::Chain;
use crate::closure;
use crate::rewrite::Node;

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

    /// For a closure like `|row| row.team`, which need not be called.
    pub fn given_by(function: &ScriptFuncDef) -> Option<&'static Self> {
        let ([parameter], [Stmt::Expr(body)]) =
            (&*function.params, closure::body(function).statements())
        else {
            return None;
        };
        let Node::Field(field) = Node::of(Node::without_formula(body))? else { return None };
        (closure::is_closure(function) && field.place.variable == *parameter).then_some(field)
    }

    /// As [`Self::value`], if the variable held `item`.
    pub fn value_in(&self, item: &Dynamic) -> Option<Dynamic> {
        read_part(item, &self.keys, Dynamic::flatten_clone).filter(|value| !value.is_unit())
    }

    /// `None` unless each step finds its key in a map, and the value is not `()`.
    pub fn value(&self, scope: &Scope) -> Option<Dynamic> {
        self.place.read(scope, &self.keys, Dynamic::clone).filter(|value| !value.is_unit())
    }
}
