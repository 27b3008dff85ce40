//! The examples in the primer and the manual give what they say.

use serde_json::{Value, json};
use strategy_runtime::{Strategy, Tool, ToolError, Tools};

use super::{expect_output, python};
use crate::concurrent::policy;
use crate::support::runtime;

const PRIMER: &str = include_str!("../../../docs/primers/python.md");
const MANUAL: &str = include_str!("../../../docs/reference/python-scripts.md");

#[tokio::test]
async fn every_example_passes_check_and_gives_its_stated_output() {
    let user = Tool::new("crm.get-user", |args: Value| async move {
        (args["id"] == 7).then(|| json!({ "name": "Ada" })).ok_or(ToolError::failed("gone"))
    });
    let refund = Tool::new("crm.refund", |_: Value| async { Ok(()) });
    let (tools, policy) = (Tools::new().with(user).with(refund), policy(&[]).allow("crm.*"));
    for page in [PRIMER, MANUAL] {
        assert!(page.contains("```python\n"));
        for block in page.split("```python\n").skip(1) {
            let (script, _) = block.split_once("```").unwrap();
            let (_, expected) = script.rsplit_once("# => ").unwrap();
            let run = python(script).tools(tools.clone()).policy(policy.clone());
            assert_eq!(expect_output(run, expected).await.warnings, []);
            let found = runtime().check(&Strategy::python(script), &policy, &tools).await.unwrap();
            assert_eq!((found.errors, found.warnings), (vec![], vec![]), "{script}");
        }
    }
}
