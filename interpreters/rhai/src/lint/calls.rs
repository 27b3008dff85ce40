//! For `check` alone: calls of functions that do not exist, and the tools that a script names.

use std::collections::BTreeSet;

use rhai::{AST, ASTNode, Expr, FnCallExpr, Stmt};

use super::{as_call, visit};
use crate::chain::Chain;
use crate::diagnostic::{Diagnostic, write_position};
use crate::{engine, explain, host, json};

/// Functions that the evaluator handles by itself.
const INTRINSICS: &[&str] =
    &["Fn", "call", "curry", "is_def_fn", "is_def_var", "is_shared", "type_of"];

pub fn check_calls(ast: &AST) {
    // `object.name()` may call a closure that is stored under that key.
    let mut keys = BTreeSet::new();
    visit(ast, &mut |node| match node {
        ASTNode::Expr(Expr::Map(fields, _)) => keys.extend(fields.1.keys().map(|k| k.to_string())),
        ASTNode::Stmt(Stmt::Assignment(parts)) => {
            keys.extend(Chain::of(&parts.1.lhs).steps.last().and_then(|s| s.key()).map(Into::into));
        }
        _ => {}
    });
    let mut mistakes = Vec::new();
    let mut sends_batch = false;
    visit(ast, &mut |node| {
        let Some((call, is_method)) = as_call(node) else { return };
        if !(is_method && keys.contains(call.name.as_str())) {
            mistakes.extend(undefined(ast, call, is_method).map(|e| e.at(node.position())));
        }
        match (call.name.as_str(), &call.args[..]) {
            ("tool" | "try_tool", [name, args @ ..]) if !is_method => note_tool(name, args.first()),
            ("tools", _) => sends_batch = true,
            _ => {}
        }
    });
    if sends_batch {
        visit(ast, &mut |node| {
            if let ASTNode::Expr(expr) = node {
                note_request(expr);
            }
        });
    }
    mistakes.sort_by_key(|mistake| mistake.position);
    mistakes.into_iter().for_each(Diagnostic::report);
}

fn undefined(ast: &AST, call: &FnCallExpr, is_method: bool) -> Option<Diagnostic> {
    let name = call.name.as_str();
    if call.is_operator_call() || call.is_qualified() || INTRINSICS.contains(&name) {
        return None;
    }
    // The receiver is a native function's first argument, and a script function's `this`.
    let given = call.args.len();
    let native = engine::functions().iter().filter(|function| function.name == name);
    let scripted = ast.iter_fn_def().filter(|function| function.name == name);
    let mut fits = native
        .map(|function| function.num_params == given + usize::from(is_method))
        .chain(scripted.map(|function| function.params.len() == given))
        .peekable();
    if fits.peek().is_none() {
        return Some(explain::unknown_function(name, ast));
    }
    (!fits.any(|fits| fits)).then(|| {
        let arguments = if given == 1 { "argument" } else { "arguments" };
        Diagnostic::new(format!("`{name}` does not take {given} {arguments}"))
            .help(explain::signatures(name, ast))
    })
}

/// A map is a request if it has only the keys of one. Most are built in a closure or pushed in a
/// loop, far from the `tools` call that sends them.
fn note_request(request: &Expr) {
    let Expr::Map(fields, _) = request else { return };
    if !fields.1.keys().all(|key| ["tool", "args", "raw"].contains(&key.as_str())) {
        return;
    }
    let field = |key: &str| fields.0.iter().find(|(name, _)| name.name == key).map(|(_, v)| v);
    if let Some(name) = field("tool") {
        note_tool(name, field("args"));
    }
}

fn note_tool(name: &Expr, args: Option<&Expr>) {
    let Expr::StringConstant(name, position) = name else { return };
    let keys = match args {
        None => Some(rhai::Array::new()),
        Some(Expr::Map(fields, _)) => {
            Some(fields.0.iter().map(|f| f.0.name.clone().into()).collect())
        }
        Some(_) => None,
    };
    let mut note = String::from("{\"tool\":");
    json::write_string(&mut note, name);
    note.push_str(",\"keys\":");
    json::append(&mut note, &keys.map(Into::into).unwrap_or_default()).expect("keys are strings");
    write_position(&mut note, *position);
    host::note("call", &(note + "}"));
}
