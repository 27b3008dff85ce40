//! `totals[key]`, which is read as a [`Field`](super::Field) is, and `text[i]` and `text[i..j]`, for
//! which Rhai would count characters from the start each time.

use std::cell::Cell;
use std::ops::{Range, RangeInclusive};

use rhai::{Dynamic, EvalContext, Expr, ImmutableString, Stmt};

use super::place::{Place, index, read_part};
use super::{Usage, evaluate};
use crate::chain::{self, Chain, Step};
use crate::library::characters;
use crate::rewrite::block;

pub struct Indexed {
    whole: Place,
    index: Expr,
    /// With calls in its keys it is only for strings, in which an index seldom misses.
    pub has_calls: bool,
    given_up: Cell<bool>,
}

impl Indexed {
    pub fn of(expr: &Expr, usage: &Usage) -> Option<Self> {
        Chain::of(expr).steps.last().filter(|step| is_computed_index(step))?;
        let mut whole = Place::of(expr, usage)?;
        let (has_calls, index) = (whole.has_calls(), whole.path.pop()?);
        Some(Self { whole, index, has_calls, given_up: false.into() })
    }

    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.whole.path.iter_mut().chain([&mut self.index])
    }

    /// `None` unless a map, an array or a string has that part, and it is not `()`.
    pub fn value(&self, context: &mut EvalContext) -> Option<Dynamic> {
        if self.given_up.get() {
            return None;
        }
        let keys = self.whole.keys(context)?;
        if self.has_calls
            && self.whole.read(context.scope(), &keys, Dynamic::is_string) != Some(true)
        {
            self.given_up.set(true);
            return None;
        }
        let key = evaluate(context, &self.index).ok()?;
        let part = |whole: &Dynamic| match whole.as_immutable_string_ref() {
            Ok(text) => part_of_text(&text, key),
            Err(_) => read_part(whole, &[key], Dynamic::clone),
        };
        self.whole.read(context.scope(), &keys, part)?.filter(|value| !value.is_unit())
    }
}

fn part_of_text(text: &ImmutableString, key: Dynamic) -> Option<Dynamic> {
    let count = characters::count(text);
    if key.is_int() {
        let at = index(&key, count)?;
        return characters::between(text, at..at + 1).chars().next().map(Dynamic::from);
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
    (start < end && end <= count).then(|| characters::between(text, start..end).into())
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
