//! Finding metrics in the replies of tools that know nothing of missions.

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::spec::Criterion;
use crate::hooks::Pattern;

/// A longer place is no use in a hint.
const MAX_HINTED_BYTES: usize = 200;

/// A metric that a criterion reads at a `pointer`.
#[derive(Clone)]
pub(super) struct PointedMetric {
    pub name: String,
    pub tools: Pattern,
    pub pointer: String,
}

/// A number in a reply, under a key that a criterion may have meant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct NamedField {
    pub key: String,
    pub tool: String,
    pub pointer: String,
}

/// What a mission's criteria look for in replies, beside `metrics` and `events`.
#[derive(Clone, Default)]
pub(super) struct WantedFields {
    pub metrics: Vec<PointedMetric>,
    /// The keys for which a hint could be given.
    pub keys: Vec<String>,
}

impl WantedFields {
    pub fn of(criteria: &[Criterion]) -> Self {
        let mut wanted = Self::default();
        for criterion in criteria {
            wanted.keys.extend(key_of(criterion));
            if let (Some(name), Some(tool), Some(pointer)) =
                (criterion.test.metric(), &criterion.tool, &criterion.pointer)
            {
                let (name, tools) = (name.into(), Pattern::new(tool.as_str()));
                wanted.metrics.push(PointedMetric { name, tools, pointer: pointer.clone() });
            }
        }
        wanted
    }
}

impl NamedField {
    /// What to write in the mission file.
    pub fn hint(&self, criterion: &str) -> String {
        let [tool, pointer] = [&self.tool, &self.pointer].map(|text| Value::from(text.as_str()));
        format!("To measure \"{criterion}\", give it tool = {tool} and pointer = {pointer}.")
    }
}

/// The key under which a reply would have a criterion's metric.
pub(super) fn key_of(criterion: &Criterion) -> Option<String> {
    match criterion.pointer.as_ref().and_then(|pointer| pointer.rsplit_once('/')) {
        Some((_, last)) => Some(last.replace("~1", "/").replace("~0", "~")),
        None => criterion.test.metric().map(String::from),
    }
}

/// A number, also in quotes, which is how Prometheus and many database drivers write one.
pub(super) fn number_in(value: &Value) -> Option<Number> {
    match value {
        Value::String(text) => text.parse().ok(),
        other => other.as_number().cloned(),
    }
}

/// The pointer to the first number under `key`, at any depth.
pub(super) fn find(value: &Value, key: &str) -> Option<String> {
    let step = |name: &str| format!("/{}", name.replace('~', "~0").replace('/', "~1"));
    let found = match value {
        Value::Object(fields) if fields.get(key).and_then(number_in).is_some() => Some(step(key)),
        Value::Object(fields) => {
            fields.iter().find_map(|(name, inner)| find(inner, key).map(|rest| step(name) + &rest))
        }
        Value::Array(items) => (items.iter().enumerate())
            .find_map(|(index, item)| find(item, key).map(|rest| format!("/{index}{rest}"))),
        _ => None,
    };
    found.filter(|pointer| pointer.len() <= MAX_HINTED_BYTES)
}
