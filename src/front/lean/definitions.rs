//! The four tools' descriptions and input schemas, which a model reads at every turn.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::names::path_of;
use crate::base::text::{clip, inert};
use crate::language::Language;
use crate::tools::is_built_in;
use crate::{Policy, Tools};

/// The most bytes of names in one list.
const LIST_BYTES: usize = 500;

/// A tool that a model is offered.
#[derive(Clone, Debug)]
pub struct Definition {
    /// What the model calls.
    pub name: &'static str,
    /// When and how to call it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
}

pub(super) fn all(language: &Language, policy: &Policy, tools: &Tools) -> Vec<Definition> {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let define = |name, description: &str, properties: Value| Definition {
        name,
        description: description.into(),
        input_schema: json!({ "type": "object", "properties": properties }),
    };
    let search = format!("Find the tools that scripts can call, typed.{}", origins(policy, tools));
    let run = format!(
        "Do the whole task in one sandboxed script, and return only what you need.{} {}",
        folders(policy),
        language.brief.trim_end(),
    );
    vec![
        define(
            "search_tools",
            &search,
            json!({ "query": text, "limit": number, "offset": number }),
        ),
        define(
            "describe_tools",
            "Get tools' full docs, or with no names the language's.",
            json!({ "names": { "type": "array", "items": text } }),
        ),
        define("run_script", &run, json!({ "script": text })),
        define(
            "get_run",
            "Read a run's full report by its handle, or what was cut from it.",
            json!({ "run": text, "path": text, "offset": number }),
        ),
    ]
}

/// The servers that the policy reaches, and the host's own tools that belong to none.
fn origins(policy: &Policy, tools: &Tools) -> String {
    let sources = tools.sources().map(|(name, _)| name);
    let mut servers: BTreeSet<_> = sources.filter(|it| policy.reaches(&format!("{it}."))).collect();
    let mut alone = BTreeSet::new();
    for tool in tools.local() {
        if !is_built_in(&tool.name) && policy.access(&tool.name, false).is_ok() {
            match path_of(&tool.name) {
                (Some(server), _) => servers.insert(server),
                (None, name) => alone.insert(name),
            };
        }
    }
    sentence("Servers", servers) + &sentence("Tools", alone)
}

fn folders(policy: &Policy) -> String {
    let grants = policy.grants().iter().filter(|grant| !grant.is_lib());
    let named = grants.map(|grant| {
        format!("{}{}", grant.guest, if grant.writable { "" } else { " (read-only)" })
    });
    sentence("Folders", named)
}

fn sentence(label: &str, names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let (mut listed, mut bytes, mut more) = (Vec::new(), 0, 0);
    for name in names {
        let name = clip(&inert(name.as_ref()), 100).into_owned();
        bytes += json!(name).to_string().len();
        if bytes <= LIST_BYTES {
            listed.push(name);
        } else {
            more += 1;
        }
    }
    listed.extend((more > 0).then(|| format!("and {more} more")));
    if listed.is_empty() { String::new() } else { format!(" {label}: {}.", listed.join(", ")) }
}
