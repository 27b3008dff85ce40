//! Refusing a criterion that names a tool which no attempt could call.

use std::path::Path;
use std::time::Duration;

use super::{Criterion, PolicyTable, StoredSpec, Test};
use crate::base::remedy::{Remedy, Term};
use crate::base::text::{clip, nearest};
use crate::hooks::Pattern;
use crate::{Error, Policy, Result, Tools};

/// A server that takes longer to list its tools may have any.
const PATIENCE: Duration = Duration::from_secs(10);
const CHILD_TOOLS: [&str; 4] =
    ["mission.spawn", "mission.await", "mission.revise", "mission.abort"];

impl StoredSpec {
    /// Such a criterion would spend the whole budget and never be met. `wider` is the policy that
    /// these terms narrow.
    pub async fn check_tools(
        &self,
        wider: &Policy,
        tools: &Tools,
        folder: Option<&Path>,
        dry_run: bool,
    ) -> Result<()> {
        let named: Vec<_> = self.criteria.iter().flat_map(Criterion::tool_patterns).collect();
        if named.is_empty() || tools.has_fallback() {
            return Ok(());
        }
        let policy = PolicyTable::within(self.policy.as_ref(), wider, folder)?;
        let catalogue = tools.catalogue_within(&policy, PATIENCE).await;
        let mut names: Vec<&str> = catalogue.tools.iter().map(|tool| &*tool.name).collect();
        names.extend(CHILD_TOOLS.into_iter().filter(|name| policy.access(name, false).is_ok()));
        for (id, key, text) in named {
            let pattern = Pattern::new(text);
            let may_have = |server: &String| pattern.reaches(&format!("{server}."));
            if names.iter().any(|name| pattern.matches(name))
                || catalogue.unavailable.keys().any(may_have)
                // A dry run needs no server.
                || dry_run && tools.source_of(text).is_none()
            {
                continue;
            }
            let help = match nearest(text, names.iter().copied()) {
                Some(meant) => format!(
                    "did you mean `{meant}`? If not, {}",
                    Remedy::Configure(&format!("allow it with {}", Term::Allow))
                ),
                None => {
                    let allow = format!("allow it with {} and {}", Term::Mcp, Term::Allow);
                    format!("{}; {} lists what is", Remedy::Configure(&allow), Term::ListTools)
                }
            };
            let message =
                format!("criterion `{id}`: {key} `{}` matches no allowed tool", clip(text, 200));
            return Err(Error::invalid(message).with_help(help));
        }
        Ok(())
    }
}

impl Criterion {
    /// Its id with each of its keys that holds a pattern, and that pattern.
    fn tool_patterns(&self) -> Vec<(&str, &str, &str)> {
        let called = match &self.test {
            Test::ToolCallSucceeded { tool_name, .. } => Some(("tool_name", &**tool_name)),
            _ => None,
        };
        let trusted = self.tool.as_deref().map(|tool| ("tool", tool));
        called.into_iter().chain(trusted).map(|(key, text)| (&*self.id, key, text)).collect()
    }
}
