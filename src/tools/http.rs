//! The HTTP client that tools reach their servers with.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, Url, redirect, retry};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Starts a client for requests to `url`.
///
/// It follows no redirect, which would hand credentials to whoever the server names, and never
/// sends a request twice.
pub(crate) fn client_for(url: &Url) -> ClientBuilder {
    // Fails only if the embedder has already chosen a provider, and that choice stands.
    #[allow(deprecated, reason = "its successor needs a C build of AWS-LC at every install")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("strategy/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none())
        .retry(retry::never());
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
    }
    builder
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Why a request failed. Leaves out reqwest's own message, which quotes the URL and any secret in it.
pub(crate) fn cause_of(error: &reqwest::Error) -> String {
    match std::iter::successors(error.source(), |&cause| cause.source()).last() {
        Some(root) => root.to_string(),
        None => error.status().map_or("the request failed".into(), |code| format!("HTTP {code}")),
    }
}

/// A response's body, or `None` if it is over `most` bytes.
pub(crate) async fn read_body(
    mut response: Response,
    most: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let announced = response.content_length().unwrap_or(0);
    if announced > most as u64 {
        return Ok(None);
    }
    let mut body = Vec::with_capacity(announced as usize);
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > most {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// Whether a status refuses a request before any work is done on it. Others, such as a gateway's 408
/// or 499, can come after the work.
pub(crate) fn is_refusal(status: u16) -> bool {
    matches!(status, 400..=407 | 410 | 411 | 413..=415 | 421 | 426 | 428 | 429 | 431)
}
