//! What a policy makes of a tool. The gate, `check` and the catalogue all ask here.

use super::builtins::is_built_in;
use super::{Tool, ToolError, ToolErrorKind, Tools};
use crate::policy::{Access, Denial};
use crate::{Effect, Policy};

/// The terms on which a tool may be called.
#[derive(Clone, Copy)]
pub(crate) struct Permit {
    pub effect: Effect,
    pub access: Access,
}

impl Policy {
    /// What the lists alone say of a name.
    pub(super) fn lists(&self, name: &str) -> Result<Access, Denial> {
        self.access(name, is_built_in(name))
    }

    /// The allowlist, the effect and the mode, for a call to `name` that `tool` would answer.
    pub(crate) fn permit(&self, name: &str, tool: &Tool) -> Result<Permit, Denial> {
        let listed = self.lists(name)?;
        let effect = self.effect(name, tool.effect, tool.server.as_deref());
        Ok(Permit { effect, access: self.access_with(listed, effect)? })
    }
}

impl Tools {
    /// The error for a tool that the policy refuses, with a hint if the name looks misspelt.
    pub(crate) fn denied(&self, name: &str, why: &Denial, policy: &Policy) -> ToolError {
        let hint = matches!(why, Denial::NotAllowed { .. }).then(|| self.hint(name, policy));
        let hint = hint.flatten().map(|hint| format!("; or {hint}")).unwrap_or_default();
        ToolError::new(ToolErrorKind::Denied, format!("`{name}` {why}{hint}"))
    }
}
