//! `maybe_applied` is false only if the tool did not run.

use strategy_runtime::CallStatus;

use super::http::{Listening, spawn_listener};
use super::*;

async fn write(tools: &Tools, args: Value) -> (Value, CallStatus) {
    let report = relay(tools, allow_all(), json!({"tool": "s.write", "args": args})).await;
    (report.output["error"]["maybe_applied"].clone(), report.calls[0].status)
}

/// Has a server on an official SDK go wrong in each way after its effect, over each transport.
async fn exercise_sdk(program: &Path, script: &str) {
    let script = servers::mock_script().with_file_name(script);
    let modules = servers::installed("node/node_modules");
    for transport in ["stdio", "sse", "json"] {
        let effects = Log::new();
        let args = [script.to_str().unwrap(), effects.path(), transport];
        let (entry, _listener) = if transport == "stdio" {
            (json!({"command": program, "args": args, "env": {"NODE_PATH": modules}}), None)
        } else {
            let mut command = tokio::process::Command::new(program);
            command.args(args).env("NODE_PATH", &modules);
            let (process, port) = spawn_listener(command).await;
            (json!({"url": format!("http://127.0.0.1:{port}/mcp")}), Some(process))
        };
        let tools = tools_of(json!({"s": entry}));
        let refused = write(&tools, json!({"then": 1, "code": 0})).await;
        assert_eq!((refused, effects.entries().len()), ((json!(false), CallStatus::Failed), 0));

        let rejections = [-32700, -32600, -32601, -32602, -32603].map(|code| ("reject", code));
        let cases = [("ask", 0), ("throw", 0)].into_iter().chain(rejections).chain([("exit", 0)]);
        for (earlier, (then, code)) in cases.enumerate() {
            let told = write(&tools, json!({"then": then, "code": code})).await;
            assert_eq!(effects.entries().len(), earlier + 1, "{transport} {then} {code}");
            assert_eq!(told.0, true, "{transport} {then} {code}");
            if then == "exit" {
                assert_eq!(told.1, CallStatus::Unknown, "{transport}");
            }
        }
        tools.close().await;
    }
}

#[tokio::test]
async fn no_error_of_the_python_sdk_passes_a_write_off_as_unsent() {
    exercise_sdk(&servers::installed("python/bin/python"), "sdk_server.py").await;
}

#[tokio::test]
async fn no_error_of_the_typescript_sdk_passes_a_write_off_as_unsent() {
    exercise_sdk(Path::new("node"), "sdk_server.cjs").await;
}

#[tokio::test]
async fn only_an_http_status_that_refuses_the_request_says_that_a_write_did_not_run() {
    let server = Listening::start(&[]).await;
    let tools = server.tools("/mcp");
    for (status, id, code, may_have_run) in [
        (504, "null", -32000, true),
        (502, "null", -32600, true),
        (500, "$ID", -32602, true),
        (408, "null", -32000, true),
        (499, "null", -32000, true),
        (200, "null", -32000, true),
        // Under 2026-07-28 this is how a tool's own -32602 arrives.
        (400, "$ID", -32602, true),
        (400, "null", -32000, false),
        (401, "$ID", -32000, false),
        (429, "$ID", -32000, false),
    ] {
        let body =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":"no"}}}}"#);
        let recorded = if may_have_run { CallStatus::Unknown } else { CallStatus::Failed };
        let told = write(&tools, json!({"status": status, "body": body})).await;
        assert_eq!(told, (json!(may_have_run), recorded), "{status} {id}");
    }
}

#[tokio::test]
async fn a_list_that_the_python_sdk_splits_into_blocks_gets_a_warning_whose_remedy_works() {
    let script = servers::mock_script().with_file_name("sdk_server.py");
    let python = servers::installed("python/bin/python");
    let tools = tools_of(json!({"s": {"command": python, "args": [script, "/dev/null", "stdio"]}}));
    let remedy = ".map(|block| parse_json(block.text))";
    let run = support::rhai(&format!(r#"tool("s.rows"){remedy}.map(|row| row.id)"#));
    let report = run.tools(tools.clone()).policy(allow_all()).await.unwrap();
    assert_eq!(report.output, json!([1, 2]));
    assert!(report.warnings[0].help.as_ref().unwrap().contains(remedy), "{:?}", report.warnings);
    tools.close().await;
}
