//! One request on behalf of a guest's call, through however many rounds its server needs.
//!
//! A request is sent again only if the server has turned it away unread, or asks for that itself.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, GetExtensions, JsonObject,
    RequestMetaObject,
};
use serde::Deserialize;
use serde_json::Value;

use super::config::ServerSettings;
use super::connection::{Connection, STUCK};
use super::failure::SendFailure;
use super::inbox::{self, RawReply};
use super::questions::{self, Listening, Routed};
use super::reply;
use super::server::Server;
use crate::base::json;
use crate::base::remedy::Term;
use crate::base::text::clip;
use crate::tools::{Call, Response, ToolError, ToolErrorKind};
use crate::{Diagnostic, Effect};

/// The key of `RUN:SEQ` in each call's `_meta`.
const CALL_ID_KEY: &str = "strategy/call";
/// The pause before a retry that brings no answers, which doubles up to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Calls the server's tool of this name.
pub(super) async fn call_tool(server: Weak<Server>, tool: Arc<str>, mut call: Call) -> Response {
    let args = match call.args.take() {
        Value::Object(args) => args,
        Value::Null => JsonObject::new(),
        _ => {
            let message = format!("the arguments of `{}` must be an object", call.tool);
            return Err(ToolError::new(ToolErrorKind::InvalidArgs, message)).into();
        }
    };
    let request = CallToolRequestParams::new(tool.to_string()).with_arguments(args);
    let mut exchange = match Exchange::new(&server, &call) {
        Ok(exchange) => exchange,
        Err(error) => return Err(error).into(),
    };
    let result = exchange.request(CallToolRequest::new(request).into()).await;
    exchange.respond(result)
}

/// What passes between one call and its server.
pub(super) struct Exchange<'a> {
    server: Arc<Server>,
    call: &'a Call,
    questions: usize,
    /// Whether the server has said that it does not know the method of a request.
    pub(super) lacks_method: bool,
    warnings: Vec<Diagnostic>,
}

