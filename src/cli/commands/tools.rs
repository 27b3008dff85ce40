//! `strategy tools`: what a policy allows, as a table, JSON, Markdown or stubs.

use clap::Args;

use crate::base::text::clip;
use crate::cli::flags::{PolicyFlags, Settings};
use crate::cli::terminal::diagnostic::labelled;
use crate::cli::terminal::{console, layout};
use crate::cli::{Context, Exit};
use crate::front::lean::Lean;
use crate::view::markdown;
use crate::{Catalogue, Effect, Policy, Result, ToolInfo, Tools};

#[derive(Args)]
pub(crate) struct ToolsArgs {
    /// Print Markdown with whole descriptions and schemas, as for a model's prompt
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print typed signatures for this language: a .pyi for python, a .d.ts for typescript
    #[arg(long, value_name = "NAME", conflicts_with_all = ["json", "markdown"])]
    stubs: Option<String>,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl ToolsArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let lean = self.stubs.as_deref().map(|id| Lean::new(id, 0)).transpose()?;
        let Settings { policy, tools, .. } = self.policy.settings()?;
        let listing = async { Ok(tools.catalogue(&policy).await) };
        let Some(catalogue) = context.block_on_with(&tools, listing)? else {
            return Ok(Exit::Cancelled);
        };
        if context.json {
            console::json(&catalogue)?;
        } else {
            console::out(match lean {
                Some(lean) => lean.stubs(&catalogue)?,
                None if self.markdown => document(&catalogue),
                None => table(&catalogue),
            })?;
            console::err(omissions(&catalogue, &tools, &policy));
        }
        Ok(Exit::passed(catalogue.unavailable.is_empty()))
    }
}

fn table(catalogue: &Catalogue) -> String {
    let row = |tool: &ToolInfo| {
        let summary = tool.description.trim().lines().next().unwrap_or_default();
        let names = |_| tool.argument_names().join(", ");
        let arguments = tool.input_schema.as_ref().map_or_else(|| "any".into(), names);
        [tool.name.clone(), effect(tool), clip(&arguments, 48).into(), clip(summary, 60).into()]
    };
    let mut rows = vec![["TOOL", "EFFECT", "ARGUMENTS", "DESCRIPTION"].map(String::from)];
    rows.extend(catalogue.tools.iter().map(row));
    layout::table("", &rows)
}

fn effect(tool: &ToolInfo) -> String {
    let effect = if tool.effect == Effect::Read { "read" } else { "write" };
    format!("{effect}{}", if tool.needs_approval { ", asks" } else { "" })
}

fn document(catalogue: &Catalogue) -> String {
    let mut parts = vec!["# Tools\n".to_owned()];
    for tool in &catalogue.tools {
        parts.push(format!("## {}\n", markdown::code(&tool.name)));
        let approval = if tool.needs_approval { " Each call needs approval." } else { "" };
        let effect = if tool.effect == Effect::Read { "Only reads." } else { "May write." };
        parts.push(format!("{effect}{approval}\n"));
        // Quoted, so that what a server says of itself stands apart from what we say of it.
        let quote = |line| format!("> {}", markdown::text(line)).trim_end().to_owned() + "\n";
        parts.push(tool.description.trim().lines().map(quote).collect());
        for (title, schema) in [("Arguments", &tool.input_schema), ("Result", &tool.output_schema)]
        {
            let fenced = |schema| markdown::fence("json", &layout::json(schema, false));
            parts.extend(schema.iter().map(|schema| format!("{title}:\n\n{}", fenced(schema))));
        }
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// Why a server's tools are not in the list.
fn omissions(catalogue: &Catalogue, tools: &Tools, policy: &Policy) -> String {
    let broken = catalogue.unavailable.iter();
    let mut notes: String = broken
        .map(|(name, cause)| labelled("", "unavailable", &format!("{name}: {cause}")))
        .collect();
    for warning in tools.config_warnings(policy) {
        notes += &labelled("", "warning", &warning.to_string());
    }
    for (server, _) in tools.sources() {
        let prefix = format!("{server}.");
        if catalogue.unavailable.contains_key(server)
            || catalogue.tools.iter().any(|tool| tool.name.starts_with(&prefix))
        {
            continue;
        }
        let remedy = if policy.reaches(&prefix) {
            format!("look at the patterns, and under --mode plan, pass --trust {server}")
        } else {
            format!("pass --allow '{server}.*' to see them all")
        };
        notes += &labelled("", "note", &format!("no tool of `{server}` is allowed; {remedy}"));
    }
    notes
}
