//! Asking the client's user for approval.
//!
//! A run that needs approval is always suspended first, so it holds no turn while a person thinks.
//! Only an answer to the server's own question counts: no argument of any tool is one.

use std::collections::HashMap;
use std::time::Duration;

use rmcp::model::{ElicitResult, ElicitationAction, InputRequiredResult, InputResponses};
use serde_json::{Value, json};

use super::callers::secret;
use super::cut::size_within;
use super::request::Request;
use super::runs::{self, Stopped};
use super::tools::Reply;
use super::wire;
use crate::base::text::inert;
use crate::{Decision, Error, Result, WaitReason, Waiting};

pub(super) const PATIENCE: Duration = Duration::from_secs(300);
/// Nobody approves what they cannot see whole, so a larger call is left to the operator.
const MAX_SHOWN_BYTES: usize = 32 << 10;
const MAX_QUESTIONS: usize = 100;

/// What the user said, by the id of each waiting call.
#[derive(Clone, Default)]
pub(super) struct Answers(HashMap<String, Decision>);

impl Answers {
    pub fn decision(&self, asked: &Waiting) -> Decision {
        self.0.get(&asked.id).cloned().unwrap_or(Decision::Defer)
    }

    /// Notes an answer, unless it was to put the question off.
    fn add(&mut self, id: &str, answer: Option<ElicitResult>) -> bool {
        let decision = match answer {
            Some(ElicitResult { action: ElicitationAction::Accept, content, .. })
                if content.as_ref().is_some_and(|form| form["approve"] == true) =>
            {
                Decision::Approve
            }
            Some(ElicitResult {
                action: ElicitationAction::Accept | ElicitationAction::Decline,
                ..
            }) => Decision::Reject("the user said no".into()),
            _ => return false,
        };
        self.0.insert(id.into(), decision);
        true
    }
}

/// Takes a run as far as the user's answers let it go.
pub(super) async fn settle(request: &Request, mut run: Stopped) -> Result<Reply> {
    while !run.waiting.is_empty() && can_ask(request) {
        if request.context.protocol_version().is_some_and(|version| !version.has_initialize()) {
            return ask_by_reply(&run);
        }
        let answers = ask_directly(request, &run.waiting).await;
        if answers.0.is_empty() {
            break;
        }
        let is_put_off = answers.0.len() < run.waiting.len();
        run = runs::resume(request, &run.kept.handle, answers).await?;
        if is_put_off {
            break;
        }
    }
    Ok(run.reply)
}

/// Goes on with a run when the client repeats its request with the answers.
pub(super) async fn take_answers(
    mut request: Request,
    state: &str,
    mut responses: InputResponses,
) -> Result<Reply> {
    let stale = || {
        Error::invalid("this `requestState` was not issued, or has been used")
            .with_help("get_run shows how the run stands")
    };
    let mut parts = state.split(' ');
    let (owner, kept) = request.find(parts.next().unwrap_or_default()).map_err(|_| stale())?;
    let taken = owner.update(&kept.handle, |kept| {
        kept.suspension.as_mut()?.question.take_if(|question| question == state)
    });
    taken.flatten().ok_or_else(stale)?;
    request.caller = owner;

    let (mut answers, mut is_put_off) = (Answers::default(), false);
    for id in parts.skip(1) {
        let answer = responses.remove(id).and_then(|answer| serde_json::from_value(answer).ok());
        is_put_off |= !answers.add(id, answer);
    }
    let run = runs::resume(&request, &kept.handle, answers).await?;
    if is_put_off { Ok(run.reply) } else { settle(&request, run).await }
}

pub(super) fn can_ask(request: &Request) -> bool {
    let offered = request.context.client_capabilities().and_then(|client| client.elicitation);
    request.server.options.elicitation
        && !request.cancel.is_cancelled()
        && offered.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// The waiting calls that a user can be asked about.
pub(super) fn askable(waiting: &[Waiting]) -> Vec<Waiting> {
    let fits = |call: &&Waiting| size_within(&call.args, MAX_SHOWN_BYTES).is_some();
    waiting
        .iter()
        .filter(|call| call.reason == WaitReason::Approval)
        .filter(fits)
        .take(MAX_QUESTIONS)
        .cloned()
        .collect()
}

/// Up to protocol 2025-11-25, the server sends a request of its own.
async fn ask_directly(request: &Request, waiting: &[Waiting]) -> Answers {
    let mut answers = Answers::default();
    let Ok(_place) = request.server.askers.try_acquire() else { return answers };
    for call in waiting {
        request.tell(|| "waiting for approval".into());
        let peer = &request.context.peer;
        let asked = peer.create_elicitation_with_timeout(wire(question(call)), Some(PATIENCE));
        let answer = tokio::select! {
            answer = asked => answer.ok(),
            () = request.cancel.cancelled() => None,
        };
        if !answers.add(&call.id, answer) {
            break;
        }
    }
    answers
}

/// From protocol 2026-07-28 on, the questions are the reply. The state names the run and the calls
/// asked about, and counts only once and only as it was issued.
fn ask_by_reply(run: &Stopped) -> Result<Reply> {
    let ids: Vec<_> = run.waiting.iter().map(|call| call.id.as_str()).collect();
    let state = format!("{} {} {}", run.kept.handle, secret()?, ids.join(" "));
    run.owner.update(&run.kept.handle, |kept| {
        kept.suspension.as_mut().map(|suspension| suspension.question = Some(state.clone()))
    });
    let ask = |call: &Waiting| {
        (call.id.clone(), wire(json!({ "method": "elicitation/create", "params": question(call) })))
    };
    let questions = run.waiting.iter().map(ask).collect();
    Ok(Reply::Ask(InputRequiredResult::new(Some(questions), Some(state))))
}

fn question(call: &Waiting) -> Value {
    let arguments = format!("{:#}", call.args).lines().map(inert).collect::<Vec<_>>().join("\n");
    let tool = inert(&call.tool);
    json!({
        "mode": "form",
        "message": format!("A script wants to call {tool} with these arguments:\n{arguments}"),
        "requestedSchema": {
            "type": "object",
            "properties": { "approve": { "type": "boolean", "title": "Allow this call" } },
            "required": ["approve"],
        },
    })
}
