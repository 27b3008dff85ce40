//! One client's methods, and the episode that it has open.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream, Peekable};
use serde_json::{Value, json};
use tokio::io::{BufReader, ReadHalf, WriteHalf};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use super::Listener;
use super::wire::{
    self, Answer, INVALID_PARAMS, INVALID_REQUEST, LineReader, METHOD_NOT_FOUND, Message, Refusal,
    SERVER_ERROR,
};
use crate::engines::scenario::Scenario;
use crate::serve::callers::secret;
use crate::serve::capacity::Need;
use crate::serve::request::lost;
use crate::serve::scenarios::{self, Scenarios};
use crate::serve::{Server, lock};
use crate::{Cancel, Error, Result};

/// HUD's client says `hello` every two minutes while its agent works.
const IDLE: Duration = Duration::from_secs(30 * 60);

type Socket = BufReader<TcpStream>;
type Messages = Peekable<BoxStream<'static, Result<Message, Refusal>>>;

/// An episode that waits for its answer.
pub(super) struct Task {
    scenario: Scenario,
    run_id: String,
}

struct Session<'a> {
    listener: &'a Listener,
    scenarios: &'a Scenarios,
    id: String,
    task: Option<Task>,
    /// Whether it has had an episode, and so cannot mean one that another connection left.
    has_had_task: bool,
    turn: Arc<Semaphore>,
}

/// Serves a connection to its end. An episode that is then open stays for a later one.
pub(super) async fn run(listener: &Listener, first: Message, stream: Socket) -> Option<()> {
    let mut session = Session {
        listener,
        scenarios: listener.server.options.scenarios.as_ref()?,
        id: secret().ok()?,
        task: None,
        has_had_task: false,
        turn: Arc::new(Semaphore::new(1)),
    };
    let (input, mut output) = tokio::io::split(stream);
    session.converse(messages(listener.lines.clone(), first, input), &mut output).await;

    let mut parked = lock(&listener.parked);
    parked.push_back((session.id, session.task?));
    if parked.len() > listener.max_parked {
        parked.pop_front();
    }
    Some(())
}

