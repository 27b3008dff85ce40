//! What `check` and a run's report say about code that is valid and most likely wrong.

use serde_json::{Value, json};
use strategy_runtime::{Diagnostic, Findings, Outcome, Policy, Strategy, Tool, Tools};

use super::run;
use crate::support::runtime;

async fn check(script: &str) -> Findings {
    let schema = json!({ "type": "object", "properties": { "head": {} } });
    let read = Tool::new("fs.read", |args: Value| async { Ok(args) }).schema(schema);
    let (tools, policy) = (Tools::new().with(read), Policy::new().allow("fs.*"));
    runtime().check(&Strategy::rhai(script), &policy, &tools).await.unwrap()
}

#[track_caller]
fn assert_only(script: &str, found: &[Diagnostic], expected: &str) {
    let [only] = found else { panic!("{script}\n{found:?}") };
    assert!(format!("{only:?}").contains(expected), "{script}\n{only:?}");
    assert_eq!(only.line, Some(1), "{script}");
}

/// Each line is `SCRIPT =?> PART OF ITS ONE WARNING`, or a script that gets none.
pub(super) async fn warnings(table: &str) {
    for line in table.trim().lines().map(str::trim) {
        let (script, expected) = line.split_once(" =?> ").unwrap_or((line, ""));
        let report = run(script).await;
        assert_eq!(report.outcome, Outcome::Ok, "{script}\n{:?}", report.error);
        match expected {
            "" => assert!(report.warnings.is_empty(), "{script}\n{:?}", report.warnings),
            _ => assert_only(script, &report.warnings, expected),
        }
    }
}

#[tokio::test]
async fn a_captured_variable_is_not_taken_for_a_copy() {
    warnings(
        r#"
        let n = 0; [1, 2].map(|x| { n += x; x }); n
        let seen = []; [1, 2].filter(|x| { seen.push(x); true })
        let n = 0; [[1]].map(|row| row.map(|x| { n += x; x })); n
        let n = 0; loop { break [1, 2].map(|x| { n += x; x }); } n
        let n = 0; [1].map(|x| { n += x; x += 1; 0 }) =?> argument `x` is a copy
        "#,
    )
    .await;
}

#[tokio::test]
async fn using_both_a_changes_result_and_its_variable_warns() {
    warnings(
        r#"
        let s = "a-b"; #{ slug: s.replace("-", "_"), orig: s } =?> let copy = s; copy.replace
        let s = " a"; if s.trim() != "" { print(s); } =?> also changes `s`
        let a = [2, 1]; let least = sort(a)[0]; a[0] =?> also changes `a`
        let slug = input.user.name.replace("A", "a"); input.user =?> also changes `input.user.name`
        let t = "N"; for n in ["a", "b"] { print(t.replace("N", n)); } =?> also changes `t`
        let t = "N"; ["a", "b"].map(|n| t.replace("N", n)) =?> also changes `t`
        let s = " a"; s = s.trim(); s
        let s = " a"; let s = s.trim().to_upper(); s
        let s = " a"; s.trim(); s
        let s = " a"; #{ orig: s, short: s.trim() }
        let s = " a"; let t = s.trim(); s = "b"; [s, t]
        let s = " a"; if s == "" { return s.trim(); } s
        let s = " a"; if s == "" { s.trim() } else { s }
        let s = " a"; switch 1 { 1 => s.trim(), _ => s }
        let s = "a"; for c in ["a", "b"] { s = s.replace(c, ""); } s
        for s in ["a"] { print(s.replace("a", "")); }
        for n in [1] { let s = "a"; print(s); print(s.replace("a", "")); }
        let a = [2, 1]; if a.len() > 1 { a.sort(); } a
        let a = [2, 1]; let sorted = a.sort(); sorted[a.len() / 2]
        let r = #{ a: " a", b: 1 }; r.a = r.a.trim(); r
        let r = #{ a: " a", b: 1 }; [r.a.trim(), r.b]
        let p = [" a", " b"]; [p[0].trim(), p[1], p.len()]
        let m = #{ a: " a" }; let k = "a"; [m[k].trim(), k]
        fn reverse(s) { 1 } let s = "a"; [reverse(s), s]
        "#,
    )
    .await;
}

