//! The scenarios of a HUD 0.5 environment: a prompt sets one up, a hidden tool takes the answer, and
//! a resource grades it.

use std::any::Any;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::join_all;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, GetPromptRequest,
    GetPromptRequestParams, JsonObject, ListPromptsRequest, PaginatedRequestParams,
    ReadResourceRequest, ReadResourceRequestParams,
};
use serde_json::Value;

use super::connection::Connection;
use super::inbox::{RawReply, read_error};
use super::server::Server;
use super::{MAX_REPLY_BYTES, reply};
use crate::base::json;
use crate::base::remedy::Term;
use crate::base::sync::lock;
use crate::base::text::clip;
use crate::tools::{Call, Response, Tool, ToolError, Tools};
use crate::{Effect, Error, Policy, Result};

const SUBMIT: &str = "_hud_submit";
const MAX_PAGES: usize = 100;

/// An MCP server that is taken for a HUD environment. It keeps one episode at a time.
pub(crate) struct HudServer {
    server: Arc<Server>,
    /// The run whose episode is open, and the connection on which that was set up.
    episode: Mutex<Option<(Arc<str>, Arc<Connection>)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HudStep {
    SetUp,
    Submit,
    Grade,
}

impl HudServer {
    pub fn named(tools: &Tools, name: &str) -> Result<Arc<Self>> {
        match Self::all(tools).find(|(known, _)| *known == name) {
            Some((_, server)) => Ok(Arc::new(server)),
            None => {
                let names: Vec<_> = Self::all(tools).map(|(name, _)| name).collect();
                let help = match names.join(", ") {
                    none if none.is_empty() => {
                        format!("name one in the file given to {}", Term::Mcp)
                    }
                    names => format!("there are {}", clip(&names, 400)),
                };
                let message = format!("no MCP server is named `{}`", clip(name, 80));
                Err(Error::invalid(message).with_help(help))
            }
        }
    }

    fn all(tools: &Tools) -> impl Iterator<Item = (&str, Self)> {
        tools.sources().filter_map(|(name, source)| {
            let server = (source as &dyn Any).downcast_ref::<Server>()?.this.upgrade()?;
            Some((name, Self { server, episode: Mutex::default() }))
        })
    }

    /// The patterns of the tools through which a solver could answer or grade by itself.
    pub fn reserved_tools(&self) -> Vec<String> {
        let name = &self.server.settings.name;
        vec![format!("{name}.{SUBMIT}"), format!("{name}.resources.*")]
    }

    /// A solver's policy, without the reserved tools of any server that has the scenario `ENV:NAME`.
    /// The servers are asked, since one environment can have many names, addresses and processes.
    pub async fn keep_from_grader(solver: Policy, tools: &Tools, scenario: &str) -> Policy {
        let reached = Self::all(tools).filter(|(name, _)| solver.reaches(&format!("{name}.")));
        let reserved = join_all(reached.map(|(_, server)| async move {
            // One that cannot say may still be it.
            let is_it = server.has_scenario(scenario).await.unwrap_or(true);
            if is_it { server.reserved_tools() } else { Vec::new() }
        }));
        let reserved = reserved.await.concat();
        reserved.into_iter().fold(solver, Policy::deny)
    }

    async fn has_scenario(&self, scenario: &str) -> Result<bool, ToolError> {
        let offers_prompts = self.server.connection().await?.offers_prompts();
        Ok(offers_prompts && self.prompts().await?.iter().any(|it| it["name"] == scenario))
    }

    /// The server's own files, which may hold the grader's code.
    pub fn programs(&self) -> Vec<std::path::PathBuf> {
        crate::tools::Source::programs(&*self.server)
    }

    /// All its prompts, as the protocol has them.
    pub async fn prompts(&self) -> Result<Vec<Value>, ToolError> {
        let (connection, settings) = (self.server.connection().await?, &self.server.settings);
        let listing = tokio::time::timeout(settings.startup_timeout, self.list(&connection)).await;
        listing.unwrap_or_else(|_| Err(self.fault("did not answer `prompts/list` in time")))
    }

