//! The entry of a REST API.

use std::sync::Arc;

use reqwest::header::HeaderName;
use serde_json::Value;

use super::entry::Entry;
use super::{Target, ToolFilter, filter, remote};
use crate::base::document::{Node, SettingError};
use crate::tools::rest::RestEndpoint;
use crate::tools::secrets::Secrets;

const KEYS: [&str; 7] =
    ["allowSlashes", "description", "disabled", "enabled", "idempotencyKey", "openapi", "public"];

/// An entry of `"type": "rest"`, with its variables filled in.
pub(in crate::tools::mcp) struct RestEntry {
    pub name: Arc<str>,
    pub endpoint: Box<RestEndpoint>,
    pub filter: ToolFilter,
    /// Those of the whole file.
    pub secrets: Arc<Secrets>,
}

pub(super) fn read(entry: &mut Entry<'_>, url: &Node<'_>) -> Result<Target, SettingError> {
    let (url, headers) = (remote::address(entry, url)?, remote::headers(entry)?);
    // No other client writes these entries, and with `openapi` misspelt a guest could reach any path.
    let read =
        entry.node.entries()?.into_iter().map(|(key, _)| key).filter(|it| entry.was_read(it));
    let known: Vec<_> = read.chain(KEYS).chain(filter::INCLUDE).chain(filter::EXCLUDE).collect();
    entry.node.only(&known)?;

    let idempotency_key = entry.get(&["idempotencyKey"]);
    let mut endpoint = match RestEndpoint::new(&url, &headers) {
        Ok(endpoint) => endpoint,
        // Then the fault may be the environment's, and not the file's.
        Err(fault) if entry.variables.any_used => {
            return Ok(Target::Unusable(format!("cannot be used: {fault}")));
        }
        Err(fault) => return Err(entry.node.fault(fault)),
    };
    if let Some(node) = entry.get(&["openapi"]) {
        if node.text()?.contains("://") {
            return Err(node
                .fault("it must be a file")
                .with_help("download it, and name the copy"));
        }
        let file = entry.folder.join(entry.path(&node)?);
        let file = std::path::absolute(file).map_err(|cause| node.fault(cause.to_string()))?;
        endpoint.openapi = Some(file);
    }
    if let Some(node) = idempotency_key {
        let name = match node.value() {
            Value::Bool(is_on) => is_on.then_some("Idempotency-Key"),
            other => Some(other.as_str().unwrap_or_default()),
        };
        let header = name.map(HeaderName::try_from).transpose();
        let header = header.map_err(|_| node.fault("it must be true, false or a header's name"))?;
        if name.is_some_and(|name| endpoint.reserves_header(name)) {
            return Err(node.fault("that header has another use"));
        }
        endpoint.idempotency_header = header;
    }
    endpoint.allow_slashes = entry.node.is_on("allowSlashes")?;
    Ok(Target::Rest(Box::new(endpoint)))
}
