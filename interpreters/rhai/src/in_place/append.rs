//! `all = all + more` and `m[k] = (m[k] ?? []) + [x]`, done by adding to the value that is there.

use std::cell::Cell;

use rhai::{BinaryExpr, Dynamic, EvalContext, Expr, Position, Token};

use super::place::Place;
use super::{Usage, evaluate};
use crate::chain::Chain;
use crate::diagnostic::Fallible;
use crate::rewrite::placed;

pub struct Append {
    target: Place,
    /// What is added, from left to right, each with the position of its `+`.
    addends: Vec<(Expr, Position)>,
    /// Set when the target turns out to be a number, to keep sums quick.
    given_up: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Array,
    Map,
    Text,
}

impl Kind {
    fn of(value: &Dynamic) -> Option<Self> {
        match value {
            // A sum has no tag, and the value in place would keep its own.
            _ if value.tag() != 0 => None,
            _ if value.is_array() => Some(Self::Array),
            _ if value.is_map() => Some(Self::Map),
            _ => value.is_string().then_some(Self::Text),
        }
    }
}

impl Append {
    pub fn of(BinaryExpr { lhs, rhs }: &BinaryExpr, usage: &Usage) -> Option<Self> {
        let (mut first, mut addends) = (rhs, Vec::new());
        while let Some((left, right)) = sum(first) {
            addends.push((right, first.position()));
            first = left;
        }
        addends.reverse();
        let (first, default) = match first {
            Expr::Coalesce(options, _) => (options.first()?, options.last()),
            _ => (first, None),
        };
        let is_number =
            |expr: &Expr| matches!(expr, Expr::IntegerConstant(..) | Expr::FloatConstant(..));
        if is_number(addends.first()?.0)
            || default.is_some_and(is_number)
            || Chain::of(first).variable()? != Chain::of(lhs).variable()?
            || usage.is_number(lhs)
        {
            return None;
        }
        let target = Place::of(lhs, usage)?;
        let is_safe = target.is_same(&Place::of(first, usage)?)
            && (!usage.is_unusual() || addends.iter().all(|(addend, _)| usage.is_pure(addend)))
            && usage.is_undisturbed(lhs, addends.iter().map(|(addend, _)| *addend));
        let addends = addends.into_iter().map(|(addend, plus)| (addend.clone(), plus));
        is_safe.then(|| Self { target, addends: addends.collect(), given_up: false.into() })
    }

    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.target.path.iter_mut().chain(self.addends.iter_mut().map(|(addend, _)| addend))
    }

    /// `None` if nothing was done, and the assignment must be run as it was written.
    pub fn run(&self, context: &mut EvalContext) -> Option<Fallible<Dynamic>> {
        if self.given_up.get() {
            return None;
        }
        let keys = self.target.keys(context)?;
        let kind = self.target.change(context.scope_mut(), &keys, |value| {
            self.given_up.set(value.is_int() || value.is_float());
            Kind::of(value)
        })??;
        Some(self.add(context, &keys, kind).map(Dynamic::from))
    }

    /// Changes the target only once every addend is known, since one may throw or read the target.
    fn add(&self, context: &mut EvalContext, keys: &[Dynamic], kind: Kind) -> Fallible<()> {
        let mut alike = Vec::new();
        let mut total = None;
        for (addend, plus) in &self.addends {
            let mut addend = evaluate(context, addend)?;
            if total.is_none() && kind == Kind::Text && addend.is_char() {
                addend = addend.to_string().into();
            }
            if total.is_none() && Kind::of(&addend) == Some(kind) {
                alike.push(addend);
                continue;
            }
            // Rhai knows what a sum of unlike types is.
            let mut so_far = total.unwrap_or_else(|| {
                let mut copy = self.target.read(context.scope(), keys, Dynamic::clone).expect(KEPT);
                extend(&mut copy, &alike);
                copy
            });
            let sum = context.call_native_fn_raw("+", false, &mut [&mut so_far, &mut addend]);
            total = Some(sum.map_err(|error| placed(error, *plus))?);
        }
        let store = |target: &mut Dynamic| match &total {
            Some(total) => *target = total.clone(),
            None => extend(target, &alike),
        };
        self.target.change(context.scope_mut(), keys, store).expect(KEPT);
        Ok(())
    }
}

const KEPT: &str = "no addend changes the target";

/// The two sides of a `+`.
pub fn sum(expr: &Expr) -> Option<(&Expr, &Expr)> {
    let Expr::FnCall(call, _) = expr else { return None };
    match (&call.op_token, call.args.as_slice()) {
        (Some(Token::Plus), [left, right]) => Some((left, right)),
        _ => None,
    }
}

/// Adds copies, since a copy of a constant can be changed and the constant's own items cannot.
fn extend(target: &mut Dynamic, addends: &[Dynamic]) {
    const ALIKE: &str = "the kinds were compared";
    for addend in addends {
        if let Ok(more) = addend.as_array_ref() {
            target.as_array_mut().expect(ALIKE).extend_from_slice(&more);
        } else if let Ok(more) = addend.as_map_ref() {
            target.as_map_mut().expect(ALIKE).extend(more.clone());
        } else {
            let more = addend.as_immutable_string_ref().expect(ALIKE);
            *target.as_immutable_string_mut().expect(ALIKE) += more.as_str();
        }
    }
}
