//! `scenario.ask`, the tool by which a scenario puts its question, and the runs that have it.

use std::future::ready;

use serde_json::{Value, json};

use crate::{Effect, Journal, Policy, Report, Tool, ToolError, Tools, WaitReason, Waiting};

pub(super) const ASK: &str = "scenario.ask";

/// A scenario's run has this and `ENVIRONMENT:SCENARIO` as its arguments, so its journal says so.
pub(super) const MARK: &str = "--scenario";

/// `ENVIRONMENT:SCENARIO`, if the journal is a scenario's.
pub(crate) fn recorded_name(journal: &Journal) -> Option<&str> {
    match journal.start.args.as_slice() {
        [mark, name] if mark == MARK => Some(name),
        _ => None,
    }
}

/// Adds `scenario.ask`, which has an answer for at most the call of one number, and suspends the
/// run at any other. It carries no authority.
pub(crate) fn with_ask(
    policy: Policy,
    tools: Tools,
    answer: Option<(u64, Value)>,
) -> (Policy, Tools) {
    let ask = Tool::with_call(ASK, move |call| {
        let answer = answer.as_ref().filter(|(seq, _)| *seq == call.seq);
        ready(answer.map(|(_, answer)| answer.clone()).ok_or_else(ToolError::suspend))
    });
    let schema = json!({
        "type": "object",
        "properties": { "prompt": { "type": "string" } },
        "required": ["prompt"],
    });
    let ask = ask.description("Gives the solver's answer to a prompt.").effect(Effect::Read);
    (policy.allow_throughout(ASK), tools.with(ask.schema(schema)))
}

/// The number and the prompt of the first question that a run waits on.
pub(super) fn open_question(report: &Report) -> Option<(u64, Value)> {
    let is_question = |call: &&Waiting| call.reason == WaitReason::Answer && call.tool == ASK;
    let question = report.waiting.iter().filter(is_question).min_by_key(|call| call.seq)?;
    Some((question.seq?, question.args["prompt"].clone()))
}
