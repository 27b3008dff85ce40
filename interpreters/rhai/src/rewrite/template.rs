//! A template's text. Rhai looks up and calls `to_string` for each integer in it.

use rhai::{Dynamic, EvalContext, Expr, Expression, Identifier, Stmt};

use super::Node;
use crate::diagnostic::Fallible;

/// What stands between `${` and `}` is a block, which a lone expression does not need.
pub fn unwrap_block(part: &mut Expr) {
    let Expr::Stmt(block) = part else { return };
    match block.statements() {
        [Stmt::Expr(expr)] => *part = (**expr).clone(),
        [Stmt::FnCall(call, position)] if call.is_operator_call() => {
            *part = Expr::FnCall(call.clone(), *position);
        }
        _ => {}
    }
}

pub fn text(context: &mut EvalContext, parts: &[Expression]) -> Fallible<Dynamic> {
    let mut text = Identifier::new_const();
    for part in parts {
        let mut value = Node::value_of(context, part)?.flatten();
        if let Ok(integer) = value.as_int() {
            text.push_str(itoa::Buffer::new().format(integer));
            continue;
        }
        if !value.is_string() {
            let alone = Expr::DynamicConstant(value.into(), part.position());
            let template = Expr::InterpolatedString([alone].into_iter().collect(), part.position());
            value = context.eval_expression_tree(&(&template).into())?;
        }
        text.push_str(&value.as_immutable_string_ref().expect("a template gives a string"));
    }
    Ok(rhai::ImmutableString::from(text).into())
}
