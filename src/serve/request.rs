//! One request of one caller: its jobs, its progress and its cancellation.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::service::RequestContext;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tracing::Instrument;

use super::Server;
use super::callers::{Caller, Kept};
use super::capacity::{Need, Turn};
use crate::{Cancel, Error, Result, Tools};

/// The least and the most time between two notifications. Clients that hear none give up.
const PACE: Duration = Duration::from_millis(100);
const HEARTBEAT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Request {
    pub server: Arc<Server>,
    pub caller: Arc<Caller>,
    pub context: Arc<RequestContext<RoleServer>>,
    /// Fires when the client cancels or leaves, and when the server halts.
    pub cancel: Cancel,
    /// Whether this is the request as a job has it, and that job holds a short turn.
    pub has_short_turn: bool,
    /// The server's tools, with their questions going to this client, if it can be asked.
    pub tools: Option<Tools>,
    /// The latest news, if the client asked for progress.
    news: Option<(ProgressToken, watch::Sender<String>)>,
}

impl Request {
    pub fn new(
        server: Arc<Server>,
        caller: Arc<Caller>,
        context: RequestContext<RoleServer>,
    ) -> Self {
        let news = context.meta.get_progress_token().map(|token| (token, watch::Sender::default()));
        let (cancel, context) = (server.halt.child(), Arc::new(context));
        Self { cancel, server, caller, context, has_short_turn: false, tools: None, news }
    }

    /// Awaits `work`, and meanwhile passes progress out and cancellation in.
    pub async fn relay_during<T>(&self, work: impl Future<Output = T>) -> T {
        let cancellation = async {
            self.context.ct.cancelled().await;
            self.cancel.cancel();
        };
        let forever = async {
            tokio::join!(self.relay_progress(), cancellation);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = forever => never,
            done = work => done,
        }
    }

    pub fn tell(&self, news: impl FnOnce() -> String) {
        if let Some((_, latest)) = &self.news {
            latest.send_replace(news());
        }
    }

    /// Waits for a turn, and does `work` on the guests' threads.
    pub async fn job<T, F>(&self, need: Need, work: impl FnOnce(Self) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let turn = self.turn(need).await?;
        let work = work(Self { has_short_turn: turn.is_short, ..self.clone() });
        let job = async move {
            let _turn = turn;
            work.await
        };
        self.server.guests.spawn(job.in_current_span()).await.map_err(lost)?
    }

    /// A job that only [`read`](Self::read)s.
    pub async fn blocking_job<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _turn = self.turn(Need::AnyTurn).await?;
        self.read(work).await
    }

    /// Reads one of the caller's results. It takes no turn, since the caller's missions may hold them
    /// all for an hour; if it must wait for a reader, that counts against the queue.
    pub async fn look_up<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = self.server.capacity.admit_reader(&self.server.readers).await?;
        self.read_as(reader, work).await
    }

    /// Reads files or parses much, on a thread of its own. Few do so at once: parsed JSON can be
    /// many times its size, and a tiny request can name a large result.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = Arc::clone(&self.server.readers).acquire_owned().await;
        self.read_as(reader.expect("the readers are never closed"), work).await
    }

    async fn read_as<T: Send + 'static>(
        &self,
        reader: OwnedSemaphorePermit,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let request = self.clone();
        let read = move || {
            let _reader = reader;
            work(&request)
        };
        self.server.guests.spawn_blocking(read).await.map_err(lost)?
    }

    pub async fn turn(&self, need: Need) -> Result<Turn> {
        tokio::select! {
            biased;
            turn = self.server.capacity.admit(&self.caller.turns, need) => turn,
            () = self.cancel.cancelled() => Err(Error::invalid("the request was cancelled")),
        }
    }

    /// A result that this caller may reach, and its owner.
    pub fn find(&self, wanted: &str) -> Result<(Arc<Caller>, Kept)> {
        let found = self.server.callers.find(&self.caller, wanted);
        let (Err(unknown), Some(suspended)) = (&found, &self.server.suspended) else {
            return found;
        };
        let kept = suspended.take_over(&self.caller, wanted)?.ok_or_else(|| unknown.clone())?;
        Ok((Arc::clone(&self.caller), kept))
    }

    pub fn keep(&self, kept: Kept) {
        self.caller.keep(kept);
        self.server.callers.remember(&self.caller);
    }

    async fn relay_progress(&self) {
        let Some((token, latest)) = &self.news else { return };
        let mut latest = latest.subscribe();
        for count in 1_u32.. {
            let _ = tokio::time::timeout(HEARTBEAT, latest.changed()).await;
            let mut progress = ProgressNotificationParam::new(token.clone(), count.into());
            progress.message = Some(latest.borrow_and_update().clone()).filter(|m| !m.is_empty());
            if self.context.peer.notify_progress(progress).await.is_err() {
                return;
            }
            tokio::time::sleep(PACE).await;
        }
    }
}

pub(super) fn lost(cause: tokio::task::JoinError) -> Error {
    Error::host(format!("the work was lost: {cause}"))
}
