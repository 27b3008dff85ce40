//! What a script may do with a variable. Every doubt is settled against sparing a copy.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use rhai::{AST, ASTNode, Expr, FnCallExpr, ImmutableString, ScriptFuncDef, Stmt};

use crate::chain::{self, Chain, Step};
use crate::closure::{self, Closure};
use crate::engine::INPUT;
use crate::lint::tree;
use crate::modules;
use crate::rewrite::{Captures, READING, calls_a_closure};

/// Functions that change nothing, call nothing, and give the same again for the same arguments.
const PURE: &str = "abs contains ends_with entries floor format_date get is_empty join keys len \
    max min pad_end pad_start parse_date parse_float parse_int round slice split starts_with \
    sub_string to_fixed to_float to_int to_json to_lower to_string to_upper type_of values";

pub struct Usage<'a> {
    ast: &'a AST,
    captures: &'a Captures,
    /// Worked out on first use, since most short scripts never ask.
    facts: OnceCell<Facts>,
}

#[derive(Default)]
struct Facts {
    /// Whether it uses `this`, `curry`, `is_shared` or `f!()`, which show where a value is kept, or
    /// stores a closure under a key such as `get`, which gives `x.get()` another meaning.
    is_unusual: bool,
    /// The variables that code elsewhere may reach: those that a stored closure captures.
    exposed: BTreeSet<ImmutableString>,
    /// How many variables each closure captures.
    captured: BTreeMap<ImmutableString, usize>,
    functions: BTreeSet<ImmutableString>,
    /// For each variable's name, whether every `let` and `for` of it starts it as a number.
    numbers: BTreeMap<ImmutableString, bool>,
}

impl<'a> Usage<'a> {
    pub fn of(ast: &'a AST, captures: &'a Captures) -> Self {
        Self { ast, captures, facts: OnceCell::new() }
    }

    fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| {
            // A module's calls also find the functions of whoever imported it.
            let trees = modules::all_trees();
            let defined = trees.into_iter().chain([self.ast]).flat_map(AST::iter_fn_def);
            let functions = defined.map(|function| function.name.clone()).collect();
            let mut facts = Facts { functions, ..Facts::default() };
            if self.captures.input_in_functions {
                facts.exposed.insert(INPUT.into());
            }
            for parameter in self.ast.iter_fn_def().flat_map(|function| &function.params) {
                facts.numbers.insert(parameter.clone(), false);
            }
            let bodies = self.ast.iter_fn_def().flat_map(|function| closure::body(function));
            for statement in self.ast.statements().iter().chain(bodies) {
                tree::walk(statement.into(), &mut |path| {
                    facts.note(path);
                    true
                });
            }
            facts
        })
    }

    pub fn is_unusual(&self) -> bool {
        self.facts().is_unusual
    }

    pub fn is_exposed(&self, variable: &str) -> bool {
        self.facts().exposed.contains(variable)
    }

    /// Whether it most likely holds a number, for which a short cut would only cost time.
    pub fn is_number(&self, expr: &Expr) -> bool {
        chain::variable_name(expr).is_some_and(|name| self.facts().numbers.get(name) == Some(&true))
    }

    pub fn defines(&self, function: &str) -> bool {
        self.facts().functions.contains(function)
    }

    /// How many of the function's first parameters are variables that it captured.
    pub fn captured(&self, function: &ScriptFuncDef) -> usize {
        self.facts().captured.get(&function.name).copied().unwrap_or(0)
    }

    /// Whether the code neither changes the variable nor lets a closure capture it.
    pub fn only_reads(&self, code: ASTNode, variable: &str) -> bool {
        let is_root = |expr: &Expr| Chain::of(expr).variable() == Some(variable);
        // Only a closure is sure to get copies of the items: `Fn("pop")` would get each itself.
        let reads = |call: &FnCallExpr, arguments: &[Expr]| {
            let callback = if call.name == "zip" { arguments.last() } else { arguments.first() };
            self.is_pure_function(call)
                || (READING.contains(&call.name.as_str())
                    && callback.is_none_or(|callback| Closure::of(callback).is_some()))
        };
        tree::walk(code, &mut |path| {
            if let Some(chain) = tree::whole_chain(path).filter(|chain| is_root(chain)) {
                // Any later method works on the first one's result.
                let method = Chain::of(chain).steps.iter().find_map(Step::method);
                return method.is_none_or(|call| reads(call, &call.args));
            }
            match (path[path.len() - 1], tree::as_call(path[path.len() - 1])) {
                (ASTNode::Stmt(Stmt::Assignment(parts)), _) => !is_root(&parts.1.lhs),
                (ASTNode::Stmt(Stmt::Share(shared)), _) => {
                    shared.iter().all(|(captured, _)| captured.name != variable)
                }
                // A native function gets its first argument by reference, as in `push(list, 1)`.
                (_, Some((call, false))) => {
                    call.args.first().and_then(chain::variable_name) != Some(variable)
                        || reads(call, &call.args[1..])
                        || self.script_function(call).is_some()
                }
                _ => true,
            }
        })
    }

    /// The script's own function that a call names.
    pub fn script_function(&self, call: &FnCallExpr) -> Option<&'a ScriptFuncDef> {
        if call.is_operator_call() || call.is_qualified() {
            return None;
        }
        let function = self.ast.shared_lib().get_script_fn(&call.name, call.args.len())?;
        function.this_type.is_none().then_some(&**function)
    }

    /// Whether evaluating `others` leaves all the variables in `expr` as they were.
    pub fn is_undisturbed<'e>(&self, expr: &Expr, others: impl Iterator<Item = &'e Expr>) -> bool {
        others.filter(|other| !self.is_pure(other)).all(|other| {
            tree::walk(expr.into(), &mut |path| match path.last() {
                Some(ASTNode::Expr(expr)) => chain::variable_name(expr).is_none_or(|name| {
                    !self.is_exposed(name) && self.only_reads(other.into(), name)
                }),
                _ => true,
            })
        })
    }

    /// Whether it can be evaluated twice, or sooner, with no effect on the run.
    pub fn is_pure(&self, expr: &Expr) -> bool {
        tree::walk(expr.into(), &mut |path| match path[path.len() - 1] {
            ASTNode::Expr(Expr::FnCall(call, _) | Expr::MethodCall(call, _)) => {
                self.is_pure_function(call) && !self.is_unusual()
            }
            // A closure, which `min` and `max` would call.
            ASTNode::Expr(Expr::DynamicConstant(value, _)) => !value.is_fnptr(),
            ASTNode::Expr(Expr::InterpolatedString(..)) => !self.defines("to_string"),
            ASTNode::Expr(Expr::Custom(..)) => false,
            // What stands between `${` and `}` is a block.
            ASTNode::Stmt(Stmt::FnCall(call, _)) => self.is_pure_function(call),
            ASTNode::Stmt(statement) => matches!(statement, Stmt::Expr(_)),
            _ => true,
        })
    }

    fn is_pure_function(&self, call: &FnCallExpr) -> bool {
        let name = call.name.as_str();
        let is_listed = || !call.is_qualified() && PURE.split(' ').any(|pure| pure == name);
        // Given a number, it splits an array in place.
        let is_text = |arg: &Expr| matches!(arg, Expr::StringConstant(..) | Expr::CharConstant(..));
        let may_change = name == "split" && !call.args.is_empty() && !call.args.iter().any(is_text);
        (call.is_operator_call() || is_listed()) && !may_change && !self.defines(name)
    }
}

