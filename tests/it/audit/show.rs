//! `strategy show` as text, JSON and Markdown, and a journal's calls in the library.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use strategy_runtime::{CallStatus, Effect, ToolErrorKind};

use super::{Lab, MOCK, assert_says, each};
use crate::support::rhai;

/// Text that would act in a terminal, a page or Markdown.
pub const HOSTILE: &str =
    "\x1b[2J\u{202E}\n# </pre></details><img src=x onerror=alert(1)><script>alert(2)</script>`|```";

/// A run with a step of every kind, which was suspended, approved and resumed.
pub fn eventful(lab: &Lab) -> Value {
    lab.write("data/order.json", r#"{"id": 7}"#);
    let script = r#"
        let order = parse_json(read_file("data/order.json"));
        tools([40, 15, 25].map(|ms| #{ tool: "m.sleep", args: #{ ms: ms } }));
        for attempt in 0..2 { try_tool("crm.delete", order) }
        sleep(0.03);
        let paid = tool("m.write", #{ n: order.id, ms: 20 });
        write_file("data/receipt.txt", "paid");
        print("one order paid");
        #{ paid: paid.n, currency: input.currency }"#;
    let flags = format!("{MOCK} --ask m.write --dir-rw data");
    lab.run(4, script, &format!(r#"{flags} --seed 1 --input {{"currency":"EUR"}}"#));
    lab.expect(0, "approve last");
    lab.json(0, &format!("resume last {flags}"))
}

#[test]
fn the_timeline_has_calls_files_sleeps_approvals_and_resumes() {
    let lab = Lab::new();
    let report = eventful(&lab);
    let shown = lab.json(0, "show last");
    for (field, value) in report.as_object().unwrap() {
        assert_eq!(&shown[field], value, "{field}");
    }
    let mut kinds = each(&shown["timeline"], "type").as_array().unwrap().clone();
    kinds.dedup();
    let story = [
        "file", "server", "call", "sleep", "ask", "end", "resume", "server", "decision", "call",
        "file", "end",
    ];
    assert_eq!(kinds, story);

    let filters = vec![
        (r"01\w{24}", "[id]"),
        (r"2\d{3}-\S+Z", "[time]"),
        (r"by .+ via", "by [account] via"),
        (r"(?m)^( +[\d.]+ m?s){1,2} +", "  [when] "),
        (r"(?m)^  (fuel|time|memory) +\d.*$", "  $1 [used]"),
        (r"(?m)^  calls +(\d+) / .*$", "  calls $1"),
        (r"(?m)^\| [\d.]+ m?s \| [\d.]+ m?s ", "| [when] "),
        (r"(?m)^\| (time|fuel|memory|journal) \| [^|]+", "| $1 | [used] "),
    ];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!("text", lab.expect(0, "show last").stdout);
        insta::assert_snapshot!("markdown", lab.expect(0, "show last --markdown").stdout);
    });
}

#[test]
fn guest_text_stays_text_in_a_terminal_and_in_markdown() {
    let lab = Lab::new();
    lab.write("input.json", json!(HOSTILE).to_string());
    let script = r#"print(input); try_tool(input, input); metric(input, 1); throw input"#;
    lab.run(1, script, "--input-file input.json");
    for form in ["", "--follow", "--json", "--markdown"] {
        let shown = lab.expect(0, &format!("show last {form}")).stdout;
        assert_says(&shown, "alert(2)");
        assert!(!shown.contains(['\x1b', '\u{202E}']), "{shown}");
        let mut fenced = false;
        for line in shown.lines() {
            fenced ^= line.starts_with("````");
            assert!(fenced || !line.starts_with("# </pre>"), "{shown}");
        }
    }
}

#[test]
fn following_prints_steps_while_the_run_goes_on_and_ends_with_it() {
    let lab = Lab::new();
    let script = r#"tool("m.write", #{ n: 1 });
        while list_dir("gate").len() < 2 { sleep(0.05) }
        tool("m.write", #{ n: 2 }); tool("m.write", #{ n: 3, ms: 600000 })"#;
    lab.write("gate/shut", "");
    lab.write("job.rhai", script);
    let running = lab.spawn(&format!("run job.rhai {MOCK} --dir gate --timeout 10m"));
    super::wait_until(|| lab.written() == [1]);

    let mut follower = lab.spawn("show last --follow");
    let mut lines = BufReader::new(follower.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains(r#"{"n":1}"#)));
    lab.write("gate/open", "");
    assert!(lines.any(|line| line.contains(r#"{"n":2}"#)));
    super::wait_until(|| lab.written() == [1, 2, 3]);
    drop(running);
    let rest = lines.collect::<Vec<_>>().join("\n");
    assert_says(&rest, "no answer");
    assert_says(&rest, "interrupted");
    assert!(follower.0.wait().unwrap().success());
}

#[test]
fn waste_is_pointed_out_and_a_careful_twin_has_none() {
    let lab = Lab::new();
    let wasteful = r#"
        for i in 0..3 { tool("m.echo", #{ id: 1 }) }
        for i in 0..2 { tool("m.write", #{ n: 1 }) }
        for i in 0..4 { try_tool("m.reply", #{ result: #{ isError: true, content: [] } }) }
        tool("m.big", #{ bytes: 200000 }); ()"#;
    lab.run(0, wasteful, MOCK);
    let waste = &lab.json(0, "show last")["waste"];
    let kinds = ["repeated_call", "repeated_write", "no_backoff", "oversized_result"];
    assert_eq!(each(waste, "kind"), json!(kinds));
    assert_eq!(
        [each(waste, "count"), each(waste, "seq")],
        [json!([3, 2, 3, 1]), json!([1, 4, 7, 10])]
    );
    assert_says(lab.expect(0, "show last").stdout, "m.reply was retried 3 times with no back-off");

    let careful = r#"
        for i in 0..3 { tool("m.echo", #{ id: i }); metric("same", 1) }
        for i in 0..4 { try_tool("m.reply", #{ result: #{ isError: true, content: [] } }); sleep(0.01) }
        tool("m.big", #{ bytes: 2000 }); ()"#;
    lab.run(0, careful, MOCK);
    assert_eq!(lab.json(0, "show last")["waste"], json!([]));
}

#[tokio::test]
async fn a_journals_calls_come_by_number_with_their_replies() {
    // The refusal of call 2 is on record before call 1 is.
    let run = rhai(r#"tools([#{ tool: "echo", args: [1] }, #{ tool: "nope" }])"#);
    let report = run.await.unwrap();
    let calls: Vec<_> = report.record().calls().unwrap().map(Result::unwrap).collect();
    let [echo, nope] = &calls[..] else { panic!("{calls:?}") };
    assert_eq!((echo.seq, &*echo.tool, &echo.args), (1, "echo", &json!([1])));
    assert_eq!((echo.effect, &echo.reply), (Some(Effect::Read), &Some(Ok(json!([1])))));
    assert_eq!((nope.seq, nope.effect, nope.status), (2, None, CallStatus::Denied));
    assert_eq!(nope.reply.clone().unwrap().unwrap_err().kind, ToolErrorKind::Denied);
}
