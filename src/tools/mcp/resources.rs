//! A server's resources, as two more tools of that server, so that the policy, the journal and
//! every language treat them as they do any call.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use rmcp::model::{
    ClientRequest, ListResourceTemplatesRequest, ListResourcesRequest, PaginatedRequestParams,
    ReadResourceRequest, ReadResourceRequestParams,
};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::MAX_REPLY_BYTES;
use super::call::Exchange;
use super::config::ServerSettings;
use super::server::Server;
use crate::Effect;
use crate::tools::{Call, Response, Tool, ToolError, ToolErrorKind, ToolMap};

const MAX_PAGES: usize = 1000;

/// Adds the tools. One of the server's own keeps its name.
pub(super) fn add_tools(tools: &mut ToolMap, settings: &ServerSettings, server: &Weak<Server>) {
    let tool = |name: &str, description, schema, is_listing| {
        let server = server.clone();
        let handler = move |call| answer(server.clone(), call, is_listing).boxed();
        let tool = Tool::from_handler(&format!("{}.{name}", settings.name), handler);
        // The protocol makes these reads, so that is no claim of the server's to be trusted.
        let tool = tool.description(description).schema(schema).effect(Effect::Read);
        settings.filter.allows(name).then_some(tool)
    };
    let nothing = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let uri =
        json!({"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]});
    for tool in [
        tool(
            "resources.list",
            "Lists the server's resources, as {resources, templates}.",
            nothing,
            true,
        ),
        tool(
            "resources.read",
            "Reads a resource, as a list of {uri, mimeType, text or blob}.",
            uri,
            false,
        ),
    ]
    .into_iter()
    .flatten()
    {
        tools.entry(Arc::clone(&tool.name)).or_insert(tool);
    }
}

async fn answer(server: Weak<Server>, call: Call, is_listing: bool) -> Response {
    let mut exchange = match Exchange::new(&server, &call) {
        Ok(exchange) => exchange,
        Err(error) => return Err(error).into(),
    };
    let value =
        if is_listing { list(&mut exchange).await } else { read(&mut exchange, &call).await };
    // As a tool's result, so that it is checked and redacted as one.
    let wrap = |value| if call.raw { value } else { format!(r#"{{"structuredContent":{value}}}"#) };
    exchange.respond(value.map(wrap))
}

async fn read(exchange: &mut Exchange<'_>, call: &Call) -> Result<String, Response> {
    #[derive(Deserialize)]
    struct Read<'a> {
        #[serde(borrow)]
        contents: &'a RawValue,
    }
    let params = ReadResourceRequestParams::new(call.args["uri"].as_str().unwrap_or_default());
    let result = exchange.request(ReadResourceRequest::new(params).into()).await?;
    if call.raw {
        return Ok(result);
    }
    let read = serde_json::from_str::<Read<'_>>(&result).ok();
    let contents = read.map(|read| read.contents.get()).filter(|it| it.starts_with('['));
    contents.map(String::from).ok_or_else(|| failed("the server's reply has no list of `contents`"))
}

async fn list(exchange: &mut Exchange<'_>) -> Result<String, Response> {
    let resources = every_page(exchange, |page| ListResourcesRequest::with_param(page).into());
    let resources = resources.await?;
    let request = |page| -> ClientRequest { ListResourceTemplatesRequest::with_param(page).into() };
    let templates = match every_page(exchange, request).await {
        Ok(templates) => templates,
        // A server that has no templates need not know the method.
        Err(_) if exchange.lacks_method => String::new(),
        Err(failure) => return Err(failure),
    };
    Ok(format!(r#"{{"resources":[{resources}],"templates":[{templates}]}}"#))
}

/// The items of a listing, as JSON text with commas between.
async fn every_page(
    exchange: &mut Exchange<'_>,
    request: fn(PaginatedRequestParams) -> ClientRequest,
) -> Result<String, Response> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page<'a> {
        #[serde(borrow, alias = "resourceTemplates")]
        resources: &'a RawValue,
        next_cursor: Option<String>,
    }
    let (mut all, mut cursor, mut cursors, mut bytes) = (String::new(), None, HashSet::new(), 0);
    while cursors.len() < MAX_PAGES && bytes <= MAX_REPLY_BYTES {
        let result =
            exchange.request(request(PaginatedRequestParams::default().with_cursor(cursor)));
        let result = result.await?;
        bytes += result.len();
        let unlisted = || failed("the server's reply has no list of resources");
        let page: Page<'_> = serde_json::from_str(&result).map_err(|_| unlisted())?;
        let items = page.resources.get().strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let items = items.ok_or_else(unlisted)?.trim();
        all.extend([if all.is_empty() || items.is_empty() { "" } else { "," }, items]);
        cursor = page.next_cursor.filter(|next| cursors.insert(next.clone()));
        if cursor.is_none() {
            return Ok(all);
        }
    }
    let mib = MAX_REPLY_BYTES >> 20;
    Err(failed(&format!("the server lists over {MAX_PAGES} pages or {mib} MiB of resources")))
}

fn failed(message: &str) -> Response {
    Err(ToolError::new(ToolErrorKind::Failed, message)).into()
}
