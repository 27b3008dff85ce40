//! Finding the tool that a name means, or saying what was probably meant.

use std::borrow::Cow;

use super::{Tool, ToolError, ToolErrorKind, Tools};
use crate::Policy;
use crate::base::remedy::{Remedy, Term};
use crate::base::text::nearest;
use crate::policy::Denial;

impl Tools {
    /// Finds a tool, connecting to its server if need be. A name that `policy` does not list starts
    /// no server, and hints name only what it allows.
    pub(crate) async fn find(
        &self,
        name: &str,
        policy: &Policy,
    ) -> Result<Cow<'_, Tool>, ToolError> {
        if let Some(tool) = self.local_named(name) {
            return Ok(Cow::Borrowed(tool));
        }
        policy.lists(name).map_err(|why| self.denied(name, &why, policy))?;
        let hint = match (self.source_of(name), self.fallback_tool()) {
            (Some(source), _) => {
                let mut tools = source.tools().await?;
                if !tools.contains_key(name) {
                    tools = source.fresh_tools().await?;
                }
                if let Some(tool) = tools.get(name) {
                    return Ok(Cow::Owned(tool.clone()));
                }
                let names = tools.keys().map(|name| &**name);
                let is_taken_away =
                    name.split_once('.').is_some_and(|(_, it)| source.takes_away(it));
                let near = suggest(name, names.filter(|name| policy.lists(name).is_ok()));
                let why = "a list of tools in its server's file leaves that name out";
                near.or_else(|| is_taken_away.then(|| why.into()))
            }
            (None, Some(fallback)) => return Ok(Cow::Borrowed(fallback)),
            (None, None) => self.hint(name, policy).or_else(|| self.missing_server(name)),
        };
        let hint = hint.unwrap_or_else(|| format!("{} lists what there is", Term::ListTools));
        Err(ToolError::new(
            ToolErrorKind::UnknownTool,
            format!("there is no tool `{name}`; {hint}"),
        ))
    }

    /// The server that [`find`](Self::find) would have to wait for.
    pub(super) fn unstarted_server<'a>(&self, name: &'a str, policy: &Policy) -> Option<&'a str> {
        let is_unstarted = self.source_of(name)?.known_tools().is_none()
            && self.local_named(name).is_none()
            && policy.lists(name).is_ok();
        name.split('.').next().filter(|_| is_unstarted)
    }

    /// The error for a tool that the policy refuses, with a hint if the name looks misspelt.
    pub(crate) fn denied(&self, name: &str, why: &Denial, policy: &Policy) -> ToolError {
        let hint = matches!(why, Denial::NotAllowed { .. }).then(|| self.hint(name, policy));
        let hint = hint.flatten().map(|hint| format!("; or {hint}")).unwrap_or_default();
        ToolError::new(ToolErrorKind::Denied, format!("`{name}` {why}{hint}"))
    }

    /// A "did you mean" for a name, from what can be known without starting a server.
    fn hint(&self, name: &str, policy: &Policy) -> Option<String> {
        let literal = policy.allowed_patterns().filter(|pattern| !pattern.contains('*'));
        let known = self.local().map(|tool| &*tool.name).chain(literal);
        suggest(name, known.filter(|&n| n != name && policy.lists(n).is_ok()))
    }

    fn missing_server(&self, name: &str) -> Option<String> {
        let (server, tool) = name.split_once('.')?;
        if name == "scenario.ask" {
            return Some(format!("only a scenario has it, under {}", Term::RunScenario));
        }
        if name == "model.complete" {
            return Some(format!("it needs {}", Term::Model));
        }
        Some(match nearest(server, self.sources().map(|(name, _)| name)) {
            Some(meant) => format!("did you mean `{meant}.{tool}`?"),
            None => {
                let change = format!("name one in the file given to {}", Term::Mcp);
                format!("no MCP server is named `{server}`: {}", Remedy::Configure(&change))
            }
        })
    }
}

fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    // Servers often repeat their name, as in `git.git_log`, and authors leave it out.
    let known: Vec<&str> = known.collect();
    let bare = name.split_once('.').map_or(name, |(_, tool)| tool);
    let is_extended = |known: &&str| {
        !bare.is_empty() && known.strip_suffix(bare).is_some_and(|it| it.ends_with(['.', '_', '-']))
    };
    let extended = || known.iter().copied().find(is_extended);
    let meant = extended().or_else(|| nearest(name, known.iter().copied()))?;
    Some(format!("did you mean `{meant}`?"))
}
