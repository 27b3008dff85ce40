//! A tool's answer as a guest reads it, and as journals and schedules keep it.

use serde::{Deserialize, Serialize, de};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Answer, ToolError, ToolErrorKind};
use crate::base::json;
use crate::{CallStatus, Effect};

/// `{"ok": …}` or `{"error": …}`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply<V = Value, E = ToolError> {
    Ok(V),
    Error(E),
}

/// Writes an answer as the guest will read it, and says what it makes of the call.
pub(super) fn encode(answer: &Answer, effect: Effect) -> (CallStatus, Box<RawValue>) {
    let value = answer.as_ref().map_or_else(|error| error.data.as_deref(), Some);
    if value.is_some_and(json::is_too_deep) {
        let message = format!("the result nests deeper than {} levels", json::MAX_DEPTH);
        return encode(&Err(ToolError::failed(message).maybe_applied()), effect);
    }
    match answer {
        Ok(value) => (CallStatus::Ok, json::raw(&Reply::<_, ()>::Ok(value))),
        Err(error) => {
            let status = match error.kind {
                // The tool has answered. Whether it acted first is for `maybe_applied` to say.
                ToolErrorKind::Failed => CallStatus::Failed,
                _ if error.maybe_applied && effect == Effect::Write => CallStatus::Unknown,
                ToolErrorKind::Timeout | ToolErrorKind::Unavailable if error.maybe_applied => {
                    CallStatus::Unknown
                }
                ToolErrorKind::Denied => CallStatus::Denied,
                _ => CallStatus::Failed,
            };
            (status, json::raw(&Reply::<(), _>::Error(error)))
        }
    }
}

pub(crate) fn decode_reply(reply: &RawValue) -> serde_json::Result<Answer> {
    json::check_fits_memory(reply.get().as_bytes())
        .map_err(|fault| de::Error::custom(format!("its reply {fault}")))?;
    Ok(match serde_json::from_str(reply.get())? {
        Reply::Ok(value) => Ok(value),
        Reply::Error(error) => Err(error),
    })
}
