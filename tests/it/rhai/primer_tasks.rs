//! Everyday tasks, with the scripts that a model wrote for them from the primer alone.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::Value;
use strategy_runtime::{Outcome, Policy, Tool, ToolError, Tools};

use crate::support::rhai;

#[derive(Deserialize)]
struct Task {
    name: String,
    input: Value,
    #[serde(default)]
    tools: BTreeMap<String, Vec<Rule>>,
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

#[tokio::test]
async fn every_task_gives_its_expected_output_and_no_warning() {
    let tasks: Vec<Task> = serde_json::from_str(include_str!("primer_tasks.json")).unwrap();
    assert_eq!(tasks.len(), 30);
    for Task { name, input, tools, script, expected } in tasks {
        let tools = tools.into_iter().map(|(name, rules)| scripted(&name, rules));
        let run = rhai(&script).input(input).tools(tools.fold(Tools::new(), Tools::with));
        let report = run.policy(Policy::new().allow("t.*")).await.unwrap();
        assert_eq!(report.outcome, Outcome::Ok, "{name}: {:?}", report.error);
        assert!(report.warnings.is_empty(), "{name}: {:?}", report.warnings);
        assert_eq!(by_value(report.output), by_value(expected), "{name}");
    }
}
