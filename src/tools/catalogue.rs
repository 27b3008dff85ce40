//! Listing the tools that a policy allows.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::Value;

use super::permit::Permit;
use super::registry::ToolMap;
use super::secrets::Redactor;
use super::{Tool, ToolError, ToolErrorKind, Tools};
use crate::policy::Access;
use crate::{Effect, Policy};

/// What a policy lets a strategy call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Catalogue {
    /// The tools, by name. A tool that the policy refuses is left out.
    pub tools: Vec<ToolInfo>,
    /// The servers and tools that cannot be used, each with the cause.
    pub unavailable: BTreeMap<String, String>,
}

/// A tool as a strategy's author needs to know it. Its texts come from the tool: do not trust them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The name to call.
    pub name: String,
    /// What it says that it does.
    pub description: String,
    /// Its effect under the policy.
    pub effect: Effect,
    /// Whether each call needs approval.
    pub needs_approval: bool,
    /// The JSON Schema of its arguments.
    pub input_schema: Option<Value>,
    /// The JSON Schema of its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
}

impl ToolInfo {
    /// The names in its schema: those that are required, then the rest with a `?`.
    pub(crate) fn argument_names(&self) -> Vec<String> {
        let schema = self.input_schema.as_ref().unwrap_or(&Value::Null);
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let names = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
        let (needed, optional): (Vec<_>, Vec<_>) =
            names.cloned().partition(|name| required.iter().any(|required| required == name));
        needed.into_iter().chain(optional.into_iter().map(|name| name + "?")).collect()
    }
}

impl Tools {
    /// Lists what `policy` allows. It starts the servers that the policy reaches, and calls no tool.
    pub async fn catalogue(&self, policy: &Policy) -> Catalogue {
        self.catalogue_within(policy, Duration::MAX).await
    }

    /// As `catalogue`, but a server that takes longer than `patience` is left to start alone.
    pub(crate) async fn catalogue_within(&self, policy: &Policy, patience: Duration) -> Catalogue {
        let mut catalogue = Catalogue { tools: Vec::new(), unavailable: BTreeMap::new() };
        let mut all: ToolMap = self.local().map(|tool| (tool.name.clone(), tool.clone())).collect();
        let reached = self.sources().filter(|(name, _)| policy.reaches(&format!("{name}.")));
        let asked = reached.map(|(name, source)| async move {
            let starting = |_| {
                Err(ToolError::new(
                    ToolErrorKind::Unavailable,
                    format!("the server `{name}` is still starting"),
                ))
            };
            (name, tokio::time::timeout(patience, source.tools()).await.unwrap_or_else(starting))
        });
        for (server, listed) in join_all(asked).await {
            match listed {
                Ok(tools) => {
                    for (name, tool) in tools.iter() {
                        all.entry(name.clone()).or_insert_with(|| tool.clone());
                    }
                }
                Err(error) => drop(catalogue.unavailable.insert(server.into(), error.message)),
            }
        }
        for tool in all.values() {
            let Some(info) = describe(tool, policy) else { continue };
            let fault = tool.schema.as_ref().and_then(|schema| schema.fault());
            let invalid = fault.map(|fault| format!("its schema is invalid: {fault}"));
            match tool.unavailable.as_deref().map(String::from).or(invalid) {
                Some(cause) => _ = catalogue.unavailable.insert(info.name, cause),
                None => catalogue.tools.push(info),
            }
        }
        if let Some(secrets) = self.secrets() {
            catalogue.redact(&mut secrets.redactor());
        }
        catalogue
    }
}

impl Catalogue {
    fn redact(&mut self, redactor: &mut Redactor<'_>) {
        self.unavailable.values_mut().for_each(|cause| redactor.text(cause));
        for tool in &mut self.tools {
            redactor.text(&mut tool.description);
            let schemas = tool.input_schema.iter_mut().chain(&mut tool.output_schema);
            schemas.for_each(|schema| redactor.listing(schema));
        }
    }
}

/// A tool as `policy` presents it, unless that refuses it.
pub(crate) fn describe(tool: &Tool, policy: &Policy) -> Option<ToolInfo> {
    let Permit { effect, access } = policy.permit(&tool.name, tool).ok()?;
    Some(ToolInfo {
        name: tool.name.to_string(),
        description: tool.description.to_string(),
        effect,
        needs_approval: access == Access::NeedsApproval,
        input_schema: tool.schema.as_ref().map(|schema| schema.source().clone()),
        output_schema: tool.output_schema.as_ref().map(|schema| schema.source().clone()),
    })
}
