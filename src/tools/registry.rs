//! The tools that a host offers, wherever each comes from.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use serde_json::Value;

use super::builtins::{self, is_built_in};
use super::config_warning::ConfigWarning;
use super::recorded::Recorded;
use super::secrets::Secrets;
use super::{Call, Respondent, Tool, ToolError};
use crate::{Diagnostic, Error, Policy, Result};

/// Tools by their full names.
pub(crate) type ToolMap = BTreeMap<Arc<str>, Tool>;

/// A server whose tools are named `SERVER.TOOL`, and are known only once it is asked.
pub(crate) trait Source: Any + Send + Sync {
    /// Its tools. The gate asks before every call, so a source that is up answers from memory.
    fn tools(&self) -> BoxFuture<'_, Result<Arc<ToolMap>, ToolError>>;

    /// Its tools, when those in memory lack one that is wanted.
    fn fresh_tools(&self) -> BoxFuture<'_, Result<Arc<ToolMap>, ToolError>> {
        self.tools()
    }

    /// Lets it ask the user, from its next start on.
    fn allow_questions(&self) {}

    /// The user's login to it, if it can have one.
    #[cfg(feature = "mcp")]
    fn login(&self) -> Result<Option<super::Login>> {
        Ok(None)
    }

    /// Its tools, if it can tell them without starting or waiting.
    fn known_tools(&self) -> Option<Arc<ToolMap>>;

    /// Whether its configuration takes away any tool of this name, which lacks the server's.
    fn takes_away(&self, _tool: &str) -> bool {
        false
    }

    /// What has gone wrong with it.
    fn problems(&self) -> SourceProblems;

    /// The files that starting it would execute, as far as they can be told.
    fn programs(&self) -> Vec<PathBuf>;

    /// Ends whatever it started. Using it again starts it again.
    fn close(&self) -> BoxFuture<'_, ()>;
}

#[derive(Clone, Default)]
pub(crate) struct SourceProblems {
    /// Whether it is running, but has stopped reading its input.
    pub is_stalled: bool,
    /// How often it has died or been ended as stuck, and the latest cause.
    pub failures: u64,
    pub last_failure: Option<String>,
}

/// The tools that exist. A [`Policy`](crate::Policy) says which of them a run may call.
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
    warnings: Vec<ConfigWarning>,
    /// The servers that a file calls by a name with a dot: that name, and the one in use.
    renamed: Vec<(String, Arc<str>)>,
    recorded: Option<Recorded>,
    /// Those that the embedder named.
    secrets: Option<Arc<Secrets>>,
    respondent: Option<Arc<Respondent>>,
}

impl Registry {
    fn offer_questions(&self) {
        if self.respondent.is_some() {
            self.sources.values().for_each(|source| source.allow_questions());
        }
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

    /// Shuts down the servers that were started, and waits until they are gone.
    pub async fn close(&self) {
        join_all(self.0.sources.values().map(|source| source.close())).await;
    }

    /// These and `more`, which win where the names are the same.
    pub(crate) fn and(mut self, more: &Self) -> Self {
        let (ours, theirs) = (Arc::make_mut(&mut self.0), Registry::clone(&more.0));
        ours.own.extend(theirs.own);
        ours.sources.extend(theirs.sources);
        ours.files.extend(theirs.files);
        ours.renamed.extend(theirs.renamed);
        ours.warnings.extend(theirs.warnings);
        ours.fallback = theirs.fallback.or(ours.fallback.take());
        ours.respondent = theirs.respondent.or(ours.respondent.take());
        ours.offer_questions();
        match &theirs.secrets {
            Some(secrets) => self.with_secrets(secrets),
            None => self,
        }
    }

    pub(super) fn with_secrets(mut self, more: &Secrets) -> Self {
        let secrets = &mut Arc::make_mut(&mut self.0).secrets;
        *secrets = Some(Arc::new(secrets.take().unwrap_or_default().and(more)));
        self
    }

    pub(super) fn secrets(&self) -> Option<&Arc<Secrets>> {
        self.0.secrets.as_ref()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn with_source(mut self, name: String, source: Arc<dyn Source>) -> Self {
        Arc::make_mut(&mut self.0).sources.insert(name, source);
        self.0.offer_questions();
        self
    }

    pub(crate) fn with_respondent(mut self, respondent: Respondent) -> Self {
        Arc::make_mut(&mut self.0).respondent = Some(Arc::new(respondent));
        self.0.offer_questions();
        self
    }

    pub(super) fn respondent(&self) -> Option<&Arc<Respondent>> {
        self.0.respondent.as_ref()
    }

    #[cfg(feature = "mcp")]
    pub(super) fn with_warning(mut self, warning: ConfigWarning) -> Self {
        Arc::make_mut(&mut self.0).warnings.push(warning);
        self
    }

    #[cfg(feature = "mcp")]
    pub(super) fn with_renamed(mut self, renamed: Vec<(String, Arc<str>)>) -> Self {
        Arc::make_mut(&mut self.0).renamed.extend(renamed);
        self
    }

    pub(super) fn renamed(&self) -> &[(String, Arc<str>)] {
        &self.0.renamed
    }

    /// What is amiss in the configuration of the servers that `policy` reaches.
    pub(crate) fn config_warnings(&self, policy: &Policy) -> Vec<Diagnostic> {
        self.0.warnings.iter().filter_map(|warning| warning.under(policy)).collect()
    }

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

    /// Refuses a tool that would be shadowed by a built-in without a word, and a `policy` that would
    /// miss a server that it means to hold back.
    pub(crate) fn validate(&self, policy: &Policy) -> Result<()> {
        self.check_renamed(policy)?;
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

    /// The built-in, or else the host's own tool, of this name.
    pub(super) fn local_named(&self, name: &str) -> Option<&Tool> {
        if is_built_in(name) {
            builtins::all().iter().find(|tool| *tool.name == *name)
        } else {
            self.0.own.get(name)
        }
    }

    pub(super) fn fallback_tool(&self) -> Option<&Tool> {
        self.0.fallback.as_ref()
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tools, servers) = (self.0.own.keys(), self.0.sources.keys());
        f.debug_struct("Tools").field("tools", &tools).field("servers", &servers).finish()
    }
}
