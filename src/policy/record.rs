//! A tool policy as a journal records it, and holding a later policy to its restrictions.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rules::Layer;
use super::{Access, Denial, Effect, Mode, Pattern, Policy, ToolRule};
use crate::base::json;
use crate::schema::Schema;

/// What a policy says about tools. It is stored by users: add to it, and change nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PolicyRecord {
    pub mode: Mode,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allow: Vec<Pattern>,
    /// What each policy that this one was narrowed from lets through. A tool must be in all of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    within: Vec<Vec<Pattern>>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    ask: BTreeSet<Pattern>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    deny: BTreeSet<Pattern>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trust: Vec<Pattern>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<RuleRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct RuleRecord {
    tools: Pattern,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_calls: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout_ms: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    schema: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    effect: Option<Effect>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<String>,
}

impl PolicyRecord {
    pub fn of(policy: &Policy) -> Self {
        let (operator, mut rules) = (policy.operator(), Vec::new());
        for layer in policy.layers() {
            for (pattern, rule) in &layer.rules {
                let mut rule = RuleRecord::of(pattern, rule);
                // Only the operator's word makes a tool a read.
                rule.effect.take_if(|it| *it == Effect::Read && !std::ptr::eq(layer, operator));
                if rule.restricts() || std::ptr::eq(layer, operator) {
                    rules.push(rule);
                }
            }
        }
        let parents = policy.terms.ancestors.iter().filter(|layer| layer.kept.is_none());
        Self {
            mode: policy.mode,
            allow: policy.terms.own.allow.clone(),
            within: parents.map(|layer| [&*layer.allow, &*layer.ask].concat()).collect(),
            ask: policy.asked_patterns().cloned().collect(),
            deny: policy.denied_patterns().cloned().collect(),
            trust: operator.trust.clone(),
            rules,
        }
    }

    /// A policy of which no more is known than that these tools needed approval, or were refused.
    pub fn holding_back(ask: BTreeSet<Pattern>, deny: BTreeSet<Pattern>) -> Self {
        Self { ask, deny, ..Self::default() }
    }

    /// Whether it holds anything back, as opposed to only granting.
    pub fn restricts(&self) -> bool {
        self.mode != Mode::Auto
            || !self.ask.is_empty()
            || !self.deny.is_empty()
            || self.rules.iter().any(RuleRecord::restricts)
    }

    /// What decides which tools are writes, as text that can be compared.
    fn effects(&self) -> String {
        let ruled = self.rules.iter().filter_map(|rule| Some((&rule.tools, rule.effect?)));
        json::raw(&(&self.trust, ruled.collect::<Vec<_>>())).get().into()
    }
}

impl Policy {
    /// This policy under the restrictions of `earlier` ones, from which it gains nothing. With it
    /// come those of the restrictions that it did not have already.
    pub(crate) fn bound_by(self, earlier: &[PolicyRecord]) -> (Self, PolicyRecord) {
        let (mut given, mut kept) = (PolicyRecord::of(&self), PolicyRecord::default());
        let text = |rule: &RuleRecord| json::raw(rule).get().to_owned();
        let mut rules: BTreeSet<_> = given.rules.iter().map(text).collect();
        let (given_effects, mut modes) = (given.effects(), BTreeSet::new());
        let mut layers = Vec::new();
        for record in earlier {
            let new_in = |had: &mut BTreeSet<Pattern>, patterns: &BTreeSet<Pattern>| -> Vec<_> {
                patterns.iter().filter(|&pattern| had.insert(pattern.clone())).cloned().collect()
            };
            let mut layer = Layer {
                allow: vec![Pattern::new("*")],
                deny: new_in(&mut given.deny, &record.deny),
                ask_if_allowed: new_in(&mut given.ask, &record.ask),
                kept: Some(Mode::Auto),
                ..Layer::default()
            };
            kept.deny.extend(layer.deny.iter().cloned());
            kept.ask.extend(layer.ask_if_allowed.iter().cloned());
            for rule in record.rules.iter().filter(|it| it.restricts() && rules.insert(text(it))) {
                layer.rules.push((rule.tools.clone(), rule.to_rule()));
                kept.rules.push(rule.clone());
            }
            // A mode goes by its own policy's idea of a write, or trusting a server would lift it.
            let is_stricter = self.mode.stricter(record.mode) != self.mode;
            let effects = record.effects();
            if record.mode != Mode::Auto
                && (is_stricter || effects != given_effects)
                && modes.insert((record.mode.as_str(), effects))
            {
                (layer.kept, layer.trust) = (Some(record.mode), record.trust.clone());
                for rule in &record.rules {
                    let only_effect = rule.effect.map(|effect| ToolRule::new().effect(effect));
                    layer.rules.extend(only_effect.map(|only| (rule.tools.clone(), only)));
                }
                kept.mode = kept.mode.stricter(record.mode);
            }
            let lists = [&layer.deny, &layer.ask_if_allowed];
            if layer.kept != Some(Mode::Auto)
                || !layer.rules.is_empty()
                || lists.iter().any(|list| !list.is_empty())
            {
                layers.push(layer);
            }
        }
        if layers.is_empty() {
            return (self, kept);
        }
        let mode = self.mode.stricter(kept.mode);
        (self.mode(mode).edit(|terms| terms.ancestors.extend(layers)), kept)
    }

