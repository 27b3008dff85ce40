//! What a policy makes of a tool. The gate, `check` and the catalogue all ask here.

use super::Tool;
use super::builtins::is_built_in;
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
        let server = tool.server.as_deref();
        let listed = self.lists(name)?.max(self.kept_access(name, tool.effect, server)?);
        let effect = self.effect(name, tool.effect, server);
        Ok(Permit { effect, access: self.access_with(listed, effect)? })
    }
}
