//! Patterns that were meant to hold a tool back, and match none. They fail open, so they are told.

use super::Tools;
use crate::text::nearest;
use crate::{Diagnostic, Policy};

impl Tools {
    /// A warning for each `deny` or `ask` pattern that matches no tool, but nearly does. Only the
    /// servers that are `wanted` are asked, and a pattern that reaches another is passed over.
    pub(crate) async fn misspelt_patterns(
        &self,
        policy: &Policy,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        'patterns: for (list, pattern) in policy.restraints() {
            let mut names: Vec<String> = self.local().map(|tool| tool.name.to_string()).collect();
            for (server, source) in self.sources() {
                if pattern.reaches(&format!("{server}.")) {
                    let listed = if wanted(server) { source.tools().await.ok() } else { None };
                    let Some(tools) = listed else { continue 'patterns };
                    names.extend(tools.keys().map(ToString::to_string));
                } else if let Some((_, tool)) = pattern.as_str().split_once('.') {
                    names.push(format!("{server}.{tool}"));
                }
            }
            if names.iter().any(|name| pattern.matches(name)) {
                continue;
            }
            if let Some(meant) = nearest(pattern.as_str(), names.iter().map(String::as_str)) {
                let message = format!("{list} '{}' matches no tool", pattern.as_str());
                warnings
                    .push(Diagnostic::new(message).with_help(format!("did you mean '{meant}'?")));
            }
        }
        warnings
    }
}
