//! `strategy run --repl` and `strategy repl`. Each command is a new process, and so a rebuild.

use std::fs::File;

use crate::support::{Home, Ran};

fn typed(home: &Home, args: &[&str], text: &str) -> Ran {
    let keys = File::open(home.write("keys", text)).unwrap();
    home.command(args).stdin(keys).output().unwrap().into()
}

#[test]
fn files_run_as_cells_that_can_be_approved_shown_and_replayed() {
    let home = Home::new();
    home.write("a.py", "text = 'hello'");
    home.write("b.py", "size = open('/out/x', 'w').write(text)");
    home.write("c.py", "size + 1");
    let asking = ["--dir-rw", "out::/out", "--mode", "ask"];
    let exits = |code, args: &[&str], more: &[&str]| {
        let ran = home.strategy(&[args, more].concat());
        assert_eq!(ran.code, Some(code), "{ran:?}");
        ran
    };
    exits(0, &["run", "a.py", "--repl", "work"], &[]);
    exits(4, &["run", "b.py", "--repl", "work"], &asking);
    exits(0, &["approve", "last"], &[]);
    exits(0, &["resume", "last"], &asking);
    assert_eq!(exits(0, &["run", "c.py", "--repl", "work"], &[]).stdout, "6\n");
    assert_eq!(std::fs::read_to_string(home.path("out/x")).unwrap(), "hello");

    let shown = exits(0, &["show", "last"], &[]).stdout;
    assert!(shown.contains("(cell 3 of work, run ") && shown.contains("size + 1"), "{shown}");
    exits(0, &["replay", "last"], &[]);
    assert!(exits(0, &["prune", "--keep", "1"], &[]).stdout.contains("2 cells"));
    assert_eq!(exits(0, &["repl", "work", "--reset", "--json"], &[]).json()["reset"], "work");
    exits(1, &["run", "c.py", "--repl", "work"], &[]);
}

#[test]
fn the_prompt_takes_lines_and_blocks_and_comes_back_in_the_same_language() {
    let home = Home::new();
    let keys = "\u{feff}n = 20\r\n\ndef twice():\n    return 2 * n\n\n\
        s = '''a\n\nb'''\n\ntwice()\ns\nexit()\n1/0";
    let ran = typed(&home, &["repl", "py"], keys);
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(0), "40\na\n\nb\n", ""));

    let ran =
        typed(&home, &["repl", "js", "--language", "javascript"], "const a = [\n1]\n\nb\na[0]");
    assert_eq!((ran.code, &*ran.stdout), (Some(1), "1\n"), "{ran:?}");
    assert!(ran.stderr.contains("b is not defined"), "{ran:?}");
    assert_eq!(typed(&home, &["repl", "js"], "a.length").stdout, "1\n");
    assert_eq!(typed(&home, &["repl", "--language", "rhai"], "1").code, Some(2));
}

#[test]
fn the_prompt_sees_past_comments_and_strings() {
    let home = Home::new();
    let keys = "def f():  # it's one\n    return 1\n\nf()\n'`(\\''\n2  # so:\n3";
    let ran = typed(&home, &["repl"], keys);
    assert_eq!((ran.code, &*ran.stdout), (Some(0), "1\n`('\n2\n3\n"), "{ran:?}");

    let keys = "let n = 1 // (\nif (/'\\(/.test('')) { // }\n\n  n = 2\n\n}\n\nn\n`a\n\nb`";
    let ran = typed(&home, &["repl", "--language", "javascript"], keys);
    assert_eq!((ran.code, &*ran.stdout), (Some(0), "1\na\n\nb\n"), "{ran:?}");
}

#[test]
fn piped_cells_stop_at_one_that_waits_for_approval() {
    let home = Home::new();
    let asking = ["--dir-rw", "out::/out", "--mode", "ask"];
    let keys = "n = open('/out/x', 'w').write('hi')\n'too soon'";
    let ran = typed(&home, &[&["repl", "work"][..], &asking].concat(), keys);
    assert_eq!((ran.code, &*ran.stdout), (Some(4), ""), "{ran:?}");
    assert_eq!(home.strategy(&["approve", "last"]).code, Some(0));
    assert_eq!(home.strategy(&[&["resume", "last"][..], &asking].concat()).code, Some(0));
    assert_eq!(typed(&home, &["repl", "work"], "n").stdout, "2\n");
}
