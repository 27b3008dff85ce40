//! Sending one entry's requests, and following the redirects that stay within it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

use super::base_url::BaseUrl;
use super::headers::EntryHeaders;
use super::reply;
use super::request::Request;
use crate::Effect;
use crate::base::sync::lock;
use crate::tools::secrets::Secrets;
use crate::tools::{Call, Response, Tool, ToolError, ToolErrorKind, http};

const MAX_REDIRECTS: usize = 5;

/// What an entry says.
pub(in crate::tools) struct RestEndpoint {
    pub(super) base: BaseUrl,
    pub(super) headers: EntryHeaders,
    pub openapi: Option<PathBuf>,
    /// The header in which each write carries a key.
    pub idempotency_header: Option<HeaderName>,
    /// Whether an operation's path parameter may hold a `/`.
    pub allow_slashes: bool,
}

impl RestEndpoint {
    /// No error quotes a value, since any may be a credential.
    pub fn new(url: &str, headers: &[(String, String)]) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("`url` must be an address that starts with http:// or https://")?;
        Ok(Self {
            headers: EntryHeaders::new(&url, headers)?,
            base: BaseUrl::new(url),
            openapi: None,
            idempotency_header: None,
            allow_slashes: false,
        })
    }

    pub fn reserves_header(&self, name: &str) -> bool {
        self.headers.reserves(name)
    }
}

pub(super) struct Client {
    name: String,
    pub endpoint: RestEndpoint,
    pub secrets: Arc<Secrets>,
    /// Built for the first call, since loading the system's certificates is slow.
    http: Mutex<Option<reqwest::Client>>,
}

impl Client {
    pub fn new(name: &str, endpoint: RestEndpoint, secrets: Arc<Secrets>) -> Self {
        Self { name: name.into(), endpoint, secrets, http: Mutex::default() }
    }

    /// A tool that sends what `request` makes of its arguments.
    pub fn tool(
        self: &Arc<Self>,
        name: &str,
        method: Method,
        request: impl Fn(&Value) -> Result<Request, String> + Send + Sync + 'static,
    ) -> Tool {
        let effect = if method.is_safe() { Effect::Read } else { Effect::Write };
        let client = Arc::clone(self);
        let handler = move |call: Call| {
            let prepared = request(&call.args).and_then(|it| client.prepare(&method, it, &call));
            let client = Arc::clone(&client);
            let response = async move {
                match prepared {
                    Ok(request) => client.respond(request, &call).await,
                    Err(fault) => Err(ToolError::wrong_arguments(&call.tool, fault)).into(),
                }
            };
            response.boxed()
        };
        Tool::from_handler(&self.full_name(name), handler).effect(effect)
    }

    pub fn full_name(&self, tool: &str) -> String {
        format!("{}.{tool}", self.name)
    }

    /// The header in which a request with this method carries an idempotency key, if it does.
    pub fn key_header(&self, method: &Method) -> Option<&HeaderName> {
        self.endpoint.idempotency_header.as_ref().filter(|_| !method.is_safe())
    }

    /// Drops the connections that are kept open.
    pub fn disconnect(&self) {
        lock(&self.http).take();
    }

    /// `cause` completes "the REST API …".
    pub fn error(&self, kind: ToolErrorKind, cause: &str) -> ToolError {
        let mut message = format!("the REST API `{}` {cause}", self.name);
        self.secrets.redactor().text(&mut message);
        ToolError::new(kind, message)
    }

    fn prepare(
        &self,
        method: &Method,
        mut asked: Request,
        call: &Call,
    ) -> Result<reqwest::Request, String> {
        if let Some(header) = self.key_header(method) {
            let is_given = |(name, _): &(String, _)| name.eq_ignore_ascii_case(header.as_str());
            match (asked.headers.iter().any(is_given), asked.idempotency_key) {
                (true, Some(_)) => return Err("the idempotency key is given twice".into()),
                (true, None) => {}
                (false, key) => {
                    asked.headers.push((header.to_string(), key.unwrap_or_else(|| call.id())))
                }
            }
        }
        let url = self.endpoint.base.resolve(&asked.path, &asked.query)?;
        let mut request = reqwest::Request::new(method.clone(), url);
        let headers = request.headers_mut();
        *headers = self.endpoint.headers.with(&asked.headers)?;
        http::add_trace_context(headers);
        match asked.body {
            Some(body) => {
                let media_type = HeaderValue::try_from(body.media_type);
                let media_type = media_type.map_err(|_| "the body's type is no header's value")?;
                headers.entry(CONTENT_TYPE).or_insert(media_type);
                *request.body_mut() = Some(body.text.into());
            }
            // Without it, some servers answer 411.
            None if matches!(*method, Method::POST | Method::PUT | Method::PATCH) => {
                headers.insert(reqwest::header::CONTENT_LENGTH, 0.into());
            }
            None => {}
        }
        Ok(request)
    }

    async fn respond(&self, request: reqwest::Request, call: &Call) -> Response {
        let method = request.method().clone();
        match self.send(request).await {
            Ok(response) => reply::read(self, call, &method, response).await,
            Err(mut error) => {
                error.maybe_applied &= call.effect == Effect::Write;
                Err(error).into()
            }
        }
    }

    /// Gives the first response that is no redirect to follow.
    async fn send(&self, mut request: reqwest::Request) -> Result<reqwest::Response, ToolError> {
        let (http, mut redirects) = (self.http()?, 0);
        loop {
            let mut next = request.try_clone().expect("a body is text, and never a stream");
            let response = http.execute(request).await.map_err(|error| self.failure(&error))?;
            let target = self.redirect(&next, response.status(), response.headers());
            let Some(target) = target.filter(|_| redirects < MAX_REDIRECTS) else {
                return Ok(response);
            };
            *next.url_mut() = target;
            (request, redirects) = (next, redirects + 1);
        }
    }

    /// Only 307 and 308 say that a write was not carried out, and is to be sent again.
    fn redirect(
        &self,
        request: &reqwest::Request,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Option<Url> {
        let is_followed = match status.as_u16() {
            301..=303 => request.method().is_safe(),
            code => matches!(code, 307 | 308),
        };
        let location = headers.get(LOCATION).filter(|_| is_followed)?;
        self.endpoint.base.follow(request.url(), str::from_utf8(location.as_bytes()).ok()?)
    }

    fn http(&self) -> Result<reqwest::Client, ToolError> {
        let mut kept = lock(&self.http);
        if let Some(http) = &*kept {
            return Ok(http.clone());
        }
        let http = http::client_for(self.endpoint.base.url()).build().map_err(|error| {
            let cause = format!("cannot be reached: {}", http::cause_of(&error));
            self.error(ToolErrorKind::Unavailable, &cause)
        })?;
        Ok(kept.insert(http).clone())
    }

    /// The error for a request that got no whole response.
    pub fn failure(&self, error: &reqwest::Error) -> ToolError {
        let cause = http::cause_of(error);
        if error.is_builder() {
            self.error(ToolErrorKind::InvalidArgs, &format!("cannot be sent this: {cause}"))
        } else if http::is_certificate_refusal(error) {
            self.error(ToolErrorKind::Failed, &format!("cannot be trusted: {cause}"))
        } else if error.is_connect() {
            self.error(ToolErrorKind::Unavailable, &format!("cannot be reached: {cause}"))
        } else {
            self.error(ToolErrorKind::Unavailable, &format!("broke off: {cause}")).maybe_applied()
        }
    }
}
