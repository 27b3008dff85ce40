//! Putting an execution together. A new run, a resume, a replay and a check all start here.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::OptionFuture;

use super::execution::{Execution, supervise};
use super::setup::Setup;
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::units::show_duration;
use crate::host::{Host, RunFiles};
use crate::journal::progress::Watcher;
use crate::journal::{AtEnd, Clock, Sink, Start, Tape};
use crate::sandbox::{Instance, InstanceSlot};
use crate::{Cancel, Journal, Limits, Outcome, Result, Runtime, Store, Strategy};

/// Where an execution's tape comes from.
pub(super) enum Record<'a> {
    /// It writes a new journal: to this store, or else in memory.
    New(Option<&'a Store>),
    /// It follows this journal first.
    Follow(&'a Journal, AtEnd),
}

/// What an execution runs on.
pub(super) enum Guest {
    New(InstanceSlot),
    /// That of the REPL's cell before.
    Earlier(Execution),
    /// It was stopped while it was being made, or cannot start.
    Stopped(Stop),
}

impl Runtime {
    /// Compiles the strategy, then opens the tape, so that what cannot compile leaves no journal.
    pub(super) async fn assemble(
        &self,
        strategy: &Strategy,
        start: Arc<Start>,
        setup: Setup,
        files: RunFiles,
        record: Record<'_>,
    ) -> Result<Execution> {
        // On a first run the store syncs the interpreter to disk while its code is loaded.
        let store = match record {
            Record::New(store) if strategy.executable().interprets.is_some() => store,
            _ => None,
        };
        let keeping = store.map(|store| store.start_keeping(&strategy.module));
        let guest = match &start.cell {
            Some(cell) => Box::pin(self.guest_of_cell(cell, strategy, &setup, &record)).await?,
            None => self.new_guest(strategy, &setup).await?,
        };
        OptionFuture::from(keeping).await;
        self.assemble_on(guest, strategy, start, setup, files, record).await
    }

    pub(super) async fn new_guest(&self, strategy: &Strategy, setup: &Setup) -> Result<Guest> {
        let Setup { policy, cancel, watcher, .. } = setup;
        let slot = self.slot(strategy, &policy.limits, cancel, watcher.as_ref()).await?;
        Ok(slot.map_or_else(Guest::Stopped, Guest::New))
    }

    pub(super) async fn assemble_on(
        &self,
        mut guest: Guest,
        strategy: &Strategy,
        mut start: Arc<Start>,
        setup: Setup,
        files: RunFiles,
        record: Record<'_>,
    ) -> Result<Execution> {
        let limits = setup.policy.limits;
        match &mut guest {
            Guest::New(slot) if slot.starts_calls && matches!(record, Record::New(_)) => {
                Start::allow_started_calls(&mut start);
            }
            Guest::Earlier(earlier) => earlier.host().refuse_other_grants(&start)?,
            _ => {}
        }
        let mut tape = match record {
            Record::New(Some(store)) => Tape::begin(
                Sink::Disk(store.create(&start.run_id, &strategy.module).await?),
                &start,
            )?,
            Record::New(None) => Tape::begin(Sink::Memory(Vec::with_capacity(2048)), &start)?,
            Record::Follow(journal, at_end) => Tape::follow(journal.reader()?, at_end, limits)?,
        };
        tape.tally.listener = setup.listener.clone();
        let gate = setup.into_gate(self, &start);
        let host = Host::new(start, tape, gate, files);
        Ok(match guest {
            Guest::New(slot) => Execution::Instantiated(Instance::new(slot, host)),
            Guest::Earlier(mut execution) => {
                execution.replace_host(host);
                execution
            }
            Guest::Stopped(stop) => Execution::Stopped(Box::new(host), Some(stop)),
        })
    }

    /// Compiles the strategy if need be, within `compile_timeout`, and sees that it can start.
    async fn slot(
        &self,
        strategy: &Strategy,
        limits: &Limits,
        cancel: &Cancel,
        watcher: Option<&Watcher>,
    ) -> Result<Result<InstanceSlot, Stop>> {
        let clock = Clock::new(limits.compile_timeout);
        let slot = pin!(self.0.sandbox.slot(strategy.executable(), watcher));
        match supervise(slot, &clock, cancel).await {
            Ok(Ok(slot)) => Ok(slot.admit(limits.memory).map(|()| slot)),
            Ok(Err(error)) => Err(strategy.blame(error)),
            Err(Stop::Halt(Outcome::Timeout, _)) => {
                let limit = show_duration(limits.compile_timeout.ceiling().unwrap_or_default());
                let message = format!("compiling took longer than {limit}");
                let help =
                    format!("build a smaller module, or {}", Remedy::Raise("compile_timeout"));
                Ok(Err(Stop::limit(Outcome::Timeout, message, help)))
            }
            Err(stop) => Ok(Err(stop)),
        }
    }
}
