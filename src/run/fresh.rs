//! `Run`: a new execution of a strategy.

use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;
use jiff::Timestamp;
use serde_json::Value;
use tracing::Instrument;

use super::assemble::Record;
use super::execution::{span, trace_ending};
use super::setup::{Setup, awaitable, run_methods};
use super::simulation::{Effects, Simulation};
use crate::base::text::clip;
use crate::base::{json, random};
use crate::journal::{Mount, Parent, Start};
use crate::policy::{Grant, PolicyRecord, check_variable};
use crate::{Error, Fault, Journal, Limits, Mode, Repl, Report, Result, Runtime, Strategy};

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
    simulation: Simulation,
    parent: Option<Parent>,
    repl: Option<Repl>,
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
            simulation: Simulation::default(),
            parent: None,
            repl: None,
        }
    }

    run_methods!();

    /// Sets the strategy's input, which is otherwise `null`.
    pub fn input(mut self, input: Value) -> Self {
        self.input = input;
        self
    }

    /// Sets the guest's command-line arguments.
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

    /// Records which mission or scenario the run works for.
    pub(crate) fn child_of(mut self, parent: Parent) -> Self {
        self.parent = Some(parent);
        self
    }

    /// Makes the run the next cell of a REPL.
    pub(super) fn in_repl(mut self, repl: Repl) -> Self {
        self.repl = Some(repl);
        self
    }

    /// What is made up for the run.
    pub(crate) fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// Injects a fault into the calls that it selects. The guest cannot tell it from a real one.
    pub fn inject(mut self, fault: Fault) -> Self {
        self.simulation.faults.push(fault);
        self
    }

    /// As awaiting the run, and also gives the effects of one on a virtual clock.
    pub(crate) async fn simulate(mut self) -> Result<(Report, Effects)> {
        // A busy machine must not stop a run on a virtual clock, so its real deadline is generous.
        let backstop = self.setup.policy.limits.timeout.max(Limits::default().timeout);
        let caveat = self.simulation.prepare(&mut self.setup);
        let mut turn = match &self.repl {
            Some(repl) => Some(Box::pin(repl.next_turn(&self.setup)).await?),
            None => None,
        };
        let mut start = self.start()?;
        if let Some(turn) = &mut turn {
            self.strategy = turn.place(&mut start, self.strategy)?;
        }
        let start = Arc::new(start);
        let span = span("run", &start);
        let Self { runtime, strategy, setup, mut simulation, input, .. } = self;
        // The run has it as text, which can be many times smaller.
        drop(input);
        setup.tools.validate(&setup.policy)?;
        let files = match simulation.recorded_files(&setup, &runtime, &start)? {
            Some(recorded) => recorded,
            None => {
                setup.create_writable_dirs(&start);
                setup.open_files(&runtime, &start)?
            }
        };
        let record = Record::New(runtime.store().filter(|_| !simulation.in_memory));
        let assembled = runtime.assemble(&strategy, Arc::clone(&start), setup, files, record);
        let mut execution = assembled.instrument(span.clone()).await?;

        let host = execution.host();
        if let Some(turn) = &mut turn {
            turn.begin(&host.start)?;
        }
        if host.tape.clock.is_virtual() {
            host.tape.clock.restart(backstop, Duration::ZERO);
        }
        host.gate.injector = simulation.take_injector(&start);
        host.notes.warnings.extend(caveat);
        let stop = execution.run(start.entry()).instrument(span.clone()).await;
        let effects = simulation.finish(execution.host());
        let ending = execution.close(stop);
        trace_ending(&span, &ending);

        let tape = &mut execution.host().tape;
        let sink = tape.take_sink().expect("a new run is live from its start");
        let mut journal = Journal::written(start, sink, &strategy.module);
        let tally = std::mem::take(&mut tape.tally);
        if let Some(turn) = turn {
            turn.finish(execution, &mut journal, &ending);
        }
        Ok((Report::new(journal, tally, ending), effects))
    }

    fn execute(self) -> impl Future<Output = Result<Report>> {
        self.simulate().map_ok(|(report, _)| report)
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
        let may_write = !self.dry_run && policy.mode != Mode::Plan;
        let mount = |grant: &Grant| Mount {
            guest: grant.guest.clone(),
            writable: grant.writable && may_write,
        };
        // A reader of format 1 would resume it without its mission, or without its restrictions.
        let recorded = PolicyRecord::of(policy);
        let is_of_mission = matches!(self.parent, Some(Parent::Mission { .. }));
        let mut start = Start {
            format: if is_of_mission || recorded.restricts() {
                2
            } else {
                self.strategy.program.format()
            },
            run_id: random::timed_id(started, bits >> 58).into(),
            parent: self.parent.clone(),
            started,
            program: Arc::clone(&self.strategy.program),
            input: json::raw(&self.input),
            args: self.args.clone(),
            env: policy.variables().clone(),
            seed: self.seed.unwrap_or(bits as u64 & ((1 << 53) - 1)),
            dirs: policy.grants().iter().map(mount).collect(),
            limits: policy.limits,
            policy: Some(json::raw(&recorded)),
            dry_run: self.dry_run,
            faults: Vec::new(),
            virtual_clock: None,
            shortened_from: None,
            cell: None,
        };
        self.simulation.describe(&mut start);
        Ok(start)
    }
}

awaitable!(Run);
