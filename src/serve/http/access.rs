//! What a request must pass before the protocol sees it: the token, and the caps on bodies and
//! sessions. rmcp then checks `Host` and `Origin`, as it is told to here.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use futures_util::StreamExt;
use hyper::body::Incoming;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use super::{Settings, cors};
use crate::base::json::parsed_size;
use crate::base::units::show_size;
use crate::serve::Server;
use crate::serve::handler::Handler;

pub(in crate::serve) const SESSION_HEADER: &str = "mcp-session-id";
const BODY_TIME: Duration = Duration::from_secs(30);
const HEALTH_TIME: Duration = Duration::from_secs(1);
const SESSION_IDLE: Duration = Duration::from_secs(30 * 60);
/// A body of this size always has room. It is also the most that opens a session, which keeps it.
const SMALL_BODY: usize = 64 << 10;
/// Larger bodies share room for this many of the largest.
const LARGE_BODIES: usize = 16;
/// How many times its length a body may take once parsed, before it counts as longer.
const SWELLING: usize = 16;
/// JSON-RPC leaves the codes from here down to the server.
const SERVER_ERROR: i32 = -32000;

pub(super) struct AccessControl {
    server: Arc<Server>,
    protocol: StreamableHttpService<Handler, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    max_sessions: usize,
    /// Held from counting the sessions to opening one.
    opening: Mutex<()>,
    /// Compared by digest, so that the time taken tells nothing of it.
    token: Option<[u8; 32]>,
    /// In KiB.
    room: Arc<Semaphore>,
}

