//! `Schedule`: faults, and all else that it takes to repeat a trial. Users keep these files, so add
//! to the format and change nothing.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Verdict;
use super::stage::ScheduleStage;
use crate::base::json;
use crate::base::text::{decode, read_bytes};
use crate::hooks::{FileRecording, Recording};
use crate::{Error, Fault, Limits, Result, Run};

const FORMAT: u64 = 1;
/// A schedule holds what its baseline read, so it may be as large as a journal.
const MAX_BYTES: u64 = 1 << 30;
/// Each call is held against every fault, and that work is outside the guest's fuel.
const MAX_FAULTS: usize = 256;

/// The faults of one trial, with the input, seeds, limits, clock and recorded answers that it had.
/// Give it to [`Run::schedule`].
#[derive(Clone, Debug)]
pub struct Schedule(pub(super) ScheduleFile);

/// The file's content. It is a type apart so that none is read without the checks of `parse`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ScheduleFile {
    format: u64,
    /// The strategy's name, and what came of the trial. They are for people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) strategy: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) verdict: Option<Verdict>,
    pub(super) faults: Vec<Fault>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) fault_seed: Option<u64>,
    /// The guest's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) seed: Option<u64>,
    #[serde(default)]
    pub(super) input: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) args: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) limits: Option<Limits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) virtual_clock: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) tools: Option<Arc<Recording>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) files: Option<Arc<FileRecording>>,
}

impl Schedule {
    /// Reads a schedule that a campaign saved, or that was written by hand.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_bytes(path, MAX_BYTES).and_then(|bytes| decode(&bytes));
        text.and_then(|text| ScheduleFile::parse(&text))
            .map(Self)
            .map_err(|error| error.in_file(path))
    }
}

impl ScheduleFile {
    /// No faults, and nothing to say of the run.
    pub(super) fn blank() -> Self {
        Self {
            format: FORMAT,
            strategy: None,
            verdict: None,
            faults: Vec::new(),
            fault_seed: None,
            seed: None,
            input: Value::Null,
            args: Vec::new(),
            env: BTreeMap::new(),
            limits: None,
            virtual_clock: None,
            tools: None,
            files: None,
        }
    }

    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        const SHAPE: &str = r#"the least is {"format": 1, "faults": ["lost_reply:nth=2"]}"#;
        if let Ok(Version { format: format @ 2.. }) = serde_json::from_str(text) {
            let message = format!("this schedule has format {format}, newer than {FORMAT}");
            return Err(Error::invalid(message).with_help("upgrade strategy to read it"));
        }
        json::check_fits_memory(text.as_bytes())
            .map_err(|fault| Error::invalid(format!("this schedule {fault}")))?;
        let schedule: Self = serde_json::from_str(text).map_err(|cause| {
            let place = format!(" at line {} column {}", cause.line(), cause.column());
            let message = cause.to_string().replace(&place, "");
            Error::invalid(format!("this is not a schedule: {message}"))
                .at(cause.line(), cause.column())
                .with_help(SHAPE)
        })?;
        if json::is_too_deep(&schedule.input) {
            return Err(Error::invalid("this schedule's input nests too deep"));
        }
        if schedule.faults.len() > MAX_FAULTS {
            return Err(Error::invalid(format!("a schedule has at most {MAX_FAULTS} faults")));
        }
        Ok(schedule)
    }
}

impl Run {
    /// Repeats a trial: injects its faults, and takes its input, arguments, seed and variables, which
    /// later calls may override.
    ///
    /// A saved schedule runs on a virtual clock. It answers calls from the record that it carries
    /// unless the run is given tools, and file operations unless the policy grants a directory. It
    /// grants nothing, and can only lower the policy's limits, bar the virtual timeout.
    pub fn schedule(self, schedule: &Schedule) -> Self {
        schedule.stage(self, false)
    }
}

impl Schedule {
    /// Sets `run` up as this schedule says. One that `is_judged` is a campaign's own trial.
    pub(super) fn stage(&self, mut run: Run, is_judged: bool) -> Run {
        let Self(stored) = self;
        let simulation = run.simulation();
        simulation.faults.extend_from_slice(&stored.faults);
        simulation.fault_seed = stored.fault_seed;
        simulation.clock = stored.virtual_clock;
        simulation.files.clone_from(&stored.files);
        simulation.in_memory = is_judged;
        simulation.stage = Some(Box::new(ScheduleStage {
            limits: stored.limits,
            env: stored.env.clone(),
            calls: stored.tools.clone(),
            is_virtual: stored.virtual_clock.is_some(),
            is_judged,
        }));
        if !stored.input.is_null() {
            run = run.input(stored.input.clone());
        }
        if !stored.args.is_empty() {
            run = run.args(&stored.args);
        }
        if let Some(seed) = stored.seed {
            run = run.seed(seed);
        }
        run
    }
}
