//! REST APIs as tools: one for each HTTP method, or one for each operation of an OpenAPI file.

mod base_url;
mod client;
mod headers;
mod methods;
mod openapi;
mod reply;
mod request;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;

use self::client::Client;
pub(super) use self::client::RestEndpoint;
use super::secrets::Secrets;
use super::{Source, SourceProblems, ToolError, ToolErrorKind, ToolMap, Tools};

/// One `"type": "rest"` entry. It contacts nobody until a tool is called.
struct RestApi {
    client: Arc<Client>,
    /// Whether the entry offers the tool of this name, which lacks the entry's own.
    offers: Box<dyn Fn(&str) -> bool + Send + Sync>,
    tools: OnceCell<Arc<ToolMap>>,
}

impl Tools {
    /// Adds a REST API. Its OpenAPI file decides what a guest can send, so no grant may reach that.
    pub(super) fn with_rest(
        mut self,
        name: &str,
        endpoint: RestEndpoint,
        secrets: Arc<Secrets>,
        offers: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Self {
        if let Some(file) = &endpoint.openapi {
            self = self.configured_from(file.clone());
        }
        let client = Arc::new(Client::new(name, endpoint, secrets));
        let api = RestApi { client, offers: Box::new(offers), tools: OnceCell::new() };
        if api.client.endpoint.openapi.is_none() {
            let _ = api.tools.set(api.offered(methods::tools(&api.client)));
        }
        self.with_source(name.into(), Arc::new(api))
    }
}

impl RestApi {
    fn offered(&self, mut tools: ToolMap) -> Arc<ToolMap> {
        let prefix = self.client.full_name("");
        tools.retain(|name, _| (self.offers)(&name[prefix.len()..]));
        Arc::new(tools)
    }

    async fn load(&self) -> Result<Arc<ToolMap>, ToolError> {
        let file = self.client.endpoint.openapi.clone().unwrap_or_default();
        // A large file would hold up every run that shares this thread.
        let client = Arc::clone(&self.client);
        let read = tokio::task::spawn_blocking(move || openapi::tools(&file, &client)).await?;
        read.map(|tools| self.offered(tools)).map_err(|error| {
            let cause = format!("cannot use its OpenAPI file: {error}");
            self.client.error(ToolErrorKind::Unavailable, &cause)
        })
    }
}

impl Source for RestApi {
    fn tools(&self) -> BoxFuture<'_, Result<Arc<ToolMap>, ToolError>> {
        async { self.tools.get_or_try_init(|| Box::pin(self.load())).await.cloned() }.boxed()
    }

    fn known_tools(&self) -> Option<Arc<ToolMap>> {
        self.tools.get().cloned()
    }

    fn takes_away(&self, tool: &str) -> bool {
        !(self.offers)(tool)
    }

    fn problems(&self) -> SourceProblems {
        SourceProblems::default()
    }

    fn programs(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        async { self.client.disconnect() }.boxed()
    }
}
