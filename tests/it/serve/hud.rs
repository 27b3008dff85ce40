//! Scenarios, as HUD 0.6 drives them. tests/outside/hud uses its real client.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Stdio;

use serde_json::{Value, json};

use super::scenarios::write_environment;
use super::wire::{PATIENCE, Process, serve};
use super::{assert_says, effects, eventually, home_with_mock};
use crate::support::{Home, Ran};

struct Served {
    home: Home,
    process: Process,
    address: String,
}

struct Connection(BufReader<TcpStream>);

impl Served {
    fn start(flags: &str) -> Self {
        let home = home_with_mock();
        write_environment(&home, "my_shop");
        home.write("mute.rhai", MUTE);
        let flags = format!(
            "--scenarios env.toml --hud 0 --json --mcp servers.json --allow m.write \
             --solver-allow m.echo --timeout 10m {flags}"
        );
        let mut command = serve(&home, &flags.split_whitespace().collect::<Vec<_>>());
        let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
        let said = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap();
        let url = said.unwrap().parse::<Value>().unwrap()["url"].take();
        let address = url.as_str().unwrap().strip_prefix("tcp://").unwrap().into();
        Self { home, process, address }
    }

    fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection(BufReader::new(stream))
    }
}

/// Its grading hangs, kills its tool's server or gives no reward, as the answer says.
const MUTE: &str = r#"let how = tool("scenario.ask", #{ prompt: "?" });
    if how != () { tool("m.write", how); } "no grade""#;

