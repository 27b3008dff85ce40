//! From Rhai's syntax tree to a formula. `None` is code that holds anything else.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::replace;
use std::rc::Rc;

use rhai::{
    AST, ASTFlags, Expr, FnCallExpr, ImmutableString, ScriptFuncDef, Stmt, StmtBlock, Token,
};

use super::{Copied, Formula, Function, Operator, Place, Routine, Scalar, Selector, Term};
use crate::chain::Chain;
use crate::closure;

/// How many functions may be waiting for those that they call to be compiled.
const MAX_CALLERS: usize = 16;
/// Rhai's scope can only be read from the top down, and past this depth its own way is quicker.
const MAX_DEPTH: usize = 32;

/// A function's name, and its number of parameters.
type Signature = (ImmutableString, usize);

/// A script's functions, each compiled when a formula first calls it.
pub struct Functions<'a> {
    defined: BTreeMap<Signature, &'a ScriptFuncDef>,
    compiled: RefCell<BTreeMap<Signature, Option<Rc<Function>>>>,
}

impl<'a> Functions<'a> {
    pub fn of(ast: &'a AST) -> Self {
        let plain = ast.iter_fn_def().filter(|function| function.this_type.is_none());
        let defined = plain.map(|it| ((it.name.clone(), it.params.len()), &**it)).collect();
        Self { defined, compiled: RefCell::default() }
    }

    /// The expression as a formula, if that is quicker than Rhai.
    pub fn expression(&self, expr: &Expr) -> Option<Formula> {
        let mut compiler = Compiler::new(self);
        let term = compiler.expr(expr).filter(pays)?;
        Some(Formula::new(Routine { term, slots: compiler.slots }, Vec::new(), 8))
    }

    /// A whole loop as a formula. It may give up late, and so gets no second try.
    pub fn whole_loop(&self, statement: &Stmt) -> Option<Formula> {
        let mut compiler =
            Compiler { copies: Some(Vec::new()), may_assign: true, ..Compiler::new(self) };
        let term = compiler.statement(statement)?;
        Some(Formula::new(Routine { term, slots: compiler.slots }, compiler.copies?, 1))
    }

    fn function(&self, signature: Signature, callers: usize) -> Option<Rc<Function>> {
        if let Some(known) = self.compiled.borrow().get(&signature) {
            return known.clone();
        }
        let definition = self.defined.get(&signature).filter(|_| callers < MAX_CALLERS)?;
        let function = Rc::<Function>::default();
        self.compiled.borrow_mut().insert(signature.clone(), Some(Rc::clone(&function)));
        let mut compiler = Compiler {
            locals: (0..signature.1).collect(),
            slots: signature.1,
            callers: callers + 1,
            may_assign: true,
            ..Compiler::new(self)
        };
        let Some(term) = compiler.block(closure::body(definition)) else {
            // Whatever it calls that calls it back finds it empty, and gives up.
            self.compiled.borrow_mut().insert(signature, None);
            return None;
        };
        function.routine.get_or_init(|| Routine { term, slots: compiler.slots });
        Some(function)
    }
}

/// Entering a formula costs about as much as Rhai's own `n - 1`.
fn pays(term: &Term) -> bool {
    match term {
        Term::Constant(_) => false,
        Term::Read(place) => !place.path.is_empty(),
        Term::Negate(operand) | Term::Not(operand) => pays(operand),
        Term::Binary(Operator::Compare(_), _) => true,
        Term::Binary(_, operands) => {
            operands.iter().any(|operand| matches!(operand, Term::Binary(..)) || pays(operand))
        }
        _ => true,
    }
}

struct Compiler<'a> {
    functions: &'a Functions<'a>,
    /// The slots of the variables that Rhai would have on top of its scope at this point.
    locals: Vec<usize>,
    slots: usize,
    /// `None` but for a loop: an expression reads its variables where they are.
    copies: Option<Vec<Copied>>,
    /// Zero outside a function.
    callers: usize,
    /// Not within an expression, where the order in which Rhai evaluates its parts would show.
    may_assign: bool,
    in_loop: bool,
}

