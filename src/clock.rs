//! One run's time: how far along it is, and when it must stop.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::outcome::Stop;
use crate::policy::units::show_duration;
use crate::{Limit, Outcome};

/// Shared by the host, which pauses and restarts it, and the driver, which holds the guest to it.
#[derive(Debug)]
pub(crate) struct Clock(Mutex<State>);

#[derive(Debug)]
struct State {
    origin: Instant,
    /// The run's time at `origin`: that of the segments before a resume.
    before: Duration,
    timeout: Limit<Duration>,
    paused_at: Option<Instant>,
    paused_for: Duration,
}

/// Keeps the deadline's clock stopped until it is dropped.
pub(crate) struct Pause<'a>(&'a Clock);

impl State {
    fn new(timeout: Limit<Duration>, before: Duration) -> Self {
        let origin = Instant::now();
        Self { origin, before, timeout, paused_at: None, paused_for: Duration::ZERO }
    }
}

impl Clock {
    pub(crate) fn new(timeout: Limit<Duration>) -> Self {
        Self(Mutex::new(State::new(timeout, Duration::ZERO)))
    }

    /// Starts the timeout afresh, with the run's time carrying on from `before`.
    pub(crate) fn restart(&self, timeout: Limit<Duration>, before: Duration) {
        *self.state() = State::new(timeout, before);
    }

    /// The run's time, which never goes back, not even across a resume.
    pub(crate) fn elapsed(&self) -> Duration {
        let state = self.state();
        state.before.saturating_add(state.origin.elapsed())
    }

    /// How much of the timeout is spent.
    pub(crate) fn used(&self) -> Duration {
        let state = self.state();
        let until = state.paused_at.unwrap_or_else(Instant::now);
        (until - state.origin).saturating_sub(state.paused_for)
    }

    /// When the run must stop, unless the timeout is lifted or the clock is paused.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        let state = self.state();
        let timeout = state.timeout.ceiling().filter(|_| state.paused_at.is_none())?;
        state.origin.checked_add(timeout.saturating_add(state.paused_for))
    }

    /// Stops the run if its deadline has come by `now`.
    pub(crate) fn check(&self, now: Instant) -> Result<(), Stop> {
        if self.deadline().is_none_or(|deadline| now < deadline) {
            return Ok(());
        }
        let timeout = show_duration(self.state().timeout.ceiling().unwrap_or_default());
        let help = "look for a loop, a sleep or a tool that never ends, or raise --timeout";
        Err(Stop::limit(Outcome::Timeout, format!("still running after {timeout}"), help))
    }

    pub(crate) fn pause(&self) -> Pause<'_> {
        self.state().paused_at = Some(Instant::now());
        Pause(self)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        if let Some(since) = state.paused_at.take() {
            state.paused_for += since.elapsed();
        }
    }
}
