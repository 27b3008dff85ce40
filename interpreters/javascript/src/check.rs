//! Finds the mistakes that show without running a script. It checks no types.

use oxc::allocator::Allocator;
use oxc::ast::ast::{
    Argument, AssignmentExpression, CallExpression, Expression, IdentifierReference,
    ObjectPropertyKind, RegExpLiteral, UnaryExpression, UnaryOperator,
};
use oxc::ast_visit::{Visit, walk};
use oxc::semantic::{Scoping, SemanticBuilder};
use oxc::span::Span;
use rquickjs::{Coerced, Ctx, Function, Value};
use serde_json::json;

use crate::diagnostic::{Diagnostic, Position};
use crate::engine::prelude;
use crate::source::{Source, source_type};
use crate::{advice, host, script};

pub fn script(ctx: &Ctx<'_>) {
    if let Err(error) = script::prepare().and_then(|source| search(ctx, &source)) {
        error.report();
    }
}

fn search(ctx: &Ctx<'_>, source: &Source) -> Result<(), Diagnostic> {
    let allocator = Allocator::default();
    let program = source.parse(&allocator, source_type(false))?;
    let analysed = SemanticBuilder::new().with_check_syntax_error(true).build(&program);
    source.first_error(&analysed.diagnostics)?;
    let scoping = analysed.semantic.scoping();
    let mut search = Search { ctx, source, scoping, free: Vec::new(), optional: Vec::new() };
    search.visit_program(&program);

    let globals = prelude(ctx, "globalNames").and_then(|names| names.call(()));
    let globals: Vec<String> = globals.expect("the prelude lists the globals");
    let is_defined = |name: &String| {
        name == "arguments" || globals.contains(name) || search.optional.contains(name)
    };
    // The host keeps no more than this many.
    for (name, span) in search.free.iter().filter(|(name, _)| !is_defined(name)).take(100) {
        let known = scoping.symbol_names().map(String::from).chain(globals.iter().cloned());
        Diagnostic::new(format!("`{name}` is not defined"))
            .at(search.position(*span))
            .help(advice::for_undefined(name, known))
            .report();
    }
    Ok(())
}

struct Search<'s, 'js> {
    ctx: &'s Ctx<'js>,
    source: &'s Source,
    scoping: &'s Scoping,
    /// The names that the script uses and does not declare.
    free: Vec<(String, Span)>,
    /// The names that it tests with `typeof`, or sets on `globalThis`.
    optional: Vec<String>,
}

impl Search<'_, '_> {
    fn position(&self, span: Span) -> Position {
        self.source.position(span.start as usize)
    }

    fn is_free(&self, name: &IdentifierReference<'_>) -> bool {
        self.scoping.get_reference(name.reference_id()).symbol_id().is_none()
    }

    fn is_global(&self, expression: &Expression<'_>, name: &str) -> bool {
        matches!(expression, Expression::Identifier(id) if id.name == name && self.is_free(id))
    }

    /// The parts after `tools` in `tools.a.b` or `tools["a.b"]`.
    fn tool_path(&self, expression: &Expression<'_>) -> Option<Vec<String>> {
        if self.is_global(expression, "tools") {
            return Some(Vec::new());
        }
        let member = expression.as_member_expression()?;
        let mut path = self.tool_path(member.object())?;
        path.push(member.static_property_name()?.to_string());
        Some(path)
    }

    fn note_call(&self, call: &CallExpression<'_>) -> Option<()> {
        let (tool, exact, arguments) = if self.is_global(&call.callee, "tool") {
            let name = match call.arguments.first()? {
                Argument::StringLiteral(name) => name.value.to_string(),
                Argument::TemplateLiteral(name) => name.single_quasi()?.to_string(),
                _ => return None,
            };
            (name, true, call.arguments.get(1))
        } else {
            let path = self.tool_path(&call.callee)?;
            if path.is_empty() {
                let help = "make calls at once with `await Promise.all([tool(…), tool(…)])`";
                let error = Diagnostic::new("`tools` is not a function").help(Some(help));
                error.at(self.position(call.span)).report();
                return None;
            }
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
            let exact = path.len() == 1 && !path[0].chars().all(is_word);
            (path.join("."), exact, call.arguments.first())
        };
        let keys: Option<Vec<_>> = match arguments {
            None => Some(Vec::new()),
            Some(Argument::ObjectExpression(object)) => object.properties.iter().map(key).collect(),
            Some(_) => None,
        };
        let Position { line, column } = self.position(call.span);
        let note = json!({
            "tool": tool, "loose": !exact, "keys": keys, "line": line, "column": column
        });
        host::note("call", &note);
        Some(())
    }
}

fn key(property: &ObjectPropertyKind<'_>) -> Option<String> {
    Some(property.as_property()?.key.static_name()?.into_owned())
}

impl<'a> Visit<'a> for Search<'_, '_> {
    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'a>) {
        if self.is_free(name) {
            self.free.push((name.name.to_string(), name.span));
        }
    }

    fn visit_unary_expression(&mut self, unary: &UnaryExpression<'a>) {
        if let (UnaryOperator::Typeof, Expression::Identifier(name)) =
            (unary.operator, &unary.argument)
        {
            self.optional.push(name.name.to_string());
        }
        walk::walk_unary_expression(self, unary);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        if let Some(member) = assignment.left.as_member_expression()
            && self.is_global(member.object(), "globalThis")
        {
            self.optional.extend(member.static_property_name().map(|name| name.to_string()));
        }
        walk::walk_assignment_expression(self, assignment);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        self.note_call(call);
        walk::walk_call_expression(self, call);
    }

    fn visit_reg_exp_literal(&mut self, literal: &RegExpLiteral<'a>) {
        let (pattern, flags) = (literal.regex.pattern.text.as_str(), literal.regex.flags);
        let compile = self.ctx.globals().get::<_, Function>("RegExp");
        if compile.and_then(|f| f.call::<_, Value>((pattern, flags.to_string()))).is_err()
            && let Ok(Coerced::<String>(message)) = self.ctx.catch().get()
        {
            Diagnostic::new(message).at(self.position(literal.span)).report();
        }
    }
}
