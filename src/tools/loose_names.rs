//! Names written as identifiers, as in `tools.crm.get_user`, where `_` stands for any character that
//! an identifier cannot hold.

use std::collections::BTreeSet;

use super::registry::Source;
use super::{ToolError, ToolErrorKind, Tools};
use crate::Policy;

impl Tools {
    /// The name of the tool that `written` means, which is `written` itself if none fits. It is
    /// `None` if that cannot be told while a server is down. Tools that `policy` does not list are
    /// passed over, and their servers are not started.
    pub(crate) async fn exact_name(
        &self,
        written: &str,
        policy: &Policy,
    ) -> Result<Option<String>, ToolError> {
        let mut names: BTreeSet<String> = self.local().map(|tool| tool.name.to_string()).collect();
        let mut is_complete = true;
        for (_, source) in self.servers_for(written, policy) {
            let listed = match source.tools().await {
                Ok(tools) if !tools.keys().any(|name| fits(written, name)) => {
                    source.fresh_tools().await
                }
                listed => listed,
            };
            match listed {
                Ok(tools) => names.extend(tools.keys().map(ToString::to_string)),
                Err(_) => is_complete = false,
            }
        }
        names.retain(|name| fits(written, name) && policy.lists(name).is_ok());
        if names.is_empty() {
            // A fallback and a dry run have no list of tools, and a name that the policy spells out
            // to deny must be denied in either spelling.
            let denied = policy.restraints().map(|(_, pattern)| pattern.as_str());
            let spelt = policy.allowed_patterns().chain(denied);
            let mut spelt = spelt.filter(|name| !name.contains('*') && fits(written, name));
            return Ok(spelt.next().or(is_complete.then_some(written)).map(String::from));
        }
        if names.len() > 1 {
            let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
            let names = names.join(" and ");
            let message = format!("`tools.{written}` fits {names}: call one by its exact name");
            return Err(ToolError::new(ToolErrorKind::UnknownTool, message));
        }
        Ok(names.pop_first())
    }

    /// The servers that may have the tool that `written` means, and that `policy` reaches.
    pub(super) fn servers_for<'a>(
        &'a self,
        written: &'a str,
        policy: &'a Policy,
    ) -> impl Iterator<Item = (&'a str, &'a dyn Source)> {
        self.sources().filter(|(server, _)| {
            let prefix = format!("{server}.");
            let head: String = written.chars().take(prefix.chars().count()).collect();
            fits(&head, &prefix) && policy.reaches(&prefix)
        })
    }
}

fn fits(written: &str, name: &str) -> bool {
    let (mut written, mut starts_part) = (written.chars(), true);
    for actual in name.chars() {
        let is_writable =
            if starts_part { actual.is_alphabetic() } else { actual.is_alphanumeric() };
        match written.next() {
            Some(same) if same == actual => starts_part = same == '.',
            Some('_') if !is_writable => starts_part = false,
            _ => return false,
        }
    }
    written.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn an_underscore_stands_only_for_what_an_identifier_cannot_hold() {
        for name in ["a_b.c_d", "a-b.c-d", "a b.c.d", "a_b.c/d"] {
            assert!(fits("a_b.c_d", name), "{name}");
        }
        for name in ["a_b.cxd", "a_b.c1d", "a_b.céd", "a_b-c_d", "a_b.c_", "a_b.c_de"] {
            assert!(!fits("a_b.c_d", name), "{name}");
        }
        assert!(fits("a._d", "a.3d"));
    }
}
