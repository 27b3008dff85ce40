//! The tools of an entry with no OpenAPI file: one for each HTTP method.

use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::reply;
use super::request::{Body, JSON, KEY_ARGUMENT, Pairs, Request, key_schema, push_pairs};
use crate::base::json::text_of;
use crate::schema::Schema;
use crate::tools::ToolMap;

pub(super) const METHODS: [Method; 6] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

pub(super) fn tools(client: &Arc<Client>) -> ToolMap {
    let tool = |method: Method| {
        let schema = schema(client.key_header(&method).is_some());
        let description = format!("Sends {method} to a path of the REST API");
        let name = method.as_str().to_lowercase();
        let mut tool = client.tool(&name, method, request).description(&description).schema(schema);
        tool.output_schema = Some(Arc::new(Schema::new(reply::schema(json!({})))));
        (Arc::clone(&tool.name), tool)
    };
    METHODS.into_iter().map(tool).collect()
}

fn schema(takes_key: bool) -> Value {
    let scalar = json!({ "type": ["string", "number", "boolean", "null"] });
    let scalars =
        json!({ "type": ["string", "number", "boolean", "null", "array"], "items": scalar });
    let mut schema = json!({
        "type": "object",
        "properties": {
            "path": { "type": "string", "description": "Below the API's URL, as in /orders/7" },
            "query": { "type": ["object", "null"], "additionalProperties": scalars },
            "json": { "description": "A body to send as JSON" },
            "body": { "type": ["string", "null"], "description": "A body to send as it is" },
            "headers": { "type": ["object", "null"], "additionalProperties": scalar },
        },
        "required": ["path"],
        "additionalProperties": false,
    });
    if takes_key {
        schema["properties"][KEY_ARGUMENT] = key_schema();
    }
    schema
}

fn request(args: &Value) -> Result<Request, String> {
    let body = |media_type: &str, text| Some(Body { media_type: media_type.into(), text });
    let given = |key: &str| args.get(key).filter(|value| !value.is_null());
    let body = match (given("json"), given("body")) {
        (Some(_), Some(_)) => return Err("give `json` or `body`, not both".into()),
        (Some(json), None) => body(JSON, json.to_string()),
        (None, Some(text)) => body("text/plain; charset=utf-8", text_of(text)),
        (None, None) => None,
    };
    Ok(Request {
        path: text_of(&args["path"]),
        query: pairs(&args["query"]),
        headers: pairs(&args["headers"]),
        body,
        idempotency_key: args.get(KEY_ARGUMENT).map(text_of),
    })
}

fn pairs(fields: &Value) -> Pairs {
    let mut pairs = Pairs::new();
    for (name, value) in fields.as_object().into_iter().flatten() {
        push_pairs(&mut pairs, name, value);
    }
    pairs
}
