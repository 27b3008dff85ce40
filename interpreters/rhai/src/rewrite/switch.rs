//! Makes `switch` agree with `==`. Rhai finds a case by its hash, so `1.0` would miss the case `1`,
//! and a string's first character the case `"a"`.

use std::cell::Cell;

use rhai::{BinaryExpr, Dynamic, EvalContext, Expr, Expression, Position, Stmt, StmtBlock};

use super::nodes::Node;
use crate::diagnostic::Fallible;
use crate::library::as_whole;

thread_local!(static CANDIDATE: Cell<Dynamic> = const { Cell::new(Dynamic::UNIT) });

/// Rhai keeps only the cases' hashes, and its hasher is private. So the subject gets a probe: a
/// `switch` with the same cases, which gives `true` if one of them is the candidate.
pub fn add_probe(statement: &mut Stmt) {
    let Stmt::Switch(parts, position) = statement else { return };
    let (subject, arms) = (parts.0.take(), std::mem::take(&mut parts.1.expressions));
    let yes = || Expr::BoolConstant(true, Position::NONE);
    let mut cases = parts.1.clone();
    cases.expressions = arms.iter().map(|_| BinaryExpr { lhs: yes(), rhs: yes() }).collect();
    cases.ranges.clear();
    cases.def_case = None;
    let probe = Stmt::Switch((Node::Candidate.around([], *position), cases).into(), *position);
    let probe = Expr::Stmt(StmtBlock::new([probe], *position, Position::NONE).into());
    parts.0 = Node::Subject.around([subject, probe], *position);
    parts.1.expressions = arms;
}

pub fn candidate() -> Dynamic {
    CANDIDATE.take()
}

/// The value, or its equal of another type if only that has a case.
pub fn subject(context: &mut EvalContext, value: Dynamic, probe: &Expression) -> Fallible<Dynamic> {
    let Some(equal) = equal_of_another_type(&value) else { return Ok(value) };
    for candidate in [&value, &equal] {
        CANDIDATE.set(candidate.clone());
        if context.eval_expression_tree(probe)?.is_bool() {
            return Ok(candidate.clone());
        }
    }
    Ok(value)
}

fn equal_of_another_type(value: &Dynamic) -> Option<Dynamic> {
    if let Ok(number) = value.as_float() {
        return as_whole(number).map(Into::into);
    }
    if let Ok(number) = value.as_int() {
        return (as_whole(number as f64) == Some(number)).then(|| (number as f64).into());
    }
    if let Ok(character) = value.as_char() {
        return Some(character.to_string().into());
    }
    value.as_immutable_string_ref().ok()?.parse::<char>().ok().map(Into::into)
}
