//! `Request`: a tool's call, an approval or a server's question for Python, and its answer.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use serde_json::Value;
use strategy_runtime::{Call, Decision, Elicitation, ElicitationAnswer, ToolError, Waiting};
use tokio::sync::oneshot;

use crate::json::{from_python, parse, to_python};
use crate::schedule::{Errand, PyErrand, Work, follow, lock, schedule};

type Answer = Result<Value, ToolError>;

#[pyclass(frozen)]
pub struct Request {
    subject: Subject,
    line: Arc<Mutex<Line>>,
}

enum Subject {
    Call(Call),
    /// A `Waiting` or an `Elicitation`.
    Question(Value),
}

/// The way back to the run. It is open for as long as there is a sender.
struct Line {
    sender: Option<oneshot::Sender<Answer>>,
    if_abandoned: Option<Py<PyAny>>,
}

/// Tells Python when the run stops waiting.
struct HangUp(Arc<Mutex<Line>>);

impl Drop for HangUp {
    fn drop(&mut self) {
        let mut line = lock(&self.0);
        if let (Some(_), Some(tell)) = (line.sender.take(), line.if_abandoned.take()) {
            schedule(Work::Errand(Errand(Arc::new(tell), None)));
        }
    }
}

async fn ask(function: Arc<Py<PyAny>>, subject: Subject) -> Answer {
    let (sender, answer) = oneshot::channel();
    let line = Arc::new(Mutex::new(Line { sender: Some(sender), if_abandoned: None }));
    let _hang_up = HangUp(Arc::clone(&line));
    schedule(Work::Errand(Errand(function, Some(Request { subject, line }))));
    answer.await?
}

pub async fn call(function: Arc<Py<PyAny>>, call: Call) -> Answer {
    ask(function, Subject::Call(call)).await
}

/// Anything but a clear decision leaves the question open.
pub async fn approval(function: Arc<Py<PyAny>>, waiting: Waiting) -> Decision {
    let answer = ask(function, Subject::Question(serde_json::json!(waiting))).await;
    answer.ok().and_then(|value| serde_json::from_value(value).ok()).unwrap_or(Decision::Defer)
}

/// Anything but a clear answer is no choice.
pub async fn elicitation(function: Arc<Py<PyAny>>, question: Elicitation) -> ElicitationAnswer {
    match ask(function, Subject::Question(serde_json::json!(question))).await {
        Ok(answer) if answer == "decline" => ElicitationAnswer::Decline,
        Ok(answer) if answer.get("accept").is_some() => {
            ElicitationAnswer::Accept(answer["accept"].clone())
        }
        _ => ElicitationAnswer::Cancel,
    }
}

impl Request {
    fn send(&self, py: Python<'_>, answer: Answer, carry_on: bool) -> Option<PyErrand> {
        let sender = lock(&self.line).sender.take()?;
        let send = || drop(sender.send(answer));
        if !carry_on {
            send();
            return None;
        }
        py.detach(|| follow(send)).map(|errand| errand.into_python(py))
    }
}

#[pymethods]
impl Request {
    /// The tool's name, its arguments, and whether the run still waits. A question has no name.
    fn open<'py>(&self, py: Python<'py>) -> PyResult<(Option<&str>, Bound<'py, PyAny>, bool)> {
        let (name, args) = match &self.subject {
            Subject::Call(call) => (Some(&*call.tool), &call.args),
            Subject::Question(question) => (None, question),
        };
        let args = to_python(py, args)?;
        Ok((name, args, lock(&self.line).sender.is_some()))
    }

    /// `RUN:SEQ`.
    fn id(&self) -> Option<String> {
        match &self.subject {
            Subject::Call(call) => Some(call.id()),
            Subject::Question(_) => None,
        }
    }

    /// With `carry_on`, this thread goes on with the run, and gets its next errand.
    fn answer(&self, value: &Bound<'_, PyAny>, carry_on: bool) -> Option<PyErrand> {
        let answer = from_python(value, "the tool's result").map_err(|error| {
            ToolError::failed(error.value(value.py()).to_string()).maybe_applied()
        });
        self.send(value.py(), answer, carry_on)
    }

    /// Answers with a `ToolError`'s fields, or with `None` suspends the run.
    fn fail(&self, error: &Bound<'_, PyAny>, carry_on: bool) -> Option<PyErrand> {
        let failure = match parse::<Option<ToolError>>(error, "the tool's error") {
            Ok(failure) => failure.unwrap_or_else(ToolError::suspend),
            Err(fault) => ToolError::failed(fault.value(error.py()).to_string()).maybe_applied(),
        };
        self.send(error.py(), Err(failure), carry_on)
    }

    /// Has an errand call `tell` if the run stops waiting, or has stopped already.
    fn if_abandoned(&self, tell: Py<PyAny>) {
        let mut line = lock(&self.line);
        match line.sender {
            Some(_) => line.if_abandoned = Some(tell),
            None => schedule(Work::Errand(Errand(Arc::new(tell), None))),
        }
    }
}
