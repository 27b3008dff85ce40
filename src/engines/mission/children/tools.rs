//! The `mission.*` tools, by which a planner runs its children.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Children;
use super::budget::child_budget;
use crate::base::document::Node;
use crate::base::text::clip;
use crate::engines::mission::record::{FORMAT, Line, OpenRecord, Start, new_id};
use crate::engines::mission::spec::{Origin, PolicyTable, StoredSpec, Test, need};
use crate::engines::mission::{Child, State, Status, Used, lock};
use crate::hooks::Answer;
use crate::{Call, Effect, Error, ErrorKind, Tool, ToolError, ToolErrorKind, Tools};

const SPAWN: &str = "Starts a child mission and gives its `id`. The arguments are the keys of a \
    mission file: objective, script (and language) or strategy, input, criteria, budget, policy.";
const AWAIT: &str = "Waits for the child {id} and gives its `status`, `reason` and `criteria`, and \
    only if it is `completed`, its `output` and `files`.";
const REVISE: &str = "Starts the next version of the child {id}, with another objective, script, \
    language, strategy, input, budget or policy. Its criteria stay.";
const ABORT: &str = "Ends the child {id}.";

impl Children {
    /// `tools`, and the `mission.*` tools if the policy could allow one.
    pub fn added_to(self: &Arc<Self>, tools: Tools) -> Tools {
        if !self.config.setup.policy.reaches("mission.") {
            return tools;
        }
        tools
            .with(self.tool("mission.spawn", SPAWN, Self::spawn))
            .with(self.tool("mission.await", AWAIT, Self::wait))
            .with(self.tool("mission.revise", REVISE, Self::revise))
            .with(self.tool("mission.abort", ABORT, Self::end))
    }

