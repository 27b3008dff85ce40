//! The solver's tools, listed one by one, for a client that runs scenarios. Each call is a run of a
//! one-line script, so it passes the same gate and leaves the same record as any other.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::replies::DirectCall;
use super::{Reply, catalogue, shapes};
use crate::serve::request::Request;
use crate::serve::runs::{self, RunRequest};
use crate::serve::wire;
use crate::tools::is_built_in;
use crate::{Effect, Result, Strategy, ToolInfo};

/// The longest name that models' APIs all take.
const MAX_NAME: usize = 64;

pub(in crate::serve) async fn listing(request: &Request) -> Result<Vec<rmcp::model::Tool>> {
    let output_schema = request.server.options.lean.is_none().then(shapes::of_reply::<DirectCall>);
    let listed = |(name, tool): (String, ToolInfo)| {
        let reads = tool.effect == Effect::Read;
        let schema = tool.input_schema.filter(|schema| schema["type"] == "object");
        wire(json!({
            "name": name,
            "description": tool.description,
            "inputSchema": schema.unwrap_or(json!({ "type": "object" })),
            "outputSchema": output_schema,
            "annotations": { "readOnlyHint": reads, "destructiveHint": !reads, "openWorldHint": true },
        }))
    };
    Ok(named(request).await?.into_iter().map(listed).collect())
}

/// The full name of the tool that is listed as `name`.
pub(in crate::serve) async fn find(request: &Request, name: &str) -> Result<Option<String>> {
    if request.server.options.scenarios.is_none() {
        return Ok(None);
    }
    let found = named(request).await?.into_iter().find(|(listed, _)| listed == name);
    Ok(found.map(|(_, tool)| tool.name))
}

pub(in crate::serve) async fn call(
    request: &Request,
    tool: String,
    args: Map<String, Value>,
) -> Result<Reply> {
    let strategy = Strategy::rhai("tool(input.tool, input.args)").named(&tool);
    let input = json!({ "tool": tool, "args": args });
    runs::start(request, RunRequest { input: Some(input), ..RunRequest::new(strategy) }).await
}

pub(in crate::serve) fn shorten(reply: Reply) -> Result<Reply> {
    reply.typed::<DirectCall>().map(Reply::into_json)
}

/// A tool whose plain name is taken is left to code mode.
async fn named(request: &Request) -> Result<Vec<(String, ToolInfo)>> {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let mut taken = HashSet::new();
    let tools = catalogue(request).await?.tools.into_iter().filter(|tool| !is_built_in(&tool.name));
    let named = tools.map(|tool| (tool.name.chars().map(plain).take(MAX_NAME).collect(), tool));
    let is_free = |(name, _): &(String, ToolInfo)| {
        request.server.registry.get(name).is_none() && taken.insert(name.clone())
    };
    Ok(named.filter(is_free).collect())
}
