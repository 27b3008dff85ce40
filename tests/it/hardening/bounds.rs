//! Input past each limit of size or nesting, given to the real command under caps on its memory and
//! its CPU time. A command that passes either is killed, and so has no exit status.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Home, Ran};

const MIB: u64 = 1 << 20;
/// What the command may take besides the input that it has to hold.
const OWN_MIB: u64 = 400;
const CPU_SECONDS: u64 = 60;

const ENVIRONMENT: &str = "name = 'e'\n[scenarios.s]\nstrategy = 'a.rhai'\n";
const CRITERION: &str = "[[criteria]]\nkind = 'event'\nevent_name = 'e'\n";

/// Each command that reads a FILE, that file's extension, and the most MiB that it may hold.
const FILES: [(&str, &str, u64); 11] = [
    ("run FILE", "wasm", 128),
    ("run a.rhai --input-file FILE", "json", 128),
    ("run a.rhai --policy FILE", "toml", 16),
    ("run a.rhai --mcp FILE", "json", 16),
    ("run a.rhai --schedule FILE", "json", 1024),
    ("mission run FILE", "toml", 16),
    ("scenario list FILE", "toml", 16),
    ("scenario run env.toml s --cases FILE", "jsonl", 256),
    ("compare FILE FILE", "json", 256),
    ("gate last --slo FILE", "toml", 16),
    ("serve --http 127.0.0.1:0 --token-file FILE", "txt", 16),
];

pub(super) fn home() -> Home {
    let home = Home::new();
    home.write("a.rhai", "1");
    home.write("env.toml", ENVIRONMENT);
    // This leaves a `last`.
    assert_eq!(home.strategy(&["run", "a.rhai"]).code, Some(0));
    home
}

