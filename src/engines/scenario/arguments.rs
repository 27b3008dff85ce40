//! A scenario's arguments: their schemas, their defaults, and reading them from text.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::base::document::{Node, SettingError};
use crate::base::json;
use crate::base::text::nearest;
use crate::schema::Schema;

/// JSON Schema passes over a keyword that it does not know, so a slip in one of these is silent.
const COMMON_KEYWORDS: [&str; 14] = [
    "const",
    "default",
    "description",
    "enum",
    "items",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "pattern",
    "properties",
    "type",
];

#[derive(Debug)]
pub(super) struct Arguments {
    each: BTreeMap<String, Schema>,
    whole: Schema,
}

impl Arguments {
    /// Reads the `args` of a scenario's table.
    pub fn read(scenario: &Node<'_>) -> Result<Self, SettingError> {
        let mut each = BTreeMap::new();
        for (name, declared) in scenario.entries_of("args")? {
            each.insert(name.to_owned(), read_schema(&declared)?);
        }
        let sources = || each.iter().map(|(name, schema)| (name, schema.source()));
        let required = sources().filter(|(_, source)| source.get("default").is_none());
        let whole = Schema::new(json!({
            "type": "object",
            "properties": sources().collect::<BTreeMap<_, _>>(),
            "required": required.map(|(name, _)| name).collect::<Vec<_>>(),
            "additionalProperties": false,
        }));
        match whole.fault() {
            Some(fault) => {
                Err(scenario.fault(format!("its `args` are not valid together: {fault}")))
            }
            None => Ok(Self { each, whole }),
        }
    }

    /// Arguments that are only checked, since a server fills in its own defaults.
    #[cfg(feature = "mcp")]
    pub fn without_defaults(schema: Value) -> Self {
        Self { each: BTreeMap::new(), whole: Schema::new(schema) }
    }

    pub fn schema(&self) -> &Value {
        self.whole.source()
    }

    pub fn declares(&self, name: &str) -> bool {
        self.schema()["properties"].get(name).is_some()
    }

    /// `args`, checked and with their defaults. The error says what to change.
    pub fn complete(&self, args: Value) -> Result<Value, String> {
        let mut args = match args {
            _ if json::is_too_deep(&args) => return Err("they nest too deep".into()),
            Value::Null => Map::new(),
            Value::Object(args) => args,
            _ => return Err("they must be a JSON object, by name".into()),
        };
        for (name, schema) in &self.each {
            if let Some(default) = schema.source().get("default") {
                args.entry(name).or_insert_with(|| default.clone());
            }
            if let Some(value) = args.get_mut(name).filter(|_| schema.source()["type"] == "integer")
            {
                make_whole(value);
            }
        }
        let args = Value::Object(args);
        self.whole.validate_arguments(&args).map(|()| args)
    }

    /// `text` as JSON if the argument's schema takes that, and otherwise as a string.
    pub fn decode(&self, name: &str, text: &str) -> Value {
        let raw = Value::from(text);
        let Some(schema) = self.each.get(name).filter(|own| own.source()["type"] != "string")
        else {
            return raw;
        };
        // Python's `str` spells these three its own way.
        let parsed = match text.trim() {
            "True" => json!(true),
            "False" => json!(false),
            "None" => Value::Null,
            text => match json::parse(text.as_bytes()) {
                Ok(Value::String(_)) | Err(_) => return raw,
                Ok(parsed) => parsed,
            },
        };
        let only_raw_fits = schema.validate(&parsed).is_err() && schema.validate(&raw).is_ok();
        if only_raw_fits { raw } else { parsed }
    }
}

fn read_schema(declared: &Node<'_>) -> Result<Schema, SettingError> {
    let example = "each argument is a JSON Schema, as in args.order_id = { type = \"integer\" }";
    for (keyword, value) in declared.entries().map_err(|fault| fault.with_help(example))? {
        if matches!((keyword, value.value()), ("required" | "optional", Value::Bool(_))) {
            return Err(value.fault("an argument is required unless it has a `default`"));
        }
        if let Some(meant) = nearest(keyword, COMMON_KEYWORDS).filter(|&meant| meant != keyword) {
            let fault = value.fault("JSON Schema has no such keyword");
            return Err(fault.with_help(format!("did you mean `{meant}`?")));
        }
    }
    let schema = Schema::new(declared.value().clone());
    if let Some(fault) = schema.fault() {
        return Err(declared.fault(format!("this is not a valid JSON Schema: {fault}")));
    }
    match declared.get("default").map(|default| (schema.validate(default.value()), default)) {
        Some((Err(fault), default)) => Err(default.fault(fault)),
        _ => Ok(schema),
    }
}

/// `7.0` is an integer to JSON Schema, and data frames write it so, but to a script it is a float.
fn make_whole(value: &mut Value) {
    const EXACT: f64 = (1_u64 << 53) as f64;
    if let Some(number) = value.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < EXACT) {
        *value = json!(number as i64);
    }
}
