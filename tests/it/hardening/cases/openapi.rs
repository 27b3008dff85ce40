//! OpenAPI files, as JSON and as YAML: each operation becomes a tool that can be shown, or is
//! unavailable with a cause. No tool is called, so no request is sent.

use std::fs;

use serde_json::json;
use strategy_runtime::{Policy, Tools};
use tempfile::TempDir;

use super::documents::{Damage, Syntax, written};
use super::scripts::OnPanic;
use super::{Dice, signatures, wait};

pub(super) const DOCUMENT: &str = include_str!("seeds/openapi.json");
const OPERATIONS: [&str; 5] = ["get_order", "purge", "put_orders_id", "send", "upload"];
const WORDS: &[&str] = &[
    "$ref",
    "#",
    "#/components/schemas/Order",
    "#/components/parameters/id",
    "#/paths/~1forms",
    "%2F",
    "{id}",
    "{",
    "/",
    "*",
    "(?=",
    "get",
    "path",
    "header",
    "body",
    "purge",
    "allOf",
    "anyOf",
    "type",
    "required",
    "discriminator",
    "patternProperties",
];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let syntax = dice.pick(&[Syntax::Json, Syntax::Yaml]);
    let (text, damage) = written(dice, serde_json::from_str(DOCUMENT).unwrap(), syntax, WORDS);
    let (folder, _text) = (TempDir::new().unwrap(), OnPanic(&text));
    let file = folder.path().join("api");
    fs::write(&file, &text).unwrap();
    let entry = json!({
        "type": "rest", "url": "https://api.invalid", "openapi": file, "idempotencyKey": true,
    });
    let tools = Tools::new().mcp_json(&json!({ "api": entry }).to_string()).unwrap();
    let catalogue = wait(tools.catalogue(&Policy::new().allow("api.*")));

    let names = catalogue.tools.iter().filter_map(|tool| tool.name.strip_prefix("api."));
    let names: Vec<_> = names.collect();
    assert!(damage != Damage::None || names == OPERATIONS, "{catalogue:?}");
    assert!(!names.is_empty() || !catalogue.unavailable.is_empty());
    // A rule for one of them must not be a pattern that matches another.
    assert!(names.iter().all(|name| !name.is_empty() && !name.contains(['*', '.'])), "{names:?}");
    for cause in catalogue.unavailable.values() {
        let causes = ["cannot use its OpenAPI file: ", "cannot offer "];
        assert!(causes.iter().any(|known| cause.contains(known)), "{cause}");
    }
    if catalogue.unavailable.contains_key("api") {
        return "refused";
    }
    signatures::assert_shown(&catalogue, dice.pick(&signatures::LANGUAGES), "order");
    if catalogue.unavailable.is_empty() { "read" } else { "read in part" }
}
