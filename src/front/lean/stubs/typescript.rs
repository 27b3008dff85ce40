//! A `.d.ts` that declares a script's globals.

use super::Tree;
use crate::ToolInfo;
use crate::base::text::inert;
use crate::front::lean::discovery::documentation;
use crate::front::lean::names::literal;
use crate::front::lean::signature::Inline;
use crate::front::lean::types::Type;
use crate::language::Notation;

const GLOBALS: &str = include_str!("../../../../interpreters/javascript/strategy.d.ts");

pub(super) fn write(tree: &Tree<'_>) -> String {
    let mut members = String::new();
    for (server, tools) in &tree.dotted {
        let Some(server) = server else {
            members.extend(tools.iter().map(|(member, tool)| method("  ", member, tool)));
            continue;
        };
        members += &format!("  {server}: {{\n");
        members.extend(tools.iter().map(|(member, tool)| method("    ", member, tool)));
        members += "  };\n";
        for (member, tool) in tools {
            members += &format!("  {}: typeof tools.{server}.{member};\n", literal(&*tool.name));
        }
    }
    members.extend(tree.indexed.iter().map(|tool| method("  ", &literal(&*tool.name), tool)));
    let typed = format!("declare const tools: {{\n{members}}};");
    let is_untyped = |line: &str| line.starts_with("declare const tools:");
    GLOBALS
        .lines()
        .map(|line| format!("{}\n", if is_untyped(line) { &typed } else { line }))
        .collect()
}

fn method(indent: &str, member: &str, tool: &ToolInfo) -> String {
    let line = |line: &String| format!("{indent} * {}\n", inert(line).replace("*/", "*\\/"));
    let docs: String = documentation(tool).iter().map(line).collect();
    let docs = if docs.is_empty() { docs } else { format!("{indent}/**\n{docs}{indent} */\n") };
    let (inline, arguments) =
        (Inline::whole(Notation::TypeScript), Type::of_arguments(tool.input_schema.as_ref()));
    let mark = if arguments.is_optional() { "?" } else { "" };
    let arguments = match &arguments {
        Type::Record(record) if record.fields.is_empty() => "Record<string, never>".into(),
        other => inline.write(other),
    };
    let result = inline.write(&Type::of(tool.output_schema.as_ref()));
    // As a property, since a method named `new` would declare a constructor.
    format!(
        "{docs}{indent}{member}: (args{mark}: {arguments}, options?: CallOptions) => Promise<{result}>;\n"
    )
}
