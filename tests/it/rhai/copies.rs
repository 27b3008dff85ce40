//! The interpreter spares copies of large values. No script may be able to tell, so these give
//! what they give in stock Rhai. `tests/it/fuel.rs` holds that the copies are spared.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::json;
use strategy_runtime::Outcome;

use super::differential::stock;
use super::run;
use crate::support::{limited, rhai};

/// What the statements call: functions that read, change, give back, pass on, and throw.
const FUNCTIONS: &str = r#"
    fn read(m, k) { m[k] }
    fn missing(m) { m.nothing?.deeper }
    fn count(list) { len(list) }
    fn onward(m, k) { [read(m, k), k in m, count(m.a)] }
    fn both(x, y) { [x.len(), y.len()] }
    fn whole(m) { if m.len() > 0 { return m; } () }
    fn aliased(m) { let copy = m; copy.own = m.len(); copy.len() }
    fn sneaky(list) { push(list, 0); list.len() }
    fn deep(m) { m.a.push(0); m.a.len() }
    fn pops(m) { m.b.find_map(Fn("pop")) }
    fn totals(m) { m.b.map(|row| { row.push(0); row.len() }) }
    fn captures(m) { let grow = || m.grown = 1; grow.call(); m.len() }
    fn calls(m, f) { let before = m.a.len(); f.call(); [before, m.a.len()] }
    fn fails(m) { m.len(); throw "no" }
    fn put(m, k) { m[k] = [k]; m }
    fn put_or_fail(m, n) { m.tried = n; if n % 2 == 0 { throw "even"; } m }
    fn grow(list, n) { if n == 1 { return list; } push(list, n); list }
    fn plus(list, n) { list + [n, list.len()] }
    fn hidden(list, n) { list.push(n); const list = [n]; list }
    fn guarded(list, n) { try { return list + [1 / (n - 1)]; } catch { list.push("caught"); } list }
    fn merged(x, y) { x.count = y.len(); x }
    fn in_a_function(m, n) { for i in 0..2 { m = put_or_fail(m, n + i); } m }
    fn outer_input(m) { m.len() + is_def_var("list").to_string().len() }
"#;
const VARIABLES: &str = r#"
    let list = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]; let seen = []; let k = "a"; let text = "x";
    let m = #{ a: [1], b: [[2]], inner: #{ a: [3] }, word: "w", number: 1 }; const FIXED = #{ a: [1] };
