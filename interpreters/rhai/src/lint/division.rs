//! Warns of an integer division whose lost fraction the script goes on to use.

use std::collections::BTreeSet;

use rhai::{ASTNode, Expr, FnCallExpr, ImmutableString, Stmt};

use super::as_call;
use crate::chain::{self, Chain};
use crate::diagnostic::Diagnostic;

/// Functions that give a float whatever they are given.
const GIVE_FLOATS: &[&str] =
    &["to_float", "parse_float", "parse_date", "now", "random", "mean", "percentile", "sqrt"];

/// Functions that are pointless on a whole number.
const NEED_FRACTIONS: &[&str] = &["to_float", "round", "ceiling", "to_fixed"];

#[derive(Default)]
pub struct Divisions {
    /// The variables seen so far that were given a float.
    floats: BTreeSet<ImmutableString>,
}

impl Divisions {
    pub fn inspect(&mut self, node: ASTNode) -> Option<Diagnostic> {
        let quotient = match (node, as_call(node)) {
            (ASTNode::Stmt(Stmt::Var(parts, ..)), _) => {
                match self.is_float(&parts.1) {
                    true => self.floats.insert(parts.0.name.clone()),
                    false => self.floats.remove(&parts.0.name),
                };
                return None;
            }
            (ASTNode::Expr(expr @ Expr::Dot(..)), _) => {
                let chain = Chain::of(expr);
                let method = chain.steps.first()?.method()?;
                NEED_FRACTIONS.contains(&method.name.as_str()).then_some(chain.root)?
            }
            (_, Some((call, false))) => match (call.name.as_str(), &call.args[..]) {
                ("*", [quotient, factor]) if !rounds_down(quotient, factor) => quotient,
                (name, [quotient, ..]) if NEED_FRACTIONS.contains(&name) => quotient,
                _ => return None,
            },
            _ => return None,
        };
        (as_division(quotient).is_some() && !self.is_float(quotient)).then(|| {
            Diagnostic::new("between integers this division drops the fraction: `7 / 100` is 0")
                .at(quotient.position())
                .help("make one side a float, as in `p / 100.0` or `a.to_float() / b`")
        })
    }

    fn is_float(&self, expr: &Expr) -> bool {
        match expr {
            Expr::FloatConstant(..) => true,
            Expr::Variable(variable, ..) => self.floats.contains(&variable.1),
            Expr::FnCall(call, _) if call.is_operator_call() => {
                call.args.iter().any(|operand| self.is_float(operand))
            }
            Expr::FnCall(call, _) | Expr::MethodCall(call, _) => {
                GIVE_FLOATS.contains(&call.name.as_str())
            }
            Expr::Dot(..) | Expr::Index(..) => Chain::of(expr)
                .steps
                .last()
                .is_some_and(|s| !s.in_brackets && self.is_float(s.expr)),
            _ => false,
        }
    }
}

fn as_division(expr: &Expr) -> Option<&FnCallExpr> {
    match expr {
        Expr::FnCall(call, _) if call.name == "/" => Some(call),
        _ => None,
    }
}

/// `n / 10 * 10` drops the remainder on purpose.
fn rounds_down(quotient: &Expr, factor: &Expr) -> bool {
    match (as_division(quotient).and_then(|call| call.args.last()), factor) {
        (Some(Expr::IntegerConstant(divisor, _)), Expr::IntegerConstant(factor, _)) => {
            divisor == factor
        }
        (Some(divisor @ Expr::Variable(..)), _) => {
            chain::variable_name(divisor) == chain::variable_name(factor)
        }
        _ => false,
    }
}
