//! REST APIs as tools: a real FastAPI app, and scripted servers on loopback.

mod confinement;
mod fastapi;
mod openapi;
mod replies;

use serde_json::{Value, json};
use strategy_runtime::{Policy, Tools};

use crate::support;

const TOKEN: &str = "shop-token-0123456789";

/// An entry for `url` that has the token, and the keys of `more`.
fn entry(url: &str, mut more: Value) -> Value {
    (more["type"], more["url"]) = (json!("rest"), json!(url));
    more["headers"]["Authorization"] = json!(format!("Bearer {TOKEN}"));
    more
}

fn config(entry: Value) -> String {
    json!({ "mcpServers": { "shop": entry } }).to_string()
}

fn tools_of(entry: Value) -> Tools {
    Tools::new().mcp_json(&config(entry)).unwrap()
}

/// The reply to one call of a tool of `shop`.
async fn call(tools: &Tools, tool: &str, args: Value) -> Value {
    let request = json!({ "tool": format!("shop.{tool}"), "args": args });
    let run = support::runtime().run(&support::dispatching(&request.to_string()));
    run.tools(tools.clone()).policy(Policy::new().allow("*")).await.unwrap().output
}

async fn body(tools: &Tools, tool: &str, args: Value) -> Value {
    let mut reply = call(tools, tool, args).await;
    assert!(reply["ok"].is_object(), "{tool} failed: {reply}");
    reply["ok"]["body"].take()
}

#[track_caller]
fn assert_refused(reply: &Value, words: &str) {
    crate::mcp::assert_error(reply, "invalid_args", false, words);
}
