//! Writing arguments into a request, in the styles and media types that an operation declares.

use std::collections::HashSet;
use std::fmt::Write;

use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::document::Document;
use crate::base::json::text_of;
use crate::base::remedy::Remedy;
use crate::base::text::clip;
use crate::tools::rest::reply::is_json;
use crate::tools::rest::request::{Body, JSON, Pairs, Request, push_pairs};
use crate::tools::secrets::URL_RESERVED;

const FORM: &str = "application/x-www-form-urlencoded";
pub(super) const MULTIPART: &str = "multipart/form-data";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

/// How a list or an object is written.
#[derive(Clone, Copy)]
enum Style {
    /// As one value, with this between its parts.
    Joined(&'static str),
    /// The same with commas, but each field as `key=value`.
    Assigned,
    /// As a pair for each item or field.
    Exploded,
    /// As `name[key]=value`.
    Deep,
    Json,
}

pub(super) struct Parameter {
    pub name: String,
    pub place: Place,
    style: Style,
}

impl Parameter {
    pub fn read(declared: &Value) -> Result<Self, String> {
        let name = declared["name"].as_str().ok_or("a parameter has no `name`")?;
        let unsupported = |key: &str| {
            let (name, value) = (clip(name, 80), declared[key].to_string());
            format!(
                "its parameter `{name}` has `{key}`: {}, which is not supported",
                clip(&value, 80)
            )
        };
        let place = match declared["in"].as_str() {
            Some("path") => Place::Path,
            Some("query") => Place::Query,
            Some("header") => Place::Header,
            Some("cookie") => Place::Cookie,
            _ => return Err(unsupported("in")),
        };
        let has_json =
            declared["content"].as_object().is_some_and(|it| it.keys().any(|it| is_json(it)));
        let style = match (place, declared["style"].as_str(), declared["explode"].as_bool()) {
            _ if has_json => Style::Json,
            (Place::Query, Some("deepObject"), _) => Style::Deep,
            (Place::Query, None | Some("form"), None) | (Place::Query, _, Some(true)) => {
                Style::Exploded
            }
            (Place::Query, Some("spaceDelimited"), _) => Style::Joined(" "),
            (Place::Query, Some("pipeDelimited"), _) => Style::Joined("|"),
            (_, None | Some("simple"), Some(true)) => Style::Assigned,
            (_, None | Some("simple" | "form"), _) => Style::Joined(","),
            _ => return Err(unsupported("style")),
        };
        Ok(Self { name: name.into(), place, style })
    }

    /// A path parameter's part of the path. The error completes "the argument …".
    pub fn segment(&self, value: &Value, allow_slashes: bool) -> Result<String, String> {
        let segment = self.joined(value, escaped);
        // Either would lead to the path of another operation: many servers decode before they route.
        if segment.is_empty() || value.is_null() {
            return Err("cannot be empty, as it is part of the path".into());
        }
        if !allow_slashes && (segment.contains("%2F") || segment.contains("%5C")) {
            let remedy = Remedy::Configure("add \"allowSlashes\": true to its entry");
            return Err(format!("cannot hold a slash; if the API takes one there, {remedy}"));
        }
        Ok(segment)
    }

    /// Writes a parameter that is not part of the path.
    pub fn add_to(&self, request: &mut Request, value: &Value) {
        let (name, query) = (self.name.clone(), &mut request.query);
        match (self.place, self.style, value) {
            (Place::Path, ..) => {}
            (Place::Query, Style::Exploded, Value::Object(fields)) => {
                fields.iter().for_each(|(key, field)| push_pairs(query, key, field));
            }
            (Place::Query, Style::Exploded, _) => push_pairs(query, &name, value),
            (Place::Query, Style::Deep, _) => push_deep(query, &name, value),
            (Place::Query, ..) => query.push((name, self.joined(value, str::to_owned))),
            (Place::Header, ..) => request.headers.push((name, self.joined(value, str::to_owned))),
            (Place::Cookie, ..) => {
                let cookie = format!("{name}={}", self.joined(value, escaped));
                match request.headers.iter_mut().find(|(name, _)| name == "cookie") {
                    Some((_, cookies)) => cookies.extend(["; ", &cookie]),
                    None => request.headers.push(("cookie".into(), cookie)),
                }
            }
        }
    }

