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
    ] {
        assert_only(script, &run(script).await.warnings, expected);
    }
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
