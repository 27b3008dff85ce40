//! Warns of single expressions that Rhai reads otherwise than they look.

use rhai::{AST, ASTNode, Expr, Stmt};

use super::tree::as_call;
use crate::closure::Closure;
use crate::diagnostic::Diagnostic;

pub fn for_each_index(ast: &AST, node: ASTNode) -> Option<Diagnostic> {
    let (call, _) = as_call(node).filter(|(call, _)| call.name == "for_each")?;
    let ([parameter], body) = Closure::of(call.args.last()?)?.definition(ast)? else { return None };
    let ignores_this = body.iter().all(|statement| {
        statement.walk(&mut Vec::new(), &mut |path: &[ASTNode]| {
            !matches!(path.last(), Some(ASTNode::Expr(Expr::ThisPtr(_))))
        })
    });
    ignores_this.then(|| {
        Diagnostic::new(format!("`for_each` hands `{parameter}` the index, not the item"))
            .at(node.position())
            .help(format!("write `for {parameter} in items {{ ... }}`, or use `this` for the item"))
    })
}

/// `{}` where a value is wanted is an empty block, not an empty map.
pub fn empty_block(node: ASTNode) -> Option<Diagnostic> {
    let is_empty = |value: &&Expr| matches!(value, Expr::Stmt(block) if block.is_empty());
    let block = match node {
        ASTNode::Stmt(Stmt::Var(parts, ..)) => Some(&parts.1).filter(is_empty),
        ASTNode::Stmt(Stmt::Assignment(parts)) => Some(&parts.1.rhs).filter(is_empty),
        ASTNode::Expr(Expr::Coalesce(options, _)) => options.iter().find(is_empty),
        ASTNode::Expr(Expr::Map(fields, _)) => fields.0.iter().map(|field| &field.1).find(is_empty),
        _ => as_call(node)?.0.args.iter().find(is_empty),
    }?;
    let warning = Diagnostic::new("`{}` is an empty block, whose value is ()");
    Some(warning.at(block.position()).help("an empty map is `#{}`"))
}

/// `n ?? 0 + 1` is `n ?? (0 + 1)`, and nobody adds to an empty value on purpose.
pub fn unbracketed_default(default: &Expr) -> Option<Diagnostic> {
    let Expr::FnCall(call, position) = default else { return None };
    let is_empty = match call.args.first()? {
        Expr::IntegerConstant(number, _) => *number == 0,
        Expr::FloatConstant(number, _) => **number == 0.0,
        Expr::StringConstant(text, _) => text.is_empty(),
        Expr::Array(items, _) => items.is_empty(),
        _ => false,
    };
    (is_empty && ["+", "-", "*", "/"].contains(&call.name.as_str())).then(|| {
        Diagnostic::new(format!("`{}` applies only to the default after `??`", call.name))
            .at(*position)
            .help("add brackets, as in `(n ?? 0) + 1`")
    })
}
