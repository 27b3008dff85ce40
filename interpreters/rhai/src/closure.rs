//! Closures and function bodies in the syntax tree. The parser lifts a closure into a function whose
//! first parameters are the variables that it captures.

use rhai::{Expr, FnPtr, Ident, ImmutableString, ScriptFuncDef, Stmt, StmtBlock};

/// A closure where it is written.
pub struct Closure<'a> {
    pub name: ImmutableString,
    pub captures: Vec<&'a Ident>,
}

impl<'a> Closure<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        match expr {
            Expr::DynamicConstant(value, _) => {
                let name = value.read_lock::<FnPtr>()?.fn_name().into();
                Some(Self { name, captures: Vec::new() })
            }
            Expr::Stmt(block) => {
                let [Stmt::Share(captures), Stmt::Expr(curry)] = block.statements() else {
                    return None;
                };
                let Expr::FnCall(curry, _) = &**curry else { return None };
                let captures = captures.iter().map(|(variable, _)| variable).collect();
                Some(Self { captures, ..Self::of(curry.args.first()?)? })
            }
            _ => None,
        }
    }
}

pub fn is_closure(function: &ScriptFuncDef) -> bool {
    function.name.starts_with("anon$")
}

// Rhai makes `body` public but not its type, an enum whose only variant holds a `StmtBlock`.
const _: () = {
    const fn size_of_field<T>(_: fn(&ScriptFuncDef) -> &T) -> usize {
        size_of::<T>()
    }
    assert!(size_of_field(|function| &function.body) == size_of::<StmtBlock>());
};

#[allow(unsafe_code, reason = "the body's type cannot be named")]
pub fn body(function: &ScriptFuncDef) -> &StmtBlock {
    // SAFETY: the enum is no larger than the block in it, as asserted above, so it is that block.
    unsafe { &*(&raw const function.body).cast() }
}

#[allow(unsafe_code, reason = "the body's type cannot be named")]
pub fn body_mut(function: &mut ScriptFuncDef) -> &mut StmtBlock {
    // SAFETY: as in `body`.
    unsafe { &mut *(&raw mut function.body).cast() }
}
