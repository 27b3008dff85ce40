//! Warns of code that would be right in Python or JavaScript, and means something else in Rhai.

use rhai::{AST, ASTNode, Expr, FnCallExpr, Stmt};

use super::tree::{self, as_call};
use crate::chain::{self, Chain};
use crate::closure::Closure;
use crate::diagnostic::Diagnostic;

const FOREIGN_TYPES: &str =
    "boolean dict float int integer list none null number object str undefined unit";

pub fn inspect(ast: &AST, node: ASTNode) -> Option<Diagnostic> {
    let (message, help) = match node {
        ASTNode::Stmt(Stmt::For(parts, _)) => {
            let (item, index) = (&parts.0.name, &parts.1.as_ref()?.name);
            let is_pairs =
                Chain::of(&parts.2.expr).steps.last().is_some_and(|s| is_entries(s.expr));
            item_and_index(item, index, is_pairs, parts.2.body.statements())?
        }
        ASTNode::Expr(tail @ Expr::Dot(sides, ..)) if is_entries(&sides.lhs) => {
            pair_closure(ast, Chain::of(tail).steps.first()?.method()?)?
        }
        ASTNode::Expr(Expr::Coalesce(options, _)) => match options.first()? {
            Expr::FnCall(call, _) if call.is_operator_call() => (
                "`??` applies to the whole calculation before it, which is never ()",
                "add brackets, as in `text + (name ?? \"none\")`",
            ),
            _ => return None,
        },
        ASTNode::Expr(Expr::InterpolatedString(parts, _)) => {
            // A pattern has more to it than a line break.
            let mut texts = parts.iter().filter_map(literal);
            let is_pattern = texts.clone().any(|text| text.contains(['^', '+', '?', '"']));
            (!is_pattern && texts.any(|text| text.contains("\\n"))).then_some(LINE_BREAK)?
        }
        _ => as_call(node).and_then(|(call, is_method)| in_call(call, is_method))?,
    };
    Some(Diagnostic::new(message).at(node.position()).help(help))
}

/// A message and its help.
type Advice = (&'static str, &'static str);

const LINE_BREAK: Advice = (
    "between backticks `\\n` is a backslash and an n",
    "write \"\\n\" between double quotes, or `${\"\\n\"}` in a template",
);

fn in_call(call: &FnCallExpr, is_method: bool) -> Option<Advice> {
    let after_receiver = call.args.get(usize::from(!is_method)..)?;
    let is = |expr: &Expr, n: i64| matches!(expr, Expr::IntegerConstant(value, _) if *value == n);
    let has = |expr: &Expr, test: fn(&str) -> bool| literal(expr).is_some_and(test);
    Some(match (call.name.as_str(), after_receiver) {
        ("==" | "!=", [name])
            if has(name, |name| FOREIGN_TYPES.split(' ').any(|foreign| foreign == name))
                && call.args.first().is_some_and(is_type_of) =>
        {
            (
                "`type_of` never gives this name",
                "it gives \"i64\", \"f64\", \"string\", \"bool\", \"array\", \"map\" or \"()\"",
            )
        }
        ("^", [power])
            if is(power, 2) || call.args.first().is_some_and(|n| is(n, 2) || is(n, 10)) =>
        {
            ("`^` is exclusive or", "a power is `a ** b`")
        }
        ("split", [_, pieces]) if is(pieces, 1) => (
            "the number in `split` counts pieces, so 1 splits nothing",
            "split once with `split(separator, 2)`",
        ),
        ("split", [text]) if has(text, str::is_empty) => (
            "splitting at \"\" gives an empty piece at each end",
            "the characters are `text.to_chars()`",
        ),
        ("contains", [test]) if Closure::of(test).is_some() => (
            "`contains` looks for an item, so with a closure it is false",
            "test each item with `any(|x| ...)`",
        ),
        ("split" | "replace", [text, ..]) if has(text, is_pattern) => (
            "this is taken as plain text, not as a pattern",
            "use `regex_split` or `regex_replace`",
        ),
        ("split" | "join", [text]) if has(text, |text| text == "\\n") => LINE_BREAK,
        ("regex_replace", [_, with]) if has(with, |with| with.contains("\\1")) => {
            ("`\\1` in a replacement is plain text", "the first group is `$1`")
        }
        _ => return None,
    })
}

fn literal(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::StringConstant(text, _) => Some(text),
        _ => None,
    }
}

fn is_type_of(expr: &Expr) -> bool {
    let last = Chain::of(expr).steps.last().map_or(expr, |step| step.expr);
    as_call(last.into()).is_some_and(|(call, _)| call.name == "type_of")
}

fn is_pattern(text: &str) -> bool {
    ["\\s", "\\d", "\\w"].contains(&text)
        || ["\\s+", "\\s*", "\\d+", "\\w+", "[^", "[a-z", "[0-9"].iter().any(|p| text.contains(p))
}

fn is_entries(expr: &Expr) -> bool {
    matches!(expr, Expr::MethodCall(call, _) if call.name == "entries")
}

/// `m.entries().map(|key, value| ...)`
fn pair_closure(ast: &AST, call: &FnCallExpr) -> Option<Advice> {
    if !["map", "filter", "find", "any", "all"].contains(&call.name.as_str()) {
        return None;
    }
    let ([item, index], body) = Closure::of(call.args.first()?)?.definition(ast)? else {
        return None;
    };
    item_and_index(item, index, true, body.statements())
}

/// Tells by their names and use that two variables are not meant as an item and its index.
fn item_and_index(item: &str, index: &str, is_pairs: bool, body: &[Stmt]) -> Option<Advice> {
    let is_index = |name| ["i", "j", "idx", "index"].contains(&name);
    let is_taken_apart = || {
        !body.iter().all(|statement| {
            tree::walk(statement.into(), &mut |path| {
                !matches!(path.last(), Some(ASTNode::Expr(Expr::Index(sides, ..)))
                    if chain::variable_name(&sides.lhs) == Some(item))
            })
        })
    };
    if is_index(index) {
        None
    } else if is_pairs && !is_taken_apart() {
        Some((
            "the two variables are the whole pair and its index, not the key and the value",
            "take one variable `e`: the key is `e[0]` and the value `e[1]`",
        ))
    } else {
        (is_index(item) && !is_pairs).then_some((
            "the item comes first, and its index second",
            "write `for (item, i) in items`",
        ))
    }
}
