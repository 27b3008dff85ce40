//! Everyday tasks, with the scripts that a model wrote for them from a primer alone.
//!
//! Rhai has tasks of its own. The other languages share tests/everyday/tasks.json.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::Value;
use strategy_runtime::{Policy, Strategy, Tool, ToolError, Tools};

use crate::support::runtime;

#[derive(Deserialize)]
struct Task {
    name: String,
    input: Value,
    #[serde(default)]
    tools: BTreeMap<String, Vec<Rule>>,
    #[serde(default)]
    script: String,
    expected: Value,
}

/// A scripted reply: to these arguments or to any, once or always.
#[derive(Deserialize)]
struct Rule {
    args: Option<Value>,
    #[serde(default)]
    once: bool,
    reply: Reply,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply {
    Ok(Value),
    Error(ToolError),
}

/// A tool that answers by the first rule that matches.
fn scripted(name: &str, rules: Vec<Rule>) -> Tool {
    let rules = Mutex::new(rules);
    Tool::new(&format!("t.{name}"), move |args: Value| {
        let mut rules = rules.lock().unwrap();
        let matches = |rule: &Rule| rule.args.as_ref().is_none_or(|wanted| *wanted == args);
        let reply = rules.iter().position(matches).map(|index| match rules[index].once {
            true => rules.remove(index).reply,
            false => rules[index].reply.clone(),
        });
        ready(match reply {
            Some(Reply::Ok(value)) => Ok(value),
            Some(Reply::Error(error)) => Err(error),
            None => Err(ToolError::failed("no scripted reply")),
        })
    })
}

/// Makes every number a float, so that `2` equals `2.0`.
fn by_value(value: Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(by_value).collect(),
        Value::Object(fields) => fields.into_iter().map(|(k, v)| (k, by_value(v))).collect(),
        other => other,
    }
}

fn shared_tasks(scripts: &str) -> Vec<Task> {
    let mut scripts: BTreeMap<String, String> = serde_json::from_str(scripts).unwrap();
    let tasks: Vec<Task> = serde_json::from_str(include_str!("../everyday/tasks.json")).unwrap();
    tasks
        .into_iter()
        .map(|task| Task { script: scripts.remove(&task.name).unwrap(), ..task })
        .collect()
}

/// Each task must give its expected output, and no warning.
async fn assert_all_right(tasks: Vec<Task>, strategy: fn(&str) -> Strategy) {
    assert_eq!(tasks.len(), 30);
    let mut wrong = Vec::new();
    for Task { name, input, tools, script, expected } in tasks {
        let tools = tools.into_iter().map(|(name, rules)| scripted(&name, rules));
        let run = runtime().run(&strategy(&script)).input(input);
        let run = run.tools(tools.fold(Tools::new(), Tools::with));
        let report = run.policy(Policy::new().allow("t.*")).await.unwrap();
        let is_right = by_value(report.output.clone()) == by_value(expected);
        if !is_right || report.error.is_some() || !report.warnings.is_empty() {
            wrong.push(format!(
                "{name}: {} {:?} {:?}",
                report.output, report.error, report.warnings
            ));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn every_rhai_script_is_right() {
    let tasks = serde_json::from_str(include_str!("../everyday/rhai_tasks.json")).unwrap();
    assert_all_right(tasks, Strategy::rhai).await;
}

#[tokio::test]
async fn every_python_script_is_right() {
    assert_all_right(shared_tasks(include_str!("../everyday/python.json")), Strategy::python).await;
}

#[tokio::test]
async fn every_typescript_script_is_right() {
    let tasks = shared_tasks(include_str!("../everyday/typescript.json"));
    assert_all_right(tasks, Strategy::typescript).await;
}