impl Connection {
    fn send(&mut self, method: &str, params: Value) {
        let request = json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params });
        self.0.get_mut().write_all(format!("{request}\n").as_bytes()).unwrap();
    }

    fn reply(&mut self) -> Value {
        self.0.by_ref().lines().next().unwrap().unwrap().parse().unwrap()
    }

    #[track_caller]
    fn result(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let mut reply = self.reply();
        assert!(reply["id"] == method && reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    #[track_caller]
    fn error(&mut self, method: &str, params: Value) -> String {
        self.send(method, params);
        let reply = self.reply();
        assert!(reply.get("result").is_none(), "{reply}");
        reply["error"]["message"].as_str().unwrap().into()
    }

    fn add_up(&mut self, n: usize) -> Value {
        self.result("tasks.start", json!({ "id": "add_up", "args": { "numbers": [n, 1] } }))
    }

    /// Returns once the server has closed its side too.
    fn hang_up(mut self) {
        self.0.get_ref().shutdown(Shutdown::Write).unwrap();
        assert_eq!(self.0.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn many_episodes_are_open_at_once_and_each_is_graded_once() {
    let served = Served::start("--max-running 2");
    let mut clients: Vec<_> = (0..20).map(|_| served.connect()).collect();
    assert_eq!(clients[0].result("hello", json!({}))["env"]["name"], "my_shop");
    let tasks = clients[0].result("tasks.list", json!({}));
    assert_eq!(tasks["tasks"][0]["args"]["required"], json!(["numbers"]));
    for (n, client) in clients.iter_mut().enumerate() {
        assert_eq!(client.add_up(n), json!({ "prompt": format!("sum: {n}+1") }));
    }
    for (n, client) in clients.iter_mut().enumerate() {
        let score = client.result("tasks.grade", json!({ "answer": "8" }));
        assert_eq!(score, json!({ "score": if n == 7 { 1.0 } else { 0.25 } }));
        assert_eq!(client.error("tasks.grade", json!({ "answer": "8" })), "no task in progress");
    }
    assert_eq!(effects(&served.home), 20);
}

#[test]
fn an_episode_outlives_its_connection_and_goes_only_to_who_can_mean_it() {
    let served = Served::start("");
    let ids = [1, 2].map(|n| {
        let mut client = served.connect();
        let id = client.result("hello", json!({}))["session_id"].take();
        client.add_up(n);
        assert_says(served.connect().error("hello", json!({ "session_id": id })), "connected");
        client.hang_up();
        id
    });
    assert_says(served.connect().error("tasks.grade", json!({})), "several sessions");
    let mut back = served.connect();
    back.result("hello", json!({ "session_id": ids[1] }));
    assert_eq!(back.result("tasks.grade", json!({ "answer": "3" }))["score"], 1.0);
    assert_eq!(back.error("tasks.grade", json!({ "answer": "2" })), "no task in progress");
    assert_eq!(served.connect().result("tasks.grade", json!({ "answer": "2" }))["score"], 1.0);
}

#[test]
fn what_goes_wrong_names_its_step_and_is_never_a_score() {
    let served = Served::start("");
    let mut client = served.connect();
    assert_says(client.error("tasks.start", json!({ "id": "x" })), "it has add_up, mute");
    let wrong = client.error("tasks.start", json!({ "id": "add_up", "args": { "numbers": 1 } }));
    assert!(wrong.starts_with("tasks.start: wrong arguments"), "{wrong}");
    assert_says(client.error("tasks.run", json!({})), "tasks.run: there is no such method");
    assert_says(client.error("hello", json!({ "connections": [{}] })), "cannot be used");
    for answer in [json!(null), json!({ "crash": true })] {
        client.result("tasks.start", json!({ "id": "mute" }));
        let error = client.error("tasks.grade", json!({ "answer": answer }));
        assert!(error.starts_with("tasks.grade: the scenario gave no reward"), "{error}");
    }
}

#[test]
fn a_cancel_stops_a_grading_that_is_under_way_and_frees_its_turn() {
    let served = Served::start("--max-running 1");
    let mut client = served.connect();
    client.result("tasks.start", json!({ "id": "mute" }));
    client.send("tasks.grade", json!({ "answer": { "ms": 600_000 } }));
    eventually("the grader's write", || effects(&served.home) == 1);
    assert_eq!(client.error("tasks.cancel", json!({})), "tasks.grade: the client cancelled it");
    assert_eq!(client.reply()["result"], json!({ "cancelled": true }));
    assert_eq!(client.error("tasks.grade", json!({})), "no task in progress");
    client.add_up(1);
}

#[test]
fn the_tunnel_has_the_solvers_tools_and_no_way_to_an_episode() {
    let served = Served::start("");
    let binding = served.connect().result("hello", json!({}))["bindings"][0].take();
    let token = binding["params"]["auth_token"].as_str().unwrap();
    let post = |token: &str, method: &str| {
        let mut tunnel = served.connect();
        tunnel.result("tunnel.open", json!({ "capability": binding["name"] }));
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let body =
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "_meta": meta } });
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1:1\r\nauthorization: Bearer {token}\r\n\
             accept: application/json, text/event-stream\r\ncontent-type: application/json\r\n\
             mcp-protocol-version: 2026-07-28\r\nmcp-method: {method}\r\nconnection: close\r\n\
             content-length: {}\r\n\r\n{body}",
            body.to_string().len()
        );
        tunnel.0.get_mut().write_all(request.as_bytes()).unwrap();
        std::io::read_to_string(tunnel.0).unwrap()
    };
    let tools = post(token, "tools/list");
    assert!(tools.contains("m_echo"), "{tools}");
    assert!(!tools.contains("m_write") && !tools.contains("_hud_submit"), "{tools}");
    for method in ["prompts/list", "resources/list"] {
        let listed = post(token, method);
        assert!(listed.contains("200 OK") && !listed.contains("add_up"), "{listed}");
    }
    assert_says(post("wrong", "tools/list"), "401");
    assert_says(served.connect().error("tunnel.open", json!({ "capability": "shell" })), "only");
}

#[test]
fn the_caps_hold_and_a_line_that_is_no_request_ends_its_connection() {
    let mut served = Served::start("--max-sessions 1 --max-body 1KiB");
    let mut client = served.connect();
    client.result("hello", json!({}));
    assert_says(served.connect().error("hello", json!({})), "busy: too many sessions");
    assert_says(client.error("hello", json!({ "x": "x".repeat(1024) })), "--max-body");

    let mut page = served.connect();
    let start = json!({ "id": 1, "method": "tasks.start", "params": { "id": "mute" } });
    page.0.get_mut().write_all(format!("POST / HTTP/1.1\r\n\r\n{start}\n").as_bytes()).unwrap();
    assert_eq!(page.reply()["error"]["code"], -32700);
    assert_eq!(page.0.read(&mut [0]).unwrap_or(0), 0);
    served.process.terminate();
    assert_eq!(served.process.exit_code(), Some(0));
}

#[test]
fn an_address_that_is_not_loopback_is_refused() {
    let home = Home::new();
    write_environment(&home, "shop");
    let mut command = serve(&home, &["--scenarios", "env.toml", "--hud", "0.0.0.0:0"]);
    let ran = Ran::from(command.output().unwrap());
    assert_eq!(ran.code, Some(2));
    assert_says(ran.stderr, "not a loopback address");
}
