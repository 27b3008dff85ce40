//! Asking a server for its tools, and making each a [`Tool`].

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use rmcp::model::{ListToolsRequest, PaginatedRequestParams};
use rmcp::service::{Peer, RoleClient, ServiceError};
use serde_json::Value;

use super::config::Settings;
use super::connection::to_json;
use super::remote::Failure;
use super::server::Server;
use super::{MAX_REPLY_BYTES, reply};
use crate::Effect;
use crate::tools::{Answer, Call, Tool, ToolError, ToolErrorKind, ToolMap};

const MAX_PAGES: usize = 1000;

/// Reads every page. An error completes "the server …".
pub(super) async fn list(
    peer: &Peer<RoleClient>,
    settings: &Settings,
    server: &Weak<Server>,
) -> Result<ToolMap, String> {
    let mut tools = ToolMap::new();
    let (mut cursor, mut cursors, mut bytes) = (None, HashSet::new(), 0);
    while cursors.len() < MAX_PAGES && bytes <= MAX_REPLY_BYTES {
        let mut page = page(peer, cursor).await?;
        bytes += page.to_string().len();
        let Some(Value::Array(entries)) = page.get_mut("tools").map(Value::take) else {
            return Err("answered `tools/list` without a list of tools".into());
        };
        for tool in entries.into_iter().filter_map(|entry| to_tool(entry, settings, server)) {
            tools.entry(Arc::clone(&tool.name)).or_insert(tool);
        }
        cursor = match page["nextCursor"].as_str() {
            Some(next) if cursors.insert(next.to_owned()) => Some(next.to_owned()),
            // A cursor that comes again leads only to pages already read.
            _ => return Ok(tools),
        };
    }
    Err(format!("lists tools without end: over {MAX_PAGES} pages or {} MiB", MAX_REPLY_BYTES >> 20))
}

async fn page(peer: &Peer<RoleClient>, cursor: Option<String>) -> Result<Value, String> {
    let request =
        ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
    peer.send_request(request.into()).await.map(to_json).map_err(|error| match error {
        ServiceError::McpError(error) => format!("did not list its tools: {}", error.message),
        ServiceError::TransportSend(error) => Failure::of(&error).cause,
        _ => "stopped before it listed its tools".into(),
    })
}

/// Only a name is required, so that one sloppy entry does not cost a server its other tools.
fn to_tool(mut entry: Value, settings: &Settings, server: &Weak<Server>) -> Option<Tool> {
    let own_name: Arc<str> = entry.get("name")?.as_str()?.into();
    settings.secrets.redact_json(&mut entry);
    let read_only = entry["annotations"]["readOnlyHint"] == true;
    let effect = if read_only { Effect::Read } else { Effect::Write };

    let name = format!("{}.{}", settings.name, entry["name"].as_str()?);
    let server = server.clone();
    let handler = move |call| send(server.clone(), Arc::clone(&own_name), call);
    let description = entry["description"].as_str().or(entry["title"].as_str());
    let mut tool =
        Tool::with_call(&name, handler).description(description.unwrap_or_default()).effect(effect);
    let mut schema = |key| entry.get_mut(key).map(Value::take).filter(|schema| !schema.is_null());
    if let Some(schema) = schema("inputSchema") {
        tool = tool.schema(schema);
    }
    tool.output_schema = schema("outputSchema").map(Arc::new);
    tool.server = Some(Arc::clone(&settings.name));
    Some(tool)
}

async fn send(server: Weak<Server>, tool: Arc<str>, call: Call) -> Answer {
    let (id, effect) = (call.id(), call.effect);
    let args = match call.args {
        Value::Object(args) => args,
        Value::Null => Default::default(),
        _ => {
            let message = format!("the arguments of `{}` must be an object", call.tool);
            return Err(ToolError::new(ToolErrorKind::InvalidArgs, message));
        }
    };
    let closed = || ToolError::new(ToolErrorKind::Unavailable, "the tools have been dropped");
    let server = server.upgrade().ok_or_else(closed)?;
    // Asked anew, since the server may have been restarted while the call awaited approval.
    let result = server.connection().await?.call(tool.to_string(), args, id, effect).await?;
    reply::value_of(result, call.raw, effect, &server.settings.secrets)
}
