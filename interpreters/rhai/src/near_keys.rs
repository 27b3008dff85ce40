//! Warns when a script reads a key that its data spells a little otherwise, such as `status` for
//! `Status`. Such a read gives `()`, and the run may well succeed with a wrong result.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use rhai::{AST, ASTNode, Expr, ImmutableString, Position};

use crate::diagnostic::Diagnostic;
use crate::lint::tree;
use crate::modules;

thread_local! {
    /// The names in every CSV header so far.
    static COLUMNS: RefCell<BTreeSet<ImmutableString>> = const { RefCell::new(BTreeSet::new()) };
}

/// What is left of a key without its case, spaces, underscores and hyphens.
fn bare(key: &str) -> String {
    let kept = key.chars().filter(|c| !c.is_whitespace() && !"_-".contains(*c));
    kept.flat_map(char::to_lowercase).collect()
}

/// Warns if a map that lacks `key` has a near one. A computed key is mostly data, in which case
/// matters, so it gets a warning only for a CSV's column.
pub fn in_map<'a>(
    key: &str,
    is_literal: bool,
    mut keys: impl Iterator<Item = &'a str>,
    position: Position,
) {
    let wanted = bare(key);
    let is_column = |near: &str| COLUMNS.with_borrow(|columns| columns.contains(near));
    if let Some(near) = keys.find(|near| (is_literal || is_column(near)) && bare(near) == wanted) {
        warn("the map has no key", key, near, position);
    }
}

/// Holds a new header against the keys in the script. That also finds those with a default, as in
/// `row.status ?? ""`, and those in a call, as in `"status" in row`.
pub fn in_header(header: &[ImmutableString]) {
    let is_new = |columns: &mut BTreeSet<_>| {
        let before = columns.len();
        columns.extend(header.iter().cloned());
        columns.len() > before
    };
    if !COLUMNS.with_borrow_mut(is_new) {
        return;
    }
    let columns: BTreeMap<_, _> = header.iter().map(|name| (bare(name), name)).collect();
    for keys in modules::all_trees().into_iter().map(Keys::of).filter(|keys| !keys.may_rename) {
        for (key, position) in keys.read.iter().filter(|(key, _)| !header.contains(key)) {
            let near = columns.get(&bare(key)).filter(|near| !keys.spelt.contains(**near));
            if let Some(near) = near.filter(|near| !near.is_empty()) {
                warn("the CSV has no column", key, near, *position);
            }
        }
    }
}

fn warn(lack: &str, key: &str, near: &str, position: Position) {
    Diagnostic::warn_once(position, || {
        let is_padded = near.trim() != near;
        Diagnostic::new(format!("{lack} {key:?}, but it has {near:?}")).help(if is_padded {
            "to drop the spaces around a CSV's fields, write `parse_csv(text, #{ trim: true })`"
                .into()
        } else {
            format!("a missing key reads as (): write `[{near:?}]`")
        })
    });
}

#[derive(Default)]
struct Keys {
    /// The first place at which each key is read.
    read: BTreeMap<ImmutableString, Position>,
    /// Every key and string in the script.
    spelt: BTreeSet<ImmutableString>,
    /// Whether it lists a map's keys, as it would to spell them its own way.
    may_rename: bool,
}

impl Keys {
    fn of(ast: &AST) -> Self {
        let mut keys = Self::default();
        tree::visit(ast, &mut |node| {
            let call = tree::as_call(node).map(|(call, _)| (call.name.as_str(), &call.args));
            match (node, call) {
                (_, Some(("keys" | "entries", _))) => keys.may_rename = true,
                (_, Some(("get" | "contains", args))) => keys.note_read(args.last()),
                (_, Some(("to_csv", args))) => {
                    if let Some(Expr::Array(columns, _)) = args.last() {
                        columns.iter().for_each(|column| keys.note_read(Some(column)));
                    }
                }
                (ASTNode::Expr(Expr::Index(sides, ..)), _) => keys.note_read(match &sides.rhs {
                    Expr::Dot(rest, ..) | Expr::Index(rest, ..) => Some(&rest.lhs),
                    index => Some(index),
                }),
                (ASTNode::Expr(Expr::Property(property, position)), _) => {
                    keys.spelt.insert(property.2.clone());
                    keys.read.entry(property.2.clone()).or_insert(*position);
                }
                (ASTNode::Expr(Expr::StringConstant(text, _)), _) => {
                    keys.spelt.insert(text.clone());
                }
                _ => {}
            }
        });
        keys
    }

    fn note_read(&mut self, key: Option<&Expr>) {
        if let Some(Expr::StringConstant(key, position)) = key {
            self.read.entry(key.clone()).or_insert(*position);
        }
    }
}
