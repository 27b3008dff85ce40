//! JSON both ways, with errors that name the field.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::finite::Finite;

pub(crate) fn encode(value: &impl Serialize) -> Result<Box<RawValue>, String> {
    let json = serde_json::value::to_raw_value(value).map_err(|error| error.to_string())?;
    // serde_json writes NaN and the infinities as `null`, so only then is a second look needed.
    if json.get().contains("null") {
        serde_path_to_error::serialize(value, Finite).map_err(|e| locate(e.path(), e.inner()))?;
    }
    Ok(json)
}

pub(crate) fn decode<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    // Tracking the path allocates for every key, so it waits until something is wrong.
    serde_json::from_str(json).map_err(|error| {
        let mut parser = serde_json::Deserializer::from_str(json);
        match serde_path_to_error::deserialize::<_, T>(&mut parser) {
            Err(tracked) => locate(tracked.path(), without_position(&error)),
            Ok(_) => error.to_string(),
        }
    })
}

fn locate(path: &serde_path_to_error::Path, why: impl Display) -> String {
    match path.iter().next() {
        Some(_) => format!("at `{path}`: {why}"),
        None => why.to_string(),
    }
}

/// The host rewrites JSON on its way here, so a line and column would point at nothing.
fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    text.strip_suffix(&position).unwrap_or(&text).to_owned()
}
