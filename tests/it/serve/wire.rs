//! Bare JSON-RPC clients, which can also say what an SDK would not.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use reqwest::blocking::{RequestBuilder, Response};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::assert_conforms;
use crate::support::Home;

pub const PATIENCE: Duration = Duration::from_secs(120);
pub const NEWEST: &str = "2026-07-28";
pub const WITH_SESSIONS: &str = "2025-11-25";

/// A server's process, which ends with the test.
pub struct Process(pub Child);

impl Process {
    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn serve(home: &Home, flags: &[&str]) -> Command {
    let mut command = home.command(["serve"].iter().chain(flags));
    command.env_remove("STRATEGY_TOKEN");
    command
}

/// What a client does on either transport. Every tool result is held to the tool's output schema.
pub trait Client {
    /// Gives the whole response.
    fn request(&mut self, method: &str, params: Value) -> Value;

    fn result(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.request(method, params);
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    fn tools(&mut self) -> Vec<Value> {
        serde_json::from_value(self.result("tools/list", json!({}))["tools"].take()).unwrap()
    }

    /// A tool's text as JSON, and whether it is an error.
    fn try_call(&mut self, name: &str, args: Value) -> (Value, bool) {
        let result = self.result("tools/call", json!({ "name": name, "arguments": args }));
        let text: Value = result["content"][0]["text"].as_str().unwrap().parse().unwrap();
        let failed = result["isError"] == true;
        match result.get("structuredContent") {
            None => assert!(failed, "{result}"),
            Some(structured) => {
                assert_eq!(structured, &text);
                let tool = self.tools().into_iter().find(|tool| tool["name"] == name).unwrap();
                assert_conforms(&tool["outputSchema"], structured);
            }
        }
        (text, failed)
    }

    #[track_caller]
    fn call(&mut self, name: &str, args: Value) -> Value {
        let (value, failed) = self.try_call(name, args);
        assert!(!failed, "{value}");
        value
    }

    #[track_caller]
    fn fail(&mut self, name: &str, args: Value) -> Value {
        let (value, failed) = self.try_call(name, args);
        assert!(failed, "{value}");
        value
    }

    #[track_caller]
    fn run(&mut self, script: &str) -> Value {
        self.call("run_script", json!({ "script": script }))
    }

    fn read(&mut self, uri: &str) -> Value {
        let result = self.result("resources/read", json!({ "uri": uri }));
        result["contents"][0]["text"].as_str().unwrap().parse().unwrap()
    }
}

/// The protocol version and the capabilities that a client declares.
#[derive(Clone)]
struct Terms {
    version: &'static str,
    capabilities: Value,
    next_id: u64,
}

impl Terms {
    fn message(&mut self, method: &str, mut params: Value) -> Value {
        if self.version == NEWEST {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = NEWEST.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
            meta["io.modelcontextprotocol/clientInfo"] = json!({ "name": "test", "version": "1" });
        }
        self.next_id += 1;
        json!({ "jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params })
    }
}

pub fn hello(version: &str, capabilities: &Value) -> Value {
    let client = json!({ "name": "test", "version": "1" });
    json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": client })
}

pub struct Piped {
    pub process: Process,
    /// The answer to `initialize` or `server/discover`.
    pub greeting: Value,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    terms: Terms,
}

impl Piped {
    pub fn start(home: &Home, flags: &[&str]) -> Self {
        Self::speaking(home, flags, WITH_SESSIONS, json!({}))
    }

    pub fn speaking(
        home: &Home,
        flags: &[&str],
        version: &'static str,
        capabilities: Value,
    ) -> Self {
        Self::of(serve(home, flags), version, capabilities)
    }

    pub fn of(mut command: Command, version: &'static str, capabilities: Value) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (child.stdin.take(), child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let (process, hello) = (Process(child), hello(version, &capabilities));
        let terms = Terms { version, capabilities, next_id: 0 };
        let mut client = Self { process, greeting: Value::Null, input, lines, terms };
        if version == NEWEST {
            client.greeting = client.result("server/discover", json!({}));
        } else {
            client.greeting = client.result("initialize", hello);
            client.write(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        }
        client
    }

    pub fn write(&mut self, line: impl std::fmt::Display) {
        self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Sends a request, and gives its id.
    pub fn send(&mut self, method: &str, params: Value) -> Value {
        let message = self.terms.message(method, params);
        self.write(&message);
        message["id"].clone()
    }

    pub fn send_script(&mut self, script: &str) -> Value {
        self.send("tools/call", json!({ "name": "run_script", "arguments": { "script": script } }))
    }

    /// The next line of stdout, which must be the protocol's.
    pub fn receive(&mut self) -> Value {
        let line = self.lines.recv_timeout(PATIENCE).unwrap();
        let message: Value = line.parse().unwrap_or_else(|_| panic!("not JSON: {line}"));
        assert_eq!(message["jsonrpc"], "2.0", "{line}");
        message
    }

    pub fn response(&mut self, id: &Value) -> Value {
        let is_response = |message: &Value| message["id"] == *id && message["method"].is_null();
        std::iter::repeat_with(|| self.receive()).find(is_response).unwrap()
    }

    pub fn hang_up(&mut self) {
        self.input = None;
    }
}

impl Client for Piped {
    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(&id)
    }
}

/// A server on a free port of loopback.
pub struct Listening {
    pub process: Process,
    pub url: String,
    pub http: reqwest::blocking::Client,
}

impl Listening {
    pub fn start(home: &Home, flags: &[&str]) -> Self {
        let mut command = serve(home, &[flags, &["--http", "127.0.0.1:0", "--json"]].concat());
        let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
        let line =
            BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = line.parse::<Value>().unwrap()["url"].as_str().expect(&line).to_owned();
        #[allow(deprecated, reason = "it is the provider that the library uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]);
        Self { process, url, http: http.timeout(PATIENCE).build().unwrap() }
    }

    pub fn healthz(&self) -> u16 {
        self.http.get(self.url.replace("/mcp", "/healthz")).send().unwrap().status().as_u16()
    }

    /// A client that has said nothing yet.
    pub fn stranger(&self, version: &'static str) -> Remote {
        let terms = Terms { version, capabilities: json!({}), next_id: 0 };
        Remote { url: self.url.clone(), http: self.http.clone(), session: None, terms }
    }

    pub fn connect(&self, version: &'static str) -> Remote {
        let mut client = self.stranger(version);
        if version != NEWEST {
            let greeting = client.result("initialize", hello(version, &json!({})));
            assert_eq!(greeting["protocolVersion"], version);
            let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
            assert_eq!(client.post().json(&ready).send().unwrap().status(), 202);
        }
        client
    }
}

#[derive(Clone)]
pub struct Remote {
    url: String,
    http: reqwest::blocking::Client,
    pub session: Option<String>,
    terms: Terms,
}

impl Remote {
    pub fn post(&self) -> RequestBuilder {
        let post = (self.http.post(&self.url))
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json")
            .header("mcp-protocol-version", self.terms.version);
        self.session.iter().fold(post, |post, id| post.header("mcp-session-id", id))
    }

    pub fn prepare(&mut self, method: &str, params: Value) -> RequestBuilder {
        let name = params["name"].as_str().or(params["uri"].as_str());
        let post = name.into_iter().fold(self.post(), |post, name| post.header("mcp-name", name));
        post.header("mcp-method", method).json(&self.terms.message(method, params))
    }

    /// Sends a request and reads no reply. Dropping the result hangs up.
    pub fn leave_open(&mut self, method: &str, params: Value) -> TcpStream {
        let request = self.prepare(method, params).build().unwrap();
        let (url, body) = (request.url(), request.body().unwrap().as_bytes().unwrap());
        let mut stream = TcpStream::connect(url.authority()).unwrap();
        write!(stream, "POST {} HTTP/1.1\r\nhost: {}\r\n", url.path(), url.authority()).unwrap();
        for (name, value) in request.headers() {
            write!(stream, "{name}: {}\r\n", value.to_str().unwrap()).unwrap();
        }
        write!(stream, "content-length: {}\r\n\r\n", body.len()).unwrap();
        stream.write_all(body).unwrap();
        stream
    }

    fn last_message(response: Response) -> Value {
        let body = response.text().unwrap();
        let event = body.lines().filter_map(|line| line.strip_prefix("data:")).next_back();
        event.unwrap_or(&body).parse().unwrap_or_else(|_| panic!("not JSON: {body}"))
    }
}

impl Client for Remote {
    fn request(&mut self, method: &str, params: Value) -> Value {
        let response = self.prepare(method, params).send().unwrap();
        if let Some(id) = response.headers().get("mcp-session-id") {
            self.session = Some(id.to_str().unwrap().into());
        }
        Self::last_message(response)
    }
}
