//! `tool`, `tools` and `ToolError`.

use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::{Policy, Report, Tool, ToolError, ToolErrorKind, Tools};

use super::{expect_output, expect_outputs, failure, python};
use crate::concurrent::policy;
use crate::support::{lines, servers};

/// Tools that each answer with their own name.
pub fn named(names: &[&'static str]) -> Tools {
    let tool = |name: &'static str| Tool::new(name, move |_: Value| async move { Ok(name) });
    names.iter().copied().map(tool).fold(Tools::new(), Tools::with)
}

fn called(report: &Report) -> Vec<&str> {
    report.calls.iter().map(|call| &*call.tool).collect()
}

#[tokio::test]
async fn a_call_takes_a_value_or_keywords_and_blocks_unless_it_is_awaited() {
    expect_outputs(&[
        ("[tool('echo'), tool('echo', None), tool('echo', [1])]", "[{}, null, [1]]"),
        ("tool('echo', {'b': 1}, name=2, args=3)", r#"{"b": 1, "name": 2, "args": 3}"#),
        ("await tools.echo(self=1)", r#"{"self": 1}"#),
        ("[await tool('echo', tool('echo', n)) for n in range(40)][-1]", "39"),
        ("call = tool\nawait call(*['echo', 1])", "1"),
        ("args = [1]\ncall = tools['echo'](args)\nargs.append(2)\nawait call", "[1]"),
        ("import asyncio\nasyncio.run(tools.echo(1))", "1"),
        ("import asyncio\nawait asyncio.gather(tool('echo', 1), tool('echo', 2))", "[1, 2]"),
        (
            "import asyncio\njobs = []\njobs.append(tool('echo', 1))\nawait asyncio.gather(*jobs)",
            "[1]",
        ),
        ("import asyncio\nasync def tool(n): return n\nawait asyncio.gather(tool(1))", "[1]"),
    ])
    .await;
}

#[tokio::test]
async fn a_tool_error_has_all_that_the_tool_said() {
    let busy = Tool::new("t.busy", |_: Value| async {
        let error = ToolError::new(ToolErrorKind::RateLimited, "later").maybe_applied();
        Err::<(), _>(error.retry_after(Duration::from_secs(2)).data(json!([1])))
    });
    let tools = Tools::new().with(busy);
    let script = "
try:
    await tools.t.busy()
except ToolError as e:
    [e.kind, e.message, str(e), e.maybe_applied, e.retry_after_ms, e.data, e.tool]";
    let expected = r#"["rate_limited", "later", "later", true, 2000, [1], "t.busy"]"#;
    expect_output(python(script).tools(tools.clone()), expected).await;
    let error = failure(python("tool('t.busy')").tools(tools)).await;
    assert_eq!(error.message, "ToolError: rate_limited: `t.busy`: later");
}

#[tokio::test]
async fn an_underscore_finds_the_exact_name_once_and_a_replay_needs_no_tools() {
    let script = "[await tools.t.get_user() for _ in range(2)] + [await tools.t.a_b()]";
    let run = python(script).tools(named(&["t.get-user", "t.a_b"]));
    let report = expect_output(run, r#"["t.get-user", "t.get-user", "t.a_b"]"#).await;
    assert_eq!(called(&report), ["t.get-user", "t.get-user", "t.a_b"]);
    assert_eq!(lines(&report).iter().filter(|line| line["type"] == "name").count(), 2);

    let recorded = Tools::from_record(report.record()).unwrap();
    expect_output(python(script).tools(recorded), &report.output.to_string()).await;
}

#[tokio::test]
async fn two_tools_that_fit_are_an_error_unless_the_policy_hides_one() {
    let tools = named(&["t.a-b", "t.a_b"]);
    let error = failure(python("await tools.t.a_b()").tools(tools.clone())).await;
    assert!(error.message.contains("fits `t.a-b` and `t.a_b`"), "{error}");
    expect_output(python("await tools['t.a_b']()").tools(tools.clone()), r#""t.a_b""#).await;
    let run = python("await tools.t.a_b()").tools(tools).policy(policy(&[]).deny("t.a_b"));
    expect_output(run, r#""t.a-b""#).await;
}

#[tokio::test]
async fn a_loose_name_neither_reaches_nor_reveals_a_hidden_tool() {
    let script =
        "try:\n    await tools.t.drop_all()\nexcept ToolError as e:\n    [e.kind, e.message]";
    let outputs = async |policy: Policy| {
        let mut outputs = Vec::new();
        for tools in [named(&["t.drop-all"]), named(&[])] {
            outputs.push(python(script).tools(tools).policy(policy.clone()).await.unwrap().output);
        }
        outputs
    };
    for (policy, kind) in [
        (Policy::new(), "denied"),
        (policy(&[]).deny("t.drop*"), "denied"),
        (policy(&[]).deny("t.*-all"), "unknown_tool"),
        (policy(&[]).deny("t.drop-all"), "denied"),
    ] {
        let outputs = outputs(policy).await;
        assert_eq!((&outputs[0][0], &outputs[0]), (&json!(kind), &outputs[1]));
    }
}

#[test]
fn a_loose_name_finds_a_tool_of_an_mcp_server() {
    let (lab, _) = (crate::audit::Lab::new(), python(""));
    let server = json!({ "command": servers::real("everything") });
    lab.write("servers.json", json!({ "mcpServers": { "every-thing": server } }).to_string());
    lab.write("a.py", "await tools.every_thing.get_sum(a=1, b=2)");
    let report = lab.json(0, "run a.py --mcp servers.json --allow every-thing.*");
    assert_eq!(report["calls"][0]["tool"], "every-thing.get-sum");
    assert_eq!(lab.json(0, "replay last")["output"], report["output"]);
}

#[test]
fn a_raw_call_gives_the_whole_mcp_result_whether_it_blocks_or_is_awaited() {
    let (lab, _) = (crate::audit::Lab::new(), python(""));
    let server = json!({ "command": servers::real("everything") });
    lab.write("servers.json", json!({ "mcpServers": { "e": server } }).to_string());
    let script = "import asyncio
results = [tool.raw('e.echo', message='a'), await tool.raw('e.echo', {'message': 'b'})]
results += await asyncio.gather(*(tool.raw('e.echo', message=text) for text in 'cd'))
[result['content'][0]['text'] for result in results] + [tool.raw('echo', raw=1)]";
    lab.write("a.py", script);
    let report = lab.json(0, "run a.py --mcp servers.json --allow e.* --allow echo");
    assert_eq!(report["output"], json!(["Echo: a", "Echo: b", "Echo: c", "Echo: d", { "raw": 1 }]));
    assert_eq!(lab.json(0, "replay last")["output"], report["output"]);
}
