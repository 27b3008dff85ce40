//! What a guest is told of a call that was sent, and whether its effect may have happened.

use rmcp::model::{ErrorCode, ErrorData};

use super::config::ServerSettings;
use super::result;
use crate::Effect;
use crate::base::text::clip;
use crate::tools::{Call, Response, ToolError, ToolErrorKind};

/// In characters. Enough for a traceback, and not for a whole error page.
const MAX_CAUSE: usize = 2000;

/// The response to a call whose server sent the JSON text `result`.
pub(super) fn of_result(settings: &ServerSettings, call: &Call, result: String) -> Response {
    let mut redactor = settings.secrets.redactor();
    match result::read(result, &call.tool, call.raw, &mut redactor) {
        Ok(mut response) => {
            response
                .warnings
                .extend(redactor.warnings(&reply_of(call), |name| settings.secrets.remedy(name)));
            response
        }
        Err(error) => of_error(settings, call, error),
    }
}

/// The response to a call whose server sent a JSON-RPC error.
pub(super) fn of_rejection(
    settings: &ServerSettings,
    call: &Call,
    rejection: ErrorData,
) -> Response {
    let mut error = match rejection.code {
        ErrorCode::INVALID_PARAMS => ToolError::new(ToolErrorKind::InvalidArgs, rejection.message),
        ErrorCode::METHOD_NOT_FOUND | ErrorCode::INVALID_REQUEST | ErrorCode::PARSE_ERROR => {
            ToolError::failed(rejection.message)
        }
        _ => ToolError::failed(rejection.message).maybe_applied(),
    };
    error.data = rejection.data.map(Box::new);
    of_error(settings, call, error)
}

/// The response to a call that reached its server and failed.
///
/// No error shows that a write did not happen. Under the official SDKs a tool that is halfway
/// through can end its call with any code, even those that mean a malformed request.
pub(super) fn of_error(settings: &ServerSettings, call: &Call, mut error: ToolError) -> Response {
    error.maybe_applied |= call.effect == Effect::Write;
    let mut redactor = settings.secrets.redactor();
    redactor.text(&mut error.message);
    if let Some(data) = &mut error.data {
        redactor.value(data);
    }
    error.warnings = redactor.warnings(&reply_of(call), |name| settings.secrets.remedy(name));
    Err(error).into()
}

/// Whether an error may be about the session, and not about the call.
pub(super) fn is_protocol_error(error: &ErrorData) -> bool {
    // A resource that is not found, and a page that the user must visit first.
    const OF_THE_CALL: [i32; 2] = [-32002, -32042];
    let is_the_servers_own = (-32099..=-32000).contains(&error.code.0);
    error.code == ErrorCode::INVALID_REQUEST
        || is_the_servers_own && !OF_THE_CALL.contains(&error.code.0)
}

/// `cause` completes "the server …".
pub(super) fn unavailable(settings: &ServerSettings, cause: &str) -> ToolError {
    let (mut cause, mut redactor) = (cause.to_owned(), settings.secrets.redactor());
    redactor.note_markers(&cause);
    redactor.text(&mut cause);
    let server = format!("the {} `{}`", settings.noun, settings.name);
    let message = format!("{server} {}", clip(&cause, MAX_CAUSE));
    let mut error = ToolError::new(ToolErrorKind::Unavailable, message);
    error.warnings =
        redactor.warnings(&format!("an error of {server}"), |name| settings.secrets.remedy(name));
    error
}

fn reply_of(call: &Call) -> impl std::fmt::Display {
    std::fmt::from_fn(|f| write!(f, "a reply of `{}`", call.tool))
}
