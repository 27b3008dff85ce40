//! `get_run`: a caller's results, and the pages of one.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::shapes::{self, InSession};
use super::{Reach, Reply, ServedTool};
use crate::base::text::clip;
use crate::serve::request::Request;
use crate::serve::{cut, results};
use crate::{Error, Result};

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

pub(super) fn tool() -> ServedTool {
    let item =
        shapes::object("handle:string name:string|null kind:string id:string outcome:string");
    let output = shapes::with_list("value? cut?:array history?:array", "history", item);
    ServedTool::new("get_run", DESCRIPTION, Reach::Looks, output, get)
}

async fn get(request: Request, args: Arguments) -> Result<Reply> {
    let Some(run) = args.run else { return Ok(Reply::ok(history(&request))) };
    let (_, kept) = request.find(&run)?;
    let (path, offset) = (args.path.unwrap_or_default(), args.offset.unwrap_or_default());
    let page = request.look_up(move |request| {
        let mut result = results::load(&request.server, &kept)?;
        if path.is_empty() && offset == 0 {
            let mut value = results::present(request, &kept, result);
            let cuts = value.as_object_mut().and_then(|fields| fields.remove("cut"));
            return Ok(json!({ "value": value, "cut": cuts.unwrap_or(json!([])) }));
        }
        let value = result.pointer_mut(&path).map(Value::take).ok_or_else(|| {
            Error::invalid(format!("there is nothing at `{}`", clip(&path, 200)))
                .with_help("a path is a JSON Pointer into the report, such as /output/rows/0")
        })?;
        let mut cuts = Vec::new();
        let value = cut::page(value, &path, offset, request.server.options.caps.result, &mut cuts);
        Ok(json!({ "value": value, "cut": cuts }))
    });
    page.await.map(Reply::ok)
}

fn history(request: &Request) -> Value {
    let rows = request.caller.history().into_iter().map(|kept| {
        json!({
            "handle": kept.handle,
            "name": kept.name,
            "kind": kept.kind,
            "id": kept.id,
            "outcome": kept.outcome,
        })
    });
    json!({ "history": rows.collect::<Vec<_>>() })
}