/// A result that is not yet the last, from protocol 2026-07-28 on.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InputRequired {
    input_requests: Option<BTreeMap<String, Value>>,
    request_state: Option<String>,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(server: &Weak<Server>, call: &'a Call) -> Result<Self, ToolError> {
        let dropped = || ToolError::new(ToolErrorKind::Unavailable, "the tools have been dropped");
        let server = server.upgrade().ok_or_else(dropped)?;
        Ok(Self { server, call, questions: 0, lacks_method: false, warnings: Vec::new() })
    }

    fn settings(&self) -> &ServerSettings {
        &self.server.settings
    }

    /// The response to the call, given the JSON text of its result.
    pub(super) fn respond(mut self, result: Result<String, Response>) -> Response {
        let mut response = match result {
            Ok(result) => reply::of_result(self.settings(), self.call, result),
            Err(failure) => failure,
        };
        response.warnings.append(&mut self.warnings);
        response
    }

    /// The JSON text of a request's result, or else the response to the call.
    pub(super) async fn request(&mut self, mut request: ClientRequest) -> Result<String, Response> {
        request.extensions_mut().insert(meta_of(self.call));
        let (mut has_begun, mut has_reconnected, mut pause) = (false, false, FIRST_PAUSE);
        loop {
            // Asked anew, since the server may have been restarted while the call awaited approval.
            let connection = self.server.connection().await;
            let connection = connection.map_err(|error| self.failure(error, has_begun))?;
            let may_repeat = self.settings().is_remote() || connection.is_modern();
            let copy = may_repeat.then(|| request.clone());
            request = match (self.round(&connection, request).await, copy) {
                (Ok(RawReply::Result(result)), Some(copy)) if needs_input(&result) => {
                    has_begun = true;
                    let next = self.next_round(copy, &result, &mut pause).boxed().await;
                    next.map_err(|error| reply::of_error(self.settings(), self.call, error))?
                }
                (Ok(reply), _) => return self.settle(&connection, reply, has_begun),
                (Err(failure), Some(copy)) if failure.is_session_gone && !has_reconnected => {
                    has_reconnected = true;
                    copy
                }
                (Err(failure), _) => {
                    return Err(self.failure(failure.to_error(self.settings()), has_begun));
                }
            };
        }
    }

    /// Sends a request, and until its reply comes answers the questions that the server sends.
    async fn round(
        &mut self,
        connection: &Connection,
        request: ClientRequest,
    ) -> Result<RawReply, SendFailure> {
        let effect = self.call.effect;
        let Some(router) = connection.question_router() else {
            return connection.send(request, effect, drop).await;
        };
        let mut listening = router.listen(self.call);
        let sent = Box::pin(connection.send(request, effect, listening.on_sent()));
        let reply = tokio::select! {
            reply = sent => reply,
            never = Box::pin(self.answer_all(&mut listening)) => match never {},
        };
        listening.is_answered = true;
        while let Ok(unheard) = listening.questions.try_recv() {
            if matches!(unheard, Routed::Ambiguous) {
                self.warn_of_ambiguity();
            }
        }
        reply
    }

    async fn answer_all(&mut self, listening: &mut Listening<'_>) -> Infallible {
        while let Some(routed) = listening.questions.recv().await {
            let Routed::Question { params, calls, mut answer } = routed else {
                self.warn_of_ambiguity();
                continue;
            };
            let settings = &self.server.settings;
            let asked = questions::ask(settings, self.call, calls, params, &mut self.questions);
            let result = tokio::select! {
                result = asked => result,
                // The server has withdrawn its question.
                () = answer.closed() => continue,
            };
            match result {
                Ok(result) => drop(answer.send(result)),
                Err(cause) => self.warn(&format!("{cause}, so it was cancelled"), self.remedy()),
            }
        }
        std::future::pending().await
    }

    /// The request again, with what the server's `result` asks for.
    async fn next_round(
        &mut self,
        mut request: ClientRequest,
        result: &str,
        pause: &mut Duration,
    ) -> Result<ClientRequest, ToolError> {
        let (settings, remedy) = (&self.server.settings, self.remedy());
        let fail = |cause: &str| {
            let remedy = remedy.as_ref().map(|remedy| format!("; {remedy}")).unwrap_or_default();
            ToolError::failed(format!("the MCP server `{}` {cause}{remedy}", settings.name))
        };
        let wanted = json::parse_bounded::<InputRequired>(result, 0).ok();
        let wanted = wanted.filter(|it| it.input_requests.is_some() || it.request_state.is_some());
        let wanted = wanted.ok_or_else(|| fail("asks for further input, and does not say what"))?;
        let mut answers = BTreeMap::new();
        for (key, mut input) in wanted.input_requests.unwrap_or_default() {
            if input["method"] != "elicitation/create" {
                let method = clip(input["method"].as_str().unwrap_or_default(), 80);
                return Err(ToolError::failed(format!(
                    "the tool asks for `{method}`, which is not offered to servers"
                )));
            }
            let (calls, params) = (vec![self.call.seq], input["params"].take());
            let asked = questions::ask(settings, self.call, calls, params, &mut self.questions);
            answers.insert(key, asked.await.map_err(|cause| fail(&cause))?);
        }
        if answers.is_empty() {
            tokio::time::sleep(*pause).await;
            *pause = LONGEST_PAUSE.min(*pause * 2);
        }
        let given = (Some(answers).filter(|answers| !answers.is_empty()), wanted.request_state);
        match &mut request {
            ClientRequest::CallToolRequest(it) => {
                (it.params.input_responses, it.params.request_state) = given;
            }
            ClientRequest::ReadResourceRequest(it) => {
                (it.params.input_responses, it.params.request_state) = given;
            }
            _ => return Err(ToolError::failed("the server asks for further input to a listing")),
        }
        Ok(request)
    }

    #[expect(clippy::result_large_err, reason = "it is what the call goes on to return")]
    fn settle(
        &mut self,
        connection: &Connection,
        reply: RawReply,
        has_begun: bool,
    ) -> Result<String, Response> {
        let (settings, call) = (&*self.server.settings, self.call);
        Err(match reply {
            RawReply::Result(result) => return Ok(result),
            RawReply::Error(error) => {
                let error = inbox::read_error(&error);
                self.lacks_method = error.code == ErrorCode::METHOD_NOT_FOUND;
                // A server that has forgotten the session may say so in any words, so start a new one.
                if settings.is_remote() && reply::is_protocol_error(&error) {
                    connection.retire();
                }
                reply::of_rejection(settings, call, error)
            }
            RawReply::Unreadable(cause) => {
                reply::of_error(settings, call, ToolError::failed(cause).maybe_applied())
            }
            RawReply::NeverRead => self.failure(reply::unavailable(settings, STUCK), has_begun),
        })
    }

    /// Whatever became of this round, a write may have acted in an earlier one.
    fn failure(&self, mut error: ToolError, has_begun: bool) -> Response {
        error.maybe_applied |= has_begun && self.call.effect == Effect::Write;
        Err(error).into()
    }

    /// What to do if a question failed because there is nobody to ask.
    fn remedy(&self) -> Option<String> {
        self.call.elicitations.is_none().then(|| Term::OnElicitation.to_string())
    }

    fn warn_of_ambiguity(&mut self) {
        let cause = "asked the user a question that may have been for another run, so it was \
                     cancelled";
        let help = "run one at a time, or reach the server over Streamable HTTP, which shows whose \
                    call a question is about";
        self.warn(cause, Some(help.into()));
    }

    /// `cause` completes "the server …".
    fn warn(&mut self, cause: &str, help: Option<String>) {
        let message = format!("the MCP server `{}` {cause}", self.settings().name);
        if self.warnings.iter().all(|earlier| earlier.message != message) {
            self.warnings.push(Diagnostic { help, ..Diagnostic::new(message) });
        }
    }
}

fn meta_of(call: &Call) -> RequestMetaObject {
    let mut meta = RequestMetaObject::new();
    meta.insert(CALL_ID_KEY.into(), call.id().into());
    for (name, value) in crate::base::trace_context::current() {
        meta.insert(name, value.into());
    }
    meta
}

fn needs_input(result: &str) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Typed<'a> {
        result_type: &'a str,
    }
    const INPUT_REQUIRED: &str = "input_required";
    // The search spares nearly every result a second pass of the parser.
    result.contains(INPUT_REQUIRED)
        && serde_json::from_str::<Typed<'_>>(result)
            .is_ok_and(|it| it.result_type == INPUT_REQUIRED)
}
