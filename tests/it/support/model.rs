//! A model's server on loopback, which answers as a test tells it to and keeps what it was sent.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub at: Instant,
}

impl Request {
    /// The user's message.
    pub fn prompt(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// A completion in the API that was asked, of 10 tokens in and 5 out.
    Text(String),
    /// The same, which ends for this reason.
    Ending(String, &'static str),
    Http {
        status: u16,
        headers: String,
        body: String,
    },
    /// A 200 whose body need not be text.
    Bytes {
        headers: String,
        body: Vec<u8>,
    },
    /// Closes the connection without a word.
    HangUp,
    /// Says nothing until the client leaves.
    Silence,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn ending(text: &str, reason: &'static str) -> Self {
        Self::Ending(text.into(), reason)
    }

    pub fn http(status: u16, body: impl ToString) -> Self {
        Self::Http { status, headers: String::new(), body: body.to_string() }
    }

    /// An empty response with one header.
    pub fn with_header(status: u16, name: &str, value: &str) -> Self {
        Self::Http { status, headers: format!("{name}: {value}\r\n"), body: String::new() }
    }
}

pub struct ModelServer {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl ModelServer {
    /// Gives these replies in turn, and the last one from then on.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().collect();
        Self::answering(move |turn, _| replies[turn.min(replies.len() - 1)].clone())
    }

    /// Answers each request, numbered from 0, as `answer` says.
    pub fn answering(answer: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (requests, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let server = Self { url, requests: Arc::clone(&requests) };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, answer) = (Arc::clone(&requests), Arc::clone(&answer));
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    let turn = {
                        let mut requests = requests.lock().unwrap();
                        requests.push(request.clone());
                        requests.len() - 1
                    };
                    write(stream, &request, answer(turn, &request)).ok()
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The requests since this was last called.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    /// A `[model]` table for this server, to which more keys can be appended.
    pub fn table(&self, api: &str) -> String {
        format!("[model]\napi = \"{api}\"\nname = \"scripted\"\nurl = \"{}\"\n", self.url)
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut head =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = head.next()?.split(' ').nth(1)?.to_owned();
    let mut headers = BTreeMap::<String, String>::new();
    for line in head {
        let (name, value) = line.split_once(": ")?;
        let repeated = |values: &mut String| values.extend([", ", value]);
        headers.entry(name.to_lowercase()).and_modify(repeated).or_insert(value.into());
    }
    let mut body = vec![0; headers.get("content-length").map_or(Some(0), |n| n.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Some(Request { path, headers, body, at: Instant::now() })
}

fn write(mut stream: TcpStream, request: &Request, reply: Reply) -> std::io::Result<()> {
    match reply {
        Reply::HangUp => Ok(()),
        Reply::Silence => stream.read_to_end(&mut Vec::new()).map(drop),
        Reply::Text(text) => write(stream, request, completion(request, &text, None)),
        Reply::Ending(text, reason) => {
            write(stream, request, completion(request, &text, Some(reason)))
        }
        Reply::Http { status, headers, body } => respond(stream, status, &headers, body.as_bytes()),
        Reply::Bytes { headers, body } => respond(stream, 200, &headers, &body),
    }
}

fn respond(mut stream: TcpStream, status: u16, headers: &str, body: &[u8]) -> std::io::Result<()> {
    let framing = format!("connection: close\r\ncontent-length: {}\r\n", body.len());
    stream.write_all(
        &[format!("HTTP/1.1 {status} X\r\n{headers}{framing}\r\n").as_bytes(), body].concat(),
    )
}

fn completion(request: &Request, text: &str, reason: Option<&str>) -> Reply {
    let body = if request.path.ends_with("/messages") {
        json!({
            "content": [{ "type": "text", "text": text }],
            "stop_reason": reason.unwrap_or("end_turn"),
            "usage": { "input_tokens": 10, "output_tokens": 5 },
        })
    } else {
        json!({
            "choices": [{ "message": { "content": text }, "finish_reason": reason.unwrap_or("stop") }],
            "usage": { "prompt_tokens": 10, "completion_tokens": 5 },
        })
    };
    Reply::http(200, body)
}
