//! An environment as HUD 0.5 clients expect it: a prompt sets up, a tool takes the answer, and a
//! resource grades. The client is the solver, so the scenario's own run is never among its results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::capacity::Need;
use super::request::Request;
use super::tools::{Reach, Reply, ServedTool};
use super::{Server, lock};
use crate::base::json::text_of;
use crate::base::text::clip;
use crate::engines::scenario::{Case, Environment, Episode, Exam, Scenario};
use crate::{Cancel, Error, Outcome, Policy, Result, Tools};

const MAX_ANSWER_BYTES: usize = 256 << 10;

/// An environment, and what its scenarios may do.
pub(crate) struct Scenarios {
    pub(super) environment: Environment,
    pub(super) policy: Policy,
    tools: Tools,
    /// If not, [`hud`](super::hud) runs the episodes, and MCP has only the solver's tools.
    is_over_mcp: bool,
}

/// A caller's episode.
#[derive(Clone)]
pub(super) struct OpenEpisode {
    scenario: Scenario,
    run_id: String,
    stage: Stage,
}

#[derive(Clone)]
enum Stage {
    /// With the latest answer, or `null`.
    Open(Value),
    Grading,
    Graded(Result<f64>),
}

#[derive(Deserialize, JsonSchema)]
struct Submit {
    /// The scenario's name, without the environment's.
    scenario: String,
    /// The solver's answer.
    answer: String,
}

#[derive(Serialize, JsonSchema)]
struct Submitted {
    submitted: String,
}

impl Scenarios {
    /// Gives the scenarios, and the solver's policy with the scenarios' files hidden from it.
    pub fn new(
        environment: Environment,
        (mut policy, tools): (Policy, Tools),
        (mut solver, solver_tools): (Policy, &Tools),
        is_over_mcp: bool,
    ) -> Result<(Self, Policy)> {
        let name = environment.name();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        let is_scheme =
            name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_plain);
        if is_over_mcp && !is_scheme {
            return Err(Error::invalid(format!(
                "`{name}` cannot be served: its name is a URI scheme"
            ))
            .with_help(
                "start it with a letter; use lowercase, digits and hyphens, no underscores",
            ));
        }
        // They all have the environment's folder and files.
        if let Some(scenario) = environment.scenarios().first() {
            (policy, solver) = scenario.kept_apart((&policy, &tools), (&solver, solver_tools))?;
        }
        Ok((Self { environment, policy, tools, is_over_mcp }, solver))
    }

    fn over_mcp(&self) -> impl Iterator<Item = &Scenario> {
        self.environment.scenarios().iter().filter(|_| self.is_over_mcp)
    }

    pub(super) fn prompts(&self) -> impl Iterator<Item = Value> {
        self.over_mcp().map(|scenario| {
            let schema = scenario.schema();
            let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
            let argument = |(name, declared): (&String, &Value)| {
                let description = declared["description"].as_str();
                json!({
                    "name": name,
                    "description": description.map_or_else(|| declared.to_string(), String::from),
                    "required": required.iter().any(|needed| needed == name),
                })
            };
            let arguments = schema["properties"].as_object().into_iter().flatten().map(argument);
            json!({
                "name": scenario.full_name(),
                "description": scenario.description(),
                "arguments": arguments.collect::<Vec<_>>(),
            })
        })
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = Value> {
        self.over_mcp().map(|scenario| {
            let (name, description) = (scenario.full_name(), scenario.description());
            json!({ "uri": name, "name": name, "description": description, "mimeType": "application/json" })
        })
    }

    /// The scenario that has this `ENV:SCENARIO`.
    pub(super) fn named(&self, full_name: &str) -> Option<&Scenario> {
        self.over_mcp().find(|scenario| scenario.full_name() == full_name)
    }

    /// Starts an episode in place of the caller's last one, and gives its prompt.
    pub(super) async fn set_up(
        &self,
        request: &Request,
        scenario: &Scenario,
        args: Map<String, Value>,
    ) -> Result<String> {
        if request.caller.session.is_some() {
            return Err(Error::invalid("an episode needs a connection that lasts")
                .with_help("use stdio, or a protocol version up to 2025-11-25"));
        }
        let case = case(scenario, &args)?;
        let exam = self.exam(&request.server, scenario, &request.cancel);
        *lock(&request.caller.open_episode) = None;
        let begun = request.job(Need::AnyTurn, |request| async move {
            begin(&request.server, &exam, &case).await
        });
        let (run_id, prompt) = begun.await?;
        let (scenario, stage) = (scenario.clone(), Stage::Open(Value::Null));
        *lock(&request.caller.open_episode) = Some(OpenEpisode { scenario, run_id, stage });
        Ok(prompt)
    }

    /// Grades the caller's episode. Asking again gives the same grade.
    pub(super) async fn grade(&self, request: &Request, scenario: &Scenario) -> Result<f64> {
        let (exam, name) =
            (self.exam(&request.server, scenario, &request.cancel), scenario.name().to_owned());
        let grade = request.job(Need::AnyTurn, |request| async move {
            let (run_id, stage) = with_open_episode(&request, &name, |open_episode| {
                let stage = open_episode.stage.clone();
                if matches!(stage, Stage::Open(_)) {
                    open_episode.stage = Stage::Grading;
                }
                Ok((open_episode.run_id.clone(), stage))
            })?;
            let grade = match stage {
                Stage::Open(answer) => finish(&request.server, &exam, &run_id, answer).await,
                Stage::Grading => return Err(Error::invalid("the episode is being graded")),
                Stage::Graded(grade) => return grade,
            };
            let mut open_episode = lock(&request.caller.open_episode);
            if let Some(open_episode) =
                open_episode.as_mut().filter(|open_episode| open_episode.run_id == run_id)
            {
                open_episode.stage = Stage::Graded(grade.clone());
            }
            grade
        });
        grade.await
    }

    pub(super) fn exam(&self, server: &Server, scenario: &Scenario, cancel: &Cancel) -> Exam {
        let exam = Exam::new(&server.runtime, scenario).cancel_on(cancel);
        exam.policy(self.policy.clone()).tools(self.tools.clone())
    }
}

