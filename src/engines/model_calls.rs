//! What a run's calls to a model cost, and whether it went on from a reply that was cut short.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{CallStatus, Report, Result, ToolError, ToolErrorKind};

pub(crate) const MODEL_TOOL: &str = "model.complete";
/// About what English text averages.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Default)]
pub(super) struct ModelCalls {
    /// `None` if no call was sent.
    pub tokens: Option<u64>,
    /// The first call whose reply was cut, unless it allowed that or was later answered whole.
    pub truncated: Option<u64>,
}

impl ModelCalls {
    pub fn of(report: &Report) -> Result<Self> {
        if !report.calls.iter().any(|call| &*call.tool == MODEL_TOOL) {
            return Ok(Self::default());
        }
        let (mut tokens, mut truncated) = (None::<u64>, BTreeMap::new());
        for call in report.record().calls()? {
            let call = call?;
            if &*call.tool != MODEL_TOOL || call.effect.is_none() {
                continue;
            }
            let estimate = estimate_tokens(call.args.to_string().len());
            let used = match &call.reply {
                Some(Ok(reply)) => reported_tokens(reply).unwrap_or_default(),
                Some(Err(error)) => tokens_of_failure(error, call.status, estimate),
                None => estimate,
            };
            tokens = Some(used.saturating_add(tokens.unwrap_or_default()));
            let Some(Ok(reply)) = &call.reply else { continue };
            let prompt = format!("{}{}", call.args["messages"], call.args["prompt"]);
            if reply["truncated"] != true {
                truncated.remove(&prompt);
            } else if call.args["allow_truncated"] != true {
                truncated.entry(prompt).or_insert(call.seq);
            }
        }
        Ok(Self { tokens, truncated: truncated.into_values().min() })
    }
}

/// For a server that does not count, or a request that got no answer: neither is free.
pub(super) fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

/// What the error says that its call took, or else `estimate` if the call was cut off from outside.
pub(super) fn tokens_of_failure(error: &ToolError, status: CallStatus, estimate: u64) -> u64 {
    let was_cut_off = error.kind == ToolErrorKind::Timeout || status == CallStatus::Unknown;
    let reported = error.data.as_deref().and_then(reported_tokens);
    reported.unwrap_or(if was_cut_off { estimate } else { 0 })
}

fn reported_tokens(reply: &Value) -> Option<u64> {
    reply["metrics"]["tokens"].as_f64().map(|tokens| tokens.ceil() as u64)
}

/// Why nothing is judged from the run in which call `seq` was cut, and what to do.
pub(super) fn truncation(seq: u64) -> (String, &'static str) {
    let help = "raise `max_tokens`, or pass `allow_truncated: true` if a part of the reply will do";
    (format!("the model's reply to call {seq} was cut short"), help)
}
