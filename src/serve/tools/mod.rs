//! The tools that the server offers, each with its schemas, its annotations and its code.

mod chaos;
pub(super) mod direct;
mod discover;
mod files;
mod health;
mod history;
mod lean;
mod missions;
mod replies;
mod script;
mod shapes;
mod skills;

use futures_util::future::BoxFuture;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, InputRequiredResult};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub(super) use self::discover::{catalogue, ranked, summary};
use super::inputs::json_in_a_string;
use super::request::Request;
use super::{Options, scenarios, to_json, wire};
use crate::front::lean::{Shown, read_as_meant};
use crate::schema::Schema;
use crate::{Diagnostic, Error, Mode, Result};

/// Tools that are listed only if the operator asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Toolset {
    Workspace,
    Chaos,
    Missions,
    Health,
}

impl Toolset {
    pub const ALL: [(&str, Self); 4] = [
        ("workspace", Self::Workspace),
        ("chaos", Self::Chaos),
        ("missions", Self::Missions),
        ("health", Self::Health),
    ];

    fn tools(self) -> Vec<ServedTool> {
        match self {
            Self::Workspace => files::tools(),
            Self::Chaos => chaos::tools(),
            Self::Missions => missions::tools(),
            Self::Health => vec![health::tool()],
        }
    }
}

/// What a tool gives back.
pub(super) enum Reply<T = Value> {
    Done {
        value: T,
        failed: bool,
    },
    /// Text and media, with no structured copy.
    Lean(Shown),
    /// The client must ask its user, and call again.
    Ask(InputRequiredResult),
}

impl<T: Serialize> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self::Done { value, failed: false }
    }

    fn into_json(self) -> Reply {
        match self {
            Self::Done { value, failed } => Reply::Done { value: to_json(&value), failed },
            Self::Lean(shown) => Reply::Lean(shown),
            Self::Ask(questions) => Reply::Ask(questions),
        }
    }
}

impl Reply {
    /// Results are stored and cut to size as JSON. This gives one the type that its tool promises.
    fn typed<T: DeserializeOwned>(self) -> Result<Reply<T>> {
        match self {
            Self::Done { value, failed } => match serde_json::from_value(value) {
                Ok(value) => Ok(Reply::Done { value, failed }),
                Err(cause) => Err(Error::host(format!("the stored result is damaged: {cause}"))),
            },
            Self::Lean(shown) => Ok(Reply::Lean(shown)),
            Self::Ask(questions) => Ok(Reply::Ask(questions)),
        }
    }

    fn warn(&mut self, warning: &Diagnostic) {
        let add = |value: &mut Value| {
            let mut warnings = value["warnings"].as_array().cloned().unwrap_or_default();
            warnings.push(to_json(warning));
            value["warnings"] = warnings.into();
        };
        match self {
            Self::Done { value, .. } => add(value),
            Self::Lean(shown) => {
                if let Ok(mut value @ Value::Object(_)) = shown.text.parse() {
                    add(&mut value);
                    shown.text = value.to_string();
                }
            }
            Self::Ask(_) => {}
        }
    }

    /// A refusal is only text, since it does not have the shape of the tool's results. The host's
    /// paths stay out of it.
    pub fn into_response(reply: Result<Self>) -> CallToolResponse {
        match reply {
            Ok(Self::Done { value, failed: false }) => CallToolResult::structured(value).into(),
            Ok(Self::Done { value, failed: true }) => {
                CallToolResult::structured_error(value).into()
            }
            Ok(Self::Lean(Shown { text, media, is_error })) => {
                let mut content = vec![ContentBlock::text(text)];
                content.extend(media.into_iter().map(|it| wire::<ContentBlock>(it.into_block())));
                let result = if is_error { CallToolResult::error } else { CallToolResult::success };
                result(content).into()
            }
            Ok(Self::Ask(questions)) => questions.into(),
            Err(error) => {
                let mut details = to_json(error.diagnostic());
                details["kind"] = to_json(&error.kind());
                let text = json!({ "error": details }).to_string();
                CallToolResult::error(vec![ContentBlock::text(text)]).into()
            }
        }
    }
}

