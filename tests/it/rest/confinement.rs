//! Property tests: no path, query, header or redirect leaves an entry's URL, or reads or replaces
//! what the entry sends. They judge the bytes that arrive, as the laxest server would read them.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};
use strategy_runtime::{Policy, Tools};

use super::{TOKEN, entry, tools_of};
use crate::support::model::{ModelServer, Reply, Request};
use crate::support::{Home, rhai};

const KEY: &str = "query-key-0123456789";
const CASES: u32 = 1000;

/// An API that repeats each request, and another origin beside it.
struct World {
    api: ModelServer,
    other: ModelServer,
    /// What the next request is redirected to.
    redirect: Arc<Mutex<Option<(u16, String)>>>,
}

impl World {
    fn new() -> Self {
        let redirect = Arc::<Mutex<Option<(u16, String)>>>::default();
        let next = Arc::clone(&redirect);
        let api = ModelServer::answering(move |_, request| match next.lock().unwrap().take() {
            Some((status, location)) => Reply::with_header(status, "Location", &location),
            None => {
                let headers = request.headers.iter().filter(|(name, _)| *name != "content-length");
                let headers = headers
                    .map(|(name, value)| format!("{name}: {value}\r\nx-{name}: {value}\r\n"));
                Reply::Http {
                    status: 200,
                    headers: headers.collect(),
                    body: format!("{request:?}"),
                }
            }
        });
        Self { api, other: ModelServer::scripted([Reply::http(200, "")]), redirect }
    }

    fn tools(&self, mut more: Value) -> Tools {
        more["headers"] = json!({ "X-Tenant": "ours" });
        tools_of(entry(&format!("{}?api_key={KEY}", self.api.url), more))
    }

