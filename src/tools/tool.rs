//! One tool, and one call to it.

use std::fmt;
use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::elicitation::RunElicitations;
use super::recorded::Playback;
use super::{Response, ToolError};
use crate::schema::Schema;
use crate::{Cancel, Effect};

pub(crate) type Answer = Result<Value, ToolError>;
pub(crate) type Handler = dyn Fn(Call) -> BoxFuture<'static, Response> + Send + Sync;

/// A call that has passed the gate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// The tool's name.
    pub tool: Arc<str>,
    /// The arguments, already checked against the schemas.
    pub args: Value,
    /// Fires when the calling run ends, or cancels this call. Give it to work that outlives the
    /// call, such as a child run.
    pub cancel: Cancel,
    pub(crate) run_id: Arc<str>,
    pub(crate) seq: u64,
    /// The tool's effect under the policy, whatever the tool claims.
    #[cfg(feature = "mcp")]
    pub(crate) effect: Effect,
    /// Whether the guest wants an MCP result untouched.
    pub(crate) raw: bool,
    /// The calling run's place in the record, if its tools answer from one.
    pub(crate) playback: Option<Arc<Playback>>,
    /// Where a server's questions go, if anyone answers them.
    pub(crate) elicitations: Option<Arc<RunElicitations>>,
}

impl Call {
    /// `RUN:SEQ`. It stays the same across a resume, so it can serve as an idempotency key.
    pub fn id(&self) -> String {
        format!("{}:{}", self.run_id, self.seq)
    }
}

/// Something that a strategy can call. It counts as a write until [`effect`](Self::effect) says
/// otherwise. If it panics, that call fails and the run goes on.
#[derive(Clone)]
pub struct Tool {
    pub(crate) name: Arc<str>,
    pub(crate) description: Arc<str>,
    pub(crate) schema: Option<Arc<Schema>>,
    pub(crate) output_schema: Option<Arc<Schema>>,
    /// The effect that the tool claims. The policy has the last word.
    pub(crate) effect: Effect,
    /// The MCP server that makes that claim; the host's own tools have none, and are believed.
    pub(crate) server: Option<Arc<str>>,
    /// Why every call to it fails, if that is known beforehand.
    pub(crate) unavailable: Option<Arc<str>>,
    pub(crate) handler: Arc<Handler>,
}

impl Tool {
    /// A tool from an async function of serde types. Its future is dropped when the run stops, and
    /// must not block: use [`blocking`](Self::blocking) for that.
    pub fn new<A, R, F>(name: &str, function: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        Self::from_handler(name, move |call| match serde_json::from_value(call.args) {
            Ok(args) => function(args).map(|result| result.and_then(to_value).into()).boxed(),
            Err(error) => ready(Err(ToolError::wrong_arguments(&call.tool, error)).into()).boxed(),
        })
    }

    /// A tool from an async function that takes the whole [`Call`].
    pub fn with_call<F>(name: &str, function: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, ToolError>> + Send + 'static,
    {
        Self::from_handler(name, move |call| function(call).map(Response::from).boxed())
    }

    /// A tool from a function that blocks. It runs on tokio's blocking pool, so it cannot hold up a
    /// deadline; but nothing can interrupt it, so it may finish after the run has stopped.
    pub fn blocking<A, R>(
        name: &str,
        function: impl Fn(A) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        R: Serialize + Send + 'static,
    {
        let function = Arc::new(function);
        Self::new(name, move |args: A| {
            let function = Arc::clone(&function);
            let task = tokio::task::spawn_blocking(move || function(args));
            task.map(|joined| joined?)
        })
    }

    /// A tool whose answers can carry warnings, or stay unparsed.
    pub(crate) fn from_handler(
        name: &str,
        handler: impl Fn(Call) -> BoxFuture<'static, Response> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            description: Arc::default(),
            schema: None,
            output_schema: None,
            effect: Effect::Write,
            server: None,
            unavailable: None,
            handler: Arc::new(handler),
        }
    }

    /// Says what the tool does, for those who write strategies.
    pub fn description(mut self, description: &str) -> Self {
        self.description = description.into();
        self
    }

    /// Sets the JSON Schema that arguments are checked against before each call.
    pub fn schema(mut self, schema: Value) -> Self {
        self.schema = Some(Arc::new(Schema::new(schema)));
        self
    }

    /// Says whether the tool changes anything.
    pub fn effect(mut self, effect: Effect) -> Self {
        self.effect = effect;
        self
    }
}

fn to_value(result: impl Serialize) -> Answer {
    serde_json::to_value(result).map_err(|error| {
        ToolError::failed(format!("the tool's result is not JSON: {error}")).maybe_applied()
    })
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}
