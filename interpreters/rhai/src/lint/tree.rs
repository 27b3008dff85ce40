//! Finding one's way in the syntax tree. A path is a node, preceded by all that it lies within.

use rhai::{AST, ASTNode, Expr, FnCallExpr, Stmt};

use crate::{chain, closure};

/// Calls `on_node` for every statement and expression, those of functions and closures too.
pub fn visit(ast: &AST, on_node: &mut dyn FnMut(ASTNode)) {
    let functions = ast.iter_fn_def().flat_map(|function| closure::body(function));
    for statement in ast.statements().iter().chain(functions) {
        walk(statement.into(), &mut |path| {
            if let Some(node) = path.last() {
                on_node(*node);
            }
            true
        });
    }
}

/// Calls `on_path` for `node` and all within it, for as long as that gives true.
pub fn walk(node: ASTNode, on_path: &mut dyn FnMut(&[ASTNode]) -> bool) -> bool {
    walk_below(Vec::new(), node, on_path)
}

fn walk_below<'a>(
    mut above: Vec<ASTNode<'a>>,
    node: ASTNode<'a>,
    on_path: &mut dyn FnMut(&[ASTNode]) -> bool,
) -> bool {
    let mut on_each = |path: &[ASTNode]| {
        on_path(path)
            && match path.last() {
                // Rhai's own walk leaves out what `break` gives.
                Some(ASTNode::Stmt(Stmt::BreakLoop(Some(value), ..))) => {
                    walk_below(path.to_vec(), ASTNode::Expr(value), on_path)
                }
                _ => true,
            }
    };
    match node {
        ASTNode::Stmt(statement) => statement.walk(&mut above, &mut on_each),
        ASTNode::Expr(expr) => expr.walk(&mut above, &mut on_each),
        _ => true,
    }
}

/// The call that a node makes, and whether it is written as a method.
pub fn as_call<'a>(node: ASTNode<'a>) -> Option<(&'a FnCallExpr, bool)> {
    match node {
        ASTNode::Stmt(Stmt::FnCall(call, _)) | ASTNode::Expr(Expr::FnCall(call, _)) => {
            Some((call, false))
        }
        ASTNode::Expr(Expr::MethodCall(call, _)) => Some((call, true)),
        _ => None,
    }
}

/// The chain that a path ends in, unless that is only the tail of a longer one.
pub fn whole_chain<'a>(path: &[ASTNode<'a>]) -> Option<&'a Expr> {
    let [above @ .., ASTNode::Expr(link @ (Expr::Dot(..) | Expr::Index(..)))] = path else {
        return None;
    };
    let is_tail = matches!(above.last(),
        Some(ASTNode::Expr(Expr::Dot(sides, flags, _) | Expr::Index(sides, flags, _)))
            if chain::goes_on(*flags) && std::ptr::eq(&sides.rhs, *link));
    (!is_tail).then_some(*link)
}

/// The blocks that a node holds, each with whether its last value may be used.
pub fn blocks<'a>(node: ASTNode<'a>) -> [Option<(&'a [Stmt], bool)>; 2] {
    match node {
        ASTNode::Stmt(Stmt::If(flow, _) | Stmt::TryCatch(flow, _)) => {
            [&flow.body, &flow.branch].map(|block| Some((block.statements(), true)))
        }
        ASTNode::Stmt(Stmt::While(flow, _) | Stmt::Do(flow, ..)) => {
            [Some((flow.body.statements(), false)), None]
        }
        ASTNode::Stmt(Stmt::For(parts, _)) => [Some((parts.2.body.statements(), false)), None],
        ASTNode::Stmt(Stmt::Block(block)) | ASTNode::Expr(Expr::Stmt(block)) => {
            [Some((block.statements(), true)), None]
        }
        _ => [None, None],
    }
}

/// The statements before and after the one that a path into `body` ends in.
pub fn neighbours<'a>(path: &[ASTNode<'a>], body: &'a [Stmt]) -> Option<(&'a [Stmt], &'a [Stmt])> {
    let [above @ .., ASTNode::Stmt(statement)] = path else { return None };
    let candidates = above.last().map_or([Some((body, true)), None], |parent| blocks(*parent));
    candidates.into_iter().flatten().find_map(|(block, _)| {
        let index = block.iter().position(|other| std::ptr::eq(other, *statement))?;
        Some((&block[..index], &block[index + 1..]))
    })
}

/// Whether anything takes the value of the node that a path into `body` ends in.
pub fn is_used<'a>(path: &[ASTNode<'a>], body: &'a [Stmt]) -> bool {
    let Some((node, above)) = path.split_last() else { return true };
    if neighbours(path, body).is_some_and(|(_, after)| !after.is_empty()) {
        return false;
    }
    match (above.last(), node) {
        (Some(ASTNode::Stmt(Stmt::For(..) | Stmt::While(..) | Stmt::Do(..))), ASTNode::Stmt(_)) => {
            false
        }
        (Some(ASTNode::Stmt(Stmt::Switch(parts, _))), _) => {
            *node == ASTNode::Expr(&parts.0) || is_used(above, body)
        }
        (Some(ASTNode::Stmt(Stmt::Expr(_))), _) | (_, ASTNode::Stmt(_)) => is_used(above, body),
        _ => true,
    }
}
