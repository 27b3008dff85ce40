//! What `replay`, `resume`, `approve` and `reject` print, and which limits they start from.

use insta::assert_snapshot;
use serde_json::json;

use super::{effects, exits, home_with, steady};

#[test]
fn a_suspended_run_says_what_to_type_and_each_request_is_decided_alone() {
    let home = home_with(r#"tools([1, 2].map(|n| #{ tool: "m.write", args: #{ n: n } }))"#);
    let flags = "--mcp mcp.json --ask m.*";
    let mut screen = exits(&home, 4, &format!("run a.rhai {flags}")).stderr;
    for (code, line) in [
        (2, "approve last"),
        (2, "approve last --call 3"),
        (0, "approve last --call 2"),
        (0, "reject last --call 1 --reason costly"),
    ] {
        let ran = exits(&home, code, line);
        screen += &format!("\n$ strategy {line}\n{}{}", ran.stdout, ran.stderr);
    }
    assert!(effects(&home).is_empty());
    let replies = exits(&home, 0, &format!("resume last {flags}")).json();
    assert_eq!(replies[0]["error"]["message"], "`m.write` was rejected: costly");
    assert_eq!(effects(&home), [json!({ "n": 2 })]);
    assert!(exits(&home, 2, "approve last").stderr.contains("not waiting for approval"));
    let _steady = steady();
    assert_snapshot!(screen);
}

#[test]
fn a_resume_keeps_a_tightened_limit_and_no_lifted_one() {
    let home = home_with(r#"for n in 0..3 { tool("echo", n); }"#);
    exits(&home, 3, "run a.rhai --max-calls 1 --memory none");
    let limits = exits(&home, 3, "resume last --json").json()["limits"].take();
    assert_eq!([&limits["max_calls"], &limits["memory"]], [1, 512 << 20]);
    home.write("p.toml", "limits.max_calls = 2");
    assert_eq!(exits(&home, 3, "resume last --policy p.toml --json").json()["usage"]["calls"], 2);
    exits(&home, 0, "resume last --policy p.toml --max-calls 3");
}

#[test]
fn a_replay_exits_0_on_a_match_and_shows_a_divergence_as_a_diff() {
    let script = r#"tool("echo", #{ to: "ann", items: [1, 2] }); throw "no""#;
    let home = home_with(script);
    exits(&home, 1, "run a.rhai");
    let mut screen = exits(&home, 0, "replay last").stderr;
    for changed in [script.replace("[1, 2]", "[1, 3, 4]"), "let a = ;".into()] {
        home.write("b.rhai", changed);
        screen += &format!("\n{}", exits(&home, 1, "replay last --with b.rhai").stderr);
    }
    let _steady = steady();
    assert_snapshot!(screen);
}

#[test]
fn a_replay_that_lacks_a_raised_limit_names_the_flag() {
    let home = home_with(r#"tool("echo", 1); tool("echo", 2)"#);
    exits(&home, 0, "run a.rhai --max-calls 20k");
    let said = exits(&home, 1, "replay last --max-calls 1").stderr;
    assert!(said.contains("replay with --max-calls 20000"), "{said}");
    assert_eq!(exits(&home, 0, "replay last --max-calls 20000").stdout, "2\n");
}
