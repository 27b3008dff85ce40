//! For `check` alone: the modules that a script names, and its calls of their functions.

use std::collections::BTreeMap;

use rhai::{AST, ASTNode, Expr, FnAccess, FnCallExpr, Stmt};

use super::check_calls;
use super::tree::{as_call, visit};
use crate::diagnostic::Diagnostic;
use crate::{closure, explain, modules};

pub fn check_imports(ast: &AST) {
    // `None` for a name that stands for several modules, or for one that is not known.
    let mut imported = BTreeMap::new();
    visit(ast, &mut |node| {
        let ASTNode::Stmt(Stmt::Import(parts, _)) = node else { return };
        let (path, alias) = &**parts;
        let module = check_module(path);
        imported.entry(alias.name.clone()).and_modify(|known| *known = None).or_insert(module);
    });
    visit(ast, &mut |node| {
        let Some((call, _)) = as_call(node) else { return };
        if let [alias] = call.namespace.path.as_slice()
            && let Some(Some(module)) = imported.get(&alias.name)
            && let Some(mistake) = undefined(module, &alias.name, call)
        {
            mistake.at(node.position()).report();
        }
    });
}

fn check_module(path: &Expr) -> Option<&'static AST> {
    let Expr::StringConstant(name, position) = path else { return None };
    let file = modules::open(name, *position).map_err(Diagnostic::report).ok()?;
    if let Some(checked) = file.tree() {
        return Some(checked);
    }
    let ast = file.parse().map_err(Diagnostic::report).ok()?;
    check_calls(ast);
    check_imports(ast);
    Some(ast)
}

fn undefined(module: &AST, alias: &str, call: &FnCallExpr) -> Option<Diagnostic> {
    let (name, given) = (call.name.as_str(), call.args.len());
    let public = module.iter_fn_def().filter(|it| it.access == FnAccess::Public);
    let public: Vec<_> = public.filter(|function| !closure::is_closure(function)).collect();
    let named: Vec<_> = public.iter().filter(|function| function.name == name).collect();
    if named.iter().any(|function| function.params.len() == given) {
        return None;
    }
    Some(match named.first() {
        Some(function) => {
            let parameters: Vec<_> = function.params.iter().map(|name| name.as_str()).collect();
            let arguments = if given == 1 { "argument" } else { "arguments" };
            Diagnostic::new(format!("`{alias}::{name}` does not take {given} {arguments}"))
                .help(format!("there is {name}({})", parameters.join(", ")))
        }
        None => {
            let near = explain::nearest(name, public.iter().map(|it| it.name.as_str()));
            Diagnostic::new(format!("the module `{alias}` has no public function `{name}`"))
                .maybe_help(near.map(|near| format!("did you mean `{near}`?")))
        }
    })
}
