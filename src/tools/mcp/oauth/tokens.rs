//! The access token for one server: loading it, and getting another when it ends or is refused.

use std::sync::Arc;

use jiff::Timestamp;
use reqwest::header::HeaderValue;
use rmcp::transport::auth::{
    AuthError, ClientCredentialsConfig, CredentialStore, InMemoryCredentialStore,
    OAuthClientConfig, OAuthTokenResponse, WWWAuthenticateParams,
};
use serde_json::json;
use tokio::sync::Mutex;

use super::discovery::{Discovered, describe};
use super::store::{LoginFile, StoredLogin};
use super::{Account, assertion, union};
use crate::base::remedy::{Remedy, Term};
use crate::tools::secrets::Secrets;

/// A token is renewed this many seconds before it ends, or halfway through a shorter life.
const MARGIN: u64 = 30;
/// A server that wants more scopes than this is not believed.
const MAX_SCOPES: usize = 100;

pub(in crate::tools::mcp) struct Tokens {
    pub(super) account: Account,
    pub(super) secrets: Arc<Secrets>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_loaded: bool,
    token: Option<Token>,
    /// For a machine: the server's latest challenge, and the scopes that it has asked for.
    challenge: Option<String>,
    scopes: Vec<String>,
}

struct Token {
    header: HeaderValue,
    /// In seconds since 1970.
    renew_at: Option<u64>,
}

impl Token {
    fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|renew_at| renew_at <= now())
    }
}

impl Tokens {
    pub(in crate::tools::mcp) fn new(account: Account, secrets: Arc<Secrets>) -> Self {
        Self { account, secrets, state: Mutex::default() }
    }

    /// The `Authorization` to send, if there is one. What goes wrong here is met again, and told,
    /// when the server refuses the request.
    pub(in crate::tools::mcp) async fn current(self: &Arc<Self>) -> Option<HeaderValue> {
        let mut state = self.state.lock().await;
        if !std::mem::replace(&mut state.is_loaded, true) && !self.account.is_machine() {
            let login = LoginFile::of(&self.account).and_then(|file| file.read()).ok().flatten();
            state.token = login.and_then(|login| self.token_of(&login).ok());
        }
        let token = state.token.as_mut()?;
        let header = token.header.clone();
        if !token.is_due() {
            return Some(header);
        }
        // Tried once: until the server refuses it, the token may still be good.
        token.renew_at = None;
        drop(state);
        Some(self.renew(Some(header.clone()), None).await.unwrap_or(header))
    }

    /// A token in place of the `refused` one. The error is what to do about it.
    pub(in crate::tools::mcp) async fn renew(
        self: &Arc<Self>,
        refused: Option<HeaderValue>,
        challenge: Option<String>,
    ) -> Result<HeaderValue, String> {
        let this = Arc::clone(self);
        // On a task of its own: a refresh that was dropped halfway would lose the login.
        let renewal = tokio::spawn(async move {
            let mut state = this.state.lock().await;
            let latest = state.token.as_ref().map(|token| token.header.clone());
            if let Some(latest) = latest.filter(|latest| Some(latest) != refused.as_ref()) {
                return Ok(latest);
            }
            let token = if this.account.is_machine() {
                this.for_machine(&mut state, challenge).await?
            } else {
                this.for_user(refused, challenge).await?
            };
            Ok(state.token.insert(token).header.clone())
        });
        renewal.await.unwrap_or_else(|_| Err("its token could not be renewed".into()))
    }

    /// What to do when a new token is refused too.
    pub(in crate::tools::mcp) fn remedy_for_refusal(&self) -> String {
        if self.account.is_machine() {
            "it refuses a new token too; check the settings under `oauth`".into()
        } else {
            self.log_in("it refuses a new token too")
        }
    }

    /// Has the next request read the login again.
    pub(super) async fn forget(&self) {
        *self.state.lock().await = State::default();
    }

    async fn for_user(
        &self,
        refused: Option<HeaderValue>,
        challenge: Option<String>,
    ) -> Result<Token, String> {
        let file = LoginFile::of(&self.account)?;
        let read = || match file.read() {
            Ok(Some(login)) => Ok(login),
            Ok(None) => Err(self.log_in("it wants a login, or else a key in its `headers`")),
            Err(fault) => Err(self.log_in(&fault)),
        };
        // Read twice, so that a server with no login leaves no lock behind.
        read()?;
        let _alone = file.lock().await?;
        let mut login = read()?;
        let stored = self.token_of(&login).map_err(|fault| self.log_in(&fault))?;
        if Some(&stored.header) != refused.as_ref() && !stored.is_due() {
            return Ok(stored);
        }
        if let Some(scopes) = self.lacking_scopes(challenge.as_deref()) {
            login.wanted_scopes = union(login.wanted_scopes, scopes);
            login.wanted_scopes.truncate(MAX_SCOPES);
            file.write(&login)?;
            return Err(self.log_in("the login does not cover this"));
        }
        self.refresh(&mut login, challenge).await?;
        file.write(&login)?;
        self.token_of(&login)
    }