#[tokio::test]
async fn changing_a_temporary_warns() {
    warnings(
        r#"
        let g = #{}; (g["k"] ?? []).push(1); g =?> temporary copy
        let g = #{ k: [] }; for n in [1] { if n > 0 { g.get("k").push(n) } } g =?> temporary copy
        let g = #{ k: [] }; push(g.k, 1); g =?> temporary copy
        let a = [1, 2]; a.sort().reverse(); a =?> `reverse` changes a temporary copy
        let a = []; a = a.push(1); a =?> gives ()
        let g = #{ k: [] }; let k = "k"; g[k].push(1); (g.k).push(2); g.k.reverse(); g
        let a = []; push(a, 1); let last = "a b".split().pop(); a.map(|n| n).sort()
        "#,
    )
    .await;
}

#[tokio::test]
async fn a_maps_size_as_a_property_warns() {
    warnings(
        r#"
        #{ a: 1 }.len =?> `.len()`
        input.user.length =?> `.len()`
        [1].count_by(|n| n).size =?> `.len()`
        [#{}, #{}].filter(|m| m.len == 0) =?> `.len()`
        let m = #{ length: () }; [m.length, m.size ?? 0, m?.size, m["len"], [1].len, #{ len: 2 }.len]
        "#,
    )
    .await;
}

#[tokio::test]
async fn habits_from_other_languages_warn() {
    warnings(
        r#"
        for (k, v) in input.entries() { print(k); } =?> not the key and the value
        input.user.entries().map(|k, v| v) =?> not the key and the value
        for (i, item) in [5] { print(item); } =?> the item comes first
        "a" + input.name ?? "b" =?> add brackets
        type_of(1) == "int" =?> never gives this name
        input.rate ^ 2 =?> exclusive or
        "a=b".split("=", 1) =?> counts pieces
        "ab".split("") =?> an empty piece
        [1].contains(|n| n > 0) =?> any(
        "a b".split(`\s+`) =?> regex_split
        "a".regex_replace("(a)", `\1`) =?> `$1`
        `${input.rate}\n` =?> a backslash
        ["a"].join(`\n`) =?> a backslash
        for (e, rank) in input.entries() { print(e[0]); } for (item, i) in [5] {} input.entries().map(|e, i| e)
        ["a" + (input.name ?? "b"), type_of(1) == "i64", 5 ^ 1, "a=b".split("=", 2), `${1}${"\n"}`]
        "#,
    )
    .await;
}

#[tokio::test]
async fn check_and_the_report_warn_of_silent_mistakes() {
    for (script, expected) in [
        ("[5].for_each(|x| print(x))", "the index, not the item"),
        ("for r in [#{}] { r.n = 1; }", "loop variable `r` is a copy"),
        ("for r in [#{ n: 1 }] { r.n = r.n + 1; print(r.other); }", "loop variable `r`"),
        ("for s in [\" a\"] { s.trim(); }", "loop variable `s`"),
        ("fn add(list) { list.push(1); } add([])", "argument `list` is a copy"),
        ("[#{}].map(|r| { r.n = 1; })", "argument `r` is a copy"),
        ("let m = #{}; let list = m.a ?? []; list.push(1); m", "`list` is a copy"),
        ("let rows = [1]; rows.unique(); rows", "its result is not used"),
        ("let p = 7; p / 100 * 3", "drops the fraction"),
        ("let a = [1]; (a.sum() / a.len()).round(2)", "drops the fraction"),
        ("try { 1 } catch { 2 }", "`return` the value"),
        ("fn f() { try { 1 } catch (e) { #{ error: e } } } f()", "`return` the value"),
        ("let n = 1; n ?? 0 + 1", "add brackets"),
        ("tool(\"echo\", {})", "an empty map is `#{}`"),
        ("let n = 1; \"${n}\"", "backticks"),
    ] {
        let report = run(script).await;
        assert_eq!(report.outcome, Outcome::Ok, "{script}\n{:?}", report.error);
        assert_only(script, &report.warnings, expected);
        assert_only(script, &check(script).await.warnings, expected);
    }
}

#[tokio::test]
async fn a_run_warns_once_of_what_only_running_shows() {
    for (script, expected) in [
        (r#"["a", "b"].filter(|s| s)"#, "counts as false"),
        (r#"["1", "2"].map(|s| 0 + s)"#, "joins them"),
        (r#"parse_csv("a;b\n1;2")"#, "has one column"),
    ] {
        assert_only(script, &run(script).await.warnings, expected);
    }
}

#[tokio::test]
async fn a_pattern_warns_where_its_ascii_classes_change_the_result() {
    warnings(
        r#"
        "Zoë Müller".regex_find_all(`\w+`) =?> does not take 'ë' for a letter
        "Zoe\u0308 M".regex_split(`\W+`) =?> for a letter
        "Größe: schön".regex_captures(`Größe: (\w+)`) =?> for a letter
        "naïve".regex_test(`\bve\b`) =?> for a letter
        "Åsa".regex_replace(`\w`, "x") =?> for a letter
        ["é", "è"].map(|s| s.regex_find(`\w`)) =?> for a letter
        "1\u00a0kg".regex_split(`\s+`) =?> for a space
        "٤٢".regex_test(`\d`) =?> for a digit
        "ÄRGER".regex_test(`(?i)ärger`) =?> does not match 'Ä'
        if "Zoë Müller".regex_find_all(`[\wÀ-ÖØ-öø-ɏ]+`) != ["Zoë", "Müller"] { throw 1 }
        if "Zoë, 李雷".regex_find_all(`[^\s,.]+`) != ["Zoë", "李雷"] { throw 1 }
        "id=42 für Zoë".regex_captures(`id=(\w+)`)
        "Zoë “quoted” 12".regex_find_all(`\d+`)
        "a – b €5".regex_find_all(`\w+`)
        "Zoë".regex_test(`\w+`)
        "Zoë Müller".regex_split(`\s+`)
        "#,
    )
    .await;
}

#[tokio::test]
async fn sound_code_gets_no_finding() {
    for script in [
        "let a = [1]; a.for_each(|i| this += i); a.for_each(|| this += 1);",
        "let out = []; for r in [#{}] { r.n = 1; out.push(r); }",
        "for n in [3] { while n > 0 { n -= 1; } }",
        "for r in [#{}] { let r = #{}; r.n = 1; }",
        "fn add(list) { list.push(1); list } fn sorted(list) { list.sort() }",
        "let m = #{}; let a = m.a ?? []; a.push(1); m.a = a; let b = a; b.sort()",
        "fn f(n) { let get = || n; n += 1; get.call() }",
        "let seen = []; [1].map(|x| seen.push(x))",
        "let p = 7; let q = 7.0; [p / 100.0 * 3, q / 100 * 3, p.to_float() / 2 * 3, p / 10 * 10, p * 3 / 100]",
        "fn f() { try { 1 } catch { return 2; } } try { f(); } catch (e) { print(e); }",
        "switch 1 { 1 => {}, _ => {} } \"${HOME}\"",
        "let o = #{ go_on: || 1 }; o.go_on(); fn twice() { this * 2 } 1.twice(); type_of(1); 1 in [1]",
        "tool(\"fs.read\", #{ head: 1 }); tool(\"fs.read\", input); let report = #{ tool: \"hammer\" };",
    ] {
        let findings = check(script).await;
        assert!(
            findings.errors.is_empty() && findings.warnings.is_empty(),
            "{script}\n{findings:?}"
        );
    }
}

#[tokio::test]
async fn check_finds_mistakes_without_running_anything() {
    for (script, expected) in [
        ("loop {} let a = null;", "write `()`"),
        ("loop {} [1].jion(\",\")", "did you mean `join`?"),
        ("fn f(a) {} loop {} f(1, 2)", "does not take 2 arguments"),
        ("loop {} tool(\"fs.raed\")", "fs.read"),
        ("loop {} try_tool(\"fs.read\", #{ haed: 1 })", "head"),
        ("loop {} tools([1].map(|n| #{ tool: \"fs.raed\", args: #{} }))", "fs.read"),
    ] {
        assert_only(script, &check(script).await.errors, expected);
    }
}
