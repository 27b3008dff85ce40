//! The entry of a server that is reached over HTTP.

use super::entry::{Entry, Pairs};
use super::oauth::{self, OAuth};
use super::variables::Place;
use super::{Endpoint, Target};
use crate::Diagnostic;
use crate::base::document::{Node, SettingError};
use crate::tools::mcp::remote::Remote;

pub(in crate::tools::mcp) struct RemoteEntry {
    pub url: String,
    pub headers: Pairs,
    pub transport: Transport,
    pub oauth: OAuth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::tools::mcp) enum Transport {
    /// Streamable HTTP.
    Http,
    /// The transport of protocol 2024-11-05.
    Sse,
    /// Either: most clients try one and then the other.
    Unspecified,
}

/// `kind` is the entry's `type`.
pub(super) fn read(
    entry: &mut Entry<'_>,
    url: &Node<'_>,
    kind: Option<&str>,
) -> Result<Target, SettingError> {
    let transport = match kind {
        Some("sse") => Transport::Sse,
        Some("http" | "streamablehttp") => Transport::Http,
        _ if entry.was_read("httpUrl") => Transport::Http,
        _ => Transport::Unspecified,
    };
    let remote = RemoteEntry {
        url: address(entry, url)?,
        headers: headers(entry)?,
        transport,
        oauth: oauth::read(entry)?,
    };
    let has_key = remote.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    if has_key && matches!(&remote.oauth, OAuth::On(settings) if settings.is_declared) {
        let warning =
            Diagnostic::new("`oauth` is ignored, since there is an `Authorization` header");
        entry.warnings.push(warning.with_help("take one of them out"));
    }
    match Remote::new(remote) {
        Ok(remote) => Ok(Target::Server(Endpoint::Remote(Box::new(remote)))),
        // Then the fault may be the environment's, and not the file's.
        Err(fault) if entry.variables.any_used => {
            Ok(Target::Unusable(format!("cannot be used: {fault}")))
        }
        Err(fault) => Err(entry.node.fault(fault)),
    }
}

pub(super) fn address(entry: &mut Entry<'_>, url: &Node<'_>) -> Result<String, SettingError> {
    let url = entry.text(url, Place::Value)?;
    entry.variables.secrets.add_url("url", &url);
    Ok(url)
}

/// The headers, in all the ways that clients give them. Later ones win.
pub(super) fn headers(entry: &mut Entry<'_>) -> Result<Pairs, SettingError> {
    let mut headers = Pairs::new();
    for table in [entry.get(&["http_headers"]), entry.get(&["headers"])] {
        headers.extend(entry.settings(table)?);
    }
    let from_variables = entry.get(&["env_http_headers"]).map(|table| table.entries());
    for (name, variable) in from_variables.transpose()?.unwrap_or_default() {
        if let Some(value) = entry.variables.require(variable_name(&variable)?) {
            entry.variables.secrets.add_setting(name, &value);
            headers.push((name.to_owned(), value));
        }
    }
    let token = match entry.get(&["bearer_token_env_var", "bearerTokenEnvVar"]) {
        Some(variable) => entry.variables.require(variable_name(&variable)?),
        None => {
            let token = entry.get(&["bearer_token", "bearerToken", "authorization_token"]);
            token.map(|token| entry.text(&token, Place::Value)).transpose()?
        }
    };
    if let Some(token) = token {
        let value = format!("Bearer {token}");
        entry.variables.secrets.add_setting("Authorization", &value);
        headers.push(("Authorization".into(), value));
    }
    Ok(headers)
}

/// People paste the token itself here, and an error about an unset variable would repeat it.
fn variable_name<'a>(node: &Node<'a>) -> Result<&'a str, SettingError> {
    let name = node.text()?;
    let is_usual = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    if is_usual || std::env::var_os(name).is_some() {
        return Ok(name);
    }
    Err(node.fault("it must be the name of an environment variable that is set, not its value"))
}
