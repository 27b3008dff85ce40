//! Additions to a script that change nothing but the positions of its errors.

use oxc::ast::ast::{Argument, CallExpression, Expression, NewExpression, Program, ThrowStatement};
use oxc::ast_visit::{Visit, walk};
use oxc::span::{GetSpan, Span};

use super::positions::Edit;
use super::wrap::range;

pub fn add(program: &Program<'_>, edits: &mut Vec<Edit>) {
    Marks(edits).visit_program(program);
}

struct Marks<'e>(&'e mut Vec<Edit>);

impl Marks<'_> {
    /// QuickJS places a call at the last name in its arguments, which may be lines below. So the
    /// calls that errors come from get a last name of ours: that of an empty array.
    fn call(&mut self, call: Span, arguments: &[Argument<'_>]) {
        if let Some(last) = arguments.last()
            && !matches!(last, Argument::StringLiteral(_))
        {
            self.0.push(
                Edit::insert(range(last.span()).end, ",...__here").shown_at(range(call).start),
            );
        }
    }
}

fn is_tool(callee: &Expression<'_>) -> bool {
    let mut root = callee;
    while let Some(member) = root.as_member_expression() {
        root = member.object();
    }
    callee.is_specific_id("tool") || root.is_specific_id("tools")
}

fn is_named_error(new: &NewExpression<'_>) -> bool {
    new.callee.get_identifier_reference().is_some_and(|id| id.name.ends_with("Error"))
}

impl<'a> Visit<'a> for Marks<'_> {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        walk::walk_call_expression(self, call);
        if is_tool(&call.callee) {
            self.call(call.span, &call.arguments);
        }
    }

    fn visit_new_expression(&mut self, new: &NewExpression<'a>) {
        walk::walk_new_expression(self, new);
        if is_named_error(new) {
            self.call(new.span, &new.arguments);
        }
    }

    /// Only an `Error` knows where it came from, so the prelude is told of whatever is thrown.
    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        let (whole, thrown) = (range(statement.span), range(statement.argument.span()));
        self.0.push(Edit::insert(thrown.start, " __thrown(("));
        walk::walk_throw_statement(self, statement);
        if let Expression::NewExpression(new) = &statement.argument
            && !is_named_error(new)
        {
            self.call(new.span, &new.arguments);
        }
        self.0.push(Edit::replace(thrown.end..whole.end, "),...__here);").shown_at(whole.start));
    }
}
