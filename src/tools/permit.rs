//! What a policy makes of a tool. The gate, `check` and the catalogue all ask here.

use std::sync::Arc;

use super::builtins::is_built_in;
use super::{Tool, Tools};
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

impl Tools {
    /// The tools that write and that `policy` lets through. It starts no server to find them.
    pub(crate) fn known_writes(&self, policy: &Policy) -> Vec<Arc<str>> {
        let listed: Vec<_> = self.sources().filter_map(|(_, it)| it.known_tools()).collect();
        let tools = self.local().chain(listed.iter().flat_map(|tools| tools.values()));
        let writes = |tool: &&Tool| {
            policy.permit(&tool.name, tool).is_ok_and(|it| it.effect == Effect::Write)
        };
        tools.filter(writes).map(|tool| Arc::clone(&tool.name)).collect()
    }
}
