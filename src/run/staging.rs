//! What a run with faults is given beyond an ordinary one, and what a trial learns from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::setup::Setup;
use crate::base::json;
use crate::base::text::clip;
use crate::files::Files;
use crate::host::{FilePlayback, FileRecording, Host, RunFiles};
use crate::journal::Start;
use crate::tools::faults::{Applied, Injector};
use crate::tools::recorded::{Recorded, Recording};
use crate::{Diagnostic, Fault, Limits};

#[derive(Clone, Default)]
pub(crate) struct Staging {
    pub faults: Vec<Fault>,
    /// Drives the faults, in place of the guest's seed.
    pub fault_seed: Option<u64>,
    /// Puts the run on a virtual clock that starts at this instant.
    pub clock: Option<Timestamp>,
    /// Tightens the policy's limits.
    pub limits: Option<Limits>,
    /// The guest's variables, under those of the policy.
    pub env: BTreeMap<String, String>,
    /// Answers calls, unless the run is given tools.
    pub calls: Option<Arc<Recording>>,
    /// Answers file operations, unless the policy grants directories.
    pub files: Option<Arc<FileRecording>>,
    /// Keeps the journal out of the store.
    pub in_memory: bool,
}

/// What a run on a virtual clock did that its report does not show.
#[derive(Clone, Debug, Default)]
pub(crate) struct TrialEffects {
    /// The writes that took effect.
    pub applied: Vec<Applied>,
    /// What a recording could not answer.
    pub missed: Option<String>,
    /// A file that it would have left otherwise than the recording did.
    pub other_file: Option<String>,
}

impl Staging {
    /// Fits the policy and the tools to the staging, and says which limits would not fit.
    pub(super) fn prepare(&mut self, setup: &mut Setup) -> Option<Diagnostic> {
        if let Some(recording) = self.calls.take().filter(|_| setup.tools.is_empty()) {
            setup.tools = Recorded { recording, for_trials: true }.into_tools();
            setup.policy = setup.policy.clone().for_recorded_tools();
        }
        self.files.take_if(|files| files.dirs.is_empty() || !setup.policy.grants().is_empty());
        let (wanted, limits) = (self.limits?, &mut setup.policy.limits);
        *limits = Limits { compile_timeout: limits.compile_timeout, ..limits.narrow(&wanted) };
        if self.clock.is_some() {
            // Virtual time costs nothing, so this one lifts nothing.
            limits.timeout = wanted.timeout;
        }
        tighter_than(limits, &wanted)
    }

    /// Adds what the journal's first line must say of all this.
    pub(super) fn describe(&self, start: &mut Start) {
        start.faults = self.faults.iter().map(Fault::to_string).collect();
        start.virtual_clock = self.clock;
        for (name, value) in &self.env {
            start.env.entry(name.clone()).or_insert_with(|| value.clone());
        }
        if let Some(files) = &self.files {
            start.dirs.clone_from(&files.dirs);
        }
    }

    pub(super) fn recorded_files(&self, start: &Start) -> Option<RunFiles> {
        let playback = FilePlayback::new(Arc::clone(self.files.as_ref()?));
        let mut files = RunFiles::new(Files::detached(start.guest_paths()));
        files.playback = Some(Box::new(playback));
        Some(files)
    }

    pub(super) fn into_injector(self, start: &Start) -> Option<Box<Injector>> {
        let (seed, is_virtual) = (self.fault_seed.unwrap_or(start.seed), self.clock.is_some());
        (is_virtual || !self.faults.is_empty())
            .then(|| Box::new(Injector::new(self.faults, seed, is_virtual)))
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
        format!("--{} {value}", flag.replace('_', "-"))
    });
    let flags = flags.collect::<Vec<_>>().join(" ");
    let message = "the schedule was found under higher limits, and cannot raise any";
    (!flags.is_empty()).then(|| Diagnostic::new(message).with_help(format!("pass {flags}")))
}

/// A repeated trial reaches no real tool, so only a warning can show that a write was duplicated.
pub(super) fn warn_of_duplicates(host: &mut Host) {
    let Some(applied) = host.gate.injector.as_ref().and_then(|it| it.applied.as_ref()) else {
        return;
    };
    let recording = host.gate.tools.recorded().map(|it| Arc::clone(&it.recording));
    let struck: BTreeSet<_> = host.tape.tally.faults.iter().map(|fault| &fault.tool).collect();
    let writes = recording.unwrap_or_default().applications(applied).into_iter();
    let repeated = writes.filter(|((tool, _), times)| *times > 1 && struck.contains(tool));
    let messages: BTreeSet<_> = repeated.map(|(write, times)| duplicated(&write, times)).collect();
    messages.into_iter().for_each(|message| host.notes.warn(Diagnostic::new(message)));
}

pub(crate) fn duplicated((tool, args): &Applied, times: usize) -> String {
    let args = args.to_string();
    let args = clip(&args, 160);
    format!("`{tool}` {args} was applied {times} times with no matching idempotency key")
}

impl TrialEffects {
    pub(super) fn of(host: &mut Host) -> Option<Box<Self>> {
        let applied = host.gate.injector.as_mut()?.applied.take()?;
        let missed_call = host.gate.playback.as_ref().and_then(|playback| playback.missed());
        let files = host.files.playback.as_ref();
        Some(Box::new(Self {
            applied,
            missed: missed_call.or_else(|| files?.missed.clone()),
            other_file: files.and_then(|files| files.difference()),
        }))
    }
}
