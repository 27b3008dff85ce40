//! Keeping a costly check from overflowing the stack or holding up the host.
//!
//! Nothing can interrupt the validator. So a check that is sure to be cheap runs in place, and any
//! other on a thread with as much stack as it could need, which is abandoned if it takes too long.

use std::sync::{Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;

use crate::base::json::MAX_DEPTH;
use crate::base::sync::lock;

const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_SCHEMA_WEIGHT: usize = 200_000;
const MAX_PATTERNS: usize = 500;

/// Generous for one subschema applied to one value, unoptimised. Untouched stack costs nothing.
const STACK_PER_LEVEL: usize = 8 << 10;
const BASE_STACK: usize = 8 << 20;
const MAX_STACK: usize = 1 << 30;

/// The most that a check in place may come to: levels of recursion, references followed in a row
/// (each can multiply the work), and subschemas times values.
const LIGHT_LEVELS: usize = 64;
const LIGHT_REFERENCES: usize = 24;
const LIGHT_WORK: usize = 100_000;
/// What a pattern that can backtrack adds to a schema's weight.
const BACKTRACKING_WEIGHT: usize = 2_000;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Keywords that apply a further schema to the same value.
const COMBINATORS: [&str; 7] =
    ["allOf", "anyOf", "oneOf", "not", "if", "dependencies", "dependentSchemas"];

/// How big a JSON value is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    /// Its values, with a long text counting as several.
    pub(super) weight: usize,
    /// Its levels; a scalar has one.
    depth: usize,
}

impl Size {
    pub(crate) fn of(value: &Value) -> Self {
        Self::visiting(value, |_, _| {})
    }

    /// Measures `value`, and shows `field` every key in it with its value.
    fn visiting(value: &Value, mut field: impl FnMut(&str, &Value)) -> Self {
        let weight = |value: &Value| 1 + value.as_str().map_or(0, |text| text.len() / 64);
        let mut size = Self { weight: weight(value), depth: 1 };
        // Only containers wait here, so that flat arguments cost no allocation.
        let (mut next, mut pending) = (Some((value, 1)), Vec::new());
        while let Some((parent, depth)) = next.take().or_else(|| pending.pop()) {
            let fields = parent.as_object().into_iter().flatten().map(|(key, value)| {
                field(key, value);
                (key.len(), value)
            });
            let items = parent.as_array().into_iter().flatten().map(|item| (0, item));
            for (key_length, child) in fields.chain(items) {
                size.weight += key_length / 64 + weight(child);
                size.depth = size.depth.max(depth + 1);
                if child.is_array() || child.is_object() {
                    pending.push((child, depth + 1));
                }
            }
        }
        size
    }
}

/// Upper bounds on what checking against one schema takes.
#[derive(Debug, Default)]
pub(super) struct Effort {
    size: Size,
    references: usize,
    combinators: usize,
    /// Checks that ran out of time. While one still runs, no other is started beside it.
    abandoned: Mutex<Vec<JoinHandle<()>>>,
}

/// The one failure that is the host's and not the schema's, and so may pass.
pub(super) const NO_THREAD: &str = "needs a thread, which the host has no memory or quota left for";

impl Effort {
    pub(super) fn of(schema: &Value) -> Result<Self, String> {
        let mut effort = Self::default();
        let (mut patterns, mut backtracking) = (0, 0);
        let mut count_pattern = |pattern: &str| {
            patterns += 1;
            backtracking += usize::from(can_backtrack(pattern));
        };
        effort.size = Size::visiting(schema, |key, value| match (key, value) {
            ("pattern", Value::String(pattern)) => count_pattern(pattern),
            ("patternProperties", Value::Object(by_pattern)) => {
                by_pattern.keys().for_each(|pattern| count_pattern(pattern));
            }
            _ if REFERENCES.contains(&key) => effort.references += 1,
            _ if COMBINATORS.contains(&key) => effort.combinators += 1,
            _ => {}
        });
        if effort.size.depth > MAX_DEPTH {
            return Err(format!("it nests deeper than {MAX_DEPTH} levels"));
        }
        if effort.size.weight > MAX_SCHEMA_WEIGHT || patterns > MAX_PATTERNS {
            return Err(format!(
                "it has over {MAX_SCHEMA_WEIGHT} values or {MAX_PATTERNS} patterns"
            ));
        }
        effort.size.weight += backtracking * BACKTRACKING_WEIGHT;
        Ok(effort)
    }

    /// How deep the validator can recurse. It enters no subschema twice for the same value.
    fn levels(&self, value: Size) -> usize {
        match self.references {
            0 => self.size.depth + value.depth,
            references => (references + self.combinators + 1) * value.depth,
        }
    }

    pub(super) fn is_light(&self, value: Size) -> bool {
        self.levels(value) <= LIGHT_LEVELS
            && self.references * value.depth <= LIGHT_REFERENCES
            && self.size.weight.saturating_mul(value.weight) <= LIGHT_WORK
    }

    /// Runs `work` on a value of this size. The error completes "checking it …".
    pub(super) fn contain<T: Send + 'static>(
        &self,
        value: Size,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, &'static str> {
        const TOO_SLOW: &str = "takes too long";
        const TOO_DEEP: &str = "takes too much memory";
        let abandoned = || lock(&self.abandoned);
        abandoned().retain(|thread| !thread.is_finished());
        if !abandoned().is_empty() {
            return Err(TOO_SLOW);
        }
        let stack = self.levels(value).saturating_mul(STACK_PER_LEVEL).saturating_add(BASE_STACK);
        if stack > MAX_STACK {
            return Err(TOO_DEEP);
        }
        let (sender, result) = mpsc::channel();
        let builder = thread::Builder::new().name("schema".into()).stack_size(stack);
        let thread = builder.spawn(move || drop(sender.send(work()))).map_err(|_| NO_THREAD)?;
        result.recv_timeout(TIME_LIMIT).map_err(|_| {
            abandoned().push(thread);
            TOO_SLOW
        })
    }
}

/// Lookarounds and backreferences need the engine that is not linear.
fn can_backtrack(pattern: &str) -> bool {
    let is_backreference = |escaped: &str| escaped.starts_with(|c| matches!(c, '1'..='9' | 'k'));
    ["(?=", "(?!", "(?<"].iter().any(|lookaround| pattern.contains(lookaround))
        || pattern.split('\\').skip(1).any(is_backreference)
}
