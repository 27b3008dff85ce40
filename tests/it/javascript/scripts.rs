//! A script's output, its values and its errors.

use serde_json::json;

use super::{failure, js, output, place, policy, ts};
use crate::support::Home;

#[tokio::test]
async fn the_output_is_what_is_returned_or_the_last_expression() {
    for (source, expected) in [
        ("'only a string'", json!("only a string")),
        ("#!/usr/bin/env -S strategy run\nreturn 1; 2", json!(1)),
        ("const a = 1\n{ a, b: 2 }", json!({ "a": 1, "b": 2 })),
        ("const a = 1;\n{\n  a: [\n    { a },\n  ],\n} // done", json!({ "a": [{ "a": 1 }] })),
        ("if (false)\n{\n  1\n}", json!(null)),
        ("if (false) 1; else { 2 }", json!(2)),
        ("try { throw 3 } catch (thrown) { thrown } finally { 4 }", json!(3)),
        ("main();\nasync function main() { return await tool('echo', 5) }", json!(5)),
        ("const result = 6", json!(null)),
        ("export const input = 7; export {}; input", json!(7)),
    ] {
        assert_eq!(output(js(source)).await, expected, "{source}");
        assert_eq!(output(ts(source)).await, expected, "{source}");
    }
    failure(js("if (true) { { a: 1 } }"), "put `return` before").await;
    failure(js("if (false)\n{ a: 1, b: 2 }"), "SyntaxError").await;
    failure(js("export default async function main() {}"), "its output is").await;
}

#[tokio::test]
async fn typescript_is_chosen_by_the_language_and_not_by_the_name() {
    let source = "
        enum Size { Small, Large = 5 }
        namespace Units { export const metre = 1; }
        abstract class Shape<T> { constructor(public readonly side: T) {} }
        class Square extends Shape<number> { declare colour: string }
        [Size.Large, Size[0], Units.metre, new Square(2) satisfies Shape<number>]";
    let script = strategy_runtime::Strategy::typescript(source).named("job");
    assert_eq!(output(super::run(&script)).await, json!([5, "Small", 1, { "side": 2 }]));
    failure(js(source), "SyntaxError").await;
    // TypeScript reads this as a call with a type argument.
    assert_eq!(output(js("const [a, b, c] = [1, 2, 0]; a < b > (c)")).await, json!(true));
}

#[tokio::test]
async fn an_error_has_the_place_that_the_author_wrote() {
    let types = "interface Unused {\n  field: string\n}\n";
    for (source, words, (line, column)) in [
        ("const é = null;   é.x", "cannot read property 'x'", (1, 21)),
        ("const id = 8;\n  await tool('crm.get-user', {\n id,\n})", "no such user", (2, 9)),
        ("const id = 8;\nawait tools.crm.get_user({\n id })", "`crm.get-user`", (2, 17)),
        ("class Own extends Error {}\nconst m = 'own';\nthrow new Own(\nm)", "own", (3, 7)),
        ("try {\n  throw { code: 5 }\n} catch (e) { throw e }", "{ code: 5 }", (2, 3)),
        ("setTimeout(() => {\n  missing\n})", "missing is not defined", (2, 3)),
        ("const one = 1;\nconst { a } = undefined", "undefined", (2, 7)),
        ("const row = {};\nconst [a] =\n  row.list", "undefined", (2, 7)),
        ("String(1);\nfor (const { a } of [null]) {\n}", "null", (2, 12)),
        ("function f(\n{ a }) {}\nf()", "undefined", (2, 1)),
        ("String(1);\nfor (const a of 5) {}", "not iterable", (2, 1)),
        ("[1].map(String)\n  .absent(\n  String)", "not a function", (2, 4)),
        ("const row = {};\nrow.a.b =\n  String(1)", "cannot set property", (2, 1)),
        ("const f = () => 1;\nif (f) return {\n  f };\n2", "cannot be JSON", (2, 8)),
        ("const f = () => 1;\n[f]", "cannot be JSON", (2, 1)),
        ("await 1;\nawait new Promise(\n() => {})", "never settle", (2, 1)),
        ("1;\nnew Promise(() => {})", "never settle", (2, 1)),
        (
            "async function f() {\n  await new Promise(() => {})\n}\nconst g = async () => f();\nawait g()",
            "never settle",
            (2, 3),
        ),
        ("1;\nconst found = await import('absent')", "cannot find the module", (2, 21)),
        ("1;\nawait Promise.reject('refused')", "refused", (2, 1)),
        ("1;\nPromise.reject('lost');\n2", "lost", (2, 9)),
        ("1;\nconst = 2", "SyntaxError", (2, 7)),
        ("1;\nimport fs from 'node:fs'; fs", "use `read_file", (2, 16)),
    ] {
        assert_eq!(place(&failure(js(source), words).await), (line, column), "{source}");
        let typed = failure(ts(&format!("{types}{source}")), words).await;
        assert_eq!(place(&typed), (line + 3, column), "{source}");
    }
    let bracketed = failure(ts("const f = () => 1;\n({ f })"), "cannot be JSON").await;
    assert_eq!(place(&bracketed).0, 2);
}

#[tokio::test]
async fn a_stack_has_only_the_scripts_own_frames() {
    let source =
        "type T = 1;\nfunction parse(): URL {\n  return new URL('x');\n}\n[0].map(() => parse())";
    let error = failure(ts(source), "Invalid URL").await;
    let expected = "TypeError: Invalid URL\n    at parse (script:3:10)\n    at script:5:15";
    assert!(error.message.starts_with(expected), "{}", error.message);
    assert!(error.message.lines().skip(1).all(|frame| frame.contains("script:")), "{error:?}");
}

