//! Passing an upstream server's question on to the client's user.
//!
//! Unlike an approval, it comes in the middle of a call, so the run cannot be suspended for it. From
//! protocol 2026-07-28 on a question is a reply, and the request's work is kept for the next one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{
    ClientResult, CustomRequest, InputRequiredResult, InputResponses, ServerRequest,
};
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::Instant;

use super::approval::{PATIENCE, can_ask};
use super::callers::secret;
use super::request::Request;
use super::tools::Reply;
use super::{lock, wire};
use crate::base::text::inert;
use crate::journal::Decider;
use crate::tools::Respondent;
use crate::{Cancel, Elicitation, ElicitationAnswer, Result, Tools};

const METHOD: &str = "elicitation/create";
const KEY: &str = "question";

type Asked = (Elicitation, oneshot::Sender<ElicitationAnswer>);
type Work = BoxFuture<'static, Result<Option<Reply>>>;

/// The questions that are with clients.
pub(super) struct Questions {
    /// A run keeps its turn while its question is open, so only some may.
    places: Arc<Semaphore>,
    /// By the `requestState` that was issued for each.
    parked: Mutex<HashMap<String, Parked>>,
}

/// The work of one request, which may ask.
pub(super) struct Conversation {
    work: Work,
    asked: mpsc::Receiver<Asked>,
    cancel: Cancel,
    /// When the user's time is up, counted from the first question.
    deadline: Option<Instant>,
}

struct Parked {
    conversation: Conversation,
    answer: oneshot::Sender<ElicitationAnswer>,
    _place: OwnedSemaphorePermit,
    /// Dropping it ends the task that would give the question up.
    _timer: oneshot::Sender<()>,
}

impl Questions {
    pub fn new(places: u32) -> Self {
        Self { places: Arc::new(Semaphore::new(places as usize)), parked: Mutex::default() }
    }

    /// The conversation that this `requestState` was issued for, with its question answered.
    pub fn resume(&self, state: &str, responses: Option<&InputResponses>) -> Option<Conversation> {
        let Parked { conversation, answer, .. } = lock(&self.parked).remove(state)?;
        let _ = answer.send(answer_of(responses.and_then(|all| all.get(KEY)).cloned()));
        Some(conversation)
    }
}

/// Does `work`. If the client can be asked, its runs' servers may ask.
pub(super) async fn converse(
    mut request: Request,
    work: impl FnOnce(Request) -> Work,
) -> Result<Option<Reply>> {
    if !can_ask(&request) {
        return work(request).await;
    }
    let (sender, asked) = mpsc::channel(1);
    request.tools = Some(asking(&request, sender));
    let (work, cancel) = (work(request.clone()), request.cancel.clone());
    Conversation { work, asked, cancel, deadline: None }.attend(&request).await
}

fn asking(request: &Request, questions: mpsc::Sender<Asked>) -> Tools {
    let callback = move |question| {
        let questions = questions.clone();
        let asked = async move {
            let (answer, answered) = oneshot::channel();
            let _ = questions.send((question, answer)).await;
            answered.await.unwrap_or(ElicitationAnswer::Cancel)
        };
        asked.boxed()
    };
    let client = request.context.client_info();
    let decider = Some(Decider::client(client.as_ref().map(|client| &*client.name)));
    let tools = request.server.options.tools.clone();
    tools.with_respondent(Respondent { callback: Box::new(callback), decider })
}

impl Conversation {
    /// Goes on until the work is done, or has a question that must be the reply to `request`.
    pub async fn attend(mut self, request: &Request) -> Result<Option<Reply>> {
        loop {
            let (question, mut answer) = tokio::select! {
                done = &mut self.work => return done,
                Some(asked) = self.asked.recv() => asked,
                () = request.cancel.cancelled() => {
                    self.cancel.cancel();
                    return self.work.await;
                }
            };
            let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
            let place = Arc::clone(&request.server.questions.places).try_acquire_owned();
            let (Ok(place), Some(params)) = (place, params_of(&question, request)?) else {
                continue;
            };
            if request.context.protocol_version().is_some_and(|version| !version.has_initialize()) {
                return self.park(request, params, answer, place, deadline).map(Some);
            }
            request.tell(|| "waiting for an answer".into());
            let sent = ServerRequest::CustomRequest(CustomRequest::new(METHOD, Some(params)));
            let result = tokio::select! {
                result = request.context.peer.send_request(sent) => result.ok(),
                () = tokio::time::sleep_until(deadline) => None,
                () = answer.closed() => None,
            };
            let _ = answer.send(answer_of(result.map(|result: ClientResult| json!(result))));
        }
    }

    fn park(
        self,
        request: &Request,
        params: Value,
        answer: oneshot::Sender<ElicitationAnswer>,
        place: OwnedSemaphorePermit,
        deadline: Instant,
    ) -> Result<Reply> {
        let (state, (timer, answered)) = (secret()?, oneshot::channel());
        let parked = Parked { conversation: self, answer, _place: place, _timer: timer };
        lock(&request.server.questions.parked).insert(state.clone(), parked);
        let (server, key) = (Arc::clone(&request.server), state.clone());
        tokio::spawn(async move {
            // Nobody is left to take the run's result.
            if tokio::time::timeout_at(deadline, answered).await.is_err()
                && let Some(parked) = lock(&server.questions.parked).remove(&key)
            {
                parked.conversation.cancel.cancel();
            }
        });
        let question = (KEY.to_owned(), wire(json!({ "method": METHOD, "params": params })));
        Ok(Reply::Ask(InputRequiredResult::new(Some([question].into()), Some(state))))
    }
}

/// The question as the client gets it, if it can take it. It starts with who asks, so that it
/// cannot pass for a request for approval.
fn params_of(question: &Elicitation, request: &Request) -> Result<Option<Value>> {
    let said: Vec<_> = question.message.lines().map(inert).collect();
    let message = format!("The server {} asks:\n{}", inert(&question.server), said.join("\n"));
    let offered = request.context.client_capabilities().and_then(|client| client.elicitation);
    let params = match &question.url {
        Some(_) if offered.is_none_or(|modes| modes.url.is_none()) => return Ok(None),
        Some(url) => {
            json!({ "mode": "url", "message": message, "url": url, "elicitationId": secret()? })
        }
        None => json!({ "mode": "form", "message": message, "requestedSchema": question.schema }),
    };
    // A form that breaks the protocol is not passed on.
    let is_sound =
        serde_json::from_value::<rmcp::model::ElicitRequestParams>(params.clone()).is_ok();
    Ok(is_sound.then_some(params))
}

fn answer_of(result: Option<Value>) -> ElicitationAnswer {
    let mut result = result.filter(Value::is_object).unwrap_or_else(|| json!({}));
    match result["action"].as_str() {
        Some("accept") => ElicitationAnswer::Accept(result["content"].take()),
        Some("decline") => ElicitationAnswer::Decline,
        _ => ElicitationAnswer::Cancel,
    }
}