pub(super) fn capped(home: &Home, args: &str, held_mib: u64) -> Command {
    let strategy = home.command(args.split(' '));
    let caps = format!("ulimit -d {}; ulimit -t {CPU_SECONDS}", (OWN_MIB + held_mib) << 10);
    let mut shell = Command::new("sh");
    shell.arg("-ec").arg(format!(r#"{caps}; exec "$0" "$@""#));
    shell.arg(strategy.get_program()).args(strategy.get_args());
    shell.envs(strategy.get_envs().map(|(name, value)| (name, value.unwrap())));
    shell.current_dir(home.path("")).stdin(Stdio::null());
    shell
}

#[track_caller]
pub(super) fn assert_ends(mut command: Command, code: i32, message: &str) {
    let Ran { code: ended, stdout, stderr } = command.output().unwrap().into();
    let said = format!("{stdout}{stderr}");
    assert!(said.len() < 10_000, "{command:?} said {} bytes", said.len());
    let words = said.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(ended == Some(code) && words.contains(message), "{command:?}: {ended:?} {said}");
}

/// A file that starts with `start`, and takes no room on disk for the rest.
fn sparse(home: &Home, name: &str, start: &str, bytes: u64) {
    File::options().write(true).open(home.write(name, start)).unwrap().set_len(bytes).unwrap();
}

fn nested(levels: usize) -> String {
    format!("{}{}", "[".repeat(levels), "]".repeat(levels))
}

/// 28 MB of JSON that takes 3 GB once parsed.
fn swelling() -> String {
    format!("[{}0]", r#"{"":0},"#.repeat(4_000_000))
}

#[test]
fn a_file_past_its_limit_is_refused_unread() {
    let home = home();
    for (command, extension, mib) in FILES {
        let name = format!("large.{extension}");
        sparse(&home, &name, "", mib * MIB + 1);
        let refusal = format!("{name}: it is larger than the {} bytes allowed", mib * MIB);
        assert_ends(capped(&home, &command.replace("FILE", &name), 0), 2, &refusal);
    }
    sparse(&home, "large.rhai", "//", 16 * MIB + 1);
    assert_ends(capped(&home, "run large.rhai", 0), 2, "the script is larger than 16 MiB");
}

#[test]
fn an_endless_file_or_stdin_is_refused_at_its_limit() {
    let home = home();
    for (number, (command, extension, mib)) in FILES.into_iter().enumerate() {
        let name = format!("endless{number}.{extension}");
        symlink("/dev/zero", home.path(&name)).unwrap();
        assert_ends(capped(&home, &command.replace("FILE", &name), mib), 2, "it is larger than");
    }
    for (args, mib) in [("run -", 16), ("run a.rhai --input-file -", 128)] {
        let mut command = capped(&home, args, mib);
        command.stdin(File::open("/dev/zero").unwrap());
        assert_ends(command, 2, "stdin: it is larger than");
    }
}

#[test]
fn an_endless_journal_or_line_of_one_is_refused() {
    let home = home();
    for command in ["verify", "show", "replay", "resume", "export"] {
        assert_ends(capped(&home, &format!("{command} /dev/zero"), 0), 2, "it is not a file");
    }
    sparse(&home, "long.jsonl", r#"{"type":"start""#, 64 << 30);
    assert_ends(capped(&home, "show long.jsonl", 1024), 2, "it is longer than 1 GiB");
}

#[test]
fn json_past_its_depth_is_refused() {
    let home = home();
    home.write("fits.json", nested(100));
    assert_ends(capped(&home, "run a.rhai --input-file fits.json", 0), 0, "ok");
    for levels in [101, 1_000_000] {
        home.write("deep.json", nested(levels));
        home.write("deep.jsonl", format!(r#"{{"answer":{},"args":{{}}}}"#, nested(levels)));
        for args in
            ["run a.rhai --input-file deep.json", "scenario run env.toml s --cases deep.jsonl"]
        {
            assert_ends(capped(&home, args, 0), 2, "nests deeper than 100 levels");
        }
    }
    home.write("deep.json", format!(r#"{{"input":{}}}"#, nested(100_000)));
    for (args, refusal) in [
        ("run a.rhai --mcp deep.json", "nesting depth exceeded"),
        ("run a.rhai --schedule deep.json", "recursion limit exceeded"),
        ("compare deep.json deep.json", "recursion limit exceeded"),
    ] {
        assert_ends(capped(&home, args, 0), 2, refusal);
    }
}

#[test]
fn json_that_would_swell_past_its_limit_is_refused_unparsed() {
    let (home, swelling) = (home(), swelling());
    home.write("input.json", &swelling);
    home.write("cases.jsonl", format!(r#"{{"args":{{}},"answer":{swelling}}}"#));
    home.write("schedule.json", format!(r#"{{"format":1,"faults":[],"input":{swelling}}}"#));
    for args in [
        "run a.rhai --input-file input.json",
        "run a.rhai --schedule schedule.json",
        "scenario run env.toml s --cases cases.jsonl",
        "compare input.json input.json",
    ] {
        assert_ends(capped(&home, args, 0), 2, "has so many small values");
    }
}

#[test]
fn a_journal_that_would_swell_past_its_limit_is_refused_unparsed() {
    let home = home();
    home.write("call.rhai", r#"tool("echo", 1)"#);
    let report = home.strategy(&["run", "call.rhai", "--input", "1", "--json"]).json();
    let original = std::fs::read_to_string(report["journal"].as_str().unwrap()).unwrap();
    for (field, commands) in [
        ("output", &["show", "replay"][..]),
        ("args", &["show", "replay"]),
        ("input", &["chaos call.rhai --tools-from"]),
        ("ok", &["run call.rhai --tools-from"]),
    ] {
        let swollen = format!(r#""{field}":{}"#, swelling());
        let forged = original.replace(&format!(r#""{field}":1"#), &swollen);
        let mut lines: Vec<_> = forged.lines().map(Vec::from).collect();
        super::cases::journals::rechain(&mut lines);
        home.write("forged.jsonl", lines.join(&b'\n'));
        for command in commands {
            let args = format!("{command} forged.jsonl");
            assert_ends(capped(&home, &args, 0), 2, "has so many small values");
        }
    }
    // A reply is shown as the text that it is.
    let shown = Ran::from(capped(&home, "show --json forged.jsonl", 0).output().unwrap());
    assert!(shown.code == Some(0) && shown.stdout.ends_with("]}\n"), "{}", shown.stderr);
}

#[test]
fn what_a_run_wrote_under_raised_limits_can_be_read() {
    let home = home();
    // The limit on a message counts each object as 640 bytes, so this one comes to over 2 GiB.
    let fill = "(drop (memory.grow (i32.const 160))) (local.set $n (i32.const 1))
        (loop (i32.store (local.get $n) (i32.const 0x2c7d7b))
          (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 3))) (i32.const 9600000))))
        (i32.store8 (i32.sub (local.get $n) (i32.const 1)) (i32.const 93))
        (call $output (i32.const 0) (local.get $n))";
    home.write("objects.wat", crate::support::wat("[", fill));
    let ran =
        home.strategy(&["run", "objects.wat", "--max-message", "256MiB", "--timeout", "none"]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    assert_ends(capped(&home, "verify last", 0), 0, "intact");
}

#[test]
fn toml_past_its_depth_or_its_count_of_values_is_refused() {
    let home = home();
    // The parser bounds brackets and dots, but each apart from the other.
    let both =
        format!("{}a = 1{}", format!("{}a = {{", "a.".repeat(70)).repeat(70), "}".repeat(70));
    for (text, refusal) in [
        (format!("a = {}", nested(1_000_000)), "nests deeper than 100 levels"),
        (format!("[{}a]", "a.".repeat(1_000_000)), "nests deeper than 100 levels"),
        (both, "nests deeper than 100 levels"),
        (format!("a = [{}]", "{a=0},".repeat(2_000_000)), "more than 200000 keys and values"),
    ] {
        home.write("bad.toml", text);
        for (command, _, _) in FILES.into_iter().filter(|(_, extension, _)| *extension == "toml") {
            assert_ends(capped(&home, &command.replace("FILE", "bad.toml"), 0), 2, refusal);
        }
    }
}

#[test]
fn a_long_key_is_not_copied_for_each_value_beneath_it() {
    let home = home();
    let keys: String = (0..30_000).map(|n| format!("k{n} = 1\n")).collect();
    home.write("policy.toml", format!("[tools.rules.{}]\n{keys}", "a".repeat(100_000)));
    assert_ends(capped(&home, "run a.rhai --policy policy.toml", 0), 2, "there is no such key");
}

/// Lists the tools of an OpenAPI file whose 2,000 paths all refer to one operation.
fn list_sharing(home: &Home, operation: Value) -> Command {
    let entry = json!({ "type": "rest", "url": "https://api.invalid", "openapi": "api.json" });
    home.write("servers.json", json!({ "api": entry }).to_string());
    let paths: Value = (0..2000).map(|n| (format!("/p{n}"), json!({ "$ref": "#/item" }))).collect();
    let document = json!({ "openapi": "3.1.0", "paths": paths, "item": { "post": operation } });
    home.write("api.json", document.to_string());
    capped(home, "tools --mcp servers.json --allow api.*", 0)
}

#[test]
fn an_openapi_file_whose_shared_parts_would_fill_the_memory_is_refused() {
    let (home, long) = (home(), "n".repeat(1 << 20));
    let many = (0..2000).map(|n| json!({ "name": format!("n{n}"), "in": "query" }));
    let form = json!({ "properties": { &long: { "format": "binary" } } });
    for operation in [
        json!({ "parameters": Vec::from_iter(many) }),
        json!({ "parameters": [{ "name": long, "in": "query" }] }),
        json!({ "operationId": long }),
        json!({ "summary": " ".repeat(1 << 20) }),
        json!({ "requestBody": { "content": { &long: {} } } }),
        json!({ "requestBody": { "content": { "multipart/form-data": { "schema": form } } } }),
        json!({ "responses": { "200": { "content": { &long: {} } } } }),
    ] {
        let refusal = "its operations, with all that they refer to, are over 256 MiB";
        assert_ends(list_sharing(&home, operation), 1, refusal);
    }
}

#[test]
fn a_long_name_in_a_shared_openapi_schema_is_not_copied_for_each_tool() {
    let (home, long) = (home(), "n".repeat(2 << 20));
    for schema in [json!({ "properties": { &long: {} } }), json!({ "default": { &long: 1 } })] {
        let body = json!({ "content": { "application/json": { "schema": schema } } });
        let output = list_sharing(&home, json!({ "requestBody": body })).output().unwrap();
        let listed = String::from_utf8_lossy(&output.stdout);
        assert!(listed.contains("api.post_p1999"), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn a_large_strategy_is_not_read_for_each_scenario_that_names_it() {
    let home = home();
    sparse(&home, "large.rhai", "//", 8 * MIB);
    let scenario = |n| format!("scenarios.s{n}.strategy = 'large.rhai'\n");
    home.write("env.toml", format!("name = 'e'\n{}", (0..200).map(scenario).collect::<String>()));
    assert_ends(capped(&home, "scenario list env.toml", 0), 0, "s199");
}

#[test]
fn a_list_or_a_schema_past_its_limit_is_refused() {
    let home = home();
    let criteria: String = (0..101).map(|n| format!("{CRITERION}id = 'c{n}'\n")).collect();
    home.write("mission.toml", format!("objective = 'o'\nscript = '1'\n{criteria}"));
    assert_ends(capped(&home, "mission run mission.toml", 0), 2, "100");
    home.write("schedule.json", json!({ "format": 1, "faults": vec!["stale"; 257] }).to_string());
    assert_ends(capped(&home, "run a.rhai --schedule schedule.json", 0), 2, "256");
    for (schema, refusal) in [
        (json!({ "enum": vec![0; 200_001] }), "over 200000 values"),
        (json!({ "allOf": vec![json!({ "pattern": "a" }); 501] }), "500 patterns"),
        (json!({ "pattern": "((a{999}){999}){999}" }), "not a valid JSON Schema"),
    ] {
        home.write("policy.toml", format!("tools.rules.x.schema = '{schema}'"));
        assert_ends(capped(&home, "run a.rhai --policy policy.toml", 0), 2, refusal);
    }
}

#[test]
fn a_script_past_a_limit_of_size_or_depth_is_stopped() {
    let home = home();
    let wrapped = |levels| format!("let v = 0; for _n in 0..{levels} {{ v = [take(v)]; }}");
    for (script, code, message) in [
        (
            format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000)),
            1,
            "exceeds maximum complexity",
        ),
        ("fn f(n) { f(n + 1) + 1 } f(0)".into(), 3, "stack overflow"),
        (format!("{} to_json(v)", wrapped(100_000)), 3, "stack overflow"),
        (format!("{} v", wrapped(101)), 1, "deeper than 100"),
        (format!(r#"{} tool("echo", v)"#, wrapped(101)), 1, "deeper than 100"),
        (r#"parse_json("[".repeat(1000000))"#.into(), 1, "less deeply nested"),
        (r#"tool("x".repeat(1000000))"#.into(), 1, "at most 256 bytes"),
        (r#"tool("echo", "x".repeat(17000000))"#.into(), 3, "over the limit of 16 MiB"),
        (r#""a".regex_test("((a{999}){999}){999}")"#.into(), 1, "exceeded size limit"),
        (r#"let s = "x"; loop { s += s; }"#.into(), 3, "the limit is 128 MiB"),
    ] {
        home.write("big.rhai", script);
        assert_ends(
            capped(&home, "run big.rhai --memory 128MiB --timeout none", 128),
            code,
            message,
        );
    }
}

#[test]
fn the_server_refuses_a_large_header_a_large_body_and_one_connection_too_many() {
    let home = home();
    let mut command = capped(&home, "serve --http 127.0.0.1:0 --json --max-sessions 1", 1024);
    let mut server = Server(command.stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = line.parse::<Value>().unwrap()["url"].as_str().unwrap().to_owned();
    let connect = || TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
    let status = |mut stream: &TcpStream, request: &str| {
        // It may answer and hang up before it has read all.
        let _ = stream.write_all(request.as_bytes());
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    };
    let health = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n";
    // Two for each session, and 64 more.
    let open: Vec<_> = (0..66).map(|_| connect()).collect();
    assert_eq!(status(&connect(), ""), "503");
    assert_eq!(status(&open[0], &format!("{health}x: {}", "x".repeat(64 << 10))), "431");
    let post = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99999999999\r\n\r\n";
    assert_eq!(status(&open[1], post), "413");
    assert_eq!(status(&open[2], &format!("{health}\r\n")), "200");
}

struct Server(std::process::Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
