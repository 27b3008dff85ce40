//! A policy as people write it: a TOML file, or the same shape inside another document.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Effect, Limits, Mode, Policy, ToolRule};
use crate::base::document::{self, Node, SettingError};
use crate::base::remedy::Term;
use crate::base::units::{parse_count, parse_duration};
use crate::{Error, Result};

const POLICY_KEYS: [&str; 7] = ["mode", "dir", "dir_rw", "lib", "env", "limits", "tools"];
const LAUNCH_KEYS: [&str; 6] = ["mcp", "model", "input", "input_file", "seed", "dry_run"];
const TOOLS_KEYS: [&str; 5] = ["allow", "ask", "deny", "trust", "rules"];
const RULE_KEYS: [&str; 5] = ["max_calls", "timeout", "schema", "effect", "idempotency_key"];

impl Policy {
    /// Reads a policy in TOML. Its paths are relative to the file, which no grant can reach.
    ///
    /// The keys `mcp`, `model`, `input`, `input_file` and `seed` are for the command line, and have
    /// no effect here. `dry_run = true` is refused, since passing over it would make real calls.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let dry_run = |root: &Node<'_>, _: &Path| root.is_on("dry_run");
        match Self::new().with_file_and(path, dry_run)? {
            (_, true) => Err(no_dry_run().in_file(path)),
            (policy, false) => Ok(policy),
        }
    }

    /// This policy with a file's terms on top, and what `rest` reads from the file's other keys. It
    /// is given the file's top table and its folder.
    pub(crate) fn with_file_and<T>(
        self,
        path: &Path,
        rest: impl FnOnce(&Node<'_>, &Path) -> Result<T, SettingError>,
    ) -> Result<(Self, T)> {
        let file = std::path::absolute(path).map_err(|cause| Error::unreadable(path, &cause))?;
        let folder = file.parent().unwrap_or(&file);
        let (policy, rest) = document::read_toml(path, |root| {
            check_top(root, &[&POLICY_KEYS[..], &LAUNCH_KEYS].concat())?;
            Ok((self.with_terms(root, folder)?, rest(root, folder)?))
        })?;
        Ok((policy.with_source(file), rest))
    }

    /// This policy with a table in a policy file's shape on top, as flags go on top of a file.
    pub(crate) fn with_table(mut self, table: &Node<'_>) -> Result<Self, SettingError> {
        check_top(table, &POLICY_KEYS)?;
        for dir in table.list("dir").iter().chain(&table.list("dir_rw")) {
            self = self.without_dir(dir.parse(split_dir)?.1);
        }
        self.with_terms(table, Path::new(""))
    }

    /// Notes a file that this policy was read from, so that no grant can reach it.
    pub(crate) fn with_source(self, file: PathBuf) -> Self {
        self.edit(|terms| terms.sources.push(file))
    }

    /// This policy, narrowed by a table in a policy file's shape. What the table leaves out stays
    /// as it is here: each limit, the mode, the environment, the tools if it has no `allow`, the
    /// directories if it names none, and likewise the libraries. Its paths are relative to `folder`.
    pub(crate) fn narrowed_by(
        &self,
        table: &Node<'_>,
        folder: &Path,
    ) -> Result<Self, SettingError> {
        check_top(table, &POLICY_KEYS)?;
        let mut child = Self { limits: self.limits, ..Self::new() }
            .edit(|terms| terms.env = self.terms.env.clone());
        if table.get("tools").and_then(|tools| tools.get("allow")).is_none() {
            child = child.allow("*");
        }
        let narrowed = self.narrow(&child.with_terms(table, folder)?);
        let names = |keys: &[&str]| keys.iter().any(|key| table.get(key).is_some());
        let dirs = if names(&["dir", "dir_rw"]) { &narrowed } else { self };
        let libs = if names(&["lib"]) { &narrowed } else { self };
        let dirs = dirs.grants().iter().filter(|grant| !grant.is_lib());
        let grants = dirs.chain(libs.libs()).cloned().collect();
        Ok(narrowed.edit(|terms| terms.grants = grants))
    }

    /// Adds the terms of a table whose keys have been checked.
    fn with_terms(mut self, table: &Node<'_>, folder: &Path) -> Result<Self, SettingError> {
        if let Some(mode) = table.get("mode") {
            self.mode = mode.one_of(Mode::ALL.map(|mode| (mode.as_str(), mode)))?;
        }
        for (key, writable) in [("dir", false), ("dir_rw", true)] {
            for dir in table.list(key) {
                let (host, guest) = dir.parse(split_dir)?;
                self = self.grant(folder.join(host), guest.into(), writable);
            }
        }
        for lib in table.list("lib") {
            self = self.lib(folder.join(lib.parse(check_lib)?));
        }
        for (name, value) in table.entries_of("env")? {
            let text = value.as_written().scalar()?;
            check_variable(name, &text).map_err(|fault| value.fault(fault))?;
            self = self.env(name, text);
        }
        if let Some(limits) = table.get("limits") {
            limits.only(&Limits::NAMES)?;
            for (name, value) in limits.entries()? {
                self.limits.set(name, &value.scalar()?).map_err(|error| {
                    let message = &error.diagnostic().message;
                    value.fault(message.split_once(": ").map_or(&**message, |(_, cause)| cause))
                })?;
            }
        }
        match table.get("tools") {
            Some(tools) => self.with_tools(&tools),
            None => Ok(self),
        }
    }

    fn with_tools(mut self, tools: &Node<'_>) -> Result<Self, SettingError> {
        tools.only(&TOOLS_KEYS)?;
        let patterns = |key| -> Result<Vec<&str>, SettingError> {
            let checked = |text| check_pattern(text).map(|()| text);
            tools.list(key).iter().map(|pattern| pattern.parse(checked)).collect()
        };
        self = patterns("allow")?.into_iter().fold(self, Self::allow);
        self = patterns("ask")?.into_iter().fold(self, Self::ask);
        self = patterns("deny")?.into_iter().fold(self, Self::deny);
        self = patterns("trust")?.into_iter().fold(self, Self::trust);
        for (pattern, rule) in tools.entries_of("rules")? {
            check_pattern(pattern).map_err(|fault| rule.fault(fault))?;
            self = self.rule(pattern, read_rule(pattern, &rule)?);
        }
        Ok(self)
    }
}

