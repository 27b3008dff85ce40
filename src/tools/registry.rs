//! The tools that a host offers, wherever each comes from.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use serde::Serialize;
use serde_json::Value;

use super::builtins::{self, is_built_in};
use super::permit::Permit;
use super::recorded::Recorded;
use super::{Call, Tool, ToolError, ToolErrorKind};
use crate::policy::Access;
use crate::text::nearest;
use crate::{Effect, Error, Policy, Result};

/// Tools by their full names.
pub(crate) type ToolMap = BTreeMap<Arc<str>, Tool>;

/// A server whose tools are named `SERVER.TOOL`, and are known only once it is asked.
pub(crate) trait Source: Send + Sync {
    /// Its tools. The gate asks before every call, so a source that is up answers from memory.
    fn tools(&self) -> BoxFuture<'_, Result<Arc<ToolMap>, ToolError>>;

    /// Its tools, if it can tell them without starting or waiting.
    fn known_tools(&self) -> Option<Arc<ToolMap>>;

    /// The files that starting it would execute, as far as they can be told.
    fn programs(&self) -> Vec<PathBuf>;

    /// Ends whatever it started. Using it again starts it again.
    fn close(&self) -> BoxFuture<'_, ()>;
}

/// The tools that exist. A [`Policy`] says which of them a run may call.
///
/// Cheap to clone; clones share their connections.
#[derive(Clone, Default)]
pub struct Tools(Arc<Registry>);

#[derive(Clone, Default)]
struct Registry {
    own: ToolMap,
    sources: BTreeMap<String, Arc<dyn Source>>,
    fallback: Option<Tool>,
    /// The files that these were configured from, which no grant may reach.
    files: Vec<PathBuf>,
    recorded: Option<Recorded>,
}

/// What a policy lets a strategy call.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Catalogue {
    /// The tools, by name. A tool that the policy refuses is left out.
    pub tools: Vec<ToolInfo>,
    /// The servers and tools that cannot be used, each with the cause.
    pub unavailable: BTreeMap<String, String>,
}

/// A tool as a strategy's author needs to know it. Its texts come from the tool: do not trust them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The name to call.
    pub name: String,
    /// What it says that it does.
    pub description: String,
    /// Its effect under the policy.
    pub effect: Effect,
    /// Whether each call needs approval.
    pub needs_approval: bool,
    /// The JSON Schema of its arguments.
    pub input_schema: Option<Value>,
    /// The JSON Schema of its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
}

#[cfg(feature = "cli")]
impl ToolInfo {
    /// The names in its schema: those that are required, then the rest with a `?`.
    pub(crate) fn argument_names(&self) -> Vec<String> {
        let schema = self.input_schema.as_ref().unwrap_or(&Value::Null);
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let names = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
        let (needed, optional): (Vec<_>, Vec<_>) =
            names.cloned().partition(|name| required.iter().any(|required| required == name));
        needed.into_iter().chain(optional.into_iter().map(|name| name + "?")).collect()
    }
}

impl Tools {
    /// Only the built-ins: `echo`, `report.metric` and `report.event`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool, in place of any earlier one of that name. A built-in cannot be replaced.
    pub fn with(mut self, tool: Tool) -> Self {
        Arc::make_mut(&mut self.0).own.insert(Arc::clone(&tool.name), tool);
        self
    }

