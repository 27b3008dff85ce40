//! Running a strategy natively, under `cargo test`, against mock tools.
//!
//! Arguments and values cross as JSON, as they do in the sandbox. There is no policy and there are
//! no limits. `echo`, `report.metric` and `report.event` are always there, and can be replaced.
//!
//! ```
//! use strategy_sdk::testing::Mock;
//! use strategy_sdk::{Result, call, metric};
//!
//! fn double(n: i64) -> Result<i64> {
//!     metric("asked", n)?;
//!     Ok(call("calc.add", [n, n])?)
//! }
//!
//! let run = Mock::new().tool("calc.add", |[a, b]: [i64; 2]| Ok(a + b)).run(|| double(21));
//! assert_eq!(run.output?, 42);
//! assert_eq!(run.metrics["asked"], 21.0);
//! assert_eq!(run.calls[1].tool, "calc.add");
//! # Ok::<(), strategy_sdk::Error>(())
//! ```

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{ToolError, ToolErrorKind, Value, codec};

type Reply = Result<Box<RawValue>, ToolError>;
type Tool = Box<dyn FnMut(&str) -> Reply>;

thread_local! {
    /// One a thread, so that tests can run in parallel.
    static ACTIVE: RefCell<Option<Mock>> = const { RefCell::new(None) };
    /// Answers outside [`Mock::run`].
    static BUILT_INS: RefCell<Mock> = RefCell::default();
}

/// A set of mock tools.
#[derive(Default)]
#[must_use = "mock tools answer only inside `run`"]
pub struct Mock {
    tools: BTreeMap<String, Tool>,
    calls: Vec<Call>,
    metrics: BTreeMap<String, f64>,
    events: Vec<Event>,
    sleeps: Vec<Duration>,
    latencies: BTreeMap<String, Duration>,
    /// Simulated time, which passes only as the strategy sleeps or waits.
    now: Duration,
    /// The reply to each started call, by when it is due and its number.
    started: BTreeMap<(Duration, u64), String>,
    cancelled: Vec<Call>,
}

/// What a strategy did under a [`Mock`].
#[derive(Debug)]
#[non_exhaustive]
pub struct MockRun<T> {
    /// What it returned.
    pub output: T,
    /// Every call in order, the built-ins' too.
    pub calls: Vec<Call>,
    /// The last value of each metric.
    pub metrics: BTreeMap<String, f64>,
    /// Its events, in order.
    pub events: Vec<Event>,
    /// Each [`sleep`](crate::sleep), none of which took any time.
    pub sleeps: Vec<Duration>,
    /// The started calls that it cancelled. Their tools ran all the same.
    pub cancelled: Vec<Call>,
}

/// A call that a strategy made.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Value,
}

/// An event that a strategy reported.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The event's name.
    pub name: String,
    /// What came with it.
    #[serde(default)]
    pub data: Value,
}

impl Mock {
    /// The built-in tools alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool. A call whose arguments are not an `A` fails as [`ToolErrorKind::InvalidArgs`].
    pub fn tool<A: DeserializeOwned, T: Serialize>(
        mut self,
        name: impl Into<String>,
        mut answer: impl FnMut(A) -> Result<T, ToolError> + 'static,
    ) -> Self {
        self.tools.insert(name.into(), Box::new(move |args| value(answer(arguments(args)?)?)));
        self
    }

    /// Makes a tool's answers take this long in simulated time, and no real time. That decides the
    /// order of [started](crate::start) calls, and which of them a timeout beats.
    pub fn latency(mut self, name: impl Into<String>, latency: Duration) -> Self {
        self.latencies.insert(name.into(), latency);
        self
    }

    /// Runs `strategy` with these tools answering the calls that it makes on this thread.
    pub fn run<T>(self, strategy: impl FnOnce() -> T) -> MockRun<T> {
        let _outer = Restore(ACTIVE.replace(Some(self)));
        let output = strategy();
        let Self { calls, metrics, events, sleeps, cancelled, .. } =
            ACTIVE.take().unwrap_or_default();
        MockRun { output, calls, metrics, events, sleeps, cancelled }
    }

    /// When the calls from index `first` on will all have been answered.
    fn due(&self, first: usize) -> Duration {
        let latencies =
            self.calls[first..].iter().filter_map(|call| self.latencies.get(&call.tool));
        self.now.saturating_add(latencies.copied().max().unwrap_or_default())
    }

