//! Finds code that is valid Rhai and almost surely does not do what its author meant.

mod calls;
mod division;
mod lost_writes;

pub use calls::check_calls;
use rhai::{AST, ASTNode, Expr, FnCallExpr, Position, Stmt};

use crate::closure::{self, Closure};
use crate::diagnostic::Diagnostic;

const MAX_WARNINGS: usize = 50;

/// Sends the host the script's warnings, in the order of their lines.
pub fn warn(ast: &AST, source: &str) {
    let mut warnings = Vec::new();
    let mut divisions = division::Divisions::default();
    let mut text = SourceText::new(source);
    visit(ast, &mut |node| {
        warnings.extend(divisions.inspect(node));
        lost_writes::inspect(ast, node, &mut warnings);
        warnings.extend(for_each_index(ast, node));
        match node {
            ASTNode::Expr(Expr::Stmt(block)) => {
                warnings.extend(valueless_catch(block.statements()))
            }
            ASTNode::Expr(Expr::StringConstant(string, position)) => {
                warnings.extend(plain_template(string, *position, &mut text));
            }
            _ => {}
        }
    });
    warnings.extend(valueless_catch(ast.statements()));
    for function in ast.iter_fn_def() {
        warnings.extend(valueless_catch(closure::body(function).statements()));
        if !closure::is_closure(function) {
            lost_writes::in_function(function, 0, &mut warnings);
        }
    }
    warnings.sort_by_key(|warning| warning.position);
    warnings.dedup_by_key(|warning| warning.position);
    warnings.into_iter().take(MAX_WARNINGS).for_each(Diagnostic::warn);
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

/// Calls `on_node` for every statement and expression, those of functions and closures too.
fn visit(ast: &AST, on_node: &mut dyn FnMut(ASTNode)) {
    ast.walk(&mut |path: &[ASTNode]| {
        path.last().copied().map(&mut *on_node);
        true
    });
}

/// The call that a node makes, and whether it is written as a method.
fn as_call<'a>(node: ASTNode<'a>) -> Option<(&'a FnCallExpr, bool)> {
    match node {
        ASTNode::Stmt(Stmt::FnCall(call, _)) | ASTNode::Expr(Expr::FnCall(call, _)) => {
            Some((call, false))
        }
        ASTNode::Expr(Expr::MethodCall(call, _)) => Some((call, true)),
        _ => None,
    }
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

/// A `try` that stands last gives its block's value, but its `catch` never does.
fn valueless_catch(block: &[Stmt]) -> Option<Diagnostic> {
    match block.last()? {
        Stmt::Block(inner) => valueless_catch(inner.statements()),
        Stmt::If(flow, _) => valueless_catch(flow.body.statements())
            .or_else(|| valueless_catch(flow.branch.statements())),
        Stmt::TryCatch(flow, position) => gives_value(flow.branch.statements()).then(|| {
            Diagnostic::new("when this `try` catches an error its value is (), not the catch's")
                .at(*position)
                .help(
                    "`return` the value from the catch, or assign it to a variable declared before",
                )
        }),
        _ => None,
    }
}

/// Whether a block ends in something that is written for its value rather than its effect.
fn gives_value(block: &[Stmt]) -> bool {
    const EFFECTS: &[&str] = &["print", "debug", "sleep", "metric", "event", "write_file", "exit"];
    let is_effect = |name: &str| EFFECTS.contains(&name) || lost_writes::CHANGES.contains(&name);
    match block.last() {
        Some(Stmt::FnCall(call, _)) => !is_effect(&call.name),
        Some(Stmt::Expr(expr)) => match &**expr {
            Expr::Unit(_) => false,
            Expr::FnCall(call, _) => !is_effect(&call.name),
            expr => {
                let last = crate::chain::Chain::of(expr).steps.pop().and_then(|step| step.method());
                !last.is_some_and(|call| is_effect(&call.name))
            }
        },
        Some(Stmt::If(flow, _)) => gives_value(flow.body.statements()),
        Some(Stmt::Block(inner)) => gives_value(inner.statements()),
        Some(Stmt::Switch(..)) => true,
        _ => false,
    }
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
