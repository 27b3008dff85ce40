//! An environment as HUD 0.6 clients expect it: JSON-RPC lines over TCP.
//!
//! A connection is a [`session`], which runs one episode at a time, or else a tunnel to the solver's
//! tools. Those are the ordinary MCP server, on a port of its own, behind a token that `hello` gives.

mod session;
mod wire;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};

use self::session::Task;
use self::wire::{INVALID_PARAMS, LineReader, Message, PATIENCE, Refusal, SERVER_ERROR};
use super::callers::secret;
use super::{Server, http};
use crate::{Cancel, Error, Result};

const CAPABILITY: &str = "tools";

/// What all connections share.
struct Listener {
    server: Arc<Server>,
    lines: LineReader,
    /// Where the MCP server listens, which is known before any connection is taken.
    tools: OnceLock<SocketAddr>,
    token: String,
    sessions: Semaphore,
    /// The episodes whose clients have hung up, with their sessions' ids. The oldest is first.
    parked: Mutex<VecDeque<(String, Task)>>,
    max_parked: usize,
}

/// Serves at the address in `settings` until `stop` fires. `ready` is told the address once clients
/// can connect.
pub(crate) async fn serve(
    server: Arc<Server>,
    settings: http::Settings,
    stop: Cancel,
    ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let (address, sessions) = (settings.address, settings.sessions as usize);
    if !address.ip().to_canonical().is_loopback() {
        let why = format!("{} is not a loopback address, and HUD has no sign-in", address.ip());
        return Err(Error::invalid(why).with_help("give --hud a port alone, and forward it by SSH"));
    }
    let unbound = |cause| {
        Error::invalid(format!("cannot listen on {address}: {cause}"))
            .with_help("give --hud another address; port 0 picks a free one")
    };
    let socket = TcpListener::bind(address).await.map_err(unbound)?;
    let listener = Arc::new(Listener {
        server: Arc::clone(&server),
        lines: LineReader::new(server.options.caps.body),
        tools: OnceLock::new(),
        token: secret()?,
        sessions: Semaphore::new(sessions),
        parked: Mutex::default(),
        max_parked: sessions,
    });
    let (token, address) = (Some(listener.token.clone()), SocketAddr::new(address.ip(), 0));
    let tools_are_up = Notify::new();
    let tools = http::serve(server, http::Settings { address, token, ..settings }, stop, |at| {
        listener.tools.get_or_init(|| at);
        tools_are_up.notify_one();
        ready(socket.local_addr().map_err(unbound)?)
    });
    // A session has its own connection, and may tunnel one for its stream and one for a request.
    let places = Arc::new(Semaphore::new(3 * sessions + 64));
    let accept = async {
        tools_are_up.notified().await;
        loop {
            let Ok((mut stream, _)) = socket.accept().await else {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let Ok(place) = Arc::clone(&places).try_acquire_owned() else {
                wire::refuse(&mut stream, &Value::Null, too_many("connections")).await;
                continue;
            };
            let listener = Arc::clone(&listener);
            tokio::spawn(async move {
                listener.connection(stream).await;
                drop(place);
            });
        }
    };
    tokio::select! {
        served = tools => served,
        () = accept => Ok(()),
    }
}

impl Listener {
    /// Its first message says what a connection is for.
    async fn connection(&self, stream: TcpStream) -> Option<()> {
        let _ = stream.set_nodelay(true);
        let mut stream = BufReader::new(stream);
        match self.lines.read(&mut stream, PATIENCE).await? {
            Err(refusal) => wire::refuse(&mut stream, &Value::Null, refusal).await,
            Ok(first) if first.method == "tunnel.open" => self.tunnel(first, stream).await,
            Ok(first) => match self.sessions.try_acquire() {
                Ok(_place) => session::run(self, first, stream).await,
                Err(_) => wire::reply(&mut stream, &first, Err(too_many("sessions"))).await,
            },
        }
    }

    async fn tunnel(&self, first: Message, mut stream: BufReader<TcpStream>) -> Option<()> {
        if first.params["capability"] != CAPABILITY {
            let why = format!("the only capability is `{CAPABILITY}`");
            return wire::reply(&mut stream, &first, Err(Refusal(INVALID_PARAMS, why))).await;
        }
        let mut tools = match TcpStream::connect(self.tools.get()?).await {
            Ok(tools) => tools,
            Err(cause) => {
                let refusal = Refusal(SERVER_ERROR, format!("cannot reach the tools: {cause}"));
                return wire::reply(&mut stream, &first, Err(refusal)).await;
            }
        };
        let _ = tools.set_nodelay(true);
        wire::reply(&mut stream, &first, Ok(json!({ "capability": CAPABILITY }))).await?;
        drop(first);
        copy_bidirectional(&mut stream, &mut tools).await.ok().map(drop)
    }

    fn binding(&self) -> Value {
        json!({
            "name": CAPABILITY,
            "protocol": "mcp/2025-11-25",
            "url": self.tools.get().map(|address| format!("http://{address}/mcp")),
            "params": { "transport": "streamable-http", "auth_token": self.token },
        })
    }
}

fn too_many(what: &str) -> Refusal {
    Refusal(SERVER_ERROR, format!("busy: too many {what} are open; try again later"))
}
