//! Asking a server for its tools, and making each a [`Tool`].

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use rmcp::model::{ListToolsRequest, PaginatedRequestParams, ServerResult};
use rmcp::service::{Peer, RoleClient, ServiceError};
use serde_json::Value;

use super::call::call_tool;
use super::config::ServerSettings;
use super::failure::SendFailure;
use super::server::Server;
use super::{MAX_LIST_PARSED_BYTES, MAX_REPLY_BYTES, reply, resources};
use crate::Effect;
use crate::base::json;
use crate::tools::{Tool, ToolMap};

const MAX_PAGES: usize = 1000;

/// Its tools, and those that reach its resources.
pub(super) async fn list(
    peer: &Peer<RoleClient>,
    settings: &ServerSettings,
    server: &Weak<Server>,
) -> Result<ToolMap, SendFailure> {
    let offered = peer.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
    let mut tools = match every_page(peer, settings, server).await {
        Err(_) if offered.tools.is_none() && offered.resources.is_some() => ToolMap::new(),
        listed => listed?,
    };
    if offered.resources.is_some() {
        resources::add_tools(&mut tools, settings, server);
    }
    Ok(tools)
}

async fn every_page(
    peer: &Peer<RoleClient>,
    settings: &ServerSettings,
    server: &Weak<Server>,
) -> Result<ToolMap, SendFailure> {
    let mut tools = ToolMap::new();
    let (mut cursor, mut cursors, mut bytes, mut parsed) = (None, HashSet::new(), 0, 0);
    while cursors.len() < MAX_PAGES && bytes <= MAX_REPLY_BYTES && parsed <= MAX_LIST_PARSED_BYTES {
        let mut page = page(peer, cursor).await?;
        let text = page.to_string();
        bytes += text.len();
        parsed += json::parsed_size(text.as_bytes());
        let Some(Value::Array(entries)) = page.get_mut("tools").map(Value::take) else {
            return Err("answered `tools/list` without a list of tools".to_owned().into());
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
    Err(format!(
        "lists tools without end: over {MAX_PAGES} pages, {} MiB, or {} MiB once parsed",
        MAX_REPLY_BYTES >> 20,
        MAX_LIST_PARSED_BYTES >> 20
    )
    .into())
}

async fn page(peer: &Peer<RoleClient>, cursor: Option<String>) -> Result<Value, SendFailure> {
    let request =
        ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
    peer.send_request(request.into()).await.map(to_json).map_err(|error| match error {
        ServiceError::McpError(error) => {
            format!("did not list its tools: {}", error.message).into()
        }
        ServiceError::TransportSend(error) => SendFailure::of(&error),
        _ => "stopped before it listed its tools".to_owned().into(),
    })
}

fn to_json(result: ServerResult) -> Value {
    match result {
        ServerResult::CustomResult(untouched) => untouched.0,
        typed => serde_json::to_value(typed).unwrap_or_default(),
    }
}

/// Only a name is required, so that one sloppy entry does not cost a server its other tools.
fn to_tool(mut entry: Value, settings: &ServerSettings, server: &Weak<Server>) -> Option<Tool> {
    let own_name: Arc<str> =
        entry.get("name")?.as_str().filter(|name| settings.filter.allows(name))?.into();
    let mut redactor = settings.secrets.redactor();
    if let Some(redacted) = redactor.name(&own_name) {
        return Some(withheld(&format!("{}.{redacted}", settings.name), settings));
    }
    redactor.listing(&mut entry);
    let read_only = entry["annotations"]["readOnlyHint"] == true;
    let effect = if read_only { Effect::Read } else { Effect::Write };

    let name = format!("{}.{own_name}", settings.name);
    let server = server.clone();
    let handler = move |call| call_tool(server.clone(), Arc::clone(&own_name), call).boxed();
    let description = entry["description"].as_str().or(entry["title"].as_str());
    let mut tool = Tool::from_handler(&name, handler)
        .description(description.unwrap_or_default())
        .effect(effect);
    let mut schema = |key| entry.get_mut(key).map(Value::take).filter(|schema| !schema.is_null());
    // Arguments are always an object, so a schema of some other type can only be a slip.
    let is_of_object =
        |input: &Value| input["type"].as_str().is_none_or(|it| it.eq_ignore_ascii_case("object"));
    tool = tool.server_schemas(schema("inputSchema").filter(is_of_object), schema("outputSchema"));
    tool.server = Some(Arc::clone(&settings.name));
    Some(tool)
}

/// Stands for a tool whose name holds a credential. Callable under another name, it would escape a
/// `deny` of its own.
fn withheld(shown: &str, settings: &ServerSettings) -> Tool {
    let cause = format!("has a credential in the name of `{shown}`, so that tool cannot be called");
    let error = reply::unavailable(settings, &cause);
    let unavailable = Some(error.message.as_str().into());
    let tool = Tool::with_call(shown, move |_| std::future::ready(Err(error.clone())));
    Tool { unavailable, ..tool }
}