struct HttpRefusal(StatusCode, Cow<'static, str>);

impl AccessControl {
    pub fn new(server: Arc<Server>, settings: &Settings) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE);
        sessions.session_config.completed_cache_ttl = Duration::from_secs(1);
        // Clients from before 2025-11-25 stumble on the empty event that carries this.
        sessions.session_config.sse_retry = None;
        let sessions = Arc::new(sessions);

        let own =
            ["localhost", "127.0.0.1", "::1", &settings.address.ip().to_string()].map(String::from);
        // Some clients send the server's own origin. No page can have it, since none is served.
        let own_origin = format!("http://{}", settings.address);
        let body = server.options.caps.body;
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(own.into_iter().chain(settings.hosts.clone()))
            .with_allowed_origins(settings.origins.iter().cloned().chain([own_origin]))
            .enforce_origin_validation()
            .with_sse_retry(None)
            .with_json_response(true)
            .with_max_request_body_bytes(body);
        let shared = Arc::clone(&server);
        let handler = move || Ok(Handler::new(Arc::clone(&shared)));
        Self {
            server,
            protocol: StreamableHttpService::new(handler, Arc::clone(&sessions), config),
            sessions,
            max_sessions: settings.sessions as usize,
            opening: Mutex::new(()),
            token: settings.token.as_ref().map(|token| Sha256::digest(token).into()),
            room: Arc::new(Semaphore::new(LARGE_BODIES * body.div_ceil(1024))),
        }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let origin = self.allowed_origin(request.headers()).await;
        let answered = match request.uri().path() {
            "/mcp" | "/mcp/" if origin.is_some() && request.method() == Method::OPTIONS => {
                Ok(cors::preflight(request.headers()))
            }
            "/mcp" | "/mcp/" => self.admit(request).await,
            "/healthz" => self.check_health().await.map(|()| Response::new(Body::from("ok\n"))),
            _ => Err(HttpRefusal(StatusCode::NOT_FOUND, "MCP is served at /mcp".into())),
        };
        let mut response = answered.unwrap_or_else(HttpRefusal::into_response);
        if let Some(origin) = origin {
            cors::allow(origin, &mut response);
        }
        response
    }

    /// A request's `Origin`, if rmcp accepts it and the `Host`. It has no other way to be asked than
    /// a request: one whose method it does not serve is refused for that only after those checks.
    async fn allowed_origin(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let origin = headers.get(header::ORIGIN)?;
        let mut probe = Request::new(Body::empty());
        (*probe.method_mut(), *probe.headers_mut()) = (Method::OPTIONS, headers.clone());
        let status = self.protocol.handle(probe).await.status();
        (status == StatusCode::METHOD_NOT_ALLOWED).then(|| origin.clone())
    }

    /// Fails while a new run would be refused.
    async fn check_health(&self) -> Result<(), HttpRefusal> {
        let Server { capacity, store_quota, .. } = &*self.server;
        if capacity.is_closed() {
            return Err(busy("the server is shutting down"));
        }
        if capacity.is_full() {
            return Err(busy("every turn is taken, and the queue is full"));
        }
        // While a sweep is still making room, runs wait and are not refused.
        match tokio::time::timeout(HEALTH_TIME, store_quota.make_room()).await {
            Ok(Err(_)) => Err(busy("the store is full")),
            _ => Ok(()),
        }
    }

    async fn admit(&self, request: Request<Incoming>) -> Result<Response<Body>, HttpRefusal> {
        let (mut head, body) = request.into_parts();
        self.check_token(&head)?;
        let (body, room) =
            tokio::time::timeout(BODY_TIME, self.read(&head, body)).await.map_err(|_| {
                HttpRefusal(StatusCode::REQUEST_TIMEOUT, "the body came too slowly".into())
            })??;
        // The head goes with the request, so the room is taken until the work is done.
        head.extensions.insert(Arc::new(room));

        let _opening = match opens_session(&head, &body) {
            true if body.len() > SMALL_BODY => {
                return Err(too_large(SMALL_BODY, "an `initialize`"));
            }
            true => {
                let opening = self.opening.lock().await;
                if self.sessions.sessions.read().await.len() >= self.max_sessions {
                    return Err(busy("too many sessions are open"));
                }
                Some(opening)
            }
            false => None,
        };
        Ok(self.protocol.handle(Request::from_parts(head, Body::from(body))).await.map(Body::new))
    }

    fn check_token(&self, head: &Parts) -> Result<(), HttpRefusal> {
        let Some(expected) = self.token else { return Ok(()) };
        let given = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        match given.and_then(|value| value.split_once(' ')) {
            Some((scheme, token))
                if scheme.eq_ignore_ascii_case("bearer")
                    && <[u8; 32]>::from(Sha256::digest(token.trim())) == expected =>
            {
                Ok(())
            }
            _ => Err(HttpRefusal(
                StatusCode::UNAUTHORIZED,
                "send the server's token as `Authorization: Bearer TOKEN`".into(),
            )),
        }
    }

    /// Reads a body, and takes room for it as it arrives.
    async fn read(
        &self,
        head: &Parts,
        body: Incoming,
    ) -> Result<(Vec<u8>, Vec<OwnedSemaphorePermit>), HttpRefusal> {
        let most = self.server.options.caps.body;
        let promised = head.headers.get(header::CONTENT_LENGTH);
        let promised = promised.and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
        if promised.is_some_and(|length| length > most) {
            return Err(too_large(most, "a request"));
        }
        let (mut bytes, mut room, mut covered) = (Vec::new(), Vec::new(), SMALL_BODY);
        let mut cover = |size: usize| {
            if size > covered {
                let kib = (size - covered).div_ceil(1024);
                let more = Arc::clone(&self.room).try_acquire_many_owned(kib as u32);
                room.push(more.map_err(|_| busy("too many large requests are under way"))?);
                covered += kib * 1024;
            }
            Ok(())
        };
        let mut chunks = Body::new(body).into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let broken = |_| HttpRefusal(StatusCode::BAD_REQUEST, "the body was cut short".into());
            bytes.extend_from_slice(&chunk.map_err(broken)?);
            if bytes.len() > most {
                return Err(too_large(most, "a request"));
            }
            cover(bytes.len())?;
        }
        // Parsed, a body of tiny objects takes a hundred times its length.
        cover((parsed_size(&bytes) as usize / SWELLING).min(LARGE_BODIES * most))?;
        Ok((bytes, room))
    }
}

/// Whether a message may be an `initialize`. One whose method is not plain to see counts as that.
fn opens_session(head: &Parts, body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct MethodOnly {
        method: Option<String>,
    }
    let is_other = |message: MethodOnly| message.method.as_deref() != Some("initialize");
    head.method == Method::POST
        && head.headers.get(SESSION_HEADER).is_none_or(|id| id.to_str().is_err())
        && !serde_json::from_slice(body).is_ok_and(is_other)
}

fn busy(why: &str) -> HttpRefusal {
    HttpRefusal(StatusCode::SERVICE_UNAVAILABLE, format!("busy: {why}; try again later").into())
}

fn too_large(most: usize, what: &str) -> HttpRefusal {
    let message = format!("{what} may hold at most {}", show_size(most as u64));
    HttpRefusal(StatusCode::PAYLOAD_TOO_LARGE, message.into())
}

impl HttpRefusal {
    fn into_response(self) -> Response<Body> {
        let Self(status, message) = self;
        let error = json!({ "code": SERVER_ERROR, "message": message });
        let body = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
        let mut response = Response::new(Body::from(body));
        *response.status_mut() = status;
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let always = [(header::CONTENT_TYPE, "application/json"), (header::CONNECTION, "close")];
        for (name, value) in always.into_iter().chain(advice) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}
