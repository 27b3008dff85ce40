//! Traces over OTLP, to a collector on loopback, and logs on stderr.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::serve::wire::{self, Client, Piped};
use crate::support::model::{ModelServer, Reply};
use crate::support::{Home, Ran, servers};

const SCRIPT: &str = r#"tool("echo", #{ word: "private" }); try_tool("crm.delete"); 1"#;
const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const JSON: (&str, &str) = ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");

/// Keeps what is posted to `/v1/traces`, for as long as it lives.
struct Collector {
    url: String,
    posts: Arc<Mutex<Vec<(HeaderMap, Bytes)>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Collector {
    fn start() -> Self {
        let posts = Arc::<Mutex<Vec<_>>>::default();
        let kept = Arc::clone(&posts);
        let keep = move |headers: HeaderMap, body: Bytes| async move {
            kept.lock().unwrap().push((headers, body));
        };
        let routes = axum::Router::new().route("/v1/traces", axum::routing::post(keep));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, posts, _runtime: runtime }
    }

    fn text(&self) -> String {
        self.posts.lock().unwrap().iter().map(|(_, body)| String::from_utf8_lossy(body)).collect()
    }

    fn spans(&self) -> Vec<Value> {
        let posts = self.posts.lock().unwrap();
        let batches = posts.iter().map(|(_, body)| serde_json::from_slice::<Value>(body).unwrap());
        let spans =
            batches.map(|batch| batch["resourceSpans"][0]["scopeSpans"][0]["spans"].clone());
        spans.flat_map(|spans| spans.as_array().unwrap().clone()).collect()
    }

    fn span(&self, name: &str) -> Value {
        let span = self.spans().into_iter().find(|span| span["name"] == name);
        span.unwrap_or_else(|| panic!("no span {name} in {}", self.text()))
    }
}

fn attribute<'a>(span: &'a Value, key: &str) -> Option<&'a str> {
    let found = span["attributes"].as_array()?.iter().find(|attribute| attribute["key"] == key)?;
    found["value"]["stringValue"].as_str()
}

/// Runs a script, which must succeed whatever becomes of its telemetry.
fn run(script: &str, variables: &[(&str, &str)]) -> Ran {
    let home = Home::new();
    home.write("main.rhai", script);
    let mut command = home.command(["run", "main.rhai", "--json"]);
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("OTEL_")) {
        command.env_remove(name);
    }
    let ran = Ran::from(command.envs(variables.iter().copied()).output().unwrap());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran
}

#[test]
fn a_run_and_each_call_are_spans_without_their_content() {
    let collector = Collector::start();
    let ran = run(SCRIPT, &[(ENDPOINT, &collector.url), JSON]);
    assert_eq!(ran.stderr, "");
    let run_id = ran.json()["run_id"].as_str().unwrap().to_owned();
    let whole = collector.span("run main.rhai");
    assert_eq!(attribute(&whole, "strategy.run.id"), Some(&*run_id));
    for (seq, tool, error) in [(1, "echo", None), (2, "crm.delete", Some("denied"))] {
        let call = collector.span(&format!("execute_tool {tool}"));
        assert_eq!(call["parentSpanId"], whole["spanId"]);
        assert_eq!(attribute(&call, "gen_ai.operation.name"), Some("execute_tool"));
        assert_eq!(attribute(&call, "gen_ai.tool.name"), Some(tool));
        assert_eq!(attribute(&call, "gen_ai.tool.call.id"), Some(&*format!("{run_id}:{seq}")));
        assert_eq!(attribute(&call, "error.type"), error);
        assert_eq!(call["status"]["code"] == 2, error.is_some());
    }
    assert!(!collector.text().contains("private"));
}

#[test]
fn arguments_and_results_are_exported_on_opt_in() {
    let collector = Collector::start();
    let opt_in = ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "True");
    run(SCRIPT, &[(ENDPOINT, &collector.url), JSON, opt_in]);
    let call = collector.span("execute_tool echo");
    assert_eq!(attribute(&call, "gen_ai.tool.call.arguments"), Some(r#"{"word":"private"}"#));
    assert!(attribute(&call, "gen_ai.tool.call.result").unwrap().contains("private"));
}

#[test]
fn protobuf_is_the_default_and_the_standard_variables_apply() {
    let collector = Collector::start();
    let address = format!("{}/v1/traces", collector.url);
    let variables = [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*address),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue"),
        ("OTEL_SERVICE_NAME", "nightly-report"),
    ];
    run(SCRIPT, &variables);
    let headers = collector.posts.lock().unwrap()[0].0.clone();
    assert_eq!([&headers["content-type"], &headers["x-team"]], ["application/x-protobuf", "blue"]);
    assert!(
        ["execute_tool echo", "nightly-report"].iter().all(|text| collector.text().contains(text))
    );
}

