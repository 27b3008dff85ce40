//! Where the language differs from stock Rhai, and where rewriting must not change it.

use serde_json::json;
use strategy_runtime::Outcome;

use super::{cases, run};

#[tokio::test]
async fn sort_is_stable_takes_floats_and_keys_and_passes_errors_on() {
    cases(
        r#"
        [0.3, 0.1, 0.2].sort(|a, b| a - b) ==> [0.1, 0.2, 0.3]
        [1, 3, 2].sort(|a, b| a > b) ==> [3, 2, 1]
        [2, 1.5, 1].sort() ==> [1, 1.5, 2]
        ["bb", "c", "aa", "d"].sort(|s| s.len()) ==> ["c", "d", "bb", "aa"]
        ["bb", "c", "aa", "d"].sort_desc(|s| s.len()) ==> ["bb", "aa", "c", "d"]
        ["bb", "c", "aa"].sort_by(|s| [-s.len(), s]) ==> ["aa", "bb", "c"]
        let a = [2, 1]; [a.order(), a] ==> [[1, 2], [2, 1]]
        (0..500).map(|i| i * 37 % 500).sort() == (0..500).to_array() ==> true
        (0..100).to_array().sort(|a, b| random() - 0.5).sum() ==> 4950
        [2, 1].sort(|a, b| throw "no order") =!> no order
        [2, 1].sort(|a, b| "x") =!> a comparator must give a number
        [1, "a"].sort() =!> cannot order
        [#{}, #{}].sort() =!> sort_by
        let a = [2, 1, "x"]; try { a.sort(); } catch {} a ==> [2, 1, "x"]
        [1, 1].dedup(|a, b| throw "no verdict") =!> no verdict
        "#,
    )
    .await;
}

#[tokio::test]
async fn mutators_change_the_value_and_return_it() {
    cases(
        r#"
        [" a ", "b "].map(|s| s.trim()) ==> ["a", "b"]
        ["a-a".replace("a", "b"), "a-a".replace('-', "+"), "a".replace("a", 'c')] ==> ["b-b", "a+a", "c"]
        ["é".pad(2, '.'), "é".pad(4, "xy")] ==> ["é.", "éxyx"]
        const A = [2, 1]; A.sort() =!> constant
        "#,
    )
    .await;
    for (start, call, changed) in [
        (r#"" a ""#, "trim()", json!("a")),
        (r#""a-a""#, r#"replace("a", "b")"#, json!("b-b")),
        (r#""é""#, "pad(2, '.')", json!("é.")),
        ("[2, 1]", "sort()", json!([1, 2])),
        ("[1, 2]", "sort_desc()", json!([2, 1])),
        ("[1, 2]", "sort_by(|n| -n)", json!([2, 1])),
        ("[1, 2]", "reverse()", json!([2, 1])),
        ("[1, 1, 2, 1]", "dedup()", json!([1, 2, 1])),
        ("[1]", "pad(2, 0)", json!([1, 0])),
    ] {
        let report = run(&format!("let x = {start}; [x.{call}, x]")).await;
        assert_eq!(report.output, json!([changed, changed]), "{call}");
        assert!(report.warnings[0].message.contains("also changes `x`"), "{call}");
    }
}

#[tokio::test]
async fn floats_keep_their_stock_text_and_equal_numbers_are_one_to_unique() {
    cases(
        r#"
        [2.0.to_string(), `${2.0}`, [2.0].join(""), [2.0].index_by(|n| n).keys()[0]] ==> ["2.0", "2.0", "2.0", "2.0"]
        [[1, "a"], [1.0, "a"], #{ n: 2.0 }, #{ n: 2 }, 0, -0.0].unique() ==> [[1, "a"], {"n": 2.0}, 0]
        "#,
    )
    .await;
}

#[tokio::test]
async fn ordering_unlike_types_throws_and_equality_does_not() {
    cases(
        r#"
        "250" > 100 =!> cannot order string "250" and i64 100
        let nan = 0.0 / 0.0; [1.0 / 0.0 > 1, -1.0 / 0.0 < 0, 0 <= nan, 0 >= nan] ==> [true, true, false, false]
        let row = #{}; row.typo > 3 =!> cannot order () and i64 3
        [#{ n: "1" }].filter(|r| r.n <= 1) =!> cannot order
        fn f(a, b) { switch 1 { 1 if a >= b => 1, _ => 2 } } f((), ()) =!> cannot order
        `${true < 1}` =!> cannot order
        ["250" == 250, () != 0] ==> [false, true]
        [1 < 1.5, 2.0 >= 2, "a" < "b", 'a' <= "a", false < true] ==> [true, true, true, true, true]
        [0.1 + 0.2 <= 0.3, 0.0 / 0.0 < 1, 1.0 / 0.0 > 1] ==> [true, false, true]
        9007199254740993 > 9007199254740992 ==> true
        let start = timestamp(); start <= timestamp() ==> true
        "#,
    )
    .await;
}

#[tokio::test]
async fn input_is_visible_everywhere_and_other_names_must_be_declared() {
    cases(
        r#"
        fn rate() { input.rate } rate() ==> 2
        fn f() { [1].map(|x| [2].map(|y| x + y + input.rate)) } f() ==> [[5]]
        fn f(input) { [1].map(|x| x + input) } f(5) ==> [6]
        let input = 7; input ==> 7
        if false { nowhere } =!> there is no variable `nowhere`
        import "x" as x; =!> the run has no library folder
        import os =!> the built-in functions are always there
        import { a } from "b"; =!> the built-in functions are always there
        x::f() =!> no module is imported as `x`
        eval("1") =!> there is no `eval`
        18446744073709551615 =!> does not fit in 64 bits
        [-9223372036854775808, 1e19] ==> [-9223372036854775808, 1e19]
        "#,
    )
    .await;
}

#[tokio::test]
async fn a_closure_can_read_the_variable_whose_method_calls_it() {
    cases(
        r#"
        let m = #{ a: 1, b: 2 }; m.keys().map(|k| m[k]) ==> [1, 2]
        let m = #{ a: 2, b: 1 }; m.keys().sort_by(|k| m[k]) ==> ["b", "a"]
        let m = #{ a: 1 }; let value = |k| m[k]; m.keys().map(value) ==> [1]
        let a = [2, 1, 3]; a.filter(|x| x > a[0]) ==> [3]
        input.items.map(|x| x * input.rate) ==> [6, 2, 4]
        fn scaled(x) { x * input.rate } input.items.map(|x| scaled(x)) ==> [6, 2, 4]
        input.items.sort_by(|x| x * input.rate); input.items ==> [1, 2, 3]
        let m = #{}; m?.list?.map(|x| m.len()) ==> null
        let a = [1, 2]; a.retain(|x| x > a[0]) =!> let keys = m.keys();
        "#,
    )
    .await;
}

#[tokio::test]
async fn rewriting_keeps_the_meaning_of_chains_and_control_flow() {
    cases(
        r#"
        let m = #{ a: #{ b: [1] } }; let k = "a"; m[k].b[0] += 1; m[k].c = m.a.b; m ==> {"a": {"b": [2], "c": [2]}}
        let m = #{ a: [1] }; m.a.push(2); m.a[m.a[0]] ==> 2
        let m = #{ a: [#{ b: 1 }] }; ["b" in m.a[0], "c" !in m.a[0], 1 in 0..2] ==> [true, true, true]
        fn contains(a, b) { true } let a = []; 1 in a ==> true
        let out = []; for i in 0..9 { try { if i == 1 { continue; } if i == 3 { break; } out.push(i); } catch {} } out ==> [0, 2]
        fn f() { try { return 1; } catch { return 2; } } f() ==> 1
        try { [1].reduce(|a, x| x / 0); } catch (e) { return e.message; } ==> "Division by zero: 1 / 0"
        let n = 0; [1, 2].map(|x| n += x); n ==> 3
        [[5].map(|x, i| i), [5].map(|| this), ["a"].map(Fn("to_upper"))] ==> [[0], [5], ["A"]]
        "#,
    )
    .await;
}

/// In a function an expression may take a short cut, and at the top level it never does.
#[tokio::test]
async fn an_expression_gives_the_same_in_a_function_as_at_the_top_level() {
    let values = r#"[0, 1, -1, 7, 9223372036854775807, -9223372036854775808, 0.0, 0.3, 0.1 + 0.2,
        1.0 / 0.0, 0.0 / 0.0, true, false, (), "1", [4, 5], #{ k: 2 }]"#;
    let mut expressions: Vec<_> =
        ["+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||"]
            .map(|operator| format!("p[0] {operator} p[1]"))
            .into();
    expressions.extend(["p[0][p[1]]", "p[0].k", "p[0]?.k", "p[1] + p[0].k * 2"].map(String::from));
    for expression in expressions {
        let attempt = format!(
            "try {{ out.push(to_debug({expression})); }} catch (e) {{ out.push(e.message); }}"
        );
        let pairs = || (0..17).flat_map(|a| (0..17).map(move |b| format!("[v[{a}], v[{b}]]")));
        let inline: String = pairs().map(|pair| format!("p = {pair}; {attempt}\n")).collect();
        let called: String = pairs().map(|pair| format!("out += f({pair});\n")).collect();
        let start = format!("let v = {values}; let out = []; let p;");
        let plain = run(&format!("{start} {inline} out")).await;
        let short =
            run(&format!("fn f(p) {{ let out = []; {attempt} out }} {start} {called} out")).await;
        assert_eq!(plain.output.as_array().map(Vec::len), Some(17 * 17), "{:?}", plain.error);
        assert_eq!(plain.output, short.output, "{expression}");
    }
}

#[tokio::test]
async fn the_depth_limit_fires_before_the_stack_runs_out_and_cannot_be_caught() {
    for script in [
        "fn f() { f() } try { f(); } catch {}",
        "fn f(n) { for i in 0..1 { if n >= 0 { let x = #{ a: [`${1 + f(n + 1)}`] }; } } } f(0)",
        "fn f() { try { [1].reduce(|a, b| f()); } catch {} } f()",
        "fn f() { [1, 2].sort(|a, b| f()) } f()",
    ] {
        let report = run(script).await;
        let error = report.error.unwrap();
        assert_eq!(report.outcome, Outcome::StackOverflow, "{script}: {error}");
        assert!(error.message.contains("256") && error.line == Some(1), "{script}: {error}");
    }
    cases("fn depth(n) { if n == 0 { 0 } else { 1 + depth(n - 1) } } depth(250) ==> 250").await;
}

#[tokio::test]
async fn endless_nesting_is_a_stack_overflow() {
    for step in ["a = [a];", "a = #{ next: a };", "let b = []; b.push(a); a = b;", "a = wrap(a);"] {
        let script = format!(
            "fn wrap(x) {{ [x] }} let a = []; for i in 0..50000 {{ try {{ {step} }} catch {{}} }} 0"
        );
        assert_eq!(run(&script).await.outcome, Outcome::StackOverflow, "{step}");
    }
}

#[tokio::test]
async fn everyday_sizes_finish_under_the_default_limits() {
    cases(
        "
        let a = []; for i in 0..100000 { a.push(#{ id: i }); } a.len() ==> 100000
        fn fib(n) { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } } fib(20) ==> 6765
        ",
    )
    .await;
}

#[tokio::test]
async fn grouping_and_joining_take_linear_fuel() {
    let fuel = async |rows: u32| {
        let report = run(&format!(
            "let rows = (0..{rows}).map(|i| #{{ id: `${{i}}`, group: i % 3 }});
             let by_id = rows.index_by(|r| r.id);
             rows.filter(|r| r.id in by_id && by_id[r.id].group >= 0).group_by(|r| r.group).len()"
        ))
        .await;
        assert_eq!(report.output, 3, "{:?}", report.error);
        report.usage.fuel
    };
    assert!(fuel(5000).await < 15 * fuel(500).await);
}
