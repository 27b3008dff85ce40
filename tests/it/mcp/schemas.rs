//! Schemas as servers really write them: what is sent, what is refused, and what is warned of.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

fn with_schemas(log: &Log, schemas: Value) -> Tools {
    tools_of(json!({"s": log.mock(&["--schemas", &schemas.to_string()])}))
}

fn messages(warnings: &[strategy_runtime::Diagnostic]) -> Vec<&str> {
    warnings.iter().map(|warning| &*warning.message).collect()
}

#[tokio::test]
async fn what_cannot_be_read_is_left_unchecked_and_the_rest_is_checked() {
    let word = json!({"type": "string", "pattern": "^[\\w-.]+$"});
    let cases = [
        (json!({"required": null}), json!({}), "/required"),
        (json!({"properties": [], "additionalProperties": false}), json!({"k": 1}), "/properties"),
        (json!({"$ref": "#/definitions/Lost"}), json!({"k": 1}), "/$ref"),
        (json!({"$ref": "https://example.invalid/s.json"}), json!(1), "/$ref"),
        (word.clone(), json!("a-b.c"), "/pattern"),
        (json!({"type": "int"}), json!(1), "/type"),
        (json!({"type": "string", "required": true}), json!("a"), "/required"),
        (json!({"maxLength": "5"}), json!("abcdefg"), "/maxLength"),
        (json!({"not": word}), json!("a b"), "/not/pattern"),
        (json!({"oneOf": [word, {"const": "a b"}]}), json!("a b"), "/oneOf/0/pattern"),
        (json!("string"), json!("a"), ""),
    ];
    let schemas = cases.iter().enumerate().map(|(index, (part, ..))| {
        (index.to_string(), json!({"properties": {"a": part, "n": {"type": "integer"}}}))
    });
    let tools = with_schemas(&Log::new(), schemas.collect());
    assert_eq!(tools.catalogue(&allow_all()).await.unavailable, [].into());
    for (index, (part, value, place)) in cases.iter().enumerate() {
        let tool = format!("s.{index}");
        let request = json!({"tool": tool, "args": {"a": value}});
        let report = relay(&tools, allow_all(), json!([request, request])).await;
        assert!(report.output[1]["ok"].is_object(), "{part}: {}", report.output);
        let warning = format!(
            "the schema of `{tool}` cannot be read at /properties/a{place}, so that is left unchecked"
        );
        assert_eq!(messages(&report.warnings), [warning]);
        let reply = call(&tools, &tool, json!({"a": value, "n": "1"})).await;
        assert_error(&reply, "invalid_args", false, "`n` must be an integer");
    }
}

#[tokio::test]
async fn each_dialect_is_read_as_its_servers_read_it() {
    let dates =
        json!([{"type": "string", "format": "date"}, {"type": "string", "format": "date-time"}]);
    let cases = [
        (json!({"type": "string", "nullable": true}), json!(null), json!(1)),
        (json!({"enum": ["a"], "nullable": true}), json!(null), json!("b")),
        (json!({"type": "string", "pattern": "^\\w+$"}), json!("Zoë"), json!("a b")),
        (json!({"$ref": "#/components/a%20b", "nullable": true}), json!(null), json!("b")),
        (json!({"$ref": "#/components/a%20b", "maximum": 1}), json!(2), json!("b")),
        (json!({"$ref": "Named"}), json!(2), json!("b")),
        (json!({"type": "string", "format": "uri"}), json!("https://h.test/Köln"), json!(1)),
        (json!({"oneOf": dates}), json!("2026-01-01"), json!(1)),
        (json!({"oneOf": [{"minimum": 1}, {"maximum": 2}]}), json!(3), json!(1)),
        (json!({"minimum": 0, "exclusiveMinimum": true}), json!(1), json!(0)),
        (json!({"type": "STRING", "description": null}), json!("a"), json!(1)),
        (
            json!({"items": [{"type": "integer"}], "additionalItems": false}),
            json!([1]),
            json!([1, 2]),
        ),
        (json!({"dependencies": {"a": ["b"]}}), json!({"b": 1}), json!({"a": 1})),
    ];
    let schemas = cases.iter().enumerate().map(|(index, (part, ..))| {
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "components": {"a b": {"$id": "Named", "type": "integer"}},
            "properties": {"a": part},
        });
        (index.to_string(), schema)
    });
    let tools = with_schemas(&Log::new(), schemas.collect());
    for (index, (part, good, bad)) in cases.iter().enumerate() {
        let batch = [good, bad].map(|a| json!({"tool": format!("s.{index}"), "args": {"a": a}}));
        let report = relay(&tools, allow_all(), json!(batch)).await;
        assert!(report.output[0]["ok"].is_object(), "{part}: {}", report.output);
        assert_eq!(report.output[1]["error"]["kind"], "invalid_args", "{part}");
        assert_eq!(report.warnings, [], "{part}");
    }
}

