//! What a call asks to have sent, before it is held to the entry's URL and headers.

use serde_json::Value;

use crate::base::json::text_of;

pub(super) const JSON: &str = "application/json";
/// The argument that chaos campaigns recognise by its name.
pub(super) const KEY_ARGUMENT: &str = "idempotency_key";

pub(super) type Pairs = Vec<(String, String)>;

#[derive(Default)]
pub(super) struct Request {
    pub path: String,
    pub query: Pairs,
    pub headers: Pairs,
    pub body: Option<Body>,
    /// The guest's own, in place of `RUN:SEQ`.
    pub idempotency_key: Option<String>,
}

pub(super) struct Body {
    /// Its type, unless a header gives another.
    pub media_type: String,
    pub text: String,
}

/// Adds a pair for a value, one for each item of a list, and none for a null.
pub(super) fn push_pairs(pairs: &mut Pairs, name: &str, value: &Value) {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let given = items.iter().filter(|item| !item.is_null());
    pairs.extend(given.map(|item| (name.to_owned(), text_of(item))));
}

pub(super) fn key_schema() -> Value {
    let description = "Give a retry the same key as the first try, and the API acts only once";
    serde_json::json!({ "type": "string", "minLength": 1, "description": description })
}
