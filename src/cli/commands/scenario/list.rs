//! `strategy scenario list`.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use crate::Result;
use crate::base::text::clip;
use crate::cli::terminal::{console, layout};
use crate::cli::{Context, Exit};
use crate::engines::scenario::{Environment, Scenario};

#[derive(Args)]
pub(super) struct ListArgs {
    /// The TOML file that declares the scenarios
    env_file: PathBuf,
}

impl ListArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let environment = Environment::from_file(&self.env_file)?;
        let scenarios = environment.scenarios().iter();
        if context.json {
            console::json(&json!({
                "format": 1,
                "name": environment.name(),
                "description": environment.description(),
                "scenarios": scenarios.map(as_json).collect::<Vec<_>>(),
            }))?;
        } else {
            let head = titled(environment.name(), environment.description());
            console::out(
                [head].into_iter().chain(scenarios.map(as_text)).collect::<Vec<_>>().join("\n"),
            )?;
        }
        Ok(Exit::Ok)
    }
}

fn as_json(scenario: &Scenario) -> Value {
    json!({
        "name": scenario.name(),
        "description": scenario.description(),
        "required_env": scenario.required_env(),
        "input_schema": scenario.schema(),
    })
}

fn as_text(scenario: &Scenario) -> String {
    let arguments = scenario.schema()["properties"].as_object().into_iter().flatten();
    let arguments = arguments.map(|(name, schema)| {
        let kind = match schema.get("enum").or(schema.get("type")) {
            Some(Value::String(kind)) => kind.clone(),
            Some(choices) => clip(&choices.to_string(), 60).into(),
            None => "any".into(),
        };
        let need = schema.get("default").map_or("required".into(), |v| format!("default {v}"));
        let about = schema["description"].as_str().unwrap_or_default();
        [name.clone(), kind, clip(&need, 60).into(), clip(about, 200).into()]
    });
    let variables = (scenario.required_env().iter())
        .map(|name| [format!("${name}"), "variable".into(), "required".into(), String::new()]);
    titled(scenario.name(), scenario.description())
        + &layout::table("  ", &arguments.chain(variables).collect::<Vec<_>>())
}

fn titled(name: &str, description: &str) -> String {
    layout::marked(&format!("{name}  "), &format!("{}| ", " ".repeat(name.len())), description)
}
