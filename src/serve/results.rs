//! A caller's results: loading one from the store, and cutting it to size for a reply.

use serde_json::{Value, json};

use super::callers::{Kept, Kind};
use super::cut::{self, below};
use super::request::Request;
use super::{Server, to_json};
use crate::{Report, Result};

pub(super) fn without_journal(mut report: Report) -> Value {
    let output = report.output.take();
    let mut value = to_json(&report);
    value["output"] = output;
    value.as_object_mut().and_then(|fields| fields.shift_remove("journal"));
    value
}

/// A whole result, from the store.
pub(super) fn load(server: &Server, kept: &Kept) -> Result<Value> {
    match kept.kind {
        Kind::Run => Ok(without_journal(server.store_quota.journal(&kept.id)?.report()?)),
        Kind::Campaign => server.store_quota.results(&kept.id),
        Kind::Mission => Ok(to_json(&server.store_quota.mission(&kept.id)?)),
    }
}

/// A result as a client gets it: with every field, each cut to size, and with its handle.
pub(super) fn present(request: &Request, kept: &Kept, mut result: Value) -> Value {
    let main = request.server.options.caps.result;
    let mut cuts = Vec::new();
    for (key, value) in result.as_object_mut().into_iter().flatten() {
        let is_main = matches!(key.as_str(), "output" | "failures");
        let budget = if is_main { main } else { cut::side_budget(main) };
        *value = cut::page(value.take(), &below("", key), 0, budget, &mut cuts);
    }
    result["handle"] = json!(kept.handle);
    if !cuts.is_empty() {
        result["cut"] = to_json(&cuts);
    }
    if let Some(session) = session(request, kept) {
        result["session"] = json!(session);
    }
    result
}

/// The caller's session, if it has one and the result is its own.
pub(super) fn session<'a>(request: &'a Request, kept: &Kept) -> Option<&'a str> {
    let session = request.caller.session.as_deref();
    session.filter(|_| request.caller.update(&kept.handle, |_| ()).is_some())
}