    /// Each is a read: it is safe to send twice, and a child's own writes meet the policy themselves.
    fn tool<F>(
        self: &Arc<Self>,
        name: &str,
        description: &str,
        answer: impl Fn(Arc<Self>, Call) -> F + Send + Sync + 'static,
    ) -> Tool
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        let children = Arc::clone(self);
        let tool = Tool::with_call(name, move |call| answer(Arc::clone(&children), call));
        tool.description(description).effect(Effect::Read)
    }

    async fn spawn(self: Arc<Self>, call: Call) -> Answer {
        if let Some(receipt) = self.receipt(&call) {
            return Ok(receipt);
        }
        let request = Node::new(&call.args);
        let terms = StoredSpec::read(&request, self.origin()).map_err(invalid)?;
        self.admit(&terms).await.map_err(invalid)?;
        let _changing = self.changing.lock().await;
        self.create_child(&call, terms, None).await
    }

    async fn revise(self: Arc<Self>, call: Call) -> Answer {
        if let Some(receipt) = self.receipt(&call) {
            return Ok(receipt);
        }
        let request = Node::new(&call.args);
        let earlier = self.named(&request)?;
        let before = self.dir.beside(&earlier.mission_id).start()?;
        let terms = before.spec.revised(&request, self.origin()).map_err(invalid)?;
        self.admit(&terms).await.map_err(invalid)?;
        self.abort(&earlier.mission_id).await?;
        let _changing = self.changing.lock().await;
        if self.named(&request)?.version != earlier.version {
            return Err(ToolError::failed("another call revised this child meanwhile"));
        }
        self.create_child(&call, terms, Some(&earlier)).await
    }

    async fn wait(self: Arc<Self>, call: Call) -> Answer {
        let child = self.named_alone(&call)?;
        let status = match self.stopped(&child.mission_id).await {
            Ok(status) if status.state.is_finished() => status,
            Ok(status) if status.state == State::Suspended => return Err(ToolError::suspend()),
            // It was cancelled: with its parent, or by another call in this batch.
            Ok(_) if self.signals.cancel.is_cancelled() => return Err(ToolError::suspend()),
            Ok(_) => return self.ended(&child).await,
            Err(error) => {
                self.abort(&child.mission_id).await?;
                return Err(ToolError::failed(format!("the child could not run: {error}")));
            }
        };
        Ok(result(&child, &status))
    }

    async fn end(self: Arc<Self>, call: Call) -> Answer {
        self.ended(&self.named_alone(&call)?).await
    }

    async fn ended(&self, child: &Child) -> Answer {
        self.abort(&child.mission_id).await?;
        Ok(result(child, &*self.stopped(&child.mission_id).await?))
    }

    /// The latest version of the child that the request's `id` names. Only this mission's own
    /// children can be named.
    fn named(&self, request: &Node<'_>) -> Result<Child, ToolError> {
        let id = need(request, "id").and_then(|id| id.text()).map_err(invalid)?;
        let record = lock(&self.record);
        let child = record.history.children.iter().rev().find(|child| child.id == id);
        let unknown = || Error::invalid(format!("this mission has no child `{}`", clip(id, 40)));
        child.cloned().ok_or_else(|| invalid(unknown()))
    }

    fn origin(&self) -> Origin<'_> {
        Origin { folder: self.start.folder.as_deref(), vet: self.config.vet, ..Origin::default() }
    }

    fn named_alone(&self, call: &Call) -> Result<Child, ToolError> {
        let request = Node::new(&call.args);
        // What `spawn` answered can be passed as it is.
        request.only(&["id", "version", "budget"]).map_err(invalid)?;
        self.named(&request)
    }

    /// Refuses terms that could not run, before any of the budget is set aside.
    async fn admit(&self, terms: &StoredSpec) -> crate::Result<()> {
        match &terms.model {
            Some(_) if self.start.spec.model.is_none() => {
                return Err(Error::invalid("a child can use a `model` only if its parent has one"));
            }
            Some(model) if !model.settings.is_empty() => {
                return Err(Error::invalid(
                    "a child cannot choose its model: give an empty map as `model`",
                ));
            }
            _ => {}
        }
        let of_validators = terms.criteria.iter().filter_map(|criterion| match &criterion.test {
            Test::Validator { policy, .. } => policy.as_ref(),
            _ => None,
        });
        for scope in terms.policy.iter().chain(of_validators) {
            PolicyTable::within(Some(scope), &self.config.setup.policy, self.origin().folder)?;
        }
        for program in terms.programs() {
            program.check(&self.config.runtime, &self.config.setup.policy).await?;
        }
        let (policy, tools) = (&self.config.setup.policy, &self.config.setup.tools);
        terms.check_tools(policy, tools, self.origin().folder, self.start.dry_run).await
    }

    /// Carves out a budget, puts the child on record, and only then sets it going. The caller
    /// holds `changing`.
    async fn create_child(
        self: &Arc<Self>,
        call: &Call,
        mut terms: StoredSpec,
        earlier: Option<&Child>,
    ) -> Answer {
        let (attempt, own) = {
            let live = lock(&self.live);
            let (calls, tokens) = (live.calls, live.tokens);
            (live.attempt, Used { attempts: 1, calls, tokens, ..Used::default() })
        };
        let left = lock(&self.record).left();
        let request = Node::new(&call.args);
        terms.budget = child_budget(left.less(own), &request)?;
        if let (Some(model), Some(parents)) = (&mut terms.model, &self.start.spec.model) {
            model.memory &= parents.memory;
        }
        let mission_id = new_id()?;
        let child = Child {
            id: earlier.map_or(&mission_id, |earlier| &earlier.id).clone(),
            version: earlier.map_or(1, |earlier| earlier.version + 1),
            mission_id: mission_id.clone(),
            objective: clip(&terms.objective, 200).into(),
            budget: terms.budget,
            reason: None,
            used: None,
        };
        let start = Start {
            format: FORMAT,
            mission_id: mission_id.clone(),
            started: Timestamp::now(),
            spec: terms,
            folder: self.start.folder.clone(),
            parent: Some(self.dir.id.clone()),
            seed: self.start.seed.map(|seed| seed.wrapping_add(attempt << 32 | call.seq << 16)),
            granted: Default::default(),
            ..*self.start
        };
        let earlier = earlier.map(|earlier| self.dir.beside(&earlier.mission_id));
        let childs =
            OpenRecord::create(self.dir.beside(&mission_id), start, earlier.as_ref()).await?;
        let answer = receipt(&child);
        lock(&self.record).append(Line::Spawn { attempt, seq: call.seq, child })?;
        OpenRecord::sync(&self.record).await?;
        self.launch(&mission_id, Some(childs));
        Ok(answer)
    }

    /// The answer that this very call had before a crash, if it got as far as making a child.
    fn receipt(&self, call: &Call) -> Option<Value> {
        let attempt = lock(&self.live).attempt;
        let history = &lock(&self.record).history;
        Some(receipt(&history.children[*history.spawned.get(&(attempt, call.seq))?]))
    }
}

fn receipt(child: &Child) -> Value {
    json!({ "id": child.id, "version": child.version, "budget": child.budget })
}

/// All that a parent learns. Work that did not pass its criteria stays with the child.
fn result(child: &Child, status: &Status) -> Value {
    let criteria = status.criteria.iter().map(
        |finding| json!({ "id": finding.id, "status": finding.verdict, "detail": finding.detail }),
    );
    let mut result = json!({
        "id": child.id,
        "version": child.version,
        "status": status.state,
        "reason": status.reason,
        "criteria": criteria.collect::<Vec<_>>(),
        "used": status.used,
    });
    if status.state == State::Completed {
        (result["output"], result["files"]) = (status.output.clone(), json!(status.files));
    }
    result
}

/// The planner's own mistake, told without the host's paths.
pub(super) fn invalid(error: impl Into<Error>) -> ToolError {
    let error: Error = error.into();
    if error.kind() != ErrorKind::Invalid {
        return error.into();
    }
    let file = error.file().and_then(|file| file.file_name());
    let file = file.map(|name| format!("{}: ", name.display())).unwrap_or_default();
    ToolError::new(ToolErrorKind::InvalidArgs, format!("{file}{}", error.diagnostic()))
}
