//! The port on this machine to which a browser comes back from a login.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use axum::http::{StatusCode, Uri};
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::tools::http::is_loopback;
use crate::{Error, Result};

/// An address that was visited, and where to say whether it was the awaited one.
type Visit = (Url, oneshot::Sender<bool>);

pub(super) struct RedirectListener {
    uri: String,
    visits: mpsc::Receiver<Visit>,
    _server: JoinSet<()>,
}

impl RedirectListener {
    /// Listens at `uri`, on any free port if its own is 0.
    pub async fn bind(uri: &str) -> Result<Self> {
        let url = Url::parse(uri).ok().filter(|url| url.scheme() == "http" && is_loopback(url));
        let mut url = url.ok_or_else(|| {
            Error::invalid("`redirectUri` must be an http:// address on this machine")
                .with_help("write it as http://localhost:PORT/callback")
        })?;
        let host: IpAddr = match url.host_str() {
            Some("[::1]") => Ipv6Addr::LOCALHOST.into(),
            host => host.and_then(|host| host.parse().ok()).unwrap_or(Ipv4Addr::LOCALHOST.into()),
        };
        let port = url.port_or_known_default().unwrap_or_default();
        let cannot_listen = |cause| {
            Error::host(format!("cannot listen on port {port} for the browser: {cause}"))
                .with_help("end what uses it, or set another `callbackPort` under `oauth`")
        };
        let listener = TcpListener::bind((host, port)).await.map_err(cannot_listen)?;
        let _ = url.set_port(Some(listener.local_addr().map_err(cannot_listen)?.port()));
        // An authorization server compares the text, which parsing may have changed.
        let uri = if port == 0 { url.to_string() } else { uri.into() };

        let (sender, visits) = mpsc::channel::<Visit>(16);
        let visit = move |visited: Uri| async move {
            url.set_query(visited.query());
            let (verdict, is_awaited) = oneshot::channel();
            let _ = sender.send((url, verdict)).await;
            if is_awaited.await == Ok(true) {
                (StatusCode::OK, "You can close this page. The terminal shows how the login went.")
            } else {
                (StatusCode::NOT_FOUND, "This is not the login that strategy waits for.")
            }
        };
        let mut server = JoinSet::new();
        server.spawn(async {
            drop(axum::serve(listener, axum::Router::new().fallback(visit)).await)
        });
        Ok(Self { uri, visits, _server: server })
    }

    pub fn uri(&self) -> &str {
        &self.uri
    }

    pub async fn wait_for(&mut self, is_awaited: impl Fn(&Url) -> bool) -> Url {
        while let Some((address, verdict)) = self.visits.recv().await {
            let _ = verdict.send(is_awaited(&address));
            if is_awaited(&address) {
                return address;
            }
        }
        std::future::pending().await
    }
}
