//! A child's budget, which is taken from what its parent has left.

use super::tools::invalid;
use crate::base::document::Node;
use crate::engines::mission::Budget;
use crate::{ToolError, ToolErrorKind};

const DEFAULT_ATTEMPTS: u64 = 3;

/// The budget that `request` asks for, with a fair share where it is silent.
pub(super) fn child_budget(left: Budget, request: &Node<'_>) -> Result<Budget, ToolError> {
    let refuse = |message: String| Err(ToolError::new(ToolErrorKind::Denied, message));
    let Some(depth) = left.depth.checked_sub(1) else {
        return refuse("this mission may have no children: its budget's `depth` is used up".into());
    };
    // One share for each child that can run, and one for the parent.
    let share = |amount: Option<u64>| amount.map(|amount| (amount / (left.concurrency + 1)).max(1));
    let fair = Budget {
        attempts: left.attempts.clamp(1, DEFAULT_ATTEMPTS),
        calls: share(left.calls),
        fuel: share(left.fuel),
        tokens: share(left.tokens),
        stagnation: Budget::default().stagnation,
        depth,
        ..left
    };
    let asked = fair.changed_by(request).map_err(invalid)?;
    for (name, asked, left) in [
        ("attempts", Some(asked.attempts), Some(left.attempts)),
        ("calls", asked.calls, left.calls),
        ("fuel", asked.fuel, left.fuel),
        ("tokens", asked.tokens, left.tokens),
    ] {
        if let Some(left) = left.filter(|&left| asked.is_none_or(|asked| asked > left)) {
            let asked = asked.map_or("unlimited".into(), |asked| asked.to_string());
            return refuse(format!(
                "the child needs {asked} {name}, and its parent has {left} to give; \
                 ask for less, or await another child so that its unused part comes back"
            ));
        }
    }
    // These are shared with the parent, and not taken from it.
    Ok(Budget {
        time_ms: asked.time_ms.min(left.time_ms),
        depth: asked.depth.min(depth),
        concurrency: asked.concurrency.min(left.concurrency),
        ..asked
    })
}
