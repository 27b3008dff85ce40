//! The `health` toolset.

use std::time::Duration;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Reach, Reply, ServedTool};
use crate::Result;
use crate::serve::Server;
use crate::serve::request::{Request, lost};
use crate::serve::upstream::UpstreamHealth;
use crate::tools::{Source, SourceProblems};

const PATIENCE: Duration = Duration::from_secs(1);
const DESCRIPTION: &str = "See how loaded the server is, and for each upstream server its state \
    (ready, starting, stalled or unavailable) and how many of its last 100 calls succeeded.";

#[derive(Deserialize, JsonSchema)]
struct Arguments {}

#[derive(Serialize, JsonSchema)]
struct Health {
    running: usize,
    queued: usize,
    store_bytes: u64,
    servers: Vec<ServerHealth>,
}

#[derive(Serialize, JsonSchema)]
struct ServerHealth {
    name: String,
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    /// How often it has died, or been ended for not reading its input.
    failures: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_failure: Option<String>,
    #[schemars(with = "Map<String, Value>")]
    recent: UpstreamHealth,
}

pub(super) fn tool() -> ServedTool {
    ServedTool::new("health", DESCRIPTION, Reach::Looks, health)
}

/// Takes no turn, so that it answers when the server is busy.
async fn health(request: Request, _: Arguments) -> Result<Reply<Health>> {
    let server = request.server.clone();
    let servers = request.server.guests.spawn(async move {
        let is_allowed = |name: &str| server.options.policy.reaches(&format!("{name}."));
        let allowed = server.options.tools.sources().filter(|(name, _)| is_allowed(name));
        let states: Vec<_> = allowed.map(|(name, source)| state(&server, name, source)).collect();
        join_all(states).await
    });
    let servers = servers.await.map_err(lost)?;
    let (running, queued) = request.server.capacity.load();
    let store_bytes = request.server.store_quota.bytes();
    Ok(Reply::ok(Health { running, queued, store_bytes, servers }))
}

async fn state(server: &Server, name: &str, source: &dyn Source) -> ServerHealth {
    let SourceProblems { is_stalled, failures, last_failure } = source.problems();
    let (state, cause) = match tokio::time::timeout(PATIENCE, source.tools()).await {
        _ if is_stalled => ("stalled", Some(format!("`{name}` has stopped reading its input"))),
        Ok(Ok(_)) => ("ready", None),
        Ok(Err(error)) => ("unavailable", Some(error.message)),
        Err(_) => ("starting", None),
    };
    ServerHealth {
        name: name.into(),
        state,
        cause,
        failures,
        last_failure,
        recent: server.upstream.recent(name),
    }
}
