//! The parts of a run's world that can be made up: faults, time and files.

use std::sync::Arc;

use jiff::Timestamp;

use super::Setup;
use crate::files::Files;
use crate::host::{FilePlayback, FileRecording, Host, RunFiles};
use crate::journal::Start;
use crate::tools::faults::{Applied, Injector};
use crate::{Diagnostic, Fault, Injection, Result, Runtime, Tools};

/// The default makes nothing up.
#[derive(Default)]
pub(crate) struct Simulation {
    pub faults: Vec<Fault>,
    /// Drives the faults, in place of the guest's seed.
    pub fault_seed: Option<u64>,
    /// Puts the run on a virtual clock that starts at this instant.
    pub clock: Option<Timestamp>,
    /// Answers file operations, unless the policy grants directories other than libraries.
    pub files: Option<Arc<FileRecording>>,
    /// Keeps the journal out of the store.
    pub in_memory: bool,
    pub stage: Option<Box<dyn Stage>>,
}

/// An engine's part in a run that the user starts. What it returns become the run's warnings.
pub(crate) trait Stage: Send + Sync {
    /// Changes the setup, once the user has given all of it.
    fn before(&self, setup: &mut Setup) -> Option<Diagnostic>;

    /// Looks at what the run did, before its last line is written.
    fn after(&self, effects: &Effects, faults: &[Injection], tools: &Tools) -> Vec<Diagnostic>;
}

/// What a run on a virtual clock did that its report does not show.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    /// The writes that took effect.
    pub applied: Vec<Applied>,
    /// What a recording could not answer.
    pub missed: Option<String>,
    /// A file that it would have left otherwise than the recording did.
    pub other_file: Option<String>,
}

impl Simulation {
    /// Lets the stage change the setup, and gives its warning.
    pub(super) fn prepare(&mut self, setup: &mut Setup) -> Option<Diagnostic> {
        let has_dirs = setup.policy.grants().iter().any(|grant| !grant.is_lib());
        self.files.take_if(|files| files.dirs.is_empty() || has_dirs);
        self.stage.as_ref()?.before(setup)
    }

    /// Adds what the journal's first line must say of all this.
    pub(super) fn describe(&self, start: &mut Start) {
        start.faults = self.faults.iter().map(Fault::to_string).collect();
        start.virtual_clock = self.clock;
        if let Some(files) = &self.files {
            let libs = std::mem::replace(&mut start.dirs, files.dirs.clone());
            start.dirs.extend(libs.into_iter().filter(|lib| !files.dirs.contains(lib)));
        }
    }

    pub(super) fn recorded_files(
        &self,
        setup: &Setup,
        runtime: &Runtime,
        start: &Start,
    ) -> Result<Option<RunFiles>> {
        let Some(recording) = &self.files else { return Ok(None) };
        let libs = setup.open_grants(runtime, None)?;
        let mut files = RunFiles::new(Files::partly_detached(start.guest_paths(), libs));
        files.playback = Some(Box::new(FilePlayback::new(Arc::clone(recording))));
        Ok(Some(files))
    }

    pub(super) fn take_injector(&mut self, start: &Start) -> Option<Box<Injector>> {
        let (seed, is_virtual) = (self.fault_seed.unwrap_or(start.seed), self.clock.is_some());
        (is_virtual || !self.faults.is_empty())
            .then(|| Box::new(Injector::new(std::mem::take(&mut self.faults), seed, is_virtual)))
    }

    /// Takes the effects of a guest that has stopped, and shows them to the stage.
    pub(super) fn finish(&self, host: &mut Host) -> Effects {
        let Some(applied) = host.gate.injector.as_mut().and_then(|it| it.applied.take()) else {
            return Effects::default();
        };
        let missed_call = host.gate.playback.as_ref().and_then(|playback| playback.missed());
        let files = host.files.playback.as_ref();
        let effects = Effects {
            applied,
            missed: missed_call.or_else(|| files?.missed.clone()),
            other_file: files.and_then(|files| files.difference()),
        };
        if let Some(stage) = &self.stage {
            for warning in stage.after(&effects, &host.tape.tally.faults, &host.gate.tools) {
                host.notes.warn(warning);
            }
        }
        effects
    }
}
