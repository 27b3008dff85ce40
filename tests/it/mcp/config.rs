//! Configuration files as people and other clients write them.

use super::*;

fn mistake(text: &str) -> String {
    Tools::new().mcp_json(text).unwrap_err().to_string()
}

#[tokio::test]
async fn an_editors_file_loads_however_it_was_saved() {
    let folder = tempfile::Builder::new().prefix("mes outils é").tempdir().unwrap();
    std::fs::create_dir(folder.path().join("work")).unwrap();
    let text = r#"{
        // A comment.
        "inputs": [],
        "servers": {
            "off": {"type": "sse", "url": "${input:url}", "disabled": true},
            "s": {
                "type": "stdio", "command": "${STRATEGY_TEST_UNSET:-python3}", "args": [SCRIPT,],
                "cwd": "work", "autoApprove": [], /* another client's key */
                "env": {"PORT": 80, "A": "é $${x}", "A_NAME": "${env:CARGO_PKG_NAME}"},
            },
        },
    }"#;
    let text = text.replace("SCRIPT", &json!(servers::mock_script()).to_string());
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), windows.into_bytes(), wide] {
        let file = folder.path().join("mcp é.json");
        std::fs::write(&file, bytes).unwrap();
        let tools = Tools::new().mcp_file(&file).unwrap();
        let seen = ok(&tools, "s.inspect", json!({})).await;
        let env = &seen["env"];
        assert_eq!([&env["PORT"], &env["A"], &env["A_NAME"]], ["80", "é ${x}", "strategy-runtime"]);
        assert_eq!(seen["cwd"], json!(folder.path().join("work").canonicalize().unwrap()));
        assert_error(&call(&tools, "off.x", json!({})).await, "unknown_tool", false, "off");
    }
}

#[test]
fn a_mistake_in_an_entry_is_named_with_its_line() {
    for (entry, words) in [
        (r#""s": {"type": "ws", "url": "ws://localhost"}"#, r#"must be "stdio", "http""#),
        (r#""s": {"command": "x", "args": ["${OPEN"]}"#, "is not closed"),
        (r#""s": {"command": "x", "args": "-y"}"#, "s.args`: it must be a list"),
        (r#""s": {"command": []}"#, "s.command`: it is empty"),
        (r#""s": {"command": "x", "arg": []}"#, "did you mean `args`?"),
        (r#""s": {"command": "x", "disabled": "yes"}"#, "must be true or false"),
        (r#""s": {"command": "x", "disabledTool": ["a"]}"#, "did you mean `disabledTools`?"),
        (r#""s": {"command": "x", "startupTimeout": -1}"#, "positive number"),
        (r#""s": {"command": "x" "args": []}"#, "Expected comma"),
        (r#""s": {"command": "x", "url": "http://localhost"}"#, "either `command`"),
        (r#""s": {}"#, "either `command`"),
        (r#""s": {"url": "localhost/hunter2"}"#, "must be an address"),
        (
            r#""s": {"url": "http://localhost", "headers": {"K": "hunter2\nx"}}"#,
            "control character",
        ),
        (r#""s": {"command": "x", "sandboxEnabled": true}"#, "the editor's sandbox"),
        (r#""model": {"command": "x"}"#, "is reserved"),
        (r#""s": {"command": "x"}, "s": {"command": "y"}"#, "`s` appears twice"),
    ] {
        let message = mistake(&format!("{{\r\n\"mcpServers\": {{\r\n{entry}\r\n}}}}"));
        assert!(message.starts_with("line 3, column ") && message.contains(words), "{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_file_that_is_no_configuration_is_named() {
    let file = NamedTempFile::new().unwrap();
    for (text, words) in [
        ("", "it is empty"),
        ("```json\n{}\n```", "code fence"),
        ("{“mcpServers”: {}}", "curly quotes"),
        ("[]", "no `mcpServers`"),
        (r#"{"command": "x", "env": {}}"#, "no `mcpServers`"),
        ("[servers]\ncommand = 1", "not valid JSON"),
        (&"[".repeat(100_000), "not valid JSON"),
    ] {
        std::fs::write(&file, text).unwrap();
        let error = Tools::new().mcp_file(&file).unwrap_err();
        assert_eq!(error.file(), Some(file.path()));
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_second_file_cannot_replace_a_server() {
    let text = r#"{"mcpServers": {"s": {"command": "x"}}}"#;
    let error = Tools::new().mcp_json(text).unwrap().mcp_json(text).unwrap_err();
    assert!(error.to_string().contains("already that of another server"), "{error}");
}
