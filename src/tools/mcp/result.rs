//! What a guest gets of a call's result. It stays text throughout, so it takes about its own size.

use std::fmt;

use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Diagnostic;
use crate::base::json;
use crate::tools::secrets::Redactor;
use crate::tools::{Response, ToolError};

/// The fields of a result that say what the tool's value is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    #[serde(borrow)]
    is_error: Option<&'a RawValue>,
    #[serde(borrow)]
    result_type: Option<&'a RawValue>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

/// Turns the result of `tools/call` into the tool's value or error. Only a value is redacted here.
pub(super) fn read(
    result: String,
    tool: &str,
    raw: bool,
    redactor: &mut Redactor<'_>,
) -> Result<Response, ToolError> {
    if !result.starts_with('{') {
        return Err(ToolError::failed("the server's result is not an object"));
    }
    let fields: Fields<'_> = serde_json::from_str(&result).map_err(unreadable)?;
    if fields.is_error.is_some_and(|is_error| is_error.get() == "true") {
        let data = if raw { Some(&*result) } else { fields.structured_content.map(RawValue::get) };
        return Err(reported_failure(fields.content, data));
    }
    if fields.result_type.and_then(string).is_some_and(|kind| kind != "complete") {
        return Err(ToolError::failed(
            "the tool asks for further input, which a strategy cannot give",
        ));
    }
    if raw {
        return value(&result, redactor).map_err(unreadable);
    }
    if let Some(structured) = fields.structured_content {
        return value(structured.get(), redactor).map_err(unreadable);
    }
    let content = fields.content.map_or("[]", RawValue::get);
    let (mut count, mut first, mut all_json) = (0, None, true);
    for_each_block(content, |block| {
        count += 1;
        if count == 1 {
            first = text_of(block);
        } else {
            all_json = all_json && text_of(block).is_some_and(|text| is_json(&text));
        }
    });
    match first {
        Some(text) if count == 1 => {
            drop(result);
            lone_text(text, tool, redactor)
        }
        first => {
            let is_split_list = all_json && first.is_some_and(|text| is_json(&text));
            let mut response = value(content, redactor).map_err(unreadable)?;
            response.warnings.extend(is_split_list.then(|| split_list_warning(tool)));
            Ok(response)
        }
    }
}

/// A result's only text is its value, or holds it if that is a JSON object or array.
fn lone_text(
    mut text: String,
    tool: &str,
    redactor: &mut Redactor<'_>,
) -> Result<Response, ToolError> {
    let may_be_json = text.trim_start().starts_with(['{', '[']);
    if may_be_json && is_json(&text) {
        json::mend_surrogates(&mut text);
        json::check(text.as_bytes()).map_err(|fault| {
            ToolError::failed(format!(
                "the result {fault}; a call with `raw` gets its text unparsed"
            ))
        })?;
        if let Ok(response) = redacted_reply(&text, redactor) {
            return Ok(response);
        }
    }
    let warning = (may_be_json && is_json_but_for_numbers(&text)).then(|| {
        Diagnostic::new(format!(
            "`{tool}` gave JSON with a number that JSON cannot hold, such as NaN or Infinity, so \
             its value is that text"
        ))
        .with_help("have the server send null there, or replace it in the text and parse that")
    });
    redactor.text(&mut text);
    let mut response = Response::from(Ok(Value::String(text)));
    response.warnings.extend(warning);
    Ok(response)
}

/// Python's `json.dumps` writes these words. Within a string, replacing them changes nothing.
fn is_json_but_for_numbers(text: &str) -> bool {
    is_json(&text.replace("NaN", "0").replace("Infinity", "0"))
}

/// The official Python SDK answers so for a function that returns a list.
fn split_list_warning(tool: &str) -> Diagnostic {
    Diagnostic::new(format!(
        "`{tool}` gave a list as one text block of JSON for each item, so its value is those blocks"
    ))
    .with_help(
        "parse each block's `text`, as in Rhai's `.map(|block| parse_json(block.text))`; \
         a list of one object arrives as that object",
    )
}

fn value(text: &str, redactor: &mut Redactor<'_>) -> Result<Response, String> {
    json::check(text.as_bytes()).map_err(|fault| format!("it {fault}"))?;
    redacted_reply(text, redactor).map_err(|cause| cause.to_string())
}

fn redacted_reply(value: &str, redactor: &mut Redactor<'_>) -> serde_json::Result<Response> {
    Response::unparsed(value.len(), |reply| redactor.copy_json(value, reply))
}

fn unreadable(cause: impl fmt::Display) -> ToolError {
    ToolError::failed(format!("the reply cannot be read: {cause}"))
}

fn reported_failure(content: Option<&RawValue>, data: Option<&str>) -> ToolError {
    let mut message = String::new();
    for_each_block(content.map_or("[]", RawValue::get), |block| {
        if let Some(text) = text_of(block) {
            message.extend([if message.is_empty() { "" } else { "\n" }, &text]);
        }
    });
    if message.is_empty() {
        message = "the tool failed, and did not say why".into();
    }
    match data.map(|data| json::parse_bounded(data, 0)) {
        Some(Ok(data)) => ToolError::failed(message).data(data),
        Some(Err(fault)) => ToolError::failed(format!("{message} (its data {fault})")),
        None => ToolError::failed(message),
    }
}

fn text_of(block: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct Block {
        r#type: String,
        text: String,
    }
    let is_object = block.get().starts_with('{');
    let block: Block = is_object.then(|| serde_json::from_str(block.get()).ok())??;
    (block.r#type == "text").then_some(block.text)
}

fn string(value: &RawValue) -> Option<String> {
    serde_json::from_str(value.get()).ok()
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Visits the items of `content`, if it is an array. Even a list of them could be eight times its size.
fn for_each_block<'a>(content: &'a str, visit: impl FnMut(&'a RawValue)) {
    struct EachItem<F>(F);
    impl<'a, F: FnMut(&'a RawValue)> Visitor<'a> for EachItem<F> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
            while let Some(item) = items.next_element()? {
                (self.0)(item);
            }
            Ok(())
        }
    }
    let _ = serde_json::Deserializer::from_str(content).deserialize_seq(EachItem(visit));
}
