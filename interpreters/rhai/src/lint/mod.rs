//! Finds code that is valid Rhai and almost surely does not do what its author meant.

mod calls;
mod changes;
mod division;
mod habits;
mod later_reads;
mod lost_values;
mod lost_writes;
mod tree;

use std::collections::BTreeMap;

pub use calls::check_calls;
use lost_values::{unused_result, valueless_catch};
use rhai::{AST, ASTNode, Expr, Position, Stmt};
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
    warnings.sort_by_key(|warning| warning.position);
    warnings.dedup_by_key(|warning| warning.position);
    warnings.into_iter().take(MAX_WARNINGS).for_each(Diagnostic::warn);
}

fn inspect_block(block: &[Stmt], has_value: bool, warnings: &mut Vec<Diagnostic>) {
    let unused = block.len().saturating_sub(has_value.into());
    warnings.extend(block[..unused].iter().filter_map(unused_result));
    lost_writes::in_block(block, has_value, warnings);
}

/// Rhai reads an integer literal that does not fit `i64` as a float, and loses digits.
pub fn oversized_integer(ast: &AST, source: &str) -> Option<Diagnostic> {
    let mut text = SourceText::new(source);
    let mut found = None;
    visit(ast, &mut |node| {
        if let ASTNode::Expr(Expr::FloatConstant(float, position)) = node
            && float.abs() >= i64::MAX as f64
            && !text
                .from(*position)
                .trim_start_matches(|c: char| c.is_ascii_digit() || "_- ".contains(c))
                .starts_with(['.', 'e', 'E'])
        {
            let help = "write it as a float with `.0`, or keep it exact with `parse_json(\"...\")`";
            let error = Diagnostic::new("this integer does not fit in 64 bits");
            found.get_or_insert(error.at(*position).help(help));
        }
    });
    found
}

/// The script's text by position. Lines are found on first use, which few scripts come to.
struct SourceText<'a> {
    source: &'a str,
    lines: Option<Vec<&'a str>>,
}

impl<'a> SourceText<'a> {
    fn new(source: &'a str) -> Self {
        Self { source, lines: None }
    }

    /// The rest of the line.
    fn from(&mut self, position: Position) -> &'a str {
        let lines = self.lines.get_or_insert_with(|| self.source.lines().collect());
        let line = position.line().and_then(|line| lines.get(line - 1)).unwrap_or(&"");
        let column = position.position().unwrap_or(1);
        line.char_indices().nth(column - 1).map_or("", |(start, _)| &line[start..])
    }
}

fn for_each_index(ast: &AST, node: ASTNode) -> Option<Diagnostic> {
    let (call, _) = as_call(node).filter(|(call, _)| call.name == "for_each")?;
    let closure = Closure::of(call.args.last()?)?;
    let function = ast.iter_fn_def().find(|function| function.name == closure.name)?;
    let [parameter] = &function.params[closure.captures.len()..] else { return None };
    let ignores_this = closure::body(function).iter().all(|statement| {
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
fn empty_block(node: ASTNode) -> Option<Diagnostic> {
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
fn unbracketed_default(default: &Expr) -> Option<Diagnostic> {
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

fn plain_template(string: &str, position: Position, text: &mut SourceText) -> Option<Diagnostic> {
    let (inside, _) = string.split_once("${")?.1.split_once('}')?;
    // `${HOME}` is more likely meant for a shell, and `${1}` for a regular expression.
    let is_variable = inside.starts_with(|c: char| c.is_ascii_lowercase());
    (is_variable && text.from(position).starts_with('"')).then(|| {
        Diagnostic::new(format!("`${{{inside}}}` is not filled in between double quotes"))
            .at(position)
            .help("put the string between backticks, or write #\"...\"# to keep it as it is")
    })
}
