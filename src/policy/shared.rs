//! What one policy passes on to the runs that work for it: its restrictions, and its quotas.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Pattern, Policy};
use crate::base::sync::lock;

/// A call, by its run and its number there.
pub(crate) type CallId = (Arc<str>, u64);

/// The calls that several runs have made under one quota. A call that is replayed counts once.
#[derive(Debug, Default)]
pub(crate) struct SharedQuota(Mutex<BTreeSet<CallId>>);

impl SharedQuota {
    /// Counts a call, unless that would make more than `quota`.
    pub fn admits(&self, call: &CallId, quota: u64) -> bool {
        let mut calls = self.calls();
        calls.contains(call) || (calls.len() as u64) < quota && calls.insert(call.clone())
    }

    fn calls(&self) -> MutexGuard<'_, BTreeSet<CallId>> {
        lock(&self.0)
    }
}

impl Policy {
    /// This policy, with the `deny`, `ask` and mode of `other` on top. It gains no tool by them.
    pub(crate) fn restricted_like(self, other: &Self) -> Self {
        let mode = self.mode.stricter(other.mode);
        self.mode(mode).edit(|terms| {
            terms.own.deny.extend(other.denied_patterns().cloned());
            terms.own.ask_if_allowed.extend(other.asked_patterns().cloned());
        })
    }

    pub(crate) fn denied_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.layers().flat_map(|layer| &layer.deny)
    }

    pub(crate) fn asked_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.layers().flat_map(|layer| layer.ask.iter().chain(&layer.ask_if_allowed))
    }

    /// The patterns of the rules that can refuse a call.
    pub(crate) fn ruled_patterns(&self) -> impl Iterator<Item = &Pattern> {
        let rules = self.layers().flat_map(|layer| &layer.rules);
        let strict = rules.filter(|(_, rule)| rule.max_calls.is_some() || rule.schema.is_some());
        strict.map(|(pattern, _)| pattern)
    }

    pub(crate) fn has_quotas(&self) -> bool {
        self.layers().flat_map(|layer| &layer.rules).any(|(_, rule)| rule.max_calls.is_some())
    }

    /// This policy, with each quota counted over all the runs under it or under one narrowed from
    /// it. A quota that is shared already keeps its count.
    pub(crate) fn sharing_quotas(self) -> Self {
        if !self.has_quotas() {
            return self;
        }
        self.edit(|terms| {
            let layers = terms.ancestors.iter_mut().chain([&mut terms.own]);
            for (_, rule) in layers.flat_map(|layer| &mut layer.rules) {
                if rule.max_calls.is_some() {
                    rule.shared.get_or_insert_default();
                }
            }
        })
    }

    /// Says whether a call counts against the shared quotas of its tool.
    pub(crate) fn count_shared(&self, tool: &str, call: &CallId, counts: bool) {
        for shared in self.rules_for(tool).filter_map(|(_, _, rule)| rule.shared.as_ref()) {
            match counts {
                true => shared.calls().insert(call.clone()),
                false => shared.calls().remove(call),
            };
        }
    }
}