/// Whether storing the value under this key would hide a method that is known to do no harm.
fn hides(key: &str, value: &Expr) -> bool {
    Closure::of(value).is_some()
        && (calls_a_closure(key) || PURE.split(' ').any(|pure| pure == key))
}

impl Facts {
    fn note(&mut self, path: &[ASTNode]) {
        let [above @ .., node] = path else { return };
        if let Some((call, _)) = tree::as_call(*node) {
            // The parser writes a closure that captures as a call of `curry`.
            let makes_closure =
                matches!(above, [.., ASTNode::Expr(block), _] if Closure::of(block).is_some());
            self.is_unusual |= call.capture_parent_scope
                || call.name == "is_shared"
                || (call.name == "curry" && !makes_closure);
        }
        match node {
            ASTNode::Expr(Expr::ThisPtr(_)) => self.is_unusual = true,
            ASTNode::Expr(Expr::Map(fields, _)) => {
                self.is_unusual |= fields.0.iter().any(|(key, value)| hides(&key.name, value));
            }
            ASTNode::Stmt(Stmt::Assignment(parts)) => {
                let key = Chain::of(&parts.1.lhs).steps.last().and_then(Step::key);
                self.is_unusual |= key.is_some_and(|key| hides(key, &parts.1.rhs));
            }
            ASTNode::Stmt(Stmt::Var(parts, ..)) => {
                let is_number =
                    matches!(parts.1, Expr::IntegerConstant(..) | Expr::FloatConstant(..));
                *self.numbers.entry(parts.0.name.clone()).or_insert(true) &= is_number;
            }
            ASTNode::Stmt(Stmt::For(parts, _)) => {
                let counts =
                    matches!(&parts.2.expr, Expr::FnCall(call, _) if call.name.starts_with(".."));
                *self.numbers.entry(parts.0.name.clone()).or_insert(true) &= counts;
            }
            ASTNode::Stmt(Stmt::Import(..)) => _ = self.exposed.insert(INPUT.into()),
            ASTNode::Expr(block @ Expr::Stmt(_)) => {
                let Some(Closure { name, captures }) = Closure::of(block) else { return };
                self.captured.insert(name, captures.len());
                let taker = above.last().and_then(|parent| tree::as_call(*parent));
                let is_used_at_once = taker.is_some_and(|(call, _)| {
                    // The first total of a `reduce` may be its result.
                    let is_total = call.name.starts_with("reduce")
                        && matches!(&*call.args, [_, .., last] if std::ptr::eq(last, *block));
                    calls_a_closure(&call.name)
                        && !is_total
                        && !call.is_qualified()
                        && !self.functions.contains(&call.name)
                });
                if !is_used_at_once {
                    self.exposed.extend(captures.iter().map(|variable| variable.name.clone()));
                }
            }
            _ => {}
        }
    }
}
