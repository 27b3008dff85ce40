//! OpenAPI files as people write them, and as they go wrong.

use serde_json::{Value, json};
use strategy_runtime::{Catalogue, Policy, Tools};

use super::{assert_refused, body, call, entry, tools_of};
use crate::support::model::{ModelServer, Reply};
use crate::support::{Home, rhai};

const PETS: &str = r##"# Version 3.0, by hand.
openapi: 3.0.3
paths:
  /pets/{id}:
    parameters:
      - $ref: '#/components/parameters/Id'
    get:
      parameters:
        - {name: id, in: query, schema: {type: string}}
        - {name: tags, in: query, explode: false, schema: &words {type: array, items: {type: string}}}
        - {name: either, in: query, style: pipeDelimited, schema: *words}
        - {name: where, in: query, style: deepObject, schema: {type: object}}
        - {name: near, in: query, content: {application/json: {schema: {type: object}}}}
      responses:
        200: {description: A pet}
    put:
      operationId: pets/update
      requestBody:
        content:
          application/xml: {}
          application/merge-patch+json:
            schema: {$ref: '#/components/schemas/Pet'}
    delete:
      operationId: remove
      parameters:
        - $ref: 'common.yaml#/Reason'
  /a: {post: {operationId: twin}}
  /b: {post: {operationId: twin}}
components:
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: integer}}
  schemas:
    Pet:
      type: object
      required: [id, country]
      properties:
        id: {type: integer, readOnly: true}
        country: {type: string, enum: [NO, SE]}
        age: {type: number, minimum: 0, exclusiveMinimum: true}
        mother: {nullable: true, allOf: [{$ref: '#/components/schemas/Pet'}]}
        toy: {oneOf: [{type: object}, {type: object, required: true}]}
        chip: {$ref: 'common.yaml#/Chip'}
"##;

fn serving(file: impl AsRef<[u8]>, more: Value) -> (Tools, ModelServer, Home) {
    let (home, server) = (Home::new(), ModelServer::scripted([Reply::http(200, "")]));
    let mut entry = entry(&server.url, more);
    entry["openapi"] = json!(home.write("api", file));
    (tools_of(entry), server, home)
}

async fn catalogue(tools: &Tools) -> Catalogue {
    let mut catalogue = tools.catalogue(&Policy::new().allow("shop.*")).await;
    catalogue.tools.retain(|tool| tool.name.starts_with("shop."));
    catalogue
}

async fn names(tools: &Tools) -> Vec<String> {
    catalogue(tools).await.tools.into_iter().map(|tool| tool.name.replace("shop.", "")).collect()
}

