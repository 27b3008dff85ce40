//! Patterns that were meant to hold a tool back, and match none. They fail open, so they are told.

use futures_util::future::join_all;

use super::Tools;
use crate::base::text::{inert, nearest};
use crate::policy::{Pattern, check_pattern};
use crate::{Diagnostic, Error, Policy, Result};

impl Tools {
    /// What is amiss in the configuration of these tools, and in what `policy` says of them.
    pub(crate) fn warnings(&self, policy: &Policy) -> Vec<Diagnostic> {
        [self.config_warnings(policy), self.misspelt_patterns(policy)].concat()
    }

    /// A warning for each `deny` or `ask` pattern that matches no tool, but nearly does. It neither
    /// waits nor starts a server: a pattern that reaches one which is not up is passed over.
    fn misspelt_patterns(&self, policy: &Policy) -> Vec<Diagnostic> {
        // A fallback takes any name, and a record knows only the tools that were called.
        if self.has_fallback() || self.recorded().is_some() {
            return Vec::new();
        }
        let warning = |(list, pattern): (&str, &Pattern)| {
            let help = self.remedy(pattern)?;
            let message = format!("{list} '{}' matches no tool", pattern.as_str());
            Some(Diagnostic::new(message).with_help(help))
        };
        policy.restraints().filter_map(warning).collect()
    }

    /// Refuses a pattern that would hold back a server's tools under the name in its file, but
    /// cannot under the name in use.
    pub(super) fn check_renamed(&self, policy: &Policy) -> Result<()> {
        for (written, name) in self.renamed() {
            let (meant, actual) = (format!("{written}."), format!("{name}."));
            let restraints = policy.restraints().map(|(_, pattern)| pattern);
            for pattern in restraints.chain(policy.ruled_patterns()).map(Pattern::as_str) {
                let tool = pattern.rsplit('.').next().unwrap_or(pattern);
                let holds =
                    |prefix: &str| Pattern::new(pattern).matches(&format!("{prefix}{tool}"));
                if holds(&meant)
                    && !holds(&actual)
                    && self.source_of(pattern).is_none()
                    && policy.reaches(&actual)
                {
                    let message = format!(
                        "'{pattern}' misses the tools of `{}`, which are named `{name}.TOOL`",
                        inert(written)
                    );
                    return Err(Error::invalid(message).with_help(format!("write '{name}.{tool}'")));
                }
            }
        }
        Ok(())
    }

    /// Starts the servers that `policy` both allows and restrains, so that its patterns can be judged.
    pub(crate) async fn start_restrained(&self, policy: &Policy) {
        let restrained = self.sources().filter(|(server, _)| {
            let prefix = format!("{server}.");
            policy.reaches(&prefix) && policy.restraints().any(|(_, it)| it.reaches(&prefix))
        });
        join_all(restrained.map(|(_, source)| source.tools())).await;
    }

    /// What to write in place of a pattern that matches nothing, if it looks like a slip.
    fn remedy(&self, pattern: &Pattern) -> Option<String> {
        let (mut listed, mut on_other_servers) = (Vec::new(), Vec::new());
        for (server, source) in self.sources() {
            if pattern.reaches(&format!("{server}.")) {
                listed.push(source.known_tools()?);
            } else if let Some((named, tool)) = pattern.as_str().split_once('.')
                && nearest(named, [server]).is_some()
            {
                on_other_servers.push(format!("{server}.{tool}"));
            }
        }
        let names = || {
            let tools = self.local().chain(listed.iter().flat_map(|tools| tools.values()));
            tools.map(|tool| &*tool.name).chain(on_other_servers.iter().map(String::as_str))
        };
        if names().any(|name| pattern.matches(name)) {
            return None;
        }
        // Flags and files refuse such a pattern, but the library's builder cannot.
        check_pattern(pattern.as_str()).err().or_else(|| {
            nearest(pattern.as_str(), names()).map(|meant| format!("did you mean '{meant}'?"))
        })
    }
}
