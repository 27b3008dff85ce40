//! `Run`: a new execution of a strategy.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tracing::Instrument;
use ulid::Ulid;

use super::execution::{Execution, span, trace_ending};
use super::setup::{Setup, awaitable, setup_methods};
use super::staging::{Staging, TrialEffects, warn_of_duplicates};
use crate::base::text::clip;
use crate::base::{json, random};
use crate::host::Host;
use crate::journal::{Mount, Sink, Start, Tape};
use crate::policy::{Grant, check_variable};
use crate::{Error, Fault, Journal, Limits, Mode, Report, Result, Runtime, Strategy};

/// One execution, not yet started. Await it for its report; drop that future to stop it.
///
/// A strategy that fails or hits a limit gives an `Ok` report. `Err` means that it could not run.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run {
    runtime: Runtime,
    strategy: Strategy,
    setup: Setup,
    input: Value,
    args: Vec<String>,
    seed: Option<u64>,
    dry_run: bool,
    pub(crate) staging: Staging,
    id: Option<String>,
}

impl Run {
    pub(super) fn new(runtime: &Runtime, strategy: &Strategy) -> Self {
        Self {
            runtime: runtime.clone(),
            strategy: strategy.clone(),
            setup: Setup::default(),
            input: Value::Null,
            args: Vec::new(),
            seed: None,
            dry_run: false,
            staging: Staging::default(),
            id: None,
        }
    }

    setup_methods!();

    /// Sets the strategy's input, which is otherwise `null`.
    pub fn input(mut self, input: Value) -> Self {
        self.input = input;
        self
    }

    /// Sets a WASI program's command-line arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args = args.into_iter().map(Into::into).collect();
        self
    }

    /// Seeds the guest's randomness and the faults. The seed is otherwise the operating system's.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Answers allowed calls, built-ins apart, with `null`, and makes every grant read-only.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Fixes the id, which must come from [`timed_id`].
    pub(crate) fn id(mut self, id: String) -> Self {
        self.id = Some(id);
        self
    }

    /// Injects a fault into the calls that it selects. The guest cannot tell it from a real one.
    pub fn inject(mut self, fault: Fault) -> Self {
        self.staging.faults.push(fault);
        self
    }

    async fn execute(mut self) -> Result<Report> {
        // A busy machine must not stop a run on a virtual clock, so its real deadline is generous.
        let backstop = self.setup.policy.limits.timeout.max(Limits::default().timeout);
        let caveat = self.staging.prepare(&mut self.setup);
        let start = Arc::new(self.start()?);
        let span = span("run", &start);
        let Self { runtime, strategy, setup, staging, input, .. } = self;
        // The run has it as text, which can be many times smaller.
        drop(input);
        setup.tools.validate()?;
        let files = match staging.recorded_files(&start) {
            Some(recorded) => recorded,
            None => {
                setup.create_writable_dirs(&start);
                setup.open_files(&runtime, &start)?
            }
        };
        let slot = runtime.slot(&strategy, &start.limits, &setup.cancel, setup.watcher.as_ref());
        let slot = slot.instrument(span.clone()).await?;

        let sink = match runtime.store().filter(|_| !staging.in_memory) {
            Some(store) => Sink::Disk(store.create(&start.run_id, &strategy.module)?),
            None => Sink::Memory(Vec::with_capacity(2048)),
        };
        let mut tape = Tape::begin(sink, &start)?;
        tape.tally.listener = setup.listener.clone();
        if tape.clock.is_virtual() {
            tape.clock.restart(backstop, Duration::ZERO);
        }
        let mut gate = setup.into_gate(&runtime, &start);
        let is_trial = staging.in_memory;
        gate.injector = staging.into_injector(&start);
        let mut execution = Execution::new(slot, Host::new(Arc::clone(&start), tape, gate, files));
        execution.host().notes.warnings.extend(caveat);
        let stop = execution.run("_start").instrument(span.clone()).await;
        if !is_trial {
            warn_of_duplicates(execution.host());
        }
        let ending = execution.close(stop);
        trace_ending(&span, &ending);

        let trial_effects = TrialEffects::of(execution.host());
        let tape = &mut execution.host().tape;
        let sink = tape.take_sink().expect("a new run is live from its start");
        let journal = Journal::written(start, sink, &strategy.module);
        let mut report = Report::new(journal, std::mem::take(&mut tape.tally), ending);
        report.trial_effects = trial_effects;
        Ok(report)
    }

    /// The journal's first line.
    pub(super) fn start(&self) -> Result<Start> {
        if json::is_too_deep(&self.input) {
            return Err(Error::invalid(format!(
                "the input nests deeper than {} levels",
                json::MAX_DEPTH
            )));
        }
        let policy = &self.setup.policy;
        for (name, value) in policy.variables() {
            check_variable(name, value)
                .map_err(|fault| Error::invalid(format!("{:?}: {fault}", clip(name, 80))))?;
        }
        // One draw for both, as each is a system call: 70 bits for the id, and 53 for the seed,
        // so that it survives any JSON reader.
        let (started, bits) = (Timestamp::now(), u128::from_le_bytes(random::bytes()?));
        let id = self.id.clone().unwrap_or_else(|| timed_id(started, bits >> 58));
        let may_write = !self.dry_run && policy.mode != Mode::Plan;
        let mount = |grant: &Grant| Mount {
            guest: grant.guest.clone(),
            writable: grant.writable && may_write,
        };
        let mut start = Start {
            format: self.strategy.program.format(),
            run_id: id.into(),
            started,
            program: Arc::clone(&self.strategy.program),
            input: json::raw(&self.input),
            args: self.args.clone(),
            env: policy.variables().clone(),
            seed: self.seed.unwrap_or(bits as u64 & ((1 << 53) - 1)),
            dirs: policy.grants().iter().map(mount).collect(),
            limits: policy.limits,
            dry_run: self.dry_run,
            faults: Vec::new(),
            virtual_clock: None,
        };
        self.staging.describe(&mut start);
        Ok(start)
    }
}

awaitable!(Run);

/// An id that sorts by `time`, and ends in the 70 bits of `ending`.
pub(crate) fn timed_id(time: Timestamp, ending: u128) -> String {
    // The microseconds lead the rest, so that quick runs still sort in order.
    let micros = u128::from(time.subsec_microsecond().unsigned_abs() % 1000);
    Ulid::from_parts(time.as_millisecond().unsigned_abs(), micros << 70 | ending).to_string()
}
