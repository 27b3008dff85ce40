//! `read_file`, `write_file` and `list_dir`.

use std::fs;

use strategy_runtime::{Policy, Report};

use super::{assert_error, assert_output};
use crate::support::{Home, rhai};

/// Grants `in` read-only as `.`, and `out` writable as `/out`.
async fn run(home: &Home, script: &str) -> Report {
    for folder in ["in", "out"] {
        fs::create_dir_all(home.path(folder)).unwrap();
    }
    let policy = Policy::new().dir(home.path("in"), ".").dir_rw(home.path("out"), "/out");
    rhai(script).policy(policy).await.unwrap()
}

#[tokio::test]
async fn files_are_written_listed_and_read_back() {
    let home = Home::new();
    let script = r#"
        let text = "é".repeat(1500000);
        write_file("/out/new/b.txt", text);
        write_file("/out/new/a.txt", "long");
        write_file("/out/new/a.txt", "x");
        [list_dir("/out/new/"), list_dir("."), read_file("/out/new/b.txt") == text]"#;
    assert_output(script, &run(&home, script).await, r#"[["a.txt", "b.txt"], [], true]"#);
    assert_eq!(fs::read_to_string(home.path("out/new/a.txt")).unwrap(), "x");
}

#[tokio::test]
async fn text_reads_the_same_however_it_was_saved() {
    let home = Home::new();
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let saved: [Vec<u8>; 5] = [
        "\u{feff}café".into(),
        utf16("\u{feff}café", u16::to_le_bytes),
        utf16("\u{feff}café", u16::to_be_bytes),
        utf16("café", u16::to_le_bytes),
        utf16("café", u16::to_be_bytes),
    ];
    let script = r#"read_file("./my é.txt")"#;
    for bytes in saved {
        home.write("in/my é.txt", bytes);
        assert_output(script, &run(&home, script).await, r#""café""#);
    }
    home.write("in/my é.txt", b"caf\xe9");
    assert_error(script, &run(&home, script).await, r#"read_file(path, "windows-1252")"#);
}

#[tokio::test]
async fn a_file_is_read_in_the_encoding_that_is_named() {
    let home = Home::new();
    home.write("in/excel.csv", b"name,price\r\nZo\xeb,\x805\r\n");
    home.write("in/jp.txt", b"\x93\xfa\x96\x7b");
    home.write("in/marked.txt", "\u{feff}Zoë");
    for (script, expected) in [
        (
            r#"parse_csv(read_file("excel.csv", "Windows-1252"))"#,
            r#"[{"name": "Zoë", "price": "€5"}]"#,
        ),
        (r#"read_file("jp.txt", "shift_jis")"#, r#""日本""#),
        (r#"read_file("marked.txt", "latin1")"#, r#""Zoë""#),
    ] {
        assert_output(script, &run(&home, script).await, expected);
    }
    for (script, expected) in [
        (r#"read_file("excel.csv", "utf-8")"#, "it is not text in UTF-8"),
        (r#"read_file("excel.csv", "ansi")"#, r#"there is no encoding "ansi""#),
    ] {
        assert_error(script, &run(&home, script).await, expected);
    }
}

#[tokio::test]
async fn a_refusal_names_the_rule_and_the_option() {
    let home = Home::new();
    home.write("in/a.txt", "kept");
    home.write("secret.txt", "secret");
    for (script, expected) in [
        (r#"write_file("a.txt", "x")"#, "read-only\ngrant it with the `dir_rw` option"),
        (
            r#"read_file("../secret.txt")"#,
            "outside its granted directory\ngrant a directory with the `dir` option",
        ),
        (r#"read_file("/a.txt")"#, "outside every granted directory"),
        (r#"write_file("/output/a.txt", "x")"#, "`dir_rw` option; granted now: `.`, `/out`"),
        (r#"read_file("b.txt")"#, "no such file"),
        (r#"read_file("/out")"#, "it is a directory"),
        (r#"list_dir("a.txt")"#, "not a directory"),
    ] {
        assert_error(script, &run(&home, script).await, expected);
    }
    assert_eq!(fs::read_to_string(home.path("in/a.txt")).unwrap(), "kept");
}

#[tokio::test]
async fn a_directory_larger_than_one_buffer_is_listed_whole() {
    let home = Home::new();
    for index in 0..3000 {
        home.write(&format!("in/{index:0>200}"), "");
    }
    let script = r#"list_dir(".").map(|name| parse_int(name)) == (0..3000).to_array()"#;
    assert_output(script, &run(&home, script).await, "true");
}