    /// Sends every allowed call that no other tool takes to `dispatcher`, for a host that has a
    /// registry of its own. Such calls count as writes unless a rule says otherwise.
    pub fn fallback<F>(mut self, dispatcher: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, ToolError>> + Send + 'static,
    {
        Arc::make_mut(&mut self.0).fallback = Some(Tool::with_call("*", dispatcher));
        self
    }

    /// Lists what `policy` allows. It starts the servers that the policy reaches, and calls no tool.
    pub async fn catalogue(&self, policy: &Policy) -> Catalogue {
        self.catalogue_within(policy, Duration::MAX).await
    }

    /// As `catalogue`, but a server that takes longer than `patience` is left to start alone.
    pub(crate) async fn catalogue_within(&self, policy: &Policy, patience: Duration) -> Catalogue {
        let mut catalogue = Catalogue::default();
        let mut all: ToolMap = self.local().map(|tool| (tool.name.clone(), tool.clone())).collect();
        let reached = self.sources().filter(|(name, _)| policy.reaches(&format!("{name}.")));
        let asked = reached.map(|(name, source)| async move {
            let starting =
                |_| Err(ToolError::new(ToolErrorKind::Unavailable, "it is still starting"));
            (name, tokio::time::timeout(patience, source.tools()).await.unwrap_or_else(starting))
        });
        for (server, listed) in join_all(asked).await {
            match listed {
                Ok(tools) => tools.iter().for_each(|(name, tool)| {
                    all.entry(name.clone()).or_insert_with(|| tool.clone());
                }),
                Err(error) => drop(catalogue.unavailable.insert(server.into(), error.message)),
            }
        }
        for tool in all.values() {
            let Some(info) = describe(tool, policy) else { continue };
            match tool.schema.as_ref().and_then(|schema| schema.fault()) {
                Some(fault) => {
                    catalogue
                        .unavailable
                        .insert(info.name, format!("its schema is invalid: {fault}"));
                }
                None => catalogue.tools.push(info),
            }
        }
        catalogue
    }

    /// Shuts down the servers that were started, and waits until they are gone.
    pub async fn close(&self) {
        join_all(self.0.sources.values().map(|source| source.close())).await;
    }

    /// These and `more`, which win where the names are the same.
    #[cfg(feature = "cli")]
    pub(crate) fn and(mut self, more: &Self) -> Self {
        let (ours, theirs) = (Arc::make_mut(&mut self.0), Registry::clone(&more.0));
        ours.own.extend(theirs.own);
        ours.sources.extend(theirs.sources);
        ours.files.extend(theirs.files);
        ours.fallback = theirs.fallback.or(ours.fallback.take());
        self
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn with_source(mut self, name: String, source: Arc<dyn Source>) -> Self {
        Arc::make_mut(&mut self.0).sources.insert(name, source);
        self
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn configured_from(mut self, file: PathBuf) -> Self {
        Arc::make_mut(&mut self.0).files.push(file);
        self
    }

    pub(crate) fn answered_from(mut self, recorded: Recorded) -> Self {
        Arc::make_mut(&mut self.0).recorded = Some(recorded);
        self
    }

    /// The record that these answer from, if they do.
    pub(crate) fn recorded(&self) -> Option<&Recorded> {
        self.0.recorded.as_ref()
    }

    /// Whether there are only the built-ins.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.own.is_empty() && self.0.sources.is_empty() && self.0.fallback.is_none()
    }

    /// Whether the host itself gave a tool of this name.
    pub(crate) fn has_own(&self, name: &str) -> bool {
        self.0.own.contains_key(name)
    }

    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.0.files
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = (&str, &dyn Source)> {
        self.0.sources.iter().map(|(name, source)| (name.as_str(), &**source))
    }

    /// Refuses a tool that would be shadowed by a built-in without a word.
    pub(crate) fn validate(&self) -> Result<()> {
        match self.0.own.keys().find(|name| is_built_in(name)) {
            Some(name) => Err(Error::invalid(format!("`{name}` is the name of a built-in tool"))
                .with_help("give your tool another name")),
            None => Ok(()),
        }
    }

    pub(crate) fn has_fallback(&self) -> bool {
        self.0.fallback.is_some()
    }

    pub(crate) fn local(&self) -> impl Iterator<Item = &Tool> {
        builtins::all().iter().chain(self.0.own.values())
    }

    /// The server that a tool of this name would belong to.
    pub(crate) fn source_of(&self, name: &str) -> Option<&dyn Source> {
        name.split_once('.').and_then(|(server, _)| self.0.sources.get(server)).map(|s| &**s)
    }

    /// Finds a tool, connecting to its server if need be. A name that `policy` does not list starts
    /// no server, and hints name only what it allows.
    pub(crate) async fn find(
        &self,
        name: &str,
        policy: &Policy,
    ) -> Result<Cow<'_, Tool>, ToolError> {
        let own = match is_built_in(name) {
            true => builtins::all().iter().find(|tool| *tool.name == *name),
            false => self.0.own.get(name),
        };
        if let Some(tool) = own {
            return Ok(Cow::Borrowed(tool));
        }
        policy.lists(name).map_err(|why| self.denied(name, &why, policy))?;
        let hint = match (self.source_of(name), &self.0.fallback) {
            (Some(source), _) => {
                let tools = source.tools().await?;
                if let Some(tool) = tools.get(name) {
                    return Ok(Cow::Owned(tool.clone()));
                }
                let names = tools.keys().map(|name| &**name);
                suggest(name, names.filter(|name| policy.lists(name).is_ok()))
            }
            (None, Some(fallback)) => return Ok(Cow::Borrowed(fallback)),
            (None, None) => self.hint(name, policy).or_else(|| self.missing_server(name)),
        };
        let hint = hint.unwrap_or_else(|| "`strategy tools` lists what there is".into());
        Err(ToolError::new(
            ToolErrorKind::UnknownTool,
            format!("there is no tool `{name}`; {hint}"),
        ))
    }

    /// A "did you mean" for a name, from what can be known without starting a server.
    pub(crate) fn hint(&self, name: &str, policy: &Policy) -> Option<String> {
        let literal = policy.allowed_patterns().filter(|pattern| !pattern.contains('*'));
        let known = self.local().map(|tool| &*tool.name).chain(literal);
        suggest(name, known.filter(|&n| n != name && policy.lists(n).is_ok()))
    }

    fn missing_server(&self, name: &str) -> Option<String> {
        let (server, tool) = name.split_once('.')?;
        if name == "scenario.ask" {
            return Some("only a scenario has it, under `strategy scenario run`".into());
        }
        if name == "model.complete" {
            return Some("it needs a [model] table in the file given to --policy".into());
        }
        Some(match nearest(server, self.0.sources.keys().map(String::as_str)) {
            Some(meant) => format!("did you mean `{meant}.{tool}`?"),
            None => {
                format!("no MCP server is named `{server}`: name one in the file given to --mcp")
            }
        })
    }
}

fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    // Servers often repeat their name, as in `git.git_log`, and authors leave it out.
    let known: Vec<&str> = known.collect();
    let bare = name.split_once('.').map_or(name, |(_, tool)| tool);
    let extended = || known.iter().copied().find(|known| !bare.is_empty() && known.ends_with(bare));
    let meant = extended().or_else(|| nearest(name, known.iter().copied()))?;
    Some(format!("did you mean `{meant}`?"))
}

/// A tool as `policy` presents it, unless that refuses it.
pub(crate) fn describe(tool: &Tool, policy: &Policy) -> Option<ToolInfo> {
    let Permit { effect, access } = policy.permit(&tool.name, tool).ok()?;
    Some(ToolInfo {
        name: tool.name.to_string(),
        description: tool.description.to_string(),
        effect,
        needs_approval: access == Access::NeedsApproval,
        input_schema: tool.schema.as_ref().map(|schema| schema.source().clone()),
        output_schema: tool.output_schema.as_deref().cloned(),
    })
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tools, servers) = (self.0.own.keys(), self.0.sources.keys());
        f.debug_struct("Tools").field("tools", &tools).field("servers", &servers).finish()
    }
}
