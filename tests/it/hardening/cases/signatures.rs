//! A server's names, descriptions and schemas as signatures and stubs: each stub parses, and none of
//! the server's text gets out of its string or its comment.

use std::future::ready;
use std::sync::LazyLock;

use serde_json::{Value, json};
use strategy_runtime::lean::{Lean, read_as_meant};
use strategy_runtime::{Catalogue, Outcome, Strategy, Tool, Tools};

use super::Dice;
use super::documents::{assert_inert, edit, garbled};
use super::scripts::OnPanic;
use super::world::{policy, wait};
use crate::support::runtime;

pub(super) const LANGUAGES: [&str; 3] = ["rhai", "typescript", "python"];
static SCHEMAS: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_json::from_str(include_str!("seeds/schemas.json")).unwrap());
const NAMES: &[&str] = &["crm.get-user", "crm.get_user", "crm", "list", "class.new", "a.b.c"];
const WORDS: &[&str] = &[
    "$ref",
    "#",
    "#/$defs",
    "type",
    "object",
    "array",
    "string",
    "items",
    "enum",
    "const",
    "anyOf",
    "allOf",
    "required",
    "default",
    "properties",
    "None",
    "__init__",
    "_more",
    "then",
    ".",
    "_",
    "\"\"\"",
    "*/",
    "\\",
    "\n",
];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let sample = Tool::with_call("shop.get", |call| ready(Ok(call.args)));
    let mut catalogue = wait(Tools::new().with(sample).catalogue(&policy(&[])));
    let sample = catalogue.tools.iter().find(|tool| tool.name == "shop.get").unwrap().clone();
    // A server's schemas are listed as it gave them, even if they are no schemas.
    for _ in 0..=dice.up_to(2) {
        let mut tool = sample.clone();
        let name = dice.pick(NAMES);
        tool.name = if dice.one_in(2) { garbled(dice, name, WORDS) } else { name.into() };
        tool.description = garbled(dice, "Gets a user. By id.\n\nOr none.", WORDS);
        tool.needs_approval = dice.one_in(4);
        (tool.input_schema, tool.output_schema) = (schema(dice), schema(dice));
        let mut args = json!({ "id": "7.0", "tags": "a", "note": "", "state": null });
        edit(dice, &mut args, WORDS);
        if let (Some(args), Some(schema)) = (args.as_object_mut(), &tool.input_schema) {
            read_as_meant(args, schema);
            assert!(!args.values().any(Value::is_null), "{args:?}");
        }
        if catalogue.tools.iter().all(|other| other.name != tool.name) {
            catalogue.tools.push(tool);
        }
    }
    let language = dice.pick(&LANGUAGES);
    assert_shown(&catalogue, language, &garbled(dice, "get users", WORDS));
    language
}

fn schema(dice: &mut Dice<'_>) -> Option<Value> {
    let mut schema = dice.pick(&SCHEMAS);
    edit(dice, &mut schema, WORDS);
    (!dice.one_in(8)).then_some(schema)
}

pub(super) fn assert_shown(catalogue: &Catalogue, language: &str, query: &str) {
    let lean = Lean::new(language, 4000).unwrap();
    let names: Vec<_> = catalogue.tools.iter().map(|tool| tool.name.clone()).collect();
    let comment = if language == "python" { "#" } else { "//" };
    let searches = ["", query].map(|query| lean.search(catalogue, query, None, 0));
    for shown in searches.into_iter().chain([lean.describe(catalogue, &names)]) {
        assert!(!shown.is_error, "{}", shown.text);
        assert_inert(&shown.text);
        let code = shown.text.lines().filter(|line| !line.is_empty() && !line.starts_with(comment));
        let code: Vec<_> = code.collect();
        assert!(code.len() <= names.len(), "{}", shown.text);
        assert!(code.iter().all(|line| line.starts_with("tool")), "{}", shown.text);
    }
    if language == "rhai" {
        return;
    }
    let stub = lean.stubs(catalogue).unwrap();
    let _stub = OnPanic(&stub);
    assert_inert(&stub);
    let run = if language == "python" {
        let parse = Strategy::python("code = compile(input, 'stub', 'exec')");
        runtime().run(&parse).input(stub.as_str().into())
    } else {
        runtime().run(&Strategy::typescript(&stub))
    };
    let report = wait(run.policy(policy(&[]))).unwrap();
    assert_eq!((report.outcome, &report.output), (Outcome::Ok, &Value::Null), "{:?}", report.error);
}
