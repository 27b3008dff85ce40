//! What crosses between a script and the host: its source, output, calls, logs and randomness.

use serde_json::{Value, json};
use strategy_runtime::{Outcome, Policy, Strategy, Tool, Tools};

use super::{assert_output, cases, run};
use crate::support::{Home, rhai, runtime};

#[tokio::test]
async fn the_last_value_is_the_output_or_a_clear_error() {
    cases(
        r#"
        let a = 1; ==> null
        return 'c'; 2 ==> "c"
        0.0 / 0.0 =!> JSON cannot hold NaN
        #{ f: |x| x } =!> JSON cannot hold a closure (at `f`)
        blob(2) =!> JSON cannot hold a blob
        0..3 =!> to_array()
        "#,
    )
    .await;
}

#[tokio::test]
async fn tools_give_values_and_errors() {
    cases(
        r#"
        [tool("echo", #{ a: 1 }), tool("echo"), try_tool("echo", [1])] ==> [{"a": 1}, {}, {"ok": [1]}]
        try { tool("crm.drop"); } catch (e) { return [e.kind == try_tool("crm.drop").error.kind, e.maybe_applied]; } ==> [true, false]
        tools([#{ tool: "echo", args: 1 }, #{ tool: "crm.drop" }]).map(|r| r.keys()) ==> [["ok"], ["error"]]
        tools([]) ==> []
        tool("crm.drop") =!> crm.drop
        tools([#{ tool: "echo", arguments: 1 }]) =!> unknown key `arguments`
        tools(["echo"]) =!> is string, not a map
        tool("echo", #{ f: || 1 }) =!> JSON cannot hold a closure
        let a = []; for i in 0..200 { a = [a]; } try_tool("echo", a).error.kind ==> "invalid_args"
        "#,
    )
    .await;
}

#[tokio::test]
async fn awkward_text_and_floats_cross_unchanged() {
    cases(
        r#"
        let m = #{ "k\x00": "\x00\u200B\U0001F600" }; [tool("echo", m), parse_json(to_json(m))] ==> [{"k\u0000": "\u0000\u200b😀"}, {"k\u0000": "\u0000\u200b😀"}]
        let a = (0..2000).map(|i| random() * 10.0 ** (i % 600 - 300)); to_json(tool("echo", a)) == to_json(a) ==> true
        "#,
    )
    .await;
}

#[tokio::test]
async fn large_integers_from_a_tool_stay_exact() {
    let ids = Tool::new("ids", |_: Value| async { Ok(json!([9007199254740993u64, u64::MAX])) });
    let script = r#"
        let ids = tool("ids");
        let refused = false;
        try { ids[1] + 1; } catch { refused = true; }
        [ids[0] + 2, tool("echo", ids), `${ids[1]}`, ids[1] == ids[1], refused]"#;
    let run = rhai(script).tools(Tools::new().with(ids)).policy(Policy::new().allow("ids"));
    let expected = r#"[9007199254740995, [9007199254740993, 18446744073709551615],
        "18446744073709551615", true, true]"#;
    assert_output(script, &run.await.unwrap(), expected);
}

#[tokio::test]
async fn prints_metrics_and_events_reach_the_report() {
    let report =
        run(r#"print("a"); print([1]); metric("m", 3); event("e", #{ id: 7 }); event("f");"#).await;
    assert_eq!(report.stdout, "a\n[1]\n");
    assert_eq!(json!(report.metrics), json!({ "m": 3 }));
    assert_eq!((report.events.len(), &report.events[0].data), (2, &json!({ "id": 7 })));
}

#[tokio::test]
async fn randomness_and_time_are_the_runs_own_and_not_the_snapshots() {
    let draw = async |seed| rhai("[random(), random()]").seed(seed).await.unwrap().output;
    let first = draw(1).await;
    assert_eq!(first, draw(1).await);
    assert_ne!(first, draw(2).await);
    assert_ne!(first[0], first[1]);
    cases(
        "
        let a = (0..1000).map(|i| random()); a.min() >= 0 && a.max() < 1 && a.max() > 0.9 ==> true
        let start = now(); sleep(0.02); sleep(-1); start > 1.7e9 && now() - start > 0.019 ==> true
        ",
    )
    .await;
}

#[tokio::test]
async fn a_script_saved_with_a_shebang_in_any_encoding_names_the_right_line() {
    let home = Home::new();
    let source = "\u{feff}#!/usr/bin/env strategy run\r\nlet a = 1;\r\n\"é\" + oops\r\n".to_owned();
    let utf16: Vec<u8> = source.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [source.into_bytes(), utf16] {
        let script = Strategy::from_file(home.write("saved.rhai", bytes)).unwrap();
        let report = runtime().run(&script).await.unwrap();
        let error = report.error.unwrap();
        assert_eq!((report.outcome, error.line, error.column), (Outcome::Failed, Some(3), Some(7)));
    }
}
