//! What a guest gets of a response: `{status, headers, body}`, as a value or in an error.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Method, StatusCode};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::client::Client;
use crate::Effect;
use crate::base::json;
use crate::base::remedy::Remedy;
use crate::base::text::{clip, read_capped};
use crate::tools::secrets::Redactor;
use crate::tools::{Call, Response, ToolError, ToolErrorKind, http};

const MAX_BODY_BYTES: usize = 64 << 20;
/// An error's longer body is left out, as cutting it could leave half a credential.
const MAX_ERROR_BYTES: usize = 64 << 10;
/// In characters.
const MAX_QUOTED: usize = 500;
const NOT_FOLLOWED: &str = "; a redirect is followed only within the API's `url`, at most five \
    times, and for a write only if it is a 307 or a 308";

enum Content {
    Empty,
    /// Valid, and fit to cross to a guest.
    Json(String),
    Text(String),
    Binary(Vec<u8>),
}

/// The schema of a tool's value, given that of its body.
pub(super) fn schema(body: Value) -> Value {
    json!({
        "type": "object",
        "properties": {
            "status": { "type": "integer" },
            "headers": { "type": "object", "additionalProperties": { "type": "string" } },
            "body": body,
        },
        "required": ["status", "headers", "body"],
    })
}

pub(super) async fn read(
    client: &Client,
    call: &Call,
    method: &Method,
    mut response: reqwest::Response,
) -> Response {
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    let mut redactor = client.secrets.redactor();
    let mut shown = Value::Object(client.endpoint.headers.shown(&headers));
    redactor.value(&mut shown);
    // After a write, 303 says that it is done, and where its result is.
    let is_done = status.is_success() || status == 304 || status == 303 && !method.is_safe();
    let most = if is_done { MAX_BODY_BYTES } else { MAX_ERROR_BYTES };
    let unusable = |fault: String| {
        client.error(ToolErrorKind::Failed, &format!("answered {status} with a body that {fault}"))
    };
    let content = match http::read_body(response, most).await {
        Ok(Some(bytes)) => Content::decode(bytes, &headers, most).map_err(unusable),
        Ok(None) => Err(unusable(format!("is over {} MiB", most >> 20))),
        Err(error) => Err(client.failure(&error)),
    };
    let answer = if is_done {
        let value =
            content.and_then(|it| it.into_value(status, &shown, &mut redactor).map_err(unusable));
        value.map_err(ToolError::maybe_applied)
    } else {
        // Servers quote a wrong key's first and last characters, which no search would find.
        let content = content.ok().filter(|_| status != StatusCode::UNAUTHORIZED);
        let body = content.map_or(Value::Null, |content| content.into_detail(&mut redactor));
        let error = refusal(client, status, &headers, &body);
        Err(error.data(json!({ "status": status.as_u16(), "headers": shown, "body": body })))
    };
    let mut response = answer.unwrap_or_else(|mut error| {
        error.maybe_applied &= call.effect == Effect::Write;
        Err(error).into()
    });
    let place = format_args!("a reply of `{}`", call.tool);
    response.warnings.extend(redactor.warnings(&place, |name| client.secrets.remedy(name)));
    response
}

fn refusal(client: &Client, status: StatusCode, headers: &HeaderMap, body: &Value) -> ToolError {
    let (code, wait) = (status.as_u16(), http::retry_after(headers));
    let kind = match code {
        400 | 413..=415 | 422 => ToolErrorKind::InvalidArgs,
        429 => ToolErrorKind::RateLimited,
        403 if wait.is_some() => ToolErrorKind::RateLimited,
        408 | 504 => ToolErrorKind::Timeout,
        500 | 502 | 503 | 506.. => ToolErrorKind::Unavailable,
        _ => ToolErrorKind::Failed,
    };
    let detail = match (code, body) {
        (300..=399, _) => NOT_FOLLOWED.into(),
        (401, _) => format!("; {}", Remedy::Configure("check the credentials in its `headers`")),
        (_, Value::Null) => String::new(),
        (_, Value::String(text)) => format!(": {}", clip(text.trim(), MAX_QUOTED)),
        (_, body) => format!(": {}", clip(&body.to_string(), MAX_QUOTED)),
    };
    let mut error = client.error(kind, &format!("answered {status}{detail}"));
    // MCP and model servers give these no fixed meaning, but HTTP has each say that nothing was done.
    let is_declined =
        matches!(code, 307 | 308 | 409 | 412 | 416 | 417 | 422..=425 | 451 | 501 | 505);
    error.maybe_applied = !(is_declined || http::is_refusal(code));
    match wait {
        Some(wait) => error.retry_after(wait),
        None => error,
    }
}

