//! A user's login to a server: the authorization code flow, but for the browser.

use std::sync::Arc;

use reqwest::Url;
use rmcp::transport::auth::{
    AuthorizationRequest, AuthorizationSession, CredentialStore, InMemoryCredentialStore,
};

use super::discovery::{Discovered, describe};
use super::store::{LoginFile, StoredLogin};
use super::{Tokens, union};
use crate::base::text::{clip, nearest};
use crate::tools::mcp::server::Server;
use crate::{Error, Result, Tools};

/// The login of one server.
pub(crate) struct Login {
    server: Arc<Server>,
    tokens: Arc<Tokens>,
}

/// A login that waits for the user to come back from the authorization server.
pub(crate) struct PendingLogin<'a> {
    login: &'a Login,
    session: AuthorizationSession,
    memory: InMemoryCredentialStore,
    client_secret: Option<String>,
    challenge: Option<String>,
}

impl Login {
    pub(crate) fn of(tools: &Tools, name: &str) -> Result<Self> {
        let Some((_, source)) = tools.sources().find(|(known, _)| *known == name) else {
            let meant = nearest(name, tools.sources().map(|(known, _)| known));
            return Err(Error::invalid(format!("no server is named `{}`", clip(name, 80)))
                .with_help_if_any(meant.map(|meant| format!("did you mean `{meant}`?"))));
        };
        source.login()?.ok_or_else(|| {
            Error::invalid(format!("`{name}` does not use OAuth")).with_help(
                "only an MCP server with a `url` does, if its entry has no `Authorization` header \
                 and does not turn `oauth` off",
            )
        })
    }

    pub(in crate::tools::mcp) fn of_server(server: Arc<Server>) -> Option<Self> {
        Some(Self { tokens: server.tokens.clone()?, server })
    }

    /// Whether the entry has client credentials, which need no user.
    pub(crate) fn is_machine(&self) -> bool {
        self.tokens.account.is_machine()
    }

    /// The address that the entry says the user comes back to. With port 0, any port will do.
    pub(crate) fn redirect_uri(&self) -> String {
        let settings = &self.tokens.account.settings;
        // Other clients register a fixed port under this name.
        let usual = || match settings.callback_port {
            Some(port) => format!("http://localhost:{port}/callback"),
            None => "http://127.0.0.1:0/callback".into(),
        };
        settings.redirect_uri.clone().unwrap_or_else(usual)
    }

    /// Finds the authorization server, and registers with it if the entry has no client of its own.
    pub(crate) async fn begin(
        &self,
        redirect_uri: &str,
        more: &[String],
    ) -> Result<PendingLogin<'_>> {
        let (account, failed) = (&self.tokens.account, |cause| self.failure(cause));
        let challenge =
            self.server.challenge().await.map_err(|error| Error::host(error.message))?;
        let hint = challenge.as_deref().filter(|challenge| !challenge.is_empty());
        let Discovered { mut manager, metadata, is_published, mut scopes } =
            account.discover(hint).await.map_err(failed)?;
        if challenge.is_none() && !is_published {
            let message = format!("the MCP server `{}` asks for no login", account.server);
            return Err(Error::invalid(message));
        }
        let earlier = LoginFile::of(account).map_err(failed)?.read().ok().flatten();
        if let Some(earlier) = earlier.filter(|it| !it.wanted_scopes.is_empty() || !more.is_empty())
        {
            scopes =
                union(union(scopes, earlier.credentials.granted_scopes), earlier.wanted_scopes);
        }
        scopes = union(scopes, more.iter().cloned());

        let settings = &account.settings;
        let mut request = AuthorizationRequest::new(redirect_uri).with_initial_scope_selection();
        let takes_document =
            metadata.additional_fields.get("client_id_metadata_document_supported")
                == Some(&true.into());
        let mut client_secret = None;
        if settings.client_id.is_some() {
            request.client_id = settings.client_id.clone();
            request.client_secret = settings.client_secret.clone();
        } else if takes_document && settings.client_metadata_url.is_some() {
            request.client_metadata_url = settings.client_metadata_url.clone();
        } else {
            // The session would register too, but keep to itself the secret that a refresh needs.
            let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
            let client = manager.register_client("strategy", redirect_uri, &scopes).await;
            let client = client.map_err(|error| {
                failed(describe(&error)).with_help(
                    "register a client with its authorization server, and put that `clientId` \
                     under `oauth` in the entry",
                )
            })?;
            client_secret = client.client_secret.clone();
            (request.client_id, request.client_secret) =
                (Some(client.client_id), client.client_secret);
        }
        request.scopes = scopes;
        let memory = InMemoryCredentialStore::new();
        manager.set_credential_store(memory.clone());
        let session = AuthorizationSession::new(manager, request).await;
        let session = session.map_err(|(_, error)| failed(describe(&error)))?;
        let challenge = hint.map(String::from);
        Ok(PendingLogin { login: self, session, memory, client_secret, challenge })
    }

    /// Connects as a run would, and gives the number of the server's tools.
    pub(crate) async fn try_out(&self) -> Result<usize> {
        let connection = self.server.connection().await;
        Ok(connection.map_err(|error| Error::host(error.message))?.tools().await.len())
    }

    /// Removes the login, and says whether there was one.
    pub(crate) async fn remove(&self) -> Result<bool> {
        let file = LoginFile::of(&self.tokens.account).map_err(Error::host)?;
        let _alone = file.lock().await.map_err(Error::host)?;
        file.remove().map_err(Error::host)
    }

    fn failure(&self, mut cause: String) -> Error {
        self.tokens.secrets.redactor().text(&mut cause);
        let server = &self.tokens.account.server;
        Error::host(format!("cannot log in to `{server}`: {}", clip(&cause, 1000)))
    }
}

impl PendingLogin<'_> {
    /// The page on which the user logs in.
    pub(crate) fn url(&self) -> &str {
        self.session.get_authorization_url()
    }

    /// Whether an address is where this login sent the user back to. Any page or program can visit
    /// a port on this machine, but cannot know the `state`.
    pub(crate) fn is_answered_by(&self, address: &Url) -> bool {
        let ours = Url::parse(self.url()).ok().and_then(|url| parameter(&url, "state"));
        ours.is_some() && parameter(address, "state") == ours
    }

    /// Trades the code in that address for tokens, and stores them.
    pub(crate) async fn finish(self, address: &Url) -> Result<()> {
        let (tokens, failed) = (&self.login.tokens, |cause| self.login.failure(cause));
        if let Some(error) = parameter(address, "error") {
            let reason =
                parameter(address, "error_description").map(|reason| format!(": {reason}"));
            let reason = reason.unwrap_or_default();
            return Err(failed(format!("the authorization server says {error}{reason}")));
        }
        let exchanged = async {
            self.session.handle_callback_url(address.as_str()).await?;
            self.memory.load().await
        };
        let credentials = exchanged.await.map_err(|error| failed(describe(&error)))?;
        let credentials = credentials.ok_or_else(|| failed("it gave no token".into()))?;
        let (client_secret, challenge) = (self.client_secret, self.challenge);
        let login =
            StoredLogin { credentials, client_secret, challenge, wanted_scopes: Vec::new() };
        let file = LoginFile::of(&tokens.account).map_err(failed)?;
        let alone = file.lock().await.map_err(failed)?;
        file.write(&login).map_err(failed)?;
        drop(alone);
        tokens.forget().await;
        Ok(())
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
