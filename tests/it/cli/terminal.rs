//! The command on a terminal: the approval prompt, and text that stays text.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use serde_json::json;

use super::process::{after, wait};
use super::{effects, home_with};
use crate::support::{Home, servers, wat};

const ASKING: &str = "run a.rhai --mcp mcp.json --ask m.write";
const QUESTION: &str = "[l]ater: ";

/// The command on a terminal of 60 columns.
struct Terminal {
    child: Child,
    screen: Vec<u8>,
}

impl Terminal {
    fn open(home: &Home, setup: &str, line: &str) -> Self {
        let relay =
            "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let inside = r#"sh -c 'stty cols 60; exec "$@"' sh "$@""#;
        let mut command =
            after(&format!("{setup}; exec python3 -c '{relay}' {inside}"), home, line);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { child, screen: Vec::new() }
    }

    /// Waits for the next question, and types `keys`.
    fn answer(&mut self, keys: &str) {
        self.answer_to(QUESTION, keys);
    }

    fn answer_to(&mut self, question: &str, keys: &str) {
        let (start, mut byte) = (self.screen.len(), [0]);
        while !self.screen[start..].ends_with(question.as_bytes()) {
            let read = self.child.stdout.as_mut().unwrap().read_exact(&mut byte);
            read.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&self.screen)));
            self.screen.extend(byte);
        }
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn exits(mut self, code: i32) -> String {
        let status = wait(&mut self.child);
        self.child.stdout.take().unwrap().read_to_end(&mut self.screen).unwrap();
        let screen = String::from_utf8(self.screen).unwrap().replace("\r\n", "\n");
        assert_eq!(status, Some(code), "{screen}");
        screen
    }
}

#[test]
fn the_prompt_shows_the_whole_arguments_inert_and_sends_only_what_is_approved() {
    let home = home_with(
        r#"let long = ""; long.pad(5000, "~");
        tool("m.write", #{ n: 1, text: "\x1b[2J\u202e" + long });
        try_tool("m.write", #{ n: 2 }).error.message"#,
    );
    let mut terminal = Terminal::open(&home, ":", ASKING);
    terminal.answer("\n");
    terminal.answer("y\n");
    terminal.answer("n too costly\n");
    let screen = terminal.exits(0);
    assert!(screen.contains(r"\u001b[2J\u202e") && !screen.contains(['\x1b', '\u{202e}']));
    assert_eq!(screen.matches('~').count(), 5000);
    assert!(screen.contains("`m.write` was rejected: too costly"), "{screen}");
    assert_eq!(effects(&home).iter().map(|args| &args["n"]).collect::<Vec<_>>(), [&json!(1)]);
}

#[test]
fn a_servers_question_is_asked_field_by_field() {
    let home = home_with(r#"parse_json(tool("s.order").result).content"#);
    let args = json!([servers::mock_script().with_file_name("asking.py"), "stdio"]);
    let entry = json!({ "command": servers::installed("python/bin/python"), "args": args });
    home.write("mcp.json", json!({ "mcpServers": { "s": entry } }).to_string());
    let mut terminal = Terminal::open(&home, ":", "run a.rhai --mcp mcp.json --allow s.order");
    terminal.answer_to("[c]ancel: ", "y\n");
    terminal.answer_to("whole number: ", "many\n");
    terminal.answer_to("whole number: ", "12\n");
    terminal.answer_to(r#"Enter for "red": "#, "\n");
    let screen = terminal.exits(0);
    assert!(screen.contains("the server s asks, during s.order:\n    | How many?"), "{screen}");
    let output = home.strategy(&["show", "last", "--json"]).json()["output"].take();
    assert_eq!(output, json!({ "count": 12, "colour": "red" }));
}

#[test]
fn later_and_end_of_input_suspend_and_ctrl_c_cancels() {
    let home = home_with(r#"tool("m.write", #{})"#);
    for (keys, code, verdict) in
        [("l\n", 4, "suspended"), ("\x04", 4, "suspended"), ("\x03", 130, "cancelled")]
    {
        let mut terminal = Terminal::open(&home, ":", ASKING);
        terminal.answer(keys);
        let screen = terminal.exits(code);
        assert!(screen.contains(&format!("\n{verdict}  a.rhai")), "{screen}");
    }
    assert!(effects(&home).is_empty());
}

#[test]
fn an_output_is_inert_and_a_log_cannot_wrap_out_of_its_mark() {
    let home =
        home_with(r#"let gap = ""; gap.pad(52, " "); print(gap + "ok  forged"); "\x1b]0;x\x07""#);
    let screen = Terminal::open(&home, ":", "run a.rhai").exits(0);
    assert!(screen.contains("\nguest | ok  forged\n\\u{1b}]0;x\\u{7}\n"), "{screen}");
}

#[test]
fn only_a_first_run_says_that_it_is_compiling() {
    let home = Home::new();
    home.write("a.wat", wat("", ""));
    let screen = || Terminal::open(&home, "export STRATEGY_CACHE=cache", "run a.wat").exits(0);
    assert!(screen().starts_with("compiling"));
    assert!(screen().starts_with("ok  a.wat"));
}
