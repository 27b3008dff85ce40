//! The keys with which other clients keep some of a server's tools from use.

use super::entry::Entry;
use super::layout::follow;
use crate::base::document::{Node, SettingError};
use crate::policy::Pattern;

pub(super) const INCLUDE: [&str; 6] = [
    "includeTools",
    "include_tools",
    "enabledTools",
    "enabled_tools",
    "allowedTools",
    "allowed_tools",
];
pub(super) const EXCLUDE: [&str; 6] = [
    "excludeTools",
    "exclude_tools",
    "disabledTools",
    "disabled_tools",
    "blockedTools",
    "blocked_tools",
];

/// Which of a server's tools exist at all. It grants nothing: the policy still has to allow them.
#[derive(Default)]
pub(crate) struct ToolFilter {
    /// A tool must be on every one of these lists.
    included: Vec<Vec<Pattern>>,
    excluded: Vec<Pattern>,
    /// opencode's switches, over `SERVER_TOOL`. The last that matches counts.
    switches: Vec<(Pattern, bool)>,
    switch_prefix: String,
}

impl ToolFilter {
    /// `tool` is the name that the server itself uses.
    pub(crate) fn allows(&self, tool: &str) -> bool {
        let is_on = |list: &[Pattern]| list.iter().any(|pattern| pattern.matches(tool));
        // A slip in the case of a name must not let a tool through.
        let is_excluded_by = |pattern: &Pattern| {
            Pattern::new(pattern.as_str().to_lowercase()).matches(&tool.to_lowercase())
        };
        let switched = format!("{}{}", self.switch_prefix, opencode_name(tool));
        let switch = self.switches.iter().rfind(|(pattern, _)| pattern.matches(&switched));
        self.included.iter().all(|list| is_on(list))
            && !self.excluded.iter().any(is_excluded_by)
            && switch.is_none_or(|&(_, is_on)| is_on)
    }

    pub(super) fn read(entry: &mut Entry<'_>, server: &str) -> Result<Self, SettingError> {
        let mut filter = Self::default();
        for list in INCLUDE.iter().filter_map(|key| entry.node.get(key)) {
            filter.included.push(patterns(&list)?);
        }
        for list in EXCLUDE.iter().filter_map(|key| entry.node.get(key)) {
            filter.excluded.extend(patterns(&list)?);
        }
        match entry.node.get("tools") {
            Some(table) if table.is_table() => {
                let is_off =
                    |node: &Node<'_>| *node.value() == false || node.value()["enabled"] == false;
                let off = table.entries()?.into_iter().filter(|(_, node)| is_off(node));
                filter.excluded.extend(off.map(|(tool, _)| Pattern::new(tool)));
            }
            // Some directories describe a server's tools here, each as an object.
            Some(list) if !list.items().iter().any(Node::is_table) => {
                filter.included.push(patterns(&list)?);
            }
            _ => {}
        }
        filter.read_file_wide(entry.top, server);
        Ok(filter)
    }

    /// These lists also name the client's own tools, so what is not understood is passed over.
    fn read_file_wide(&mut self, top: &Node<'_>, server: &str) {
        let names = |way: &[&str]| {
            let items = follow(top, way).map(|list| list.items()).unwrap_or_default();
            items.iter().filter_map(|item| item.text().ok().map(String::from)).collect::<Vec<_>>()
        };
        // Gemini writes `TOOL` or `SERVER__TOOL`.
        for name in [names(&["excludeTools"]), names(&["tools", "exclude"])].concat() {
            let tool = name.strip_prefix(&format!("{server}__")).unwrap_or(&name);
            self.excluded.push(Pattern::new(tool));
        }
        // Claude writes `mcp__SERVER` or `mcp__SERVER__TOOL`.
        for name in names(&["permissions", "deny"]) {
            let Some(name) = name.strip_prefix("mcp__") else { continue };
            let (named, tool) = name.split_once("__").unwrap_or((name, "*"));
            if [server, &opencode_name(server)].iter().any(|name| Pattern::new(named).matches(name))
            {
                self.excluded.push(Pattern::new(tool));
            }
        }
        self.switch_prefix = opencode_name(server) + "_";
        let tables = ["tools", "permission"].map(|key| top.value()[key].as_object());
        for (pattern, value) in tables.into_iter().flatten().flatten() {
            if value.is_boolean() || value.is_string() {
                let is_on = *value != false && value != "deny";
                self.switches.push((Pattern::new(pattern.as_str()), is_on));
            }
        }
    }
}

fn patterns(list: &Node<'_>) -> Result<Vec<Pattern>, SettingError> {
    list.items().iter().map(|item| item.text().map(str::trim).map(Pattern::new)).collect()
}

fn opencode_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
