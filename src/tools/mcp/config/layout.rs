//! Where each client's file keeps its servers, and which of them it has switched off.

use super::keys;
use crate::base::document::{Node, SettingError};

pub(super) const EXAMPLE: &str =
    r#"write {"mcpServers": {"NAME": {"command": "…", "args": ["…"]}}}"#;

/// The ways to a table of servers.
const TABLES: [&[&str]; 9] = [
    &["mcpServers"],
    &["servers"],
    &["mcp_servers"],
    &["context_servers"],
    &["mcp", "servers"],
    &["mcp", "mcpServers"],
    &["mcp.servers"],
    &["amp.mcpServers"],
    &["customizations", "vscode", "mcp", "servers"],
];
/// The ways to a list of the only servers that may be used.
const ALLOWED: [&[&str]; 2] = [&["mcp", "allowed"], &["allowMCPServers"]];
/// The ways to a list of servers that may not be used.
const EXCLUDED: [&[&str]; 4] = [
    &["mcp", "excluded"],
    &["excludeMCPServers"],
    &["disabledMcpServers"],
    &["disabledMcpjsonServers"],
];

/// An entry, under the name that the file gives it.
pub(super) struct Listed<'a> {
    pub(super) name: &'a str,
    pub(super) node: Node<'a>,
}

/// The entries that are not switched off.
pub(super) fn servers<'a>(top: &Node<'a>) -> Result<Vec<Listed<'a>>, SettingError> {
    let project = current_project(top);
    let mut entries = match (tables(top)?, &project) {
        (Some(entries), _) => entries,
        (None, Some(_)) => Vec::new(),
        (None, None) => bare_entries(top).ok_or_else(|| {
            top.fault("there is no `mcpServers` object, or other list of servers")
                .with_help(EXAMPLE)
        })?,
    };
    if let Some(project) = &project {
        let own = project.entries_of("mcpServers")?;
        entries.retain(|(name, _)| own.iter().all(|(own, _)| own != name));
        entries.extend(own);
    }
    for scope in [Some(top), project.as_ref()].into_iter().flatten() {
        for (ways, keeps) in [(&ALLOWED[..], true), (&EXCLUDED[..], false)] {
            for list in ways.iter().filter_map(|way| follow(scope, way)) {
                let names = list.items().iter().map(Node::text).collect::<Result<Vec<_>, _>>()?;
                entries.retain(|(name, _)| names.contains(name) == keeps);
            }
        }
    }
    entries.retain(|(name, node)| !is_comment(name, node) && !is_off(node));
    Ok(entries.into_iter().map(|(name, node)| Listed { name, node }).collect())
}

pub(super) fn follow<'a>(from: &Node<'a>, way: &[&str]) -> Option<Node<'a>> {
    way.iter().try_fold(from.clone(), |node, key| node.get(key))
}

type Entries<'a> = Vec<(&'a str, Node<'a>)>;

/// The entries of all the tables that the file has, if it has any.
fn tables<'a>(top: &Node<'a>) -> Result<Option<Entries<'a>>, SettingError> {
    let found = TABLES.iter().filter_map(|way| follow(top, way));
    let mut tables = Vec::new();
    for table in found.filter(|table| !looks_like_entry(table)) {
        tables.push(table.entries()?);
    }
    // opencode has its servers right under `mcp`, where others have settings.
    if let Some(table) = top.get("mcp") {
        let is_empty = table.value().as_object().is_some_and(|table| table.is_empty());
        tables.extend(bare_entries(&table).or(is_empty.then(Vec::new)));
    }
    Ok((!tables.is_empty()).then(|| tables.concat()))
}

/// The tables within `table`, if any of them is a server.
fn bare_entries<'a>(table: &Node<'a>) -> Option<Entries<'a>> {
    let mut entries = table.entries().ok()?;
    entries.retain(|(_, node)| node.is_table());
    entries.iter().any(|(_, node)| looks_like_entry(node)).then_some(entries)
}

fn looks_like_entry(node: &Node<'_>) -> bool {
    let mut values =
        keys::URL.iter().chain(&["command", "enabled"]).filter_map(|key| node.get(key));
    values.any(|value| !value.is_table())
}

/// What Claude Code's own file holds for the working directory.
fn current_project<'a>(top: &Node<'a>) -> Option<Node<'a>> {
    let (projects, folder) = (top.get("projects")?, std::env::current_dir().ok()?);
    folder.ancestors().find_map(|folder| projects.get(folder.to_str()?))
}

fn is_comment(name: &str, node: &Node<'_>) -> bool {
    !node.is_table() && name.starts_with(['/', '_', '$', '#'])
}

fn is_off(entry: &Node<'_>) -> bool {
    entry.value()["disabled"] == true || entry.value()["enabled"] == false
}
