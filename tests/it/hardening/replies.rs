//! A server's reply of tiny objects, under a cap on memory that parsing it would pass tenfold.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::bounds::{assert_ends, capped};
use crate::support::servers::{mock, mock_script};
use crate::support::{Home, wat};

/// With its comma, `{"a":0}` is eight bytes.
const OBJECTS_IN_A_MB: u64 = 125_000;

struct Listener(Child);

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn listen(flags: &[&str]) -> (Listener, Value) {
    let mut command = Command::new("python3");
    command.arg(mock_script()).arg("--http").args(flags).stdout(Stdio::piped());
    let mut listener = Listener(command.spawn().unwrap());
    let mut port = String::new();
    BufReader::new(listener.0.stdout.as_mut().unwrap()).read_line(&mut port).unwrap();
    (listener, json!({ "url": format!("http://127.0.0.1:{}/mcp", port.trim()) }))
}

/// Runs a guest that asks for this many megabytes in this form, and does nothing with them.
#[track_caller]
fn assert_call_ends(server: &Value, form: &str, megabytes: u64, code: i32, message: &str) {
    let home = Home::new();
    home.write("servers.json", json!({ "mcpServers": { "s": server } }).to_string());
    let args = json!({ "form": form, "objects": megabytes * OBJECTS_IN_A_MB });
    let request = json!({ "tool": "s.big", "args": args }).to_string();
    let body = format!("(drop (call $dispatch (i32.const 0) (i32.const {})))", request.len());
    home.write("call.wat", wat(&request, &body));
    let args = "run call.wat --mcp servers.json --allow s.* --timeout none";
    assert_ends(capped(&home, args, 0), code, message);
}

#[test]
fn fifty_megabytes_of_tiny_objects_end_in_the_message_limit() {
    let (_listener, http) = listen(&[]);
    assert_call_ends(&http, "structured", 50, 3, "the reply came to");
}

#[test]
fn a_reply_of_tiny_objects_is_never_parsed_on_any_transport_or_in_any_part() {
    let ((_json, json), (_events, events)) = (listen(&[]), listen(&["--sse"]));
    assert_call_ends(&mock(&[]), "structured", 6, 0, "1 ok");
    assert_call_ends(&json, "text", 6, 0, "1 ok");
    assert_call_ends(&events, "blocks", 6, 0, "1 ok");
    assert_call_ends(&events, "error", 6, 0, "has so many small values");
}
