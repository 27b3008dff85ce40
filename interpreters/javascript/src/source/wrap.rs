//! Makes a script the body of an async function, so that it may `await` and `return` anywhere.

use std::ops::Range;

use oxc::ast::ast::{Program, Statement};
use oxc::span::{GetSpan, Span};

use super::positions::{Edit, Splice, Spliced};
use super::{Form, Source, globals, marks};
use crate::diagnostic::Diagnostic;
use crate::{modules, script};

const AS_MODULE: &str = "export default async function () {\n";
/// With a bracket in place of the comma, QuickJS would read the script twice, in search of an arrow.
const AS_EXPRESSION: &str = "null, async function () {\n";

/// Whether [`script`] made a module of this code, and not an expression.
pub fn is_module(code: &str) -> bool {
    !code.starts_with(AS_EXPRESSION)
}

pub fn script(source: &Source, program: &Program<'_>, form: Form) -> Result<Spliced, Diagnostic> {
    let (mut splice, mut edits) = (Splice::of(&source.code), Vec::new());
    let mut imports = Vec::new();
    for statement in &program.body {
        let whole = range(statement.span());
        match statement {
            Statement::ImportDeclaration(import) => {
                // QuickJS would find this too, but could not say where.
                let name = import.source.value.as_str();
                let at = source.position(range(import.source.span).start);
                let path = modules::find(script::NAME, name);
                imports.push((path.ok_or_else(|| modules::missing(name).at(at))?, at));
                splice.copy(whole.clone());
                splice.add(";\n", whole.end);
                edits.push(Edit::replace(whole, ";"));
            }
            // Nothing imports a script, so what it exports is only declared.
            Statement::ExportDeclaration(export) => {
                let keyword = whole.start..range(export.declaration.span()).start;
                edits.push(Edit::replace(keyword, ";"));
            }
            Statement::ExportNamedDeclaration(_) => edits.push(Edit::replace(whole, ";")),
            other if other.is_module_declaration() => {
                let help = "its output is its last expression, or what it gives to `return`";
                return Err(Diagnostic::new("nothing would use what the script exports here")
                    .at(source.position(whole.start))
                    .help(Some(help)));
            }
            _ => {}
        }
    }
    modules::IMPORTS.set(imports);

    let declarations = (form == Form::Cell).then(|| globals::declare(program, &mut edits));
    if let Some(last) = last_statement(&program.body) {
        return_value(source, last, &mut edits)?;
    } else if let Some(string) = program.directives.last().filter(|d| !d.is_use_strict()) {
        // A script that is only a string is parsed as a directive, like "use strict".
        edits.push(Edit::insert(range(string.span).start, "return "));
    }
    marks::add(program, &mut edits);

    // A module costs a fresh sandbox much of its time, and only `import` needs one.
    splice.add(if source.code.contains("import") { AS_MODULE } else { AS_EXPRESSION }, 0);
    if let Some(declarations) = declarations {
        splice.add(&declarations, 0);
    }
    splice.copy_with(edits);
    splice.add("\n}", source.code.len());
    Ok(splice.finish())
}

/// Returns the last expression of the final statement, or of each of its branches.
fn return_value(
    source: &Source,
    last: &Statement<'_>,
    edits: &mut Vec<Edit>,
) -> Result<(), Diagnostic> {
    let branches = match last {
        Statement::ExpressionStatement(last) => {
            edits.push(Edit::insert(range(last.span).start, " return "));
            vec![]
        }
        Statement::BlockStatement(block) => vec![last_statement(&block.body)],
        Statement::IfStatement(last) => vec![Some(&last.consequent), last.alternate.as_ref()],
        Statement::TryStatement(last) => {
            let handler = last.handler.as_ref().and_then(|catch| last_statement(&catch.body.body));
            vec![last_statement(&last.block.body), handler]
        }
        Statement::LabeledStatement(last)
            if matches!(last.body, Statement::ExpressionStatement(_)) =>
        {
            return Err(Diagnostic::new(
                "JavaScript reads this as a label, not as an object's key",
            )
            .at(source.position(range(last.span).start))
            .help(Some("put `return` before the object")));
        }
        _ => vec![],
    };
    branches.into_iter().flatten().try_for_each(|branch| return_value(source, branch, edits))
}

/// The last statement that does something where it stands.
fn last_statement<'p, 'a>(body: &'p [Statement<'a>]) -> Option<&'p Statement<'a>> {
    body.iter().rfind(|statement| {
        !matches!(
            statement,
            Statement::EmptyStatement(_)
                | Statement::FunctionDeclaration(_)
                | Statement::ImportDeclaration(_)
                | Statement::ExportNamedDeclaration(_)
                | Statement::TSInterfaceDeclaration(_)
                | Statement::TSTypeAliasDeclaration(_)
        )
    })
}

/// Whether the program ends with a `return` that starts at this offset.
pub fn ends_with_return(program: &Program<'_>, start: usize) -> bool {
    matches!(last_statement(&program.body), Some(Statement::ReturnStatement(last))
        if range(last.span).start == start)
}

/// Whether a statement starts before this offset and ends after it.
pub fn continues_past(program: &Program<'_>, offset: usize) -> bool {
    let mut spans = program.body.iter().map(|statement| range(statement.span()));
    spans.any(|span| span.start < offset && offset < span.end)
}

pub fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}
