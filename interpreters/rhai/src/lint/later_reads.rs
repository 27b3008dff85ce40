//! Whether code that runs after a change in place can see it. In doubt, it cannot.

use std::ops::ControlFlow::{self, Break, Continue};

use rhai::{ASTNode, Expr, ImmutableString, Stmt};

use super::tree::{self, as_call};
use crate::chain::{self, Chain, Step};

/// A search ends with true at a read, and with false where the changed value is gone.
type Search = ControlFlow<bool>;

/// What a method did to a variable, or to a part of one such as `row.tags[0]`.
pub struct Change<'a> {
    method: &'a str,
    variable: &'a str,
    part: Vec<String>,
}

impl<'a> Change<'a> {
    /// `None` unless the receiver is the same place whenever the code runs.
    pub fn of(method: &'a str, receiver: &Chain<'a>) -> Option<Self> {
        let part = receiver.steps.iter().map(selector).collect::<Option<_>>()?;
        Some(Self { method, variable: receiver.variable()?, part })
    }

    pub fn place(&self) -> String {
        format!("{}{}", self.variable, self.part.concat())
    }

    pub fn is_read_later<'b>(
        &self,
        path: &[ASTNode<'b>],
        body: &'b [Stmt],
        captured: &[ImmutableString],
    ) -> bool {
        let outwards = (1..=path.len()).rev().try_for_each(|end| self.after(&path[..end], body));
        // A closure runs again, on the same captured variable.
        let is_captured = captured.iter().any(|name| name == self.variable);
        outwards.break_value().unwrap_or_else(|| is_captured && self.in_block(body) == Break(true))
    }

    /// Searches what runs after the path's last node, up to the end of its parent.
    fn after<'b>(&self, path: &[ASTNode<'b>], body: &'b [Stmt]) -> Search {
        let Some((node, above)) = path.split_last() else { return Continue(()) };
        if matches!(node, ASTNode::Stmt(Stmt::Return(..))) || self.replaced_by(*node).is_some() {
            return Break(false);
        }
        if let Some((before, after)) = tree::neighbours(path, body) {
            self.in_block(after)?;
            let declares = |s: &Stmt| matches!(s, Stmt::Var(v, ..) if v.0.name == self.variable);
            if before.iter().any(declares) {
                return Break(false);
            }
            return match above.last() {
                Some(ASTNode::Stmt(Stmt::For(parts, _))) if parts.0.name == self.variable => {
                    Break(false)
                }
                Some(ASTNode::Stmt(Stmt::For(parts, _))) => {
                    self.in_block(parts.2.body.statements())
                }
                Some(parent @ ASTNode::Stmt(Stmt::While(..) | Stmt::Do(..))) => {
                    self.within(*parent, None)
                }
                _ => Continue(()),
            };
        }
        match above.last() {
            // Only one arm runs.
            Some(ASTNode::Stmt(Stmt::Switch(parts, _))) if *node != ASTNode::Expr(&parts.0) => {
                Continue(())
            }
            Some(parent) => self.within(*parent, Some(*node)),
            None => Continue(()),
        }
    }

    fn in_block(&self, block: &[Stmt]) -> Search {
        block.iter().try_for_each(|statement| {
            self.within(statement.into(), None)?;
            match statement {
                Stmt::Return(..) | Stmt::BreakLoop(..) => Break(false),
                _ => Continue(()),
            }
        })
    }

    /// Searches a node, or only its children that follow `start`.
    fn within(&self, node: ASTNode, start: Option<ASTNode>) -> Search {
        let mut search = Continue(());
        let mut has_started = start.is_none();
        tree::walk(node, &mut |path| {
            if start.is_some() && path.get(1).copied() == start {
                has_started = true;
            } else if has_started {
                search = self.at(path);
            }
            search.is_continue()
        });
        search
    }

    fn at(&self, path: &[ASTNode]) -> Search {
        let Some((node, above)) = path.split_last() else { return Continue(()) };
        if let Some(value) = self.replaced_by(*node) {
            self.within(value.into(), None)?;
            return Break(false);
        }
        let ASTNode::Expr(variable) = *node else { return Continue(()) };
        if chain::variable_name(variable) != Some(self.variable) {
            return Continue(());
        }
        let chain = tree::whole_chain(above).map(Chain::of);
        let is_seen = match chain.filter(|chain| std::ptr::eq(chain.root, variable)) {
            Some(chain) => self.is_seen(&chain.steps, &above[..above.len() - 1]),
            None => self.is_seen(&[], above),
        };
        if is_seen { Break(true) } else { Continue(()) }
    }

    /// The expression whose value a statement puts in the changed one's stead.
    fn replaced_by<'b>(&self, node: ASTNode<'b>) -> Option<&'b Expr> {
        match node {
            ASTNode::Stmt(Stmt::Var(parts, ..)) if parts.0.name == self.variable => Some(&parts.1),
            ASTNode::Stmt(Stmt::For(parts, _)) if parts.0.name == self.variable => {
                Some(&parts.2.expr)
            }
            ASTNode::Stmt(Stmt::Assignment(parts)) if !parts.0.is_op_assignment() => {
                let target = Chain::of(&parts.1.lhs);
                let is_covered = target.variable() == Some(self.variable)
                    && self.shared_steps(&target.steps) == target.steps.len();
                is_covered.then_some(&parts.1.rhs)
            }
            _ => None,
        }
    }

    fn shared_steps(&self, steps: &[Step]) -> usize {
        let pairs = self.part.iter().zip(steps);
        pairs.take_while(|(own, step)| selector(step).as_ref() == Some(*own)).count()
    }

    /// Whether the change shows in a read of the variable with these steps, below these nodes.
    fn is_seen(&self, steps: &[Step], above: &[ASTNode]) -> bool {
        let shared = self.shared_steps(steps);
        let is_container = shared < self.part.len();
        let reader = match steps.get(shared) {
            Some(step) if step.method().is_none() => {
                return !is_container && !step.key().is_some_and(|key| self.ignores(key));
            }
            Some(step) => step.method(),
            None => above.last().and_then(|parent| as_call(*parent)).map(|(call, _)| call),
        };
        let reader = reader.map_or("", |call| call.name.as_str());
        match is_container {
            // A closure captures with `curry`, and most likely for the sake of another part.
            true => !["len", "is_empty", "keys", "contains", "curry"].contains(&reader),
            false => !self.ignores(reader),
        }
    }

    /// Whether a function gives the same, but for the order of ties, with or without the change.
    fn ignores(&self, function: &str) -> bool {
        let functions = match self.method {
            "trim" => "trim parse_date parse_float parse_int parse_json",
            "dedup" => "dedup contains is_empty max min unique",
            "pad" => "pad",
            "replace" => return false,
            _ => {
                "all any contains count_by is_empty len max mean min percentile sort sort_by \
                 sort_desc sum"
            }
        };
        functions.split(' ').any(|name| name == function)
    }
}

/// A step to a fixed key or index, as it is written.
fn selector(step: &Step) -> Option<String> {
    match step.expr {
        Expr::IntegerConstant(index, _) => Some(format!("[{index}]")),
        _ => step.key().map(|key| format!(".{key}")),
    }
}
