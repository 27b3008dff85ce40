//! Additions to a script that change nothing but the positions of its errors.

use oxc::ast::ast::{ImportExpression, Program, ThrowStatement};
use oxc::ast_visit::{Visit, walk};
use oxc::span::GetSpan;

use super::positions::Edit;
use super::wrap::range;

pub fn add(program: &Program<'_>, edits: &mut Vec<Edit>) {
    Marks(edits).visit_program(program);
}

struct Marks<'e>(&'e mut Vec<Edit>);

impl<'a> Visit<'a> for Marks<'_> {
    /// A module is loaded later, when the script is no longer on the stack.
    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        let whole = range(import.span);
        self.0.push(Edit::insert(whole.start, "__imported("));
        walk::walk_import_expression(self, import);
        self.0.push(Edit::replace(whole.end - 1..whole.end, "))"));
    }

    /// Only an `Error` knows where it came from, so the prelude is told of whatever is thrown.
    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        let (whole, thrown) = (range(statement.span), range(statement.argument.span()));
        self.0.push(Edit::insert(thrown.start, " __thrown((").shown_at(whole.start));
        walk::walk_throw_statement(self, statement);
        self.0.push(Edit::replace(thrown.end..whole.end, "));").shown_at(whole.start));
    }
}