#[test]
fn a_burst_of_calls_loses_no_span() {
    let collector = Collector::start();
    run(r#"for i in 0..3000 { tool("echo") }"#, &[(ENDPOINT, &collector.url)]);
    assert_eq!(collector.text().matches("execute_tool echo").count(), 3000);
}

#[test]
fn nothing_is_exported_when_it_is_switched_off_or_set_to_grpc() {
    let collector = Collector::start();
    for switch in [("OTEL_SDK_DISABLED", "true"), ("OTEL_TRACES_EXPORTER", "none")] {
        assert_eq!(run(SCRIPT, &[(ENDPOINT, &collector.url), switch]).stderr, "");
    }
    let ran = run(SCRIPT, &[(ENDPOINT, &collector.url), ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")]);
    insta::assert_snapshot!(ran.stderr, @"warning: traces are not exported: `grpc` is not supported; set OTEL_EXPORTER_OTLP_PROTOCOL to `http/protobuf` or `http/json`, and use the collector's HTTP port, usually 4318");
    assert_eq!(collector.text(), "");
}

#[test]
fn a_collector_that_refuses_or_hangs_costs_only_a_warning() {
    let (collector, silent) = (Collector::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    for (url, cause) in [
        (format!("{}/hunter2", collector.url), "did not take them"),
        (format!("http://{}", silent.local_addr().unwrap()), "did not answer in time"),
    ] {
        let stderr = run(SCRIPT, &[(ENDPOINT, &url)]).stderr;
        assert!(stderr.contains(cause) && !stderr.contains("hunter2"), "{stderr}");
    }
}

#[test]
fn logs_go_to_stderr_with_a_guests_text_inert() {
    let stderr =
        run(r#"try_tool("a\x1b[2J\nb"); tool("echo")"#, &[("STRATEGY_LOG", "info")]).stderr;
    assert!(stderr.contains("execute_tool echo") && !stderr.contains('\x1b'), "{stderr}");
    assert_eq!(stderr.lines().filter(|line| !line.contains("strategy_runtime")).count(), 0);
}

#[test]
fn the_service_keeps_its_name_unless_it_is_given_another() {
    for (attributes, name) in
        [("service.namespace=x", "strategy"), ("a=b, service.name=mine", "mine")]
    {
        let collector = Collector::start();
        run(SCRIPT, &[(ENDPOINT, &collector.url), JSON, ("OTEL_RESOURCE_ATTRIBUTES", attributes)]);
        let batch: Value = serde_json::from_slice(&collector.posts.lock().unwrap()[0].1).unwrap();
        assert_eq!(attribute(&batch["resourceSpans"][0]["resource"], "service.name"), Some(name));
    }
}

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT: &str = "b7ad6b7169203331";

#[test]
fn a_trace_goes_on_to_every_kind_of_server_and_a_models_span_has_its_usage() {
    let (collector, home) = (Collector::start(), Home::new());
    let server = ModelServer::scripted([Reply::text("hello")]);
    let log = home.path("log");
    let mcp = servers::mock(&["--log", log.to_str().unwrap()]);
    let entries = json!({ "m": mcp, "api": { "type": "rest", "url": server.url } });
    home.write("servers.json", json!({ "mcpServers": entries }).to_string());
    home.write("policy.toml", format!("mcp = 'servers.json'\n{}", server.table("openai")));
    home.write("main.rhai", r#"tool("model.complete", #{ prompt: "hi" }); tool("api.get", #{ path: "" }); tool("m.echo")"#);
    let mut command = home.command(["run", "main.rhai", "--policy", "policy.toml", "--allow", "*"]);
    command.envs([(ENDPOINT, &*collector.url), JSON, ("TRACESTATE", "a=b")]);
    let ran =
        Ran::from(command.env("TRACEPARENT", format!("00-{TRACE}-{PARENT}-01")).output().unwrap());
    assert_eq!(ran.code, Some(0), "{ran:?}");

    assert_eq!(collector.span("run main.rhai")["parentSpanId"], PARENT);
    let parent = |tool: &str| {
        let span = collector.span(&format!("execute_tool {tool}"));
        format!("00-{TRACE}-{}-01", span["spanId"].as_str().unwrap())
    };
    for (request, tool) in server.requests().iter().zip(["model.complete", "api.get"]) {
        assert_eq!(
            [&request.headers["traceparent"], &request.headers["tracestate"]],
            [&parent(tool), "a=b"]
        );
    }
    assert!(std::fs::read_to_string(log).unwrap().contains(&parent("m.echo")));

    let span = collector.span("execute_tool model.complete");
    assert_eq!(attribute(&span, "gen_ai.request.model"), Some("scripted"));
    for (key, count) in [("gen_ai.usage.input_tokens", "10"), ("gen_ai.usage.output_tokens", "5")] {
        let expected = json!({ "key": key, "value": { "intValue": count } });
        assert!(span["attributes"].as_array().unwrap().contains(&expected), "{span}");
    }
}

#[test]
fn a_served_run_is_part_of_its_clients_trace() {
    let (collector, home) = (Collector::start(), Home::new());
    let mut command = wire::serve(&home, &[]);
    command.envs([(ENDPOINT, &*collector.url), JSON]);
    let mut client = Piped::of(command, wire::WITH_SESSIONS, json!({}));
    let meta = json!({ "traceparent": format!("00-{TRACE}-{PARENT}-01") });
    client.result(
        "tools/call",
        json!({ "name": "run_script", "arguments": { "script": SCRIPT }, "_meta": meta }),
    );
    client.hang_up();
    assert_eq!(client.process.exit_code(), Some(0));
    assert_eq!(collector.span("tools/call run_script")["parentSpanId"], PARENT);
    assert_eq!(collector.span("execute_tool echo")["traceId"], TRACE);
}
