//! Running and checking one script.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use rhai::{AST, Dynamic, EvalAltResult, Scope};

use crate::diagnostic::{Diagnostic, Fallible};
use crate::engine::{self, INPUT};
use crate::{explain, host, json, lint, modules, rewrite};

/// Runs the script and sends its output. Nothing is freed: the host drops the whole memory.
pub fn run() {
    let source = ManuallyDrop::new(source());
    let mut scope = ManuallyDrop::new(scope());
    let ast = &*Box::leak(Box::new(parse(&source, &scope).unwrap_or_else(|error| error.fail())));
    modules::set_script(ast);
    lint::warn(ast, &source);

    let output = evaluate(ast, &source, &mut scope)
        .unwrap_or_else(|error| explain::runtime(&error, ast).fail());
    let json = json::write(&ManuallyDrop::new(output)).unwrap_or_else(|error| {
        let mut error = explain::runtime(&error, ast);
        error.message.insert_str(0, "the script's last value cannot be its output: ");
        error.at(ast.statements().last().map(rhai::Stmt::position).unwrap_or_default()).fail()
    });
    host::output(json.as_bytes());
}

/// Tells the host of every mistake that can be seen without running the script.
pub fn check() {
    let source = source();
    match parse(&source, &scope()) {
        Ok(ast) => {
            lint::warn(&ast, &source);
            lint::check_calls(&ast);
            lint::check_imports(&ast);
        }
        Err(error) => error.report(),
    }
}

fn source() -> String {
    without_shebang(host::source())
}

pub fn without_shebang(mut source: String) -> String {
    if source.starts_with("#!") {
        source.replace_range(..2, "//");
    }
    source
}

pub fn scope() -> Scope<'static> {
    let mut scope = Scope::new();
    scope.push_dynamic(INPUT, engine::input());
    scope
}

pub fn parse(source: &str, scope: &Scope) -> Result<AST, Diagnostic> {
    if let Some(error) = explain::code_fence(source) {
        return Err(error);
    }
    let ast = engine::get()
        .compile_with_scope(scope, source)
        .map_err(|error| explain::syntax(&error, source))?;
    lint::oversized_integer(&ast, source).map_or(Ok(ast), Err)
}

/// Reads the input, once, and only if some code names it.
pub fn load_input_for(source: &str) -> Fallible<()> {
    thread_local!(static IS_LOADED: Cell<bool> = const { Cell::new(false) });
    if source.contains(INPUT) && !IS_LOADED.replace(true) {
        let input = json::read(&host::input()).map_err(|error| -> Box<EvalAltResult> {
            format!("the input cannot be read: {error}").into()
        })?;
        *engine::input().write_lock::<Dynamic>().expect("nothing has used it") = input;
    }
    Ok(())
}

fn evaluate(ast: &AST, source: &str, scope: &mut Scope) -> Fallible<Dynamic> {
    load_input_for(source)?;
    let ast = ManuallyDrop::new(rewrite::script(ast));
    engine::get().eval_ast_with_scope(scope, &ast)
}
