//! `run_script`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::shapes::{self, InSession};
use super::{Entry, Reach, Reply};
use crate::serve::approval::{self, Answers};
use crate::serve::callers::Kind;
use crate::serve::cut::size_within;
use crate::serve::request::Request;
use crate::serve::resources::PRIMER;
use crate::serve::runs::{self, Order};
use crate::text::clip;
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
    /// Rhai source. Required, unless `resume` is given.
    script: Option<String>,
    /// The handle of a suspended run to go on with, once the operator has decided.
    resume: Option<String>,
    #[serde(flatten)]
    common: Common,
}

/// The arguments of every tool that starts a run.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Common {
    /// Any JSON, which the strategy reads as `input`.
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

pub(super) fn tool() -> Entry {
    let description = format!("{DESCRIPTION}\n\n{PRIMER}");
    Entry::new("run_script", description, Reach::Runs, shapes::report(), run)
}

async fn run(request: Request, args: Arguments) -> Result<Reply> {
    let Arguments { script, resume, common } = args;
    match (script.filter(|script| !script.trim().is_empty()), resume) {
        (Some(script), None) => {
            let order = common.order(&request, Strategy::rhai(&script)).await?;
            runs::start(&request, order).await
        }
        (None, Some(run)) if common.is_empty() => {
            let run = runs::resume(&request, &run, Answers::default()).await?;
            approval::settle(&request, run).await
        }
        (_, Some(_)) => Err(Error::invalid("a run goes on as it was started")
            .with_help("give `resume` alone, or leave it out to start another")),
        (None, None) => Err(Error::invalid("`script` is missing or empty")
            .with_help("give Rhai source, such as {\"script\": \"1 + 1\"}")),
    }
}

impl Common {
    pub async fn order(self, request: &Request, strategy: Strategy) -> Result<Order> {
        let input = match self.results.filter(|results| !results.is_empty()) {
            None => self.input.unwrap_or_default(),
            Some(results) => {
                request.blocking_job(|request| with_results(request, self.input, results)).await?
            }
        };
        let narrowing = self.policy.map(Value::Object);
        Ok(Order { strategy, input, args: Vec::new(), name: self.save_as, narrowing })
    }

    fn is_empty(&self) -> bool {
        matches!(self, Self { input: None, results: None, save_as: None, policy: None, .. })
    }
}

fn with_results(
    request: &Request,
    input: Option<Value>,
    results: BTreeMap<String, String>,
) -> Result<Value> {
    const MAX_RESULTS: usize = 32;
    let Value::Object(mut input) = input.unwrap_or_else(|| Map::new().into()) else {
        return Err(Error::invalid("with `results`, `input` must be an object"));
    };
    if results.len() > MAX_RESULTS {
        return Err(Error::invalid(format!("`results` can name at most {MAX_RESULTS}")));
    }
    let ceiling = request.server.options.policy.limits.max_message.ceiling();
    let mut room = ceiling.map_or(usize::MAX, |bytes| bytes as usize);
    for (key, wanted) in results {
        let (_, kept) = request.find(&wanted)?;
        let mut result = runs::load(&request.server, &kept)?;
        let value = match kept.kind {
            Kind::Run if result["outcome"] != "ok" => {
                let message = format!("`{wanted}` has no output: it is {}", result["outcome"]);
                return Err(Error::invalid(message));
            }
            Kind::Run => result["output"].take(),
            Kind::Campaign | Kind::Mission => result,
        };
        room -= size_within(&value, room).ok_or_else(|| {
            Error::invalid("these results are too large for one input")
                .with_help("pass fewer at once, or have the operator raise --max-message")
        })?;
        if input.contains_key(&key) {
            return Err(Error::invalid(format!(
                "`{}` is in both `input` and `results`",
                clip(&key, 80)
            )));
        }
        input.insert(key, value);
    }
    Ok(input.into())
}
