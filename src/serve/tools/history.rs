//! `get_run`: a caller's results, and the pages of one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shapes::InSession;
use super::{Reach, Reply, ServedTool};
use crate::Result;
use crate::serve::callers::{Kept, Kind};
use crate::serve::request::Request;
use crate::serve::{cut, results, to_json};

const DESCRIPTION: &str = "Read an earlier result, or the rest of a value that was cut: give the \
    `path` and, as `offset`, the `next_offset` of an entry in `cut`. With no `run`, list your results.";

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// A result's handle or name.
    run: Option<String>,
    /// A JSON Pointer into it, such as /output/rows.
    path: Option<String>,
    /// How many characters, items or keys of that value to skip.
    offset: Option<usize>,
    #[serde(flatten)]
    _session: InSession,
}

/// A value with its cuts, or else the history.
#[derive(Default, Serialize, JsonSchema)]
struct Found {
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Vec<HistoryRow>>,
}

#[derive(Serialize, JsonSchema)]
struct HistoryRow {
    handle: String,
    name: Option<String>,
    #[schemars(with = "String")]
    kind: Kind,
    id: String,
    outcome: &'static str,
}

pub(super) fn tool() -> ServedTool {
    ServedTool::new("get_run", DESCRIPTION, Reach::Looks, get)
}

async fn get(request: Request, args: Arguments) -> Result<Reply<Found>> {
    let Some(run) = args.run else { return Ok(Reply::ok(history(&request))) };
    let (_, kept) = request.find(&run)?;
    let (path, offset) = (args.path.unwrap_or_default(), args.offset.unwrap_or_default());
    if let Some(lean) = request.server.options.lean {
        let page = request.look_up(move |request| {
            lean.page(results::load(&request.server, &kept)?, &path, offset)
        });
        return page.await.map(Reply::Lean);
    }
    let page = request.look_up(move |request| {
        let mut result = results::load(&request.server, &kept)?;
        if path.is_empty() && offset == 0 {
            let mut value = results::present(request, &kept, result);
            let cuts = match value.as_object_mut().and_then(|fields| fields.shift_remove("cut")) {
                Some(Value::Array(cuts)) => cuts,
                _ => Vec::new(),
            };
            return Ok(Found { value: Some(value), cut: Some(cuts), history: None });
        }
        let value = cut::take_at(&mut result, &path)?;
        let mut cuts = Vec::new();
        let value = cut::page(value, &path, offset, request.server.options.caps.result, &mut cuts);
        Ok(Found {
            value: Some(value),
            cut: Some(cuts.iter().map(to_json).collect()),
            history: None,
        })
    });
    page.await.map(Reply::ok)
}

fn history(request: &Request) -> Found {
    let row = |kept| {
        let Kept { handle, name, kind, id, outcome, .. } = kept;
        HistoryRow { handle, name, kind, id, outcome }
    };
    let rows = request.caller.history().into_iter().map(row).collect();
    Found { history: Some(rows), ..Found::default() }
}
