//! `Run`: a new execution of a strategy.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tracing::Instrument;
use ulid::Ulid;

use super::execution::{Execution, span, trace_ending};
use super::setup::{Setup, awaitable, setup_methods};
use crate::host::Host;
use crate::journal::{FORMAT, Mount, Sink, Start, Tape};
use crate::policy::Grant;
use crate::{Error, Journal, Mode, Report, Result, Runtime, Strategy, json};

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

    /// Seeds the guest's randomness, which otherwise has a seed from the operating system.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Answers allowed calls, built-ins apart, with `null`, and makes every grant read-only.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    async fn execute(self) -> Result<Report> {
        let start = Arc::new(self.start()?);
        let span = span("run", &start);
        let Self { runtime, strategy, setup, .. } = self;
        setup.tools.validate()?;
        let files = setup.open_files(&runtime, &start)?;
        let seat = runtime.seat(&strategy, &start.limits, &setup.cancel, setup.watcher.as_ref());
        let seat = seat.instrument(span.clone()).await?;

        let sink = match runtime.store() {
            Some(store) => Sink::Disk(store.create(&start.run_id, &strategy.module)?),
            None => Sink::Memory(Vec::with_capacity(2048)),
        };
        let tape = Tape::begin(sink, &start)?;
        let gate = setup.into_gate(&runtime, &start);
        let mut execution = Execution::new(seat, Host::new(Arc::clone(&start), tape, gate, files));
        let stop = execution.run("_start").instrument(span.clone()).await;
        let ending = execution.close(stop);
        trace_ending(&span, &ending);

        let tape = &mut execution.host().tape;
        let sink = tape.take_sink().expect("a new run is live from its start");
        let journal = Journal::written(start, sink, &strategy.module);
        Ok(Report::new(journal, std::mem::take(&mut tape.tally), ending))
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
        let (started, (id_bits, seed_bits)) = (Timestamp::now(), random_bits()?);
        // The microseconds lead the id's random part, so that quick runs still sort in order.
        let micros = u128::from(started.subsec_microsecond().unsigned_abs() % 1000);
        let id =
            Ulid::from_parts(started.as_millisecond().unsigned_abs(), micros << 70 | id_bits >> 58);
        let may_write = !self.dry_run && policy.mode != Mode::Plan;
        let mount = |grant: &Grant| Mount {
            guest: grant.guest.clone(),
            writable: grant.writable && may_write,
        };
        Ok(Start {
            format: FORMAT,
            run_id: id.to_string().into(),
            started,
            program: Arc::clone(&self.strategy.program),
            input: json::raw(&self.input),
            args: self.args.clone(),
            env: policy.variables().clone(),
            // 53 bits, so that the seed survives any JSON reader.
            seed: self.seed.unwrap_or(seed_bits >> 11),
            dirs: policy.grants().iter().map(mount).collect(),
            limits: policy.limits,
            dry_run: self.dry_run,
        })
    }
}

awaitable!(Run);

fn random_bits() -> Result<(u128, u64)> {
    let mut bytes = [[0; 8]; 3];
    getrandom::fill(bytes.as_flattened_mut())
        .map_err(|cause| Error::host(format!("the system gave no random bytes: {cause}")))?;
    let [high, low, seed] = bytes.map(u64::from_le_bytes);
    Ok((u128::from(high) << 64 | u128::from(low), seed))
}