pub(super) fn submit_tool(scenarios: &Scenarios) -> Option<ServedTool> {
    let description =
        "Give the answer to the scenario that was set up. Reading its resource grades it.";
    scenarios.is_over_mcp.then(|| ServedTool::new("_hud_submit", description, Reach::Notes, submit))
}

async fn submit(request: Request, args: Submit) -> Result<Reply<Submitted>> {
    check_answer_size(args.answer.len())?;
    with_open_episode(&request, &args.scenario, |open_episode| match &mut open_episode.stage {
        Stage::Open(answer) => {
            *answer = args.answer.into();
            Ok(Reply::ok(Submitted { submitted: args.scenario.clone() }))
        }
        _ => Err(Error::invalid("the episode has been graded").with_help("set up another")),
    })
}

fn with_open_episode<T>(
    request: &Request,
    scenario: &str,
    change: impl FnOnce(&mut OpenEpisode) -> Result<T>,
) -> Result<T> {
    match &mut *lock(&request.caller.open_episode) {
        Some(open_episode) if open_episode.scenario.name() == scenario => change(open_episode),
        _ => Err(Error::invalid(format!("`{}` has not been set up", clip(scenario, 80)))
            .with_help("get its prompt first; `_hud_submit` takes its name without `ENV:`")),
    }
}

pub(super) fn check_answer_size(bytes: usize) -> Result<()> {
    if bytes > MAX_ANSWER_BYTES {
        return Err(Error::invalid("the answer is larger than 256 KiB"));
    }
    Ok(())
}

/// A case of arguments that a client may have sent as text.
pub(super) fn case(scenario: &Scenario, args: &Map<String, Value>) -> Result<Case> {
    let texts: Vec<_> = args.iter().map(|(name, value)| (name, text_of(value))).collect();
    scenario.case(scenario.decode(texts.iter().map(|(name, text)| (name.as_str(), text.as_str()))))
}

/// Runs a scenario up to its question, and gives its run's id and its prompt.
pub(super) async fn begin(server: &Server, exam: &Exam, case: &Case) -> Result<(String, String)> {
    server.store_quota.make_room().await?;
    let episode = exam.run(case).await?;
    match (episode.outcome, &episode.run_id, &episode.prompt) {
        (Outcome::Suspended, Some(run_id), Some(prompt)) => Ok((run_id.clone(), prompt.clone())),
        _ => Err(unfinished("asked nothing", &episode)),
    }
}

pub(super) async fn finish(
    server: &Server,
    exam: &Exam,
    run_id: &str,
    answer: Value,
) -> Result<f64> {
    let store_quota = &server.store_quota;
    let episode = exam.resume(&store_quota.journal(run_id)?, Some(answer)).await?;
    store_quota.add(episode.report().map_or(0, |report| report.usage.journal_bytes));
    episode.reward.ok_or_else(|| unfinished("gave no reward", &episode))
}

fn unfinished(what: &str, episode: &Episode) -> Error {
    let cause = match &episode.error {
        Some(error) => clip(&error.to_string(), 1000).into_owned(),
        None => "it waits for an approval or a second answer, which HUD cannot give".into(),
    };
    Error::invalid(format!("the scenario {what}, and is `{}`: {cause}", episode.outcome))
}
