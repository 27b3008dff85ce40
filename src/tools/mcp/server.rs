//! One configured server: started when first needed, shared by all runs, and restarted after a crash.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::config::ServerSettings;
use super::connection::{self, Connection};
use super::program::Program;
use super::reply;
use crate::base::sync::lock;
use crate::tools::{Source, SourceProblems, ToolError, ToolMap};

/// How long a failed start stands, so that a guest's retry loop cannot spawn without pause.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// How an attempt to connect stands.
#[derive(Clone)]
pub(super) enum ConnectAttempt {
    Pending,
    Open(Arc<Connection>),
    Failed { error: ToolError, at: Instant },
}

pub(super) struct Server {
    pub(super) settings: Arc<ServerSettings>,
    /// For its tools to call back with, since it owns them.
    this: Weak<Self>,
    state: Mutex<Attempts>,
    problems: Mutex<SourceProblems>,
}

#[derive(Default)]
struct Attempts {
    latest: Option<watch::Receiver<ConnectAttempt>>,
    /// A task for each connection, so that a start goes on when the call that caused it gives up.
    tasks: JoinSet<()>,
    closing: CancellationToken,
}

impl Server {
    pub(super) fn new(settings: ServerSettings) -> Arc<Self> {
        let settings = Arc::new(settings);
        Arc::new_cyclic(|this| Self {
            settings,
            this: this.clone(),
            state: Mutex::default(),
            problems: Mutex::default(),
        })
    }

    pub(super) async fn connection(&self) -> Result<Arc<Connection>, ToolError> {
        if let Some(connection) = self.open().filter(|connection| connection.is_usable()) {
            return Ok(connection);
        }
        let mut attempt = self.attempt();
        let settled = attempt.wait_for(|attempt| !matches!(attempt, ConnectAttempt::Pending)).await;
        match settled.as_deref() {
            Ok(ConnectAttempt::Open(connection)) => Ok(Arc::clone(connection)),
            Ok(ConnectAttempt::Failed { error, .. }) => Err(error.clone().retry_after(RETRY_AFTER)),
            _ => Err(reply::unavailable(&self.settings, "was closed while it started")),
        }
    }

    /// `cause` completes "the server …".
    pub(super) fn note_failure(&self, cause: &str) {
        let mut problems = lock(&self.problems);
        problems.failures += 1;
        problems.last_failure = Some(reply::unavailable(&self.settings, cause).message);
    }

    /// The latest connection, if the latest attempt gave one.
    fn open(&self) -> Option<Arc<Connection>> {
        match &*self.state().latest.as_ref()?.borrow() {
            ConnectAttempt::Open(connection) => Some(Arc::clone(connection)),
            ConnectAttempt::Pending | ConnectAttempt::Failed { .. } => None,
        }
    }

    /// The latest attempt to connect, or a new one if that is over.
    fn attempt(&self) -> watch::Receiver<ConnectAttempt> {
        let mut state = self.state();
        if let Some(latest) = state.latest.as_ref().filter(|latest| is_current(latest)) {
            return latest.clone();
        }
        while state.tasks.try_join_next().is_some() {}
        let (report, attempt) = watch::channel(ConnectAttempt::Pending);
        let (settings, release) = (Arc::clone(&self.settings), state.closing.child_token());
        state.tasks.spawn(connection::maintain(settings, self.this.clone(), report, release));
        state.latest.insert(attempt).clone()
    }

    fn state(&self) -> MutexGuard<'_, Attempts> {
        lock(&self.state)
    }
}

fn is_current(attempt: &watch::Receiver<ConnectAttempt>) -> bool {
    match &*attempt.borrow() {
        // The task is gone if the tokio runtime that it ran on is.
        ConnectAttempt::Pending => attempt.has_changed().is_ok(),
        ConnectAttempt::Open(connection) => connection.is_usable(),
        ConnectAttempt::Failed { at, .. } => at.elapsed() < RETRY_AFTER,
    }
}

impl Source for Server {
    fn tools(&self) -> BoxFuture<'_, Result<Arc<ToolMap>, ToolError>> {
        async { Ok(self.connection().await?.tools().await) }.boxed()
    }

    fn known_tools(&self) -> Option<Arc<ToolMap>> {
        self.open()?.known_tools()
    }

    fn problems(&self) -> SourceProblems {
        let is_stalled = self.open().is_some_and(|connection| connection.is_stalled());
        SourceProblems { is_stalled, ..lock(&self.problems).clone() }
    }

    fn programs(&self) -> Vec<PathBuf> {
        self.settings.program().map(Program::files).unwrap_or_default()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        async {
            let Attempts { mut tasks, closing, .. } = std::mem::take(&mut *self.state());
            closing.cancel();
            while tasks.join_next().await.is_some() {}
        }
        .boxed()
    }
}
