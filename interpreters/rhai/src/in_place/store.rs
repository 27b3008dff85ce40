//! `totals[key] = sum` and `rows.push(row)`, for which Rhai would set up all that any chain of calls
//! and indexes could need.

use std::cell::Cell;

use rhai::{BinaryExpr, Dynamic, EvalContext, Expr, Position, Stmt};

use super::place::{Place, index};
use super::{Usage, evaluate};
use crate::chain::{self, Chain};
use crate::diagnostic::Fallible;
use crate::json::limit_nesting;
use crate::modules;
use crate::rewrite::block;

/// An assignment to a part of a map or an array.
pub struct Store {
    target: Place,
    /// Set when the target turns out to be something else, such as a string.
    given_up: Cell<bool>,
}

impl Store {
    pub fn of(target: &Expr, usage: &Usage) -> Option<Self> {
        let target =
            Place::of(target, usage).filter(|it| !it.path.is_empty() && !it.has_calls())?;
        Some(Self { target, given_up: false.into() })
    }

    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.target.path.iter_mut()
    }

    /// `written` is a block with the assignment. `None` if nothing was done, and it must be run.
    pub fn run(&self, context: &mut EvalContext, written: &Expr) -> Option<Fallible<Dynamic>> {
        let Expr::Stmt(written) = written else { return None };
        let [Stmt::Assignment(parts)] = written.statements() else { return None };
        let (operator, BinaryExpr { lhs, rhs }) = &**parts;
        (!self.given_up.get()).then(|| {
            let mut value = evaluate(context, rhs)?;
            if self.store(context, &mut value).is_some() {
                return Ok(Dynamic::UNIT);
            }
            self.given_up.set(true);
            let rhs = Expr::DynamicConstant(value.into(), rhs.position());
            let sides = BinaryExpr { lhs: lhs.clone(), rhs };
            evaluate(context, &block([Stmt::Assignment((operator.clone(), sides).into())]))
        })
    }

    /// Takes the value, unless there is anything about it or the target that Rhai should see to.
    fn store(&self, context: &mut EvalContext, value: &mut Dynamic) -> Option<()> {
        let mut is_constant = false;
        value.deep_scan(|part| is_constant |= part.is_read_only());
        let keys = self.target.keys(context).filter(|_| !is_constant && value.tag() == 0)?;
        let (key, path) = keys.split_last()?;
        let mut replace = |old: &mut Dynamic| {
            (!old.is_read_only() && !old.is_shared()).then(|| *old = value.take())
        };
        self.target.change(context.scope_mut(), path, |whole| {
            if let Ok(key) = key.as_immutable_string_ref() {
                return replace(whole.as_map_mut().ok()?.entry(key.as_str().into()).or_default());
            }
            let mut items = whole.as_array_mut().ok()?;
            let index = index(key, items.len())?;
            replace(&mut items[index])
        })?
    }
}

pub struct Push {
    target: Place,
    item: Expr,
    position: Position,
    written: Expr,
}

impl Push {
    pub fn of(expr: &Expr, usage: &Usage) -> Option<Self> {
        let chain = Chain::of(expr);
        let (last, path) = chain.steps.split_last()?;
        let call = last.method().filter(|call| call.name == "push" && !last.optional)?;
        let [item] = call.args.as_slice() else { return None };
        let target = chain::build(chain.root.clone(), path);
        let is_safe = !usage.defines("push")
            && !usage.is_unusual()
            && usage.is_undisturbed(&target, [item].into_iter());
        let target = Place::of(&target, usage).filter(|place| is_safe && !place.has_calls())?;
        Some(Self {
            target,
            item: item.clone(),
            position: last.expr.position(),
            written: expr.clone(),
        })
    }

    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.target.path.iter_mut().chain([&mut self.item])
    }

    /// `None` if nothing was done, and the call must be run as it was written.
    pub fn run(&self, context: &mut EvalContext) -> Option<Fallible<Dynamic>> {
        // A module may have brought a method `push` of its own.
        let keys = (!modules::any_unusual()).then(|| self.target.keys(context))??;
        self.target.change(context.scope_mut(), &keys, |it| it.is_array().then_some(()))??;
        Some(evaluate(context, &self.item).and_then(|mut item| {
            if item.is_array() {
                // As in the library's `push`, where a copy of a constant is no longer one.
                item = Dynamic::from_array(item.cast());
                limit_nesting(&item, self.position);
            }
            let push = |it: &mut Dynamic| it.as_array_mut().map(|mut it| it.push(item.take())).ok();
            match self.target.change(context.scope_mut(), &keys, push).flatten() {
                Some(()) => Ok(Dynamic::UNIT),
                None => evaluate(context, &self.written_with(item)),
            }
        }))
    }

    /// The call, for an item that has been evaluated and has changed the target after all.
    #[cold]
    fn written_with(&self, item: Dynamic) -> Expr {
        let mut chain = Chain::of(&self.written);
        let mut last = chain.steps.pop().expect("it ends in the call");
        let mut call = last.method().expect("it ends in the call").clone();
        call.args[0] = Expr::DynamicConstant(item.into(), self.position);
        let call = Expr::MethodCall(call.into(), self.position);
        last.expr = &call;
        chain.steps.push(last);
        chain::build(chain.root.clone(), &chain.steps)
    }
}
