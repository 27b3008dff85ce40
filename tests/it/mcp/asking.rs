//! Questions to the user, resources and further rounds, on every transport and in both eras.

use std::sync::{Arc, Mutex};

use strategy_runtime::{Cancel, ElicitationAnswer, Mode, Outcome};
use tokio::process::Child;

use super::http::spawn_listener;
use super::*;

/// The transport, and whether it is protocol 2026-07-28.
const WAYS: [(&str, bool); 4] = [("stdio", false), ("http", false), ("sse", false), ("http", true)];

/// The entry of a server on the official Python SDK.
async fn asking(transport: &str, is_modern: bool) -> (Value, Option<Child>) {
    let python = servers::installed("python/bin/python");
    let script = servers::mock_script().with_file_name("asking.py");
    if transport == "stdio" {
        return (json!({"command": python, "args": [script, transport]}), None);
    }
    let mut command = tokio::process::Command::new(python);
    command.arg(script).arg(transport).args(is_modern.then_some("modern"));
    let (process, port) = spawn_listener(command).await;
    let path = if transport == "sse" { "sse" } else { "mcp" };
    (json!({"url": format!("http://127.0.0.1:{port}/{path}")}), Some(process))
}

fn answer_in(report: &Report) -> Value {
    let text = report.output["ok"]["result"].as_str().unwrap_or_else(|| panic!("{report:?}"));
    text.parse().unwrap()
}

fn recorded(report: &Report) -> Vec<Value> {
    support::lines(report).into_iter().filter(|line| line["type"] == "decision").collect()
}

async fn order(tools: &Tools) -> Report {
    relay(tools, allow_all(), json!({"tool": "s.order"})).await
}

#[tokio::test]
async fn a_question_reaches_the_callback_and_the_journal_and_a_replay_asks_nobody() {
    for (transport, is_modern) in WAYS {
        let (entry, _server) = asking(transport, is_modern).await;
        let asked = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&asked);
        let tools = tools_of(json!({"s": entry})).on_elicitation(move |question| {
            let mut seen = seen.lock().unwrap();
            seen.push(question);
            let accept = ElicitationAnswer::Accept(json!({"count": 2}));
            std::future::ready(if seen.len() == 1 { accept } else { ElicitationAnswer::Decline })
        });
        let report = order(&tools).await;
        let content = json!({"count": 2, "colour": "red"});
        assert_eq!(answer_in(&report), json!({"action": "accept", "content": content}));
        let question = asked.lock().unwrap()[0].clone();
        assert_eq!((&*question.server, &*question.message), ("s", "How many?"));
        assert_eq!(question.tool.as_deref(), Some("s.order"));
        assert_eq!(question.schema.unwrap()["properties"]["count"]["type"], "integer");

        let [line] = &recorded(&report)[..] else { panic!("{:?}", support::lines(&report)) };
        assert_eq!((&line["id"], &line["elicitation"]["content"]), (&json!("1"), &content));
        assert_eq!(support::runtime().replay(report.record()).await.unwrap().divergence, None);
        assert_eq!(asked.lock().unwrap().len(), 1);
        assert_eq!(answer_in(&order(&tools).await)["action"], "decline");
        tools.close().await;
    }
}

#[tokio::test]
async fn an_embedders_secret_in_an_answer_is_not_recorded() {
    let (entry, _server) = asking("stdio", false).await;
    let answer = |_| async { ElicitationAnswer::Accept(json!({"count": 1, "colour": "s3cr3t"})) };
    let tools = tools_of(json!({"s": entry})).secret("PIN", "s3cr3t").unwrap();
    let tools = tools.on_elicitation(answer);
    let report = order(&tools).await;
    assert_eq!(recorded(&report)[0]["elicitation"]["content"]["colour"], "[redacted:PIN]");
    assert!(!json!(support::lines(&report)).to_string().contains("s3cr3t"));
    tools.close().await;
}

#[tokio::test]
async fn without_a_callback_no_server_is_told_that_it_may_ask() {
    let log = Log::new();
    let tools = tools_of(json!({"s": log.mock(&[])}));
    ok(&tools, "s.echo", json!({})).await;
    assert_eq!(log.received("initialize")[0]["params"]["capabilities"], json!({}));
    tools.close().await;

    let server = http::Listening::start(&["--modern"]).await;
    let question = json!({"method": "elicitation/create", "params": {"message": "Sure?"}});
    let result = json!({"resultType": "input_required", "inputRequests": {"q": question}});
    let reply = call(&server.tools("/mcp"), "s.reply", json!({"result": result})).await;
    assert_error(&reply, "failed", true, "nobody to answer it; call `Tools::on_elicitation`");
}

#[tokio::test]
async fn a_server_that_asks_without_end_is_stopped() {
    let server = http::Listening::start(&["--modern"]).await;
    let tools = server.tools("/mcp").on_elicitation(|_| async { ElicitationAnswer::Decline });
    for (params, words) in [
        (json!({"message": "Sure?"}), "over 32 questions"),
        (json!({"mode": "url", "url": "file:///a"}), "other than a web page"),
    ] {
        let question = json!({"method": "elicitation/create", "params": params});
        let result = json!({"resultType": "input_required", "inputRequests": {"q": question}});
        assert_error(
            &call(&tools, "s.reply", json!({"result": result})).await,
            "failed",
            true,
            words,
        );
    }
}