"#;
const STATEMENTS: &str = r#"
    seen.push(read(m, k))
    seen.push(read(m.inner, "a"))
    seen.push(read(FIXED, "a"))
    seen.push(read(m.nothing, k))
    seen.push(missing(m))
    seen.push(onward(m, k))
    seen.push(both(m, m))
    seen.push(both(m.inner, m))
    seen.push(both(m.b, m.inner))
    seen.push(both(m[k], m.b))
    seen.push(both(list, { list.push(0); list }))
    seen.push(both({ list.push(0); [] }, list))
    seen.push(both(m.b, { m.b = [[]] + m.b; [] }))
    seen.push(read(m, { k = "b"; k }))
    let copy = whole(m); copy.a.push(9); seen.push(copy.a.len())
    seen.push(aliased(m))
    seen.push(sneaky(list))
    seen.push(deep(m))
    seen.push(pops(m))
    seen.push(totals(m))
    seen.push(captures(m))
    seen.push(calls(m, || m.a.push(7)))
    seen.push(outer_input(m))
    fails(m)
    seen.push([1, 2].map(|i| onward(m, "a")))
    [1, 2].map(|i| { m = put(m, `p${i}`); m.len() })
    [1, 2].map(|i| { m = put_or_fail(m, i + n); })
    m = put(m, `k${n}`)
    m = put(m, `k${m.len()}`)
    m.inner = put(m.inner, "z")
    m = put_or_fail(m, n)
    m = in_a_function(m, n)
    m = merged(m, m)
    m = merged(m, m.b)
    seen.push(put(m, "other").len())
    list = grow(list, n)
    list = plus(list, n)
    list = hidden(list, n) + list
    list = guarded(list, n)
    list = list + [n]
    list = list + [n] + [list.len()]
    list = list + [list.pop()]
    list = list + [n] + [1 / (n - 1)]
    list = list + n
    list = list + m.a
    list.tag = 3; list = list + [n]; seen.push(list.tag)
    m[k] = (m[k] ?? []) + [n]
    m[`g${n % 2}`] = (m[`g${n % 2}`] ?? []) + [n]
    m[`g${n % 2}`] = (m[`g${n % 3}`] ?? []) + [n]
    m[k] = (m[k] ?? []) + [{ k = "b"; n }]
    m.a = m.b + [n]
    m.b[-1] = m.b[-1] + [n]
    m.a = m.a + FIXED.a; m.a[-1] = 5
    m.inner = m.inner + #{ more: n }
    m.word = m.word + k + '!' + n + k
    m.word = m.word + list
    m.number = m.number + n
    m.a = m.a + k
    text = text + text + k
    let add = || { m.a.push(1); 2 }; m.a = m.a + [add.call()]
    let add = |x| { m[k] = (m[k] ?? []) + [x]; }; add.call(n)
    seen.push(list.reduce(|all, x| { all[`${x}`] = 1; all }, #{}).len())
    seen.push(list.reduce(|all, x, i| all + [i], []).len())
    seen.push(list.reduce_rev(|all, x, i| { push(all, i); all }, [])[0])
    seen.push([1, 2].reduce(grow, list).len())
    seen.push([1, 2].reduce(|all, x| { all.push(list.len()); all }, list).len())
    seen.push([1, 2].reduce(|all, x| { let f = || all.push(x); f.call(); all }, []))
    seen.push([1, 2].reduce(|all, x| { list.push(x); list }, []).len())
    seen.push([1, 2].reduce(|all, x| put_or_fail(all, x), m))
    seen.push([3, 4].reduce(|all, x| (all ?? 0) + x))
    seen.push([3, 4].reduce(Fn("max"), 0))
    seen.push([m.word, m["number"], m.inner.a, m.nothing, list.len, text.len])
    seen.push(m.word.nothing)
    let part = FIXED.a; part.push(n); seen.push([part, FIXED.a])
    let m = #{ word: n }; seen.push(m.word)
    let set = || m.word = [n]; set.call(); seen.push(m.word)
    seen.push(`${n}${-n - 9223372036854775800} ${k}${'c'}${n / 2.0}${()}${true}${m.b}${0..n}`)
    seen.push(`${k}${{ k = "b"; n }}${k}${`${n}`}` + ``)
    seen.push(`${n} ${1 / (n - 1)}`.len())
    seen.push([m[k], list[n], list[-1 - n], m[`x${n}`], m[`x${n}`] ?? list[n] ?? 0, text[n] ?? 0])
    seen.push(list[n + 12] ?? 0)
    seen.push(m[n] ?? 0)
    seen.push([m.number[n], m.inner[k]])
    m[`s${n % 2}`] = n; m.inner.b = [n]; list[-1 - n] = k; m.b[0][0] = m.number
    m[k] = { k = "b"; n }
    m[k] = { m = [0]; n }
    list[n + 12] = { seen.push("once"); n }
    m.nothing.deeper = n
    m.word[0] = 'é'; m.number[n] = true
    m.a.tag = n; m.tag = n; seen.push([m.a.tag, m.tag])
    list[0].tag = 2; list[0] = n; seen.push(list[0].tag)
    FIXED.a = n
    FIXED.a[0] = n
    m.copy = FIXED; m.copy.a[0] = n
    let own = #{}; let peek = || own.len(); own[k] = n; seen.push(peek.call())
    seen.push({ m.last = n })
    m[k].push(n); m.b[0].push([n]); seen.push(list.push(n))
    m[k].push({ k = "b"; n })
    list.push(list.pop())
    list.push({ list = "text"; n })
    list.push(1 / (n - 1))
    FIXED.a.push(n)
    m.nothing.push(n)
    m.nothing?.push(n)
    m.push = |x| x + 1; seen.push(m.push(n)); m.remove("push")
    let reset = || { list = 0; 1 }; let old = list; try { list.push(reset.call()) } catch { } list = old
    seen.push([m, m.inner, #{}].map(|row| row.a))
    seen.push([m, m].map(|row| row.inner.a))
    seen.push([m, list, text].map(|row| row.len))
    seen.push([m, m.inner].map(|row| m.a))
    seen.push([m, n].map(|row| row.a))
    let parts = [1, 2, 3]; seen.push([m[`${parts.split(-1)}`] ?? 0, parts])
    let parts = [[1], [2]]; parts[1].push(parts.split(1))
    let parts = [1, 2, 3]; parts = parts + [parts.split(1)]; seen.push(parts)
    let calls = 0; let count = || { calls += 1; "none" }; let o = #{ get: count }; seen.push([m[o.get()], m[o.get()] ?? 0, calls])
    let own = []; let reset = || { own = 0; 1 }; let o = #{ get: reset }; own.push(o.get())
    let own = []; let reset = [].reduce(|a, b| a, || { own = [7]; 1 }); own = own + [reset.call()]; seen.push(own)
    m.a.push(-n); m.a.sort(); seen.push(m.a)
    let tagged = "t"; tagged.tag = 5; m.tagged = tagged; seen.push(m.tagged.tag)
"#;
/// A script with any of these gets fewer short cuts, and must not need them.
const UNUSUAL: &str = r#"
    seen.push([3, 4].reduce(|all| all + this, 0))
    m.get = |key| { this.a.push(key); 0 }; let peek = |m| m.get("a"); seen.push(peek.call(m)); m.remove("get")
    seen.push(is_shared(list))
"#;

fn lines(text: &str) -> Vec<&str> {
    text.trim().lines().map(str::trim).collect()
}

async fn assert_as_in_stock(stock: &rhai::Engine, statements: &[&str], catches: bool) -> bool {
    let wrap = |statement: &&str| match statement {
        _ if catches => format!("try {{ {statement}; }} catch {{ seen.push(\"throws\"); }}\n"),
        _ => format!("{{ {statement}; }}\n"),
    };
    let body: String = statements.iter().map(wrap).collect();
    let script = format!(
        "{FUNCTIONS}{VARIABLES} for n in 0..3 {{ {body} }} `${{[seen, list, m, k, text, FIXED]}}`"
    );
    let report = run(&script).await;
    let expected = stock.eval::<String>(&script).ok();
    assert_eq!(report.output.as_str(), expected.as_deref(), "{body}\n{:?}", report.error);
    expected.is_some()
}

#[tokio::test]
async fn each_statement_gives_what_it_gives_in_stock_rhai() {
    let stock = stock();
    for statement in [lines(STATEMENTS), lines(UNUSUAL)].concat() {
        assert!(assert_as_in_stock(&stock, &[statement], true).await, "{statement}");
        assert_as_in_stock(&stock, &[statement], false).await;
    }
}

#[tokio::test]
async fn mixed_statements_give_what_they_give_in_stock_rhai() {
    let (stock, statements) = (stock(), lines(STATEMENTS));
    let mut dice = ChaCha8Rng::seed_from_u64(1);
    let mut ended = 0;
    for round in 0..500 {
        let picked = [(); 4].map(|()| statements[dice.next_u32() as usize % statements.len()]);
        ended += u32::from(assert_as_in_stock(&stock, &picked, round % 2 == 0).await);
    }
    // The 250 that catch their errors always end.
    assert!(ended > 300, "{ended} ended");
}

#[tokio::test]
async fn positions_in_a_string_mean_what_they_mean_in_stock_rhai() {
    let reads = [
        "s[i]",
        "s[i].to_upper()",
        "box.s[i + 0]",
        "s[i..i + j]",
        "s[i..=i + j]",
        "s.get(i)",
        "s.len + s.len()",
        "s.sub_string(i, j)",
        "s.sub_string(i)",
        "s.index_of(\"c\", i)",
        "s.index_of('d', i)",
        "s.index_of(\"\", i)",
    ];
    let read =
        |read| format!("try {{ seen += `${{{read}}};`; }} catch {{ seen += \"throws;\"; }}\n");
    let script = format!(
        r#"let seen = "";
        for unit in ["", "abcd", "aéc€d😀"] {{ for times in [1, 30] {{
            let s = ""; for n in 0..times {{ s += unit; }}
            let box = #{{ s: s }}; let count = s.to_chars().len();
            for i in [0, 1, 15, 16, 17, 33, count - 1, count, count + 1, -1, -17, -count, -count - 1] {{
                for j in [-1, 0, 1, 3, 500] {{ {} }}
            }}
            s += "z"; seen += s[count];
        }} }}
        seen"#,
        reads.map(read).concat()
    );
    let (report, expected) = (run(&script).await, stock().eval::<String>(&script).unwrap());
    let seen = report.output.as_str().unwrap_or_else(|| panic!("{:?}", report.error));
    for (n, (seen, expected)) in seen.split(';').zip(expected.split(';')).enumerate() {
        assert_eq!(seen, expected, "{}, read {n}", reads[n % reads.len()]);
    }
    assert_eq!(seen.len(), expected.len());
}

#[tokio::test]
async fn a_function_sees_the_input_whole_while_it_has_a_part_of_it() {
    let script = "fn both(part) { [part.len(), input.user.len()] } input.user.list = [];
                  for n in 0..1 { return both(input.user); }";
    assert_eq!(run(script).await.output, serde_json::json!([3, 3]));
}

#[tokio::test]
async fn len_as_a_function_reads_and_fails_as_it_does_outside_a_loop() {
    super::cases(
        "
        let a = [1]; for n in 0..1 { return len(a.map(|x| a.len())); } ==> 1
        let a = #{}; for n in 0..1 { len(a.x.y); } =!> the key `x` was missing
        ",
    )
    .await;
}

#[tokio::test]
async fn recursion_meets_the_same_limit_with_a_lent_value() {
    let mut outcomes = Vec::new();
    for depth in 252..258 {
        let down = "fn down(m, n) { if n == 0 { m.len() } else { down(m, n - 1) } }";
        let lent = run(&format!("{down} down([[]], {depth})")).await;
        let copied = run(&format!("{down} down([0], {depth})")).await;
        assert_eq!((lent.outcome, lent.output), (copied.outcome, copied.output), "{depth}");
        outcomes.push(lent.outcome);
    }
    outcomes.dedup();
    assert_eq!(outcomes, [Outcome::Ok, Outcome::StackOverflow]);
}

#[tokio::test]
async fn a_value_that_a_function_nests_without_end_is_a_stack_overflow() {
    let report =
        run("fn wrap(m) { m.inner = #{} + m; m } let m = #{ a: [] }; loop { m = wrap(m); }");
    assert_eq!(report.await.outcome, Outcome::StackOverflow);
}

#[tokio::test]
async fn a_copy_that_cannot_be_spared_is_named_with_its_fix_when_the_fuel_runs_out() {
    for (script, expected) in [
        ("fn f(list) { list.pop() } loop { f(rows); }", "each call of `f` copies `rows`"),
        ("fn f(list) { list[0] } const ALL = rows; loop { f(ALL); }", "`f` copies `ALL`"),
        ("loop { rows.reduce(|all, n| [[n] + all[0]], [[]]); }", "`reduce` copies its total"),
    ] {
        let script = format!("let rows = (0..3000).to_array(); {script}");
        let report = rhai(&script).policy(limited(&[("fuel", "400M")])).await.unwrap();
        assert_eq!(report.outcome, Outcome::OutOfFuel, "{script}");
        let [warning] = report.warnings.as_slice() else { panic!("{:?}", report.warnings) };
        assert!(warning.message.contains(expected) && warning.help.is_some(), "{warning:?}");
    }
}

/// Here a sort gives its array, which stock Rhai's does not.
#[tokio::test]
async fn a_sort_gives_its_array_wherever_that_can_be_read() {
    let script = r#"
        fn sort_all() { this.sort_by(|x| x).len() }
        fn last(list) { list.sort(); }
        let list = [3, 1, 2]; let seen = [];
        list.sort(|x| { let inner = [x, 0]; seen.push(inner.sort()); x });
        seen.push(list.sort_desc());
        let box = #{ list: [5, 4], sort: || { this.sorted = this.list.sort(); } };
        box.sort();
        list.sort_all();
        try { box.nothing.sort(); 0 } catch { seen.push(list.sort()); }
        [seen, box.sorted, last([7, 6])]"#;
    let seen = json!([[0, 3], [0, 1], [0, 2], [3, 2, 1], [1, 2, 3]]);
    assert_eq!(run(script).await.output, json!([seen, [4, 5], [6, 7]]));
}
