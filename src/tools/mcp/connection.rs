//! One connection to a server, from its handshake to its end, and the calls made over it.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use rmcp::model::{
    CancelledNotificationParam, ClientRequest, GetExtensions, RequestId, SubscriptionFilter,
    SubscriptionsListenRequest, SubscriptionsListenRequestParams,
};
use rmcp::service::{Peer, PeerRequestOptions, RoleClient, ServiceError};

use tokio::sync::{Mutex, RwLock, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::client::Client;
use super::config::ServerSettings;
use super::failure::SendFailure;
use super::handshake::{LocalServer, Session};
use super::inbox::{RawReply, ReplySlot};
use super::listing;
use super::outbox::Outbox;
use super::questions::QuestionRouter;
use super::server::{ConnectAttempt, Server};
use crate::Effect;
use crate::base::sync::lock;
use crate::tools::ToolMap;

const CLOSED: &str = "was closed";
pub(super) const STUCK: &str =
    "stopped reading its input, and was ended; the next call starts it again";
/// How long last messages, such as cancellations, may hold up a close.
const LINGER: Duration = Duration::from_secs(1);
/// How long a list of tools is taken to be whole, when a call names one that it lacks.
const FRESH: Duration = Duration::from_secs(1);
/// How long it is kept at all from protocol 2026-07-28 on, where a change need not be announced.
const STALE: Duration = Duration::from_secs(60);

pub(super) struct Connection {
    settings: Arc<ServerSettings>,
    server: Weak<Server>,
    peer: Peer<RoleClient>,
    client: Client,
    /// Whether it speaks protocol 2026-07-28 or later.
    is_modern: bool,
    listed: Mutex<Listed>,
    shared: Arc<ConnectionState>,
    /// Ends the session once neither the server nor a call holds this any more.
    _release: DropGuard,
}

struct Listed {
    tools: Arc<ToolMap>,
    /// How many changes the server had announced before they were listed, and when that was.
    changes: u64,
    at: Instant,
}

/// What a connection shares with the task that maintains it.
#[derive(Default)]
struct ConnectionState {
    /// New calls get a new connection; those in flight may still finish on this one.
    retired: AtomicBool,
    /// Whether the server was sent a write or a cancellation, and so may have work to finish.
    busy: AtomicBool,
    /// Whether a call has been answered since the tools were listed. It may have added one.
    has_answered: AtomicBool,
    /// Whether the server has stopped reading its input.
    stalled: AtomicBool,
    /// Read-locked by each cancellation until it is sent.
    cancelling: Arc<RwLock<()>>,
    /// How it ended, once that is known. Completes "the server …".
    ending: watch::Sender<Option<String>>,
}

/// Connects, reports the outcome, and cleans up when the server goes or `release` fires.
pub(super) async fn maintain(
    settings: Arc<ServerSettings>,
    server: Weak<Server>,
    client: Client,
    report: watch::Sender<ConnectAttempt>,
    release: CancellationToken,
) {
    let mut local = LocalServer::default();
    let started = timeout(settings.startup_timeout, start(&mut local, &settings, &server, &client));
    let mut failure = match release.run_until_cancelled(started).await {
        Some(Ok(Ok((session, tools)))) => {
            let shared = Arc::<ConnectionState>::default();
            report.send_replace(ConnectAttempt::Open(Arc::new(Connection {
                settings: Arc::clone(&settings),
                server: server.clone(),
                peer: session.peer().clone(),
                client,
                is_modern: is_modern(session.peer()),
                listed: Mutex::new(Listed {
                    tools: Arc::new(tools),
                    changes: 0,
                    at: Instant::now(),
                }),
                shared: Arc::clone(&shared),
                _release: release.clone().drop_guard(),
            })));
            drop(report);
            return run_until_end(session, local, &shared, &settings, &server, release).await;
        }
        Some(Ok(Err(failure))) => failure,
        Some(Err(_)) => SendFailure::unsent(format!(
            "did not answer within {:?}; if it is slow to start, raise its `startupTimeout`",
            settings.startup_timeout
        )),
        None => return local.terminate().await,
    };
    failure.cause = local.stop(failure.cause, &settings).await;
    let error = SendFailure { maybe_applied: false, ..failure }.to_error(&settings);
    report.send_replace(ConnectAttempt::Failed { error, at: Instant::now() });
}

async fn start(
    local: &mut LocalServer,
    settings: &ServerSettings,
    server: &Weak<Server>,
    client: &Client,
) -> Result<(Session, ToolMap), SendFailure> {
    let session = local.open(settings.endpoint.as_ref().map_err(String::clone)?, client).await?;
    let tools = listing::list(session.peer(), settings, server).await?;
    Ok((session, tools))
}

fn is_modern(peer: &Peer<RoleClient>) -> bool {
    peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
}

/// From protocol 2026-07-28 on, a server announces changes to its tools only while it is asked to.
async fn listen_for_changes(peer: Peer<RoleClient>) -> Infallible {
    let tools = peer.peer_info().and_then(|info| info.capabilities.tools.clone());
    if is_modern(&peer) && tools.is_some_and(|tools| tools.list_changed == Some(true)) {
        let mut wanted = SubscriptionFilter::new();
        wanted.tools_list_changed = Some(true);
        let listen = SubscriptionsListenRequest::new(SubscriptionsListenRequestParams::new(wanted));
        let _ = peer.send_request(ClientRequest::SubscriptionsListenRequest(listen)).await;
    }
    std::future::pending().await
}

/// Why a connection ends.
enum EndCause {
    Released,
    ServerLeft,
    Stuck(Arc<std::sync::Mutex<Outbox>>),
}

async fn run_until_end(
    session: Session,
    mut local: LocalServer,
    shared: &ConnectionState,
    settings: &ServerSettings,
    server: &Weak<Server>,
    release: CancellationToken,
) {
    let hang_up = session.cancellation_token();
    let listening = Box::pin(listen_for_changes(session.peer().clone()));
    let ended = session.waiting().map(drop).shared();
    let stuck = local.stuck(|is_stalled| shared.stalled.store(is_stalled, Ordering::Relaxed));
    let cause = tokio::select! {
    () = release.cancelled() => EndCause::Released,
    () = ended.clone() => EndCause::ServerLeft,
    () = local.exited() => EndCause::ServerLeft,
    outbox = stuck => EndCause::Stuck(outbox),
    never = listening => match never {},
    };
    shared.retired.store(true, Ordering::Relaxed);
    let note_failure = |cause: &str| {
        if let Some(server) = server.upgrade() {
            server.note_failure(cause);
        }
    };
    let ending = match cause {
        EndCause::Released => {
            let _ = timeout(LINGER, shared.cancelling.write()).await;
            hang_up.cancel();
            let _ = timeout(LINGER, ended).await;
            // Leaving by themselves takes real servers up to half a second, which most runs can spare.
            if shared.busy.load(Ordering::Relaxed) {
                local.stop(CLOSED.into(), settings).await
            } else {
                local.terminate().await;
                CLOSED.into()
            }
        }
        EndCause::ServerLeft => {
            let ending = local.stop("stopped before it answered".into(), settings).await;
            note_failure(&ending);
            // Replies that it wrote before it went are still to be read.
            let _ = timeout(LINGER, ended).await;
            ending
        }
        EndCause::Stuck(outbox) => {
            note_failure(STUCK);
            local.terminate().await;
            lock(&outbox).return_unread_calls();
            hang_up.cancel();
            STUCK.into()
        }
    };
    shared.ending.send_replace(Some(ending));
}

impl Connection {
    pub(super) fn is_usable(&self) -> bool {
        !self.shared.retired.load(Ordering::Relaxed) && !self.peer.is_transport_closed()
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.is_usable() && self.shared.stalled.load(Ordering::Relaxed)
    }

    pub(super) fn offers_prompts(&self) -> bool {
        self.peer.peer_info().is_some_and(|info| info.capabilities.prompts.is_some())
    }

    pub(super) fn is_modern(&self) -> bool {
        self.is_modern
    }

    /// Has new calls use a new connection.
    pub(super) fn retire(&self) {
        self.shared.retired.store(true, Ordering::Relaxed);
    }

    /// Where its server's own requests for an answer go, if it can make any.
    pub(super) fn question_router(&self) -> Option<&QuestionRouter> {
        self.client.questions.as_ref().filter(|_| !self.is_modern)
    }

    /// The tools, listed again if the server has announced a change.
    pub(super) async fn tools(&self) -> Arc<ToolMap> {
        self.tools_unless(|age| self.is_modern && age > STALE).await
    }

    /// The same, when they lack one that is wanted. Many servers announce nothing, and an
    /// announcement can come after the reply of the call that made the change.
    pub(super) async fn fresh_tools(&self) -> Arc<ToolMap> {
        let has_answered = || self.shared.has_answered.load(Ordering::Relaxed);
        self.tools_unless(|age| age > FRESH || has_answered()).await
    }

    /// The old list outlives a failure.
    async fn tools_unless(&self, is_too_old: impl Fn(Duration) -> bool) -> Arc<ToolMap> {
        let mut listed = self.listed.lock().await;
        let changes = self.client.changes.load(Ordering::Relaxed);
        if listed.changes != changes || is_too_old(listed.at.elapsed()) {
            self.shared.has_answered.store(false, Ordering::Relaxed);
            let listing = listing::list(&self.peer, &self.settings, &self.server);
            if let Ok(Ok(tools)) = timeout(self.settings.startup_timeout, listing.boxed()).await {
                listed.tools = Arc::new(tools);
            }
            (listed.changes, listed.at) = (changes, Instant::now());
        }
        Arc::clone(&listed.tools)
    }

    /// The tools, unless they are being listed or have changed since.
    pub(super) fn known_tools(&self) -> Option<Arc<ToolMap>> {
        let listed = self.listed.try_lock().ok()?;
        let is_current = listed.changes == self.client.changes.load(Ordering::Relaxed);
        is_current.then(|| Arc::clone(&listed.tools))
    }

    /// Sends a request once, and tells `on_sent` its id. Dropping the future cancels it at the server.
    pub(super) async fn send(
        &self,
        mut request: ClientRequest,
        effect: Effect,
        on_sent: impl FnOnce(RequestId),
    ) -> Result<RawReply, SendFailure> {
        let slot = ReplySlot::default();
        self.shared.busy.fetch_or(effect == Effect::Write, Ordering::Relaxed);
        request.extensions_mut().insert(slot.address());
        let options = PeerRequestOptions::no_options();
        let Ok(sent) = self.peer.send_request_with_option(request, options).await else {
            return Err(SendFailure::unsent("stopped before the call was sent".into()));
        };
        on_sent(sent.id.clone());
        let mut unanswered = CancelOnDrop { connection: self, id: Some(sent.id.clone()) };
        let answer = sent.await_response().await;
        unanswered.id = None;
        self.shared.has_answered.store(true, Ordering::Relaxed);
        match slot.take() {
            Some(reply) => Ok(reply),
            None => Err(self.explain(answer.err(), &slot).boxed().await),
        }
    }

    /// Why a request got no reply.
    async fn explain(&self, error: Option<ServiceError>, slot: &ReplySlot) -> SendFailure {
        let failure = match error {
            Some(ServiceError::TransportSend(error)) => SendFailure::of(&error),
            // rmcp's own, as when the stream of a reply cannot be resumed.
            Some(ServiceError::McpError(error)) => {
                SendFailure::sent(format!("broke off: {}", error.message))
            }
            _ => {
                let failure = SendFailure::sent(self.ending().await);
                let maybe_applied = !matches!(slot.take(), Some(RawReply::NeverRead));
                SendFailure { maybe_applied, ..failure }
            }
        };
        if !failure.is_rate_limit() {
            self.retire();
        }
        failure
    }

    /// Why the answer will never come. A program's status and last words take a moment to arrive.
    async fn ending(&self) -> String {
        let mut ending = self.shared.ending.subscribe();
        if !self.settings.is_remote() || self.peer.is_transport_closed() {
            let _ = timeout(5 * LINGER, ending.wait_for(Option::is_some)).await;
        }
        ending.borrow().clone().unwrap_or_else(|| "broke off before it answered".into())
    }
}

/// Cancels a request if it is dropped while it still holds the id.
struct CancelOnDrop<'a> {
    connection: &'a Connection,
    id: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id.take() else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        self.connection.shared.busy.store(true, Ordering::Relaxed);
        let peer = self.connection.peer.clone();
        let sending = Arc::clone(&self.connection.shared.cancelling).try_read_owned();
        runtime.spawn(async move {
            let reason = Some("the caller stopped waiting".into());
            let _ = peer.notify_cancelled(CancelledNotificationParam::new(Some(id), reason)).await;
            drop(sending);
        });
    }
}
