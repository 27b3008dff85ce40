//! The examples in the primer and the manual give what they say.

use serde_json::{Value, json};
use strategy_runtime::{Policy, Strategy, Tool, ToolError, Tools};

use super::assert_output;
use crate::support::{rhai, runtime};

const PRIMER: &str = include_str!("../../../docs/primers/rhai.md");
const MANUAL: &str = include_str!("../../../docs/reference/rhai.md");

fn tools() -> Tools {
    let user = Tool::new("crm.get-user", |args: Value| async move {
        (args["id"] == 7)
            .then(|| json!({ "id": 7, "name": "Ada" }))
            .ok_or(ToolError::failed("gone"))
    });
    let tickets = Tool::new("tickets.list", |args: Value| async move {
        let ticket = |owner, hours| json!({ "owner": owner, "hours": hours });
        Ok(match args.get("cursor") {
            None => json!({ "items": [ticket(7, 2), ticket(9, 4)], "next": "page 2" }),
            Some(_) => json!({ "items": [ticket(7, 3)], "next": null }),
        })
    });
    Tools::new().with(user).with(tickets)
}

#[tokio::test]
async fn every_example_passes_check_and_gives_its_stated_output() {
    let policy = Policy::new().allow("*");
    for page in [PRIMER, MANUAL] {
        assert!(page.contains("```rhai\n"));
        for block in page.split("```rhai\n").skip(1) {
            let (script, _) = block.split_once("```").unwrap();
            let (_, expected) = script.rsplit_once("// => ").unwrap();
            let report = rhai(script).tools(tools()).policy(policy.clone()).await.unwrap();
            assert_output(script, &report, expected);
            let findings =
                runtime().check(&Strategy::rhai(script), &policy, &tools()).await.unwrap();
            assert!(findings.errors.is_empty(), "{script}\n{findings:?}");
        }
    }
}

#[tokio::test]
async fn every_function_in_the_primers_table_exists() {
    let rows = PRIMER.lines().filter(|line| line.starts_with("| "));
    let spans = rows.flat_map(|row| row.split('`').skip(1).step_by(2));
    let names = spans.filter_map(|span| Some(span.split_once('(')?.0));
    let is_name =
        |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let calls: Vec<_> = names.filter(is_name).map(|name| format!("{name}();")).collect();
    assert!(calls.len() > 80, "{calls:?}");
    for calls in calls.chunks(20) {
        let script = Strategy::rhai(&(calls.join("\n") + "nothing_such();"));
        let findings = runtime().check(&script, &Policy::new(), &Tools::new()).await.unwrap();
        let mut unknown =
            findings.errors.iter().filter(|error| error.message.contains("no function"));
        assert!(unknown.next().unwrap().message.contains("nothing_such"), "{findings:?}");
    }
}
