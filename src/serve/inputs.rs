//! Passing earlier results, whole, to a new run.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::callers::Kind;
use super::cut::size_within;
use super::request::Request;
use super::results;
use crate::base::text::clip;
use crate::{Error, Result};

const MAX_RESULTS: usize = 32;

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