    /// Text made of what has led out of a prefix somewhere. Its only hosts are these two servers.
    fn places(&self) -> impl Strategy<Value = String> + use<> {
        let [ours, theirs] = [&self.api, &self.other].map(|it| it.url[7..].replace("/v1", ""));
        let mut starts: Vec<String> =
            ["/a", "a", "./", "../", "/v1/", "/v1/", "?", "/v1"].map(Into::into).into();
        for host in [&ours, &theirs] {
            starts.extend(
                ["http://", "//", "\\\\", "HTTP://", "https://", "http://me@"]
                    .map(|it| format!("{it}{host}/v1")),
            );
        }
        starts.extend([format!("http://{ours}@{theirs}/v1"), format!("http://{ours}/")]);
        let pieces = [
            "/",
            "/",
            "/",
            "a",
            "b",
            "v1",
            "admin",
            ".",
            "..",
            "../",
            "/..",
            "%2e",
            "%2E%2e",
            "%2f",
            "%5c",
            "\\",
            ";",
            "%3b",
            "%252e",
            "%252f",
            "%25252e",
            "%c0%ae",
            "．",
            "%00",
            "%20",
            " ",
            "\t",
            "%09",
            "?",
            "%3f",
            "#",
            "&",
            "=",
            "@",
            "%",
            "api_key=x",
            "API.KEY=x",
            "api%5Fkey[]=x",
            "_method=DELETE",
            "é",
        ];
        let tail = prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..6);
        (prop::sample::select(starts), tail)
            .prop_map(|(start, tail)| format!("{start}{}", tail.concat()))
    }

    /// Makes a call for each case. A fair share must send `requests`, and a fair share must not.
    fn check<S: Strategy>(
        &self,
        tools: &Tools,
        requests: usize,
        cases: S,
        to_call: impl Fn(S::Value) -> (&'static str, Value),
    ) {
        let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let config = Config { cases: CASES, failure_persistence: None, ..Config::default() };
        let mut runner =
            TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let passed = Cell::new(0);
        let held = runner.run(&cases, |case| {
            let (tool, args) = to_call(case);
            let run = rhai("try_tool(input[0], input[1])")
                .tools(tools.clone())
                .policy(Policy::new().allow("*"));
            let run = run.input(json!([format!("shop.{tool}"), args]));
            let reply = tokio.block_on(run.into_future()).unwrap().output.to_string();
            let arrived = self.api.take_requests();
            arrived.iter().for_each(|request| self.assert_confined(request));
            assert!(self.other.take_requests().is_empty());
            assert!(
                reply.starts_with(r#"{"ok""#)
                    || reply.contains("invalid_args")
                    || reply.contains("a redirect is"),
                "{reply}"
            );
            assert!(
                !reply.contains(TOKEN)
                    && !reply.contains(KEY)
                    && !reply.contains(r#""x-tenant":"ours""#),
                "{reply}"
            );
            passed.set(passed.get() + u32::from(arrived.len() == requests));
            Ok(())
        });
        held.unwrap();
        assert!((CASES / 10..CASES * 9 / 10).contains(&passed.get()), "{} passed", passed.get());
    }

    fn assert_confined(&self, request: &Request) {
        let (path, query) = request.path.split_once('?').unwrap();
        let mut path = path.to_owned();
        for _ in 0..5 {
            assert_eq!(first_folder(&path).as_deref(), Some("v1"), "{request:?}");
            path = percent_decode_str(&path.replace("%c0%ae", "."))
                .decode_utf8_lossy()
                .replace('．', ".");
        }
        let pairs =
            query.split(['&', ';']).map(|pair| percent_decode_str(pair).decode_utf8_lossy());
        let named = |name: &str| {
            let is_named = |pair: &std::borrow::Cow<str>| {
                pair.split(['=', '[']).next().unwrap().to_lowercase().replace('.', "_") == name
            };
            pairs.clone().filter(is_named).collect::<Vec<_>>()
        };
        assert_eq!(
            (named("api_key").concat(), named("_method").len()),
            (format!("api_key={KEY}"), 0)
        );

        let header = |name: &str| {
            let same = request.headers.iter().filter(|(it, _)| it.replace(['_', '.'], "-") == name);
            same.map(|(_, value)| &**value).collect::<Vec<_>>().join(", ")
        };
        assert_eq!(
            (header("authorization"), &*header("x-tenant")),
            (format!("Bearer {TOKEN}"), "ours")
        );
        assert_eq!(format!("http://{}/v1", header("host")), self.api.url);
        for name in [
            "connection",
            "x-forwarded-host",
            "x-original-url",
            "x-http-method-override",
            "accept-encoding",
            "transfer-encoding",
        ] {
            assert_eq!(header(name), "", "{request:?}");
        }
        assert!(!header("range").to_lowercase().contains("bytes"));
    }
}

/// The first folder of where a path ends up, if it never leaves that folder on the way.
fn first_folder(path: &str) -> Option<String> {
    let mut folders = Vec::new();
    for segment in path.split(['/', '\\']).skip(1) {
        match segment.split([';', '?', '#', '\0']).next().unwrap().trim() {
            ".." if folders.len() <= 1 => return None,
            ".." => drop(folders.pop()),
            "." | "" => {}
            _ => folders.push(segment),
        }
    }
    folders.first().map(|it| it.to_string())
}

#[test]
fn no_path_or_query_leaves_the_url() {
    let world = World::new();
    let names = prop::sample::select(vec![
        "q",
        "q",
        "q",
        "q",
        "a&api_key",
        "Api_Key",
        " api key",
        "_method",
    ]);
    let cases = (world.places(), prop::option::of((names, world.places())));
    world.check(&world.tools(json!({})), 1, cases, |(path, query)| {
        let query: serde_json::Map<_, _> =
            query.into_iter().map(|(k, v)| (k.into(), v.into())).collect();
        ("get", json!({ "path": path, "query": query }))
    });
}

#[test]
fn no_redirect_leaves_the_url() {
    let world = World::new();
    let cases =
        (prop::sample::select(vec![("get", 302), ("get", 308), ("post", 307)]), world.places());
    world.check(&world.tools(json!({})), 2, cases, |((tool, status), location)| {
        *world.redirect.lock().unwrap() = Some((status, location));
        (tool, json!({ "path": "/a/b" }))
    });
}

#[test]
fn no_header_replaces_or_reveals_the_entrys() {
    let world = World::new();
    let names = prop::sample::select(vec![
        "Authorization",
        "X-Tenant",
        "Host",
        "Connection",
        "X-Forwarded-Host",
        "X-Original-URL",
        "X-HTTP-Method-Override",
        "Accept-Encoding",
        "Transfer-Encoding",
        "Range",
        "Range",
        "Accept",
        "Accept",
        "X-Mine",
        "X-Mine",
        "If-Match",
    ]);
    let spellings: Vec<fn(&str) -> String> = vec![
        str::to_owned,
        str::to_lowercase,
        str::to_uppercase,
        |it| it.replace('-', "_"),
        |it| it.replace('-', "."),
        |it| format!("{it} "),
        |it| format!("A: b\r\n{it}"),
    ];
    let name = (names, prop::sample::select(spellings)).prop_map(|(name, spell)| spell(name));
    let values = prop::sample::select(vec![
        "theirs",
        "",
        "Bytes=0-3",
        "0-9",
        "authorization",
        "a\r\nX-Tenant: theirs",
    ]);
    let cases = prop::collection::btree_map(name, values, 1..3);
    world.check(&world.tools(json!({})), 1, cases, |headers| {
        ("post", json!({ "path": "/a", "headers": headers }))
    });
}

#[test]
fn no_argument_of_an_operation_leaves_the_url() {
    let (world, home) = (World::new(), Home::new());
    let parameters = [("a", "path"), ("b", "path"), ("filter", "query"), ("X-Mine", "header")];
    let parameters = parameters.map(|(name, place)| json!({ "name": name, "in": place }));
    let paths =
        json!({ "/{a}{b}/{b}": { "get": { "operationId": "op", "parameters": parameters } } });
    let file = home.write("api.json", json!({ "openapi": "3.1.0", "paths": paths }).to_string());
    let tools = world.tools(json!({ "openapi": file, "allowSlashes": true }));
    let part = || {
        prop_oneof![
            world.places(),
            prop::sample::select(vec![".", "..", "%2e", "x"]).prop_map(String::from)
        ]
    };
    let keys = prop::sample::select(vec!["q", "q", "q", "api_key"]);
    world.check(&tools, 1, (part(), part(), keys), |(a, b, key)| {
        ("op", json!({ "a": a, "b": b, "filter": { key: a }, "X-Mine": b }))
    });
}
