//! `strategy scenario list`.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use crate::base::text::{clip, inert};
use crate::cli::terminal::{console, layout};
use crate::cli::{Context, Exit};
use crate::engines::scenario::{Environment, RemoteEnvironment, Scenario};
use crate::{Result, Tools};

#[derive(Args)]
pub(super) struct ListArgs {
    /// The TOML file that declares the scenarios
    #[arg(required_unless_present = "remote", conflicts_with_all = ["remote", "mcp"])]
    env_file: Option<PathBuf>,
    /// List those of a HUD 0.5 environment: this server of --mcp
    #[arg(long, value_name = "SERVER", requires = "mcp")]
    remote: Option<String>,
    /// MCP servers, as `mcpServers` JSON
    #[arg(long, value_name = "FILE")]
    mcp: Vec<PathBuf>,
}

impl ListArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let Some(server) = &self.remote else {
            let local = Environment::from_file(self.env_file.unwrap_or_default())?;
            let named = local.scenarios().iter().map(|it| (it.name().into(), it));
            return show(context, (local.name(), local.description()), named);
        };
        let tools = self.mcp.iter().try_fold(Tools::new(), Tools::mcp_file)?;
        match context.block_on_with(&tools, RemoteEnvironment::of_server(&tools, server))? {
            Some(remote) => show(
                context,
                (server.as_str(), ""),
                remote.scenarios.iter().map(|it| (it.full_name(), it)),
            ),
            None => Ok(Exit::Cancelled),
        }
    }
}

/// Each of `scenarios` comes with the name by which to run it.
fn show<'a>(
    context: &Context,
    (name, description): (&str, &str),
    scenarios: impl Iterator<Item = (String, &'a Scenario)>,
) -> Result<Exit> {
    if context.json {
        console::json(&json!({
            "format": 1,
            "name": name,
            "description": description,
            "scenarios": scenarios.map(as_json).collect::<Vec<_>>(),
        }))?;
    } else {
        let sections = [titled(name, description)].into_iter().chain(scenarios.map(as_text));
        console::out(sections.collect::<Vec<_>>().join("\n"))?;
    }
    Ok(Exit::Ok)
}

fn as_json((name, scenario): (String, &Scenario)) -> Value {
    json!({
        "name": name,
        "description": scenario.description(),
        "required_env": scenario.required_env(),
        "input_schema": scenario.schema(),
    })
}

fn as_text((name, scenario): (String, &Scenario)) -> String {
    let required = scenario.schema()["required"].as_array().map_or(&[][..], Vec::as_slice);
    let arguments = scenario.schema()["properties"].as_object().into_iter().flatten();
    let arguments = arguments.map(|(name, schema)| {
        let kind = match schema.get("enum").or(schema.get("type")) {
            Some(Value::String(kind)) => kind.clone(),
            Some(choices) => clip(&choices.to_string(), 60).into(),
            None => "any".into(),
        };
        let need = match schema.get("default") {
            _ if required.iter().any(|needed| needed == name) => "required".into(),
            Some(default) => format!("default {default}"),
            None => "optional".into(),
        };
        let about = schema["description"].as_str().unwrap_or_default();
        [name.clone(), kind, clip(&need, 60).into(), clip(about, 200).into()]
    });
    let variables = (scenario.required_env().iter())
        .map(|name| [format!("${name}"), "variable".into(), "required".into(), String::new()]);
    titled(&name, scenario.description())
        + &layout::table("  ", &arguments.chain(variables).collect::<Vec<_>>())
}

fn titled(name: &str, description: &str) -> String {
    let name = inert(name);
    layout::marked(&format!("{name}  "), &format!("{}| ", " ".repeat(name.len())), description)
}
