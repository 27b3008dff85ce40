//! Works around the ways in which Rhai treats a variable that a closure has captured.

use std::collections::BTreeSet;

use rhai::{AST, ASTNode, BinaryExpr, Expr, FnCallExpr, FnCallHashes, ImmutableString};
use rhai::{OpAssignment, Position, Stmt, StmtBlock};

use crate::chain::{self, Chain, Step};
use crate::closure::{self, Closure};
use crate::engine::INPUT;

/// Methods that call a closure and leave their receiver as it is.
pub const READING: &[&str] = &[
    "all",
    "any",
    "count_by",
    "filter",
    "find",
    "find_map",
    "group_by",
    "index_by",
    "index_of",
    "map",
    "max_by",
    "mean",
    "min_by",
    "order",
    "order_by",
    "order_desc",
    "reduce",
    "reduce_rev",
    "some",
    "sum",
    "unique",
    "zip",
];

/// Methods that call a closure, change their receiver and give its new value.
const REPLACING: &[&str] = &["dedup", "sort", "sort_by", "sort_desc"];

/// The other methods that call a closure and change their receiver.
const CHANGING: &[&str] = &["drain", "for_each", "retain"];

pub fn calls_a_closure(method: &str) -> bool {
    [READING, REPLACING, CHANGING].iter().any(|names| names.contains(&method))
}

#[derive(Default)]
pub struct Captures {
    /// The variables that any closure captures.
    names: BTreeSet<ImmutableString>,
    /// Whether a named function may read the input, which any closure might then reach.
    pub input_in_functions: bool,
}

impl Captures {
    pub fn of(ast: &AST) -> Self {
        let mut captures = Self::default();
        if !ast.has_functions() {
            return captures;
        }
        let mut imports = false;
        ast.walk(&mut |path: &[ASTNode]| {
            match path.last() {
                Some(ASTNode::Stmt(Stmt::Share(shared))) => {
                    captures.names.extend(shared.iter().map(|(variable, _)| variable.name.clone()));
                }
                Some(ASTNode::Stmt(Stmt::Import(..))) => imports = true,
                _ => {}
            }
            true
        });
        let is_not_input = &mut |path: &[ASTNode]| !matches!(path.last(), Some(ASTNode::Expr(e)) if chain::variable_name(e) == Some(INPUT));
        captures.input_in_functions = imports
            || ast
                .iter_fn_def()
                .filter(|function| !closure::is_closure(function))
                .flat_map(|function| closure::body(function))
                .any(|statement| !statement.walk(&mut Vec::new(), is_not_input));
        captures
    }

    /// Rhai locks `m` for the whole of `m.keys().map(|k| m[k])`, so the closure cannot read it.
    /// This gives `{ m.keys() }.map(|k| m[k])`, where the lock is gone before the closure runs.
    pub fn unlock(&self, expr: &Expr) -> Option<Expr> {
        let mut chain = Chain::of(expr);
        let variable = chain.variable()?;
        let conflict = chain.steps.iter().position(|step| {
            step.method().is_some_and(|call| {
                calls_a_closure(&call.name)
                    && call.args.iter().any(|arg| self.may_read(arg, variable))
            })
        })?;
        let is_optional = chain.steps[..=conflict].iter().any(|step| step.optional);
        chain.steps[conflict].optional = is_optional;
        let (path, calls) = chain.steps.split_at(conflict);
        let receiver = chain::build(chain.root.clone(), path);
        let copy = block([Stmt::Expr(receiver.clone().into())]);

        let name = calls[0].method()?.name.as_str();
        if READING.contains(&name) || path.iter().any(|step| step.method().is_some()) {
            return Some(chain::build(copy, calls));
        }
        // The change is made to the copy, so it must be stored: `{ a.b = { a.b }.sort(f); a.b }`.
        let is_plain = |step: &Step| {
            step.key().is_some()
                || step.expr.is_constant()
                || chain::variable_name(step.expr).is_some()
        };
        (REPLACING.contains(&name) && !is_optional && path.iter().all(is_plain)).then(|| {
            let sides = BinaryExpr { lhs: receiver.clone(), rhs: chain::build(copy, &calls[..1]) };
            let store = (OpAssignment::new_assignment(calls[0].position), sides);
            let stored = block([Stmt::Assignment(store.into()), Stmt::Expr(receiver.into())]);
            chain::build(stored, &calls[1..])
        })
    }

    /// Whether a method in the chain could find its variable locked. Rhai gives that no position.
    pub fn may_conflict(&self, expr: &Expr) -> bool {
        let chain = Chain::of(expr);
        chain.variable().is_some_and(|variable| {
            let mut args = chain.steps.iter().flat_map(Step::method).flat_map(|call| &call.args);
            args.any(|arg| self.may_read(arg, variable))
        })
    }

    fn may_read(&self, argument: &Expr, variable: &str) -> bool {
        let is_reachable = variable == INPUT && self.input_in_functions;
        match Closure::of(argument) {
            Some(closure) => is_reachable || closure.captures.iter().any(|v| v.name == variable),
            None => !argument.is_constant() && (is_reachable || self.names.contains(variable)),
        }
    }
}

pub fn block<const N: usize>(statements: [Stmt; N]) -> Expr {
    let position = statements[0].position();
    Expr::Stmt(StmtBlock::new(statements, position, Position::NONE).into())
}

/// `key in data.index` and `len(data.rows)` copy the whole collection each time. This gives
/// `data.index.contains(key)` and `data.rows.len()`, which look at it in place.
pub fn as_method(call: &FnCallExpr, position: Position) -> Option<Expr> {
    let (collection, others) = call.args.split_first()?;
    let mut chain = Chain::of(collection);
    chain.variable()?;
    if chain.steps.iter().any(|step| step.optional) {
        return None;
    }
    let method = FnCallExpr {
        args: others.iter().cloned().collect(),
        hashes: FnCallHashes::from_native_only(call.hashes.native()),
        op_token: None,
        ..call.clone()
    };
    let method = Expr::MethodCall(method.into(), position);
    chain.steps.push(Step { expr: &method, in_brackets: false, optional: false, position });
    Some(chain::build(chain.root.clone(), &chain.steps))
}
