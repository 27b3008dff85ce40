//! The exporter's HTTP client: the certificates that it trusts and shows, and why it failed.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use reqwest::{Certificate, Identity, Url};

use super::variable;
use crate::base::text::read_text;
use crate::tools::http;

const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct CollectorClient {
    client: reqwest::blocking::Client,
    /// The exporter would report a refused certificate as a network error.
    failure: Arc<OnceLock<String>>,
}

impl CollectorClient {
    pub fn new(endpoint: &Url, failure: Arc<OnceLock<String>>) -> Result<Self, String> {
        let mut builder = http::client_for(endpoint);
        if let Some((name, pem)) = pem_file("CERTIFICATE")? {
            let trusted = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
            if trusted.is_empty() {
                return Err(format!("the file in {name} holds no certificate in PEM form"));
            }
            builder = builder.tls_certs_only(trusted);
        }
        match (pem_file("CLIENT_CERTIFICATE")?, pem_file("CLIENT_KEY")?) {
            (None, None) => {}
            (Some((name, certificate)), Some((key_name, key))) => {
                let identity = Identity::from_pem(format!("{certificate}\n{key}").as_bytes());
                builder = builder.identity(identity.map_err(|_| {
                    format!(
                        "{name} and {key_name} must name a certificate and its key, in PEM form"
                    )
                })?);
            }
            (Some((name, _)), None) | (None, Some((name, _))) => {
                return Err(format!(
                    "{name} is set, but a client needs both a certificate and a key"
                ));
            }
        }
        let client =
            reqwest::blocking::ClientBuilder::from(builder).timeout(EXPORT_TIMEOUT).build();
        Ok(Self { client: client.map_err(|error| http::cause_of(&error))?, failure })
    }
}

#[async_trait::async_trait]
impl HttpClient for CollectorClient {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let sent = self.client.send_bytes(request).await;
        let error = sent.as_ref().err().and_then(|error| error.downcast_ref());
        let Some(refusal) = error.filter(|error| http::is_certificate_refusal(error)) else {
            return sent;
        };
        let _ = self.failure.set(format!(
            "the collector is not trusted: {}; OTEL_EXPORTER_OTLP_CERTIFICATE names the \
             authorities to trust for it alone",
            http::cause_of(refusal)
        ));
        // The exporter tries again after any error, but not after this status.
        Ok(Response::builder().status(400).body(Bytes::new())?)
    }
}

/// The variable that gives a setting, and the text of the file that it names.
fn pem_file(setting: &str) -> Result<Option<(String, String)>, String> {
    let names = ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{setting}"));
    let chosen = names.into_iter().find_map(|name| Some((variable(&name)?, name)));
    let Some((path, name)) = chosen else { return Ok(None) };
    let text = read_text(path.as_ref()).map_err(|error| format!("{name}: {error}"))?;
    Ok(Some((name, text)))
}
