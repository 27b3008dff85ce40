//! Finds code that is valid Rhai and almost surely does not do what its author meant.

mod calls;
mod changes;
mod division;
mod habits;
mod imports;
mod later_reads;
mod literals;
mod lost_values;
mod lost_writes;
mod slips;
pub mod tree;

use std::collections::BTreeMap;

pub use calls::check_calls;
pub use imports::check_imports;
pub use literals::oversized_integer;
use literals::{SourceText, plain_template};
use lost_values::{unused_result, valueless_catch};
use rhai::{AST, ASTNode, Expr, Stmt};
use slips::{empty_block, for_each_index, unbracketed_default};
use tree::{as_call, blocks, visit};

use crate::closure::{self, Closure};
use crate::diagnostic::Diagnostic;

const MAX_WARNINGS: usize = 50;

/// Sends the host the script's warnings, in the order of their lines.
pub fn warn(ast: &AST, source: &str) {
    let mut warnings = Vec::new();
    let mut captured = BTreeMap::new();
    let mut divisions = division::Divisions::default();
    let mut text = SourceText::new(source);
    visit(ast, &mut |node| {
        warnings.extend(divisions.inspect(node));
        warnings.extend(lost_writes::in_loop(node));
        if let ASTNode::Expr(expr @ Expr::Stmt(_)) = node {
            captured
                .extend(Closure::of(expr).map(|closure| (closure.name, closure.captures.len())));
        }
        warnings.extend(for_each_index(ast, node));
        warnings.extend(empty_block(node));
        warnings.extend(habits::inspect(ast, node));
        for (block, has_value) in blocks(node).into_iter().flatten() {
            inspect_block(block, has_value, &mut warnings);
        }
        match node {
            ASTNode::Expr(Expr::Stmt(block)) => {
                warnings.extend(valueless_catch(block.statements()))
            }
            ASTNode::Expr(Expr::Coalesce(options, _)) => {
                warnings.extend(options.last().and_then(unbracketed_default));
            }
            ASTNode::Expr(Expr::StringConstant(string, position)) => {
                warnings.extend(plain_template(string, *position, &mut text));
            }
            _ => {}
        }
    });
    warnings.extend(valueless_catch(ast.statements()));
    inspect_block(ast.statements(), true, &mut warnings);
    changes::in_body(ast, ast.statements(), &[], &mut warnings);
    for function in ast.iter_fn_def() {
        warnings.extend(valueless_catch(closure::body(function).statements()));
        inspect_block(closure::body(function).statements(), true, &mut warnings);
        let captured = captured.get(&function.name).copied().unwrap_or_default();
        lost_writes::in_function(function, captured, &mut warnings);
        let body = closure::body(function).statements();
        changes::in_body(ast, body, &function.params[..captured], &mut warnings);
    }
    if warnings.is_empty() {
        return;
    }
    warnings.sort_by_key(|warning| warning.position);
    warnings.dedup_by_key(|warning| warning.position);
    warnings.into_iter().take(MAX_WARNINGS).for_each(Diagnostic::warn);
}

fn inspect_block(block: &[Stmt], has_value: bool, warnings: &mut Vec<Diagnostic>) {
    let unused = block.len().saturating_sub(has_value.into());
    warnings.extend(block[..unused].iter().filter_map(unused_result));
    lost_writes::in_block(block, has_value, warnings);
}
