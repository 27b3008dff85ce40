//! Where the rewriter puts the nodes of [`crate::in_place`].

use rhai::{BinaryExpr, Expr, FnCallExpr, Position};

use super::{Node, Rewriter};
use crate::chain;
use crate::in_place::{Append, Call, Indexed, Push, Store};

impl Rewriter<'_> {
    /// Each level doubles the code beneath it, so only the outermost few get a short cut.
    pub(super) fn may_duplicate(&self) -> bool {
        self.is_repeated && self.duplicated < 4
    }

    pub(super) fn within_duplicate(&self, is_duplicated: bool) -> Self {
        Self { duplicated: self.duplicated + u8::from(is_duplicated), ..*self }
    }

    /// Rewrites a chain, and gives its short cut if it ends in an index.
    pub(super) fn indexed_chain(&self, chain: &mut Expr) -> Option<Indexed> {
        let mut indexed = self.may_duplicate().then(|| Indexed::of(chain, self.usage)).flatten();
        for key in indexed.iter_mut().flat_map(Indexed::exprs) {
            self.within_duplicate(true).expr(key);
        }
        self.within_duplicate(indexed.is_some()).chain(chain);
        indexed
    }

    pub(super) fn assignment_in_place(&self, sides: &BinaryExpr) -> Option<Node> {
        if let Some(mut append) = Append::of(sides, self.usage) {
            append.exprs().for_each(|expr| self.within_duplicate(true).expr(expr));
            return Some(Node::Append(append));
        }
        let Expr::FnCall(call, position) = &sides.rhs else { return None };
        let target = chain::variable_name(&sides.lhs).filter(|_| !self.in_try)?;
        self.call_in_place(call, *position, Some(target))
    }

    pub(super) fn store(&self, target: &Expr) -> Option<Node> {
        let mut store = Store::of(target, self.usage)?;
        store.exprs().for_each(|expr| self.within_duplicate(true).expr(expr));
        Some(Node::Store(store))
    }

    pub(super) fn push(&self, chain: &Expr) -> Option<Node> {
        let mut push = self.may_duplicate().then(|| Push::of(chain, self.usage))??;
        push.exprs().for_each(|expr| self.within_duplicate(true).expr(expr));
        Some(Node::Push(push))
    }

    pub(super) fn call_in_place(
        &self,
        call: &FnCallExpr,
        at: Position,
        target: Option<&str>,
    ) -> Option<Node> {
        let mut call = Call::of(call, at, target, self.parameters, self.usage)?;
        call.exprs().for_each(|expr| self.within_duplicate(true).expr(expr));
        Some(Node::Call(call))
    }

    /// Whether it is the stock `contains` or `len`, which only look at their first argument.
    pub(super) fn only_looks(&self, call: &FnCallExpr) -> bool {
        let usage = self.usage;
        !call.is_qualified()
            && match (call.name.as_str(), call.args.len()) {
                ("contains", 2) => !self.defines_contains,
                ("len", 1) => self.is_repeated && !usage.defines("len") && !usage.is_unusual(),
                _ => false,
            }
    }
}
