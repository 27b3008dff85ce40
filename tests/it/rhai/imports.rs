//! `import`, from library folders.

use std::fs;

use strategy_runtime::{Diagnostic, Policy, Report, Strategy, Tools};

use super::{assert_error, assert_output};
use crate::support::{Home, rhai, runtime};

const MONEY: &str = "// Sums.\r
import \"text/names\" as names;\r
export const RATE = 2;\r
private fn double(n) { n * global::RATE }\r
fn total(rows) { rows.sum(|r| double(r.n)) }\r
fn share(a, b) { a / b }\r
fn label(r) { names::shout(r.name) + input.mark }\r
fn is_less(a, b) { a < b }\r
print(\"loaded\");";

fn library() -> (Home, Policy) {
    let home = Home::new();
    home.write("one/money.rhai", format!("\u{feff}{MONEY}"));
    home.write("one/broken.rhai", "let a = 1;\nlet b = ;");
    home.write("one/throws.rhai", "\n\nthrow \"not today\";");
    home.write("one/slip.rhai", "fn f() {\n  2 ^ 2\n}\nfn g() { nothing() }");
    home.write("one/egg.rhai", "import \"hen\" as hen;");
    home.write("one/hen.rhai", "import \"egg\" as egg;");
    home.write("two/money.rhai", "throw \"the first folder wins\";");
    home.write("two/text/names.rhai", "fn shout(name) {\n  name.to_upper()\n}");
    home.write("secret.rhai", "fn tell() { 1 }");
    let policy = Policy::new().lib(home.path("one")).lib(home.path("two"));
    (home, policy)
}

async fn run(policy: &Policy, script: &str) -> Report {
    rhai(script).input(serde_json::json!({ "mark": "!" })).policy(policy.clone()).await.unwrap()
}

#[tokio::test]
async fn a_module_runs_once_and_a_replay_needs_no_folder() {
    let (home, policy) = library();
    let script = r#"
        import "money" as money;
        fn own(r) { money::label(r) }
        let rows = [#{ name: "a", n: 1 }, #{ name: "b", n: 2 }];
        try { import "./money.rhai" as again; rows[0].n = again::RATE; } catch {}
        [money::total(rows), rows.map(|r| own(r))]"#;
    let report = run(&policy, script).await;
    assert_output(script, &report, r#"[8, ["A!", "B!"]]"#);
    assert_eq!(report.stdout, "loaded\n");

    fs::remove_dir_all(home.path("one")).unwrap();
    assert_eq!(runtime().replay(report.record()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn an_error_names_the_modules_file_and_line_and_points_at_the_scripts() {
    let (_home, policy) = library();
    for (script, line, expected) in [
        (
            "import \"money\" as m;\n\nm::share(1, 0)",
            3,
            "on line 6 of `money.rhai`: Division by zero",
        ),
        ("import \"money\" as m;\nm::is_less(\"1\", 2)", 2, "on line 8 of `money.rhai`: "),
        ("import \"money\" as m;\nm::label(#{})", 2, "on line 2 of `text/names.rhai`: "),
        (
            "import \"money\" as m;\nm::label(#{})",
            2,
            "on line 7 of `money.rhai`, the key `name` was missing",
        ),
        ("\nimport \"broken\" as m;", 2, "on line 2 of `broken.rhai`: syntax error"),
        ("import \"throws\";", 1, "on line 3 of `throws.rhai`: not today"),
        ("import \"egg\" as m;", 1, "on line 1 of `hen.rhai`: `egg.rhai` imports itself"),
        (
            "import \"mony\" as m;",
            1,
            "no library folder has `mony.rhai`\ndid you mean `money.rhai`?",
        ),
        ("import \"../secret\" as m;", 1, "named by its path within a library folder"),
        ("import \"money\" as m;\nm::double(1)", 2, "`m` has no public function `double(i64)`"),
        ("import \"money\" as m;\nm::FEE", 2, "there is no variable `m::FEE`"),
        ("import \"money\" as m;\n1 / 0", 2, "Division by zero"),
    ] {
        let report = run(&policy, script).await;
        assert_error(script, &report, expected);
        assert_eq!(report.error.unwrap().line, Some(line), "{script}");
    }
}

#[tokio::test]
async fn check_reads_the_modules_and_runs_none() {
    let (_home, policy) = library();
    let check = async |script: &str| {
        runtime().check(&Strategy::rhai(script), &policy, &Tools::new()).await.unwrap()
    };
    let messages =
        |found: &[Diagnostic]| -> Vec<_> { found.iter().map(|it| it.message.clone()).collect() };

    let sound = check(r#"import "money" as m; import "throws"; m::share(4, 2)"#).await;
    assert_eq!((sound.errors, sound.warnings), (vec![], vec![]));

    let slips = check(r#"import "slip" as s; import "gone" as g; s::f(1); s::h()"#).await;
    let expected = [
        "on line 4 of `slip.rhai`: there is no function `nothing`",
        "cannot import \"gone\": no library folder has `gone.rhai`",
        "`s::f` does not take 1 argument",
        "the module `s` has no public function `h`",
    ];
    assert_eq!(messages(&slips.errors), expected);
    assert!(messages(&slips.warnings)[0].starts_with("on line 2 of `slip.rhai`: "));
}

#[tokio::test]
async fn short_cuts_do_not_change_what_a_module_means() {
    let (home, policy) = library();
    home.write("one/rows.rhai", "export const ROW = [1]; export const SORTED = [3, 1, 2].sort();");
    home.write("one/front.rhai", "fn array.push(item) { this.insert(0, item); }");
    home.write("one/frozen.rhai", "fn array.push(item) {}");
    for (script, expected) in [
        (r#"import "frozen" as m; let a = []; for i in 0..3 { a.push(i); } a"#, "[]"),
        (
            r#"import "rows" as m; let a = []; for i in 0..1 { a.push(m::ROW); a[0].push(2); } a"#,
            "[[1,2]]",
        ),
        (
            r#"fn sort_all() { import "rows" as m; } let a = []; a.sort_all(); import "rows" as m; m::SORTED"#,
            "[1,2,3]",
        ),
        (r#"import "front" as m; let a = []; for i in 0..3 { a.push(i); } a"#, "[2,1,0]"),
    ] {
        let report = run(&policy, script).await;
        assert_eq!(report.output.to_string(), expected, "{script}: {:?}", report.error);
    }
}
