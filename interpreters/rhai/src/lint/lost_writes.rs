//! Warns of a write that nothing reads, to a loop variable, an argument or a variable taken from
//! another. All are copies, so the author most likely meant to change the original.

use rhai::{ASTNode, Expr, Position, ScriptFuncDef, Stmt};

use super::tree;
use crate::chain::{self, Chain, Step};
use crate::closure;
use crate::diagnostic::Diagnostic;

/// Methods that are called only to change their receiver.
pub const CHANGES: &[&str] = &[
    "append",
    "chop",
    "clear",
    "crop",
    "fill_with",
    "insert",
    "make_lower",
    "make_upper",
    "mixin",
    "push",
    "set",
    "splice",
    "truncate",
];

/// Methods that change their receiver and give a value, which may be all that is wanted.
pub const CHANGES_AND_GIVES: &[&str] = &[
    "dedup",
    "drain",
    "pad",
    "pop",
    "remove",
    "replace",
    "retain",
    "reverse",
    "shift",
    "sort",
    "sort_by",
    "sort_desc",
    "trim",
];

pub fn in_loop(node: ASTNode) -> Option<Diagnostic> {
    let ASTNode::Stmt(Stmt::For(parts, _)) = node else { return None };
    let name = &parts.0.name;
    let position = lost_write(name, parts.2.body.statements(), false)?;
    let help = format!(
        "build a new array, as in `items = items.map(|{name}| {{ ...; {name} }})`, \
         or write to `items[i]`"
    );
    let message = format!("this change is lost: the loop variable `{name}` is a copy");
    Some(Diagnostic::new(message).at(position).help(help))
}

/// Looks at the parameters after the first `captured`, which are shared and not copied.
pub fn in_function(function: &ScriptFuncDef, captured: usize, warnings: &mut Vec<Diagnostic>) {
    for name in function.params.iter().skip(captured) {
        let lost = lost_write(name, closure::body(function).statements(), true);
        warnings.extend(lost.map(|position| {
            Diagnostic::new(format!("this change is lost: the argument `{name}` is a copy"))
                .at(position)
                .help(format!("end with `{name}` to return the changed value, and use the result"))
        }));
    }
}

/// Looks at variables such as `let row = rows[i]`.
pub fn in_block(block: &[Stmt], has_value: bool, warnings: &mut Vec<Diagnostic>) {
    // Each variable costs a pass over the rest of the block, which a generated script may make long.
    const TAIL: usize = 100;
    for (index, statement) in block.iter().enumerate().rev().take(TAIL) {
        let Stmt::Var(parts, ..) = statement else { continue };
        let origin = match &parts.1 {
            Expr::Coalesce(options, _) => Chain::of(&options[0]),
            value => Chain::of(value),
        };
        let is_part =
            |step: &Step| step.method().is_none_or(|m| m.name == "find" || m.name == "get");
        if origin.variable().is_none() || !origin.steps.iter().all(is_part) {
            continue;
        }
        let name = &parts.0.name;
        warnings.extend(lost_write(name, &block[index + 1..], has_value).map(|position| {
            Diagnostic::new(format!("this change is lost: `{name}` is a copy"))
                .at(position)
                .help(format!("change the original, as in `rows[i].n = 1`, or store `{name}` back"))
        }));
    }
}

/// One mention of the variable.
struct Use {
    is_write: bool,
    /// The field that is touched, or `None` for all of the value.
    field: Option<String>,
    position: Position,
    /// The outermost loop around it, in which an earlier read also comes later.
    repeated_in: Option<Position>,
    /// The statement that it is in, if that writes to the variable.
    within_write: Option<Position>,
}

fn lost_write(name: &str, body: &[Stmt], last_is_value: bool) -> Option<Position> {
    let uses = uses(name, body, last_is_value)?;
    let is_seen = |(index, write): (usize, &Use)| {
        uses.iter().enumerate().any(|(other, read)| {
            let is_later = other > index && read.within_write != Some(write.position);
            let comes_round = write.repeated_in.is_some() && write.repeated_in == read.repeated_in;
            let overlaps =
                write.field.is_none() || read.field.is_none() || read.field == write.field;
            !read.is_write && (is_later || comes_round) && overlaps
        })
    };
    let mut writes = uses.iter().enumerate().filter(|(_, mention)| mention.is_write);
    writes.find(|&write| !is_seen(write)).map(|(_, write)| write.position)
}

/// `None` if the body declares another variable of that name, or a closure may read it later.
fn uses(name: &str, body: &[Stmt], last_is_value: bool) -> Option<Vec<Use>> {
    let mut uses = Vec::new();
    let mut on_node = |path: &[ASTNode]| match path {
        [.., ASTNode::Stmt(Stmt::Var(parts, ..))] => parts.0.name != name,
        [.., ASTNode::Stmt(Stmt::For(parts, _))] => parts.0.name != name,
        [.., ASTNode::Stmt(Stmt::Share(shared))] => shared.iter().all(|(v, _)| v.name != name),
        [above @ .., ASTNode::Expr(variable)] if chain::variable_name(variable) == Some(name) => {
            let chain = match above.last() {
                Some(ASTNode::Expr(parent)) if std::ptr::eq(Chain::of(parent).root, *variable) => {
                    parent
                }
                _ => variable,
            };
            let statements = above.iter().enumerate().filter_map(|(depth, node)| match node {
                ASTNode::Stmt(statement) => Some((depth, *statement)),
                _ => None,
            });
            let within_write = statements.clone().next_back().and_then(|(depth, statement)| {
                let is_value = gives_its_value(&above[..depth], statement, body, last_is_value);
                written(statement, is_value).filter(|root| chain::variable_name(root) == Some(name))
            });
            let is_loop = |s: &Stmt| matches!(s, Stmt::For(..) | Stmt::While(..) | Stmt::Do(..));
            uses.push(Use {
                is_write: within_write.is_some_and(|root| std::ptr::eq(root, *variable)),
                field: Chain::of(chain).steps.first().and_then(|s| s.key()).map(str::to_owned),
                position: variable.position(),
                repeated_in: statements.map(|(_, s)| s).find(|s| is_loop(s)).map(Stmt::position),
                within_write: within_write.map(Expr::position),
            });
            true
        }
        _ => true,
    };
    body.iter().all(|statement| tree::walk(statement.into(), &mut on_node)).then_some(uses)
}

/// Whether a statement's value may be used. One that ends a nested block is taken to be.
fn gives_its_value(
    above: &[ASTNode],
    statement: &Stmt,
    body: &[Stmt],
    last_is_value: bool,
) -> bool {
    let ends = |block: &[Stmt]| block.last().is_some_and(|last| std::ptr::eq(last, statement));
    match above.last() {
        None => last_is_value && ends(body),
        Some(ASTNode::Stmt(Stmt::For(..) | Stmt::While(..) | Stmt::Do(..))) => false,
        Some(_) => true,
    }
}

/// The root of what a statement exists to change.
fn written(statement: &Stmt, is_value: bool) -> Option<&Expr> {
    let changes =
        |name: &str| CHANGES.contains(&name) || !is_value && CHANGES_AND_GIVES.contains(&name);
    match statement {
        Stmt::Assignment(parts) => Some(Chain::of(&parts.1.lhs).root),
        Stmt::FnCall(call, _) if changes(&call.name) => call.args.first(),
        Stmt::Expr(expr) => {
            let chain = Chain::of(expr);
            let (last, path) = chain.steps.split_last()?;
            let is_direct = path.iter().all(|step| step.method().is_none());
            (is_direct && changes(&last.method()?.name)).then_some(chain.root)
        }
        _ => None,
    }
}
