//! One run's way through a recording.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::{Recorded, Repeat, Reply, Request};
use crate::base::sync::lock;
use crate::tools::{Answer, ToolError};

/// One run's place in a recording.
#[derive(Debug)]
pub(crate) struct Playback {
    recorded: Recorded,
    state: Mutex<PlaybackState>,
}

#[derive(Debug, Default)]
struct PlaybackState {
    /// How far each request has got through its answers.
    served: HashMap<usize, usize>,
    /// The latest call, and the exchange that answered it.
    latest: Option<(u64, Option<usize>)>,
    /// The first call that had no answer.
    missed: Option<String>,
}

impl Playback {
    pub fn new(recorded: &Recorded) -> Self {
        Self { recorded: recorded.clone(), state: Mutex::default() }
    }

    /// Answers call `seq`. If that is delivered twice, it is answered the same twice.
    pub fn answer(&self, seq: u64, mut request: Request) -> Answer {
        let (recording, mut state) = (&self.recorded.recording, self.state());
        let exchange = match state.latest {
            Some((latest, exchange)) if latest == seq => exchange,
            _ => self.advance(&mut state, &mut request),
        };
        state.latest = Some((seq, exchange));
        match exchange.map(|exchange| &recording.calls[exchange].reply) {
            Some(Reply::Ok(value)) => Ok(value.clone()),
            Some(Reply::Error(error)) => Err(error.clone()),
            None => {
                let message = recording.miss(&request.0, &request.2);
                state.missed.get_or_insert_with(|| message.clone());
                Err(ToolError::failed(message))
            }
        }
    }

    /// How long the recorded tool took, if it has just answered call `seq`.
    pub fn latency_of(&self, seq: u64) -> Option<Duration> {
        let (_, exchange) = self.state().latest.filter(|&(latest, _)| latest == seq)?;
        let calls = &self.recorded.recording.calls;
        Some(Duration::from_micros(exchange.map_or(0, |exchange| calls[exchange].latency_us)))
    }

    /// Notes that a run waited out a call which the recorded run had cancelled, and so has no answer.
    pub fn miss_cancelled(&self, tool: &str) -> ToolError {
        let message =
            format!("the record has no answer from `{tool}`: its run cancelled that call");
        self.state().missed.get_or_insert_with(|| message.clone());
        ToolError::failed(message)
    }

    /// The first call that the record could not answer, in words.
    pub fn missed(&self) -> Option<String> {
        self.state().missed.clone()
    }

    fn advance(&self, state: &mut PlaybackState, request: &mut Request) -> Option<usize> {
        let Recorded { recording, for_trials } = &self.recorded;
        let index = recording.index();
        let served = |number: usize| state.served.get(&number).copied().unwrap_or_default();
        let number = index.exact.get(request).copied().or_else(|| {
            for_trials.then(|| recording.take_key(&request.0, &mut request.2))??;
            let alike = index.keyless.get(request)?;
            alike.iter().find(|&&number| served(number) == 0).or(alike.last()).copied()
        })?;
        let (repeats, so_far) = (&index.requests[number], served(number));
        let is_due = |next: &Repeat| {
            !for_trials || next.follows.is_none_or(|(write, times)| served(write) >= times)
        };
        let so_far = so_far + usize::from(so_far == 0 || repeats.get(so_far).is_some_and(is_due));
        state.served.insert(number, so_far);
        Some(repeats[so_far - 1].exchange)
    }

    fn state(&self) -> MutexGuard<'_, PlaybackState> {
        lock(&self.state)
    }
}
