//! Reading the files in which MCP clients list their servers.
//!
//! Messages name keys and never quote values, since any value may be a credential.

mod document;
mod entry;
mod env_file;
mod filter;
mod keys;
mod layout;
mod local;
mod names;
mod oauth;
mod remote;
mod rest;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use self::document::Document;
use self::entry::Entry;
pub(crate) use self::filter::ToolFilter;
use self::layout::Listed;
pub(super) use self::oauth::{Grant, OAuth, OAuthSettings};
pub(super) use self::remote::{RemoteEntry, Transport};
pub(super) use self::rest::RestEntry;
use super::program::Program;
use super::remote::Remote;
use crate::Result;
use crate::base::document::{Node, SettingError};
use crate::tools::config_warning::ConfigWarning;
use crate::tools::rest::RestEndpoint;
use crate::tools::secrets::Secrets;

const DEFAULT_STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
const TYPE_KEYS: [&str; 3] = ["type", "transport", "transportType"];

/// What a file holds.
#[derive(Default)]
pub(super) struct Config {
    pub(super) servers: Vec<ServerSettings>,
    pub(super) apis: Vec<RestEntry>,
    /// The other files that values were read from.
    pub(super) files: Vec<PathBuf>,
    /// Each name that cannot be used as it is written, with the one that is.
    pub(super) renamed: Vec<(String, Arc<str>)>,
    pub(super) warnings: Vec<ConfigWarning>,
}

/// One server's entry, with its variables filled in.
pub(super) struct ServerSettings {
    pub(super) name: Arc<str>,
    /// What messages call it. A REST entry that cannot be used is kept as a server that never starts.
    pub(super) noun: &'static str,
    /// Where it is, or why it cannot be used. The error completes "the server …".
    pub(super) endpoint: Result<Endpoint, String>,
    pub(super) startup_timeout: Duration,
    pub(super) filter: ToolFilter,
    /// Those of the whole file, since one server may come across another's.
    pub(super) secrets: Arc<Secrets>,
}

impl ServerSettings {
    pub(super) fn program(&self) -> Option<&Program> {
        match &self.endpoint {
            Ok(Endpoint::Program(program)) => Some(program),
            _ => None,
        }
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(self.endpoint, Ok(Endpoint::Remote(_)))
    }
}

pub(super) enum Endpoint {
    Program(Program),
    Remote(Box<Remote>),
}

/// An entry that has been read, before the secrets of the whole file are known.
struct Draft {
    target: Target,
    startup_timeout: Duration,
    filter: ToolFilter,
}

enum Target {
    Server(Endpoint),
    Rest(Box<RestEndpoint>),
    /// Completes "the server …".
    Unusable(String),
}

/// Reads every enabled entry of `text`, which came from `file` if from any. Names in `taken` are
/// refused. A mistake disables its entry alone, unless every entry has one.
pub(super) fn parse(text: &str, file: Option<&Path>, taken: &[&str]) -> Result<Config> {
    let document = Document::parse(text, file)?;
    let top = Node::new(&document.top);
    let listed = layout::servers(&top).map_err(|fault| document.locate(fault))?;
    let mut config = Config::default();
    let named = names::assign(&listed, taken, &mut config.warnings);
    let named = named.map_err(|fault| document.locate(fault))?;

    let (mut secrets, mut drafts, mut mistakes) = (Secrets::default(), Vec::new(), Vec::new());
    for (name, listed) in named {
        if *name != *listed.name {
            config.renamed.push((listed.name.into(), Arc::clone(&name)));
        }
        let mut entry = Entry::new(listed.node.clone(), &top, &document.folder);
        let read = document.check_repeats(&listed.node).and_then(|()| read(&mut entry, listed));
        let draft = read.unwrap_or_else(|fault| {
            let mistake = document.locate(fault);
            let cause = format!("cannot be used: {}", document.describe(&mistake));
            mistakes.push(mistake);
            entry.warnings.clear();
            Draft {
                target: Target::Unusable(cause),
                startup_timeout: DEFAULT_STARTUP_TIMEOUT,
                filter: ToolFilter::default(),
            }
        });
        let warnings = entry.warnings.into_iter();
        config.warnings.extend(warnings.map(|warning| ConfigWarning::about(&name, warning)));
        config.files.extend(entry.variables.files);
        secrets.merge(entry.variables.secrets);
        drafts.push((name, noun(&listed.node), draft));
    }
    if mistakes.len() == drafts.len()
        && let Some(first) = mistakes.into_iter().next()
    {
        return Err(first);
    }

    let secrets = Arc::new(secrets);
    for (name, noun, Draft { target, startup_timeout, filter }) in drafts {
        let secrets = Arc::clone(&secrets);
        let endpoint = match target {
            Target::Server(endpoint) => Ok(endpoint),
            Target::Unusable(cause) => Err(cause),
            Target::Rest(endpoint) => {
                config.apis.push(RestEntry { name, endpoint, filter, secrets });
                continue;
            }
        };
        let settings = ServerSettings { name, noun, endpoint, startup_timeout, filter, secrets };
        config.servers.push(settings);
    }
    Ok(config)
}

