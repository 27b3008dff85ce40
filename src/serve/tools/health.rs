//! The `health` toolset.

use std::time::Duration;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reach, Reply, ServedTool, shapes};
use crate::Result;
use crate::serve::Server;
use crate::serve::request::{Request, lost};
use crate::tools::Source;

const PATIENCE: Duration = Duration::from_secs(1);
const DESCRIPTION: &str = "See how loaded the server is, and for each upstream server its state \
    (ready, starting or unavailable) and how many of its last 100 calls succeeded.";

#[derive(Deserialize, JsonSchema)]
struct Arguments {}

pub(super) fn tool() -> ServedTool {
    let server = shapes::object("name:string state:string cause?:string recent:object");
    let fields = "running:integer queued:integer store_bytes:integer servers:array";
    let output = shapes::with_list(fields, "servers", server);
    ServedTool::new("health", DESCRIPTION, Reach::Looks, output, health)
}

/// Takes no turn, so that it answers when the server is busy.
async fn health(request: Request, _: Arguments) -> Result<Reply> {
    let server = request.server.clone();
    let servers = request.server.guests.spawn(async move {
        let is_allowed = |name: &str| server.options.policy.reaches(&format!("{name}."));
        let allowed = server.options.tools.sources().filter(|(name, _)| is_allowed(name));
        let states: Vec<_> = allowed.map(|(name, source)| state(&server, name, source)).collect();
        join_all(states).await
    });
    let servers = servers.await.map_err(lost)?;
    let ((running, queued), bytes) =
        (request.server.capacity.load(), request.server.store_quota.bytes());
    Ok(Reply::ok(json!({
        "running": running,
        "queued": queued,
        "store_bytes": bytes,
        "servers": servers,
    })))
}

async fn state(server: &Server, name: &str, source: &dyn Source) -> Value {
    let mut row = match tokio::time::timeout(PATIENCE, source.tools()).await {
        Ok(Ok(_)) => json!({ "state": "ready" }),
        Ok(Err(error)) => json!({ "state": "unavailable", "cause": error.message }),
        Err(_) => json!({ "state": "starting" }),
    };
    row["name"] = name.into();
    row["recent"] = json!(server.upstream.recent(name));
    row
}
