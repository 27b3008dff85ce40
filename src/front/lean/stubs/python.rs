//! A `.pyi` of the names that every Python script is given.

use super::Tree;
use crate::ToolInfo;
use crate::front::lean::discovery::documentation;
use crate::front::lean::names::literal;
use crate::front::lean::signature::{Inline, joined, python_parameters};
use crate::front::lean::types::{Record, Type};
use crate::language::Notation;

const HEAD: &str = r#"# The names that a Python strategy is given, for editors and type checkers.

import builtins
from typing import Any, Literal, NotRequired, TypedDict, overload

__all__ = ["ToolError", "event", "input", "metric", "tool", "tools"]

class ToolError(Exception):
    kind: str
    message: str
    tool: str | None
    maybe_applied: bool
    retry_after_ms: int | None
    data: Any

class _Tool:
    def __call__(self, name: str, args: Any = ..., /, **keywords: Any) -> Any: ...
    def raw(self, name: str, args: Any = ..., /, **keywords: Any) -> Any: ...

input: Any
tool: _Tool
tools: _Tools

def metric(name: str, value: Any) -> None: ...
def event(name: str, data: Any = ...) -> None: ...
"#;

/// The built-in types that a member of the same name would hide.
const BUILTINS: [&str; 6] = ["bool", "dict", "float", "int", "list", "str"];

pub(super) fn write(tree: &Tree<'_>) -> String {
    let members = tree.dotted.values().flatten().map(|(member, _)| *member);
    let hides =
        members.chain(tree.dotted.keys().flatten().copied()).any(|it| BUILTINS.contains(&it));
    let mut stub = Stub { prefix: if hides { "builtins." } else { "" }, ..Stub::default() };
    let (mut classes, mut root) = (String::new(), String::new());
    for (server, tools) in &tree.dotted {
        let methods: String =
            tools.iter().map(|(member, tool)| stub.method(member, tool)).collect();
        match server {
            Some(server) => {
                classes += &format!("\nclass _Server_{server}:\n{methods}");
                root += &format!("    {server}: _Server_{server}\n");
            }
            None => root += &methods,
        }
    }
    for (number, tool) in tree.indexed.iter().enumerate() {
        classes += &format!("\nclass _Tool{number}:\n{}", stub.method("__call__", tool));
        let name = literal(&*tool.name);
        root += &format!(
            "    @overload\n    def __getitem__(self, name: Literal[{name}], /) -> _Tool{number}: ...\n"
        );
    }
    root += if tree.indexed.is_empty() { "" } else { "    @overload\n" };
    root += &format!("    def __getitem__(self, name: {}str, /) -> Any: ...\n", stub.prefix);
    format!("{HEAD}\n{}{classes}\nclass _Tools:\n{root}", stub.records.concat())
}

#[derive(Default)]
struct Stub {
    /// What goes before the name of a built-in type.
    prefix: &'static str,
    /// The definitions of the `TypedDict`s so far.
    records: Vec<String>,
}

impl Stub {
    fn method(&mut self, member: &str, tool: &ToolInfo) -> String {
        let stem: String = tool.name.chars().filter(char::is_ascii_alphanumeric).take(60).collect();
        let arguments = Type::of_arguments(tool.input_schema.as_ref());
        let parameters = python_parameters(&arguments, |kind, _| self.write(kind, &stem));
        let result = self.write(&Type::of(tool.output_schema.as_ref()), &stem);
        let body = match documentation(tool).join("\n") {
            docs if docs.is_empty() => " ...".into(),
            docs => format!("\n        {}", literal(docs)),
        };
        // With no `self`, an argument may have that name.
        format!("    @staticmethod\n    async def {member}({parameters}) -> {result}:{body}\n")
    }

    /// The records in `kind` get names that start with `stem`.
    fn write(&mut self, kind: &Type<'_>, stem: &str) -> String {
        let (prefix, plain) = (self.prefix, Inline::whole(Notation::Python));
        match kind {
            Type::Any | Type::Null | Type::Choice(_) => plain.write(kind),
            Type::Boolean | Type::Integer | Type::Number | Type::String => {
                format!("{prefix}{}", plain.write(kind))
            }
            Type::List(item) => format!("{prefix}list[{}]", self.write(item, stem)),
            Type::Map(value) => format!("{prefix}dict[{prefix}str, {}]", self.write(value, stem)),
            Type::Union(members) => joined(members, " | ", |member| self.write(member, stem)),
            Type::Record(record) => self.define(record, stem),
        }
    }

    fn define(&mut self, record: &Record<'_>, stem: &str) -> String {
        let fields = joined(&record.fields, ", ", |field| match self.write(&field.kind, stem) {
            kind if field.is_required => format!("{}: {kind}", literal(field.name)),
            kind => format!("{}: NotRequired[{kind}]", literal(field.name)),
        });
        let name = format!("_Dict{}_{stem}", self.records.len());
        self.records.push(format!("{name} = TypedDict(\"{name}\", {{{fields}}})\n"));
        name
    }
}
