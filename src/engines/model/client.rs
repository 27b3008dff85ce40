//! Asking a model's server: retries, bounds on its reply, and errors that hold no key.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Response, StatusCode, Url};
use serde_json::{Value, json};
use tracing::Span;

use super::reply::{Completion, Ending, Reply, Tokens};
use super::wire::{CompletionRequest, complaint, is_out_of_credit};
use super::{Api, ModelSettings, retry};
use crate::base::json;
use crate::base::text::clip;
use crate::base::units::{show_duration, show_size};
use crate::hooks::{self, Secrets, add_trace_context, cause_of, client_for, is_refusal, read_body};
use crate::{Error, Result, ToolError, ToolErrorKind};

const MAX_REPLY_BYTES: usize = 8 << 20;
const MAX_PARSED_BYTES: u64 = 2 * MAX_REPLY_BYTES as u64;
const ANTHROPIC_VERSION: &str = "2023-06-01";

/// OpenAI's newer models refuse `max_tokens` and name this, which other servers may ignore.
const NEWER_LENGTH_KEY: &str = "max_completion_tokens";

pub(super) struct Client {
    pub settings: ModelSettings,
    http: reqwest::Client,
    endpoint: Url,
    secrets: Secrets,
    wants_newer_length_key: AtomicBool,
}

/// The tokens of all the requests that one call makes.
#[derive(Default)]
struct Spent {
    counted: Tokens,
    /// A request that was sent and has no reply yet. It counts if none comes.
    unanswered: Tokens,
}

