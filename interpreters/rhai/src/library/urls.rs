//! Parsing URLs as browsers do, and encoding their parts.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rhai::{Dynamic, Engine, Map};
use url::{Url, form_urlencoded};

use super::scalar_text;
use crate::diagnostic::{Diagnostic, Fallible, excerpt};

/// All but the characters that RFC 3986 leaves unreserved.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("url_encode", url_encode)
        .register_fn("url_decode", url_decode)
        .register_fn("parse_url", |text: &str| parts(text, Url::parse(text)))
        .register_fn("parse_url", |text: &str, base: &str| {
            parts(text, Url::parse(base).map_err(|error| invalid(base, error))?.join(text))
        })
        .register_fn("parse_query", |text: &str| parse_query(text.trim_start_matches('?')))
        .register_fn("to_query", to_query);
}

fn url_encode(value: Dynamic) -> Fallible<String> {
    Ok(utf8_percent_encode(&scalar_text("url_encode", &value)?, ESCAPED).to_string())
}

fn url_decode(text: &str) -> Fallible<String> {
    percent_decode_str(text).decode_utf8().map(Into::into).map_err(|_| {
        Diagnostic::new(format!("the escapes in {} are not UTF-8", excerpt(text))).into()
    })
}

fn invalid(text: &str, error: url::ParseError) -> Diagnostic {
    let is_relative = error == url::ParseError::RelativeUrlWithoutBase;
    Diagnostic::new(format!("{} is not a URL: {error}", excerpt(text)))
        .maybe_help(is_relative.then_some("give it a base: `parse_url(text, \"https://host/\")`"))
}

fn parts(text: &str, url: Result<Url, url::ParseError>) -> Fallible<Map> {
    let url = url.map_err(|error| invalid(text, error))?;
    let optional = |part: Option<&str>| part.map_or(Dynamic::UNIT, Into::into);
    let port = url.port_or_known_default().map(|port| Dynamic::from_int(port.into()));
    let parts = [
        ("url", url.as_str().into()),
        ("scheme", url.scheme().into()),
        ("username", optional(Some(url.username()).filter(|name| !name.is_empty()))),
        ("password", optional(url.password())),
        ("host", optional(url.host_str())),
        ("port", port.unwrap_or_default()),
        ("path", url.path().into()),
        ("query", parse_query(url.query().unwrap_or_default()).into()),
        ("fragment", optional(url.fragment())),
    ];
    Ok(parts.into_iter().map(|(name, part)| (name.into(), part)).collect())
}

/// A name that comes more than once gets an array of its values.
fn parse_query(query: &str) -> Map {
    let mut fields = Map::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let (field, value) =
            (fields.entry(name.as_ref().into()).or_default(), value.as_ref().into());
        if field.is_unit() {
            *field = value;
        } else if field.is_string() {
            *field = Dynamic::from_array(vec![field.take(), value]);
        } else {
            field.as_array_mut().expect("it is no string").push(value);
        }
    }
    fields
}

fn to_query(fields: Map) -> Fallible<String> {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for (name, field) in fields.into_iter().filter(|(_, field)| !field.is_unit()) {
        for value in field.try_cast_result::<rhai::Array>().unwrap_or_else(|one| vec![one]) {
            query.append_pair(&name, &scalar_text("to_query", &value)?);
        }
    }
    Ok(query.finish())
}