impl<'a> Compiler<'a> {
    fn new(functions: &'a Functions<'a>) -> Self {
        let (locals, copies) = (Vec::new(), None);
        Self { functions, locals, slots: 0, copies, callers: 0, may_assign: false, in_loop: false }
    }

    fn new_slot(&mut self) -> usize {
        self.slots += 1;
        self.slots - 1
    }

    fn declare(&mut self) -> usize {
        let slot = self.new_slot();
        self.locals.push(slot);
        slot
    }

    /// The slot of the variable that is `offset` from the top of Rhai's scope, counting from 1.
    fn local(&self, offset: usize) -> Option<usize> {
        self.locals.get(self.locals.len().checked_sub(offset)?).copied()
    }

    /// The depth of such a variable in the scope around the formula.
    fn outer(&self, offset: usize) -> Option<usize> {
        offset
            .checked_sub(self.locals.len() + 1)
            .filter(|&depth| self.callers == 0 && depth < MAX_DEPTH)
    }

    fn variable(&mut self, expr: &Expr, is_written: bool) -> Option<Term> {
        let (name, offset) = name_and_offset(expr)?;
        if let Some(slot) = self.local(offset) {
            return Some(Term::Slot(slot));
        }
        let depth = self.outer(offset)?;
        let Some(copies) = &mut self.copies else {
            return Some(Term::Read(Place { depth, path: Vec::new() }));
        };
        if let Some(copied) = copies.iter_mut().find(|copied| copied.depth == depth) {
            copied.is_written |= is_written;
            return Some(Term::Slot(copied.slot));
        }
        copies.push(Copied { name: name.clone(), depth, slot: self.slots, is_written });
        Some(Term::Slot(self.new_slot()))
    }

    fn block(&mut self, block: &StmtBlock) -> Option<Term> {
        let outside = self.locals.len();
        let terms = block.statements().iter().map(|statement| self.statement(statement));
        let terms: Vec<_> = terms.collect::<Option<_>>()?;
        self.locals.truncate(outside);
        Some(<[Term; 1]>::try_from(terms).map_or_else(Term::Block, |[only]| only))
    }

    fn loop_body(&mut self, body: &StmtBlock) -> Option<Term> {
        let was_in_loop = replace(&mut self.in_loop, true);
        let body = self.block(body);
        self.in_loop = was_in_loop;
        body
    }

    fn statement(&mut self, statement: &Stmt) -> Option<Term> {
        Some(match statement {
            Stmt::Noop(_) => Term::Constant(Scalar::Unit),
            Stmt::Expr(expr) => self.expr(expr)?,
            Stmt::FnCall(call, _) => self.inside_expression(|it| it.call(call))?,
            Stmt::Block(block) => self.block(block)?,
            Stmt::Var(parts, ..) => {
                let value = self.expr(&parts.1)?;
                // A name that its block has already keeps its place.
                let slot = match parts.2 {
                    Some(offset) => self.local(offset.get())?,
                    None => self.declare(),
                };
                Term::Assign(slot, value.into())
            }
            Stmt::Assignment(parts) if self.may_assign => {
                let Term::Slot(slot) = self.variable(&parts.1.lhs, true)? else { return None };
                let mut value = self.expr(&parts.1.rhs)?;
                if let Some((.., operator, _)) = parts.0.get_op_assignment_info() {
                    value = Term::Binary(Operator::of(operator)?, [Term::Slot(slot), value].into());
                }
                Term::Assign(slot, value.into())
            }
            Stmt::If(flow, _) => Term::If(
                [self.expr(&flow.expr)?, self.block(&flow.body)?, self.block(&flow.branch)?].into(),
            ),
            Stmt::While(flow, _) => {
                let condition = match flow.expr {
                    Expr::Unit(_) => Term::Constant(Scalar::Bool(true)),
                    _ => self.expr(&flow.expr)?,
                };
                Term::While([condition, self.loop_body(&flow.body)?].into())
            }
            Stmt::For(parts, _) if parts.1.is_none() => {
                self.range_loop(&parts.2.expr, &parts.2.body)?
            }
            Stmt::BreakLoop(None, flags, _) if self.in_loop => {
                if flags.contains(ASTFlags::BREAK) {
                    Term::Break
                } else {
                    Term::Continue
                }
            }
            // With that flag it is a `throw`.
            Stmt::Return(Some(value), flags, _)
                if self.callers > 0 && !flags.contains(ASTFlags::BREAK) =>
            {
                Term::Return(self.expr(value)?.into())
            }
            _ => return None,
        })
    }

