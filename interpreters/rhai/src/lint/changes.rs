//! Warns of a method that changes its receiver, called as if it did something else.

use rhai::{AST, ASTNode, Expr, ImmutableString, Position, Stmt};

use super::later_reads::Change;
use super::lost_writes::{CHANGES, CHANGES_AND_GIVES};
use super::tree::{self, as_call};
use crate::chain::Chain;
use crate::diagnostic::Diagnostic;

/// Methods that give the changed value, and so look as if they left the original alone.
const GIVES_ITSELF: &[&str] =
    &["dedup", "pad", "replace", "reverse", "sort", "sort_by", "sort_desc", "trim"];

/// Each change costs a pass over the body, which a generated script may make long.
const MAX_CHANGES: usize = 200;

/// Looks at the script's own statements, or at a function's and the variables that it captures.
pub fn in_body(
    ast: &AST,
    body: &[Stmt],
    captured: &[ImmutableString],
    warnings: &mut Vec<Diagnostic>,
) {
    let mut changes = 0;
    for statement in body {
        tree::walk(statement.into(), &mut |path| {
            for call in calls(path) {
                changes += 1;
                let is_stock = |_: &_| ast.iter_fn_def().all(|function| function.name != call.name);
                warnings.extend(
                    call.on_temporary(path, body)
                        .or_else(|| call.gives_nothing(path))
                        .or_else(|| call.changes_original(path, body, captured))
                        .filter(is_stock),
                );
            }
            changes < MAX_CHANGES
        });
    }
}

/// A call that changes its receiver.
struct Call<'a> {
    name: &'a str,
    position: Position,
    receiver: Chain<'a>,
    is_method: bool,
    /// Whether it ends its chain.
    is_last: bool,
}

fn calls<'a>(path: &[ASTNode<'a>]) -> Vec<Call<'a>> {
    let changes = |name: &str| CHANGES.contains(&name) || CHANGES_AND_GIVES.contains(&name);
    if let Some(Chain { root, steps }) = tree::whole_chain(path).map(Chain::of) {
        let calls = steps.iter().enumerate().filter_map(|(index, step)| {
            Some(Call {
                name: step.method().map(|call| call.name.as_str()).filter(|name| changes(name))?,
                position: step.expr.position(),
                receiver: Chain { root, steps: steps[..index].to_vec() },
                is_method: true,
                is_last: index + 1 == steps.len(),
            })
        });
        return calls.collect();
    }
    let call = path.last().and_then(|node| {
        let (call, false) = as_call(*node)? else { return None };
        let receiver = call.args.first().filter(|_| !call.is_operator_call())?;
        changes(&call.name).then(|| Call {
            name: call.name.as_str(),
            position: node.position(),
            receiver: Chain::of(receiver),
            is_method: false,
            is_last: true,
        })
    });
    call.into_iter().collect()
}

impl Call<'_> {
    /// Whether the receiver is a variable or a part of one. As an argument, a part is copied.
    fn is_in_place(&self) -> bool {
        let Chain { root, steps } = &self.receiver;
        matches!(root, Expr::Variable(..) | Expr::ThisPtr(_) | Expr::Dot(..) | Expr::Index(..))
            && steps.iter().all(|step| self.is_method && step.method().is_none())
    }

    fn warning(&self, message: String, help: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.position).help(help)
    }

    /// `(m.list ?? []).push(1);`
    fn on_temporary<'a>(&self, path: &[ASTNode<'a>], body: &'a [Stmt]) -> Option<Diagnostic> {
        let name = self.name;
        let is_lost = self.is_last
            && !self.is_in_place()
            && (CHANGES.contains(&name) || !tree::is_used(path, body));
        is_lost.then(|| {
            let help = match name {
                "push" => {
                    "write `m[k].push(x)`, or with a default `m[k] = (m[k] ?? []) + [x]`".into()
                }
                _ => format!("call `.{name}` on the variable itself, in a statement of its own"),
            };
            self.warning(format!("this change is lost: `{name}` changes a temporary copy"), help)
        })
    }

    /// `list = list.push(1)`
    fn gives_nothing(&self, path: &[ASTNode]) -> Option<Diagnostic> {
        let is_stored = matches!(
            path,
            [
                ..,
                ASTNode::Stmt(Stmt::Var(..) | Stmt::Assignment(_)) | ASTNode::Expr(Expr::Map(..)),
                _
            ]
        );
        (self.is_last && is_stored && CHANGES.contains(&self.name)).then(|| {
            self.warning(
                format!("`{}` changes its variable and gives ()", self.name),
                "call it in a statement of its own, and then use the variable",
            )
        })
    }

    /// `#{ slug: s.replace("-", "_"), original: s }`
    fn changes_original<'a>(
        &self,
        path: &[ASTNode<'a>],
        body: &'a [Stmt],
        captured: &[ImmutableString],
    ) -> Option<Diagnostic> {
        if !(GIVES_ITSELF.contains(&self.name) && self.is_in_place() && tree::is_used(path, body)) {
            return None;
        }
        let change = Change::of(self.name, &self.receiver)?;
        change.is_read_later(path, body, captured).then(|| {
            let (name, place) = (self.name, change.place());
            self.warning(
                format!("`{name}` also changes `{place}`, which is read again afterwards"),
                format!(
                    "to keep it, change a copy: `let copy = {place}; copy.{name}(...)`; \
                     to change it, write `{place}.{name}(...);` as a statement of its own"
                ),
            )
        })
    }
}
