//! Turns what a cell declares into global variables. So a later cell can use a name or declare it
//! again, and a function of an earlier cell then sees the new value.

use oxc::ast::ast::{
    ArrowFunctionExpression, AssignmentTarget, Class, Declaration, Expression, ForStatementInit,
    ForStatementLeft, Function, Program, Statement, VariableDeclaration,
};
use oxc::ast_visit::{Visit, walk};
use oxc::semantic::ScopeFlags;

use super::positions::Edit;
use super::wrap::range;

/// Keeps a function's own name from hiding the global one. prelude/cell.js takes it off again.
const PREFIX: &str = "__cell_";

/// Makes assignments of the declarations, and gives the statement that must come before them.
pub fn declare(program: &Program<'_>, edits: &mut Vec<Edit>) -> String {
    let mut globals = Globals { edits, variables: Vec::new(), hoisted: Vec::new() };
    for statement in &program.body {
        match statement {
            Statement::ImportDeclaration(import) => {
                let names = import.specifiers.iter().flatten().map(|it| it.local().name);
                globals.hoisted.extend(names.map(|name| format!("[\"{name}\",{name}]")));
            }
            Statement::ExportDeclaration(export) => globals.top_level(&export.declaration),
            // At a prompt, people set a new variable without declaring it.
            Statement::ExpressionStatement(statement) => {
                if let Expression::AssignmentExpression(assignment) = &statement.expression
                    && assignment.operator.is_assign()
                    && let AssignmentTarget::AssignmentTargetIdentifier(id) = &assignment.left
                {
                    globals.variables.push(format!("\"{}\"", id.name));
                }
            }
            _ => match statement.as_declaration() {
                Some(declaration) => globals.top_level(declaration),
                None => globals.visit_statement(statement),
            },
        }
    }
    let Globals { variables, hoisted, .. } = globals;
    if variables.is_empty() && hoisted.is_empty() {
        return String::new();
    }
    format!("__declare([{}],[{}]);\n", variables.join(","), hoisted.join(","))
}

struct Globals<'e> {
    edits: &'e mut Vec<Edit>,
    /// Their names, as string literals.
    variables: Vec<String>,
    /// The functions and imports, which have their values from the start: `[name, value]`.
    hoisted: Vec<String>,
}

impl Globals<'_> {
    fn top_level(&mut self, declaration: &Declaration<'_>) {
        match declaration {
            Declaration::VariableDeclaration(variables) if !variables.kind.is_using() => {
                self.assign(variables, ");");
            }
            Declaration::FunctionDeclaration(function) => {
                let Some(id) = &function.id else { return };
                self.edits.push(Edit::insert(range(id.span).start, PREFIX));
                self.hoisted.push(format!("[\"{0}\",{PREFIX}{0},true]", id.name));
            }
            Declaration::ClassDeclaration(class) => {
                let Some(id) = &class.id else { return };
                let whole = range(class.span);
                // A cell's text is kept for good anyway.
                self.edits.push(Edit::insert(whole.start, format!("{} = ", id.name).leak()));
                self.edits.push(Edit::insert(whole.end, ";"));
                self.variables.push(format!("\"{}\"", id.name));
            }
            _ => {}
        }
    }

    /// `const a = 1, { b } = c;` becomes `void (a = 1, { b } = c);`.
    fn assign(&mut self, variables: &VariableDeclaration<'_>, closing: &'static str) {
        let Some(last) = variables.declarations.last() else { return };
        self.replace_keyword(variables, "void (");
        for bare in variables.declarations.iter().filter(|it| it.init.is_none()) {
            if !variables.kind.is_var() {
                self.edits.push(Edit::insert(range(bare.span).end, " = undefined"));
            }
        }
        self.edits.push(Edit::replace(range(last.span).end..range(variables.span).end, closing));
    }

    fn replace_keyword(&mut self, variables: &VariableDeclaration<'_>, text: &'static str) {
        let Some(first) = variables.declarations.first() else { return };
        self.edits.push(Edit::replace(range(variables.span).start..range(first.span).start, text));
        let names = variables.declarations.iter().flat_map(|it| it.id.get_binding_identifiers());
        self.variables.extend(names.map(|id| format!("\"{}\"", id.name)));
    }
}

/// Finds each `var` in a block or a loop, as those belong to the top level too.
impl<'a> Visit<'a> for Globals<'_> {
    fn visit_variable_declaration(&mut self, variables: &VariableDeclaration<'a>) {
        if variables.kind.is_var() {
            self.assign(variables, ");");
        }
    }

    fn visit_for_statement_init(&mut self, init: &ForStatementInit<'a>) {
        match init {
            ForStatementInit::VariableDeclaration(variables) if variables.kind.is_var() => {
                self.assign(variables, ")");
            }
            _ => walk::walk_for_statement_init(self, init),
        }
    }

    fn visit_for_statement_left(&mut self, left: &ForStatementLeft<'a>) {
        if let ForStatementLeft::VariableDeclaration(variables) = left
            && variables.kind.is_var()
        {
            self.replace_keyword(variables, "");
        }
    }

    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}

    fn visit_class(&mut self, _: &Class<'a>) {}
}