fn noun(entry: &Node<'_>) -> &'static str {
    let kind = TYPE_KEYS.iter().find_map(|key| entry.value()[key].as_str());
    if kind.is_some_and(|kind| kind.eq_ignore_ascii_case("rest")) {
        "REST API"
    } else {
        "MCP server"
    }
}

fn read(entry: &mut Entry<'_>, listed: &Listed<'_>) -> Result<Draft, SettingError> {
    keys::check_spelling(entry)?;
    let filter = ToolFilter::read(entry, listed.name)?;
    let mut target = target(entry)?;
    if let Some(cause) = entry.variables.missing.take() {
        target = Target::Unusable(cause);
    }
    let startup_timeout = startup_timeout(entry)?;
    let public = entry.texts(&["public"])?;
    entry.variables.secrets.exempt(&public);
    keys::warn_of_unread(entry)?;
    Ok(Draft { target, startup_timeout, filter })
}

fn target(entry: &mut Entry<'_>) -> Result<Target, SettingError> {
    let declared = entry.get(&TYPE_KEYS);
    let kind = declared.as_ref().map(Node::text).transpose()?;
    let kind = kind.map(|kind| kind.to_lowercase().replace(['-', '_'], ""));
    let (command, url) = (entry.get(&["command"]), entry.get(&keys::URL));
    match (kind.as_deref(), command, url) {
        (None | Some("stdio" | "local"), Some(command), None) => {
            Ok(Target::Server(Endpoint::Program(local::read(entry, &command)?)))
        }
        (kind @ (None | Some("http" | "streamablehttp" | "remote" | "sse")), None, Some(url)) => {
            remote::read(entry, &url, kind)
        }
        (Some("rest"), None, Some(url)) => rest::read(entry, &url),
        (None, None, None) if entry.get(&["settings", "source"]).is_some() => Ok(Target::Unusable(
            "is started by an editor's extension; give its entry a `command` or a `url`".into(),
        )),
        (Some("rest"), ..) => Err(entry.node.fault("a REST API needs a `url`, and no `command`")),
        (None | Some("stdio" | "local" | "http" | "streamablehttp" | "remote" | "sse"), ..) => {
            Err(entry
                .node
                .fault("a server needs either `command` (type stdio) or `url` (type http)"))
        }
        _ => Err(declared
            .unwrap_or_else(|| entry.node.clone())
            .fault(r#"it must be "stdio", "http", "sse" or "rest""#)),
    }
}

fn startup_timeout(entry: &mut Entry<'_>) -> Result<Duration, SettingError> {
    let in_seconds = entry.get(&["startupTimeout", "startup_timeout_sec"]).map(|node| (node, 1.0));
    let given = in_seconds.or_else(|| Some((entry.get(&["startup_timeout_ms"])?, 1000.0)));
    let Some((node, per_second)) = given else { return Ok(DEFAULT_STARTUP_TIMEOUT) };
    node.amount(|text| {
        let seconds = text.parse().map(|amount: f64| amount / per_second);
        let timeout = seconds.ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        timeout.filter(|timeout| !timeout.is_zero()).ok_or("it must be a positive number".into())
    })
}
