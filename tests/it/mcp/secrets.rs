//! Credentials stay between the configuration and its server.

use super::*;

const TOKEN: &str = "tok/4f\"9a7c31e8";

fn with_token(flags: &[&str]) -> Value {
    let mut entry = servers::mock(flags);
    entry["env"] = json!({"MOCK_TOKEN": TOKEN});
    entry
}

#[track_caller]
fn assert_redacted(said: &str) {
    assert!(said.contains("[redacted:MOCK_TOKEN]") && !said.contains("9a7c31e8"), "{said}");
}

#[tokio::test]
async fn a_credential_that_a_server_echoes_reaches_no_guest_or_journal() {
    let tools = tools_of(json!({"s": with_token(&[]), "refuses": with_token(&["--refuse"])}));
    let text = json!([{"type": "text", "text": format!("it is {TOKEN}")}]);
    let in_json = json!([{"type": "text", "text": json!({"a": TOKEN}).to_string()}]);
    for (tool, args) in [
        ("s.inspect", json!({})),
        ("s.reply", json!({"result": {"content": text}})),
        ("s.reply", json!({"result": {"content": in_json}})),
        ("s.reply", json!({"result": {"structuredContent": {TOKEN: 1}}})),
        ("s.reply", json!({"result": {"isError": true, "content": text}})),
        ("s.reply", json!({"error": {"code": 1, "message": TOKEN, "data": [TOKEN]}})),
        ("s.write", json!({"crash": true})),
        ("refuses.echo", json!({})),
    ] {
        for raw in [false, true] {
            let request = json!({"tool": tool, "args": args, "raw": raw});
            let report = relay(&tools, allow_all(), request).await;
            assert_redacted(&report.output.to_string());
            // Here the guest itself supplies the token, in its request.
            let mut lines = support::lines(&report);
            lines.iter_mut().for_each(|line| line["args"] = Value::Null);
            assert_redacted(&json!(lines).to_string());
        }
    }
    assert_redacted(&json!(tools.catalogue(&allow_all()).await).to_string());
}

#[tokio::test]
async fn one_server_cannot_pass_on_the_credential_of_another() {
    let tools = tools_of(json!({"owner": with_token(&[]), "other": servers::mock(&[])}));
    assert_redacted(&ok(&tools, "other.echo", json!({"found": TOKEN})).await.to_string());
}

#[tokio::test]
async fn a_value_declared_public_is_left_in_results() {
    let mut entry = servers::mock(&[]);
    entry["env"] = json!({"OWNER": "acme-widgets", "TEAM": "platform-team"});
    entry["public"] = json!(["OWNER"]);
    let env = &ok(&tools_of(json!({"s": entry})), "s.inspect", json!({})).await["env"];
    assert_eq!([&env["OWNER"], &env["TEAM"]], ["acme-widgets", "[redacted:TEAM]"]);
}
