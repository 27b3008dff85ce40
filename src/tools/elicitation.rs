//! A question that a server puts to the user in the middle of a call, and who answers it.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::base::sync::lock;
use crate::journal::{Clock, Decider, Elicited};

/// A server's question to the user. All but `server` and `tool` is the server's own text, so it is
/// untrusted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Elicitation {
    /// The name of the server that asks.
    pub server: String,
    /// The tool whose call it is about, unless that could be any of several.
    pub tool: Option<String>,
    /// What the user is to be shown.
    pub message: String,
    /// The JSON Schema of a form to fill in: an object of strings, numbers, booleans and choices.
    pub schema: Option<Value>,
    /// In place of a form, a web page for the user to visit.
    pub url: Option<String>,
}

/// What the user makes of an [`Elicitation`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ElicitationAnswer {
    /// The form's fields as an object, or null for a page. A field that is left out gets its default.
    Accept(Value),
    /// The user says no.
    Decline,
    /// The user makes no choice.
    Cancel,
}

type Callback = dyn Fn(Elicitation) -> BoxFuture<'static, ElicitationAnswer> + Send + Sync;

/// Whoever answers servers' questions.
pub(crate) struct Respondent {
    pub callback: Box<Callback>,
    /// Who that is, if it is not this process's user.
    pub decider: Option<Decider>,
}

/// The questions of one run.
pub(crate) struct RunElicitations {
    respondent: Arc<Respondent>,
    clock: Arc<Clock>,
    /// Those that are over, and not yet in the journal.
    unrecorded: Mutex<Vec<Answered>>,
    /// The time spent on questions that are over, how many are open, and since when any has been.
    waiting: Mutex<(Duration, usize, Instant)>,
}

/// A question that is over, as the journal is to have it.
pub(crate) struct Answered {
    /// The calls that it may be about.
    pub calls: Vec<u64>,
    pub elicited: Elicited,
    pub at: Timestamp,
    pub by: Decider,
}

impl RunElicitations {
    pub fn new(respondent: Arc<Respondent>, clock: Arc<Clock>) -> Self {
        let waiting = Mutex::new((Duration::ZERO, 0, Instant::now()));
        Self { respondent, clock, unrecorded: Mutex::default(), waiting }
    }

    /// Asks, with the run's clock stopped. `settle` turns the answer into what the server is sent,
    /// and what is recorded of that. A question that is dropped is recorded as unanswered.
    pub async fn ask<T>(
        &self,
        calls: Vec<u64>,
        question: Elicitation,
        settle: impl FnOnce(ElicitationAnswer, &mut Elicited) -> T,
    ) -> T {
        let Elicitation { server, message, schema, url, .. } = question.clone();
        let action = "unanswered".into();
        let elicited = Elicited { server, message, schema, url, action, content: None };
        let mut open = OpenQuestion::new(self, calls, elicited);
        let _paused = self.clock.pause();
        let answer = AssertUnwindSafe(async { (self.respondent.callback)(question).await });
        settle(answer.catch_unwind().await.unwrap_or(ElicitationAnswer::Cancel), &mut open.elicited)
    }

    pub fn take_unrecorded(&self) -> Vec<Answered> {
        std::mem::take(&mut lock(&self.unrecorded))
    }

    fn waited(&self) -> Duration {
        let (earlier, open, since) = *lock(&self.waiting);
        if open == 0 { earlier } else { earlier + since.elapsed() }
    }
}

/// Awaits `work` for at most `limit`, not counting the time in which one of the run's questions is open.
pub(crate) async fn within<T>(
    limit: Duration,
    questions: Option<Arc<RunElicitations>>,
    work: impl Future<Output = T>,
) -> Option<T> {
    let waited = || questions.as_ref().map(|questions| questions.waited()).unwrap_or_default();
    let (mut work, mut left, mut counted) = (std::pin::pin!(work), limit, waited());
    loop {
        if let Ok(done) = tokio::time::timeout(left, &mut work).await {
            return Some(done);
        }
        left = waited().saturating_sub(counted);
        if left.is_zero() {
            return None;
        }
        counted += left;
    }
}

impl fmt::Debug for RunElicitations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunElicitations").finish_non_exhaustive()
    }
}

struct OpenQuestion<'a> {
    run: &'a RunElicitations,
    calls: Vec<u64>,
    elicited: Elicited,
}

impl<'a> OpenQuestion<'a> {
    fn new(run: &'a RunElicitations, calls: Vec<u64>, elicited: Elicited) -> Self {
        let (_, open, since) = &mut *lock(&run.waiting);
        if *open == 0 {
            *since = Instant::now();
        }
        *open += 1;
        Self { run, calls, elicited }
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        let (earlier, open, since) = &mut *lock(&self.run.waiting);
        *open -= 1;
        if *open == 0 {
            *earlier += since.elapsed();
        }
        lock(&self.run.unrecorded).push(Answered {
            calls: std::mem::take(&mut self.calls),
            elicited: std::mem::take(&mut self.elicited),
            at: Timestamp::now(),
            by: self.run.respondent.decider.clone().unwrap_or_else(Decider::approver),
        });
    }
}
