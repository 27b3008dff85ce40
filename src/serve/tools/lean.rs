//! The tool list under `--language`. The tools take all that they take without it, and list only
//! what a model needs.

use serde_json::{Value, json};

use super::ServedTool;
use crate::front::lean::Lean;
use crate::serve::Options;

/// Gives the tools of code mode their short descriptions and schemas.
pub(super) fn shorten(entries: &mut [ServedTool], lean: Lean, options: &Options) {
    for definition in lean.definitions(&options.policy, &options.tools) {
        let Some(entry) = entries.iter_mut().find(|entry| entry.name == definition.name) else {
            continue;
        };
        let mut schema = definition.input_schema;
        for (name, property) in own_arguments(options) {
            if entry.input.source()["properties"].get(name).is_some() {
                schema["properties"][name] = property;
            }
        }
        (entry.description, entry.listed_input) = (definition.description, Some(schema));
    }
    // Clients hold a reply to its schema, and a lean one is only text.
    entries.iter_mut().for_each(|entry| entry.output = None);
}

/// The arguments that a server adds, to whichever tools take them.
fn own_arguments(options: &Options) -> Vec<(&'static str, Value)> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let results = "{key: handle} puts an earlier output in `input`";
    let mut arguments = vec![
        (
            "repl",
            text("Scripts given the same name share variables. If a result gives `repl`, use that"),
        ),
        ("results", json!({ "type": "object", "description": results })),
        ("resume", text("A suspended run's handle")),
    ];
    if !options.is_stdio {
        arguments.push(("session", text("That of an earlier result, if any")));
    }
    arguments
}
