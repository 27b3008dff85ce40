//! Pausing a run that holds a short turn which another request is waiting for.
//!
//! The run is cancelled while no write is out, and later resumed from its journal, so it loses and
//! repeats no effect, and holds no memory meanwhile.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::lock;
use super::request::Request;
use crate::journal::{Entry, Listener};
use crate::{Cancel, Effect, Outcome, Report, Result};

/// How long a run is sure of a short turn.
const SLICE: Duration = Duration::from_secs(1);
/// How often it then looks whether the turn is wanted.
const TICK: Duration = Duration::from_millis(20);
/// Stands for a change to a file, which has no `seq`. Calls are numbered from 1.
const FILE_CHANGE: u64 = 0;

pub(super) struct Pauser {
    /// The run's token, which also fires with the request's.
    pub cancel: Cancel,
    writes_out: Arc<Mutex<BTreeSet<u64>>>,
}

impl Pauser {
    pub fn new(request: &Request) -> Self {
        Self { cancel: request.cancel.child(), writes_out: Arc::default() }
    }

    /// What the run must show its lines to.
    pub fn listener(&self) -> Listener {
        let writes_out = Arc::clone(&self.writes_out);
        Arc::new(move |entry| match entry {
            Entry::Call(call) if call.effect == Effect::Write => {
                lock(&writes_out).insert(call.seq);
            }
            Entry::FileIntent(_) => _ = lock(&writes_out).insert(FILE_CHANGE),
            Entry::FileResult(_) => _ = lock(&writes_out).remove(&FILE_CHANGE),
            Entry::Result(result) => _ = lock(&writes_out).remove(&result.seq),
            Entry::CallCancel(cancel) => _ = lock(&writes_out).remove(&cancel.seq),
            _ => {}
        })
    }

    /// Awaits the run, and says whether it was paused.
    pub async fn run(
        &self,
        request: &Request,
        run: impl IntoFuture<Output = Result<Report>>,
    ) -> Result<(Report, bool)> {
        let mut run = pin!(run.into_future());
        // Both are polled by one task, so no write can start between the look and the cancellation.
        tokio::select! {
            report = &mut run => return Ok((report?, false)),
            () = self.until_wanted(request), if request.has_short_turn => self.cancel.cancel(),
        }
        let report = run.await?;
        let is_paused = report.outcome == Outcome::Cancelled && !request.cancel.is_cancelled();
        Ok((report, is_paused))
    }

    async fn until_wanted(&self, request: &Request) {
        tokio::time::sleep(SLICE).await;
        while !(request.server.capacity.is_short_turn_wanted() && lock(&self.writes_out).is_empty())
        {
            tokio::time::sleep(TICK).await;
        }
    }
}
