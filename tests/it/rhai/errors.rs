//! An error says where it is and how to fix it.

use super::{assert_error, cases, run};

#[tokio::test]
async fn python_and_javascript_syntax_gets_the_rhai_spelling() {
    cases(
        r#"
        let r = await tool("echo"); =!> waits by itself
        let a = null; =!> write `()`
        let a = None; =!> write `()`
        def f(x): return x =!> fn name(a, b)
        function f(x) { return x; } =!> fn name(a, b)
        let m = {a: 1}; =!> `#{ a: 1 }`
        tool("echo", { "a": 1 }) =!> `#{ a: 1 }`
        let s = 'text'; =!> double quotes
        [1].map(x => x) =!> `|x| x + 1`
        [1].map((x, i) => x) =!> `|x| x + 1`
        let r = #{}; r.default =!> `r["default"]`
        let match = 1; =!> choose another name
        let a = 1; a++; =!> `x += 1`
        let a = true ? 1 : 2; =!> if condition
        true and false =!> `&&`
        # note =!> `//`
        for (const x of [1]) {} =!> `for x in items`
        [x for x in [1]] =!> .map(
        let [a, b] = [1, 2]; =!> `let a = pair[0];`
        let a = [1]; a[0:1] =!> slice
        let id = 1; #{ id } =!> `#{ id: id }`
        let a = try { 1 } catch { 2 }; =!> `try` has no value
        f"{1}" =!> backticks
        "a".regex_test("\d") =!> backticks
        JSON.stringify(1) =!> to_json
        "#,
    )
    .await;
    let script = "let m = {\n    a: 1,\n};";
    assert_error(script, &run(script).await, "a map starts with `#{`");
}

#[tokio::test]
async fn a_wrong_name_gets_the_right_one() {
    cases(
        r#"
        let total = 1; totl =!> did you mean `total`?
        count = 1; =!> `let count = ...`
        let n = 1; fn f() { n } =!> a function sees only its arguments
        const N = 1; fn f() { N } =!> `global::N`
        "a".to_uper() =!> did you mean `to_upper`?
        "a".startsWith("a") =!> did you mean `starts_with`?
        fn fetch_all() {} fetch_al() =!> did you mean `fetch_all`?
        [1].includes(1) =!> `x in items`
        [1].length =!> `.len()`
        let f = |x| x; f(1) =!> `f.call(...)`
        "#,
    )
    .await;
}

#[tokio::test]
async fn a_wrong_type_gets_the_conversion() {
    cases(
        r#"
        "5".to_int() =!> parse_int(text)
        "5" * 2.0 =!> parse_float
        [1].join(1) =!> there is join(array), join(array, string)
        let m = #{}; m[1] =!> key.to_string()
        let n = 1; if n { 2 } =!> only booleans
        let m = #{}; for key in m {} =!> map.keys()
        [1][3] =!> index 3 is outside an array of length 1
        throw #{ code: 1 } =!> the script threw {"code":1}
        "#,
    )
    .await;
}

#[tokio::test]
async fn a_failed_run_lists_the_keys_that_it_missed() {
    cases(
        r#"
        let name = input.user.nme; throw "later" =!> the key `nme` was missing: did you mean `name`?
        input.usr.name.len() =!> the key `usr` was missing: did you mean `user`?
        let key = "zone"; input[key] + 1 =!> the key `zone` was missing: the map has items, rate, user
        [#{ cost: 1 }].sum(|row| row.costs) =!> the key `costs` was missing
        tool("echo").total + 1 =!> `total` was missing or null
        "#,
    )
    .await;
    let report = run(r#"let m = #{}; m.a = input.user.team; m.b ?? 0; throw "stop""#).await;
    assert_eq!(report.error.unwrap().help, None, "a write, a null and a default miss nothing");
}

#[tokio::test]
async fn an_error_inside_calls_points_at_its_own_line() {
    let report = run("fn f(x) {\n    tool(\"crm.drop\")\n}\n[1].reduce(|a, x| f(x))").await;
    let error = report.error.unwrap();
    assert_eq!((error.line, error.column), (Some(2), Some(5)));
}