    fn range_loop(&mut self, range: &Expr, body: &StmtBlock) -> Option<Term> {
        let Expr::FnCall(range, _) = range else { return None };
        let ([first, bound], Some(token @ (Token::ExclusiveRange | Token::InclusiveRange))) =
            (&range.args[..], &range.op_token)
        else {
            return None;
        };
        let (first, bound, slot) = (self.expr(first)?, self.expr(bound)?, self.declare());
        let parts = [first, bound, self.loop_body(body)?].into();
        self.locals.pop();
        Some(Term::For { slot, inclusive: *token == Token::InclusiveRange, parts })
    }

    fn inside_expression(
        &mut self,
        compile: impl FnOnce(&mut Self) -> Option<Term>,
    ) -> Option<Term> {
        let outside = (replace(&mut self.may_assign, false), replace(&mut self.in_loop, false));
        let term = compile(self);
        (self.may_assign, self.in_loop) = outside;
        term
    }

    fn exprs(&mut self, exprs: &[Expr]) -> Option<Vec<Term>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr(&mut self, expr: &Expr) -> Option<Term> {
        self.inside_expression(|it| {
            Some(match expr {
                Expr::IntegerConstant(value, _) => Term::Constant(Scalar::Int(*value)),
                Expr::FloatConstant(value, _) => Term::Constant(Scalar::Float(**value)),
                Expr::BoolConstant(value, _) => Term::Constant(Scalar::Bool(*value)),
                Expr::Variable(..) => it.variable(expr, false)?,
                Expr::And(all, _) => Term::Logic { stop_at: false, operands: it.exprs(all)? },
                Expr::Or(all, _) => Term::Logic { stop_at: true, operands: it.exprs(all)? },
                Expr::FnCall(call, _) => it.call(call)?,
                Expr::Stmt(block) => it.block(block)?,
                _ => Term::Read(it.part(expr)?),
            })
        })
    }

    fn call(&mut self, call: &FnCallExpr) -> Option<Term> {
        Some(match (&call.op_token, &call.args[..]) {
            (Some(Token::Minus), [operand]) => Term::Negate(self.expr(operand)?.into()),
            (Some(Token::Bang), [operand]) => Term::Not(self.expr(operand)?.into()),
            (Some(token), [a, b]) => {
                Term::Binary(Operator::of(token)?, [self.expr(a)?, self.expr(b)?].into())
            }
            (None, args) if call.namespace.is_empty() && !call.capture_parent_scope => {
                let signature = (call.name.clone(), args.len());
                Term::Call(self.functions.function(signature, self.callers)?, self.exprs(args)?)
            }
            _ => return None,
        })
    }

    fn part(&mut self, expr: &Expr) -> Option<Place> {
        let chain = Chain::of(expr);
        let depth = self.outer(name_and_offset(chain.root)?.1)?;
        let path = chain.steps.iter().map(|step| match step.key() {
            Some(key) => Some(Selector::Key(key.into())),
            None => self.expr(step.expr).map(Selector::Index),
        });
        Some(Place { depth, path: path.collect::<Option<_>>()? })
    }
}

fn name_and_offset(expr: &Expr) -> Option<(&ImmutableString, usize)> {
    match expr {
        Expr::Variable(variable, ..) if variable.2.is_empty() => {
            Some((&variable.1, variable.0?.get()))
        }
        _ => None,
    }
}
