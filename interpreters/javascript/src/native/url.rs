//! URLs and their queries, by the `url` crate.

use rquickjs::convert::List;
use url::{Url, form_urlencoded, quirks};

/// The parts of a URL, in the order that prelude/url.js names them, unless it is invalid.
pub fn parse(text: String, base: Option<String>) -> Option<Vec<String>> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Some(parts(&Url::options().base_url(base.as_ref()).parse(&text).ok()?))
}

pub fn change(href: String, part: String, value: String) -> Option<Vec<String>> {
    let mut parsed = Url::parse(&href).ok()?;
    let (url, value) = (&mut parsed, value.as_str());
    // The standard has a setter leave the URL as it is when the value does not fit.
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(url, value),
        "username" => _ = quirks::set_username(url, value),
        "password" => _ = quirks::set_password(url, value),
        "host" => _ = quirks::set_host(url, value),
        "hostname" => _ = quirks::set_hostname(url, value),
        "port" => _ = quirks::set_port(url, value),
        "pathname" => quirks::set_pathname(url, value),
        "search" => quirks::set_search(url, value),
        "hash" => quirks::set_hash(url, value),
        _ => quirks::set_href(url, value).ok()?,
    }
    Some(parts(url))
}

fn parts(url: &Url) -> Vec<String> {
    let parts = [
        quirks::href(url),
        &quirks::origin(url),
        quirks::protocol(url),
        quirks::username(url),
        quirks::password(url),
        quirks::host(url),
        quirks::hostname(url),
        quirks::port(url),
        quirks::pathname(url),
        quirks::search(url),
        quirks::hash(url),
    ];
    parts.map(String::from).into()
}

pub fn parse_query(query: String) -> Vec<List<(String, String)>> {
    form_urlencoded::parse(query.as_bytes()).into_owned().map(List).collect()
}

pub fn encode_query(text: String) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
