//! One configured server: started when first needed, shared by all runs, and restarted after a crash.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::config::{Endpoint, ServerSettings};
use super::connection::{self, Connection};
use super::failure::SendFailure;
use super::oauth::{Login, Tokens};
use super::program::Program;
use super::reply;
use crate::base::sync::lock;
use crate::tools::{Source, SourceProblems, ToolError, ToolMap};

/// How long a failed start stands, so that a guest's retry loop cannot spawn without pause.
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// It stands for as long as the server asks, up to this.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// How an attempt to connect stands.
#[derive(Clone)]
pub(super) enum ConnectAttempt {
    Pending,
    Open(Arc<Connection>),
    Failed { error: ToolError, at: Instant },
}

pub(super) struct Server {
    pub(super) settings: Arc<ServerSettings>,
    /// They outlast a connection.
    pub(super) tokens: Option<Arc<Tokens>>,
    may_ask: AtomicBool,
    /// For its tools to call back with, since it owns them.
    pub(super) this: Weak<Self>,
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
        let account = match &settings.endpoint {
            Ok(Endpoint::Remote(remote)) => remote.account(&settings.name),
            _ => None,
        };
        let tokens = account.map(|it| Arc::new(Tokens::new(it, Arc::clone(&settings.secrets))));
        Arc::new_cyclic(|this| Self {
            settings,
            tokens,
            may_ask: false.into(),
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
            Ok(ConnectAttempt::Failed { error, at }) => {
                let left =
                    wait_after(error).saturating_sub(Duration::from_secs(at.elapsed().as_secs()));
                Err(error.clone().retry_after(left.max(RETRY_AFTER)))
            }
            _ => Err(reply::unavailable(&self.settings, "was closed while it started")),
        }
    }

    /// What it says of how to get a token, if it is remote and refuses a request that has none.
    pub(super) async fn challenge(&self) -> Result<Option<String>, ToolError> {
        let Ok(Endpoint::Remote(remote)) = &self.settings.endpoint else { return Ok(None) };
        let patience = self.settings.startup_timeout;
        let silent = |_| Err(SendFailure::unsent(format!("did not answer within {patience:?}")));
        let said = tokio::time::timeout(patience, remote.challenge()).await.unwrap_or_else(silent);
        said.map_err(|failure| failure.to_error(&self.settings))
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
        let questions = self.may_ask.load(Ordering::Relaxed).then(Default::default);
        let client = Client { questions, tokens: self.tokens.clone(), ..Client::default() };
        state.tasks.spawn(connection::maintain(
            settings,
            self.this.clone(),
            client,
            report,
            release,
        ));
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
        ConnectAttempt::Failed { error, at } => at.elapsed() < wait_after(error).min(LONGEST_WAIT),
    }
}

fn wait_after(failed_start: &ToolError) -> Duration {
    RETRY_AFTER.max(Duration::from_millis(failed_start.retry_after_ms.unwrap_or(0)))
}

impl Source for Server {
    fn tools(&self) -> BoxFuture<'_, Result<Arc<ToolMap>, ToolError>> {
        async { Ok(self.connection().await?.tools().await) }.boxed()
    }

    fn fresh_tools(&self) -> BoxFuture<'_, Result<Arc<ToolMap>, ToolError>> {
        async { Ok(self.connection().await?.fresh_tools().await) }.boxed()
    }

    fn allow_questions(&self) {
        self.may_ask.store(true, Ordering::Relaxed);
    }

    fn login(&self) -> crate::Result<Option<Login>> {
        if let Err(cause) = &self.settings.endpoint {
            return Err(crate::Error::invalid(reply::unavailable(&self.settings, cause).message));
        }
        Ok(self.this.upgrade().and_then(Login::of_server))
    }

    fn known_tools(&self) -> Option<Arc<ToolMap>> {
        self.open()?.known_tools()
    }

    fn takes_away(&self, tool: &str) -> bool {
        !self.settings.filter.allows(tool)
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
