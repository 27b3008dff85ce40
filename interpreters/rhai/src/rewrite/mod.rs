//! Adjusts a parsed script where stock Rhai would be silently wrong, or needlessly slow.
//!
//! Rhai's own hooks for these are called on every operator, variable or key. Changing the tree
//! costs only where it applies, and leaves the fast built-in operators on.

mod captures;
mod missed;
mod nodes;
mod short_cuts;
mod template;

use std::mem::ManuallyDrop;

pub use captures::{Captures, READING, block, calls_a_closure};
pub use missed::missed_keys;
pub use nodes::{Node, placed, register};
use rhai::{AST, ASTNode, BinaryExpr, Expr, FnCallExpr, Module, Position, Stmt, StmtBlock};

use crate::chain::{self, Chain};
use crate::engine::INPUT;
use crate::formula::Functions;
use crate::in_place::{self, Field, Parameters, Usage};
use crate::library::Comparison;
use crate::{closure, modules};

pub fn script(ast: &AST) -> AST {
    rewritten(ast, &ManuallyDrop::new(Captures::of(ast)))
}

pub fn module(ast: &AST) -> AST {
    // The script's closures may read the input, and the module may call them.
    let mut captures = Captures::of(ast);
    captures.input_in_functions = true;
    // Rhai gives every file a module's methods for a type, such as `fn array.push`.
    let has_methods = ast.iter_fn_def().any(|function| function.this_type.is_some());
    let is_unusual = |ast| Usage::of(ast, &captures).is_unusual();
    if has_methods || modules::all_trees().into_iter().any(is_unusual) {
        modules::note_unusual();
    }
    rewritten(ast, &captures)
}

/// Its tables are not freed, which a short script would spend a good part of its run on.
fn rewritten(ast: &AST, captures: &Captures) -> AST {
    let usage = &*ManuallyDrop::new(Usage::of(ast, captures));
    let mut parameters = ManuallyDrop::new(Parameters::default());
    let mut definitions = Vec::new();
    for function in ast.iter_fn_def() {
        let mut function = (**function).clone();
        parameters.prepare(&mut function, usage);
        definitions.push(function);
    }
    let rewriter = Rewriter {
        captures,
        usage,
        parameters: &parameters,
        functions: &ManuallyDrop::new(Functions::of(ast)),
        is_repeated: false,
        in_try: false,
        duplicated: 0,
        defines_contains: definitions.iter().any(|function| function.name == "contains"),
    };
    let mut functions = Module::new();
    for mut function in definitions {
        rewriter.repeated().block(closure::body_mut(&mut function));
        functions.set_script_fn(function);
    }
    let mut statements = ast.statements().to_vec();
    rewriter.statements(&mut statements);
    AST::new(statements, functions)
}

#[derive(Clone, Copy)]
struct Rewriter<'a> {
    captures: &'a Captures,
    usage: &'a Usage<'a>,
    parameters: &'a Parameters,
    functions: &'a Functions<'a>,
    /// Short cuts pay only in code that may run many times.
    is_repeated: bool,
    /// Whether a `catch` in the same function could see the variables after an error.
    in_try: bool,
    /// How many of the enclosing nodes hold this code twice: for their short cut, and as written.
    duplicated: u8,
    /// Whether the script gives `in` a meaning of its own.
    defines_contains: bool,
}