    fn joined(&self, value: &Value, escape: fn(&str) -> String) -> String {
        let (between, within) = match self.style {
            Style::Json => return escape(&value.to_string()),
            Style::Joined(mark) => (mark, mark),
            _ => (",", "="),
        };
        let text = |value: &Value| escape(&text_of(value));
        let parts: Vec<String> = match value {
            Value::Array(items) => items.iter().map(text).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, it)| [escape(key), text(it)].join(within)).collect()
            }
            scalar => return text(scalar),
        };
        parts.join(between)
    }
}

pub(super) enum BodyFormat {
    Json(String),
    Form,
    /// With the names of the fields that are files.
    Multipart(HashSet<String>),
    /// Any other type, for which the guest writes the text.
    Text(String),
}

impl BodyFormat {
    /// The handiest of the types that an operation takes, with its schema.
    pub fn choose<'a>(document: &'a Document, content: &'a Value) -> Option<(Self, &'a Value)> {
        let offered = content.as_object()?;
        let find = |is_wanted: fn(&str) -> bool| {
            offered.iter().find(|(name, _)| is_wanted(name)).map(|(name, it)| (name, &it["schema"]))
        };
        if let Some((name, schema)) = find(|name| is_json(name) || name == "*/*") {
            let name = if name.contains('*') { JSON } else { name };
            return Some((Self::Json(name.into()), schema));
        }
        if let Some((_, schema)) = find(|name| name.starts_with(FORM)) {
            return Some((Self::Form, schema));
        }
        if let Some((_, schema)) = find(|name| name.starts_with(MULTIPART)) {
            let fields = document.resolve(schema).unwrap_or(schema)["properties"].as_object();
            let files = fields.into_iter().flatten().filter(|(_, field)| is_file(field));
            return Some((Self::Multipart(files.map(|(name, _)| name.clone()).collect()), schema));
        }
        find(|_| true).map(|(name, schema)| (Self::Text(name.clone()), schema))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    pub fn encode(&self, value: &Value) -> Result<Body, String> {
        let fields = || value.as_object().ok_or("`body` must be an object of the form's fields");
        let mut pairs = Pairs::new();
        let (media_type, text) = match self {
            Self::Json(media_type) => (media_type.clone(), value.to_string()),
            Self::Text(media_type) => (media_type.clone(), text_of(value)),
            Self::Form => {
                fields()?.iter().for_each(|(name, field)| push_deep(&mut pairs, name, field));
                let pairs = pairs.iter().map(|(name, it)| [escaped(name), escaped(it)].join("="));
                (FORM.into(), pairs.collect::<Vec<_>>().join("&"))
            }
            Self::Multipart(files) => {
                fields()?.iter().for_each(|(name, field)| push_pairs(&mut pairs, name, field));
                // No content can hold its own hash, and a repeated request has the same bytes.
                let boundary = hex::encode(Sha256::digest(value.to_string()));
                (format!("{MULTIPART}; boundary={boundary}"), multipart(&pairs, files, &boundary))
            }
        };
        Ok(Body { media_type, text })
    }
}

fn is_file(schema: &Value) -> bool {
    let mut choices = schema["anyOf"].as_array().into_iter().flatten();
    schema["format"] == "binary"
        || schema.get("contentMediaType").is_some()
        || schema.get("items").is_some_and(is_file)
        || choices.any(is_file)
}

fn multipart(pairs: &Pairs, files: &HashSet<String>, boundary: &str) -> String {
    let mut text = String::new();
    for (name, content) in pairs {
        let quoted = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        let file =
            if files.contains(name) { format!("; filename=\"{quoted}\"") } else { String::new() };
        let head = format!("Content-Disposition: form-data; name=\"{quoted}\"{file}");
        let _ = write!(text, "--{boundary}\r\n{head}\r\n\r\n{content}\r\n");
    }
    format!("{text}--{boundary}--\r\n")
}

/// As [`push_pairs`], with what is nested as `name[key]` and `name[0][key]`.
fn push_deep(pairs: &mut Pairs, name: &str, value: &Value) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, it)| push_deep(pairs, &format!("{name}[{key}]"), it));
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                push_deep(pairs, &format!("{name}[{index}]"), item);
            }
        }
        _ => push_pairs(pairs, name, value),
    }
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, URL_RESERVED).to_string()
}
