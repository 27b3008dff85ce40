//! A chain such as `a.b[0].c()` as a root and a list of steps. Rhai's tree nests it to the right.

use rhai::{ASTFlags, BinaryExpr, Expr, FnCallExpr, Position};

pub struct Chain<'a> {
    pub root: &'a Expr,
    pub steps: Vec<Step<'a>>,
}

#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// A property, a method call, or what stands between brackets.
    pub expr: &'a Expr,
    pub in_brackets: bool,
    /// Written `?.` or `?[`.
    pub optional: bool,
    pub position: Position,
}

impl<'a> Chain<'a> {
    /// Any other expression is a root with no steps.
    pub fn of(expr: &'a Expr) -> Self {
        let (Expr::Dot(first, ..) | Expr::Index(first, ..)) = expr else {
            return Self { root: expr, steps: Vec::new() };
        };
        let mut steps = Vec::new();
        let mut link = expr;
        while let Expr::Dot(sides, flags, position) | Expr::Index(sides, flags, position) = link {
            let rest = match &sides.rhs {
                Expr::Dot(rest, ..) | Expr::Index(rest, ..) if goes_on(*flags) => Some(rest),
                _ => None,
            };
            steps.push(Step {
                expr: rest.map_or(&sides.rhs, |rest| &rest.lhs),
                in_brackets: matches!(link, Expr::Index(..)),
                optional: flags.contains(ASTFlags::NEGATED),
                position: *position,
            });
            if rest.is_none() {
                break;
            }
            link = &sides.rhs;
        }
        Self { root: &first.lhs, steps }
    }

    /// The variable that the chain starts from.
    pub fn variable(&self) -> Option<&'a str> {
        variable_name(self.root)
    }
}

impl<'a> Step<'a> {
    pub fn method(&self) -> Option<&'a FnCallExpr> {
        match self.expr {
            Expr::MethodCall(call, _) => Some(call),
            _ => None,
        }
    }

    /// The key of `.key` or `["key"]`.
    pub fn key(&self) -> Option<&'a str> {
        match self.expr {
            Expr::Property(property, _) => Some(&property.2),
            Expr::StringConstant(key, _) => Some(key),
            _ => None,
        }
    }
}

/// Whether a chain to the right of a link continues it, rather than being the index of `a[b.c]`.
pub fn goes_on(link: ASTFlags) -> bool {
    !link.contains(ASTFlags::BREAK)
}

/// The inverse of [`Chain::of`].
pub fn build(root: Expr, steps: &[Step]) -> Expr {
    let Some((step, rest)) = steps.split_first() else { return root };
    let sides = Box::new(BinaryExpr { lhs: root, rhs: build(step.expr.clone(), rest) });
    let mut flags = ASTFlags::empty();
    flags.set(ASTFlags::NEGATED, step.optional);
    flags.set(ASTFlags::BREAK, step.in_brackets && rest.is_empty());
    let link = if step.in_brackets { Expr::Index } else { Expr::Dot };
    link(sides, flags, step.position)
}

pub fn variable_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Variable(variable, ..) if variable.2.is_empty() => Some(&variable.1),
        _ => None,
    }
}
