//! A tool's signature on one line, in a language's own notation.

use serde_json::Value;

use super::names::{is_identifier, is_python_name, literal};
use super::types::{Field, Record, Type};
use crate::ToolInfo;
use crate::language::Notation;

/// A longer default is left to the tool's description.
const MAX_DEFAULT_BYTES: usize = 40;

/// Writes types in place, with records opened to `depth` levels.
#[derive(Clone, Copy)]
pub(super) struct Inline {
    pub notation: Notation,
    pub depth: usize,
    /// A choice among more values is shown as their type.
    pub choices: usize,
}

impl Inline {
    pub fn whole(notation: Notation) -> Self {
        Self { notation, depth: usize::MAX, choices: usize::MAX }
    }

    pub fn signature(self, callee: &str, tool: &ToolInfo) -> String {
        let arguments = Type::of_arguments(tool.input_schema.as_ref());
        let result = self.write(&Type::of(tool.output_schema.as_ref()));
        match (self.notation, &arguments) {
            (Notation::Python, _) => {
                let parameters = python_parameters(&arguments, |kind, is_keyword| {
                    if is_keyword { self.deeper() } else { self.opened() }.write(kind)
                });
                format!("{callee}({parameters}) -> {result}")
            }
            (Notation::TypeScript, Type::Record(record)) if record.fields.is_empty() => {
                format!("{callee}(): Promise<{result}>")
            }
            (Notation::TypeScript, _) => {
                let mark = if arguments.is_optional() { "?" } else { "" };
                format!(
                    "{callee}(args{mark}: {}): Promise<{result}>",
                    self.opened().write(&arguments)
                )
            }
            (Notation::Rhai, _) => {
                format!("tool({callee}, {}) -> {result}", self.opened().write(&arguments))
            }
        }
    }

    pub fn write(self, kind: &Type<'_>) -> String {
        let word = |python: &str, typescript: &str, rhai: &str| match self.notation {
            Notation::Python => python.to_owned(),
            Notation::TypeScript => typescript.to_owned(),
            Notation::Rhai => rhai.to_owned(),
        };
        match kind {
            Type::Any => word("Any", "any", "any"),
            Type::Null => word("None", "null", "()"),
            Type::Boolean => word("bool", "boolean", "bool"),
            Type::Integer => word("int", "number", "int"),
            Type::Number => word("float", "number", "float"),
            Type::String => word("str", "string", "string"),
            Type::Choice(values) if values.len() > self.choices => {
                let are_strings = values.iter().all(|value| value.is_string());
                self.write(if are_strings { &Type::String } else { &Type::Any })
            }
            Type::Choice(values) if self.notation == Notation::Python => python_choice(values),
            Type::Choice(values) => joined(values, " | ", |value| literal((*value).clone())),
            Type::List(item) => match (self.notation, self.write(item)) {
                (Notation::Python, inner) => format!("list[{inner}]"),
                (Notation::Rhai, inner) => format!("[{inner}]"),
                (_, inner) if matches!(**item, Type::Union(_) | Type::Choice(_)) => {
                    format!("({inner})[]")
                }
                (_, inner) => format!("{inner}[]"),
            },
            Type::Map(value) => match (self.notation, self.write(value)) {
                (Notation::Python, inner) => format!("dict[str, {inner}]"),
                (Notation::TypeScript, inner) => format!("Record<string, {inner}>"),
                (Notation::Rhai, inner) => format!("#{{string: {inner}}}"),
            },
            Type::Record(_) if self.depth == 0 => word("{…}", "{…}", "#{…}"),
            Type::Record(record) => self.record(record),
            Type::Union(members) => {
                let mut members: Vec<_> = members.iter().map(|member| self.write(member)).collect();
                members.dedup();
                members.join(" | ")
            }
        }
    }

    fn record(self, record: &Record<'_>) -> String {
        let field = |Field { name, is_required, kind, .. }: &Field<'_>| {
            let kind = self.deeper().write(kind);
            match self.notation {
                Notation::Python if *is_required => format!("{}: {kind}", literal(*name)),
                Notation::Python => format!("{}: NotRequired[{kind}]", literal(*name)),
                _ => format!("{}{}: {kind}", key(name), if *is_required { "" } else { "?" }),
            }
        };
        let fields = joined(&record.fields, ", ", field);
        match self.notation {
            Notation::TypeScript if record.is_open => format!("{{{fields}, [key: string]: any}}"),
            Notation::Rhai => format!("#{{{fields}}}"),
            _ => format!("{{{fields}}}"),
        }
    }

    fn deeper(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }

    /// The arguments' own names are always shown.
    fn opened(self) -> Self {
        Self { depth: self.depth.max(1), ..self }
    }
}

/// A property's name in a TypeScript type.
pub(super) fn key(name: &str) -> String {
    if is_identifier(name) { name.into() } else { literal(name) }
}

/// Keywords where every argument can be one, and else one dict. `write` is told which it writes for.
pub(super) fn python_parameters(
    arguments: &Type<'_>,
    mut write: impl FnMut(&Type<'_>, bool) -> String,
) -> String {
    let is_keyword = |field: &Field<'_>| is_python_name(field.name) && field.name != "_more";
    match arguments {
        Type::Any => "**args: Any".into(),
        Type::Map(value) => format!("**args: {}", write(value, true)),
        Type::Record(record) if record.fields.is_empty() => String::new(),
        Type::Record(record) if record.fields.iter().all(is_keyword) => {
            let keywords = joined(&record.fields, ", ", |field| {
                let default = if field.is_required { String::new() } else { python_default(field) };
                format!("{}: {}{default}", field.name, write(&field.kind, true))
            });
            format!("*, {keywords}{}", if record.is_open { ", **_more: Any" } else { "" })
        }
        other if other.is_optional() => format!("args: {} = ..., /", write(other, false)),
        other => format!("args: {}, /", write(other, false)),
    }
}

/// A default is shown only if it has the field's type, which a type checker insists on.
fn python_default(field: &Field<'_>) -> String {
    let default = field.schema.get("default").filter(|default| holds(&field.kind, default));
    let shown = default.map(python_value).filter(|shown| shown.len() <= MAX_DEFAULT_BYTES);
    format!(" = {}", shown.as_deref().unwrap_or("..."))
}

fn holds(kind: &Type<'_>, value: &Value) -> bool {
    match kind {
        Type::Null => value.is_null(),
        Type::Boolean => value.is_boolean(),
        Type::Integer => value.is_i64(),
        Type::Number => value.is_number(),
        Type::String => value.is_string(),
        Type::Choice(values) => values.contains(&value),
        Type::Union(members) => members.iter().any(|member| holds(member, value)),
        _ => false,
    }
}

fn python_choice(values: &[&Value]) -> String {
    format!("Literal[{}]", joined(values, ", ", |value| python_value(value)))
}

fn python_value(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        other => literal(other.clone()),
    }
}

pub(super) fn joined<T>(items: &[T], separator: &str, write: impl FnMut(&T) -> String) -> String {
    items.iter().map(write).collect::<Vec<_>>().join(separator)
}
