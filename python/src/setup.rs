//! What a run is given: `Tools`, which last, and `Setup`, which binds them to one caller.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use strategy_runtime as lib;
use strategy_runtime::{Decision, Effect, OnUnknown, Policy, Tool, ToolError, Waiting, bindings};

use crate::job::{Cancel, Job};
use crate::json::{Json, from_python, parse};
use crate::{raise, request};

/// It holds no Python object, so the collector sees every cycle that a tool is part of.
#[pyclass(frozen)]
pub struct Tools {
    functions: Vec<Tool>,
    dispatches: bool,
    elicits: bool,
    servers: lib::Tools,
}

#[derive(Deserialize)]
struct Declared {
    functions: Vec<Function>,
    dispatches: bool,
    elicits: bool,
    mcp: Vec<Mcp>,
    model: Option<Value>,
    secrets: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    description: String,
    schema: Option<Value>,
    effect: Effect,
    output_schema: Option<Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Mcp {
    File(PathBuf),
    Inline(Value),
}

impl Function {
    fn unbound(self) -> Tool {
        let tool = Tool::with_call(&self.name, |_| async { Err(ToolError::failed("unbound")) });
        let tool = tool.description(&self.description).effect(self.effect);
        let tool = self.output_schema.into_iter().fold(tool, bindings::with_output_schema);
        self.schema.into_iter().fold(tool, Tool::schema)
    }
}

#[pymethods]
impl Tools {
    #[new]
    fn new(declared: &Bound<'_, PyAny>) -> PyResult<Self> {
        let Declared { functions, dispatches, elicits, mcp, model, secrets } =
            parse(declared, "tools")?;
        let servers = mcp.into_iter().try_fold(lib::Tools::new(), |tools, mcp| match mcp {
            Mcp::File(path) => tools.mcp_file(path),
            Mcp::Inline(config) => tools.mcp_json(&config.to_string()),
        });
        let mut servers = servers.map_err(raise)?;
        for (name, value) in secrets {
            servers = servers.secret(&name, &value).map_err(raise)?;
        }
        let model = model.as_ref().map(lib::model::tool).transpose().map_err(raise)?;
        Ok(Self {
            functions: functions.into_iter().map(Function::unbound).collect(),
            dispatches,
            elicits,
            servers: model.into_iter().fold(servers, lib::Tools::with),
        })
    }

    fn close(&self) -> Job {
        closing(self.servers.clone())
    }
}

impl Tools {
    /// The library's tools, with each call to Python's going to `serve`.
    fn bound_to(&self, serve: &Arc<Py<PyAny>>) -> lib::Tools {
        let mut servers = self.servers.clone();
        if self.elicits {
            let serve = Arc::clone(serve);
            servers =
                servers.on_elicitation(move |asked| request::elicitation(serve.clone(), asked));
        }
        let serve = Arc::clone(serve);
        let handler = move |call| request::call(Arc::clone(&serve), call).boxed();
        let bound = self.functions.iter().map(|tool| bindings::answered_by(tool, handler.clone()));
        let tools = bound.fold(servers, lib::Tools::with);
        if self.dispatches { tools.fallback(handler) } else { tools }
    }
}

fn closing(tools: lib::Tools) -> Job {
    Job::new(async move {
        tools.close().await;
        Ok(())
    })
}

#[pyclass(frozen)]
pub struct Setup {
    pub policy: Policy,
    pub tools: lib::Tools,
    pub cancel: lib::Cancel,
    approver: Option<Arc<Py<PyAny>>>,
    /// The servers that the policy's file names, which end with this setup.
    own: Option<lib::Tools>,
}

#[pymethods]
impl Setup {
    #[new]
    fn new(
        file: Option<PathBuf>,
        table: &Bound<'_, PyAny>,
        tools: Option<&Tools>,
        serve: Py<PyAny>,
        approves: bool,
        cancel: Option<&Cancel>,
    ) -> PyResult<Self> {
        let table = from_python(table, "the policy")?;
        let (policy, own) = bindings::policy(file.as_deref(), &table).map_err(raise)?;
        let serve = Arc::new(serve);
        let given = tools.map(|tools| tools.bound_to(&serve)).unwrap_or_default();
        Ok(Self {
            policy,
            tools: own.iter().fold(given, |given, own| bindings::both(own.clone(), &given)),
            cancel: cancel.map(|cancel| cancel.0.child()).unwrap_or_default(),
            approver: approves.then_some(serve),
            own,
        })
    }

    fn cancel(&self) {
        self.cancel.cancel();
    }

    fn close(&self) -> Option<Job> {
        self.own.clone().map(closing)
    }

    fn may_write(&self) -> bool {
        bindings::may_write(&self.policy, &self.tools)
    }

    fn catalogue(&self) -> Job {
        let (tools, policy) = (self.tools.clone(), self.policy.clone());
        self.until_cancelled(async move { Ok(Json(tools.catalogue(&policy).await)) })
    }
}

impl Setup {
    /// A job of work that takes no token. Once cancelled, its result is `None`.
    pub fn until_cancelled<T>(
        &self,
        work: impl Future<Output = lib::Result<T>> + Send + 'static,
    ) -> Job
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let cancel = self.cancel.clone();
        Job::new(async move {
            tokio::select! {
                done = work => done.map(Some),
                () = cancel.cancelled() => Ok(None),
            }
        })
    }

    pub fn approver(
        &self,
    ) -> Option<impl Fn(Waiting) -> BoxFuture<'static, Decision> + Send + Sync + use<>> {
        let serve = self.approver.clone()?;
        Some(move |waiting| request::approval(Arc::clone(&serve), waiting).boxed())
    }
}

/// Gives a setup to any of the library's builders, which share these methods but no trait.
macro_rules! set_up {
    ($builder:expr, $setup:expr) => {{
        let builder = $builder.policy($setup.policy.clone()).tools($setup.tools.clone());
        let builder = builder.cancel_on(&$setup.cancel);
        $setup.approver().into_iter().fold(builder, |builder, ask| builder.approver(ask))
    }};
}
pub(crate) use set_up;

pub fn on_unknown(name: &str) -> PyResult<OnUnknown> {
    match name {
        "suspend" => Ok(OnUnknown::Suspend),
        "retry" => Ok(OnUnknown::Retry),
        "fail" => Ok(OnUnknown::Fail),
        _ => Err(PyValueError::new_err("on_unknown is one of 'suspend', 'retry' and 'fail'")),
    }
}
