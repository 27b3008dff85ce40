//! The secrets that an embedder names.

use serde_json::{Value, json};
use strategy_runtime::{Policy, Tool, ToolError, Tools};

use crate::support::model::{ModelServer, Reply};
use crate::support::{lines, rhai, runtime};

const SECRET: &str = "correct horse/9";

#[tokio::test]
async fn no_tool_gives_a_secret_to_a_guest_or_a_journal() {
    let server = ModelServer::scripted([Reply::http(200, SECRET)]);
    let api = json!({ "mcpServers": { "api": { "type": "rest", "url": server.url } } });
    let value = Tool::new("value", |_: Value| async { Ok(json!({ SECRET: [SECRET] })) });
    let error = Tool::new("error", |_: Value| async {
        Err::<(), _>(ToolError::failed("db://me:correct%20horse%2F9@db").data(json!(SECRET)))
    });
    let panics =
        Tool::blocking("panics", |_: Value| -> Result<(), ToolError> { panic!("{SECRET}") });
    let tools = (Tools::new().secret("DB", SECRET).unwrap().mcp_json(&api.to_string()).unwrap())
        .with(value.description(SECRET).schema(json!({ "description": SECRET })))
        .with(error)
        .with(panics)
        .fallback(|_| async { Ok(json!(SECRET)) });
    let script = r#"["value", "error", "panics", "other", "api.get"].map(|name| try_tool(name, #{ path: "" }))"#;
    let policy = Policy::new().allow("*");
    let report = rhai(script).tools(tools.clone()).policy(policy.clone()).await.unwrap();
    let replies = report.output.as_array().unwrap();
    assert_eq!(replies[0], json!({ "ok": { "[redacted:DB]": ["[redacted:DB]"] } }));
    assert_eq!(replies[1]["error"]["message"], "db://me:[redacted:DB]@db");
    assert!(replies.iter().all(|reply| reply.to_string().contains("[redacted:DB]")), "{replies:?}");
    let everything = json!([lines(&report), tools.catalogue(&policy).await]).to_string();
    assert!(!everything.contains("horse"), "{everything}");
    assert!(report.warnings[0].message.contains("held the value of `DB`"));
    assert_eq!(runtime().replay(report.record()).await.unwrap().divergence, None);
}

#[test]
fn a_secret_that_is_too_short_to_find_is_refused() {
    for value in ["", " abc\n"] {
        let error = Tools::new().secret("PIN", value).unwrap_err().to_string();
        assert!(error.contains("`PIN` is under 4 bytes") && !error.contains("abc"), "{error}");
    }
}
