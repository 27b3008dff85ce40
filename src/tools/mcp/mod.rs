//! MCP servers as tools, over stdio or Streamable HTTP.

mod config;
mod connection;
mod greeting;
mod handshake;
mod inbox;
mod listing;
mod log;
mod outbox;
mod post;
mod process;
mod program;
mod remote;
mod reply;
mod result;
mod server;
mod stdio;

use std::path::Path;

use self::config::Config;
use self::server::Server;
use super::Tools;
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

    fn with_servers(mut self, text: &str, file: Option<&Path>) -> Result<Self> {
        let taken: Vec<&str> = self.sources().map(|(name, _)| name).collect();
        let Config { servers, apis, files, warnings, renamed } = config::parse(text, file, &taken)?;
        for settings in servers {
            self = self.with_source(settings.name.to_string(), Server::new(settings));
        }
        for api in apis {
            let warning = crate::Diagnostic::new("REST entries are not supported");
            self =
                self.with_warning(super::config_warning::ConfigWarning::about(&api.name, warning));
        }
        self = files.into_iter().fold(self, Self::configured_from);
        Ok(warnings.into_iter().fold(self, Self::with_warning).with_renamed(renamed))
    }
}
