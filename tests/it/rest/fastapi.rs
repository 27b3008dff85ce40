//! A real FastAPI app, with and without the OpenAPI file that it generates.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use strategy_runtime::{Effect, Policy, Tools};

use super::{TOKEN, assert_refused, body, call, config, entry, tools_of};
use crate::mcp::assert_error;
use crate::serve::wire::{Client, Piped};
use crate::support::{Home, Ran, lines, rhai, runtime, servers};

struct Shop {
    process: Child,
    url: String,
    home: Home,
}

impl Shop {
    /// Starts it, and saves its OpenAPI file.
    async fn start() -> Self {
        let mut command = Command::new(servers::installed("fastapi/bin/python"));
        command.arg(servers::repository().join("tests/servers/shop_api.py"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let shop = Self { process, url: format!("http://127.0.0.1:{port}/v1"), home: Home::new() };
        let described = body(&shop.plain(), "get", json!({ "path": "/openapi.json" })).await;
        shop.home.write("openapi.json", described.to_string());
        shop
    }

    fn plain(&self) -> Tools {
        tools_of(entry(&self.url, json!({ "idempotencyKey": true })))
    }

    fn typed(&self) -> Tools {
        tools_of(entry(&self.url, json!({ "openapi": self.home.path("openapi.json") })))
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn new_order() -> Value {
    json!({ "lines": [{ "sku": "tea", "quantity": 2 }] })
}

#[tokio::test]
async fn each_method_is_a_tool_whose_status_is_a_value_or_an_error() {
    let shop = Shop::start().await;
    let tools = shop.plain();
    // FastAPI redirects this to `/orders/`.
    let created = call(&tools, "post", json!({ "path": "/orders", "json": new_order() })).await;
    assert_eq!((&created["ok"]["status"], &created["ok"]["body"]["id"]), (&json!(201), &json!(1)));
    assert_eq!(created["ok"]["headers"]["content-type"], "application/json");
    let listed = body(&tools, "get", json!({ "path": "orders", "query": { "ids": [1, 9] } })).await;
    assert_eq!(listed, json!([created["ok"]["body"]]));
    let by_link = json!({ "path": format!("{}/orders/?ids=9", shop.url) });
    assert_eq!(body(&tools, "get", by_link).await, json!([]));
    assert_eq!(body(&tools, "head", json!({ "path": "/openapi.json" })).await, Value::Null);

    let invalid = call(&tools, "post", json!({ "path": "/orders/", "json": {} })).await;
    assert_refused(&invalid, "Field required");
    assert_eq!(invalid["error"]["data"]["body"]["detail"][0]["loc"], json!(["body", "lines"]));
    let order = json!({ "path": "/orders/1" });
    for method in ["put", "patch"] {
        assert_error(&call(&tools, method, order.clone()).await, "failed", false, "405");
    }
    assert_eq!(call(&tools, "delete", order.clone()).await["ok"]["status"], 204);
    assert_error(&call(&tools, "get", order.clone()).await, "failed", false, "no such order");
    assert_error(&call(&tools, "delete", order).await, "unavailable", true, "500");
}

#[tokio::test]
async fn a_write_carries_its_call_id_or_the_guests_own_key() {
    let shop = Shop::start().await;
    let script = r#"
        let order = #{ path: "/orders/", json: input };
        let own = order + #{ idempotency_key: "mine" };
        let in_header = order + #{ headers: #{ "Idempotency-Key": "mine" } };
        let ids = [order, order, own, in_header].map(|args| tool("shop.post", args).body.id);
        [ids, tool("shop.get", #{ path: "/keys" }).body]"#;
    let run = rhai(script).input(new_order()).tools(shop.plain());
    let report = run.policy(Policy::new().allow("shop.*")).await.unwrap();
    let keys = [format!("{}:1", report.run_id), format!("{}:2", report.run_id), "mine".into()];
    assert_eq!(report.output, json!([[1, 2, 3, 3], keys]));
    drop(shop);
    assert_eq!(runtime().replay(report.record()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn a_server_that_repeats_the_credential_gives_none_of_it_away() {
    let shop = Shop::start().await;
    let run = rhai(r#"tool("shop.get", #{ path: "/mirror" })"#).tools(shop.plain());
    let report = run.policy(Policy::new().allow("shop.get")).await.unwrap();
    assert_eq!(report.output["body"]["authorization"], "[redacted:Authorization]");
    assert_eq!(report.output["headers"]["x-seen"], "[redacted:Authorization]");
    let recorded = json!(lines(&report)).to_string();
    assert!(!recorded.contains(TOKEN) && !recorded.contains("made-from"), "{recorded}");
    assert!(report.warnings[0].message.contains("`Authorization`"));

    let wrong = json!({ "Authorization": "Bearer wrong-token-0123456789" });
    let tools = tools_of(json!({ "type": "rest", "url": shop.url, "headers": wrong }));
    let reply = call(&tools, "get", json!({ "path": "/keys" })).await;
    assert_error(&reply, "failed", false, "check the credentials");
    assert!(!reply.to_string().contains("wrong"), "{reply}");
}

#[tokio::test]
async fn each_operation_is_a_typed_tool() {
    let shop = Shop::start().await;
    let tools = shop.typed();
    let catalogue = tools.catalogue(&Policy::new().allow("shop.*")).await;
    assert!(catalogue.unavailable.is_empty(), "{:?}", catalogue.unavailable);
    let info = |name: &str| catalogue.tools.iter().find(|tool| tool.name == name);
    let (create, list) = (info("shop.create_order").unwrap(), info("shop.list_orders").unwrap());
    assert_eq!((create.effect, list.effect), (Effect::Write, Effect::Read));
    assert_eq!(create.description, "Create Order\nPlaces an order.\nPOST /orders/");
    assert!(info("shop.get").is_none());

    let created = call(&tools, "create_order", json!({ "body": new_order() })).await;
    jsonschema::validate(create.output_schema.as_ref().unwrap(), &created["ok"]).unwrap();
    let order = body(&tools, "get_order_orders__order_id__get", json!({ "order_id": 1 })).await;
    assert_eq!(order, created["ok"]["body"]);
    assert_eq!(body(&tools, "list_orders", json!({ "ids": [1, 2] })).await, json!([order]));
    let customer = json!({ "name": "Zoë & co?#%41", "x-region": "eu", "theme": "dark" });
    assert_eq!(
        body(&tools, "get_customer", customer).await,
        json!({ "name": "Zoë & co?#%41", "region": "eu", "theme": "dark" })
    );
    let form = json!({ "body": { "text": "a&b=c +é", "stars": 5 } });
    assert_eq!(body(&tools, "send_feedback", form).await, json!(["a&b=c +é", 5]));
    let upload = json!({ "body": { "file": "a,b\r\n--\r\n", "label": "sums" } });
    assert_eq!(body(&tools, "attach", upload).await, json!(["a,b\r\n--\r\n", "sums"]));

    let nested = json!({ "sku": "a", "quantity": 1, "parts": [{ "sku": "b", "quantity": 0 }] });
    for (tool, args, words) in [
        ("create_order", json!({ "body": { "lines": [nested] } }), "wrong arguments"),
        ("create_order", json!({}), "`body` is missing"),
        ("list_orders", json!({ "authorization": "Bearer mine" }), "authorization"),
        // uvicorn decodes this before it routes, so it would be `get_card`.
        ("get_customer", json!({ "name": "ada/card" }), "cannot hold a slash"),
        ("get_customer", json!({ "name": "" }), "cannot be empty"),
        ("get_customer", json!({ "name": ".." }), "`.` or `..`"),
    ] {
        assert_refused(&call(&tools, tool, args).await, words);
    }
}

#[tokio::test]
async fn every_command_takes_a_rest_entry() {
    let shop = Shop::start().await;
    let home = &shop.home;
    let mut entry = entry(&shop.url, json!({ "openapi": "../openapi.json" }));
    entry["headers"]["Authorization"] = json!("Bearer ${SHOP_TOKEN:-}");
    home.write("etc/servers.json", config(entry.clone()));
    entry["headers"]["Authorization"] = json!(format!("Bearer {TOKEN}"));
    home.write("etc/literal.json", config(entry));
    home.write("read.rhai", r#"tool("shop.list_orders").status"#);
    home.write("wrong.rhai", r#"tool("shop.list_orders", #{ idz: [1] })"#);
    home.write("write.rhai", r#"tool("shop.create_order", #{ body: #{ lines: [] } }).status"#);
    home.write("read.py", "(await tools.shop.list_orders(ids=[1]))['status']");
    home.write("mission.toml", "objective = \"List\"\nstrategy = \"read.rhai\"\n[[criteria]]\nid = 'listed'\nkind = 'tool_call_succeeded'\ntool_name = 'shop.*'\n");
    let strategy = |args: &[&str], code: i32, shown: &str| {
        let mut command = home.command(args);
        command.args(["--mcp", "etc/servers.json", "--allow", "shop.*"]).env("SHOP_TOKEN", TOKEN);
        let ran = Ran::from(command.output().unwrap());
        let said = format!("{}{}", ran.stdout, ran.stderr);
        assert!(ran.code == Some(code) && said.contains(shown), "{args:?}: {ran:?}");
    };
    strategy(&["run", "read.rhai", "--mode", "plan"], 0, "200");
    strategy(&["run", "read.py"], 0, "200");
    strategy(&["run", "write.rhai", "--mode", "plan"], 1, "denied");
    strategy(&["run", "write.rhai"], 0, "201");
    strategy(&["tools"], 0, "shop.create_order");
    strategy(&["check", "wrong.rhai"], 1, "did you mean `ids`?");
    strategy(&["doctor"], 0, "10 tools, 10 allowed");
    strategy(&["chaos", "write.rhai", "--trials", "5", "--seed", "1", "--json"], 0, "verdicts");
    strategy(&["mission", "run", "mission.toml"], 0, "met");

    let mut client = Piped::start(home, &["--mcp", "etc/literal.json", "--allow", "shop.*"]);
    assert_eq!(client.run(r#"tool("shop.list_orders").status"#)["output"], 200);
}
