//! `strategy serve`, driven over the wire.

mod approval;
mod capacity;
mod clients;
mod code_mode;
mod connections;
mod http;
mod hud;
mod languages;
mod lean;
mod missions;
mod questions;
mod reference;
mod repls;
mod restart;
mod scenarios;
mod signatures;
mod skills;
mod toolsets;
mod upstream;
pub mod wire;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::servers::mock;

/// A home whose `servers.json` has the mock as `m`, which logs its writes to `effects`.
fn home_with_mock() -> Home {
    let home = Home::new();
    let server = mock(&["--effects", home.path("effects").to_str().unwrap()]);
    home.write("servers.json", json!({ "mcpServers": { "m": server } }).to_string());
    home
}

fn effects(home: &Home) -> usize {
    std::fs::read_to_string(home.path("effects")).map_or(0, |log| log.lines().count())
}

fn assert_conforms(schema: &Value, value: &Value) {
    if let Err(mistake) = jsonschema::validate(schema, value) {
        panic!("{mistake} at {}, in {value}", mistake.instance_path());
    }
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < wire::PATIENCE, "it never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
