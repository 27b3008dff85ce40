//! A template's text. Rhai looks up and calls `to_string` for each integer in it.

use rhai::{Dynamic, EvalContext, Expr, Expression, Identifier};

use crate::diagnostic::Fallible;

pub fn text(context: &mut EvalContext, parts: &[Expression]) -> Fallible<Dynamic> {
    let mut text = Identifier::new_const();
    for part in parts {
        let mut value = context.eval_expression_tree(part)?.flatten();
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