impl Content {
    /// An error completes "a body that …".
    fn decode(mut bytes: Vec<u8>, headers: &HeaderMap, most: usize) -> Result<Self, String> {
        let header = |name: HeaderName| {
            let value = headers.get(name).and_then(|value| value.to_str().ok());
            value.unwrap_or_default().to_ascii_lowercase()
        };
        if bytes.is_empty() {
            return Ok(Self::Empty);
        }
        // No compression is asked for, but a few servers use it all the same.
        match &*header(CONTENT_ENCODING) {
            "" | "identity" => {}
            "gzip" => {
                bytes = read_capped(MultiGzDecoder::new(&*bytes), most as u64)
                    .map_err(|error| format!("cannot be unpacked: {error}"))?;
            }
            _ => return Err("is compressed with something other than gzip".into()),
        }
        let content_type = header(CONTENT_TYPE);
        let (media_type, parameters) = content_type.split_once(';').unwrap_or((&content_type, ""));
        let charset = parameters.split(';').find_map(|it| it.trim().strip_prefix("charset="));
        let charset = charset.and_then(|it| Encoding::for_label(it.trim_matches('"').as_bytes()));
        let is_json = is_json(media_type);
        if !is_json && charset.is_none() && !media_type.starts_with("text/") {
            let text = String::from_utf8(bytes);
            return Ok(text.map_or_else(|binary| Self::Binary(binary.into_bytes()), Self::Text));
        }
        let mut text = charset.unwrap_or(UTF_8).decode(&bytes).0.into_owned();
        // Some servers call everything JSON, such as a bare `OK`.
        if !is_json || serde_json::from_str::<IgnoredAny>(&text).is_err() {
            return Ok(Self::Text(text));
        }
        json::check_within(text.as_bytes(), 1)?;
        json::mend_surrogates(&mut text);
        Ok(Self::Json(text))
    }

    /// The body stays text throughout, so it takes about its own size.
    fn into_value(
        self,
        status: StatusCode,
        headers: &Value,
        redactor: &mut Redactor<'_>,
    ) -> Result<Response, String> {
        if let Self::Binary(bytes) = &self
            && redactor.finds(&String::from_utf8_lossy(bytes))
        {
            return Err("is binary and holds a credential".into());
        }
        let head = format!(r#"{{"status":{},"headers":{headers},"body":"#, status.as_u16());
        let length = if let Self::Json(text) | Self::Text(text) = &self { text.len() } else { 0 };
        let write = |out: &mut Vec<u8>| {
            out.extend_from_slice(head.as_bytes());
            match self {
                Self::Json(text) => redactor.copy_json(&text, out)?,
                Self::Binary(bytes) => {
                    serde_json::to_writer(&mut *out, &STANDARD.encode(bytes))?;
                    out.extend_from_slice(br#","encoding":"base64""#);
                }
                other => serde_json::to_writer(&mut *out, &other.into_detail(redactor))?,
            }
            out.push(b'}');
            Ok(())
        };
        Response::unparsed(head.len() + length + 8, write)
            .map_err(|error| format!("cannot be read: {error}"))
    }

    /// A body as a value, in which one that is binary has no place.
    fn into_detail(self, redactor: &mut Redactor<'_>) -> Value {
        let mut detail = match self {
            Self::Json(text) => serde_json::from_str(&text).unwrap_or_default(),
            Self::Text(text) => text.into(),
            Self::Empty | Self::Binary(_) => Value::Null,
        };
        redactor.value(&mut detail);
        detail
    }
}

pub(super) fn is_json(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    essence.ends_with("/json") || essence.ends_with("+json")
}
