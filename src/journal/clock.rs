//! One run's time: how far along it is, and when it must stop.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::sync::lock;
use crate::base::units::show_duration;
use crate::{Limit, Limits, Outcome};

/// Shared by the host, which pauses and restarts it, and the driver, which holds the guest to it.
#[derive(Debug)]
pub(crate) struct Clock {
    real: Mutex<State>,
    /// If there is one, it is the run's time, and the real deadline only backs it up.
    virtual_time: Option<Virtual>,
}

/// Time that passes only as the guest waits or burns fuel, at a unit a nanosecond.
#[derive(Debug)]
struct Virtual {
    waited_ns: AtomicU64,
    fuel: AtomicU64,
    timeout: Limit<Duration>,
}

impl Virtual {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.waited_ns.load(Relaxed).saturating_add(self.fuel.load(Relaxed)))
    }
}

#[derive(Debug)]
struct State {
    origin: Instant,
    /// The run's time at `origin`: that of the segments before a resume.
    before: Duration,
    timeout: Limit<Duration>,
    paused_at: Option<Instant>,
    paused_for: Duration,
    /// A server's question can be open while an approval is.
    pauses: usize,
}

/// Keeps the deadline's clock stopped until it is dropped.
pub(crate) struct Pause<'a>(&'a Clock);

impl State {
    fn new(timeout: Limit<Duration>, before: Duration) -> Self {
        let origin = Instant::now();
        Self { origin, before, timeout, paused_at: None, paused_for: Duration::ZERO, pauses: 0 }
    }
}

impl Clock {
    pub(crate) fn new(timeout: Limit<Duration>) -> Self {
        Self { real: Mutex::new(State::new(timeout, Duration::ZERO)), virtual_time: None }
    }

    /// A clock on which waiting costs no real time, yet counts against `timeout`.
    pub(crate) fn new_virtual(timeout: Limit<Duration>) -> Self {
        let time = Virtual { waited_ns: 0.into(), fuel: 0.into(), timeout };
        Self { virtual_time: Some(time), ..Self::new(Limits::default().timeout) }
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.virtual_time.is_some()
    }

    /// Tells a virtual clock how much fuel the guest has burnt in all.
    pub(crate) fn set_fuel(&self, burnt: u64) {
        if let Some(time) = &self.virtual_time {
            time.fuel.store(burnt, Relaxed);
        }
    }

    /// Moves a virtual clock on to `moment`. If the deadline comes first, the run stops there.
    pub(crate) fn skip_to(&self, moment: Duration) -> Result<(), Stop> {
        let Some(time) = &self.virtual_time else { return Ok(()) };
        let passed = time.timeout.exceeded_by(moment.max(time.now()));
        let wait = passed.unwrap_or(moment).saturating_sub(time.now());
        let wait_ns = u64::try_from(wait.as_nanos()).unwrap_or(u64::MAX);
        time.waited_ns.store(time.waited_ns.load(Relaxed).saturating_add(wait_ns), Relaxed);
        passed.map_or(Ok(()), |timeout| Err(out_of_time(timeout)))
    }

    /// Stops the run if fuel has taken a virtual clock past its deadline.
    pub(crate) fn check_virtual(&self) -> Result<(), Stop> {
        self.skip_to(Duration::ZERO)
    }

    /// Starts the timeout afresh, with the run's time carrying on from `before`.
    pub(crate) fn restart(&self, timeout: Limit<Duration>, before: Duration) {
        *self.state() = State::new(timeout, before);
    }

    /// The run's time, which never goes back, not even across a resume.
    pub(crate) fn elapsed(&self) -> Duration {
        if let Some(time) = &self.virtual_time {
            return time.now();
        }
        let state = self.state();
        state.before.saturating_add(state.origin.elapsed())
    }

    /// How much of the timeout is spent.
    pub(crate) fn used(&self) -> Duration {
        if let Some(time) = &self.virtual_time {
            return time.now();
        }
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
        Err(out_of_time(self.state().timeout.ceiling().unwrap_or_default()))
    }

    pub(crate) fn pause(&self) -> Pause<'_> {
        let mut state = self.state();
        state.pauses += 1;
        state.paused_at.get_or_insert_with(Instant::now);
        Pause(self)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.real)
    }
}

fn out_of_time(timeout: Duration) -> Stop {
    let help = format!(
        "look for a loop, a sleep or a tool that never ends, or {}",
        Remedy::Raise("timeout")
    );
    Stop::limit(Outcome::Timeout, format!("still running after {}", show_duration(timeout)), help)
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.pauses = state.pauses.saturating_sub(1);
        if state.pauses == 0
            && let Some(since) = state.paused_at.take()
        {
            state.paused_for += since.elapsed();
        }
    }
}