/// Refuses unknown keys, and says where those belong that are only in the wrong place.
fn check_top(table: &Node<'_>, known: &[&str]) -> Result<(), SettingError> {
    for (key, value) in table.entries()? {
        let home = match key {
            _ if Limits::NAMES.contains(&key) => "limits",
            _ if TOOLS_KEYS.contains(&key) => "tools",
            _ => continue,
        };
        return Err(value
            .fault("it is in the wrong place")
            .with_help(format!("put it under [{home}]")));
    }
    // In TOML, a key that follows a [heading] belongs to it.
    for heading in ["limits", "tools"] {
        for (key, value) in table.entries_of(heading)? {
            if known.contains(&key) {
                let help = "put it at the top of the policy, before any [heading]";
                return Err(value.fault("it is in the wrong place").with_help(help));
            }
        }
    }
    table.only(known)
}

fn read_rule(pattern: &str, table: &Node<'_>) -> Result<ToolRule, SettingError> {
    let is_nested = |(key, value): &(&str, Node<'_>)| !RULE_KEYS.contains(key) && value.is_table();
    if let Some((key, value)) = table.entries()?.into_iter().find(is_nested) {
        let help = format!("a pattern with a dot needs quotes: [tools.rules.\"{pattern}.{key}\"]");
        return Err(value.fault("a rule has no such key").with_help(help));
    }
    table.only(&RULE_KEYS)?;
    let mut rule = ToolRule::new();
    if let Some(calls) = table.get("max_calls") {
        rule = rule.max_calls(calls.amount(parse_count)?);
    }
    if let Some(timeout) = table.get("timeout") {
        rule = rule.timeout(timeout.amount(parse_duration)?);
    }
    if let Some(effect) = table.get("effect") {
        rule = rule.effect(effect.one_of([("read", Effect::Read), ("write", Effect::Write)])?);
    }
    if let Some(argument) = table.get("idempotency_key") {
        rule = rule.idempotency_key(argument.text()?);
    }
    if let Some(schema) = table.get("schema") {
        // JSON can be pasted in as a string, which is also the only way to write `null`.
        let value = match schema.value() {
            Value::String(_) => schema.parse(|text| {
                crate::base::json::parse(text.as_bytes()).map_err(|fault| format!("it {fault}"))
            })?,
            value => value.clone(),
        };
        rule = rule.schema(value).map_err(|error| schema.fault(&error.diagnostic().message))?;
    }
    Ok(rule)
}

/// The error for a file with `dry_run = true`, given to something that cannot do a dry run.
pub(crate) fn no_dry_run() -> Error {
    Error::invalid("the policy has `dry_run = true`, and this would make real calls")
        .with_help(format!("take it out of the file; {} does the same", Term::StartDryRun))
}

/// Reads `HOST[::GUEST]`.
pub(crate) fn split_dir(spec: &str) -> Result<(&str, &str), String> {
    match spec.rsplit_once("::").unwrap_or((spec, spec)) {
        ("", _) | (_, "") => Err(format!("`{spec}` is not HOST or HOST::GUEST, as in data::/data")),
        paths => Ok(paths),
    }
}

/// An empty path would grant the policy's own folder.
fn check_lib(path: &str) -> Result<&str, String> {
    if path.is_empty() { Err("it must name a directory".into()) } else { Ok(path) }
}

/// Refuses what was surely meant as something else, as a `deny` that matches nothing is silent.
pub(crate) fn check_pattern(text: &str) -> Result<(), String> {
    if text.is_empty() || text.trim() != text {
        Err("a pattern cannot be empty, or start or end with a space".into())
    } else if text.contains([',', '|']) {
        Err(format!("`{text}` is one pattern, in which only * is special; give each one apart"))
    } else {
        Ok(())
    }
}

pub(crate) fn check_variable(name: &str, value: &str) -> Result<(), String> {
    if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        return Err("a variable needs a name with no `=`, and cannot hold NUL".into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn narrowed(parent: &Policy, table: Value) -> Result<Policy> {
        Ok(parent.narrowed_by(&Node::new(&table), Path::new("/"))?)
    }

    #[test]
    fn a_table_inherits_what_it_leaves_out_and_widens_nothing() {
        let mut parent = Policy::new().allow("a.*").mode(Mode::Ask).dir("/usr", "/u").env("K", "v");
        parent.limits.set("fuel", "none").unwrap();
        let wishes =
            json!({ "mode": "auto", "limits": { "timeout": "none" }, "tools": { "deny": "a.x" } });
        let child = narrowed(&parent, wishes).unwrap();
        assert_eq!((child.limits, child.mode), (parent.limits, Mode::Ask));
        assert_eq!((child.grants(), child.variables()), (parent.grants(), parent.variables()));
        assert_eq!(
            ["a.y", "a.x", "b"].map(|tool| child.access(tool, false).is_ok()),
            [true, false, false]
        );

        let child = narrowed(&parent, json!({ "dir": [], "tools": { "allow": [] } })).unwrap();
        assert!(child.grants().is_empty() && child.access("a.y", false).is_err());
    }

    #[test]
    fn a_table_cannot_start_a_server_or_read_an_input() {
        for key in LAUNCH_KEYS {
            let error = narrowed(&Policy::new(), json!({ key: "x" })).unwrap_err();
            assert!(error.to_string().contains("there is no such key"), "{error}");
        }
    }
}
