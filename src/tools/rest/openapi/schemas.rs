//! Turning OpenAPI's schemas into one JSON Schema that stands alone.
//!
//! Whatever is left out, for its size or because it cannot be read, goes unchecked. So only keywords
//! are kept under which a looser part makes a looser whole, which rules out `not`, `if` and `oneOf`.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Map, Value, json};

use super::document::Document;
use crate::schema::TYPES;

const TEXTS: [&str; 3] = ["description", "format", "pattern"];
const COUNTS: [&str; 6] =
    ["maxItems", "maxLength", "maxProperties", "minItems", "minLength", "minProperties"];
/// About what a value or a key takes in memory, and what a schema does, beside their texts.
pub(super) const VALUE_BYTES: usize = 100;
const SCHEMA_BYTES: usize = 400;
/// The most for one keyword's value, such as a long `enum`.
const MAX_KEYWORD_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Request,
    Response,
}

pub(super) struct SchemaBuilder<'a> {
    document: &'a Document,
    direction: Direction,
    bytes_left: usize,
    /// Each reference's name under `$defs`.
    names: HashMap<&'a str, String>,
    taken: HashSet<String>,
    /// The nearest come first, so that what is left out lies deepest.
    pending: VecDeque<(String, &'a Value)>,
}

impl<'a> SchemaBuilder<'a> {
    pub fn new(document: &'a Document, direction: Direction, bytes_left: usize) -> Self {
        let (names, taken, pending) = Default::default();
        Self { document, direction, bytes_left, names, taken, pending }
    }

    /// `root`, with the definitions that its converted parts refer to.
    pub fn finish(mut self, mut root: Value) -> Value {
        while let Some((name, schema)) = self.pending.pop_front() {
            root["$defs"][name] = self.convert(schema);
        }
        root
    }

    /// Always an object.
    pub fn convert(&mut self, schema: &'a Value) -> Value {
        let Some(keywords) = schema.as_object() else { return json!({}) };
        let parts = ["properties", "patternProperties", "allOf", "anyOf", "oneOf", "prefixItems"];
        let width = |key| {
            let part: &Value = &schema[key];
            part.as_object().map(Map::len).or(part.as_array().map(Vec::len)).unwrap_or(0)
        };
        // Its parts are paid for first, since with only some of its properties it would refuse the rest.
        let parts = keywords.len() + 2 * parts.into_iter().map(width).sum::<usize>();
        let named = ["properties", "patternProperties"].map(|key| schema[key].as_object());
        let names = named.into_iter().flatten().flat_map(Map::keys).map(String::len);
        if !self.spend(SCHEMA_BYTES + parts * VALUE_BYTES) || !self.spend(names.sum()) {
            return json!({});
        }
        let mut converted = Map::new();
        for (keyword, value) in keywords {
            let name = match keyword.as_str() {
                "oneOf" => "anyOf",
                // In 3.0 it is a switch on the bound beside it.
                "minimum" if schema["exclusiveMinimum"] == true => "exclusiveMinimum",
                "maximum" if schema["exclusiveMaximum"] == true => "exclusiveMaximum",
                same => same,
            };
            if let Some(value) = self.keyword(name, value, schema) {
                converted.insert(name.into(), value);
            }
        }
        if keywords.contains_key("discriminator") && !converted.contains_key("anyOf") {
            // Its subtypes, which it does not list, have more properties.
            converted.insert("additionalProperties".into(), true.into());
        }
        if schema["nullable"] == true {
            return json!({ "anyOf": [converted, { "type": "null" }] });
        }
        converted.into()
    }

    fn keyword(&mut self, name: &str, value: &'a Value, schema: &'a Value) -> Option<Value> {
        let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
        let is_sound = match name {
            "$ref" => return self.reference(value.as_str()?),
            "additionalProperties" | "items" if value.is_object() => {
                return Some(self.convert(value));
            }
            "allOf" | "anyOf" | "prefixItems" => {
                let schemas = value.as_array().filter(|schemas| !schemas.is_empty())?;
                return Some(schemas.iter().map(|schema| self.convert(schema)).collect());
            }
            "properties" | "patternProperties" => {
                let fields = value.as_object()?.iter();
                return Some(fields.map(|(key, it)| (key.clone(), self.convert(it))).collect());
            }
            "required" => return self.required(value, schema),
            "type" => is_type(value) || value.as_array()?.iter().all(is_type),
            "additionalProperties" | "uniqueItems" | "deprecated" => value.is_boolean(),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
            "enum" => value.is_array(),
            "const" | "default" => true,
            _ if TEXTS.contains(&name) => value.is_string(),
            _ => COUNTS.contains(&name) && value.is_u64(),
        };
        if is_sound { self.copy(value) } else { None }
    }

    /// A property that only the server sets is not required of a request, nor the reverse.
    fn required(&mut self, names: &Value, schema: &'a Value) -> Option<Value> {
        let absent = if self.direction == Direction::Request { "readOnly" } else { "writeOnly" };
        let Value::Array(mut names) = self.copy(names)? else { return None };
        let mut seen = HashSet::new();
        names.retain(|name| {
            name.as_str().is_some_and(|name| {
                let property = &schema["properties"][name];
                let target = self.document.resolve(property).unwrap_or(property);
                property[absent] != true && target[absent] != true && seen.insert(name.to_owned())
            })
        });
        Some(names.into())
    }

    fn reference(&mut self, reference: &'a str) -> Option<Value> {
        let target = self.document.target(reference)?;
        self.spend(2 * reference.len()).then_some(())?;
        if !self.names.contains_key(reference) {
            let last = reference.rsplit('/').next().unwrap_or_default();
            let mut name = last.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            while !self.taken.insert(name.clone()) {
                name = format!("{name}_{}", self.taken.len());
            }
            self.pending.push_back((name.clone(), target));
            self.names.insert(reference, name);
        }
        Some(format!("#/$defs/{}", self.names[reference]).into())
    }

    /// A plain value, if there is room for it.
    pub fn copy(&mut self, value: &Value) -> Option<Value> {
        let most = self.bytes_left.min(MAX_KEYWORD_BYTES);
        let mut left = most;
        let fits = take_size(value, &mut left).is_some();
        // Measuring is paid for too, or a long value would be measured for every use.
        self.bytes_left -= if fits { most - left } else { (most - left) / 16 };
        fits.then(|| value.clone())
    }

    fn spend(&mut self, bytes: usize) -> bool {
        let left = self.bytes_left.checked_sub(bytes);
        self.bytes_left = left.unwrap_or(self.bytes_left);
        left.is_some()
    }
}

/// Takes a value's size off `left`, and stops as soon as it is known not to fit.
fn take_size(value: &Value, left: &mut usize) -> Option<()> {
    *left = left.checked_sub(VALUE_BYTES + value.as_str().map_or(0, str::len))?;
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| take_size(item, left)),
        Value::Object(fields) => fields.iter().try_for_each(|(key, field)| {
            *left = left.checked_sub(key.len())?;
            take_size(field, left)
        }),
        _ => Some(()),
    }
}
