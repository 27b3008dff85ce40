//! A client's own policy, which can only narrow the operator's.

use serde_json::Value;

use super::cut::size_within;
use crate::base::document::{Node, SettingError};
use crate::{Policy, Result};

const MAX_BYTES: usize = 4096;

/// The operator's policy, narrowed by a client's.
pub(super) fn narrowed(ceiling: &Policy, narrowing: Option<&Value>) -> Result<Policy> {
    let Some(narrowing) = narrowing else { return Ok(ceiling.clone()) };
    let table = Node::new(narrowing);
    check(&table)?;
    Ok(ceiling.narrowed_by(&table, "".as_ref())?)
}

/// A client's policy has only limits, the mode and the lists of tools: paths would let it probe the
/// host, and schemas would let it spend our time.
pub(super) fn check(table: &Node<'_>) -> Result<(), SettingError> {
    if size_within(table.value(), MAX_BYTES).is_none() {
        let fault = table.fault("a client's `policy` may hold at most 4 KiB");
        return Err(fault.with_help("use `*` patterns"));
    }
    table.only(&["limits", "mode", "tools"])?;
    table.get("tools").map_or(Ok(()), |tools| tools.only(&["allow", "ask", "deny"]))
}
