//! An environment as HUD 0.5 clients expect it: a prompt sets up, a tool takes the answer, and a
//! resource grades. The client is the solver, so the scenario's own run is never among its results.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::capacity::Need;
use super::lock;
use super::request::Request;
use super::tools::{Reach, Reply, ServedTool};
use crate::base::text::clip;
use crate::engines::scenario::{Environment, Episode, Exam, Scenario};
use crate::{Error, Outcome, Policy, Result, Tools};

const MAX_ANSWER_BYTES: usize = 256 << 10;

/// An environment, and what its scenarios may do.
pub(crate) struct Scenarios {
    environment: Environment,
    pub(super) policy: Policy,
    tools: Tools,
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
    ) -> Result<(Self, Policy)> {
        let name = environment.name();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.chars().all(is_plain) {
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
        Ok((Self { environment, policy, tools }, solver))
    }

    pub(super) fn prompts(&self) -> impl Iterator<Item = Value> {
        self.environment.scenarios().iter().map(|scenario| {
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
                "name": self.full_name(scenario),
                "description": scenario.description(),
                "arguments": arguments.collect::<Vec<_>>(),
            })
        })
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = Value> {
        self.environment.scenarios().iter().map(|scenario| {
            let (name, description) = (self.full_name(scenario), scenario.description());
            json!({ "uri": name, "name": name, "description": description, "mimeType": "application/json" })
        })
    }

    /// The scenario that has this `ENV:SCENARIO`.
    pub(super) fn named(&self, full_name: &str) -> Option<&Scenario> {
        self.environment.scenarios().iter().find(|scenario| self.full_name(scenario) == full_name)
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
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let texts: Vec<_> = args.iter().map(|(name, value)| (name, text(value))).collect();
        let args = scenario.decode(texts.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        let (case, exam) = (scenario.case(args)?, self.exam(request, scenario));
        *lock(&request.caller.open_episode) = None;
        let episode = request.job(Need::AnyTurn, |request| async move {
            request.server.store_quota.make_room().await?;
            exam.run(&case).await
        });
        let episode = episode.await?;
        match (episode.outcome, &episode.prompt, episode.report()) {
            (Outcome::Suspended, Some(prompt), Some(report)) => {
                let (scenario, run_id) = (scenario.clone(), report.run_id.clone());
                let stage = Stage::Open(Value::Null);
                *lock(&request.caller.open_episode) = Some(OpenEpisode { scenario, run_id, stage });
                Ok(prompt.clone())
            }
            _ => Err(unfinished("asked nothing", &episode)),
        }
    }

    /// Grades the caller's episode. Asking again gives the same grade.
    pub(super) async fn grade(&self, request: &Request, scenario: &Scenario) -> Result<f64> {
        let (exam, name) = (self.exam(request, scenario), scenario.name().to_owned());
        let grade = request.job(Need::AnyTurn, |request| async move {
            let (run_id, stage) = with_open_episode(&request, &name, |open_episode| {
                let stage = open_episode.stage.clone();
                if matches!(stage, Stage::Open(_)) {
                    open_episode.stage = Stage::Grading;
                }
                Ok((open_episode.run_id.clone(), stage))
            })?;
            let grade = match stage {
                Stage::Open(answer) => finish(&request, &exam, &run_id, answer).await,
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

    fn exam(&self, request: &Request, scenario: &Scenario) -> Exam {
        let exam = Exam::new(&request.server.runtime, scenario).cancel_on(&request.cancel);
        exam.policy(self.policy.clone()).tools(self.tools.clone())
    }

    fn full_name(&self, scenario: &Scenario) -> String {
        format!("{}:{}", self.environment.name(), scenario.name())
    }
}

pub(super) fn submit_tool() -> ServedTool {
    let description =
        "Give the answer to the scenario that was set up. Reading its resource grades it.";
    ServedTool::new("_hud_submit", description, Reach::Notes, submit)
}

async fn submit(request: Request, args: Submit) -> Result<Reply<Submitted>> {
    if args.answer.len() > MAX_ANSWER_BYTES {
        return Err(Error::invalid("the answer is larger than 256 KiB"));
    }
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

async fn finish(request: &Request, exam: &Exam, run_id: &str, answer: Value) -> Result<f64> {
    let store_quota = Arc::clone(&request.server.store_quota);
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
