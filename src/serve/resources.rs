//! Resources: the primer, the schemas, and a caller's own results.

use serde_json::{Value, json};

use super::callers::{Kept, Kind};
use super::request::Request;
use super::{Scenarios, results};
use crate::{Result, language};

pub(super) static PRIMER: &str = language::DEFAULT.primer;
const PRIMER_URI: &str = "strategy://primer";
const MARKDOWN: &str = "text/markdown";
const JSON: &str = "application/json";
const SCHEMA: &str = "application/schema+json";

/// The path, the type, the description and the text of each resource that never changes.
static FIXED: [(&str, &str, &str, &str); 3] = [
    ("schemas/report", SCHEMA, "A run's report", include_str!("schemas/report.json")),
    ("schemas/policy", SCHEMA, "A policy file", include_str!("schemas/policy.json")),
    ("schemas/mission", SCHEMA, "A mission file", include_str!("schemas/mission.json")),
];

pub(super) fn list(request: &Request) -> Vec<Value> {
    let fixed = FIXED.iter().map(|(path, mime, description, _)| {
        let uri = format!("strategy://{path}");
        json!({ "uri": uri, "name": path, "mimeType": mime, "description": description })
    });
    let own = request.caller.history().into_iter().map(|kept| {
        json!({ "uri": uri_of(&kept), "name": kept.name.unwrap_or(kept.id), "mimeType": JSON })
    });
    let scenarios = request.server.options.scenarios.iter().flat_map(Scenarios::resources);
    let about = format!("{} on one page", request.server.options.own_language().title);
    let primer =
        json!({ "uri": PRIMER_URI, "name": "primer", "mimeType": MARKDOWN, "description": about });
    std::iter::once(primer).chain(fixed).chain(scenarios).chain(own).collect()
}

pub(super) fn templates() -> Value {
    let template = |kind| {
        let uri = format!("strategy://{}/{{handle}}", folder(kind));
        json!({ "uriTemplate": uri, "name": folder(kind), "mimeType": JSON })
    };
    [Kind::Run, Kind::Campaign, Kind::Mission].into_iter().map(template).collect()
}

/// The content at `uri`. Another caller's result is as missing as one that never was.
pub(super) async fn read(request: &Request, uri: &str) -> Result<Option<Value>> {
    let content = |mime: &str, text: &str| json!({ "uri": uri, "mimeType": mime, "text": text });
    if let Some(scenarios) = &request.server.options.scenarios
        && let Some(scenario) = scenarios.named(uri)
    {
        let reward = scenarios.grade(request, scenario).await?;
        return Ok(Some(content(JSON, &json!({ "reward": reward }).to_string())));
    }
    if uri == PRIMER_URI {
        return Ok(Some(content(MARKDOWN, request.server.options.own_language().primer)));
    }
    let Some(path) = uri.strip_prefix("strategy://") else { return Ok(None) };
    if let Some((_, mime, _, text)) = FIXED.iter().find(|(fixed, ..)| *fixed == path) {
        return Ok(Some(content(mime, text)));
    }
    let found = path.split_once('/').and_then(|(kind, handle)| {
        request.find(handle).ok().filter(|(_, kept)| folder(kept.kind) == kind)
    });
    let Some((_, kept)) = found else { return Ok(None) };
    let result = request.look_up(move |request| {
        Ok(results::present(request, &kept, results::load(&request.server, &kept)?))
    });
    Ok(Some(content(JSON, &result.await?.to_string())))
}

fn uri_of(kept: &Kept) -> String {
    format!("strategy://{}/{}", folder(kept.kind), kept.handle)
}

fn folder(kind: Kind) -> &'static str {
    match kind {
        Kind::Run => "runs",
        Kind::Campaign => "campaigns",
        Kind::Mission => "missions",
    }
}
