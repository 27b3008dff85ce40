//! The tools' JSON Schemas. A model pays for every byte of them, so they are kept plain.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// What a caller may call a result. Unlike a handle, it has no dot.
pub(super) const NAME: &str = "^[A-Za-z0-9_-]{1,64}$";

/// The argument by which a caller without a connection is known. The handler takes it out.
#[derive(Deserialize, JsonSchema)]
pub(super) struct InSession {
    /// The `session` of an earlier result, if that had one.
    #[expect(dead_code, reason = "it is here for the schema")]
    session: Option<String>,
}

pub(super) fn of_arguments<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    let mut schema = generator.into_root_schema_for::<A>();
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert(json!({}));
    schema.insert("additionalProperties".into(), false.into());
    schema.to_value()
}

/// Takes out what some clients refuse: Rust's names for numbers, and `null` as a second type.
fn simplify(schema: &mut schemars::Schema) {
    for noise in ["title", "format"] {
        schema.remove(noise);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(types) = schema.get_mut("type")
        && let Some([only, null]) = types.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *types = only.clone();
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// An object, from words such as `name:string`. A `?` after a name makes it optional, a `|` joins
/// types, and a name alone takes any value.
pub(in crate::serve) fn object(fields: &str) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for field in fields.split_whitespace() {
        let (name, schema) = match field.split_once(':') {
            None => (field, json!({})),
            Some((name, types)) if types.contains('|') => {
                (name, json!({ "type": types.split('|').collect::<Vec<_>>() }))
            }
            Some((name, only)) => (name, json!({ "type": only })),
        };
        required.extend(Some(name).filter(|name| !name.ends_with('?')));
        properties.insert(name.trim_end_matches('?').into(), schema);
    }
    json!({ "type": "object", "properties": properties, "required": required })
}

/// An object whose field `list` is an array of `items`.
pub(super) fn with_list(fields: &str, list: &str, items: Value) -> Value {
    let mut schema = object(fields);
    schema["properties"][list]["items"] = items;
    schema
}

/// A result that is kept under a handle, and may have been cut.
pub(super) fn kept(fields: &str) -> Value {
    object(&format!("{fields} handle:string session?:string cut?:array"))
}

pub(super) fn report() -> Value {
    kept(
        "run_id:string outcome:string output error:object|null warnings:array waiting:array \
         stdout:string stderr:string metrics:object events:array usage:object calls:array",
    )
}
