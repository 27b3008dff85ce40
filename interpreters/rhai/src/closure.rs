//! Closures and function bodies in the syntax tree. The parser lifts a closure into a function whose
//! first parameters are the variables that it captures.

use rhai::{AST, Expr, FnPtr, Ident, ImmutableString, ScriptFuncDef, Stmt, StmtBlock};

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

    /// The parameters that it was written with, and its body.
    pub fn definition<'b>(&self, ast: &'b AST) -> Option<(&'b [ImmutableString], &'b StmtBlock)> {
        let function = ast.iter_fn_def().find(|function| function.name == self.name)?;
        Some((&function.params[self.captures.len()..], body(function)))
    }
}

pub fn is_closure(function: &ScriptFuncDef) -> bool {
    function.name.starts_with("anon$")
}

// Why `unsafe`: the lints read function bodies and the rewriter changes them. Rhai makes the field
// `body` public but does not export its type, `ScriptFuncPayload`, so no pattern can open it, and
// it has no accessor for the statements. `AST::walk` only reads, and does not tell whose they are.
//
// Why it is sound: without Rhai's `grain` feature, that enum has the one variant
// `Statements(StmtBlock)`. A value that holds a `StmtBlock` and is no larger than one holds it at
// offset 0, has no tag, and is aligned for it. The assertion stops the build if a variant or a field
// makes it larger. It cannot see a payload of another type and the same size, so Cargo.toml holds
// Rhai to one minor version: read the enum again before raising that. A mistake here would stay
// inside the guest's own memory.
const _: () = {
    const fn size_of_field<T>(_: fn(&ScriptFuncDef) -> &T) -> usize {
        size_of::<T>()
    }
    assert!(size_of_field(|function| &function.body) == size_of::<StmtBlock>());
};

#[allow(unsafe_code, reason = "the body's type cannot be named")]
pub fn body(function: &ScriptFuncDef) -> &StmtBlock {
    // SAFETY: the enum is the block in it, as argued above, and the result borrows `function`.
    unsafe { &*(&raw const function.body).cast() }
}

#[allow(unsafe_code, reason = "the body's type cannot be named")]
pub fn body_mut(function: &mut ScriptFuncDef) -> &mut StmtBlock {
    // SAFETY: as in `body`. The borrow is exclusive, and any block is a valid value of the enum.
    unsafe { &mut *(&raw mut function.body).cast() }
}
