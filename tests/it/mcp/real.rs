//! The pinned real servers.

use super::*;

async fn exercise_everything(entry: Value) {
    let tools = tools_of(json!({"all": entry}));
    let catalogue = tools.catalogue(&allow_all()).await;
    assert!(catalogue.unavailable.is_empty(), "{:?}", catalogue.unavailable);
    assert_eq!(ok(&tools, "all.echo", json!({"message": "é 😀"})).await, "Echo: é 😀");
    let weather = ok(&tools, "all.get-structured-content", json!({"location": "Chicago"})).await;
    assert!(weather["temperature"].is_number(), "{weather}");
    assert_eq!(ok(&tools, "all.get-tiny-image", json!({})).await[1]["type"], "image");
    ok(&tools, "all.trigger-long-running-operation", json!({"duration": 0.1, "steps": 3})).await;
    let uri = ok(&tools, "all.resources.list", json!({})).await["resources"][0]["uri"].take();
    assert_eq!(ok(&tools, "all.resources.read", json!({"uri": uri})).await[0]["uri"], uri);
    let reply = call(&tools, "all.get-sum", json!({"a": 1, "b": "2"})).await;
    assert_error(&reply, "invalid_args", false, "`b` must be a number");
    tools.close().await;
}

#[tokio::test]
async fn server_everything_works_over_stdio() {
    exercise_everything(json!({"command": servers::real("everything")})).await;
}

#[tokio::test]
async fn server_everything_works_over_http() {
    let mut command = tokio::process::Command::new("node");
    command.arg("--require").arg(servers::mock_script().with_file_name("loopback.cjs"));
    command.arg(servers::real("everything")).arg("streamableHttp");
    let (_server, port) = http::spawn_listener(command).await;
    exercise_everything(json!({"type": "http", "url": format!("http://127.0.0.1:{port}/mcp")}))
        .await;
}

#[tokio::test]
async fn server_everything_works_over_the_old_transport() {
    let mut command = tokio::process::Command::new("node");
    command.arg("--require").arg(servers::mock_script().with_file_name("loopback.cjs"));
    command.arg(servers::real("everything")).arg("sse");
    let (_server, port) = http::spawn_listener(command).await;
    exercise_everything(json!({"type": "sse", "url": format!("http://127.0.0.1:{port}/sse")}))
        .await;
}

#[tokio::test]
async fn server_filesystem_is_not_sent_a_misspelt_argument() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    let tools =
        tools_of(json!({"fs": {"command": servers::real("filesystem"), "args": [folder.path()]}}));
    ok(&tools, "fs.write_file", json!({"path": path, "content": "one\ntwo\n"})).await;
    assert_eq!(
        ok(&tools, "fs.read_text_file", json!({"path": path, "head": 1})).await["content"],
        "one"
    );
    let reply = call(&tools, "fs.read_text_file", json!({"path": path, "haed": 1})).await;
    assert_error(&reply, "invalid_args", false, "`haed` (did you mean `head`?)");
    let missing = json!({"tool": "fs.read_text_file", "args": {"path": folder.path().join("no")}});
    let reply = super::relay(&tools, super::allow_all().trust("fs"), missing).await.output;
    assert_error(&reply, "failed", false, "ENOENT");
    let edits = json!([{"oldText": "three", "newText": "3"}]);
    let reply = call(&tools, "fs.edit_file", json!({"path": path, "edits": edits})).await;
    assert_error(&reply, "failed", true, "three");
    tools.close().await;
}

#[tokio::test]
async fn server_memory_keeps_its_graph_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let env = json!({"MEMORY_FILE_PATH": folder.path().join("graph.jsonl")});
    let tools = tools_of(json!({"memory": {"command": servers::real("memory"), "env": env}}));
    let entities = json!([{"name": "Ada", "entityType": "person", "observations": ["wrote"]}]);
    ok(&tools, "memory.create_entities", json!({"entities": entities})).await;
    tools.close().await;
    assert_eq!(ok(&tools, "memory.read_graph", json!({})).await["entities"], entities);
    tools.close().await;
}

#[tokio::test]
async fn the_python_servers_work() {
    let repository = tempfile::tempdir().unwrap();
    let path = repository.path();
    assert!(Command::new("git").args(["init", "--quiet"]).arg(path).status().unwrap().success());
    std::fs::write(path.join("draft.txt"), "").unwrap();
    let tools = tools_of(json!({
        "git": {"command": servers::real("git"), "args": ["--repository", path]},
        "time": {"command": servers::real("time")},
    }));
    assert_eq!(tools.catalogue(&allow_all()).await.unavailable.len(), 0);
    let status = ok(&tools, "git.git_status", json!({"repo_path": path})).await;
    assert!(status.to_string().contains("draft.txt"), "{status}");
    let args = json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"});
    assert_eq!(ok(&tools, "time.convert_time", args).await["time_difference"], "+9.0h");
    tools.close().await;
}

#[tokio::test]
async fn a_python_server_works_in_the_new_protocol_too() {
    let refuse_initialize = r#"read -r first
        case $first in
        *'"initialize"'*) echo '{"jsonrpc":"2.0","error":{"code":-32601,"message":"no"}}'; cat >/dev/null ;;
        *) { printf '%s\n' "$first"; cat; } | "$0" ;;
        esac"#;
    let args = json!(["-c", refuse_initialize, servers::real("time")]);
    let tools = tools_of(json!({"time": {"command": "sh", "args": args}}));
    let now = ok(&tools, "time.get_current_time", json!({"timezone": "UTC"})).await;
    assert_eq!(now["timezone"], "UTC");
    tools.close().await;
}
