//! `strategy login` and `strategy logout`.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::Args;
use reqwest::Url;
use serde_json::json;

use crate::base::text::{counted, inert};
use crate::cli::redirect::RedirectListener;
use crate::cli::terminal::{console, prompt};
use crate::cli::{Context, Exit};
use crate::front::launch::Launch;
use crate::tools::{Login, PendingLogin};
use crate::{Error, Policy, Result, Tools};

const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Args)]
pub(crate) struct LoginArgs {
    #[command(flatten)]
    server: ServerArgs,
    /// Ask for this scope too
    #[arg(long, value_name = "SCOPE")]
    scope: Vec<String>,
    /// Only print the page's address
    #[arg(long)]
    no_browser: bool,
}

#[derive(Args)]
pub(crate) struct ServerArgs {
    /// The server's name in its file
    server: String,
    /// The file of MCP servers that has it
    #[arg(long, value_name = "FILE", required_unless_present = "policy")]
    mcp: Vec<PathBuf>,
    /// A policy whose `mcp` names that file
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl ServerArgs {
    fn tools(&self) -> Result<Tools> {
        let launch = self.policy.as_ref().map(|file| Policy::new().with_file(file)).transpose()?;
        let mcp = launch.map(|(_, launch)| launch.mcp).unwrap_or_default();
        Launch { mcp, ..Launch::default() }.tools(Tools::new(), &self.mcp)
    }

    pub fn log_out(self, context: &Context) -> Result<Exit> {
        let login = Login::of(&self.tools()?, &self.server)?;
        let was_removed = context.block_on(login.remove())?;
        if context.json {
            console::json(&json!({"server": self.server, "removed": was_removed}))?;
        } else {
            let done = if was_removed { "logged out of" } else { "there was no login to" };
            console::err(format!("{done} {}\n", inert(&self.server)));
        }
        Ok(Exit::passed(true))
    }
}

impl LoginArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let (tools, name) = (self.server.tools()?, &self.server.server);
        let login = Login::of(&tools, name)?;
        let work = async {
            if !login.is_machine() {
                self.authorize(&login).await?;
            }
            login.try_out().await
        };
        let Some(count) = context.block_on_with(&tools, work)? else { return Ok(Exit::Cancelled) };
        if context.json {
            console::json(&json!({"server": name, "tools": count}))?;
        } else {
            let done = if login.is_machine() { "no login is needed for" } else { "logged in to" };
            console::err(format!("{done} {}, which has {}\n", inert(name), counted(count, "tool")));
        }
        Ok(Exit::passed(true))
    }

    async fn authorize(&self, login: &Login) -> Result<()> {
        let mut listener = RedirectListener::bind(&login.redirect_uri()).await?;
        let pending = login.begin(listener.uri(), &self.scope).await?;
        let name = inert(&self.server.server);
        console::err(format!("log in to {name} on this page:\n\n{}\n\n", inert(pending.url())));
        if !self.no_browser {
            open_browser(pending.url());
        }
        let returned = async {
            tokio::select! {
                address = listener.wait_for(|address| pending.is_answered_by(address)) => address,
                address = pasted(&pending) => address,
            }
        };
        let address = tokio::time::timeout(PATIENCE, returned).await.map_err(|_| {
            Error::host(format!("nobody logged in within {} minutes", PATIENCE.as_secs() / 60))
        })?;
        pending.finish(&address).await
    }
}

/// A browser on another machine cannot reach our port, but its user can copy the address.
async fn pasted(pending: &PendingLogin<'_>) -> Url {
    if prompt::is_attended() {
        console::err("if the browser is on another machine, paste the address that it ends on: ");
        while let Some(Ok(line)) = prompt::read_line().await {
            match Url::parse(line.trim()) {
                Ok(address) if pending.is_answered_by(&address) => return address,
                _ => console::err("that is not this login's address; paste the whole of it: "),
            }
        }
    }
    std::future::pending().await
}

/// The address is on the screen too, so a browser that does not start is no error.
fn open_browser(url: &str) {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let chosen = std::env::var("BROWSER").ok().filter(|browser| !browser.trim().is_empty());
    let Some(browser) = chosen.or_else(|| prompt::is_attended().then(|| usual.into())) else {
        return;
    };
    let mut words = browser.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or(usual));
    command.args(words).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let _ = command.spawn();
}
