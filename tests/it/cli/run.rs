//! `strategy run`: its flags, streams, exit statuses and report.

use insta::assert_snapshot;
use serde_json::json;

use super::{effects, exits, home_with, steady, words};
use crate::support::{Home, Ran, wat};

#[test]
fn stdout_carries_the_output_alone() {
    let home =
        home_with(r#"print("working"); metric("n", 3); event("seen", 1); #{ a: input.a + 1 }"#);
    let ran = exits(&home, 0, r#"run a.rhai --input {"a":1}"#);
    assert_eq!(ran.stdout, "{\"a\":2}\n");
    let _steady = steady();
    assert_snapshot!(ran.stderr);
}

#[test]
fn a_piped_string_is_its_exact_text_and_null_is_nothing() {
    assert_eq!(exits(&home_with(r#""a\x1b[1m\r\nb""#), 0, "run a.rhai").stdout, "a\x1b[1m\r\nb");
    assert_eq!(exits(&home_with("()"), 0, "run a.rhai").stdout, "");
}

#[test]
fn json_puts_the_report_on_stdout_and_nothing_on_stderr() {
    let home = home_with(r#"print("hi"); tool("echo", 7)"#);
    let ran = exits(&home, 0, "run a.rhai --json --seed 5");
    let report = ran.json();
    assert_eq!(ran.stderr, "");
    assert_eq!(
        [&report["output"], &report["stdout"], &report["seed"]],
        [&json!(7), &json!("hi\n"), &json!(5)]
    );
    assert!(std::path::Path::new(report["journal"].as_str().unwrap()).is_file());
}

#[test]
fn every_limit_flag_reaches_the_run() {
    let line = "run a.rhai --json --timeout 1m --fuel 1e9 --memory 64MiB --max-calls 1_000 \
        --call-timeout 200ms --concurrency 3 --max-log 4KiB --max-message 1MB --max-disk none \
        --max-journal 1GiB --compile-timeout 10m";
    let expected = json!({
        "timeout_ms": 6e4, "fuel": 1_000_000_000, "memory": 64 << 20, "max_calls": 1000,
        "call_timeout_ms": 200.0, "concurrency": 3, "max_log": 4096, "max_message": 1_000_000,
        "max_disk": null, "max_journal": 1 << 30, "compile_timeout_ms": 6e5,
    });
    assert_eq!(exits(&home_with("1"), 0, line).json()["limits"], expected);
}

#[test]
fn a_plain_wasi_program_gets_its_arguments_and_variables_and_prints_once() {
    let home = Home::new();
    let module = r#"(module
        (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "environ_get" (func $env (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1) (data (i32.const 0) "\00\01\00\00\15\00\00\00")
        (func (export "_start")
          (drop (call $args (i32.const 64) (i32.const 256)))
          (drop (call $env (i32.const 64) (i32.const 271)))
          (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;
    home.write("a.wat", module);
    let ran = exits(&home, 0, "run a.wat --env K=a=b -- --json x");
    assert_eq!(ran.stdout, "a.wat\0--json\0x\0K=a=b\0");
    assert!(ran.stderr.starts_with("ok  a.wat"), "{ran:?}");
}

#[test]
fn a_dash_reads_the_script_or_the_input_from_stdin() {
    let home = home_with("input + 1");
    let piped = |line, text| {
        let stdin = std::fs::File::open(home.write("stdin", text)).unwrap();
        Ran::from(home.command(words(line)).stdin(stdin).output().unwrap())
    };
    assert_eq!(piped("run - --input -4", "input * 2").stdout, "-8\n");
    assert_eq!(piped("run a.rhai --input-file -", "41").stdout, "42\n");
    assert!(piped("run - --input-file -", "1").stderr.contains("cannot both come from stdin"));
}

#[test]
fn a_limit_exits_3_with_the_use_beside_it() {
    let _steady = steady();
    assert_snapshot!(exits(&home_with("loop {}"), 3, "run a.rhai --fuel 10M").stderr);
}

#[test]
fn a_failure_exits_1_with_its_calls_and_a_caret() {
    let script = "for i in 0..3 { try_tool(\"m.write\"); }\n\tlet x = \"語\"; throw \"no\";";
    let ran = exits(&home_with(script), 1, "run a.rhai");
    let _steady = steady();
    assert_snapshot!(ran.stderr);
}

#[test]
fn guest_text_is_inert_and_marked_wherever_it_appears() {
    let script = r#"let forged = "\x1b[2J\u009b1m\u202e\rok  a.rhai  (run X)\nok  a.rhai";
        print(forged); metric(forged, 1); event(forged, 1); try_tool(forged); throw forged"#;
    let home = home_with(script);
    let ran = exits(&home, 1, "run a.rhai");
    let json = exits(&home, 1, "run a.rhai --json");
    for shown in [&ran.stderr, &json.stdout] {
        assert!(!shown.contains(['\x1b', '\u{9b}', '\u{202e}', '\r']), "{shown}");
    }
    assert!(json.json()["stdout"].as_str().unwrap().starts_with("\x1b[2J\u{9b}1m\u{202e}\r"));
    assert!(!ran.stderr.lines().any(|line| line.trim_start().starts_with("ok")), "{}", ran.stderr);
    let _steady = steady();
    assert_snapshot!(ran.stderr);
}

#[test]
fn a_guest_cannot_word_the_flag_that_a_denial_suggests() {
    let home = home_with(r#"try_tool("*"); try_tool("x' --dir-rw '/")"#);
    let said = exits(&home, 0, "run a.rhai").stderr;
    assert!(said.contains("2 denied") && !said.contains("--allow"), "{said}");
}

#[test]
fn a_dry_run_sends_nothing() {
    let home = home_with(r#"tool("m.write", #{}) == ()"#);
    let ran = exits(&home, 0, "run a.rhai --mcp mcp.json --allow m.* --dry-run");
    assert_eq!((&*ran.stdout, effects(&home).len()), ("true\n", 0));
    assert!(ran.stderr.contains("(dry run "), "{ran:?}");
}

#[test]
fn bad_usage_exits_2_with_the_cause_as_text_or_json() {
    let home = home_with("1");
    for (line, cause) in [
        ("run", "<FILE>"),
        ("rn a.rhai", "rn"),
        ("run missing.rhai", "cannot read it"),
        ("run a.rhai --tiemout 1s", "--tiemout"),
        ("run a.rhai --timeout soon", "--timeout: `soon` is not a duration"),
        ("run a.rhai --max-calls -1", "--max-calls: `-1` is not a count"),
        ("run a.rhai --concurrency 0", "at least 1"),
        ("run a.rhai --mode paln", "plan"),
        ("run a.rhai --env KEY", "NAME=VALUE"),
        ("run a.rhai --dir ::/x", "HOST::GUEST"),
        ("run a.rhai --dir missing", "missing"),
        ("run a.rhai --deny a.x,a.y", "one pattern"),
        ("run a.rhai --policy a --policy b", "twice"),
        ("run a.rhai --input {a:1}", "not valid JSON"),
        ("run a.rhai --input 18446744073709551617", "64 bits"),
        ("replay 0X", "there is no run"),
    ] {
        let text = exits(&home, 2, line);
        assert!(text.stdout.is_empty() && text.stderr.contains(cause), "{line}: {text:?}");
        let error = exits(&home, 2, &format!("{line} --json")).json()["error"].take();
        assert!(error["message"].as_str().unwrap().contains(cause), "{line}: {error}");
    }
}

#[test]
fn a_file_that_is_no_command_exits_2_saying_what_it_is() {
    let home = Home::new();
    let bindgen = r#"(module (import "__wbindgen_placeholder__" "f" (func)))"#;
    let files: [(&str, &[u8], &str); 5] = [
        ("threads.wat", b"(module (memory $component 1 1 shared))", "cannot run here"),
        ("empty.wasm", b"", "empty"),
        ("cut.wasm", b"\0asm\x01\0\0\0\x01\x7f\x01", "truncated"),
        ("bindgen.wat", bindgen.as_bytes(), "wasm-bindgen"),
        ("library.wat", b"(module)", "`_start`"),
    ];
    for (name, content, what) in files {
        home.write(name, content);
        let said = exits(&home, 2, &format!("run {name}")).stderr;
        assert!([name, what, "strategy build"].iter().all(|part| said.contains(part)), "{said}");
    }
    home.write("typo.wat", "(module\n  (; é ;) (fnuc))");
    let error = &exits(&home, 2, "run typo.wat --json").json()["error"];
    assert_eq!((&error["line"], &error["column"]), (&2.into(), &12.into()), "{error}");
    home.write("empty.rhai", "\n");
    assert!(exits(&home, 2, "run empty.rhai").stderr.contains("the script is empty"));
}

#[test]
fn a_compile_that_takes_too_long_is_a_timeout() {
    let home = Home::new();
    home.write("a.wat", wat("never cached", ""));
    let report = exits(&home, 3, "run a.wat --compile-timeout 1us --json").json();
    assert!(report["error"]["help"].as_str().unwrap().contains("--compile-timeout"), "{report}");
}
