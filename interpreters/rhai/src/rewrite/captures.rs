//! Works around the ways in which Rhai treats a variable that a closure has captured.

use std::collections::BTreeSet;

use rhai::{AST, ASTNode, Expr, FnCallExpr, FnCallHashes, ImmutableString, Position, Stmt};

use crate::chain::{self, Chain, Step};
use crate::closure::{self, Closure};
use crate::engine::INPUT;

/// Methods that call a closure and leave their receiver as it is.
const READING: &[&str] = &[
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

/// Methods that call a closure and change their receiver.
const CHANGING: &[&str] = &["dedup", "drain", "for_each", "retain", "sort", "sort_by", "sort_desc"];

#[derive(Default)]
pub struct Captures {
    /// The variables that any closure captures.
    names: BTreeSet<ImmutableString>,
    /// Whether a named function reads the input, which any closure might then reach.
    input_in_functions: bool,
}

impl Captures {
    pub fn of(ast: &AST) -> Self {
        let mut captures = Self::default();
        if !ast.has_functions() {
            return captures;
        }
        ast.walk(&mut |path: &[ASTNode]| {
            if let Some(ASTNode::Stmt(Stmt::Share(shared))) = path.last() {
                captures.names.extend(shared.iter().map(|(variable, _)| variable.name.clone()));
            }
            true
        });
        let is_not_input = &mut |path: &[ASTNode]| !matches!(path.last(), Some(ASTNode::Expr(e)) if chain::variable_name(e) == Some(INPUT));
        captures.input_in_functions = ast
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
                [READING, CHANGING].iter().any(|names| names.contains(&call.name.as_str()))
                    && call.args.iter().any(|arg| self.may_read(arg, variable))
            })
        })?;
        let (before, after) = chain.steps.split_at_mut(conflict);
        // A change to the variable itself would be lost on a copy.
        let is_temporary = before.iter().any(|step| step.method().is_some());
        if !is_temporary && CHANGING.contains(&after[0].method()?.name.as_str()) {
            return None;
        }
        after[0].optional |= before.iter().any(|step| step.optional);
        let receiver = Stmt::Expr(chain::build(chain.root.clone(), before).into());
        Some(chain::build(Expr::Stmt(Box::new(receiver.into())), after))
    }

    fn may_read(&self, argument: &Expr, variable: &str) -> bool {
        let is_reachable = variable == INPUT && self.input_in_functions;
        match Closure::of(argument) {
            Some(closure) => is_reachable || closure.captures.iter().any(|v| v.name == variable),
            None => !argument.is_constant() && (is_reachable || self.names.contains(variable)),
        }
    }
}

/// `key in data.index` copies the whole collection for each test. This gives
/// `data.index.contains(key)`, which looks it up in place.
pub fn membership_in_place(call: &FnCallExpr, position: Position) -> Option<Expr> {
    let ("contains", [collection, item]) = (call.name.as_str(), &call.args[..]) else {
        return None;
    };
    let mut chain = Chain::of(collection);
    chain.variable()?;
    if chain.steps.iter().any(|step| step.optional) {
        return None;
    }
    let contains = FnCallExpr {
        args: [item.clone()].into_iter().collect(),
        hashes: FnCallHashes::from_native_only(call.hashes.native()),
        op_token: None,
        ..call.clone()
    };
    let contains = Expr::MethodCall(contains.into(), position);
    chain.steps.push(Step { expr: &contains, in_brackets: false, optional: false, position });
    Some(chain::build(chain.root.clone(), &chain.steps))
}