    async fn list(&self, connection: &Connection) -> Result<Vec<Value>, ToolError> {
        let (mut prompts, mut cursor, mut cursors) = (Vec::new(), None, HashSet::new());
        let mut size = 0;
        while cursors.len() < MAX_PAGES && size <= MAX_REPLY_BYTES as u64 {
            let page = PaginatedRequestParams::default().with_cursor(cursor);
            let request = ListPromptsRequest::with_param(page).into();
            let page = self.request(connection, request, Effect::Read).await?;
            size += json::parsed_size(page.as_bytes());
            let mut page: Value = json::parse_bounded(&page, 0)
                .map_err(|fault| self.fault(&format!("gave a list of prompts that {fault}")))?;
            let next = page["nextCursor"].as_str().map(String::from);
            self.server.settings.secrets.redactor().value(&mut page);
            let Some(Value::Array(listed)) = page.get_mut("prompts").map(Value::take) else {
                return Err(self.fault("answered `prompts/list` without a list of prompts"));
            };
            prompts.extend(listed);
            cursor = next.filter(|next| cursors.insert(next.clone()));
            if cursor.is_none() {
                return Ok(prompts);
            }
        }
        Err(self.fault("lists prompts without end"))
    }

    /// A tool that takes one step of the scenario `ENV:NAME`. Each changes the environment.
    pub fn step_tool(self: &Arc<Self>, name: &str, step: HudStep, scenario: &str) -> Tool {
        let (this, scenario) = (Arc::clone(self), Arc::<str>::from(scenario));
        Tool::from_handler(name, move |call| {
            let (this, scenario) = (Arc::clone(&this), Arc::clone(&scenario));
            async move { this.answer(step, &scenario, &call).await }.boxed()
        })
    }

    async fn answer(&self, step: HudStep, scenario: &str, call: &Call) -> Response {
        let settings = &self.server.settings;
        let result = async {
            let connection = self.connection_for(step, call).await?;
            self.request(&connection, request_for(step, scenario, &call.args), call.effect).await
        };
        match result.await {
            Ok(result) if step == HudStep::Submit => reply::of_result(settings, call, result),
            // As a tool's result, so that it is checked and redacted as one.
            Ok(result) => {
                reply::of_result(settings, call, format!(r#"{{"structuredContent":{result}}}"#))
            }
            Err(error) => Err(error).into(),
        }
    }

    /// A server that has been started again would grade an episode that it never set up.
    async fn connection_for(
        &self,
        step: HudStep,
        call: &Call,
    ) -> Result<Arc<Connection>, ToolError> {
        if step == HudStep::SetUp {
            *lock(&self.episode) = None;
            let connection = self.server.connection().await?;
            *lock(&self.episode) = Some((Arc::clone(&call.run_id), Arc::clone(&connection)));
            return Ok(connection);
        }
        match &*lock(&self.episode) {
            Some((run_id, connection)) if *run_id == call.run_id && connection.is_usable() => {
                Ok(Arc::clone(connection))
            }
            _ => Err(self.fault("has stopped since the set-up, so the episode is lost")),
        }
    }

    /// Sends a request once, and gives the JSON text of its result.
    async fn request(
        &self,
        connection: &Connection,
        request: ClientRequest,
        effect: Effect,
    ) -> Result<String, ToolError> {
        let mut unanswered = RetireOnDrop(Some(connection));
        let sent = connection.send(request, effect, drop).await;
        let cause = match sent.map_err(|failure| failure.to_error(&self.server.settings))? {
            RawReply::Result(result) => {
                unanswered.0 = None;
                return Ok(result);
            }
            RawReply::Error(error) => {
                unanswered.0 = None;
                format!("answered with an error: {}", read_error(&error).message)
            }
            RawReply::Unreadable(cause) => format!("broke the protocol: {cause}"),
            RawReply::NeverRead => "stopped reading its input".into(),
        };
        Err(ToolError { maybe_applied: effect == Effect::Write, ..self.fault(&cause) })
    }

    /// `cause` completes "the server …".
    fn fault(&self, cause: &str) -> ToolError {
        reply::unavailable(&self.server.settings, cause)
    }
}

/// A step that was given up may still finish, and must not do so in the next episode.
struct RetireOnDrop<'a>(Option<&'a Connection>);

impl Drop for RetireOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(connection) = self.0 {
            connection.retire();
        }
    }
}

/// A prompt's arguments and an answer can only be text, so other values go as their JSON.
fn request_for(step: HudStep, scenario: &str, args: &Value) -> ClientRequest {
    let args = args.as_object().into_iter().flatten();
    let mut args: JsonObject =
        args.map(|(name, value)| (name.clone(), json::text_of(value).into())).collect();
    match step {
        HudStep::SetUp => {
            GetPromptRequest::new(GetPromptRequestParams::new(scenario).with_arguments(args)).into()
        }
        HudStep::Submit => {
            args.insert("scenario".into(), scenario.rsplit(':').next().into());
            CallToolRequest::new(CallToolRequestParams::new(SUBMIT).with_arguments(args)).into()
        }
        HudStep::Grade => ReadResourceRequest::new(ReadResourceRequestParams::new(scenario)).into(),
    }
}
