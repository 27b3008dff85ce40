//! A component that cannot run is told what it is, and how to build one that can.

use strategy_runtime::{ErrorKind, Strategy};

use super::wat;
use crate::support::runtime;

const BUILD: &str = "cargo build --target wasm32-wasip2";

async fn assert_refused(component: impl Into<Vec<u8>>, what: &str, help: &str) {
    let error = runtime().run(&Strategy::wasm(component)).await.expect_err(what);
    assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    let said = error.diagnostic();
    assert!(said.message.contains(what), "{what}: {said}");
    assert!(said.help.as_ref().is_some_and(|it| it.contains(help)), "{what}: {said}");
}

#[tokio::test]
async fn one_that_is_no_command_is_told_what_it_is() {
    let exporting = |name| wat("", "", "").replace("wasi:cli/run@0.2.1", name);
    let wrong_type =
        wat("", "", "").replace("(func $run (result (result))", "(func $run (result u8)");
    for (component, what) in [
        ("(component)".into(), "exports nothing"),
        (exporting("wasi:http/incoming-handler@0.2.0"), "an HTTP server"),
        (exporting("my:maths/add"), "a library, not a command: it exports `my:maths/add`"),
        (exporting("wasi:cli/run@0.3.0"), "`wasi:cli/run@0.3.0` is not the `run` of WASI 0.2"),
        (wrong_type, "is not the `run` of WASI 0.2"),
    ] {
        assert_refused(component, what, BUILD).await;
    }
}

#[tokio::test]
async fn an_import_that_is_not_there_is_named() {
    let importing = |name: &str, function: &str| {
        wat("", &format!(r#"(import "{name}" (instance (export "{function}" (func))))"#), "")
    };
    for name in [
        "wasi:keyvalue/store@0.2.0",
        "wasi:random/random@0.3.0",
        "wasi:cli/exit@0.2.0-rc-2023-11-10",
        "strategy:host/tools@2.0.0",
    ] {
        assert_refused(importing(name, "f"), &format!("imports `{name}`"), "only WASI 0.2").await;
    }
    for name in ["wasi:clocks/timezone@0.2.3", "strategy:host/tools@1.1.0"] {
        assert_refused(importing(name, "f"), &format!("imports `{name}#f`"), "stable").await;
    }
    let wrong_type = importing("wasi:clocks/wall-clock@0.2.0", "now");
    assert_refused(wrong_type, "`now` has the wrong type", "declare the import").await;
}

#[tokio::test]
async fn a_damaged_one_or_one_with_a_feature_that_is_off_says_so() {
    let whole = wat::parse_str(wat("", "", "")).unwrap();
    for length in [9, whole.len() / 2, whole.len() - 1] {
        assert_refused(&whole[..length], "the component is truncated", "rebuild it").await;
    }
    assert_refused(b"\0asm\x0c\0\x01\0", "version", "rebuild it").await;
    for (item, what) in [
        ("(core module (memory 1 1 shared))", "threads"),
        ("(core module (memory i64 1))", "memory64"),
        ("(core module (func (result i32)))", "type mismatch"),
        ("(type (stream u8))", "async"),
    ] {
        assert_refused(wat("", item, ""), what, BUILD).await;
    }
}

#[tokio::test]
async fn instances_and_nesting_are_bounded_before_anything_is_compiled() {
    let doubled = |inner: String, _| {
        format!("(component {inner} (instance (instantiate 0)) (instance (instantiate 0)))")
    };
    let billion = (0..30).fold("(component)".into(), doubled);
    assert_refused(billion, "too many instances", BUILD).await;
    let deep = format!("{}{}", "(component ".repeat(40), ")".repeat(40));
    assert_refused(deep, "over 32 deep", BUILD).await;
    let handed = r#"(component (import "m" (core module $m)) (core instance (instantiate $m)))"#;
    assert_refused(handed, "a module that it does not itself define", BUILD).await;
}

#[tokio::test]
async fn memories_and_tables_are_bounded_though_they_are_empty() {
    for (item, instances, what) in [
        ("(memory 0)", 10, "101 memories; 100 is the most"),
        ("(table 0 funcref)", 101, "1010 tables; 1000 is the most"),
    ] {
        let instances = "(core instance (instantiate $m))".repeat(instances);
        let items = format!("(core module $m {}) {instances}", item.repeat(10));
        assert_refused(wat("", &items, ""), what, "fewer instances").await;
    }
}
