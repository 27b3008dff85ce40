//! What a guest gets of a server's answer. All of it has its secrets removed here.

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::Value;

use super::config::Settings;
use crate::Effect;
use crate::base::json;
use crate::base::text::clip;
use crate::tools::secrets::Secrets;
use crate::tools::{Answer, ToolError, ToolErrorKind};

/// In characters. Enough for a traceback, and not for a whole error page.
const MAX_CAUSE: usize = 2000;

/// Turns the result of `tools/call` into the tool's value or error.
pub(super) fn value_of(result: Value, raw: bool, effect: Effect, secrets: &Secrets) -> Answer {
    let answer = if !result.is_object() {
        Err(ToolError::failed("the server's result is not an object"))
    } else if result["isError"] == true {
        Err(reported_failure(result, raw))
    } else if result["resultType"].as_str().is_some_and(|kind| kind != "complete") {
        Err(ToolError::failed("the tool asks for further input, which a strategy cannot give"))
    } else if raw {
        Ok(result)
    } else {
        simplify(result)
    };
    match answer {
        Ok(mut value) => {
            secrets.redact_json(&mut value);
            Ok(value)
        }
        // The tool ran, and nothing in the protocol says how far it got.
        Err(error) if effect == Effect::Write => Err(redacted(error, secrets).maybe_applied()),
        Err(error) => Err(redacted(error, secrets)),
    }
}

fn simplify(mut result: Value) -> Answer {
    if let Some(structured) = take(&mut result, "structuredContent") {
        return Ok(structured);
    }
    let mut content = take(&mut result, "content").unwrap_or(Value::Array(Vec::new()));
    let text = match content.as_array_mut().map(Vec::as_mut_slice) {
        Some([block]) if text_of(block).is_some() => block["text"].take(),
        _ => return Ok(content),
    };
    let Some(json) = text.as_str().filter(|text| text.trim_start().starts_with(['{', '['])) else {
        return Ok(text);
    };
    let refused = |fault| {
        ToolError::failed(format!("the result {fault}; a call with `raw` gets its text unparsed"))
    };
    json::check_parsed_size(json.as_bytes(), json::MAX_PARSED_BYTES).map_err(refused)?;
    let Ok(parsed) = serde_json::from_str(json) else { return Ok(text) };
    json::check(json.as_bytes()).map(|()| parsed).map_err(refused)
}

fn reported_failure(mut result: Value, raw: bool) -> ToolError {
    let blocks = result["content"].as_array().into_iter().flatten();
    let message = match blocks.filter_map(text_of).collect::<Vec<_>>().join("\n") {
        text if text.is_empty() => "the tool failed, and did not say why".into(),
        text => text,
    };
    let data = if raw { Some(result) } else { take(&mut result, "structuredContent") };
    data.into_iter().fold(ToolError::failed(message), ToolError::data)
}

fn text_of(block: &Value) -> Option<&str> {
    block["text"].as_str().filter(|_| block["type"] == "text")
}

fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.get_mut(key).map(Value::take).filter(|value| !value.is_null())
}

/// A JSON-RPC error in answer to a call.
pub(super) fn rejection(settings: &Settings, rejection: ErrorData) -> ToolError {
    let error = match rejection.code {
        ErrorCode::INVALID_PARAMS => ToolError::new(ToolErrorKind::InvalidArgs, rejection.message),
        ErrorCode::METHOD_NOT_FOUND | ErrorCode::INVALID_REQUEST | ErrorCode::PARSE_ERROR => {
            ToolError::failed(rejection.message)
        }
        _ => ToolError::failed(rejection.message).maybe_applied(),
    };
    redacted(rejection.data.into_iter().fold(error, ToolError::data), &settings.secrets)
}

/// Whether an error may be about the session, and not about the call.
pub(super) fn is_protocol_error(error: &ErrorData) -> bool {
    error.code == ErrorCode::INVALID_REQUEST || (-32099..=-32000).contains(&error.code.0)
}

/// `cause` completes "the server …".
pub(super) fn unavailable(settings: &Settings, cause: &str) -> ToolError {
    let mut cause = cause.to_owned();
    settings.secrets.redact(&mut cause);
    let message = format!("the MCP server `{}` {}", settings.name, clip(&cause, MAX_CAUSE));
    ToolError::new(ToolErrorKind::Unavailable, message)
}

fn redacted(mut error: ToolError, secrets: &Secrets) -> ToolError {
    secrets.redact(&mut error.message);
    if let Some(data) = &mut error.data {
        secrets.redact_json(data);
    }
    error
}
