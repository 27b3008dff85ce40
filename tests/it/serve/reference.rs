//! docs/reference/serve-tools.md is what the server lists. `UPDATE_DOCS=1` writes it afresh.

use serde_json::Value;

use super::home_with_mock;
use super::wire::{Client, Piped};
use crate::support::servers::repository;

const HEAD: &str = "# The tools of `strategy serve`

This page is generated from the server's own list: `UPDATE_DOCS=1 cargo test --test it serve::reference`.
[serve.md](serve.md) explains how the tools fit together. The annotations are those of a server whose
policy allows an upstream tool; `destructive` and `open world` go when nothing allowed is so.
";

#[test]
fn the_tool_reference_matches_the_registry() {
    let home = home_with_mock();
    let listed = |flags: &[&str]| {
        Piped::start(&home, &[flags, &["--mcp", "servers.json", "--allow", "m.echo"]].concat())
            .tools()
    };
    let (code_mode, mut page) = (listed(&[]), HEAD.to_owned());
    page += "\n## Code mode\n";
    page.extend(code_mode.iter().map(section));
    let mut sections = code_mode.len();
    for flags in [
        ["--workspace", "."],
        ["--toolsets", "chaos"],
        ["--toolsets", "missions"],
        ["--toolsets", "health"],
    ] {
        let tools = listed(&flags).split_off(code_mode.len());
        page += &format!("\n## With `{}`\n", flags.join(" ").replace(" .", " DIR"));
        page.extend(tools.iter().map(section));
        sections += tools.len();
    }
    assert_eq!(sections, listed(&["--toolsets", "all", "--workspace", "."]).len());

    super::scenarios::write_environment(&home, "shop");
    page += "\n## With `--scenarios ENV_FILE`\n\nThe solver's tools are listed after this one.\n";
    page.extend(listed(&["--scenarios", "env.toml"])[code_mode.len()..].iter().map(section));

    let path = repository().join("docs/reference/serve-tools.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let kept = std::fs::read_to_string(path).unwrap();
    assert!(
        kept == page,
        "docs/reference/serve-tools.md has drifted: run this test with UPDATE_DOCS=1"
    );
}

fn section(tool: &Value) -> String {
    let primer = include_str!("../../../docs/primers/rhai.md");
    let description =
        text(&tool["description"]).replace(primer, "The [primer](../primers/rhai.md) follows.");
    let hints = [
        ("readOnlyHint", "read-only"),
        ("idempotentHint", "idempotent"),
        ("destructiveHint", "destructive"),
        ("openWorldHint", "open world"),
    ];
    let hints = hints.iter().filter(|(key, _)| tool["annotations"][key] == true);
    let hints: Vec<_> = hints.map(|(_, word)| *word).collect();
    let hints = if hints.is_empty() { "none".into() } else { hints.join(", ") };

    let row = |(name, kind, schema): (String, String, &Value)| {
        format!("| {name} | {kind} | {} |\n", text(&schema["description"]).replace('*', "\\*"))
    };
    let mut table: String = fields(&tool["inputSchema"]).map(row).collect();
    if !table.is_empty() {
        table = format!("| Argument | Type | Meaning |\n|---|---|---|\n{table}\n");
    }
    let result = fields(&tool["outputSchema"]).map(|(name, kind, _)| format!("{name} ({kind})"));
    let (name, result) = (text(&tool["name"]), result.collect::<Vec<_>>().join(", "));
    format!(
        "\n### `{name}`\n\n{description}\n\n{table}Result: {result}.\n\nAnnotations: {hints}.\n"
    )
}

/// Each property's name, with `?` if it is optional, its type and its schema.
fn fields(schema: &Value) -> impl Iterator<Item = (String, String, &Value)> {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    schema["properties"].as_object().unwrap().iter().map(move |(name, property)| {
        let mark = if required.iter().any(|needed| needed == name) { "" } else { "?" };
        let kind = match property.get("enum").unwrap_or(&property["type"]) {
            Value::Array(choices) => choices.iter().map(text).collect::<Vec<_>>().join(" or "),
            Value::String(kind) => kind.clone(),
            _ => "any".into(),
        };
        (format!("`{name}{mark}`"), kind, property)
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
