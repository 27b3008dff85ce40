//! Fitting a run's policy and tools to a schedule, and warning of what the schedule led to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::writes::duplicated;
use crate::base::json;
use crate::base::remedy::Term;
use crate::hooks::{Effects, Recorded, Recording, Setup, Stage};
use crate::{Diagnostic, Injection, Limits, Tools};

pub(super) struct ScheduleStage {
    /// Tightens the policy's limits.
    pub limits: Option<Limits>,
    /// The guest's variables, under those of the policy.
    pub env: BTreeMap<String, String>,
    /// Answers calls, unless the run is given tools.
    pub calls: Option<Arc<Recording>>,
    /// Whether the run's clock is virtual.
    pub is_virtual: bool,
    /// Whether a campaign judges the run, and so needs no warning of duplicates.
    pub is_judged: bool,
}

impl Stage for ScheduleStage {
    /// Warns of the limits that the policy does not leave room for.
    fn before(&self, setup: &mut Setup) -> Option<Diagnostic> {
        if let Some(recording) = self.calls.clone().filter(|_| setup.tools.is_empty()) {
            setup.tools = Recorded { recording, for_trials: true }.into_tools();
            setup.policy = setup.policy.clone().for_recorded_tools();
        }
        for (name, value) in &self.env {
            if !setup.policy.variables().contains_key(name) {
                setup.policy = std::mem::take(&mut setup.policy).env(name, value);
            }
        }
        let (wanted, limits) = (self.limits?, &mut setup.policy.limits);
        *limits = Limits { compile_timeout: limits.compile_timeout, ..limits.narrow(&wanted) };
        if self.is_virtual {
            // Virtual time costs nothing, so this one lifts nothing.
            limits.timeout = wanted.timeout;
        }
        tighter_than(limits, &wanted)
    }

    /// A repeated trial reaches no real tool, so only a warning can show a duplicated write, or
    /// one with arguments that are not on record.
    fn after(&self, effects: &Effects, faults: &[Injection], tools: &Tools) -> Vec<Diagnostic> {
        if self.is_judged {
            return Vec::new();
        }
        let recording = tools.recorded().map(|it| Arc::clone(&it.recording));
        let struck: BTreeSet<_> = faults.iter().map(|fault| &fault.tool).collect();
        let writes = recording.unwrap_or_default().applications(&effects.applied).into_iter();
        let repeated = writes.filter(|((tool, _), times)| *times > 1 && struck.contains(tool));
        let messages: BTreeSet<_> =
            repeated.map(|(write, times)| duplicated(&write, times)).collect();
        messages.into_iter().chain(effects.missed.clone()).map(Diagnostic::new).collect()
    }
}

fn tighter_than(limits: &Limits, wanted: &Limits) -> Option<Diagnostic> {
    let as_map = |limits: &Limits| -> BTreeMap<String, Option<f64>> {
        serde_json::from_str(json::raw(limits).get()).unwrap_or_default()
    };
    let limits = as_map(&Limits { compile_timeout: wanted.compile_timeout, ..*limits });
    let differing = as_map(wanted).into_iter().filter(|(name, at)| limits.get(name) != Some(at));
    let flags = differing.map(|(name, ceiling)| {
        let (flag, unit) = name.strip_suffix("_ms").map_or((&*name, ""), |flag| (flag, "ms"));
        let value = ceiling.map_or("none".into(), |ceiling| format!("{ceiling}{unit}"));
        Term::LimitAt(flag, &value).to_string()
    });
    let flags = flags.collect::<Vec<_>>().join(" ");
    let message = "the schedule was found under higher limits, and cannot raise any";
    (!flags.is_empty()).then(|| Diagnostic::new(message).with_help(format!("pass {flags}")))
}