    /// What the modes that are kept from earlier policies make of a tool, each by its own policy's
    /// idea of the tool's effect.
    pub(crate) fn kept_access(
        &self,
        tool: &str,
        claimed: Effect,
        server: Option<&str>,
    ) -> Result<Access, Denial> {
        let mut access = Access::Free;
        for layer in &self.terms.ancestors {
            let writes = || layer.believed_effect(tool, claimed, server) == Effect::Write;
            match layer.kept {
                Some(Mode::Plan) if writes() => {
                    return Err(Denial::Kept { restriction: "mode plan".into() });
                }
                Some(Mode::Ask) if writes() => access = Access::NeedsApproval,
                _ => {}
            }
        }
        Ok(access)
    }
}

impl RuleRecord {
    fn of(pattern: &Pattern, rule: &ToolRule) -> Self {
        Self {
            tools: pattern.clone(),
            max_calls: rule.max_calls,
            timeout_ms: rule.timeout.map(|timeout| timeout.as_micros() as f64 / 1e3),
            schema: rule.schema.as_ref().map(|schema| schema.source().clone()),
            effect: rule.effect,
            idempotency_key: rule.idempotency_key.clone(),
        }
    }

    fn restricts(&self) -> bool {
        self.max_calls.is_some()
            || self.timeout_ms.is_some()
            || self.schema.is_some()
            || self.effect == Some(Effect::Write)
    }

    /// A schema that does not compile refuses every call, as a forged one should.
    fn to_rule(&self) -> ToolRule {
        ToolRule {
            max_calls: self.max_calls,
            timeout: self.timeout_ms.map(|ms| Duration::from_micros((ms * 1e3).round() as u64)),
            schema: self.schema.clone().map(|schema| Arc::new(Schema::new(schema))),
            effect: self.effect,
            ..ToolRule::default()
        }
    }
}

/// Such as `allow 'b.*'; deny 'b.drop'; mode ask`. The patterns may be a stranger's text.
impl fmt::Display for PolicyRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list<'a>(name: &str, patterns: impl IntoIterator<Item = &'a Pattern>) -> Option<String> {
            let quoted: Vec<_> =
                patterns.into_iter().map(|it| format!("'{}'", it.as_str())).collect();
            (!quoted.is_empty()).then(|| format!("{name} {}", quoted.join(", ")))
        }
        let mut parts = Vec::from_iter(list("allow", &self.allow));
        for parent in &self.within {
            parts.push(list("within", parent).unwrap_or_else(|| "within nothing".into()));
        }
        parts.extend(list("ask", &self.ask));
        parts.extend(list("deny", &self.deny));
        parts.extend(list("trust", &self.trust));
        if self.mode != Mode::Auto {
            parts.push(format!("mode {}", self.mode.as_str()));
        }
        parts.extend(self.rules.iter().map(RuleRecord::to_string));
        if parts.is_empty() {
            f.write_str("only the built-ins")
        } else {
            f.write_str(&parts.join("; "))
        }
    }
}

impl fmt::Display for RuleRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms = [
            self.max_calls.map(|calls| format!("max_calls {calls}")),
            self.timeout_ms.map(|ms| format!("timeout {ms} ms")),
            self.schema.as_ref().map(|_| "a schema".into()),
            self.effect.map(|effect| format!("effect {}", json::raw(&effect))),
            self.idempotency_key.as_ref().map(|key| format!("idempotency_key {key:?}")),
        ];
        let terms: Vec<_> = terms.into_iter().flatten().collect();
        write!(f, "rule '{}' ({})", self.tools.as_str(), terms.join(", "))
    }
}
