//! The HTTP client that tools reach their servers with.

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, HeaderName, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, Response, Url, redirect, retry};
use rustls::CertificateError::{
    BadSignature, NotValidForName, NotValidForNameContext, UnknownIssuer,
};
use rustls::Error::InvalidCertificate;

use crate::base::remedy::Remedy;
use crate::base::trace_context;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const TRUST_ITS_AUTHORITY: &str = "add the certificate of the authority that signed the server's to \
    the system's, or set SSL_CERT_FILE to a PEM file that holds it";

/// Starts a client for requests to `url`.
///
/// It follows no redirect, which would hand credentials to whoever the server names, and never
/// sends a request twice.
pub(crate) fn client_for(url: &Url) -> ClientBuilder {
    install_tls_provider();
    let mut builder = Client::builder()
        .user_agent(concat!("strategy/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none())
        .retry(retry::never());
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" && (is_loopback(url) || !has_tls_proxy()) {
        // Loading the system's certificates is slow, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    builder
}

pub(crate) fn install_tls_provider() {
    // Fails only if the embedder has already chosen a provider, and that choice stands.
    #[allow(deprecated, reason = "its successor needs a C build of AWS-LC at every install")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Whether plain requests go to a proxy that is itself reached over TLS.
fn has_tls_proxy() -> bool {
    ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]
        .into_iter()
        .any(|name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https://")))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Why a request failed. Leaves out reqwest's own message, which quotes the URL and any secret in it.
pub(crate) fn cause_of(error: &reqwest::Error) -> String {
    let cause = match causes(error).last() {
        Some(root) => root.to_string(),
        None => error.status().map_or("the request failed".into(), |code| format!("HTTP {code}")),
    };
    let change = match tls_error(error) {
        Some(InvalidCertificate(UnknownIssuer | BadSignature)) => TRUST_ITS_AUTHORITY,
        Some(InvalidCertificate(NotValidForName | NotValidForNameContext { .. })) => {
            "use a host name that the certificate has"
        }
        Some(InvalidCertificate(_)) => "give the server a valid certificate from an authority",
        Some(_) if error.is_builder() => TRUST_ITS_AUTHORITY,
        _ => return cause,
    };
    format!("{cause} ({})", Remedy::Configure(change))
}

/// Whether we refused the server's certificate, which trying again will not change.
pub(crate) fn is_certificate_refusal(error: &reqwest::Error) -> bool {
    matches!(tls_error(error), Some(InvalidCertificate(_)))
}

fn tls_error(error: &reqwest::Error) -> Option<&rustls::Error> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(error.source(), |&cause| {
        // The `source` of an I/O error skips the error that it wraps.
        match cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => cause.source(),
        }
    })
}

/// Names the current span in a request's headers, unless they name a trace already.
pub(crate) fn add_trace_context(headers: &mut HeaderMap) {
    let fields = trace_context::current();
    if headers.contains_key("traceparent") {
        return;
    }
    for (name, value) in fields {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value.try_into()) {
            headers.entry(name).or_insert(value);
        }
    }
}

/// The wait that a response asks for: in milliseconds, in seconds, or until a date.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    if let Some(millis) = header("retry-after-ms").and_then(seconds) {
        return Some(millis / 1000);
    }
    let text = header(RETRY_AFTER.as_str())?;
    seconds(text).or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    })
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
