//! The scenarios of a HUD 0.5 environment, which an MCP server sets up and grades.
//!
//! One script stands in for them all, so an [`Exam`](super::Exam) runs them as it does local ones.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Scenario;
use super::arguments::Arguments;
use super::environment::{RemoteSteps, ScenarioDefinition};
use crate::base::text::clip;
use crate::hooks::{HudServer, HudStep};
use crate::{Error, Result, Strategy, Tools};

const STEPS: [(&str, HudStep); 3] = [
    ("scenario.setup", HudStep::SetUp),
    ("scenario.submit", HudStep::Submit),
    ("scenario.grade", HudStep::Grade),
];
/// Not `string`, which is also what HUD says of an argument that has no type.
const CHECKED_TYPES: [&str; 5] = ["array", "boolean", "integer", "number", "object"];

/// The scenarios that one server has.
pub(crate) struct RemoteEnvironment {
    pub server: String,
    pub scenarios: Vec<Scenario>,
}

impl RemoteEnvironment {
    pub async fn of_server(tools: &Tools, name: &str) -> Result<Self> {
        let server = HudServer::named(tools, name)?;
        let prompts = server.prompts().await.map_err(|error| {
            Error::invalid(format!("listing the scenarios failed: {}", error.message))
        })?;
        let files: Arc<[PathBuf]> = server.programs().into();
        let mut scenarios: Vec<_> =
            prompts.iter().filter_map(|prompt| scenario(prompt, &server, &files)).collect();
        if scenarios.is_empty() {
            return Err(Error::invalid(format!("the MCP server `{name}` has no scenarios"))
                .with_help("a HUD 0.5 environment has a prompt named ENV:NAME for each"));
        }
        scenarios.sort_by_key(Scenario::full_name);
        Ok(Self { server: name.into(), scenarios })
    }

    /// The scenario that has this `ENV:NAME`, or the only one that has this `NAME`.
    pub fn scenario(&self, name: &str) -> Result<&Scenario> {
        let is_meant = |it: &&Scenario| it.full_name() == name || it.name() == name;
        let fault = match self.scenarios.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [scenario] => return Ok(scenario),
            [] => "no scenario",
            _ => "several scenarios named",
        };
        let names: Vec<_> = self.scenarios.iter().map(Scenario::full_name).collect();
        Err(Error::invalid(format!("`{}` has {fault} `{}`", self.server, clip(name, 80)))
            .with_help(format!("it has {}", clip(&names.join(", "), 2000))))
    }
}

/// Any other prompt is no scenario.
fn scenario(prompt: &Value, server: &Arc<HudServer>, files: &Arc<[PathBuf]>) -> Option<Scenario> {
    let full_name = prompt["name"].as_str()?;
    let (environment, name) = full_name.rsplit_once(':')?;
    let description = prompt["description"].as_str().unwrap_or_default();
    let script = Strategy::rhai(include_str!("remote.rhai"));
    Some(Scenario(Arc::new(ScenarioDefinition {
        environment: environment.into(),
        name: name.into(),
        description: description.strip_prefix("[Setup] ").unwrap_or(description).into(),
        required_env: Vec::new(),
        arguments: arguments(prompt),
        strategy: script.named("remote-scenario.rhai"),
        folder: PathBuf::new(),
        files: Arc::clone(files),
        remote: Some(RemoteSteps {
            tools: STEPS.map(|(tool, step)| (tool, server.step_tool(tool, step, full_name))).into(),
            reserved: server.reserved_tools(),
        }),
    })))
}

/// MCP has the arguments' names. HUD adds their types and defaults under `_meta`.
fn arguments(prompt: &Value) -> Arguments {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    let details = prompt["_meta"]["arguments"].as_array().map_or(&[][..], Vec::as_slice);
    for (index, argument) in prompt["arguments"].as_array().into_iter().flatten().enumerate() {
        let Some(name) = argument["name"].as_str() else { continue };
        let detail = details.get(index).filter(|it| it["name"] == name).unwrap_or(&Value::Null);
        let kind = detail.get("type").filter(|kind| CHECKED_TYPES.iter().any(|it| kind == it));
        let about = argument.get("description").filter(|about| about.is_string());
        let known = [("type", kind), ("default", detail.get("default")), ("description", about)];
        let schema = known.into_iter().filter_map(|(key, value)| Some((key, value?.clone())));
        if properties.insert(name.into(), schema.collect()).is_none()
            && argument["required"] == true
        {
            required.push(name);
        }
    }
    Arguments::without_defaults(json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    }))
}