impl Client {
    pub fn new(settings: ModelSettings) -> Result<Self> {
        let wrong = |(key, cause)| Error::invalid(format!("`model.{key}`: {cause}"));
        let endpoint = settings.endpoint().map_err(wrong)?;
        let (mut headers, mut secrets) = (HeaderMap::new(), Secrets::default());
        secrets.add_url("url", endpoint.as_str());
        if let Some(key) = settings.key()? {
            secrets.add_setting("key", &key);
            let (name, value) = match settings.api {
                Api::OpenAi => ("authorization", format!("Bearer {key}")),
                Api::Anthropic => ("x-api-key", key),
            };
            let mut value = HeaderValue::try_from(value).expect("a key is printable ASCII");
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        if settings.api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        headers.extend(settings.extras.filled_headers(&mut secrets)?);
        let http = client_for(&endpoint).default_headers(headers).build().map_err(|error| {
            Error::host(format!("cannot set up the model's client: {}", cause_of(&error)))
        })?;
        Ok(Self { settings, http, endpoint, secrets, wants_newer_length_key: false.into() })
    }

    /// The tool's answer, with a warning if the key had to be taken out of it.
    pub async fn respond(&self, question: &CompletionRequest) -> hooks::Response {
        let (completion, mut redactor) = (self.complete(question).await, self.secrets.redactor());
        redactor
            .note_markers(completion.as_ref().map_or_else(|error| &error.message, |it| &it.text));
        let mut response = hooks::Response::from(completion.map(|it| json!(it)));
        let remedy = |name: &str| match name {
            "key" => "if the server needs no key, leave `key_env` out of [model]".into(),
            _ => "if that is no credential, write it out in `headers` under [model]".into(),
        };
        response.warnings = redactor.warnings(&"a reply of the model", remedy);
        response
    }

    /// An error's `data` has `metrics` too, if any tokens were spent.
    async fn complete(&self, question: &CompletionRequest) -> Result<Completion, ToolError> {
        let (limit, mut spent) = (self.settings.timeout, Spent::default());
        let span = Span::current();
        span.record("gen_ai.provider.name", self.settings.api.name());
        span.record("gen_ai.request.model", &self.settings.name);
        let answer = tokio::time::timeout(limit, self.persist(question, &mut spent)).await;
        let answer = answer.unwrap_or_else(|_| {
            let limit = show_duration(limit);
            let what = format!("did not answer within {limit}; raise `timeout` under [model]");
            Err(self.error(ToolErrorKind::Timeout, &what))
        });
        let mut metrics = spent.counted;
        metrics.add(spent.unanswered);
        // An unsigned number would be exported as text.
        let signed = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
        span.record("gen_ai.usage.input_tokens", signed(metrics.input_tokens));
        span.record("gen_ai.usage.output_tokens", signed(metrics.output_tokens));
        match answer {
            Ok(completion) => Ok(Completion { metrics, ..completion }),
            Err(mut error) => {
                if metrics.tokens > 0 {
                    error.data.get_or_insert_default()["metrics"] = json!(metrics);
                }
                Err(error)
            }
        }
    }

    /// Tries until the server answers, refuses for good, or the retries or the time run out.
    async fn persist(
        &self,
        question: &CompletionRequest,
        spent: &mut Spent,
    ) -> Result<Completion, ToolError> {
        let (started, mut retries, mut maybe_applied) = (Instant::now(), 0, false);
        loop {
            let mut error = match self.attempt(question, spent).await {
                Ok(completion) => return Ok(completion),
                Err(error) => error,
            };
            // An earlier try may have been worked on, and billed.
            maybe_applied |= error.maybe_applied;
            error.maybe_applied = maybe_applied;
            let may_pass =
                matches!(error.kind, ToolErrorKind::RateLimited | ToolErrorKind::Unavailable);
            let asked = error.retry_after_ms.map(std::time::Duration::from_millis);
            let wait = asked.unwrap_or_else(|| retry::backoff(retries));
            let left = self.settings.timeout.saturating_sub(started.elapsed());
            if !may_pass || retries >= self.settings.retries || wait > left.min(retry::LONGEST_WAIT)
            {
                return Err(error);
            }
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn attempt(
        &self,
        question: &CompletionRequest,
        spent: &mut Spent,
    ) -> Result<Completion, ToolError> {
        let is_newer = self.wants_newer_length_key.load(Ordering::Relaxed);
        let tried = self
            .post(question, if is_newer { NEWER_LENGTH_KEY } else { "max_tokens" }, spent)
            .await;
        let names_newer = |error: &ToolError| {
            error.message.contains(NEWER_LENGTH_KEY) && error.message.contains("max_tokens")
        };
        if is_newer || self.settings.api != Api::OpenAi || !tried.as_ref().is_err_and(names_newer) {
            return tried;
        }
        // Other servers name both keys when the number is too large, so only success is remembered.
        let completion = self.post(question, NEWER_LENGTH_KEY, spent).await?;
        self.wants_newer_length_key.store(true, Ordering::Relaxed);
        Ok(completion)
    }

    async fn post(
        &self,
        question: &CompletionRequest,
        length_key: &str,
        spent: &mut Spent,
    ) -> Result<Completion, ToolError> {
        let (request, asked) =
            (question.body(&self.settings, length_key), question.estimated_tokens());
        spent.counted.add(std::mem::replace(&mut spent.unanswered, Tokens::new(asked, 0)));
        let mut trace = HeaderMap::new();
        add_trace_context(&mut trace);
        let sent = self.http.post(self.endpoint.clone()).headers(trace).json(&request).send().await;
        if sent.as_ref().is_err_and(reqwest::Error::is_connect) {
            spent.unanswered = Tokens::default();
        }
        let response = sent.map_err(|error| self.unreachable(&error))?;
        let (status, wait) = (response.status(), hooks::retry_after(response.headers()));
        let body = self.read(response).await;
        let bytes = if status.is_success() { body? } else { body.unwrap_or_default() };
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        spent.unanswered = Tokens::default();
        if !status.is_success() {
            // A request that was turned away costs only what the server says that it did.
            spent.counted.add(Tokens::read(&body, Tokens::default()));
            let mut error = self.refusal(status, &bytes);
            if is_out_of_credit(&body) {
                error.kind = ToolErrorKind::Failed;
                error.message += "; the account has no credit left, so waiting will not help";
            } else if let Some(wait) = wait {
                error = error.retry_after(wait);
            }
            return Err(error);
        }
        if let Some(mut model) = body["model"].as_str().map(String::from) {
            self.secrets.redactor().text(&mut model);
            Span::current().record("gen_ai.response.model", &*clip(&model, 200));
        }
        let reply = Reply::read(self.settings.api, &body);
        let answered = reply.as_ref().map_or(0, Reply::estimated_tokens);
        spent.counted.add(Tokens::read(&body, Tokens::new(asked, answered)));
        let Some(Reply { mut text, ending, .. }) = reply else {
            let said = self.quote(&bytes);
            let what = format!("sent no completion{said}; check `api` and `url` under [model]");
            return Err(self.error(ToolErrorKind::Failed, &what));
        };
        let truncated = match ending {
            Ending::Whole => false,
            Ending::Truncated => true,
            Ending::Stopped { reason, explanation } => {
                return Err(self.stopped(reason, &explanation));
            }
        };
        self.secrets.redactor().text(&mut text);
        Ok(Completion { text, truncated, metrics: Tokens::default() })
    }

    /// The error for a reply that is no answer. Its text is dropped, lest it be taken for one.
    fn stopped(&self, mut reason: String, explanation: &str) -> ToolError {
        self.secrets.redactor().text(&mut reason);
        let reason = clip(&reason, 60);
        let did = match &*reason {
            "refusal" => "says that the model refused",
            "content_filter" => "filtered the reply",
            _ => "did not finish the reply",
        };
        let what = format!("{did} (`{reason}`){}", self.quote(explanation.as_bytes()));
        self.error(ToolErrorKind::Failed, &what).data(json!({ "reason": reason }))
    }

    async fn read(&self, response: Response) -> Result<Vec<u8>, ToolError> {
        let body = read_body(response, MAX_REPLY_BYTES).await;
        let fault = match body.map_err(|error| self.unreachable(&error))? {
            Some(body) => match json::check_parsed_size(&body, MAX_PARSED_BYTES) {
                Ok(()) => return Ok(body),
                Err(fault) => format!("sent a reply that {fault}"),
            },
            None => format!("sent more than {}", show_size(MAX_REPLY_BYTES as u64)),
        };
        Err(self.error(ToolErrorKind::Failed, &fault))
    }

    fn refusal(&self, status: StatusCode, body: &[u8]) -> ToolError {
        let code = status.as_u16();
        let kind = match code {
            429 => ToolErrorKind::RateLimited,
            408 | 500 | 502.. => ToolErrorKind::Unavailable,
            _ => ToolErrorKind::Failed,
        };
        let detail = match (code, self.settings.key_variable()) {
            (300..=399, _) => "; no redirect is followed, so set `url` to where it leads".into(),
            // Servers quote a wrong key's first and last characters, which no search would find.
            (401, Some(variable)) => format!("; it does not accept the key in {variable}"),
            (401, None) => "; it wants a key, so name a variable in `key_env` under [model]".into(),
            (404, _) => format!("{}; check `name` and `url` under [model]", self.quote(body)),
            _ => self.quote(body),
        };
        let mut error = self.error(kind, &format!("answered HTTP {code}{detail}"));
        error.maybe_applied = !is_refusal(code);
        error
    }

    fn unreachable(&self, error: &reqwest::Error) -> ToolError {
        let what = format!("cannot be reached: {}", cause_of(error));
        // Of these two, only `Unavailable` is tried again.
        let is_lasting = hooks::is_certificate_refusal(error);
        let kind = if is_lasting { ToolErrorKind::Failed } else { ToolErrorKind::Unavailable };
        let mut unreachable = self.error(kind, &what);
        unreachable.maybe_applied = !error.is_connect();
        unreachable
    }

    /// The server's own words, after a colon. Cutting them first could leave part of a key.
    fn quote(&self, body: &[u8]) -> String {
        let mut said = complaint(body);
        self.secrets.redactor().text(&mut said);
        if said.is_empty() { said } else { format!(": {}", clip(&said, 400)) }
    }

    fn error(&self, kind: ToolErrorKind, what: &str) -> ToolError {
        let server = self.endpoint.origin().ascii_serialization();
        let mut message = format!("the model's server at {server} {what}");
        self.secrets.redactor().text(&mut message);
        ToolError::new(kind, message).maybe_applied()
    }
}
