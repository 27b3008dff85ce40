//! The keys of an entry that are misspelt, or that were not read and may matter.

use super::entry::Entry;
use super::filter;
use crate::Diagnostic;
use crate::base::document::{Node, SettingError};
use crate::base::text::{clip, inert};

/// Gemini prefers `httpUrl` where an entry has `url` too.
pub(super) const URL: [&str; 4] = ["httpUrl", "url", "serverUrl", "uri"];
const COMMON: [&str; 11] = [
    "args",
    "command",
    "cwd",
    "disabled",
    "enabled",
    "env",
    "envFile",
    "headers",
    "public",
    "startupTimeout",
    "type",
];
/// A key that holds one of these bears on how a server knows its client, or the other way round.
const AUTHENTICATION_WORDS: [&str; 22] = [
    "account",
    "audience",
    "auth",
    "bearer",
    "cabundle",
    "cert",
    "clientid",
    "cookie",
    "credential",
    "env",
    "header",
    "jwt",
    "key",
    "login",
    "pass",
    "proxy",
    "scope",
    "secret",
    "ssl",
    "tls",
    "token",
    "username",
];

/// Other clients' keys are left alone, but not a slip in one that is read here.
pub(super) fn check_spelling(entry: &Entry<'_>) -> Result<(), SettingError> {
    let known = || COMMON.iter().chain(&URL).chain(&filter::INCLUDE).chain(&filter::EXCLUDE);
    for (key, node) in entry.node.entries()? {
        let is_slip =
            |ours: &&&str| strsim::osa_distance(&key.to_lowercase(), &ours.to_lowercase()) <= 1;
        if !known().any(|ours| *ours == key)
            && key != "env_file"
            && let Some(meant) = known().find(is_slip)
        {
            return Err(node
                .fault("there is no such key")
                .with_help(format!("did you mean `{meant}`?")));
        }
    }
    for switch in ["disabled", "enabled"] {
        entry.node.is_on(switch)?;
    }
    match entry.node.get("sandboxEnabled") {
        Some(switch) if switch.switch()? => Err(switch
            .fault("the editor's sandbox is not there to confine this server")
            .with_help("take the key out to run it with your own rights")),
        _ => Ok(()),
    }
}

/// Warns of each key that was not read and bears on authentication.
pub(super) fn warn_of_unread(entry: &mut Entry<'_>) -> Result<(), SettingError> {
    for (key, node) in entry.node.entries()? {
        // The keys under `tools` are the names of tools.
        if !entry.was_read(key) && key != "tools" {
            warn_within(entry, key, &node);
        }
    }
    Ok(())
}

/// Some clients keep such keys further down, as in `requestOptions.headers`.
fn warn_within(entry: &mut Entry<'_>, path: &str, node: &Node<'_>) {
    let words = path.to_lowercase().replace(['_', '-'], "");
    let words = words.replace("authoriz", "auth").replace("author", "");
    if AUTHENTICATION_WORDS.iter().any(|word| words.contains(word)) {
        return warn_ignored(entry, path, node);
    }
    for (key, below) in node.entries().unwrap_or_default() {
        warn_within(entry, &format!("{path}.{key}"), &below);
    }
}

pub(super) fn warn_ignored(entry: &mut Entry<'_>, key: &str, node: &Node<'_>) {
    let value = node.value();
    let is_empty = value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|table| table.is_empty());
    if !is_empty {
        let message = format!("`{}` is ignored", inert(&clip(key, 80)));
        let help =
            "a program gets credentials from `env`, and a remote server from `headers` or `oauth`";
        entry.warnings.push(Diagnostic::new(message).with_help(help));
    }
}
