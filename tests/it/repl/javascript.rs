//! What lasts from one JavaScript or TypeScript cell to the next.

use serde_json::json;
use strategy_runtime::{Policy, Strategy};

use super::{Work, ok, warnings};

#[tokio::test]
async fn every_kind_of_declaration_lasts_and_no_call_is_repeated() {
    for work in Work::warm_and_cold(Strategy::javascript) {
        let first = "const paid = await tool('shop.pay', 3), { a, b: [c = 2, ...d] } = { a: 1, b: [] }
            let bare
            early(); function early() { var own = 1; return paid }
            class Box { static size = 4 }for (var i = 0; i < 5; i++) { let inner; if (i) var last = i }
            for (var key in { k: 1 });
            export const shown = () => early.name";
        work.value(first).await;
        let all = "[early(), a, c, d, bare ?? 0, Box.size, i, last, key, shown(), input]";
        let report = ok(work.cell(all).input(json!("own")).await.unwrap());
        assert_eq!(report.output, json!([3, 1, 2, [], 0, 4, 5, 4, "k", "early", "own"]));
        let hidden = work.value("[typeof own, typeof inner, input]").await;
        assert_eq!(hidden, json!(["undefined", "undefined", null]));
        assert_eq!(work.shop.paid(), [3]);
        work.replays(&report).await;
    }
}

#[tokio::test]
async fn a_name_can_be_declared_again_and_earlier_functions_see_that() {
    for work in Work::warm_and_cold(Strategy::javascript) {
        work.value("const n = 1; function f() { return n } const g = () => f() * 10").await;
        assert_eq!(work.value("const n = n + 1; g()").await, 20);
        assert_eq!(work.value("function f() { return 7 }\ng()").await, 70);
        assert_eq!(work.value("undeclared = 5; undeclared + n").await, 7);
        assert_eq!(work.value("let n; n === undefined").await, true);
    }
}

#[tokio::test]
async fn a_cell_that_throws_keeps_what_it_set_and_nothing_else() {
    for work in Work::warm_and_cold(Strategy::javascript) {
        work.value("const kept = 1\nfunction boom() { throw new Error('no') }").await;
        let report = work.cell("const a = 2\n\nconst b = boom(), kept = 3").await.unwrap();
        let error = report.error.unwrap();
        assert_eq!(error.line, Some(3));
        assert!(error.message.contains("at boom (cell-1:2:"), "{}", error.message);
        assert!(work.error("const = ").await.starts_with("SyntaxError"));
        assert!(work.error("import 'absent'").await.contains("cannot find"));
        assert!(work.error("b").await.starts_with("ReferenceError"));
        assert_eq!(work.value("[a, kept]").await, json!([2, 1]));
    }
}

#[tokio::test]
async fn what_a_failed_cell_left_waiting_never_runs_in_a_later_one() {
    for work in Work::warm_and_cold(Strategy::javascript) {
        work.error("setTimeout(() => tool('shop.pay', 99), 5); throw 'no'").await;
        work.error("tool('shop.pay', 1).then(() => tool('shop.pay', 98)); throw 'no'").await;
        work.error("Promise.reject(new Error('loose')); await tool('shop.price')").await;
        let stuck = "let wake; await new Promise((it) => { wake = it }); 'stale'";
        assert!(work.error(stuck).await.contains("can never settle"));
        let last = "wake(); await new Promise((it) => setTimeout(it, 20)); tool('shop.pay', 2)";
        let report = ok(work.cell(last).await.unwrap());
        assert_eq!((&report.output, warnings(&report)), (&json!(2), String::new()));
        assert_eq!(work.shop.paid(), [1, 2]);
    }
}

#[tokio::test]
async fn typescript_shares_a_repl_with_javascript_and_keeps_an_import_that_it_does_not_use() {
    for work in Work::warm_and_cold(Strategy::typescript) {
        work.home.write("lib/rates.js", "export const vat = 20; export default 'eu'");
        work.value("process.env.REGION ?? 0").await;
        work.error("list_dir('/.lib/0')").await;
        let first = "import region, { vat } from 'rates'\n\
            enum Size { Small, Large }\nconst net: number = 5\nprocess.env.REGION";
        let policy = Policy::new().lib(work.home.path("lib")).env("REGION", "x");
        assert_eq!(ok(work.cell(first).policy(policy).await.unwrap()).output, "x");
        let report = work.repl.run(&Strategy::javascript("[region, vat * net, Size.Large]"));
        assert_eq!(ok(report.await.unwrap()).output, json!(["eu", 100, 1]));
    }
}
