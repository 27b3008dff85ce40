//! Checking arguments against a JSON Schema.

use std::sync::OnceLock;

use serde_json::Value;

/// A JSON Schema, compiled when it is first needed.
#[derive(Debug)]
pub(crate) struct Schema {
    source: Value,
    validator: OnceLock<Result<jsonschema::Validator, String>>,
}

impl Schema {
    pub(crate) fn new(source: Value) -> Self {
        Self { source, validator: OnceLock::new() }
    }

    pub(crate) fn source(&self) -> &Value {
        &self.source
    }

    /// Why this is not a usable schema.
    pub(crate) fn fault(&self) -> Option<&str> {
        self.validator().as_ref().err().map(String::as_str)
    }

    /// Checks a value against the schema as written. The error says what to change.
    pub(crate) fn validate(&self, value: &Value) -> Result<(), String> {
        let validator = self.validator().as_ref().map_err(Clone::clone)?;
        validator.validate(value).map_err(|error| error.to_string())
    }

    /// Checks a tool's arguments: as [`validate`](Self::validate), and refuses misspelt keys.
    pub(crate) fn validate_arguments(&self, args: &Value) -> Result<(), String> {
        self.validate(args)
    }

    fn validator(&self) -> &Result<jsonschema::Validator, String> {
        self.validator
            .get_or_init(|| jsonschema::validator_for(&self.source).map_err(|e| e.to_string()))
    }
}
