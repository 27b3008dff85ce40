//! How each of a script's functions can be given a large value without a copy.
//!
//! Even to move an array or a map into a parameter, Rhai visits all that it holds. It does not look
//! inside a shared value, so a large value travels as one.

use std::collections::BTreeMap;

use rhai::{ASTFlags, ASTNode, BinaryExpr, Dynamic, Expr, ImmutableString, OpAssignment, Scope};
use rhai::{ScriptFuncDef, Stmt, StmtBlock};

use super::Usage;
use super::append::sum;
use crate::chain::{self, Chain};
use crate::closure;
use crate::lint::tree;
use crate::rewrite::{Node, block};

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    /// The function only reads it, so it can read the caller's own.
    Lent,
    /// The function changes it and gives it back, so a caller that is done with it can give it up.
    Moved,
    Copied,
}

#[derive(Default)]
pub struct Parameters {
    /// By function's name, number of parameters, and parameter's name.
    moved: BTreeMap<(ImmutableString, usize), Vec<ImmutableString>>,
}

impl Parameters {
    /// Makes a function that changes a parameter and gives it back do so without copying it.
    pub fn prepare(&mut self, function: &mut ScriptFuncDef, usage: &Usage) {
        let mut returned = Vec::new();
        let params = function.params.clone();
        each_result(closure::body_mut(function), true, &mut |result| {
            let (variable, is_sum) = returned_variable(result);
            let parameter = params.iter().find(|name| Some(name.as_str()) == variable);
            returned.extend(parameter.map(|name| (name.clone(), is_sum)));
        });
        if returned.is_empty() || usage.is_unusual() {
            return;
        }
        let body = Expr::Stmt(closure::body(function).clone().into());
        let is_moved = |name: &&ImmutableString| {
            let is_changed = returned.contains(&((*name).clone(), true))
                || (is_collection(&body, name) && !usage.only_reads((&body).into(), name));
            returned.iter().any(|(returned, _)| returned == *name)
                && is_changed
                && !usage.is_exposed(name)
                && !is_declared(&body, name)
        };
        let own = &params[usage.captured(function)..];
        let moved: Vec<_> = own.iter().filter(is_moved).cloned().collect();
        if moved.is_empty() {
            return;
        }
        let body = closure::body_mut(function);
        each_result(body, true, &mut |result| {
            let variable = returned_variable(result).0;
            if let Some(name) = moved.iter().find(|name| Some(name.as_str()) == variable) {
                *result = moved_out(result.take(), name);
            }
        });
        let receive = Node::Receive(moved.clone()).around([], body.position());
        body.statements_mut().insert(0, Stmt::Expr(receive.into()));
        self.moved.insert((function.name.clone(), params.len()), moved);
    }

    /// `None` for a parameter that the function does not treat as an array or a map.
    pub fn passing(
        &self,
        function: &ScriptFuncDef,
        index: usize,
        usage: &Usage,
    ) -> Option<Passing> {
        let name = &function.params[index];
        let moved = self.moved.get(&(function.name.clone(), function.params.len()));
        if moved.is_some_and(|moved| moved.contains(name)) {
            return Some(Passing::Moved);
        }
        let mut body = closure::body(function).statements().iter();
        if !body.clone().any(|statement| is_collection(statement, name)) {
            return None;
        }
        let is_lent =
            !usage.is_unusual() && body.all(|statement| usage.only_reads(statement.into(), name));
        Some(if is_lent { Passing::Lent } else { Passing::Copied })
    }
}

/// Whether a function that was prepared takes this parameter as a shared value that is its alone.
pub fn is_moved(function: &ScriptFuncDef, index: usize) -> bool {
    let Some(Stmt::Expr(first)) = closure::body(function).statements().first() else {
        return false;
    };
    matches!(Node::of(first), Some(Node::Receive(moved)) if moved.contains(&function.params[index]))
}

/// Unwraps the parameters that came as shared values.
pub fn receive(scope: &mut Scope, parameters: &[ImmutableString]) {
    for name in parameters {
        if let Some(value) = scope.get_mut(name).filter(|value| value.is_shared()) {
            *value = value.take().flatten();
        }
    }
}

/// Takes a parameter's value as its function ends.
pub fn take(scope: &mut Scope, parameter: &str) -> Dynamic {
    scope.get_mut(parameter).expect("no constant hides it").take()
}

/// The variable of a result such as `list` or `list + [x]`, and whether it is the second kind.
fn returned_variable(result: &Expr) -> (Option<&str>, bool) {
    match sum(result) {
        Some((left, Expr::Array(..) | Expr::Map(..))) => (chain::variable_name(left), true),
        _ => (chain::variable_name(result), false),
    }
}

/// `list` becomes a node that takes it, and `list + [x]` becomes `{ list = list + [x]; list }`.
fn moved_out(result: Expr, name: &ImmutableString) -> Expr {
    let position = result.position();
    let taken = Node::Take(name.clone()).around([], result.start_position());
    let Some((variable, _)) = sum(&result) else { return taken };
    let sides = BinaryExpr { lhs: variable.clone(), rhs: result };
    let store = Stmt::Assignment((OpAssignment::new_assignment(position), sides).into());
    block([store, Stmt::Expr(taken.into())])
}

/// Calls `on_result` for the expressions whose value the function gives, but none within a `try`.
fn each_result(block: &mut StmtBlock, is_last: bool, on_result: &mut dyn FnMut(&mut Expr)) {
    let count = block.len();
    for (index, statement) in block.statements_mut().iter_mut().enumerate() {
        let is_last = is_last && index + 1 == count;
        match statement {
            Stmt::Expr(result) if is_last => on_result(result),
            Stmt::Return(Some(result), flags, _) if !flags.contains(ASTFlags::BREAK) => {
                on_result(result);
            }
            Stmt::If(flow, _) => {
                each_result(&mut flow.body, is_last, on_result);
                each_result(&mut flow.branch, is_last, on_result);
            }
            Stmt::Block(block) => each_result(block, is_last, on_result),
            Stmt::For(parts, _) => each_result(&mut parts.2.body, false, on_result),
            Stmt::While(flow, _) => each_result(&mut flow.body, false, on_result),
            _ => {}
        }
    }
}

/// Whether the code looks inside the variable, adds to it, or hands it to a function.
fn is_collection<'a>(code: impl Into<ASTNode<'a>>, variable: &str) -> bool {
    let is_variable = |expr: &Expr| chain::variable_name(expr) == Some(variable);
    !tree::walk(code.into(), &mut |path| {
        let node = path[path.len() - 1];
        let uses = match (node, tree::as_call(node)) {
            (ASTNode::Stmt(Stmt::Assignment(parts)), _) => is_variable(&parts.1.lhs),
            (_, Some((call, _))) => {
                (!call.is_operator_call() || call.name == "contains")
                    && call.args.iter().any(is_variable)
            }
            _ => tree::whole_chain(path).is_some_and(|chain| is_variable(Chain::of(chain).root)),
        };
        !uses
    })
}

fn is_declared(body: &Expr, variable: &str) -> bool {
    !tree::walk(
        body.into(),
        &mut |path| !matches!(path.last(), Some(ASTNode::Stmt(Stmt::Var(parts, ..))) if parts.0.name == variable),
    )
}