impl Rewriter<'_> {
    fn repeated(self) -> Self {
        Self { is_repeated: true, ..self }
    }

    fn block(&self, block: &mut StmtBlock) {
        self.statements(block.statements_mut());
    }

    fn statements(&self, statements: &mut [Stmt]) {
        let Some((last, others)) = statements.split_last_mut() else { return };
        for statement in others {
            let is_sort = matches!(statement, Stmt::Expr(expr)
                if in_place::is_unused_sort(expr) && !self.captures.may_conflict(expr));
            self.statement(statement);
            if is_sort && let Stmt::Expr(sort) = statement {
                let position = sort.start_position();
                **sort = Node::Unused.around([sort.take()], position);
            }
        }
        self.statement(last);
    }

    fn statement(&self, statement: &mut Stmt) {
        let is_loop = matches!(statement, Stmt::While(..) | Stmt::For(..));
        let formula = is_loop.then(|| self.functions.whole_loop(statement)).flatten();
        self.inside_statement(statement);
        if let Some(formula) = formula {
            let position = statement.position();
            let slow = Expr::Stmt(StmtBlock::from(statement.take()).into());
            *statement = Stmt::Expr(Node::Compute(formula).around([slow], position).into());
        }
    }

    fn inside_statement(&self, statement: &mut Stmt) {
        match statement {
            Stmt::While(flow, _) | Stmt::Do(flow, ..) => {
                self.repeated().expr(&mut flow.expr);
                self.repeated().block(&mut flow.body);
            }
            Stmt::If(flow, _) => {
                self.expr(&mut flow.expr);
                self.block(&mut flow.body);
                self.block(&mut flow.branch);
            }
            Stmt::For(parts, _) => {
                self.expr(&mut parts.2.expr);
                self.repeated().block(&mut parts.2.body);
            }
            Stmt::Switch(parts, _) => {
                self.expr(&mut parts.0);
                for case in &mut parts.1.expressions {
                    self.expr(&mut case.lhs);
                    self.expr(&mut case.rhs);
                }
            }
            Stmt::TryCatch(flow, position) => {
                Self { in_try: true, ..*self }.block(&mut flow.body);
                self.block(&mut flow.branch);
                let body = Expr::Stmt(std::mem::replace(&mut flow.body, StmtBlock::NONE).into());
                flow.body = Stmt::Expr(Node::Attempt.around([body], *position).into()).into();
            }
            Stmt::Var(parts, ..) => self.expr(&mut parts.1),
            Stmt::Assignment(parts) => {
                let may_spare = self.may_duplicate() && !parts.0.is_op_assignment();
                let in_place = may_spare.then(|| self.assignment_in_place(&parts.1)).flatten();
                let store = (may_spare && in_place.is_none()).then(|| self.store(&parts.1.lhs));
                self.within_duplicate(in_place.is_some()).assignment(&mut parts.1);
                if let Some(node) = in_place.or(store.flatten()) {
                    let position = statement.position();
                    *statement =
                        Stmt::Expr(node.around([block([statement.take()])], position).into());
                }
            }
            Stmt::Import(parts, _) => self.expr(&mut parts.0),
            Stmt::FnCall(..) => {
                let Stmt::FnCall(call, position) = statement.take() else { return };
                let mut call = Expr::FnCall(call, position);
                self.expr(&mut call);
                *statement = match call {
                    Expr::FnCall(call, position) => Stmt::FnCall(call, position),
                    other => Stmt::Expr(other.into()),
                };
            }
            Stmt::Block(block) => self.block(block),
            Stmt::Expr(expr) | Stmt::BreakLoop(Some(expr), ..) | Stmt::Return(Some(expr), ..) => {
                self.expr(expr);
            }
            // Inside a function the input is in no scope, and it is shared already.
            Stmt::Share(shared) => {
                shared.retain(|(variable, slot)| slot.is_some() || variable.name != INPUT);
                if shared.is_empty() {
                    *statement = Stmt::Noop(Position::NONE);
                }
            }
            _ => {}
        }
    }

    fn assignment(&self, BinaryExpr { lhs, rhs }: &mut BinaryExpr) {
        let nests = wraps_target(lhs, rhs);
        self.links(lhs);
        self.expr(rhs);
        if nests {
            *rhs = Node::Nest.around([rhs.take()], lhs.start_position());
        }
    }

    fn expr(&self, expr: &mut Expr) {
        let formula = self.is_repeated.then(|| self.functions.expression(expr)).flatten();
        let formula = formula.map(|formula| (formula, expr.start_position()));
        self.inside_expr(expr);
        if let Some((formula, position)) = formula {
            *expr = Node::Compute(formula).around([expr.take()], position);
        }
    }

    fn inside_expr(&self, expr: &mut Expr) {
        match expr {
            Expr::FnCall(call, position) => {
                let position = *position;
                if self.only_looks(call)
                    && let Some(lookup) = captures::as_method(call, position)
                {
                    // `len(a.b)` may miss a key, as `a.b.len()` may.
                    let is_len = call.name == "len";
                    *expr = lookup;
                    return if is_len { self.inside_expr(expr) } else { self.links(expr) };
                }
                let in_place = self
                    .may_duplicate()
                    .then(|| self.call_in_place(call, position, None))
                    .flatten();
                self.within_duplicate(in_place.is_some()).exprs(&mut call.args);
                if let Some(comparison) = comparison(call, position) {
                    *expr = comparison;
                } else if let Some(node) = in_place {
                    *expr = node.around([expr.take()], position);
                }
            }
            Expr::Dot(..) | Expr::Index(..) => {
                let may_conflict = self.captures.may_conflict(expr);
                let field = self.is_repeated.then(|| Field::of(expr, self.usage)).flatten();
                if self.may_duplicate()
                    && let Some(split) = in_place::split_before_conversion(expr, self.usage)
                {
                    *expr = split;
                }
                let (push, position) = (self.push(expr), expr.start_position());
                let indexed = self.within_duplicate(push.is_some()).indexed_chain(expr);
                if may_conflict || indexed.is_some() || missed::reads_keys(expr) {
                    let node = field.map_or(Node::Read(indexed), Node::Field);
                    *expr = node.around([expr.take()], position);
                }
                if let Some(push) = push {
                    *expr = push.around([expr.take()], position);
                }
            }
            Expr::Coalesce(options, _) => {
                let last = options.len() - 1;
                for (index, option) in options.iter_mut().enumerate() {
                    match option {
                        // A key that has a default is not missed.
                        Expr::Dot(..) | Expr::Index(..) if index < last => {
                            if let Some(indexed) =
                                self.indexed_chain(option).filter(|it| !it.has_calls)
                            {
                                let position = option.start_position();
                                *option =
                                    Node::ReadIfThere(indexed).around([option.take()], position);
                            }
                        }
                        _ => self.expr(option),
                    }
                }
            }
            Expr::MethodCall(call, _) => self.exprs(&mut call.args),
            Expr::And(operands, _) | Expr::Or(operands, _) => self.exprs(operands),
            Expr::InterpolatedString(parts, position) if self.is_repeated => {
                parts.iter_mut().for_each(template::unwrap_block);
                self.exprs(parts);
                let is_empty =
                    |part: &Expr| matches!(part, Expr::StringConstant(text, _) if text.is_empty());
                let parts = std::mem::take(parts).into_iter().filter(|part| !is_empty(part));
                *expr = Node::Template.around(parts, *position);
            }
            Expr::Array(items, _) | Expr::InterpolatedString(items, _) => self.exprs(items),
            Expr::Map(fields, _) => fields.0.iter_mut().for_each(|(_, value)| self.expr(value)),
            Expr::Stmt(block) => self.block(block),
            _ => {}
        }
    }

    fn exprs(&self, exprs: &mut [Expr]) {
        exprs.iter_mut().for_each(|expr| self.expr(expr));
    }

    fn chain(&self, chain: &mut Expr) {
        if let Some(unlocked) = self.captures.unlock(chain) {
            *chain = unlocked;
        }
        self.links(chain);
    }

    /// Rewrites the root, arguments and indexes of a chain, and leaves its shape alone.
    fn links(&self, link: &mut Expr) {
        let (Expr::Dot(sides, flags, _) | Expr::Index(sides, flags, _)) = link else {
            return self.expr(link);
        };
        self.expr(&mut sides.lhs);
        if chain::goes_on(*flags) { self.links(&mut sides.rhs) } else { self.expr(&mut sides.rhs) }
    }
}

fn comparison(call: &mut FnCallExpr, position: Position) -> Option<Expr> {
    let node = Node::Compare(Comparison::of(call.op_token.as_ref()?)?);
    let [a, b] = call.args.as_mut_slice() else { return None };
    Some(node.around([a.take(), b.take()], position))
}

/// Whether the assignment is like `a = [a]` or `a = wrap(a)`, which in a loop nests without end.
fn wraps_target(target: &Expr, value: &Expr) -> bool {
    let builds = match value {
        Expr::Array(..) | Expr::Map(..) => true,
        Expr::FnCall(call, _) => !call.is_operator_call(),
        _ => false,
    };
    let name = Chain::of(target).variable();
    builds
        && !value.walk(&mut Vec::new(), &mut |path: &[ASTNode]| {
            !matches!(path.last(), Some(ASTNode::Expr(expr @ Expr::Variable(..)))
                if chain::variable_name(expr) == name)
        })
}
