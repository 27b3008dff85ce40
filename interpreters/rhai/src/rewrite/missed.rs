//! Remembers the keys that a script read and a map did not have. Such a read gives `()`, and the
//! run often fails much later.

use std::cell::RefCell;

use rhai::{Dynamic, Expr, Position, Scope};

use crate::chain::{self, Chain, Step};
use crate::diagnostic::Diagnostic;
use crate::engine::{self, INPUT};
use crate::explain::nearest;
use crate::{modules, near_keys};

const KEPT: usize = 5;
const KEYS_SHOWN: usize = 12;

/// Properties that give a collection's size elsewhere, and on a map are keys like any other.
const SIZES: &[&str] = &["len", "length", "size"];

/// Where following a chain's keys leads.
enum Trail {
    Complete,
    Missed(String),
}

/// The last miss at one place in the script.
struct Miss {
    place: Position,
    description: String,
}

thread_local!(static MISSES: RefCell<Vec<Miss>> = const { RefCell::new(Vec::new()) });

/// A line for each of the last few places that missed a key.
pub fn missed_keys() -> Vec<String> {
    MISSES.take().into_iter().rev().take(KEPT).map(|miss| miss.description).collect()
}

/// Whether a chain has a step that could miss a key.
pub fn reads_keys(expr: &Expr) -> bool {
    let is_key = |step: &Step| step.key().is_some() || chain::variable_name(step.expr).is_some();
    Chain::of(expr).steps.iter().any(is_key)
}

/// Follows a chain that gave `()` or failed, without running any of it, to the key that it missed.
#[cold]
pub fn investigate(scope: &Scope, expr: &Expr, gave_unit: bool) {
    let place = expr.position();
    MISSES.with_borrow_mut(|misses| {
        if let Some(known) = misses.iter().rposition(|miss| miss.place == place) {
            return misses[known..].rotate_left(1);
        }
        let chain = Chain::of(expr);
        let input = engine::input();
        let root =
            chain.variable().and_then(|name| scope.get(name).or((name == INPUT).then_some(&input)));
        let is_plain = chain.steps.iter().all(|step| step.method().is_none());
        let root = root.filter(|_| is_plain || !gave_unit);
        let trail = root.and_then(|root| follow(scope, root, &chain.steps));
        if gave_unit && !matches!(trail, Some(Trail::Complete)) {
            warn_of_size(&chain);
        }
        let description = match trail {
            Some(Trail::Missed(description)) => Some(description),
            _ if root.is_some() => None,
            // The map came from a call and is gone, so a null cannot be told from a missing key.
            _ => chain
                .steps
                .last()
                .and_then(Step::key)
                .filter(|_| gave_unit)
                .map(|key| format!("`{key}` was missing or null")),
        };
        let line = modules::describe(place)
            .unwrap_or_else(|| format!("line {}", place.line().unwrap_or_default()));
        misses.extend(
            description.map(|text| Miss { place, description: format!("on {line}, {text}") }),
        );
    });
}

/// With `?.` or brackets the author expects a key, and one that may be missing.
fn warn_of_size(chain: &Chain) {
    let Some(last) = chain.steps.last().filter(|step| !step.in_brackets) else { return };
    let Some(key) = last.key().filter(|key| SIZES.contains(key)) else { return };
    if chain.steps.iter().all(|step| !step.optional) {
        Diagnostic::warn_once(last.expr.position(), || {
            Diagnostic::new(format!("on a map `.{key}` reads the key `{key}`, and gave ()")).help(
                format!("a map's size is `.len()`; for a key that may be missing write `?.{key}`"),
            )
        });
    }
}

/// `None` if a step cannot be followed without running it.
fn follow(scope: &Scope, value: &Dynamic, steps: &[Step]) -> Option<Trail> {
    let Some((step, rest)) = steps.split_first() else { return Some(Trail::Complete) };
    let index = match (step.key(), chain::variable_name(step.expr)) {
        (Some(key), _) => key.into(),
        (_, Some(variable)) => scope.get(variable)?.flatten_clone(),
        _ => step.expr.get_literal_value(None)?,
    };
    if let Ok(items) = value.as_array_ref() {
        return follow(scope, items.get(usize::try_from(index.as_int().ok()?).ok()?)?, rest);
    }
    let (map, key) = (value.as_map_ref().ok()?, index.into_immutable_string().ok()?);
    if let Some(inner) = map.get(key.as_str()) {
        return follow(scope, inner, rest);
    }
    // A lookup table is too large to search for a near key.
    let keys = || map.keys().take(200).map(|key| key.as_str());
    if !step.optional {
        near_keys::in_map(&key, step.key().is_some(), keys(), step.expr.position());
    }
    let hint = match nearest(&key, keys()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if SIZES.contains(&key.as_str()) => "its size is `.len()`".into(),
        None if map.is_empty() => "the map is empty".into(),
        None => {
            let more = if map.len() > KEYS_SHOWN { ", ..." } else { "" };
            format!("the map has {}{more}", keys().take(KEYS_SHOWN).collect::<Vec<_>>().join(", "))
        }
    };
    Some(Trail::Missed(format!("the key `{key}` was missing: {hint}")))
}
