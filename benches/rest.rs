//! A REST call beside bare reqwest on a kept connection, and how loading an OpenAPI file grows.
//! With `REST_QUICK=1` it only shows that it runs.

mod support;

use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::{Strategy, Tools};
use support::{builder, in_turns, scratch, succeed, tokio, unlimited, wanted};

const TOKEN: &str = "Bearer 0123456789abcdef0123456789abcdef";

fn main() {
    let is_quick = std::env::var_os("REST_QUICK").is_some();
    if wanted("call") {
        call(if is_quick { 5 } else { 201 });
    }
    if wanted("openapi") {
        let sizes = if is_quick { [20, 40, 80, 160] } else { [250, 500, 1000, 2000] };
        for are_linked in [false, true] {
            sizes.into_iter().for_each(|operations| load(operations, are_linked));
        }
    }
}

fn tools(entry: Value) -> Tools {
    Tools::new().mcp_json(&json!({ "mcpServers": { "shop": entry } }).to_string()).unwrap()
}

/// Starts a server that does no work, on a thread of its own, so that it hides none of the cost.
fn serve() -> String {
    let order = json!({ "id": 7, "customer": "Ada", "lines": [{ "sku": "tea", "quantity": 2 }] });
    let reply = ([("content-type", "application/json")], order.to_string());
    let routes = axum::Router::new().fallback(move || std::future::ready(reply.clone()));
    let tokio = tokio();
    let listener = tokio.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || tokio.block_on(axum::serve(listener, routes).into_future()));
    url
}

fn call(rounds: usize) {
    const CALLS: u32 = 200;
    let (tokio, url, runtime) = (tokio(), serve(), builder().build().unwrap());
    let tools = tools(json!({ "type": "rest", "url": url, "headers": { "Authorization": TOKEN } }));
    let script = Strategy::rhai(&format!(
        r#"for i in 0..{CALLS} {{ tool("shop.get", #{{ path: "/orders/7" }}).body.id }}"#
    ));
    let run = |it| {
        drop(tokio.block_on(succeed(runtime.run(it).tools(tools.clone()).policy(unlimited()))))
    };
    // A guest that does nothing with the reply leaves the host's share alone.
    let request = r#"{"tool":"shop.get","args":{"path":"/orders/7"}}"#;
    let module = Strategy::wasm(format!(
        r#"(module
          (import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
          (import "strategy_v1" "reply" (func $reply (param i32)))
          (memory (export "memory") 1)
          (data (i32.const 0) {request:?})
          (func (export "_start") (local $n i32)
            (loop $again
              (drop (call $dispatch (i32.const 0) (i32.const {})))
              (call $reply (i32.const 1024))
              (local.set $n (i32.add (local.get $n) (i32.const 1)))
              (br_if $again (i32.lt_u (local.get $n) (i32.const {CALLS}))))))"#,
        request.len()
    ));
    // This also chooses the TLS provider, without which reqwest builds no client.
    run(&script);
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let address = format!("{url}/orders/7");
    let bare = || async {
        for _ in 0..CALLS {
            let response = client.get(&address).header("authorization", TOKEN).send().await;
            assert_eq!(response.unwrap().json::<Value>().await.unwrap()["id"], 7);
        }
    };
    let sides = in_turns(
        rounds,
        [&mut || tokio.block_on(bare()), &mut || run(&module), &mut || run(&script)],
    );
    let [bare, module, script] = sides.map(|time| time / CALLS);
    for (guest, time) in [("a module", module), ("Rhai", script)] {
        let ratio = time.div_duration_f64(bare);
        println!("call from {guest}: {time:.1?}, {bare:.1?} through bare reqwest: {ratio:.2}x");
    }
}

/// Each operation has a component of its own. If they are linked, each leads to all the others.
fn openapi(operations: usize, are_linked: bool) -> String {
    let reference =
        |n: usize| json!({ "$ref": format!("#/components/schemas/Thing{}", n % operations) });
    let component = |n: usize| {
        let mut properties: Value =
            (0..8).map(|it| (format!("field{it}"), json!({ "type": "string" }))).collect();
        if are_linked {
            (properties["next"], properties["other"]) = (reference(n + 1), reference(n * 7));
        }
        (format!("Thing{n}"), json!({ "type": "object", "properties": properties }))
    };
    let path = |n: usize| {
        let content = json!({ "content": { "application/json": { "schema": reference(n) } } });
        let operation = json!({
            "operationId": format!("put_thing_{n}"),
            "parameters": [{ "name": "id", "in": "path", "schema": { "type": "integer" } }],
            "requestBody": content,
            "responses": { "200": content },
        });
        (format!("/things{n}/{{id}}"), json!({ "put": operation }))
    };
    let (paths, schemas): (Value, Value) =
        ((0..operations).map(path).collect(), (0..operations).map(component).collect());
    json!({ "openapi": "3.1.0", "paths": paths, "components": { "schemas": schemas } }).to_string()
}

/// From the entry to the end of a run that calls one operation, and to a listing of them all.
fn load(operations: usize, are_linked: bool) {
    let (tokio, folder, runtime) = (tokio(), scratch(), builder().build().unwrap());
    let (file, text) = (folder.path().join("openapi.json"), openapi(operations, are_linked));
    std::fs::write(&file, &text).unwrap();
    let entry = json!({ "type": "rest", "url": serve(), "openapi": file });
    let script = Strategy::rhai(r#"tool("shop.put_thing_0", #{ id: 1 })"#);
    let mut first_call = || {
        tokio.block_on(succeed(
            runtime.run(&script).tools(tools(entry.clone())).policy(unlimited()),
        ));
    };
    let mut listing = || {
        let catalogue = tokio.block_on(tools(entry.clone()).catalogue(&unlimited()));
        assert!(catalogue.unavailable.is_empty() && catalogue.tools.len() > operations);
    };
    let [first_call, listing] = in_turns(5, [&mut first_call, &mut listing]);
    let each = |time: Duration| time / operations as u32;
    println!(
        "openapi, {operations} {} operations, {} KiB: first call {first_call:.1?} ({:.1?} each), listing {listing:.1?} ({:.1?} each)",
        if are_linked { "linked" } else { "separate" },
        text.len() >> 10,
        each(first_call),
        each(listing),
    );
}
