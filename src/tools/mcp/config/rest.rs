//! The entry of a REST API.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::entry::{Entry, Pairs};
use super::variables::Place;
use super::{ToolFilter, remote};
use crate::base::document::{Node, SettingError};
use crate::tools::secrets::Secrets;

/// An entry of `"type": "rest"`, with its variables filled in.
#[expect(dead_code, reason = "nothing serves it yet")]
pub(crate) struct RestEntry {
    pub name: Arc<str>,
    pub url: String,
    pub headers: Pairs,
    /// The keys that are not read here.
    pub table: Map<String, Value>,
    /// What relative paths start from.
    pub folder: PathBuf,
    pub filter: ToolFilter,
    /// Those of the whole file.
    pub secrets: Arc<Secrets>,
}

/// What the entry itself says.
pub(super) struct RestTable {
    url: String,
    headers: Pairs,
    table: Map<String, Value>,
    folder: PathBuf,
}

impl RestTable {
    pub(super) fn read(entry: &mut Entry<'_>, url: &Node<'_>) -> Result<Self, SettingError> {
        let (url, headers) = (remote::address(entry, url)?, remote::headers(entry)?);
        let mut table = Map::new();
        for (key, node) in entry.node.entries()? {
            if !entry.was_read(key) {
                let value = match node.value() {
                    Value::String(_) => entry.text(&node, Place::Value)?.into(),
                    other => other.clone(),
                };
                table.insert(key.into(), value);
            }
        }
        Ok(Self { url, headers, table, folder: entry.folder.into() })
    }

    pub(super) fn finish(
        self,
        name: Arc<str>,
        filter: ToolFilter,
        secrets: Arc<Secrets>,
    ) -> RestEntry {
        let Self { url, headers, table, folder } = self;
        RestEntry { name, url, headers, table, folder, filter, secrets }
    }
}