#[tokio::test]
async fn values_have_their_documented_forms() {
    let source = "({
        map: new Map([[2, 'b'], [1, 'a']]), set: new Set([1]), date: new Date(0), large: 2n ** 63n,
        instance: new (class { x = 1 })(), error: new RangeError('r'), list: [undefined], float: 1e20,
        url: new URL('http://a.example'), gone: undefined })";
    let expected = json!({
        "map": { "2": "b", "1": "a" }, "set": [1], "date": "1970-01-01T00:00:00.000Z",
        "large": 1u64 << 63, "instance": { "x": 1 }, "error": { "name": "RangeError", "message": "r" },
        "list": [null], "float": 1e20, "url": "http://a.example/",
    });
    assert_eq!(output(js(source)).await.to_string(), expected.to_string());
}

#[tokio::test]
async fn only_an_integer_beyond_2_to_the_53_is_a_bigint() {
    let most = (1i64 << 53) - 1;
    let input =
        json!({ "z": most, "y": most + 1, "x": -most - 2, "w": u64::MAX, "__proto__": 1e300 });
    let source =
        "const back = await tool('echo', input); [back, Object.values(back).map((v) => typeof v)]";
    let expected = json!([input, ["number", "bigint", "bigint", "bigint", "number"]]);
    assert_eq!(output(js(source).input(input)).await.to_string(), expected.to_string());
}

#[tokio::test]
async fn a_value_that_json_cannot_hold_is_an_error_that_names_its_place() {
    for (value, why) in [
        ("0 / 0", "it is NaN"),
        ("2n ** 64n", "it is an integer beyond 64 bits"),
        ("() => 1", "it is a function"),
        ("tool('echo', 1)", "it is a promise"),
        ("new Date('soon')", "it is an invalid date"),
        ("new Map().keys()", "it is an iterator"),
        ("new Uint8Array(1)", "it is binary"),
        ("/x/", "it is a RegExp"),
        ("new Map([[1, 0], ['1', 0]])", "it is a Map with two keys"),
        ("'😀'.slice(1)", "it has half of a surrogate pair"),
        ("all", "it contains itself"),
    ] {
        let build = format!("const all = {{ rows: [1] }}; all.rows.push({value});");
        failure(js(&format!("{build} all")), &format!("`output.rows[1]` cannot be JSON: {why}"))
            .await;
        failure(js(&format!("{build} tool('echo', all)")), "`args.rows[1]` cannot be JSON").await;
    }
}

#[tokio::test]
async fn what_is_not_here_fails_with_the_way_that_works() {
    for (source, words) in [
        ("await fetch('https://example.com')", "call a tool"),
        ("require('fs')", "use `import`"),
        ("Buffer.from('a')", "toBase64"),
        ("import 'child_process'", "no processes"),
        ("(1).toLocaleString('ar-EG')", "the locale `ar-EG` is not supported"),
        ("'a'.localeCompare('b', 'de-u-co-phonebk')", "is not supported"),
        ("new Date().toLocaleString('en', { calendar: 'hebrew' })", "only gregory"),
        ("new Date().toLocaleString('en', { timezone: 'UTC' })", "the option `timezone`"),
        ("new Date().toLocaleString('en', { timeZone: 'Mars/Base' })", "Invalid time zone"),
        ("new Intl.NumberFormat('en', { roundingIncrement: 5 })", "`roundingIncrement` cannot be"),
        ("await crypto.subtle.digest('MD5', new Uint8Array())", "only SHA-1"),
    ] {
        assert_eq!(place(&failure(js(source), words).await).0, 1, "{source}");
    }
}

#[tokio::test]
async fn the_console_writes_the_log() {
    let source = "console.log('%s is %d', 'x', '2', [1n, { a: 'b' }], new Map([[1, new Set()]]));
        console.group('in'); console.info('a\\nb'); console.groupEnd(); console.error(undefined)";
    let report = js(source).await.unwrap();
    let expected = "x is 2 [ 1n, { a: 'b' } ] Map(1) { 1 => Set(0) {} }\nin\n  a\n  b\n";
    assert_eq!((&*report.stdout, &*report.stderr), (expected, "undefined\n"));
}

#[tokio::test]
async fn a_file_reads_as_it_was_saved_or_says_why_not() {
    let home = Home::new();
    home.write("marked.txt", "\u{feff}é");
    home.write("wide.txt", b"\xff\xfe\xe9\0");
    home.write("legacy.txt", b"\xe9");
    let granted = |source| js(source).policy(policy(&[]).dir_rw(home.path(""), "."));
    let source = "write_file('new/deep/copy', read_file('legacy.txt', 'bytes'));
        [read_file('marked.txt'), read_file('./wide.txt'), read_file('new/deep/copy', 'latin1'), list_dir('new')]";
    assert_eq!(output(granted(source)).await, json!(["é", "é", "é", ["deep"]]));
    failure(granted("read_file('legacy.txt')"), "it is not text in UTF-8").await;
    failure(granted("read_file('absent')"), "no such file").await;
    failure(granted("read_file('/marked.txt')"), "outside every granted directory").await;
    failure(granted("write_file('a', { not: 'text' })"), "a string or bytes").await;
}
