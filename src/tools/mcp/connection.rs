//! One connection to a server, from its handshake to its end, and the calls made over it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use reqwest::StatusCode;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, JsonObject, RequestId,
    RequestMetaObject,
};
use rmcp::service::{Peer, PeerRequestOptions, RoleClient, ServiceError};

use tokio::sync::{Mutex, RwLock, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::config::ServerSettings;
use super::handshake::{Client, LocalServer, Session};
use super::inbox::{self, RawReply, ReplySlot};
use super::outbox::Outbox;
use super::remote::SendFailure;
use super::server::{ConnectAttempt, Server};
use super::{listing, reply};
use crate::Effect;
use crate::base::sync::lock;
use crate::tools::{Call, Response, ToolError, ToolErrorKind, ToolMap};

/// The key of `RUN:SEQ` in each call's `_meta`.
const CALL_ID_KEY: &str = "strategy/call";
const CLOSED: &str = "was closed";
const STUCK: &str = "stopped reading its input, and was ended; the next call starts it again";
/// How long last messages, such as cancellations, may hold up a close.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    settings: Arc<ServerSettings>,
    server: Weak<Server>,
    peer: Peer<RoleClient>,
    client: Client,
    /// The tools, and how many changes the server had announced before they were listed.
    listed: Mutex<(Arc<ToolMap>, u64)>,
    shared: Arc<ConnectionState>,
    /// Ends the session once neither the server nor a call holds this any more.
    _release: DropGuard,
}

/// What a connection shares with the task that maintains it.
#[derive(Default)]
struct ConnectionState {
    /// New calls get a new connection; those in flight may still finish on this one.
    retired: AtomicBool,
    /// Whether the server was sent a write or a cancellation, and so may have work to finish.
    busy: AtomicBool,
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
    report: watch::Sender<ConnectAttempt>,
    release: CancellationToken,
) {
    let mut local = LocalServer::default();
    let started = timeout(settings.startup_timeout, start(&mut local, &settings, &server));
    let cause = match release.run_until_cancelled(started).await {
        Some(Ok(Ok((session, tools)))) => {
            let shared = Arc::<ConnectionState>::default();
            report.send_replace(ConnectAttempt::Open(Arc::new(Connection {
                settings: Arc::clone(&settings),
                server: server.clone(),
                peer: session.peer().clone(),
                client: session.service().clone(),
                listed: Mutex::new((Arc::new(tools), 0)),
                shared: Arc::clone(&shared),
                _release: release.clone().drop_guard(),
            })));
            drop(report);
            return run_until_end(session, local, &shared, &settings, &server, release).await;
        }
        Some(Ok(Err(cause))) => cause,
        Some(Err(_)) => format!(
            "did not answer within {:?}; if it is slow to start, raise its `startupTimeout`",
            settings.startup_timeout
        ),
        None => return local.terminate().await,
    };
    let error = reply::unavailable(&settings, &local.stop(cause, &settings).await);
    report.send_replace(ConnectAttempt::Failed { error, at: Instant::now() });
}

async fn start(
    local: &mut LocalServer,
    settings: &ServerSettings,
    server: &Weak<Server>,
) -> Result<(Session, ToolMap), String> {
    let session = local.open(settings.endpoint.as_ref()?).await?;
    let tools = listing::list(session.peer(), settings, server).await?;
    Ok((session, tools))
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
    let ended = session.waiting().map(drop).shared();
    let stuck = local.stuck(|is_stalled| shared.stalled.store(is_stalled, Ordering::Relaxed));
    let cause = tokio::select! {
    () = release.cancelled() => EndCause::Released,
    () = ended.clone() => EndCause::ServerLeft,
    () = local.exited() => EndCause::ServerLeft,
    outbox = stuck => EndCause::Stuck(outbox),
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

    /// The tools, listed again if the server has announced a change. The old list outlives a failure.
    pub(super) async fn tools(&self) -> Arc<ToolMap> {
        let mut listed = self.listed.lock().await;
        let changes = self.client.changes.load(Ordering::Relaxed);
        if listed.1 != changes {
            let listing = listing::list(&self.peer, &self.settings, &self.server);
            if let Ok(Ok(tools)) = timeout(self.settings.startup_timeout, listing.boxed()).await {
                listed.0 = Arc::new(tools);
            }
            listed.1 = changes;
        }
        Arc::clone(&listed.0)
    }

    /// The tools, unless they are being listed or have changed since.
    pub(super) fn known_tools(&self) -> Option<Arc<ToolMap>> {
        let listed = self.listed.try_lock().ok()?;
        (listed.1 == self.client.changes.load(Ordering::Relaxed)).then(|| Arc::clone(&listed.0))
    }

    /// Sends a call once, and never again. Dropping the future tells the server to cancel it.
    pub(super) async fn call(&self, tool: String, args: JsonObject, call: &Call) -> Response {
        let (settings, slot) = (&*self.settings, ReplySlot::default());
        self.shared.busy.fetch_or(call.effect == Effect::Write, Ordering::Relaxed);
        let mut request =
            CallToolRequest::new(CallToolRequestParams::new(tool).with_arguments(args));
        let mut meta = RequestMetaObject::new();
        meta.insert(CALL_ID_KEY.into(), call.id().into());
        request.extensions.insert(meta);
        request.extensions.insert(slot.address());
        let options = PeerRequestOptions::no_options();
        let Ok(sent) = self.peer.send_request_with_option(request.into(), options).await else {
            return Err(reply::unavailable(settings, "stopped before the call was sent")).into();
        };
        let mut unanswered = CancelOnDrop { connection: self, id: Some(sent.id.clone()) };
        let answer = sent.await_response().await;
        unanswered.id = None;
        match slot.take() {
            Some(RawReply::Result(result)) => reply::of_result(settings, call, result),
            Some(RawReply::Error(error)) => {
                let error = inbox::read_error(&error);
                // A server that has forgotten the session may say so in any words, so start a new one.
                if settings.is_remote() && reply::is_protocol_error(&error) {
                    self.shared.retired.store(true, Ordering::Relaxed);
                }
                reply::of_rejection(settings, call, error)
            }
            Some(RawReply::Unreadable(cause)) => {
                reply::of_error(settings, call, ToolError::failed(cause).maybe_applied())
            }
            Some(RawReply::NeverRead) => Err(reply::unavailable(settings, STUCK)).into(),
            None => Err(self.explain(answer.err(), &slot).boxed().await).into(),
        }
    }

    /// Why a call got no reply.
    async fn explain(&self, error: Option<ServiceError>, slot: &ReplySlot) -> ToolError {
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
        let mut error = reply::unavailable(&self.settings, &failure.cause);
        if failure.status == Some(StatusCode::TOO_MANY_REQUESTS) {
            error.kind = ToolErrorKind::RateLimited;
        } else {
            self.shared.retired.store(true, Ordering::Relaxed);
        }
        error.maybe_applied = failure.maybe_applied;
        match failure.retry_after {
            Some(wait) => error.retry_after(wait),
            None => error,
        }
    }

    /// Why the answer will never come. A program's status and last words take a moment to arrive.
    async fn ending(&self) -> String {
        let mut ending = self.shared.ending.subscribe();
        if !self.settings.is_remote() {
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
