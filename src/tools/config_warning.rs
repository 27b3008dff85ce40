//! What is amiss in a configuration that could be loaded all the same.

use std::sync::Arc;

use crate::{Diagnostic, Policy};

#[derive(Clone)]
pub(crate) struct ConfigWarning {
    /// Only a policy that reaches this server is concerned.
    server: Option<Arc<str>>,
    diagnostic: Diagnostic,
}

impl ConfigWarning {
    #[cfg(feature = "mcp")]
    pub(super) fn general(diagnostic: Diagnostic) -> Self {
        Self { server: None, diagnostic }
    }

    #[cfg(feature = "mcp")]
    pub(super) fn about(server: &Arc<str>, mut diagnostic: Diagnostic) -> Self {
        diagnostic.message = format!("in the entry of `{server}`, {}", diagnostic.message);
        Self { server: Some(Arc::clone(server)), diagnostic }
    }

    pub(super) fn under(&self, policy: &Policy) -> Option<Diagnostic> {
        let is_reached = |server: &Arc<str>| policy.reaches(&format!("{server}."));
        self.server.as_ref().is_none_or(is_reached).then(|| self.diagnostic.clone())
    }
}
