//! Driving one guest to its end: under its deadline, until cancelled, and on record to the last.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use tokio::time::Sleep;
use tracing::Span;
use tracing::field::Empty;

use crate::base::outcome::Stop;
use crate::host::Host;
use crate::journal::{Clock, Ending, Entry, Start};
use crate::sandbox::Instance;
use crate::{Cancel, Outcome, Usage};

/// A guest and its host. Dropped while its journal is open, it records the run as cancelled.
pub(super) enum Execution {
    Instantiated(Instance),
    /// The run was stopped while it was being compiled, or its module cannot start.
    Stopped(Box<Host>, Option<Stop>),
}

impl Execution {
    pub fn host(&mut self) -> &mut Host {
        match self {
            Self::Instantiated(instance) => instance.host(),
            Self::Stopped(host, _) => host,
        }
    }

    /// Runs the guest's export `entry` until something stops it.
    pub async fn run(&mut self, entry: &str) -> Stop {
        let host = self.host();
        let (clock, cancel) = (Arc::clone(&host.tape.clock), host.gate.cancel.clone());
        match self {
            Self::Instantiated(instance) => supervise(pin!(instance.run(entry)), &clock, &cancel)
                .await
                .unwrap_or_else(|stop| stop),
            Self::Stopped(_, stop) => stop.take().unwrap_or_else(Stop::cancelled),
        }
    }

    /// Readies a guest that has returned for another cell, with another host.
    pub fn replace_host(&mut self, mut host: Host) {
        let earlier = self.host();
        earlier.gate.cancel.cancel();
        host.inherit(earlier);
        *earlier = host;
        if let Self::Instantiated(instance) = self {
            instance.arm();
        }
    }

    pub fn usage(&self) -> Usage {
        match self {
            Self::Instantiated(instance) => instance.usage(),
            Self::Stopped(..) => Usage::default(),
        }
    }

    /// Sums the run up, and if it is live, writes that as the journal's last line.
    pub fn close(&mut self, stop: Stop) -> Ending {
        let usage = self.usage();
        let has_returned = matches!(self, Self::Instantiated(instance) if instance.has_returned());
        let host = self.host();
        for warning in host.gate.tools.warnings(&host.gate.policy) {
            host.notes.warn(warning);
        }
        let mut ending = host.ending(stop, usage);
        host.end_cell(&mut ending, has_returned);
        let entry = Entry::End(Box::new(ending));
        let recorded =
            if host.tape.is_live() { host.tape.record_regardless(&entry) } else { Ok(()) };
        let Entry::End(mut ending) = entry else { unreachable!("it was made just above") };
        if let Err(Stop::Halt(outcome, error)) = recorded
            && ending.outcome != Outcome::HostError
        {
            (ending.outcome, ending.error, ending.kept) = (outcome, Some(*error), false);
        }
        *ending
    }
}

impl Drop for Execution {
    fn drop(&mut self) {
        // Whoever closes a live run also takes its journal, after which it is no longer live.
        if self.host().tape.is_live() {
            self.close(Stop::cancelled());
        }
        self.host().gate.cancel.cancel();
    }
}

/// Polls `work` until it is done, the clock runs out, or the token fires.
///
/// The clock is read on every poll and not left to a timer, as a guest that is always ready to run
/// again keeps tokio from looking at its timers for many turns.
pub(super) async fn supervise<T>(
    mut work: Pin<&mut impl Future<Output = T>>,
    clock: &Clock,
    cancel: &Cancel,
) -> Result<T, Stop> {
    let mut cancelled = pin!(cancel.cancelled());
    let mut timer: Option<Pin<Box<Sleep>>> = None;
    poll_fn(|context| {
        if cancel.is_cancelled() {
            return Poll::Ready(Err(Stop::cancelled()));
        }
        clock.check(Instant::now())?;
        if let Poll::Ready(done) = work.as_mut().poll(context) {
            return Poll::Ready(Ok(done));
        }
        let mut due = cancelled.as_mut().poll(context).is_ready();
        if let Some(deadline) = clock.deadline().map(tokio::time::Instant::from_std) {
            let timer = timer.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(deadline)));
            if timer.deadline() != deadline {
                timer.as_mut().reset(deadline);
            }
            due |= timer.as_mut().poll(context).is_ready();
        }
        if due {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await
}

/// The span of a run, a resume or a replay.
pub(super) fn span(action: &str, start: &Start) -> Span {
    tracing::info_span!(
        "run",
        otel.name = %format_args!("{action} {}", start.program.name),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = start.program.name,
        strategy.run.id = &*start.run_id,
        strategy.outcome = Empty,
        strategy.fuel = Empty,
        "error.type" = Empty,
    )
}

pub(super) fn trace_ending(span: &Span, ending: &Ending) {
    span.record("strategy.outcome", ending.outcome.as_str());
    span.record("strategy.fuel", i64::try_from(ending.usage.fuel).unwrap_or(i64::MAX));
    if !matches!(ending.outcome, Outcome::Ok | Outcome::Suspended) {
        span.record("otel.status_code", "ERROR").record("error.type", ending.outcome.as_str());
    }
}