impl Session<'_> {
    async fn converse(
        &mut self,
        mut messages: Messages,
        output: &mut WriteHalf<Socket>,
    ) -> Option<()> {
        loop {
            let message = match messages.next().await? {
                Ok(message) => message,
                Err(refusal) => return wire::refuse(output, &Value::Null, refusal).await,
            };
            let cancel = self.listener.server.halt.child();
            let answer = tokio::select! {
                biased;
                answer = self.answer(&message, &cancel) => answer,
                // HUD's client takes the next reply for that of the call that it waits for.
                true = next_cancels(&mut messages) => {
                    cancel.cancel();
                    Err(Refusal(SERVER_ERROR, "the client cancelled it".into()))
                }
            };
            wire::reply(output, &message, answer).await?;
            if message.method == "bye" {
                return Some(());
            }
        }
    }

    async fn answer(&mut self, message: &Message, cancel: &Cancel) -> Answer {
        match message.method.as_str() {
            "hello" => self.hello(&message.params),
            "tasks.list" => Ok(self.list()),
            "tasks.start" => self.start(&message.params, cancel).await,
            "tasks.grade" => self.grade(&message.params, cancel).await,
            "tasks.cancel" => {
                self.task = None;
                Ok(json!({ "cancelled": true }))
            }
            "bye" => {
                self.task = None;
                Ok(json!({ "goodbye": true }))
            }
            _ => Err(Refusal(METHOD_NOT_FOUND, "there is no such method".into())),
        }
    }

    fn hello(&mut self, params: &Value) -> Answer {
        for key in ["connections", "workspace_routes"] {
            if params[key].as_array().is_some_and(|given| !given.is_empty()) {
                let why =
                    format!("`{key}` cannot be used: the operator grants all that is reached");
                return Err(Refusal(INVALID_PARAMS, why));
            }
        }
        let wanted = &params["session_id"];
        if !wanted.is_null() && *wanted != *self.id {
            let mut parked = lock(&self.listener.parked);
            let found = parked.iter().position(|(id, _)| wanted == id);
            let (id, task) = found.and_then(|at| parked.remove(at)).ok_or_else(|| {
                let why = "that session is unknown, has no episode open, or is still connected";
                Refusal(INVALID_REQUEST, why.into())
            })?;
            (self.id, self.task, self.has_had_task) = (id, Some(task), true);
        }
        let name = self.scenarios.environment.name();
        Ok(json!({
            "session_id": self.id,
            "env": { "name": name, "version": env!("CARGO_PKG_VERSION") },
            "bindings": [self.listener.binding()],
        }))
    }

    fn list(&self) -> Value {
        let entry = |it: &Scenario| json!({ "id": it.name(), "description": it.description(), "args": it.schema() });
        let tasks = self.scenarios.environment.scenarios().iter().map(entry);
        json!({ "tasks": tasks.collect::<Vec<_>>() })
    }

    async fn start(&mut self, params: &Value, cancel: &Cancel) -> Answer {
        (self.task, self.has_had_task) = (None, true);
        let name = params["id"].as_str().ok_or_else(|| Error::invalid("`id` must be a string"))?;
        let scenario = self.scenarios.environment.scenario(name)?.clone();
        let case = match &params["args"] {
            Value::Object(args) => scenarios::case(&scenario, args)?,
            other => scenario.case(other.clone())?,
        };
        let exam = self.scenarios.exam(&self.listener.server, &scenario, cancel);
        let work =
            |server: Arc<Server>| async move { scenarios::begin(&server, &exam, &case).await };
        let (run_id, prompt) = self.job(work).await?;
        self.task = Some(Task { scenario, run_id });
        Ok(json!({ "prompt": prompt }))
    }

    async fn grade(&mut self, params: &Value, cancel: &Cancel) -> Answer {
        let answer = params["answer"].clone();
        scenarios::check_answer_size(
            answer.as_str().map_or_else(|| answer.to_string().len(), str::len),
        )?;
        if !self.has_had_task {
            self.adopt()?;
        }
        let Some(Task { scenario, run_id }) = &self.task else {
            return Err(Refusal(INVALID_REQUEST, wire::NO_TASK.into()));
        };
        let (exam, run_id) =
            (self.scenarios.exam(&self.listener.server, scenario, cancel), run_id.clone());
        // A request that is refused as busy leaves the episode open, to be graded later.
        let work = |server: Arc<Server>| async move {
            Ok(scenarios::finish(&server, &exam, &run_id, answer).await)
        };
        let reward = self.job(work).await?;
        self.task = None;
        Ok(json!({ "score": reward? }))
    }

    /// HUD's command starts a task on one connection and grades it on the next, with no session's id.
    fn adopt(&mut self) -> Result<(), Refusal> {
        let mut parked = lock(&self.listener.parked);
        if parked.len() > 1 {
            let why =
                "several sessions have left a task; send `hello` with the `session_id` of yours";
            return Err(Refusal(INVALID_REQUEST, why.into()));
        }
        self.task = parked.pop_front().map(|(_, task)| task);
        self.has_had_task = self.task.is_some();
        Ok(())
    }

    /// Waits for a turn, and does `work` on the guests' threads.
    async fn job<T, F>(&self, work: impl FnOnce(Arc<Server>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let server = &self.listener.server;
        let turn = server.capacity.admit(&self.turn, Need::AnyTurn).await?;
        let work = work(Arc::clone(server));
        let job = async move {
            let _turn = turn;
            work.await
        };
        server.guests.spawn(job).await.map_err(lost)?
    }
}

/// A stream keeps half a line while something else is awaited.
fn messages(lines: LineReader, first: Message, input: ReadHalf<Socket>) -> Messages {
    let rest = stream::unfold((lines, BufReader::new(input)), |(lines, mut input)| async move {
        let message = lines.read(&mut input, IDLE).await?;
        Some((message, (lines, input)))
    });
    stream::iter([Ok(first)]).chain(rest).boxed().peekable()
}

async fn next_cancels(messages: &mut Messages) -> bool {
    let next = Pin::new(messages).peek().await;
    matches!(next, Some(Ok(message)) if matches!(&*message.method, "tasks.cancel" | "bye"))
}
