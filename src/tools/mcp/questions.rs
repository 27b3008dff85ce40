//! A server's questions to the user: which call each belongs to, and putting one to whoever answers.
//!
//! Up to protocol 2025-11-25 a question is a request of the server's, and only Streamable HTTP shows
//! which call it is about. Many runs share a connection, and none may see or answer another's.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use reqwest::Url;
use rmcp::model::RequestId;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::config::ServerSettings;
use crate::base::json;
use crate::base::sync::lock;
use crate::tools::{Call, Elicitation, ElicitationAnswer};

/// The most questions in one call, and the most bytes in one question.
const MAX_QUESTIONS: usize = 32;
const MAX_QUESTION_BYTES: usize = 32 << 10;
/// How long after a call was given up a question may still be about it.
const LATE: Duration = Duration::from_secs(60);

/// What a call hears of a question.
pub(super) enum Routed {
    Question {
        params: Value,
        calls: Vec<u64>,
        answer: oneshot::Sender<Value>,
    },
    /// One was cancelled, since it may have been another run's.
    Ambiguous,
}

/// The calls that are out on one connection.
#[derive(Clone, Default)]
pub(super) struct QuestionRouter(Arc<Mutex<Calls>>);

#[derive(Default)]
struct Calls {
    out: BTreeMap<u64, OutCall>,
    tickets: u64,
    /// The runs that have lately given up on a call, and when.
    abandoned: BTreeMap<Arc<str>, Instant>,
}

struct OutCall {
    run: Arc<str>,
    seq: u64,
    request: Option<RequestId>,
    questions: mpsc::Sender<Routed>,
}

/// A call's place among those that are out, until it is dropped.
pub(super) struct Listening<'a> {
    router: &'a QuestionRouter,
    ticket: u64,
    pub(super) questions: mpsc::Receiver<Routed>,
    pub(super) is_answered: bool,
}

impl QuestionRouter {
    /// To be called before the call is sent, since its question may come at once.
    pub(super) fn listen(&self, call: &Call) -> Listening<'_> {
        let (sender, questions) = mpsc::channel(MAX_QUESTIONS);
        let mut calls = lock(&self.0);
        calls.tickets += 1;
        let (ticket, run) = (calls.tickets, Arc::clone(&call.run_id));
        calls.out.insert(ticket, OutCall { run, seq: call.seq, request: None, questions: sender });
        Listening { router: self, ticket, questions, is_answered: false }
    }

    /// The result for an `elicitation/create` that came on the stream of `request`, if any.
    pub(super) async fn answer(&self, params: Value, request: Option<&RequestId>) -> Value {
        let (answer, answered) = oneshot::channel();
        self.route(params, request, answer);
        answered.await.unwrap_or_else(|_| cancelled())
    }

    fn route(&self, params: Value, request: Option<&RequestId>, answer: oneshot::Sender<Value>) {
        let calls = lock(&self.0);
        let named = |call: &&OutCall| request.is_some() && call.request.as_ref() == request;
        let exact = calls.out.values().find(named);
        let candidates: Vec<&OutCall> = match (exact, request) {
            (Some(call), _) => vec![call],
            // Its call has not yet heard its own id, or is over.
            (None, Some(_)) => calls.out.values().filter(|call| call.request.is_none()).collect(),
            (None, None) => calls.out.values().collect(),
        };
        let Some(last) = candidates.last() else { return };
        let is_of_one_run = candidates.iter().all(|call| call.run == last.run)
            && calls.abandoned.iter().all(|(run, at)| *run == last.run || at.elapsed() > LATE);
        if exact.is_some() || is_of_one_run {
            let calls = candidates.iter().map(|call| call.seq).collect();
            let _ = last.questions.try_send(Routed::Question { params, calls, answer });
        } else {
            for call in candidates {
                let _ = call.questions.try_send(Routed::Ambiguous);
            }
        }
    }
}

impl<'a> Listening<'a> {
    /// What is to be told the id of the call's request.
    pub(super) fn on_sent(&self) -> impl FnOnce(RequestId) + use<'a> {
        let (router, ticket) = (self.router, self.ticket);
        move |request| {
            if let Some(call) = lock(&router.0).out.get_mut(&ticket) {
                call.request = Some(request);
            }
        }
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        let mut calls = lock(&self.router.0);
        let Some(ended) = calls.out.remove(&self.ticket) else { return };
        if !self.is_answered {
            calls.abandoned.retain(|_, at| at.elapsed() <= LATE);
            calls.abandoned.insert(ended.run, Instant::now());
        }
    }
}

pub(super) fn cancelled() -> Value {
    json!({"action": "cancel"})
}

/// Puts the question with these `params` to the user, and gives the result for the server. `asked`
/// counts the call's questions. An error completes "the server …".
pub(super) async fn ask(
    settings: &ServerSettings,
    call: &Call,
    calls: Vec<u64>,
    mut params: Value,
    asked: &mut usize,
) -> Result<Value, String> {
    let Some(elicitations) = &call.elicitations else {
        return Err("asked the user a question, and there is nobody to answer it".into());
    };
    *asked += 1;
    if *asked > MAX_QUESTIONS || json::raw(&params).get().len() > MAX_QUESTION_BYTES {
        let kib = MAX_QUESTION_BYTES >> 10;
        return Err(format!("asked over {MAX_QUESTIONS} questions, or one of over {kib} KiB"));
    }
    settings.secrets.redactor().listing(&mut params);
    let text = |key: &str| params[key].as_str().map(String::from);
    let url = text("url").filter(|_| params["mode"] == "url");
    let is_web =
        |url: &str| Url::parse(url).is_ok_and(|it| matches!(it.scheme(), "http" | "https"));
    if params["mode"] == "url" && !url.as_deref().is_some_and(is_web) {
        return Err("asked the user to visit something other than a web page".into());
    }
    let schema = url.is_none().then(|| params["requestedSchema"].clone());
    let question = Elicitation {
        server: settings.name.to_string(),
        tool: (calls == [call.seq]).then(|| call.tool.to_string()),
        message: text("message").unwrap_or_default(),
        schema: schema.clone(),
        url,
    };
    let answered = elicitations.ask(calls, question, |answer, record| {
        let result = match (answer, &schema) {
            (ElicitationAnswer::Accept(fields), Some(schema)) => {
                json!({"action": "accept", "content": with_defaults(fields, schema)})
            }
            (ElicitationAnswer::Accept(_), None) => json!({"action": "accept"}),
            (ElicitationAnswer::Decline, _) => json!({"action": "decline"}),
            (ElicitationAnswer::Cancel, _) => cancelled(),
        };
        record.action = result["action"].as_str().unwrap_or_default().into();
        record.content = result.get("content").cloned();
        record.content.iter_mut().for_each(|content| settings.secrets.redactor().value(content));
        result
    });
    Ok(answered.await)
}

fn with_defaults(fields: Value, schema: &Value) -> Value {
    let mut fields = match fields {
        Value::Object(fields) => fields,
        Value::Null => Default::default(),
        other => return other,
    };
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = property.get("default").filter(|default| !default.is_null()) {
            fields.entry(name).or_insert_with(|| default.clone());
        }
    }
    fields.into()
}
