//! A configuration's text as a value, whether it is JSON with comments or TOML.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::{Number, Value};

use super::layout::EXAMPLE;
use crate::base::document::{Node, SettingError, Step, likely_slip, parse_toml};
use crate::base::text::inert;
use crate::{Error, Result};

pub(super) struct Document<'a> {
    pub(super) top: Value,
    /// What relative paths start from.
    pub(super) folder: PathBuf,
    text: &'a str,
    file: Option<&'a Path>,
    /// `None` for TOML.
    json: Option<ast::Value<'a>>,
}

impl<'a> Document<'a> {
    pub(super) fn parse(text: &'a str, file: Option<&'a Path>) -> Result<Self> {
        let folder = file.and_then(Path::parent).unwrap_or(Path::new("")).to_owned();
        let is_toml = !text.trim_start().starts_with(['{', '/'])
            && (text.contains("mcp_servers")
                || file.and_then(Path::extension).is_some_and(|ending| ending == "toml"));
        if is_toml {
            let top = parse_toml(text, |top| Ok(top.as_written().value().clone()))?;
            return Ok(Self { top, folder, text, file, json: None });
        }
        // With its other liberties, a forgotten comma or quote would change an entry in silence.
        let options = ParseOptions {
            allow_missing_commas: false,
            allow_loose_object_property_names: false,
            ..ParseOptions::default()
        };
        let parsed = parse_to_ast(text, &CollectOptions::default(), &options).map_err(|error| {
            Error::invalid(format!("this is not valid JSON: {}", error.kind()))
                .with_help_if_any(likely_slip(text, Some(error.range().start)))
                .at(error.line_display(), error.column_display())
        })?;
        let json = parsed.value.ok_or_else(|| Error::invalid("it is empty").with_help(EXAMPLE))?;
        Ok(Self { top: to_value(&json), folder, text, file, json: Some(json) })
    }

    /// The error, on its line.
    pub(super) fn locate(&self, fault: SettingError) -> Error {
        let Some(json) = &self.json else { return fault.in_toml(self.text) };
        let offset = descend(json, fault.path()).last().map(Ranged::start);
        Error::from(fault).at_offset(self.text, offset)
    }

    /// A mistake as a guest may be told of it, without the folders that lead to the file.
    pub(super) fn describe(&self, mistake: &Error) -> String {
        let described = match self.file.and_then(Path::file_name) {
            Some(name) => mistake.clone().in_file(name).to_string(),
            None => mistake.to_string(),
        };
        inert(&described).into()
    }

    /// Refuses an entry that is written twice, or that holds a key twice. TOML allows neither.
    pub(super) fn check_repeats(&self, entry: &Node<'_>) -> Result<(), SettingError> {
        let Some(json) = &self.json else { return Ok(()) };
        let way: Vec<_> = descend(json, entry.path()).collect();
        let on_the_way = way.iter().zip(entry.path()).find_map(|(value, step)| {
            let Step::Key(key) = step else { return None };
            let fields = value.as_object()?.properties.iter();
            fields.map(|field| field.name.as_str()).filter(|name| *name == &**key).nth(1)
        });
        match on_the_way.or_else(|| repeated_key(way.last()?)) {
            Some(key) => Err(entry.fault(format!("`{key}` appears twice"))),
            None => Ok(()),
        }
    }
}

/// The values from `top` down along `path`.
fn descend<'v, 'a>(
    top: &'v ast::Value<'a>,
    path: &[Step],
) -> impl Iterator<Item = &'v ast::Value<'a>> {
    let mut steps = path.iter();
    std::iter::successors(Some(top), move |value| match steps.next()? {
        Step::Key(key) => {
            let fields = &value.as_object()?.properties;
            fields.iter().rfind(|field| field.name.as_str() == &**key).map(|field| &field.value)
        }
        Step::Index(index) => value.as_array()?.elements.get(*index),
    })
}

fn repeated_key<'v>(value: &'v ast::Value<'_>) -> Option<&'v str> {
    let mut seen = HashSet::new();
    value.as_object()?.properties.iter().find_map(|field| {
        let key = field.name.as_str();
        // People write comments as keys, and more than one.
        let is_new = seen.insert(key) || key.starts_with("//") || key == "_comment";
        if is_new { repeated_key(&field.value) } else { Some(key) }
    })
}

fn to_value(value: &ast::Value<'_>) -> Value {
    match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(switch) => switch.value.into(),
        ast::Value::StringLit(text) => (*text.value).into(),
        // A version such as 1.10, or a long id, must reach its server as it was written.
        ast::Value::NumberLit(written) => match written.value.parse::<Number>() {
            Ok(number) if number.to_string() == written.value => number.into(),
            _ => written.value.into(),
        },
        ast::Value::Array(list) => list.elements.iter().map(to_value).collect(),
        ast::Value::Object(table) => {
            let fields = table.properties.iter();
            fields.map(|field| (field.name.as_str(), to_value(&field.value))).collect()
        }
    }
}
