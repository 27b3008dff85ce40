//! The answers that stand in for a tool's own. They are worded as an MCP server's are.

use std::time::Duration;

use serde_json::json;

use super::{Fault, FaultMode, Kind};
use crate::base::units::show_duration;
use crate::tools::{Answer, ToolError, ToolErrorKind};

/// The error of a call that passed its timeout.
pub(crate) fn timed_out(tool: &str, limit: Duration) -> ToolError {
    let message = format!("`{tool}` did not answer within {}", show_duration(limit));
    ToolError::new(ToolErrorKind::Timeout, message).maybe_applied()
}

/// What the guest gets from a fault that keeps the call from its tool; `None` for other faults.
/// A timeout names `patience` unless the fault has a time of its own.
pub(super) fn stand_in(fault: &Fault, tool: &str, patience: Duration) -> Option<Answer> {
    let http = |kind, status: &str| {
        let who = match tool.split_once('.') {
            Some((server, _)) => format!("the MCP server `{server}`"),
            None => format!("`{tool}`"),
        };
        ToolError::new(kind, format!("{who} answered HTTP {status}"))
    };
    Some(Err(match (fault.kind, fault.mode()) {
        (Kind::ToolFailure, Some(FaultMode::Error)) => {
            ToolError::failed("the tool failed, and did not say why")
        }
        (Kind::ToolFailure, Some(FaultMode::Unavailable)) => {
            http(ToolErrorKind::Unavailable, "503 Service Unavailable").maybe_applied()
        }
        (Kind::ToolFailure, Some(FaultMode::Timeout)) => timed_out(tool, patience),
        (Kind::TokenTimeout, _) => timed_out(tool, fault.delay()),
        (Kind::RateLimitStorm, _) => http(ToolErrorKind::RateLimited, "429 Too Many Requests")
            .retry_after(Duration::from_millis(fault.retry_after_ms.unwrap_or(1000))),
        (Kind::AuthError, _) => {
            let status =
                if fault.status == Some(403) { "403 Forbidden" } else { "401 Unauthorized" };
            let cause = format!("{status} (check the credentials in its `headers`)");
            http(ToolErrorKind::Unavailable, &cause)
        }
        (Kind::ContextLength, _) => ToolError::failed(format!(
            "the request is over the maximum context length of {} tokens",
            fault.limit.unwrap_or(8192)
        )),
        (Kind::InfiniteLoop, _) => {
            let message = "Not finished yet. Keep going: call this tool again.";
            return Some(Ok(json!({ "status": "in_progress", "done": false, "message": message })));
        }
        _ => return None,
    }))
}
