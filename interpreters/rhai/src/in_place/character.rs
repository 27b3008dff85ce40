//! `text[i]` and `text[i..j]`, for which Rhai would count characters from the start each time.

use std::cell::Cell;
use std::ops::{Range, RangeInclusive};

use rhai::{Dynamic, EvalContext, Expr, Stmt};

use super::place::{Place, index};
use super::{Usage, evaluate};
use crate::chain::{self, Chain, Step};
use crate::library::characters;
use crate::rewrite::block;

pub struct Character {
    text: Place,
    index: Expr,
    /// Set when what is indexed turns out to be no string, as it mostly does.
    given_up: Cell<bool>,
}

impl Character {
    pub fn of(expr: &Expr, usage: &Usage) -> Option<Self> {
        Chain::of(expr).steps.last().filter(|step| is_computed_index(step))?;
        let mut text = Place::of(expr, usage)?;
        let index = text.path.pop()?;
        Some(Self { text, index, given_up: false.into() })
    }

    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.text.path.iter_mut().chain([&mut self.index])
    }

    /// `None` for anything but a part that is within a string.
    pub fn value(&self, context: &mut EvalContext) -> Option<Dynamic> {
        if self.given_up.get() {
            return None;
        }
        let keys = self.text.keys(context)?;
        let as_text = |value: &Dynamic| Some(value.as_immutable_string_ref().ok()?.clone());
        let text = self.text.read(context.scope(), &keys, as_text).flatten();
        self.given_up.set(text.is_none());
        let (text, key) = (text?, evaluate(context, &self.index).ok()?);
        let count = characters::count(&text);
        if key.is_int() {
            let at = index(&key, count)?;
            return characters::between(&text, at..at + 1).chars().next().map(Dynamic::from);
        }
        let (start, end) = match key.try_cast_result::<Range<i64>>() {
            Ok(range) => (range.start, range.end),
            Err(key) => {
                let (start, last) = key.try_cast::<RangeInclusive<i64>>()?.into_inner();
                // Stock Rhai gives no character for `i..=i`.
                (start, last.checked_add(1).filter(|_| last > start)?)
            }
        };
        let (start, end) = (usize::try_from(start).ok()?, usize::try_from(end).ok()?);
        (start < end && end <= count).then(|| characters::between(&text, start..end).into())
    }
}

/// Turns `text[i].to_upper()` into `{ text[i] }.to_upper()`, so that the index ends a chain.
pub fn split_before_conversion(expr: &Expr, usage: &Usage) -> Option<Expr> {
    let chain = Chain::of(expr);
    chain.variable()?;
    let (path, calls) =
        chain.steps.split_at(chain.steps.iter().position(|s| s.method().is_some())?);
    let conversion = calls[0].method()?;
    let can_split = is_computed_index(path.last()?)
        && ["to_int", "to_lower", "to_string", "to_upper"].contains(&conversion.name.as_str())
        && chain.steps.iter().all(|step| !step.optional)
        && calls
            .iter()
            .filter_map(Step::method)
            .flat_map(|call| &call.args)
            .all(|a| usage.is_pure(a))
        && !usage.is_unusual();
    can_split.then(|| {
        let part = chain::build(chain.root.clone(), path);
        chain::build(block([Stmt::Expr(part.into())]), calls)
    })
}

fn is_computed_index(step: &Step) -> bool {
    step.in_brackets && !step.expr.is_constant()
}
