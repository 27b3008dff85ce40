//! The writes that took effect in a run, and how they differ from the baseline's.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::base::json::sorted_text;
use crate::base::text::{clip, counted};
use crate::hooks::{Applied, Effects, Kind, Recording};
use crate::{Fault, Report};

/// Writes that share an idempotency key count once.
pub(super) struct Writes {
    each: HashMap<Applied, usize>,
    /// A retry may carry other arguments, such as its attempt, so tools are counted as well.
    by_tool: BTreeMap<Arc<str>, usize>,
}

/// What was applied more often, or less, than in the baseline.
pub(super) enum Mismatch {
    Repeated(Applied, usize),
    Count { tool: Arc<str>, times: usize, wanted: usize },
}

impl Writes {
    pub fn of(recording: &Recording, effects: &Effects) -> Self {
        let each = recording.applications(&effects.applied);
        let mut by_tool = BTreeMap::new();
        for ((tool, _), times) in &each {
            *by_tool.entry(Arc::clone(tool)).or_default() += times;
        }
        Self { each, by_tool }
    }

    /// What took effect too often. A write that the baseline never made may take effect once.
    pub fn beyond(&self, baseline: &Self) -> Option<Mismatch> {
        let allowed = |write: &Applied| baseline.each.get(write).copied().unwrap_or(1);
        let repeated = self.each.iter().filter(|&(write, &times)| times > allowed(write));
        if let Some((write, &times)) = repeated.min_by_key(|(write, _)| order(write)) {
            return Some(Mismatch::Repeated(write.clone(), times));
        }
        self.by_tool.iter().find_map(|(tool, &times)| {
            let wanted = baseline.times(tool);
            (times > wanted.max(1)).then(|| Mismatch::Count { tool: tool.clone(), times, wanted })
        })
    }

    /// A tool that took effect too seldom, even if it is credited with `excused` more writes.
    pub fn short_of(&self, baseline: &Self, excused: impl Fn(&str) -> usize) -> Option<Mismatch> {
        baseline.by_tool.iter().find_map(|(tool, &wanted)| {
            let times = self.times(tool);
            let is_short = times + excused(tool) < wanted;
            is_short.then(|| Mismatch::Count { tool: tool.clone(), times, wanted })
        })
    }

    /// A `{tool, args}` for each application, sorted so that the same writes give the same list.
    pub fn to_json(&self) -> Value {
        let mut writes: Vec<_> = self.each.iter().collect();
        writes.sort_by_cached_key(|(write, _)| order(write));
        let listed = writes.into_iter().flat_map(|((tool, args), &times)| {
            std::iter::repeat_n(json!({ "tool": tool, "args": args }), times)
        });
        listed.collect()
    }

    fn times(&self, tool: &str) -> usize {
        self.by_tool.get(tool).copied().unwrap_or(0)
    }
}

impl Mismatch {
    pub fn explain(&self) -> String {
        match self {
            Self::Repeated(write, times) => duplicated(write, *times),
            Self::Count { tool, times, wanted } => {
                let times = counted(*times, "time");
                format!("`{tool}` was applied {times}, and {wanted} in the baseline")
            }
        }
    }
}

/// How many calls to `tool` a fault answered with a success, though the tool never got them.
pub(super) fn faked_successes(trial: &Report, tool: &str) -> usize {
    let faking = Fault::new(Kind::InfiniteLoop).name();
    trial.faults.iter().filter(|it| it.fault == faking && &*it.tool == tool).count()
}

pub(super) fn duplicated((tool, args): &Applied, times: usize) -> String {
    let args = args.to_string();
    let args = clip(&args, 160);
    format!("`{tool}` {args} was applied {times} times with no matching idempotency key")
}

fn order((tool, args): &Applied) -> (Arc<str>, String) {
    (Arc::clone(tool), sorted_text(args))
}
