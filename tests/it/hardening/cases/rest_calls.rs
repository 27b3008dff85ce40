//! Damaged arguments of REST calls, and damaged replies: each request stays within its entry and its
//! operation, and the guest never sees the credential. All go to one server of our own, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{LazyLock, Mutex};
use std::{fs, mem, thread};

use serde_json::{Value, json};
use strategy_runtime::{Outcome, Tools};
use tempfile::TempDir;

use super::documents::{Syntax, edit, written};
use super::relay::relay;
use super::scripts::OnPanic;
use super::world::{policy, wait};
use super::{Dice, openapi};

const TOKEN: &str = "hunter2-0123456789";
const WORDS: &[&str] = &[
    "/", "..", ".", "%2e", "%2F", "%25", "%c0%ae", "\u{FF0E}", "\\", ";", "?", "&", "=", "#", "@",
    "\r\n", " ", "key", "KEY[]", "_method", "purge", "PURGE", "Host", "cookie", "Range", "body",
];

/// What the server answers, and the lines before the body of each request that it has had.
static REPLY: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static REQUESTS: Mutex<Vec<Vec<String>>> = Mutex::new(Vec::new());

/// The server's address, and an entry for it with an OpenAPI file and one without.
static API: LazyLock<(String, Tools)> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || listener.incoming().flatten().for_each(|client| drop(answer(&client))));
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("api.json");
    fs::write(&file, openapi::DOCUMENT).unwrap();
    let plain = json!({
        "type": "rest", "url": format!("http://{address}/api?key=ours"), "idempotencyKey": true,
        "headers": { "Authorization": format!("Bearer {TOKEN}") },
    });
    let mut shop = plain.clone();
    shop["openapi"] = json!(file);
    let tools = Tools::new().mcp_json(&json!({ "plain": plain, "shop": shop }).to_string());
    let tools = tools.unwrap();
    // This reads the file, which is then no longer needed.
    assert!(wait(tools.catalogue(&policy(&[]))).unavailable.is_empty());
    (address, tools)
});

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let (address, tools) = &*API;
    let (tool, start, mut args) = call(dice);
    edit(dice, &mut args, WORDS);
    // With these in front, no path names another host, even if the check of that were broken.
    if let Some(Value::String(path)) = args.get_mut("path") {
        let whole = format!("http://{address}/api/");
        path.insert_str(0, dice.pick(&["/orders/", "orders/", &whole]));
    }
    let (request, reply) = (json!({ "tool": tool, "args": args }).to_string(), reply(dice));
    let exchange = format!("{request}\n{reply}");
    let _exchange = OnPanic(&exchange);
    *REPLY.lock().unwrap() = reply.into_bytes();
    let run = relay(request.as_bytes()).tools(tools.clone()).policy(policy(&[]).allow("plain.*"));
    let report = wait(run).unwrap();
    let requests = mem::take(&mut *REQUESTS.lock().unwrap());

    assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
    assert!(!format!("{report:?}").contains(TOKEN), "{report:?}");
    requests.iter().for_each(|head| assert_confined(head, address));
    let reply: Value = serde_json::from_str(&report.stdout).unwrap();
    let Some(first) = requests.first() else {
        assert_eq!(reply["error"]["kind"], "invalid_args", "{reply}");
        return "refused";
    };
    let rest = first[0].strip_prefix(start).unwrap_or_else(|| panic!("{first:?}"));
    let rest = rest.split('?').next().unwrap().to_lowercase();
    let is_own_operation = !rest.contains('/') && (tool != "shop.get_order" || rest != "purge");
    assert!(tool.starts_with("plain.") || is_own_operation, "{first:?}");
    if reply.get("ok").is_some() { "answered" } else { "failed" }
}

/// A tool, how its request starts, and sound arguments.
fn call(dice: &mut Dice<'_>) -> (&'static str, &'static str, Value) {
    let (query, headers) = (json!({ "a": [1, "b"], "c": "d" }), json!({ "X-Note": "n" }));
    let order = json!({
        "id": "7", "fields": ["a", "b"], "filter": { "a": [{ "b": "c" }] }, "more": query,
        "X-Note": { "a": "b" }, "session": "s",
    });
    let body = json!({ "total": 1, "note": "aa", "parts": [{ "total": 2 }] });
    dice.pick(&[
        ("plain.get", "GET /api/", json!({ "path": "7?e=f", "query": query, "headers": headers })),
        ("plain.delete", "DELETE /api/", json!({ "path": "7" })),
        ("plain.post", "POST /api/", json!({ "path": "7", "json": [], "idempotency_key": "k" })),
        ("shop.get_order", "GET /api/orders/", order),
        ("shop.get_order", "GET /api/orders/", json!({ "id": "7" })),
        ("shop.put_orders_id", "PUT /api/orders/", json!({ "id": "7", "body": body })),
        ("shop.send", "POST /api/forms", json!({ "body": body })),
        ("shop.upload", "POST /api/uploads", json!({ "body": { "scan": "a", "b": ["c"] } })),
    ])
}

/// Only its body is garbled, so that a redirect names no other host.
fn reply(dice: &mut Dice<'_>) -> String {
    let status = dice.pick(&[200, 200, 200, 200, 204, 303, 307, 401, 422, 429, 503]);
    let headers = dice.several(3, |dice| {
        dice.pick(&[
            "content-type: application/json\r\n",
            "content-type: application/json\r\n",
            "content-type: text/plain; charset=\"utf-16\"\r\n",
            "content-encoding: gzip\r\n",
            "retry-after: 99999999999999999999\r\n",
            "retry-after: Fri, 31 Dec 9999 23:59:59 GMT\r\n",
            "location: /api/next?key=theirs&a=b\r\n",
            "location: /api/%2e%2e/outside\r\n",
            "location: /apiary\r\n",
        ])
    });
    let order = json!({ "id": 7, "total": 1.5, "note": format!("a {TOKEN}"), TOKEN: [] });
    let (body, _) = written(dice, order, Syntax::Json, &["\\u0068", "\\", "\"", TOKEN]);
    let (headers, length) = (headers.concat(), body.len());
    format!(
        "HTTP/1.1 {status} Any\r\n{headers}x-echo: {TOKEN}\r\nconnection: close\r\n\
         content-length: {length}\r\n\r\n{body}"
    )
}

fn assert_confined(head: &[String], address: &str) {
    let target = head[0].split(' ').nth(1).unwrap();
    let (path, query) = target.split_once('?').unwrap();
    let decoded = path.to_lowercase().replace("%2e", ".").replace("%2f", "/");
    assert!(path.starts_with("/api/") && decoded.split('/').all(|part| part != ".."), "{head:?}");
    let keys = query.split(['&', ';']).filter(|pair| pair.to_lowercase().starts_with("key="));
    assert_eq!(Vec::from_iter(keys), ["key=ours"], "{head:?}");
    for (name, value) in [("host: ", address), ("authorization: ", &format!("Bearer {TOKEN}"))] {
        let values = head.iter().filter_map(|line| line.strip_prefix(name));
        assert_eq!(Vec::from_iter(values), [value], "{head:?}");
    }
}

fn answer(mut client: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    REQUESTS.lock().unwrap().push(head);
    client.write_all(&REPLY.lock().unwrap())
}
