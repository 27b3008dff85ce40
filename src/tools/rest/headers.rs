//! An entry's headers, and which others a guest may send and see.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{
    AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RANGE, SET_COOKIE,
};
use serde_json::{Map, Value};

use crate::base::text::clip;

/// These frame the request, or have a proxy drop other headers.
const FRAMING: [&str; 8] = [
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// These, and the names that start so, change the host, the path, the method or the sender that a
/// server sees.
const REROUTING: [&str; 13] = [
    "destination",
    "forwarded",
    "host",
    "proxy",
    "x-envoy",
    "x-forwarded",
    "x-host",
    "x-http-method",
    "x-method",
    "x-middleware",
    "x-original",
    "x-real-ip",
    "x-rewrite",
];
/// These could have a credential sent back in a form that is not recognised.
const RECODING: [&str; 2] = ["accept-charset", "accept-encoding"];

pub(super) struct EntryHeaders(HeaderMap);

impl EntryHeaders {
    /// A user and a password in `url` become the `Authorization` header. No error quotes a value.
    pub fn new(url: &Url, given: &[(String, String)]) -> Result<Self, String> {
        let mut headers = HeaderMap::new();
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let basic = STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
            headers.insert(AUTHORIZATION, parse("Authorization", &format!("Basic {basic}"))?.1);
        }
        for (name, value) in given {
            let (header, value) = parse(name, value)?;
            if FRAMING.contains(&header.as_str()) {
                return Err(format!("the header `{name}` is set for each request; take it out"));
            }
            headers.insert(header, value);
        }
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self(headers))
    }

    /// Whether a guest may not send a header of this name.
    pub fn reserves(&self, name: &str) -> bool {
        let name = header_key(name);
        let starts_with = |start: &&str| {
            name.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        FRAMING.contains(&&*name)
            || RECODING.contains(&&*name)
            || REROUTING.iter().any(starts_with)
            || self.0.keys().any(|ours| header_key(ours.as_str()) == name)
    }

    /// These headers and a guest's.
    pub fn with(&self, guests: &[(String, String)]) -> Result<HeaderMap, String> {
        let mut all = self.0.clone();
        for (name, text) in guests {
            let (header, value) = parse(name, text)?;
            // Scripts name their body's type by habit, and that is no credential.
            if header == CONTENT_TYPE && self.0.get(CONTENT_TYPE) == Some(&value) {
                continue;
            }
            // A credential that comes back a few bytes at a time would not be recognised.
            let is_slice = header == RANGE && text.to_ascii_lowercase().contains("bytes");
            if is_slice || self.reserves(name) {
                return Err(format!("the header `{}` cannot be set", clip(name, 80)));
            }
            all.try_append(header, value).map_err(|_| "there are too many headers")?;
        }
        Ok(all)
    }

    /// What a guest gets of a response's headers. A cookie is a credential, made from the entry's.
    pub fn shown(&self, headers: &HeaderMap) -> Map<String, Value> {
        let is_hidden = |name: &HeaderName| {
            name == SET_COOKIE || name != CONTENT_TYPE && self.0.contains_key(name)
        };
        let field = |name: &HeaderName| {
            let values = headers.get_all(name).iter();
            let values: Vec<_> = values.map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
            (name.as_str().to_owned(), values.join(", ").into())
        };
        headers.keys().filter(|name| !is_hidden(name)).map(field).collect()
    }
}

fn parse(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let header = HeaderName::try_from(name)
        .map_err(|_| "a header's name may hold only letters, digits and hyphens")?;
    let value = HeaderValue::try_from(value.trim())
        .map_err(|_| format!("the header `{}` holds a control character", clip(name, 80)))?;
    Ok((header, value))
}

/// A name as CGI and WSGI servers read it, to which `X_Key`, `X.Key` and `X-Key` are one.
fn header_key(name: &str) -> String {
    name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
