//! MCP servers as tools, over stdio or HTTP.

mod call;
mod client;
mod config;
mod connection;
mod events;
mod failure;
mod greeting;
mod handshake;
mod hud;
mod inbox;
mod listing;
mod log;
mod oauth;
mod outbox;
mod post;
mod process;
mod program;
mod questions;
mod remote;
mod reply;
mod requester;
mod resources;
mod result;
mod server;
mod sse;
mod stdio;

use std::path::Path;

use futures_util::FutureExt;

use self::config::{Config, RestEntry};
pub(crate) use self::hud::{HudServer, HudStep};
pub(crate) use self::oauth::{Login, PendingLogin};
use self::server::Server;
use super::{Elicitation, ElicitationAnswer, Respondent, Tools};
use crate::base::text;
use crate::{Error, Result};

/// The most that one reply, or a server's whole list of tools, may hold.
const MAX_REPLY_BYTES: usize = 64 << 20;
/// The most that a list of tools may take once parsed, unless that is under four times its size.
const MAX_LIST_PARSED_BYTES: u64 = 128 << 20;

impl Tools {
    /// Adds the servers of an `mcpServers` file, as MCP clients write it. Their tools are named
    /// `SERVER.TOOL`. Each server starts when it is first needed, and no grant can reach the file.
    ///
    /// Await [`close`](Self::close) to let the servers finish; dropping the last clone signals them.
    pub fn mcp_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = text::read_text(path)?;
        let file = std::path::absolute(path).map_err(|cause| Error::unreadable(path, &cause))?;
        let tools = self.with_servers(&text, Some(&file));
        Ok(tools.map_err(|error| error.in_file(path))?.configured_from(file))
    }

    /// As [`mcp_file`](Self::mcp_file), from the file's text.
    ///
    /// ```
    /// let servers = r#"{"mcpServers": {"git": {"command": "mcp-server-git"}}}"#;
    /// let tools = strategy_runtime::Tools::new().mcp_json(servers)?;
    /// # Ok::<(), strategy_runtime::Error>(())
    /// ```
    pub fn mcp_json(self, text: &str) -> Result<Self> {
        self.with_servers(&text::normalise(text), None)
    }

    /// Sets who answers when an MCP server asks the user something in the middle of a call. The run's
    /// clock stands still meanwhile, and the question and its answer go in the journal.
    ///
    /// Only with this are servers told that they may ask, so set it before one has started.
    ///
    /// ```
    /// use strategy_runtime::{ElicitationAnswer, Tools};
    ///
    /// let tools = Tools::new().on_elicitation(|question| async move {
    ///     println!("{} asks: {:?}", question.server, question.message);
    ///     ElicitationAnswer::Decline
    /// });
    /// ```
    pub fn on_elicitation<F>(
        self,
        answer: impl Fn(Elicitation) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ElicitationAnswer> + Send + 'static,
    {
        let callback = Box::new(move |question| answer(question).boxed());
        self.with_respondent(Respondent { callback, decider: None })
    }

    fn with_servers(mut self, text: &str, file: Option<&Path>) -> Result<Self> {
        let taken: Vec<&str> = self.sources().map(|(name, _)| name).collect();
        let Config { servers, apis, files, warnings, renamed } = config::parse(text, file, &taken)?;
        for settings in servers {
            self = self.with_source(settings.name.to_string(), Server::new(settings));
        }
        for RestEntry { name, endpoint, filter, secrets } in apis {
            self = self.with_rest(&name, *endpoint, secrets, move |tool| filter.allows(tool));
        }
        self = files.into_iter().fold(self, Self::configured_from);
        Ok(warnings.into_iter().fold(self, Self::with_warning).with_renamed(renamed))
    }
}
