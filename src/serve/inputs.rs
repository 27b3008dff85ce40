//! The input of a new run: the client's own, and earlier results, whole.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::callers::Kind;
use super::cut::size_within;
use super::request::Request;
use super::results;
use crate::base::text::clip;
use crate::{Diagnostic, Error, Result};

const MAX_RESULTS: usize = 32;

/// Some clients send a list or an object as the text of its JSON. It may be meant as text, so it
/// stays so, with this warning.
pub(super) fn json_in_a_string(input: &Value) -> Option<Diagnostic> {
    let text = input.as_str().filter(|text| text.trim_start().starts_with(['[', '{']))?;
    serde_json::from_str::<IgnoredAny>(text).ok()?;
    let help = "send the list or the object itself, or parse the string in the script";
    Some(Diagnostic::new("`input` is a string that holds JSON, and stays a string").with_help(help))
}

/// `input`, with each of `results` under its key.
pub(super) fn with_results(
    request: &Request,
    input: Option<Value>,
    results: BTreeMap<String, String>,
) -> Result<Value> {
    let Value::Object(mut input) = input.unwrap_or_else(|| Map::new().into()) else {
        return Err(Error::invalid("with `results`, `input` must be an object"));
    };
    if results.len() > MAX_RESULTS {
        return Err(Error::invalid(format!("`results` can name at most {MAX_RESULTS}")));
    }
    let ceiling = request.server.options.policy.limits.max_message.ceiling();
    let mut room = ceiling.map_or(usize::MAX, |bytes| bytes as usize);
    for (key, wanted) in results {
        let (_, kept) = request.find(&wanted)?;
        let mut result = results::load(&request.server, &kept)?;
        let value = match kept.kind {
            Kind::Run if result["outcome"] != "ok" => {
                let message = format!("`{wanted}` has no output: it is {}", result["outcome"]);
                return Err(Error::invalid(message));
            }
            Kind::Run => result["output"].take(),
            Kind::Campaign | Kind::Mission => result,
        };
        room -= size_within(&value, room).ok_or_else(|| {
            Error::invalid("the results named in `results` are too large for one input")
                .with_help("pass fewer at once, or have the operator raise --max-message")
        })?;
        if input.contains_key(&key) {
            return Err(Error::invalid(format!(
                "`{}` is in both `input` and `results`",
                clip(&key, 80)
            )));
        }
        input.insert(key, value);
    }
    Ok(input.into())
}