#[tokio::test]
async fn the_time_that_a_person_takes_counts_against_no_timeout() {
    let (entry, _server) = asking("stdio", false).await;
    let started = tools_of(json!({"s": entry})).on_elicitation(|_| async { unreachable!() });
    started.catalogue(&allow_all()).await;
    // A slow machine may need more time for the call itself; the person always takes longer still.
    for seconds in [1, 4, 16] {
        let limit = Duration::from_secs(seconds);
        let tools = started.clone().on_elicitation(move |_| async move {
            tokio::time::sleep(limit + limit / 4).await;
            ElicitationAnswer::Decline
        });
        let mut policy = allow_all().timeout(limit);
        policy.limits.set("call_timeout", &format!("{seconds}s")).unwrap();
        if relay(&tools, policy, json!({"tool": "s.order"})).await.output["ok"].is_object() {
            return started.close().await;
        }
    }
    panic!("it timed out");
}

#[tokio::test]
async fn a_question_that_is_open_when_the_run_stops_is_on_record() {
    let (entry, _server) = asking("stdio", false).await;
    let cancel = Cancel::new();
    let stop = cancel.clone();
    let tools = tools_of(json!({"s": entry})).on_elicitation(move |_| {
        stop.cancel();
        std::future::pending()
    });
    let run = support::rhai(r#"tool("s.order")"#).tools(tools.clone()).policy(allow_all());
    let report = run.cancel_on(&cancel).await.unwrap();
    assert_eq!(report.outcome, Outcome::Cancelled);
    assert_eq!(recorded(&report)[0]["elicitation"]["action"], "unanswered");
    tools.close().await;
}

#[tokio::test]
async fn no_run_is_shown_a_question_that_may_be_anothers() {
    for (transport, expected) in [("stdio", "cancel"), ("http", "decline")] {
        let (entry, _server) = asking(transport, false).await;
        let (is_open, is_over) = (Cancel::new(), Cancel::new());
        let (opened, over) = (is_open.clone(), is_over.clone());
        let first = tools_of(json!({"s": entry})).on_elicitation(move |_| {
            let over = over.clone();
            opened.cancel();
            async move {
                over.cancelled().await;
                ElicitationAnswer::Accept(json!({"count": 1}))
            }
        });
        let second = first.clone().on_elicitation(|_| async { ElicitationAnswer::Decline });
        let (earlier, later) = tokio::join!(order(&first), async {
            is_open.cancelled().await;
            let report = order(&second).await;
            is_over.cancel();
            report
        });
        assert_eq!(answer_in(&earlier)["content"]["count"], 1);
        assert_eq!((recorded(&earlier).len(), &answer_in(&later)["action"]), (1, &json!(expected)));
        let is_warned = later.warnings.iter().any(|it| it.message.contains("for another run"));
        assert_eq!(is_warned, expected == "cancel");
        first.close().await;
    }
}

#[tokio::test]
async fn under_the_newest_protocol_a_retry_carries_the_state_and_a_new_tool_is_found() {
    let (entry, _server) = asking("http", true).await;
    let tools = tools_of(json!({"s": entry}));
    assert_eq!(ok(&tools, "s.count", json!({})).await["result"], 3);
    ok(&tools, "s.grow", json!({"name": "called"})).await;
    assert!(ok(&tools, "s.called", json!({})).await.to_string().contains("grown"));

    ok(&tools, "s.grow", json!({"name": "announced"})).await;
    let start = Instant::now();
    while !tools.catalogue(&allow_all()).await.tools.iter().any(|it| it.name == "s.announced") {
        assert!(start.elapsed() < PATIENCE / 2, "the announcement never came");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    tools.close().await;
}

#[tokio::test]
async fn resources_are_listed_and_read_under_the_policy() {
    for (transport, is_modern) in WAYS {
        let (entry, _server) = asking(transport, is_modern).await;
        let tools = tools_of(json!({"s": entry}));
        let listed = ok(&tools, "s.resources.list", json!({})).await;
        assert_eq!(listed["resources"][0]["uri"], "note://today");
        assert_eq!(listed["templates"][0]["uriTemplate"], "user://{name}");
        assert_eq!(
            ok(&tools, "s.resources.read", json!({"uri": "user://ada"})).await[0]["blob"],
            "YWRh"
        );
        let missing = call(&tools, "s.resources.read", json!({"uri": "note://never"})).await;
        assert_eq!(missing["error"]["maybe_applied"], false, "{missing}");

        let read = json!({"tool": "s.resources.read", "args": {"uri": "note://today"}});
        let planning = relay(&tools, allow_all().mode(Mode::Plan), read.clone()).await;
        assert_eq!(planning.output["ok"][0]["text"], "water the plants");
        for policy in [Policy::new().allow("s.order"), allow_all().deny("s.resources.*")] {
            assert_eq!(relay(&tools, policy, read.clone()).await.output["error"]["kind"], "denied");
        }
        tools.close().await;
    }
}

#[tokio::test]
async fn an_entry_that_names_the_wrong_transport_works() {
    for (transport, named) in [("sse", "sse"), ("sse", "http"), ("http", "sse")] {
        let (mut entry, _server) = asking(transport, false).await;
        entry["type"] = named.into();
        let tools = tools_of(json!({"s": entry}));
        ok(&tools, "s.grow", json!({"name": "a"})).await;
        tools.close().await;
    }
}
