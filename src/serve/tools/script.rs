//! `run_script`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::replies::RunReport;
use super::shapes::{self, InSession};
use super::{Reach, Reply, ServedTool};
use crate::serve::approval::{self, Answers};
use crate::serve::request::Request;
use crate::serve::resources::PRIMER;
use crate::serve::runs::{self, RunRequest};
use crate::{Error, Result, Strategy};

/// The primer comes last, since some clients show a model only the start of a description.
const DESCRIPTION: &str = "Run a Rhai script in a sandbox, and get its report. The script calls \
    the tools that search_tools finds, as `tool(\"server.name\", #{ arg: 1 })`, and its last value \
    is the report's `output`. Do a whole task in one script, and return only what you need. If \
    `outcome` is not `ok`, `error` says what to change. If `cut` is present, values were shortened: \
    page them with get_run, or pass the output whole to another script with `results`. If the \
    primer on Rhai does not follow in full, describe_tools gives it.";

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The source. Required, unless `resume` is given.
    script: Option<String>,
    /// The script's (default rhai). describe_tools gives each one's primer.
    #[serde(default)]
    #[schemars(schema_with = "shapes::language", skip_serializing_if = "Option::is_none")]
    language: Option<String>,
    /// Scripts that are given the same name here share their variables. Not for Rhai.
    repl: Option<String>,
    /// The handle of a suspended run to go on with, once the operator has decided.
    resume: Option<String>,
    #[serde(flatten)]
    common: Common,
}

/// The arguments of every tool that starts a run.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Common {
    /// Any JSON, which the strategy reads as `input`.
    #[schemars(
        default,
        schema_with = "super::shapes::any_json",
        skip_serializing_if = "Option::is_none"
    )]
    input: Option<Value>,
    /// Earlier outputs to add to `input`, whole: {"rows": HANDLE or NAME} sets `input.rows`.
    results: Option<BTreeMap<String, String>>,
    /// A name for this result, to use in place of its handle.
    #[schemars(regex(pattern = shapes::NAME))]
    save_as: Option<String>,
    /// Narrows what this run may do: {"limits": {"timeout": "5s"}, "mode": "plan", "tools":
    /// {"allow": ["git.*"], "ask": [], "deny": []}}.
    policy: Option<Map<String, Value>>,
    #[serde(flatten)]
    _session: InSession,
}

pub(super) fn tool() -> ServedTool {
    let description = format!("{DESCRIPTION}\n\n{PRIMER}");
    ServedTool::new("run_script", description, Reach::Runs, run)
}

async fn run(request: Request, args: Arguments) -> Result<Reply<RunReport>> {
    let Arguments { script, language, repl, resume, common } = args;
    match (script.filter(|script| !script.trim().is_empty()), resume) {
        (Some(script), None) => {
            let language = request.server.options.language(language.as_deref())?;
            let script = Strategy::in_language(language, &script);
            let repl = repl.filter(|name| !name.is_empty());
            runs::start(&request, RunRequest { repl, ..common.order(script) }).await?.typed()
        }
        (None, Some(run)) if common.is_empty() => {
            let run = runs::resume(&request, &run, Answers::default()).await?;
            approval::settle(&request, run).await?.typed()
        }
        (_, Some(_)) => Err(Error::invalid("a run goes on as it was started")
            .with_help("give `resume` alone, or leave it out to start another")),
        (None, None) => Err(Error::invalid("`script` is missing or empty").with_help(format!(
            "give {} source, such as {{\"script\": \"1 + 1\"}}",
            request.server.options.own_language().title
        ))),
    }
}

impl Common {
    pub fn order(self, strategy: Strategy) -> RunRequest {
        RunRequest {
            input: self.input,
            results: self.results.unwrap_or_default(),
            name: self.save_as,
            narrowing: self.policy.map(Value::Object),
            ..RunRequest::new(strategy)
        }
    }

    fn is_empty(&self) -> bool {
        matches!(self, Self { input: None, results: None, save_as: None, policy: None, .. })
    }
}
