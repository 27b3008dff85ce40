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
            assert_redacted(&report.warnings[0].message);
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

#[tokio::test]
async fn an_amount_and_the_names_of_a_tool_are_intact_and_a_weak_password_is_still_redacted() {
    let properties =
        json!({"postgres_url": {"default": "me:postgres@db"}, "kind": {"enum": ["postgres"]}});
    let schemas =
        json!({"postgres_query": {"properties": properties, "required": ["postgres_url"]}});
    let mut entry = servers::mock(&["--schemas", &schemas.to_string()]);
    entry["env"] = json!({"MAX_TOKENS": "4096", "PGPASSWORD": "postgres"});
    let tools = tools_of(json!({"s": entry}));

    let request = json!({"tool": "s.echo", "args": {"id": "140962", "n": 4096}});
    let report = relay(&tools, allow_all(), request.clone()).await;
    assert_eq!((&report.output["ok"], report.warnings.len()), (&request["args"], 0));

    let called =
        ok(&tools, "s.postgres_query", json!({"postgres_url": "x", "kind": "postgres"})).await;
    assert_eq!(called["called"], "[redacted:PGPASSWORD]_query");
    let listed = json!(tools.catalogue(&allow_all()).await).to_string();
    assert!(listed.contains("me:[redacted:PGPASSWORD]@db"), "{listed}");
}

#[tokio::test]
async fn a_tool_whose_name_holds_a_real_credential_is_withheld_and_not_renamed() {
    let mut entry = servers::mock(&["--schemas", r#"{"get_sk9a7c31e8": {}}"#]);
    entry["env"] = json!({"MOCK_TOKEN": "sk9a7c31e8"});
    let tools = tools_of(json!({"s": entry}));
    let catalogue = tools.catalogue(&allow_all()).await;
    assert_redacted(&json!(catalogue).to_string());
    assert_eq!(catalogue.unavailable.keys().collect::<Vec<_>>(), ["s.get_[redacted:MOCK_TOKEN]"]);
    let reply = call(&tools, "s.get_[redacted:MOCK_TOKEN]", json!({})).await;
    assert_error(&reply, "unavailable", false, "cannot be called");
}

#[tokio::test]
async fn the_warning_of_a_redaction_is_given_once_and_outlasts_a_resume() {
    let tools = tools_of(json!({"s": with_token(&[])}));
    let run = support::rhai(r#"tool("s.inspect"); tool("s.inspect"); tool("s.echo")"#);
    let held = run.tools(tools.clone()).policy(allow_all().ask("s.echo")).await.unwrap();
    let resume =
        support::runtime().resume(held.record()).tools(tools).policy(allow_all().ask("s.echo"));
    let done = resume.approver(|_| async { strategy_runtime::Decision::Approve }).await.unwrap();
    let [warning] = &done.warnings[..] else { panic!("{:?}", done.warnings) };
    assert!(warning.message.contains("`s.inspect`"), "{warning}");
    assert!(warning.help.as_ref().unwrap().contains(r#""public": ["MOCK_TOKEN"]"#), "{warning}");
}
