//! One condition of success, as a mission file states it.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::fields::{count, need, optional, words};
use super::{Origin, PolicyTable, Program};
use crate::base::document::{Node, SettingError};
use crate::base::text::clip;

const MAX_WINDOW: u64 = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engines::mission) struct Criterion {
    pub id: String,
    pub required: bool,
    /// Whether what the strategy itself reports counts.
    pub trusts_strategy: bool,
    /// The tools whose results count, if not all.
    pub tool: Option<String>,
    /// Where in those results its metric is, if not under `metrics`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// Whether evidence counts only if it is of the latest attempt, and no write came after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fresh: bool,
    #[serde(flatten)]
    pub test: Test,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(in crate::engines::mission) enum Test {
    MetricThreshold { metric: String, op: Op, target: Number },
    MetricTrend { metric: String, direction: Direction, window: u64, min_points: u64 },
    Event { event_name: String },
    ToolCallSucceeded { tool_name: String, min_count: u64 },
    Predicate { program: Program },
    Validator { program: Program, policy: Option<PolicyTable> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::engines::mission) enum Op {
    Below,
    AtMost,
    Above,
    AtLeast,
    Equal,
    Unequal,
}

const OPS: [(&str, Op); 6] = [
    ("<", Op::Below),
    ("<=", Op::AtMost),
    (">", Op::Above),
    (">=", Op::AtLeast),
    ("==", Op::Equal),
    ("!=", Op::Unequal),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::engines::mission) enum Direction {
    Increasing,
    Decreasing,
}

const DIRECTIONS: [(&str, Direction); 4] = [
    ("increasing", Direction::Increasing),
    ("decreasing", Direction::Decreasing),
    ("up", Direction::Increasing),
    ("down", Direction::Decreasing),
];

type ReadTest = fn(&Node<'_>, Origin<'_>) -> Result<Test, SettingError>;

/// Each kind, with its own keys and their reader.
const KINDS: [(&str, (&[&str], ReadTest)); 6] = [
    ("metric_threshold", (&["metric", "pointer", "op", "target"], threshold)),
    ("metric_trend", (&["metric", "pointer", "direction", "window", "min_points"], trend)),
    ("event", (&["event_name"], event)),
    ("tool_call_succeeded", (&["tool_name", "min_count"], calls)),
    ("predicate", (&["script", "language", "strategy"], predicate)),
    ("validator", (&["script", "language", "strategy", "policy"], validator)),
];

impl Criterion {
    pub(super) fn read(table: &Node<'_>, origin: Origin<'_>) -> Result<Self, SettingError> {
        table.entries()?;
        let (own_keys, read_test) = need(table, "kind")?.one_of(KINDS)?;
        table.only(&[&["id", "kind", "required", "source", "tool", "fresh"], own_keys].concat())?;
        let id = need(table, "id")?;
        if id.text()?.chars().count() > 80 {
            return Err(id.fault("it is longer than 80 characters"));
        }
        let source =
            optional(table, "source", |node| node.one_of([("tools", false), ("any", true)]));
        Ok(Self {
            id: words(&id)?,
            required: optional(table, "required", Node::switch)?.unwrap_or(true),
            trusts_strategy: source?.unwrap_or(false),
            tool: optional(table, "tool", pattern)?,
            pointer: pointer(table)?,
            fresh: optional(table, "fresh", Node::switch)?.unwrap_or(false),
            test: read_test(table, origin)?,
        })
    }

    pub fn program(&self) -> Option<&Program> {
        match &self.test {
            Test::Predicate { program } | Test::Validator { program, .. } => Some(program),
            _ => None,
        }
    }
}

/// A metric with no name of its own is called after its place.
fn metric(table: &Node<'_>) -> Result<String, SettingError> {
    match (table.get("metric"), pointer(table)?) {
        (None, Some(pointer)) if pointer.len() > 1 => Ok(pointer[1..].into()),
        (None, Some(_)) => words(&need(table, "id")?),
        _ => words(&need(table, "metric")?),
    }
}

fn pointer(table: &Node<'_>) -> Result<Option<String>, SettingError> {
    let Some(node) = table.get("pointer") else { return Ok(None) };
    let text = node.text()?;
    if !text.is_empty() && !text.starts_with('/') {
        let meant = text.trim_start_matches(['$', '#', '.', '/']).replace(['.', '['], "/");
        let help = format!("write pointer = \"/{}\"", clip(&meant.replace(']', ""), 200));
        return Err(node.fault("a JSON Pointer has a `/` before each key").with_help(help));
    }
    if !text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1'])) {
        return Err(node.fault("in a JSON Pointer, a key's `~` is written `~0`, and its `/` `~1`"));
    }
    if table.get("tool").is_none() {
        let help = "add tool = \"SERVER.TOOL\", for the tool whose replies it points into";
        return Err(node.fault("it needs a `tool`").with_help(help));
    }
    Ok(Some(text.into()))
}

fn threshold(table: &Node<'_>, _: Origin<'_>) -> Result<Test, SettingError> {
    let (op, target) = (need(table, "op")?, need(table, "target")?);
    // One operator is always a slip away from another, and seldom the one that was meant.
    let choices = || format!("the choices are {}", OPS.map(|(symbol, _)| symbol).join(" "));
    let number = target.value().as_number().cloned();
    Ok(Test::MetricThreshold {
        metric: metric(table)?,
        op: op.one_of(OPS).map_err(|fault| fault.with_help(choices()))?,
        target: number
            .ok_or_else(|| target.fault("it must be a number, with no quotes or unit"))?,
    })
}

fn trend(table: &Node<'_>, _: Origin<'_>) -> Result<Test, SettingError> {
    let window = optional(table, "window", |node| count(node, 2..=MAX_WINDOW))?;
    let most = window.unwrap_or(MAX_WINDOW);
    let min_points = optional(table, "min_points", |node| count(node, 2..=most))?;
    let min_points = min_points.unwrap_or(most.min(3));
    Ok(Test::MetricTrend {
        metric: metric(table)?,
        direction: need(table, "direction")?.one_of(DIRECTIONS)?,
        window: window.unwrap_or(min_points.max(5)),
        min_points,
    })
}

fn event(table: &Node<'_>, _: Origin<'_>) -> Result<Test, SettingError> {
    Ok(Test::Event { event_name: words(&need(table, "event_name")?)? })
}

fn calls(table: &Node<'_>, _: Origin<'_>) -> Result<Test, SettingError> {
    Ok(Test::ToolCallSucceeded {
        tool_name: pattern(&need(table, "tool_name")?)?,
        min_count: optional(table, "min_count", |node| count(node, 1..=u64::MAX))?.unwrap_or(1),
    })
}

fn predicate(table: &Node<'_>, origin: Origin<'_>) -> Result<Test, SettingError> {
    Ok(Test::Predicate { program: judge(table, origin)? })
}

fn validator(table: &Node<'_>, origin: Origin<'_>) -> Result<Test, SettingError> {
    let policy = PolicyTable::read(table, origin)?;
    Ok(Test::Validator { program: judge(table, origin)?, policy })
}

fn judge(table: &Node<'_>, origin: Origin<'_>) -> Result<Program, SettingError> {
    Program::read(table, need(table, "id")?.text()?, crate::language::DEFAULT, origin)?.ok_or_else(
        || {
            table
                .fault("`script` is missing")
                .with_help("give a script inline, or a file as `strategy`")
        },
    )
}

fn pattern(node: &Node<'_>) -> Result<String, SettingError> {
    node.parse(|text| crate::hooks::check_pattern(text).map(|()| text.into()))
}

impl Test {
    pub fn metric(&self) -> Option<&str> {
        match self {
            Self::MetricThreshold { metric, .. } | Self::MetricTrend { metric, .. } => Some(metric),
            _ => None,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::MetricThreshold { .. } => "metric_threshold",
            Self::MetricTrend { .. } => "metric_trend",
            Self::Event { .. } => "event",
            Self::ToolCallSucceeded { .. } => "tool_call_succeeded",
            Self::Predicate { .. } => "predicate",
            Self::Validator { .. } => "validator",
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MetricThreshold { metric, op, target } => write!(f, "{metric} {op} {target}"),
            Self::MetricTrend { metric, direction, window, .. } => {
                write!(f, "{metric} is {direction} over its last {window} values")
            }
            Self::Event { event_name } => write!(f, "the event {event_name} happens"),
            Self::ToolCallSucceeded { tool_name, min_count } => {
                write!(f, "calls to {tool_name} that succeed: at least {min_count}")
            }
            Self::Predicate { program } => write!(f, "{} holds", program.name),
            Self::Validator { program, .. } => write!(f, "{} accepts the work", program.name),
        }
    }
}

impl Op {
    /// Whether it holds for a value that compares with the target like this.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Below => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Above => order.is_gt(),
            Self::AtLeast => order.is_ge(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(OPS.iter().find(|(_, op)| op == self).map_or("", |(symbol, _)| symbol))
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Increasing { "increasing" } else { "decreasing" })
    }
}
