//! Finding the keys of a value that its schema neither names nor invites.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value};

use super::explain::{MAX_MISTAKES, Segment, list, place, quoted};
use crate::base::text::nearest;

/// Keywords whose schemas describe the same value as the one that they stand in.
const IN_LISTS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const IN_PLACE: [&str; 3] = ["if", "then", "else"];
const IN_MAPS: [&str; 2] = ["dependencies", "dependentSchemas"];
/// Keywords that invite keys of any name, unless they are `false`.
const INVITATIONS: [&str; 4] =
    ["additionalProperties", "unevaluatedProperties", "patternProperties", "propertyNames"];

/// What a value's keys are to its reader.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Argument,
    Field,
}

/// A message for each such key, up to one more than is shown.
pub(super) fn unknown(schema: &Value, value: &Value, role: Role) -> Vec<String> {
    let mut search = Search { root: schema, role, path: Vec::new(), found: Vec::new() };
    search.visit(value, &|| vec![schema]);
    search.found
}

struct Search<'a> {
    root: &'a Value,
    role: Role,
    path: Vec<Segment<'a>>,
    found: Vec<String>,
}

impl<'a> Search<'a> {
    /// `described_by` is lazy because most values are scalars, which have no keys.
    fn visit(&mut self, value: &'a Value, described_by: &dyn Fn() -> Vec<&'a Value>) {
        if !(value.is_object() || value.is_array()) || self.found.len() > MAX_MISTAKES {
            return;
        }
        let Some(schemas) = expand(self.root, described_by()) else { return };
        if let Some(fields) = value.as_object() {
            self.check_keys(fields, &schemas);
            for (key, field) in fields {
                self.path.push(Segment::Property(key.into()));
                self.visit(field, &|| {
                    schemas.iter().filter_map(|schema| of_field(schema, key)).collect()
                });
                self.path.pop();
            }
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.path.push(Segment::Index(index));
            self.visit(item, &|| {
                schemas.iter().filter_map(|schema| of_item(schema, index)).collect()
            });
            self.path.pop();
        }
    }

    fn check_keys(&mut self, fields: &Map<String, Value>, schemas: &[&'a Value]) {
        let is_named =
            |key: &String| schemas.iter().any(|schema| schema["properties"].get(key).is_some());
        if fields.keys().all(is_named) || schemas.iter().any(|schema| invites_keys(schema)) {
            return;
        }
        let declared = || schemas.iter().filter_map(|schema| schema["properties"].as_object());
        let mut names: BTreeSet<&str> =
            declared().flat_map(Map::keys).map(String::as_str).collect();
        // Empty `properties` is how a tool says that it has no arguments, but further down it is
        // how generators write a free-form object.
        let is_all_arguments = self.path.is_empty() && self.role == Role::Argument;
        if names.is_empty() && (declared().next().is_none() || !is_all_arguments) {
            return;
        }
        let required = schemas.iter().filter_map(|schema| schema["required"].as_array());
        names.extend(required.flatten().filter_map(Value::as_str));

        for key in fields.keys().filter(|key| !names.contains(key.as_str())).take(MAX_MISTAKES + 1)
        {
            let unused = names.iter().copied().filter(|&name| !fields.contains_key(name));
            let remedy = match nearest(key, unused) {
                Some(meant) => format!("did you mean {}?", quoted(meant)),
                None if names.is_empty() => "the tool takes none".into(),
                None => format!("there are {}", list(names.iter().map(|name| quoted(name)))),
            };
            let path = self.path.iter().cloned().chain([Segment::Property(key.into())]);
            let noun = if self.role == Role::Argument { "unknown argument" } else { "no field" };
            self.found.push(format!("{noun} {} ({remedy})", place(path)));
        }
    }
}

/// Every schema that may describe the same value, in any branch. `None` if there is none, if
/// one takes any object, or if one cannot be followed: then no key is known to be wrong.
pub(super) fn expand<'a>(root: &'a Value, mut pending: Vec<&'a Value>) -> Option<Vec<&'a Value>> {
    let (mut schemas, mut followed) = (Vec::new(), HashSet::new());
    while let Some(schema) = pending.pop() {
        if is_free_form(schema) {
            return None;
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                "$ref" if followed.insert(value.as_str()) => {
                    pending.push(root.pointer(value.as_str()?.strip_prefix('#')?)?);
                }
                "$dynamicRef" | "$recursiveRef" => return None,
                keyword if IN_LISTS.contains(&keyword) => pending.extend(value.as_array()?),
                keyword if IN_MAPS.contains(&keyword) => {
                    pending.extend(value.as_object()?.values())
                }
                keyword if IN_PLACE.contains(&keyword) => pending.push(value),
                _ => {}
            }
        }
        schemas.push(schema);
    }
    (!schemas.is_empty()).then_some(schemas)
}

fn invites_keys(schema: &Value) -> bool {
    INVITATIONS.iter().any(|&keyword| schema.get(keyword).is_some_and(|value| value != false))
}

/// Whether `schema` takes an object and says nothing about its keys.
fn is_free_form(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return schema == true };
    let is_annotation = |keyword: &str| matches!(keyword, "title" | "description" | "default");
    let takes_object = match &schema["type"] {
        Value::Array(types) => types.iter().any(|name| name == "object"),
        name => name.is_null() || name == "object",
    };
    takes_object && keywords.keys().all(|keyword| keyword == "type" || is_annotation(keyword))
}

pub(super) fn of_field<'a>(schema: &'a Value, key: &str) -> Option<&'a Value> {
    let by_pattern = || schema.get("patternProperties").map(|_| &Value::Bool(true));
    schema["properties"].get(key).or_else(by_pattern).or_else(|| schema.get("additionalProperties"))
}

pub(super) fn of_item(schema: &Value, index: usize) -> Option<&Value> {
    match schema.get("items") {
        Some(Value::Array(tuple)) => tuple.get(index).or_else(|| schema.get("additionalItems")),
        rest => schema["prefixItems"].get(index).or(rest),
    }
}