#[tokio::test]
async fn every_operation_gets_a_name_and_one_that_is_broken_costs_no_other() {
    let windows = format!("\u{feff}{}", PETS.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [PETS.as_bytes(), windows.as_bytes(), &wide] {
        let (tools, _server, _home) = serving(file, json!({}));
        assert_eq!(
            names(&tools).await,
            ["get_pets_id", "pets_update", "twin_post_a", "twin_post_b"]
        );
        assert!(catalogue(&tools).await.unavailable["shop.remove"].contains("not in this file"));
    }
    let (tools, _server, _home) = serving(PETS, json!({ "excludeTools": ["twin*"] }));
    assert_eq!(names(&tools).await, ["get_pets_id", "pets_update"]);
}

#[tokio::test]
async fn parameters_are_written_in_their_styles() {
    let (tools, server, _home) = serving(PETS, json!({}));
    let args = json!({
        "id": "x", "id_path": 7, "tags": ["a", "b"], "either": ["c", "d"],
        "where": { "age": { "gt": 2 } }, "near": { "x": 1 },
    });
    body(&tools, "get_pets_id", args).await;
    let sent = percent_encoding::percent_decode_str(&server.requests()[0].path)
        .decode_utf8_lossy()
        .into_owned();
    assert_eq!(sent, r#"/v1/pets/7?id=x&tags=a,b&either=c|d&where[age][gt]=2&near={"x":1}"#);
}

#[tokio::test]
async fn no_argument_spells_the_path_of_another_operation() {
    let id = json!([{ "name": "id", "in": "path" }]);
    let paths = json!({
        "/jobs/{id}": { "parameters": id, "post": { "operationId": "touch" } },
        "/jobs/{id}:cancel": { "parameters": id, "post": { "operationId": "cancel" } },
        "/jobs/purge/": { "post": {} },
        "/jobs/latest": { "get": {} },
    });
    let file = json!({ "openapi": "3.1.0", "paths": paths }).to_string();
    let (tools, server, _home) = serving(file, json!({}));
    for id in ["purge", "PURGE", "7:cancel"] {
        assert_refused(&call(&tools, "touch", json!({ "id": id })).await, "another operation");
    }
    for (tool, id) in [("touch", "purged"), ("touch", "latest"), ("cancel", "purge")] {
        body(&tools, tool, json!({ "id": id })).await;
    }
    let sent: Vec<_> = server.requests().iter().map(|it| it.path.clone()).collect();
    assert_eq!(sent, ["/v1/jobs/purged", "/v1/jobs/latest", "/v1/jobs/purge:cancel"]);
}

#[tokio::test]
async fn a_schema_of_version_3_0_takes_what_its_server_would() {
    let (tools, server, _home) = serving(PETS, json!({ "idempotencyKey": "X-Once" }));
    let pet =
        json!({ "country": "NO", "age": 0.5, "mother": null, "toy": { "a": 1 }, "chip": [1] });
    body(&tools, "pets_update", json!({ "id": 7, "body": pet, "idempotency_key": "k" })).await;
    let sent = &server.requests()[0];
    assert_eq!((&sent.body, &*sent.headers["x-once"]), (&pet, "k"));
    assert_eq!(sent.headers["content-type"], "application/merge-patch+json");
    for wrong in [json!({ "country": "SE", "age": 0 }), json!({ "country": "SE", "mother": {} })] {
        let reply = call(&tools, "pets_update", json!({ "id": 7, "body": wrong })).await;
        assert_refused(&reply, "wrong arguments");
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_used_says_why() {
    let mut swelling = "openapi: 3.0.0\na0: &a0 [x, x]\n".to_owned();
    swelling.extend((1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)));
    for (file, words) in [
        ("", "no `openapi` key"),
        ("<html></html>", "no `openapi` key"),
        (r#"{"swagger": "2.0"}"#, "convert it to OpenAPI 3"),
        (r#"{"openapi": "3.1.0", "paths": {}}"#, "no operations"),
        ("{\"openapi\": \"3.1.0\",\n}", "line 2"),
        ("openapi: 3.0.0\npaths: [\n", "YAML cannot be read"),
        (r##"{"openapi": "3.1.0", "paths": {"/": {"$ref": "#/paths/~1"}}}"##, "leads back"),
        (&format!("a: {}", "[".repeat(100_000)), "YAML cannot be read"),
        (&swelling, "YAML cannot be read"),
    ] {
        let (tools, _server, _home) = serving(file, json!({}));
        let cause = &catalogue(&tools).await.unavailable["shop"];
        assert!(cause.contains(words), "{cause}");
    }
}

#[tokio::test]
async fn no_guest_can_rewrite_the_file() {
    let (tools, _server, home) = serving(PETS, json!({}));
    let policy = Policy::new().dir_rw(home.path(""), "/here");
    let error = rhai("1").tools(tools).policy(policy).await.unwrap_err();
    assert!(error.to_string().contains("work/api"), "{error}");
}

#[tokio::test]
async fn components_that_all_lead_to_each_other_are_cut_short_and_still_checked_nearby() {
    let reference = |n: usize| json!({ "$ref": format!("#/components/schemas/S{}", n % 5000) });
    let schema = |n: usize| {
        (
            format!("S{n}"),
            json!({ "properties": { "n": { "type": "integer" }, "next": reference(n + 1) } }),
        )
    };
    let content = json!({ "application/json": { "schema": reference(0) } });
    let file = json!({
        "openapi": "3.1.0",
        "paths": { "/": { "post": { "requestBody": { "content": content } } } },
        "components": { "schemas": (0..5000).map(schema).collect::<Value>() },
    });
    let (tools, _server, _home) = serving(file.to_string(), json!({}));
    let schema = catalogue(&tools).await.tools.remove(0).input_schema.unwrap();
    assert!((50..1000).contains(&schema["$defs"].as_object().unwrap().len()));
    body(&tools, "post", json!({ "body": { "next": { "n": 1 } } })).await;
    assert_refused(
        &call(&tools, "post", json!({ "body": { "next": { "n": "1" } } })).await,
        "integer",
    );
}
