//! What schemas accept, what they say when they refuse, and what hostile ones cannot do.

use serde_json::{Map, Value, json};

use super::Schema;

fn refusal(schema: &Value, args: Value) -> String {
    Schema::new(schema.clone()).validate_arguments(&args).unwrap_err()
}

fn accepts(schema: &Value, args: Value) -> bool {
    Schema::new(schema.clone()).validate_arguments(&args).is_ok()
}

fn nested(levels: usize, innermost: Value) -> Value {
    (0..levels).fold(innermost, |inner, _| json!([inner]))
}

/// Definitions `0` to `length`, each made by `link` from a reference to the next.
fn chain(length: usize, link: fn(Value) -> Value, last: Value) -> Value {
    let next = |index: usize| json!({"$ref": format!("#/$defs/{}", index + 1)});
    let mut definitions: Map<_, _> =
        (0..length).map(|index| (index.to_string(), link(next(index)))).collect();
    definitions.insert(length.to_string(), last);
    json!({"$defs": definitions, "$ref": "#/$defs/0"})
}

#[test]
fn each_draft_is_read_as_written() {
    let tuple = json!([{"type": "integer"}]);
    for schema in [
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": tuple}),
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "prefixItems": tuple}),
        json!({"prefixItems": tuple}),
        json!({"items": tuple}),
    ] {
        assert!(accepts(&schema, json!([1, "a"])), "{schema}");
        assert_eq!(refusal(&schema, json!(["a"])), r#"`[0]` must be an integer, not "a""#);
    }
}

#[test]
fn an_invalid_schema_names_its_fault() {
    let schema = Schema::new(json!({"properties": {"a": {"type": "text"}}}));
    assert!(schema.fault().unwrap().starts_with(r#"at /properties/a/type, "text""#));
    assert!(schema.validate(&json!({})).unwrap_err().starts_with("the schema is invalid"));
}

#[test]
fn a_reference_is_never_fetched() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    let schema = Schema::new(json!({"$ref": format!("file://{}", file.path().display())}));
    assert!(schema.fault().unwrap().contains("never fetched"));
}

#[test]
fn all_mistakes_are_named_at_once() {
    let schema = json!({
        "required": ["path"],
        "additionalProperties": false,
        "properties": {
            "path": {"type": "string"},
            "head": {"type": "integer"},
            "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "order": {"enum": ["newest", "oldest"]},
            "size": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]},
        },
    });
    let message = refusal(&schema, json!({"haed": 1, "limit": "5", "order": "Newest", "size": 0}));
    let mut mistakes: Vec<&str> = message.split("; ").collect();
    mistakes.sort_unstable();
    assert_eq!(
        mistakes,
        [
            r#"`limit` must be an integer or null, not "5""#,
            r#"`order` cannot be "Newest" (did you mean "newest"?)"#,
            "`path` is missing",
            "`size`: 0 is less than the minimum of 1",
            "unknown argument `haed` (did you mean `head`?)",
        ]
    );
}

#[test]
fn a_misspelt_key_is_found_through_references_and_branches() {
    let schema = json!({
        "$defs": {"edit": {"allOf": [{"properties": {"old": {}}}, {"properties": {"dryRun": {}}}]}},
        "properties": {
            "edits": {"anyOf": [{"items": {"$ref": "#/$defs/edit"}}, {"type": "null"}]},
        },
    });
    assert!(accepts(&schema, json!({"edits": [{"old": {"any": 1}, "dryRun": true}]})));
    assert_eq!(
        refusal(&schema, json!({"edits": [{}, {"dry_run": true}]})),
        "unknown argument `edits[1].dry_run` (did you mean `dryRun`?)"
    );
    assert_eq!(refusal(&schema, json!({"z": 1})), "unknown argument `z` (there are `edits`)");
    assert_eq!(
        refusal(&json!({"properties": {}}), json!({"z": 1})),
        "unknown argument `z` (the tool takes none)"
    );
}

#[test]
fn extra_keys_pass_where_the_schema_invites_them() {
    let head = json!({"head": {}});
    for inner in [
        json!({"properties": head, "additionalProperties": true}),
        json!({"properties": head, "additionalProperties": {"type": "integer"}}),
        json!({"properties": head, "patternProperties": {"^h": {}}}),
        json!({"anyOf": [{"properties": head}, {"type": "object"}]}),
        json!({"type": "object"}),
        json!({"type": "object", "properties": {}}),
    ] {
        assert!(
            accepts(&json!({"properties": {"a": inner}}), json!({"a": {"haed": 1}})),
            "{inner}"
        );
    }
    assert_eq!(Schema::new(json!({"properties": head})).validate(&json!({"haed": 1})), Ok(()));
}

#[test]
fn a_message_stays_short_whatever_the_value() {
    let schema = json!({"items": {"type": "integer"}});
    for count in [100, 100_000] {
        assert!(refusal(&schema, json!(vec!["x".repeat(200); count])).len() < 1000);
    }
}

#[test]
fn hostile_schemas_do_not_overflow_the_stack() {
    let recursive = json!({"type": "array", "items": {"$ref": "#"}});
    let long = chain(500, |next| json!({"allOf": [next]}), recursive.clone());
    assert!(accepts(&long, nested(20, json!([]))));
    assert!(!accepts(&long, nested(99, json!(1))));
    assert!(!accepts(&chain(20_000, |next| next, recursive), nested(99, json!(1))));
    assert!(accepts(&json!({"$ref": "#"}), json!({})));

    let deep =
        |levels| (0..levels).fold(json!({"type": "null"}), |inner, _| json!({"items": inner}));
    assert!(refusal(&deep(98), nested(98, json!(1))).contains("must be null"));
    assert!(Schema::new(deep(200)).fault().unwrap().contains("deeper"));
}

#[test]
fn hostile_schemas_do_not_hang() {
    let string = json!({"type": "string"});
    let twice = json!({"type": "array", "items": {"$ref": "#"}});
    for (schema, value) in [
        (chain(64, |next| json!({"anyOf": [next, next]}), string.clone()), json!(1)),
        (chain(64, |next| json!({"allOf": [next, next]}), string), json!(1)),
        (json!({"anyOf": [twice, twice]}), nested(64, json!(1))),
        (json!({"allOf": [twice, twice]}), nested(64, json!(1))),
    ] {
        assert!(refusal(&schema, value).contains("does not match the schema"));
    }
    let backtracking = json!({"pattern": "^(a+)+(?=b)\\1$"});
    assert!(!refusal(&backtracking, json!("a".repeat(100))).contains("takes too long"));
}

#[test]
fn a_check_that_overruns_is_abandoned_and_none_piles_up_behind_it() {
    let effort = super::Effort::default();
    let (_held, never) = std::sync::mpsc::channel::<()>();
    assert_eq!(effort.contain(Default::default(), move || never.recv()), Err("takes too long"));
    assert_eq!(effort.contain(Default::default(), || ()), Err("takes too long"));
}
