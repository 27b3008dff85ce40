//! Reading the values of one entry, with its variables filled in and its secrets noted.

use std::path::{Path, PathBuf};

use super::variables::{Place, Variables};
use crate::Diagnostic;
use crate::base::document::{Node, SettingError};

pub(super) type Pairs = Vec<(String, String)>;

pub(super) struct Entry<'a> {
    pub(super) node: Node<'a>,
    /// The whole file.
    pub(super) top: &'a Node<'a>,
    /// The file's folder.
    pub(super) folder: &'a Path,
    pub(super) variables: Variables<'a>,
    pub(super) warnings: Vec<Diagnostic>,
    read: Vec<String>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(node: Node<'a>, top: &'a Node<'a>, folder: &'a Path) -> Self {
        let variables = Variables::new(top.value(), node.value(), folder);
        Self { node, top, folder, variables, warnings: Vec::new(), read: Vec::new() }
    }

    /// The value under the first of these spellings that the entry has.
    pub(super) fn get(&mut self, spellings: &[&str]) -> Option<Node<'a>> {
        let (key, node) = spellings.iter().find_map(|&key| Some((key, self.node.get(key)?)))?;
        self.read.push(key.into());
        Some(node)
    }

    pub(super) fn was_read(&self, key: &str) -> bool {
        self.read.iter().any(|read| read == key)
    }

    /// A scalar's text. People write ports and switches without quotes.
    pub(super) fn text(&mut self, node: &Node<'_>, place: Place) -> Result<String, SettingError> {
        let expanded = self.variables.expand(&node.scalar()?, place, &mut self.warnings);
        expanded.map_err(|fault| node.fault(fault))
    }

    pub(super) fn path(&mut self, node: &Node<'_>) -> Result<PathBuf, SettingError> {
        Ok(from_home(&self.text(node, Place::Value)?))
    }

    /// The items of a list, or a lone value.
    pub(super) fn texts(&mut self, spellings: &[&str]) -> Result<Vec<String>, SettingError> {
        let items = self.get(spellings).map(|list| list.items()).unwrap_or_default();
        items.iter().map(|item| self.text(item, Place::Value)).collect()
    }

    /// The variables or headers in `table`. Those that are null are left out.
    pub(super) fn settings(&mut self, table: Option<Node<'_>>) -> Result<Pairs, SettingError> {
        let mut pairs = Vec::new();
        for (name, node) in table.map(|table| table.entries()).transpose()?.unwrap_or_default() {
            if !node.value().is_null() {
                let value = self.text(&node, Place::Value)?;
                self.variables.secrets.add_setting(name, &value);
                pairs.push((name.to_owned(), value));
            }
        }
        Ok(pairs)
    }
}

/// A path in which a leading `~` is the home folder.
pub(super) fn from_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