    async fn refresh(
        &self,
        login: &mut StoredLogin,
        challenge: Option<String>,
    ) -> Result<(), String> {
        let ended = || self.log_in("the login has ended");
        let failed = |cause: String| format!("its token could not be refreshed: {cause}");
        if json!(login.credentials.token_response)["refresh_token"].is_null() {
            return Err(ended());
        }
        let challenge = challenge.or(login.challenge.clone());
        let found = self.account.discover(challenge.as_deref()).await.map_err(failed)?;
        let (mut manager, memory) = (found.manager, InMemoryCredentialStore::new());
        let (id, settings) = (&login.credentials.client_id, &self.account.settings);
        let mut client = OAuthClientConfig::new(id, self.account.url.as_str());
        client.client_secret = login.client_secret.clone().or(settings.client_secret.clone());
        let refreshed = async {
            memory.save(login.credentials.clone()).await?;
            manager.set_credential_store(memory.clone());
            manager.configure_client(client)?;
            // It sends nothing to another authorization server than the one that gave the token.
            manager.refresh_token().await?;
            memory.load().await?.ok_or(AuthError::AuthorizationRequired)
        };
        login.credentials = refreshed.await.map_err(|error| match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => ended(),
            other => self.log_in(&failed(describe(&other))),
        })?;
        Ok(())
    }

    /// These tokens stay in memory, since another can be had at any time.
    async fn for_machine(
        &self,
        state: &mut State,
        challenge: Option<String>,
    ) -> Result<Token, String> {
        let Account { settings, url, .. } = &self.account;
        let failed = |cause: String| format!("no token could be had for it: {cause}");
        let lacking = self.lacking_scopes(challenge.as_deref()).unwrap_or_default();
        state.challenge = challenge.or(state.challenge.take());
        let Discovered { mut manager, metadata, mut scopes, .. } =
            self.account.discover(state.challenge.as_deref()).await.map_err(failed)?;
        scopes.retain(|scope| scope != "offline_access");
        state.scopes = union(union(std::mem::take(&mut state.scopes), scopes), lacking);
        state.scopes.truncate(MAX_SCOPES);

        let mut resource = url.clone();
        let _ = (resource.set_username(""), resource.set_password(None));
        resource.set_query(None);
        let resource = settings.resource.clone().unwrap_or(resource.into());
        let response = match &settings.client_secret {
            Some(secret) => {
                let config = ClientCredentialsConfig::ClientSecret {
                    client_id: settings.client_id.clone().unwrap_or_default(),
                    client_secret: secret.clone(),
                    scopes: state.scopes.clone(),
                    resource: Some(resource),
                };
                let exchanged = async {
                    manager.configure_client_credentials(&config)?;
                    manager.exchange_client_credentials(&config).await
                };
                exchanged.await.map_err(|error| describe(&error))
            }
            None => assertion::exchange(settings, &metadata, &state.scopes, &resource).await,
        };
        self.token(Some(&response.map_err(failed)?), Some(now()))
    }

    /// The scopes that a challenge says the token lacks.
    fn lacking_scopes(&self, challenge: Option<&str>) -> Option<Vec<String>> {
        let said = WWWAuthenticateParams::parse(challenge?, &self.account.url);
        let scopes = said.scope.iter().flat_map(|scopes| scopes.split_whitespace());
        said.is_insufficient_scope().then(|| scopes.take(MAX_SCOPES).map(String::from).collect())
    }

    fn token_of(&self, login: &StoredLogin) -> Result<Token, String> {
        if let Some(secret) = &login.client_secret {
            self.secrets.learn(&self.account.server, "client_secret", secret);
        }
        self.token(login.credentials.token_response.as_ref(), login.credentials.token_received_at)
    }

    /// From here on, what a response holds is redacted wherever a server repeats it.
    fn token(
        &self,
        response: Option<&OAuthTokenResponse>,
        received_at: Option<u64>,
    ) -> Result<Token, String> {
        let response = json!(response);
        for name in ["refresh_token", "access_token"] {
            self.secrets.learn(
                &self.account.server,
                name,
                response[name].as_str().unwrap_or_default(),
            );
        }
        let header = response["access_token"].as_str().map(|token| format!("Bearer {token}"));
        let header = header.and_then(|header| HeaderValue::try_from(header).ok());
        let mut header = header.ok_or("its token cannot be sent in a header")?;
        header.set_sensitive(true);
        let life = received_at.zip(response["expires_in"].as_u64());
        let renew_at = life.map(|(start, life)| start.saturating_add(life - MARGIN.min(life / 2)));
        Ok(Token { header, renew_at })
    }

    fn log_in(&self, why: &str) -> String {
        let change = format!("run {}", Term::Login(&self.account.server));
        format!("{why}: {}", Remedy::Configure(&change))
    }
}

fn now() -> u64 {
    Timestamp::now().as_second().try_into().unwrap_or_default()
}