    fn sleep(&mut self, duration: Duration) {
        self.sleeps.push(duration);
        self.now = self.now.saturating_add(duration);
    }

    fn reply(&mut self, request: &RawValue) -> String {
        match self.answer(request) {
            Ok(value) => format!(r#"{{"ok":{value}}}"#),
            Err(error) => serde_json::json!({ "error": error }).to_string(),
        }
    }

    fn answer(&mut self, request: &RawValue) -> Reply {
        #[derive(Deserialize)]
        struct Metric {
            name: String,
            value: f64,
        }
        let call: Call = arguments(request.get())?;
        self.calls.push(call.clone());
        let args = call.args.to_string();
        if let Some(tool) = self.tools.get_mut(&call.tool) {
            return tool(&args);
        }
        match call.tool.as_str() {
            "echo" => return value(call.args),
            "report.event" => self.events.push(arguments(&args)?),
            "report.metric" => {
                let Metric { name, value } = arguments(&args)?;
                self.metrics.insert(name, value);
            }
            _ => {
                let help = "no mock tool has this name: add one with `Mock::tool`";
                return Err(ToolError::new(ToolErrorKind::UnknownTool, help));
            }
        }
        value(())
    }
}

/// Puts a thread's mock back, also when a test panics.
struct Restore(Option<Mock>);

impl Drop for Restore {
    fn drop(&mut self) {
        ACTIVE.set(self.0.take());
    }
}

fn arguments<A: DeserializeOwned>(json: &str) -> Result<A, ToolError> {
    codec::decode(json).map_err(|why| ToolError::new(ToolErrorKind::InvalidArgs, why))
}

fn value(value: impl Serialize) -> Reply {
    codec::encode(&value).map_err(|why| ToolError::new(ToolErrorKind::Failed, why))
}

fn with_mock<T>(work: impl FnOnce(&mut Mock) -> T) -> T {
    // Taken out meanwhile, so that a mock tool can itself use the SDK.
    match &mut Restore(ACTIVE.take()).0 {
        Some(mock) => work(mock),
        None => BUILT_INS.with_borrow_mut(work),
    }
}

fn json(message: &[u8]) -> &RawValue {
    serde_json::from_slice(message).expect("the SDK writes JSON")
}

pub(crate) fn dispatch(message: &[u8]) -> Vec<u8> {
    with_mock(|mock| {
        let (message, first) = (json(message), mock.calls.len());
        let reply = match serde_json::from_str::<Vec<&RawValue>>(message.get()) {
            Ok(batch) => {
                let replies: Vec<String> =
                    batch.iter().map(|request| mock.reply(request)).collect();
                format!("[{}]", replies.join(","))
            }
            Err(_) => mock.reply(message),
        };
        mock.now = mock.due(first);
        reply.into_bytes()
    })
}

pub(crate) fn call_start(request: &[u8]) -> u64 {
    with_mock(|mock| {
        let index = mock.calls.len();
        let (reply, seq) = (mock.reply(json(request)), index as u64 + 1);
        mock.started.insert((mock.due(index), seq), reply);
        seq
    })
}

pub(crate) fn call_wait(timeout: Option<Duration>) -> Option<(u64, Vec<u8>)> {
    with_mock(|mock| {
        let deadline = timeout.map(|timeout| mock.now.saturating_add(timeout));
        let Some(next) = mock.started.first_entry() else {
            mock.sleep(timeout?);
            return None;
        };
        if let Some(deadline) = deadline.filter(|&deadline| deadline < next.key().0) {
            mock.now = deadline;
            return None;
        }
        let ((due, seq), reply) = next.remove_entry();
        mock.now = mock.now.max(due);
        Some((seq, reply.into_bytes()))
    })
}

pub(crate) fn call_cancel(seq: u64) {
    with_mock(|mock| {
        if let Some(&key) = mock.started.keys().find(|key| key.1 == seq) {
            mock.started.remove(&key);
            mock.cancelled.extend(mock.calls.get(seq as usize - 1).cloned());
        }
    });
}

/// Returns whether a mock was there to record it.
pub(crate) fn record_sleep(duration: Duration) -> bool {
    ACTIVE.with_borrow_mut(|mock| mock.as_mut().map(|m| m.sleep(duration)).is_some())
}