#[tokio::test]
async fn a_schema_too_large_to_read_leaves_its_tool_callable() {
    let patterns: Value = (0..501).map(|key| (key.to_string(), json!({"pattern": "a"}))).collect();
    let tools = with_schemas(&Log::new(), json!({"t": {"properties": patterns}}));
    let report = relay(&tools, allow_all(), json!({"tool": "s.t", "args": {"1": "b"}})).await;
    assert_eq!(report.output["ok"]["called"], "t");
    assert!(report.warnings[0].message.contains("is left unchecked, as it has over"));
}

#[tokio::test]
async fn a_whole_float_is_sent_as_an_integer_where_one_is_asked_for() {
    let (log, integer) = (Log::new(), json!({"type": "integer"}));
    let properties = json!({
        "n": integer,
        "list": {"items": {"anyOf": [{"$ref": "#/$defs/n"}, {"type": "null"}]}},
        "x": {"type": "number"},
        "any": {},
    });
    let tools =
        with_schemas(&log, json!({"t": {"properties": properties, "$defs": {"n": integer}}}));
    ok(&tools, "s.t", json!({"n": 30.0, "list": [-1.0, null], "x": 2.0, "any": 3.0})).await;
    let sent = log.received("tools/call")[0]["params"]["arguments"].to_string();
    assert_eq!(sent, r#"{"n":30,"list":[-1,null],"x":2.0,"any":3.0}"#);
    assert_error(&call(&tools, "s.t", json!({"n": 30.5})).await, "invalid_args", false, "integer");
}

fn with_output_schema() -> Tools {
    let row = json!({"properties": {"id": {"type": "integer"}}});
    let properties =
        json!({"name": {"type": "string"}, "rows": {"items": row}, "extra": {"type": "object"}});
    let schema = json!({"properties": properties, "required": ["name"]}).to_string();
    tools_of(json!({"s": servers::mock(&["--output-schema", &schema])}))
}

#[tokio::test]
async fn a_reply_that_breaks_its_output_schema_is_handed_on_with_one_warning() {
    let tools = with_output_schema();
    let request = |args| json!({"tool": "s.echo", "args": args});
    let report = relay(&tools, allow_all(), request(json!({"name": "a", "more": 1}))).await;
    assert_eq!(report.warnings, []);
    let batch =
        json!([request(json!({"name": 1})), request(json!({"name": 1, "rows": [{"id": "a"}]}))]);
    let report = relay(&tools, allow_all(), batch).await;
    assert_eq!(report.output[0], json!({"ok": {"name": 1}}));
    let [warning] = messages(&report.warnings)[..] else { panic!("{:?}", report.warnings) };
    assert!(
        warning.contains("does not fit its output schema: `name` must be a string"),
        "{warning}"
    );
}

#[tokio::test]
async fn check_warns_of_a_field_that_the_output_schema_lacks() {
    use strategy_runtime::Strategy;
    let tools = with_output_schema();
    let (name, id) = ("`nmae` (did you mean `name`?)", "`rows[0].idd` (did you mean `id`?)");
    for (strategy, expected) in [
        (
            Strategy::rhai(r#"let r = tool("s.echo", #{}); r.name + r.nmae + r.rows[0].idd"#),
            &[name, id][..],
        ),
        (Strategy::rhai(r#"tool("s.echo").nmae"#), &[name]),
        (
            Strategy::rhai(r#"let r = tool("s.echo"); r.len() + r.extra.any + r.name.len // r.no"#),
            &[],
        ),
        (Strategy::rhai(r#"let r = tool("s.echo"); r.own = 1; r.own"#), &[]),
        (Strategy::python("r = await tools.s.echo()\nprint(r)\nr['nmae'], r.get('name')"), &[name]),
        (Strategy::python("r = tool('s.echo')\nfor r in r['rows']:\n    r['id']"), &[]),
        (
            Strategy::javascript(
                "const rows = (await tools.s.echo({})).rows;\nrows.length + rows[0]?.idd",
            ),
            &[id],
        ),
        (Strategy::javascript("const r = await tool('s.echo');\nr.rows.map(r => r.id)"), &[]),
    ] {
        let findings = support::runtime().check(&strategy, &allow_all(), &tools).await.unwrap();
        let expected =
            expected.iter().map(|it| format!("the output schema of `s.echo` has no field {it}"));
        assert_eq!(
            messages(&findings.warnings),
            expected.collect::<Vec<_>>(),
            "{:?}",
            strategy.script()
        );
        assert_eq!(findings.errors, []);
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let values = [
        json!(null),
        json!(1),
        json!(2.5),
        json!("a"),
        json!("integer"),
        json!(true),
        json!("#/$defs/d"),
    ];
    prop::sample::select(values.to_vec()).prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("a|b", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// A schema as a server means it, and with some of its keywords garbled.
fn meant_and_garbled() -> impl Strategy<Value = (Value, Value)> {
    let keywords = [
        ("type", json!("integer")),
        ("type", json!(["string", "object"])),
        ("minimum", json!(2)),
        ("pattern", json!("^a$")),
        ("required", json!(["a"])),
        ("maxItems", json!(1)),
        ("$ref", json!("#/$defs/d")),
    ];
    let leaf = (prop::sample::select(keywords.to_vec()), prop::bool::weighted(0.3)).prop_map(
        |((keyword, value), is_garbled)| {
            (
                json!({ keyword: value }),
                json!({ keyword: if is_garbled { json!({"?": 1}) } else { value } }),
            )
        },
    );
    leaf.prop_recursive(3, 8, 2, |inner| {
        (0..7, inner.clone(), inner).prop_map(|(form, a, b)| {
            let join = |a: Value, b: Value| match form {
                0 => json!({"oneOf": [a, b]}),
                1 => json!({"anyOf": [a, b]}),
                2 => json!({"not": a, "allOf": [b]}),
                3 => json!({"if": a, "else": b}),
                4 => json!({"if": a, "then": b}),
                5 => json!({"contains": a, "maxContains": 1, "unevaluatedItems": b}),
                _ => json!({"properties": {"a": a}, "additionalProperties": b}),
            };
            (join(a.0, b.0), join(a.1, b.1))
        })
    })
}

#[tokio::test]
async fn garbling_a_schema_never_refuses_what_it_accepted_and_an_intact_one_is_exact() {
    let mut runner = TestRunner::deterministic();
    let (mut schemas, mut batch, mut expected) = (json!({}), Vec::new(), Vec::new());
    for index in 0..200 {
        let (meant, garbled) = meant_and_garbled().new_tree(&mut runner).unwrap().current();
        let whole =
            |part, least| json!({"properties": {"v": part}, "$defs": {"d": {"minimum": least}}});
        let meant = whole(meant, json!(2));
        let garbled = whole(garbled, if index % 3 == 0 { json!("?") } else { json!(2) });
        let validator = jsonschema::validator_for(&meant).unwrap();
        for _ in 0..8 {
            let args = json!({"v": any_value().new_tree(&mut runner).unwrap().current()});
            expected.push((validator.is_valid(&args), meant == garbled));
            batch.push(json!({"tool": format!("s.{index}"), "args": args}));
        }
        schemas[index.to_string()] = garbled;
    }
    let tools = with_schemas(&Log::new(), schemas.clone());
    let script = support::rhai(r#"tools(input).map(|reply| "ok" in reply)"#).input(json!(batch));
    let report = script.tools(tools).policy(allow_all()).dry_run(true).await.unwrap();
    for (index, (is_valid, is_intact)) in expected.into_iter().enumerate() {
        let was_sent = report.output[index].as_bool().unwrap();
        let schema = &schemas[(index / 8).to_string()];
        assert!(was_sent == is_valid || was_sent && !is_intact, "{schema} on {}", batch[index]);
    }
}
