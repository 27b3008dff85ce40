//! A variable or a part of one, such as `groups[row.team]`, reached without copying it.

use std::mem::discriminant;

use rhai::{ASTNode, Dynamic, EvalContext, Expr, ImmutableString, Scope, Stmt};

use super::{Usage, evaluate};
use crate::chain::{Chain, Step};
use crate::engine::{self, INPUT};
use crate::lint::tree;

pub struct Place {
    pub variable: ImmutableString,
    /// The keys and indexes that lead from the variable. Evaluating them has no effect.
    pub path: Vec<Expr>,
}

impl Place {
    pub fn of(expr: &Expr, usage: &Usage) -> Option<Self> {
        let chain = Chain::of(expr);
        let variable = chain.variable()?.into();
        let key = |step: &Step| match step.key() {
            _ if step.optional => None,
            Some(key) => Some(Expr::StringConstant(key.into(), step.position)),
            None => (step.in_brackets && usage.is_pure(step.expr)).then(|| step.expr.clone()),
        };
        Some(Self { variable, path: chain.steps.iter().map(key).collect::<Option<_>>()? })
    }

    /// Whether a key calls more than operators. A map can give even `x.get()` a meaning of its own, so
    /// such a key is better not evaluated twice.
    pub fn has_calls(&self) -> bool {
        let is_no_call = &mut |path: &[ASTNode]| {
            tree::as_call(path[path.len() - 1]).is_none_or(|(call, _)| call.is_operator_call())
        };
        !self.path.iter().all(|key| tree::walk(key.into(), is_no_call))
    }

    /// Whether the two are written alike.
    pub fn is_same(&self, other: &Self) -> bool {
        self.variable == other.variable
            && self.path.iter().map(spelling).eq(other.path.iter().map(spelling))
    }

    /// Whether neither can be a part of the other.
    pub fn is_apart(&self, other: &Self) -> bool {
        let differ = |pair: (&Expr, &Expr)| match pair {
            (Expr::StringConstant(a, _), Expr::StringConstant(b, _)) => a != b,
            _ => false,
        };
        self.variable != other.variable || self.path.iter().zip(&other.path).any(differ)
    }

    pub fn keys(&self, context: &mut EvalContext) -> Option<Vec<Dynamic>> {
        self.path.iter().map(|key| evaluate(context, key).ok()).collect()
    }

    pub fn read<T>(
        &self,
        scope: &Scope,
        keys: &[Dynamic],
        look: impl FnOnce(&Dynamic) -> T,
    ) -> Option<T> {
        let input = (self.variable == INPUT).then(engine::input);
        let variable = scope.get(&self.variable).or(input.as_ref())?.read_lock::<Dynamic>()?;
        read_part(&variable, keys, look)
    }

    /// `None` also if it is a constant, or a method is working on it.
    pub fn change<T>(
        &self,
        scope: &mut Scope,
        keys: &[Dynamic],
        change: impl FnOnce(&mut Dynamic) -> T,
    ) -> Option<T> {
        let mut input = (self.variable == INPUT && !scope.contains(INPUT)).then(engine::input);
        let variable = input.as_mut().or_else(|| scope.get_mut(&self.variable))?;
        change_part(&mut *variable.write_lock::<Dynamic>()?, keys, change)
    }
}

pub fn read_part<T>(
    value: &Dynamic,
    keys: &[Dynamic],
    look: impl FnOnce(&Dynamic) -> T,
) -> Option<T> {
    let Some((key, rest)) = keys.split_first() else { return Some(look(value)) };
    if let Ok(key) = key.as_immutable_string_ref() {
        return read_part(value.as_map_ref().ok()?.get(key.as_str())?, rest, look);
    }
    let items = value.as_array_ref().ok()?;
    read_part(&items[index(key, items.len())?], rest, look)
}

fn change_part<T>(
    value: &mut Dynamic,
    keys: &[Dynamic],
    change: impl FnOnce(&mut Dynamic) -> T,
) -> Option<T> {
    if value.is_read_only() {
        return None;
    }
    let Some((key, rest)) = keys.split_first() else { return Some(change(value)) };
    if let Ok(key) = key.as_immutable_string_ref() {
        return change_part(value.as_map_mut().ok()?.get_mut(key.as_str())?, rest, change);
    }
    let mut items = value.as_array_mut().ok()?;
    let index = index(key, items.len())?;
    change_part(&mut items[index], rest, change)
}

/// The index that `key` names among `len` items. A negative one counts from the end.
pub fn index(key: &Dynamic, len: usize) -> Option<usize> {
    let index = key.as_int().ok()?;
    let index = usize::try_from(if index < 0 { index + len as i64 } else { index }).ok()?;
    (index < len).then_some(index)
}

/// An expression's tree without its positions: each node's depth, kind and own text.
fn spelling(expr: &Expr) -> Vec<String> {
    let mut nodes = Vec::new();
    tree::walk(expr.into(), &mut |path| {
        let node = path[path.len() - 1];
        let text = match (node, tree::as_call(node)) {
            (_, Some((call, is_method))) => format!("{}{is_method}", call.name),
            (ASTNode::Expr(Expr::Variable(parts, ..)), _) => format!("{}::{}", parts.2, parts.1),
            (ASTNode::Expr(Expr::Property(parts, _)), _) => format!(".{}", parts.2),
            (ASTNode::Expr(link @ (Expr::Dot(_, flags, _) | Expr::Index(_, flags, _))), _) => {
                format!("{:?}{flags:?}", discriminant(link))
            }
            // Its keys are no nodes, so it is taken to be like no other.
            (ASTNode::Expr(Expr::Map(_, position)), _) => format!("{position}"),
            (ASTNode::Expr(other), _) => {
                format!("{:?}{:?}", discriminant(other), other.get_literal_value(None))
            }
            (ASTNode::Stmt(statement), _) => format!("{:?}", discriminant::<Stmt>(statement)),
            _ => String::new(),
        };
        nodes.push(format!("{} {text}", path.len()));
        true
    });
    nodes
}
