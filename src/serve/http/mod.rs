//! Serving many clients over Streamable HTTP: the socket and its connections.

mod access;
mod cors;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;

use self::access::AccessControl;
pub(super) use self::access::SESSION_HEADER;
use super::Server;
use crate::{Cancel, Error, Result};

/// How long a connection may sit idle, take over a request's headers, or leave a reply unread.
const IDLE: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 << 10;
const FLUSH: Duration = Duration::from_millis(500);
const LEAST_TOKEN_LENGTH: usize = 16;
/// Enough for the connections, and for the journals and granted files of the runs.
const OPEN_FILES: u64 = 65_536;

const TOO_MANY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\n\
    connection: close\r\ncontent-length: 27\r\n\r\nbusy: too many connections\n";

/// Who may connect.
pub(crate) struct Settings {
    pub address: SocketAddr,
    pub token: Option<String>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    pub sessions: u32,
}

impl Settings {
    /// Refuses what would leave the server open to strangers.
    pub fn check(&self) -> Result<()> {
        let help = "set STRATEGY_TOKEN, or pass --token-file; `openssl rand -hex 32` makes a token";
        let refusal = match &self.token {
            None if !self.address.ip().to_canonical().is_loopback() => {
                format!(
                    "{} is not a loopback address, so it needs a bearer token",
                    self.address.ip()
                )
            }
            Some(token) if token.len() < LEAST_TOKEN_LENGTH => {
                format!("the token is shorter than {LEAST_TOKEN_LENGTH} characters")
            }
            Some(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                "the token is not one word of printable ASCII".into()
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(refusal).with_help(help))
    }
}

/// Serves until `stop` fires. `ready` is told the address once clients can connect.
pub(crate) async fn serve(
    server: Arc<Server>,
    settings: Settings,
    stop: Cancel,
    ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    settings.check()?;
    let unbound = |cause| {
        Error::invalid(format!("cannot listen on {}: {cause}", settings.address))
            .with_help("give --http another address; port 0 picks a free one")
    };
    let listener = TcpListener::bind(settings.address).await.map_err(unbound)?;
    let settings = Settings { address: listener.local_addr().map_err(unbound)?, ..settings };
    ready(settings.address)?;
    server.warm_up();

    // A session may hold one connection for its stream, and one for a request.
    let most = (2 * u64::from(settings.sessions) + 64).min(allow_open_files() / 2) as u32;
    let places = Arc::new(Semaphore::new(most as usize));
    let (access, closing) =
        (Arc::new(AccessControl::new(Arc::clone(&server), &settings)), Cancel::new());
    let accept = async {
        loop {
            let Ok((mut stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let Ok(place) = Arc::clone(&places).try_acquire_owned() else {
                let _ = stream.write_all(TOO_MANY).await;
                continue;
            };
            let connection = serve_connection(stream, Arc::clone(&access), closing.clone());
            tokio::spawn(async move {
                connection.await;
                drop(place);
            });
        }
    };
    // The socket stays open while the server drains, so that clients hear why, and can cancel.
    let drained = async {
        stop.cancelled().await;
        server.drain().await;
    };
    tokio::select! {
        () = accept => {}
        () = drained => {}
    }
    closing.cancel();
    let _ = tokio::time::timeout(FLUSH, places.acquire_many(most)).await;
    Ok(())
}

async fn serve_connection(stream: TcpStream, access: Arc<AccessControl>, closing: Cancel) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(IDLE));
    let stream = Box::pin(stream);
    let service = service_fn(move |request| {
        let access = Arc::clone(&access);
        async move { Ok::<_, std::convert::Infallible>(access.answer(request).await) }
    });
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(MAX_HEADER_BYTES);
    let mut connection = pin!(protocol.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        () = closing.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

/// Raises the limit on open files as far as is useful and allowed, and gives it.
fn allow_open_files() -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (now, wanted) = (current.unwrap_or(u64::MAX), maximum.unwrap_or(u64::MAX).min(OPEN_FILES));
    let raise = || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    if now < wanted && raise().is_ok() { wanted } else { now }
}