/// What a tool can do to the world, from which its annotations follow.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// It only reads what the server knows.
    Looks,
    /// It runs a client's code, which can do whatever the policy lets it.
    Runs,
    /// It changes only what the server keeps for the caller.
    Notes,
}

type Function = dyn Fn(Request, Value) -> BoxFuture<'static, Result<Reply>> + Send + Sync;

pub(super) struct ServedTool {
    name: &'static str,
    description: String,
    reach: Reach,
    input: Schema,
    /// What is listed in place of `input`.
    listed_input: Option<Value>,
    output: Option<Value>,
    function: Box<Function>,
}

impl ServedTool {
    /// A tool whose input schema is that of `A`, with the doc comments of its fields, and whose
    /// output schema is that of `R`.
    pub fn new<A, R, F>(
        name: &'static str,
        description: impl Into<String>,
        reach: Reach,
        function: fn(Request, A) -> F,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema,
        F: Future<Output = Result<Reply<R>>> + Send + 'static,
    {
        let function: Box<Function> = Box::new(move |request, args| {
            let called = serde_json::from_value(args).map(|args| function(request, args));
            Box::pin(async move {
                let reply = called.map_err(|cause| wrong_arguments(name, cause))?.await?;
                Ok(reply.into_json())
            })
        });
        let (input, output) = (Schema::new(shapes::of_arguments::<A>()), shapes::of_reply::<R>());
        let (description, output) = (description.into(), Some(output));
        Self { name, description, reach, input, listed_input: None, output, function }
    }

    pub fn call(
        &self,
        request: Request,
        mut args: Map<String, Value>,
    ) -> BoxFuture<'_, Result<Reply>> {
        read_as_meant(&mut args, self.input.source());
        let warning = args.get("input").and_then(json_in_a_string);
        let args = Value::Object(args);
        Box::pin(async move {
            let valid = self.input.validate_arguments(&args);
            valid.map_err(|mistake| wrong_arguments(self.name, mistake))?;
            let mut reply = (self.function)(request, args).await?;
            if let Some(warning) = warning {
                reply.warn(&warning);
            }
            Ok(reply)
        })
    }

    fn listed(&self, options: &Options) -> rmcp::model::Tool {
        let Options { policy, tools, .. } = options;
        let has_tools = policy.allowed_patterns().next().is_some() && !tools.is_empty();
        let has_writes = has_tools || policy.grants().iter().any(|grant| grant.writable);
        let (read_only, destructive, open_world) = match self.reach {
            Reach::Looks => (true, false, false),
            Reach::Notes => (false, false, false),
            Reach::Runs => (false, has_writes && policy.mode != Mode::Plan, has_tools),
        };
        wire(json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": self.listed_input.as_ref().unwrap_or(self.input.source()),
            "outputSchema": self.output,
            "annotations": {
                "readOnlyHint": read_only,
                "destructiveHint": destructive,
                "idempotentHint": read_only,
                "openWorldHint": open_world,
            },
        }))
    }
}

fn wrong_arguments(tool: &str, mistake: impl std::fmt::Display) -> Error {
    Error::invalid(format!("wrong arguments for `{tool}`: {mistake}"))
}

pub(super) struct Registry {
    entries: Vec<ServedTool>,
    listing: Vec<rmcp::model::Tool>,
}

impl Registry {
    pub fn new(options: &Options) -> Self {
        let mut entries = discover::tools();
        entries.extend([script::tool(), history::tool()]);
        for (_, toolset) in Toolset::ALL {
            if options.toolsets.contains(&toolset) {
                entries.extend(toolset.tools());
            }
        }
        entries.extend(options.scenarios.as_ref().and_then(scenarios::submit_tool));
        entries.extend((!options.skills.is_empty()).then(|| skills::tool(&options.skills)));
        if let Some(views) = options.lean {
            lean::shorten(&mut entries, views, options);
        }
        let listing = entries.iter().map(|entry| entry.listed(options)).collect();
        Self { entries, listing }
    }

    pub fn get(&self, name: &str) -> Option<&ServedTool> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub fn listing(&self) -> Vec<rmcp::model::Tool> {
        self.listing.clone()
    }
}
