//! The tools' JSON Schemas. A model pays for every byte of them, so they are kept plain.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, ReplaceBoolSchemas};
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::language::Language;

/// What a caller may call a result. Unlike a handle, it has no dot.
pub(super) const NAME: &str = "^[A-Za-z0-9_-]{1,64}$";

/// The schema of a `language` argument.
pub(super) fn language(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let ids: Vec<_> = Language::all().map(|language| language.id).collect();
    schemars::json_schema!({ "type": "string", "enum": ids })
}

/// The argument by which a caller without a connection is known. The handler takes it out.
#[derive(Deserialize, JsonSchema)]
pub(super) struct InSession {
    /// The `session` of an earlier result, if that had one.
    #[expect(dead_code, reason = "it is here for the schema")]
    session: Option<String>,
}

/// Any JSON. A client that is given no types sends every value as a string.
pub(super) fn any_json(_: &mut SchemaGenerator) -> schemars::Schema {
    json_schema!({ "type": ["object", "array", "string", "number", "boolean", "null"], "items": {} })
}

fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    })
}

pub(super) fn of_arguments<A: JsonSchema>() -> Value {
    let generator = settings().with_transform(RecursiveTransform(simplify)).into_generator();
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
    drop_null(schema.get_mut("type"));
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// The schema of what a tool sends: the names and types of its fields, and which are always there.
pub(super) fn of_reply<R: JsonSchema>() -> Value {
    let settings = settings().for_serialize().with_transform(ReplaceBoolSchemas::default());
    let generator = settings.with_transform(RecursiveTransform(keep_types)).into_generator();
    generator.into_root_schema_for::<R>().to_value()
}

fn keep_types(schema: &mut schemars::Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "type" | "properties" | "required" => true,
        "items" => value.get("properties").is_some(),
        _ => false,
    });
    // A field that may be absent is left out, and never sent as null.
    let required = keywords.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    if let Some(Value::Object(fields)) = keywords.get_mut("properties") {
        for (name, field) in fields {
            if !required.iter().any(|required| required == name) {
                drop_null(field.get_mut("type"));
            }
        }
    }
}

fn drop_null(types: Option<&mut Value>) {
    if let Some(types) = types
        && let Some([only, null]) = types.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *types = only.clone();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::serve::tools::replies::DirectCall;

    #[test]
    fn a_reply_s_schema_has_only_types_and_tells_null_from_absent() {
        let mut schema = of_reply::<DirectCall>();
        schema["required"].as_array_mut().unwrap().sort_by_key(Value::to_string);
        let expected = json!({
            "type": "object",
            "properties": {
                "outcome": { "type": "string" },
                "output": {},
                "error": { "type": ["object", "null"] },
                "handle": { "type": "string" },
                "session": { "type": "string" },
                "cut": { "type": "array" },
            },
            "required": ["error", "handle", "outcome", "output"],
        });
        assert_eq!(schema, expected);
    }
}
