//! Finding a server's authorization server.

use std::time::Duration;

use reqwest::Url;
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata};

use super::Account;
use crate::tools::http;

pub(super) const TIMEOUT: Duration = Duration::from_secs(30);
pub(super) const MAX_RESPONSE_BYTES: usize = 1 << 20;

pub(super) struct Discovered {
    pub(super) manager: AuthorizationManager,
    pub(super) metadata: AuthorizationMetadata,
    /// Whether anything shows that the server uses OAuth. If not, the addresses are the defaults
    /// of protocol 2025-03-26.
    pub(super) is_published: bool,
    /// The entry's scopes, or else those that the server asks for.
    pub(super) scopes: Vec<String>,
}

impl Account {
    /// `challenge` is the server's `WWW-Authenticate`. What the entry names is not looked up.
    pub(super) async fn discover(&self, challenge: Option<&str>) -> Result<Discovered, String> {
        let settings = &self.settings;
        let mut manager = self.manager(self.url.as_str()).await?;
        let (mut metadata, is_published) = match (&settings.metadata_url, &settings.token_url) {
            (Some(url), _) => (fetch_metadata(url).await?, true),
            (None, Some(_)) if settings.authorization_url.is_some() || self.is_machine() => {
                let mut named = AuthorizationMetadata::default();
                named.issuer = settings.issuer.clone();
                (named, true)
            }
            _ => {
                let found = manager.resolve_metadata_from_challenge(challenge).await;
                let found = found.map_err(|error| describe(&error))?;
                (found.metadata, found.source.is_discovered())
            }
        };
        if let Some(url) = &settings.token_url {
            metadata.token_endpoint = url.clone();
        }
        if let Some(url) = &settings.authorization_url {
            metadata.authorization_endpoint = url.clone();
        } else if metadata.authorization_endpoint.is_empty() {
            // rmcp wants one even where nobody is sent to it.
            metadata.authorization_endpoint = metadata.token_endpoint.clone();
        }
        let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint];
        endpoints
            .into_iter()
            .chain(&metadata.registration_endpoint)
            .try_for_each(|url| secure(url).map(drop))?;

        manager.set_metadata(metadata.clone());
        let scopes = if settings.scopes.is_empty() {
            manager.select_initial_scopes(&[]).await
        } else {
            settings.scopes.clone()
        };
        if let Some(resource) = settings.resource.as_ref().filter(|_| !self.is_machine()) {
            // A manager that has discovered nothing names its own address as the resource.
            manager = self.manager(resource).await?;
            manager.set_metadata(metadata.clone());
        }
        Ok(Discovered { manager, metadata, is_published, scopes })
    }

    pub(super) fn is_machine(&self) -> bool {
        self.settings.grant == super::super::config::Grant::ClientCredentials
    }

    /// A server's metadata could point into the user's own network, so rmcp goes to no private
    /// address, unless the entry has said where the authorization server is.
    async fn manager(&self, resource: &str) -> Result<AuthorizationManager, String> {
        let settings = &self.settings;
        let is_named = settings.issuer.is_some()
            || settings.metadata_url.is_some()
            || settings.token_url.is_some();
        http::install_tls_provider();
        let made = if is_named {
            AuthorizationManager::new_allowing_private_addresses(resource).await
        } else {
            AuthorizationManager::new(resource).await
        };
        let mut manager = made.map_err(|error| describe(&error))?;
        if let Some(issuer) = &settings.issuer {
            manager.set_expected_issuer(issuer).map_err(|error| describe(&error))?;
        }
        Ok(manager)
    }
}

/// An address to which credentials may go.
pub(super) fn secure(address: &str) -> Result<Url, String> {
    let url = Url::parse(address).ok();
    url.filter(|url| url.scheme() == "https" || url.scheme() == "http" && http::is_loopback(url))
        .ok_or_else(|| format!("the authorization server's address `{address}` is not HTTPS"))
}

async fn fetch_metadata(address: &str) -> Result<AuthorizationMetadata, String> {
    let url = secure(address)?;
    let fetched = async {
        let client = http::client_for(&url).timeout(TIMEOUT).build()?;
        let response = client.get(url).send().await?.error_for_status()?;
        http::read_body(response, MAX_RESPONSE_BYTES).await
    };
    let fault = |cause: String| format!("the metadata at {address} cannot be read: {cause}");
    let body = fetched.await.map_err(|error| fault(http::cause_of(&error)))?;
    serde_json::from_slice(&body.unwrap_or_default()).map_err(|cause| fault(cause.to_string()))
}

/// rmcp's message, with the cause that it leaves out.
pub(super) fn describe(error: &AuthError) -> String {
    let AuthError::DiscoveryRequestFailed { url, source } = error else { return error.to_string() };
    let cause = source.downcast_ref().map_or_else(|| source.to_string(), http::cause_of);
    let remedy = if cause.contains("allowed") {
        "; for an authorization server on a private network, name its `issuer` under `oauth`"
    } else {
        ""
    };
    format!(
        "no OAuth metadata could be had from {}: {cause}{remedy}",
        url.origin().ascii_serialization()
    )
}
