//! A `policy` table: the part of a wider policy that a mission, a child or a validator keeps.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Origin;
use crate::base::document::{Node, SettingError};
use crate::base::remedy::Term;
use crate::hooks::split_dir;
use crate::{Error, Policy, Result};

/// A table in the shape of a policy file. What it leaves out stays as the wider policy has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engines::mission) struct PolicyTable(Value);

impl PolicyTable {
    /// The `policy` of a mission or a criterion, if it has one.
    pub(super) fn read(owner: &Node<'_>, origin: Origin<'_>) -> Result<Option<Self>, SettingError> {
        let Some(table) = &owner.get("policy") else { return Ok(None) };
        origin.vet.map_or(Ok(()), |vet| vet(table))?;
        if let Some(grant) = table.get("env").or_else(|| table.get("mcp")) {
            let help = format!(
                "pass it to {}, or in the file given to {}",
                Term::MissionSetting,
                Term::PolicyFile
            );
            return Err(grant.fault("a mission can only narrow what it is given").with_help(help));
        }
        Policy::new().narrowed_by(table, Path::new(""))?;
        Ok(Some(Self(table.value().clone())))
    }

    /// What both `wider` and `scope` permit. Its paths start from `folder`.
    pub fn within(scope: Option<&Self>, wider: &Policy, folder: Option<&Path>) -> Result<Policy> {
        let Some(Self(table)) = scope else { return Ok(wider.clone()) };
        let table = Node::new(table);
        let narrowed = wider.narrowed_by(&table, folder.unwrap_or(Path::new("")))?;
        // Going on without a directory would only fail later, and less clearly.
        for dir in table.list("dir").iter().chain(&table.list("dir_rw")) {
            let (host, guest) = dir.parse(split_dir)?;
            if !narrowed.grants().iter().any(|kept| Path::new(&kept.guest).starts_with(guest)) {
                let message =
                    format!("a `policy` keeps {host:?}, which is not a granted directory");
                let help = format!(
                    "a mission grants nothing: it must exist, and be under {} or {}",
                    Term::Dir,
                    Term::DirRw
                );
                return Err(Error::invalid(message).with_help(help));
            }
        }
        if narrowed.libs().count() < table.list("lib").len() {
            let message = "a `policy` keeps a `lib` that is not in a granted directory";
            let help =
                format!("a mission grants nothing: it must exist, and be under {}", Term::Lib);
            return Err(Error::invalid(message).with_help(help));
        }
        Ok(narrowed)
    }
}
