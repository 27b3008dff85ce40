//! `serve --language`: the short tool list, and results that hold only what a model must know.

use serde_json::{Value, json};

use super::wire::{Client, Listening, NEWEST, Piped};
use super::{assert_says, home_with_mock};
use crate::support::Home;
use crate::support::servers::real;

const MOCK: [&str; 4] = ["--mcp", "servers.json", "--allow", "m.*"];

pub fn start(home: &Home, language: &str, flags: &[&str]) -> Piped {
    Piped::start(home, &[&["--language", language], flags].concat())
}

/// The whole result of a call, which must have no structured copy.
pub fn call(client: &mut impl Client, name: &str, args: Value) -> Value {
    let result = client.result("tools/call", json!({ "name": name, "arguments": args }));
    assert!(result.get("structuredContent").is_none(), "{result}");
    result
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

pub fn parsed(client: &mut impl Client, name: &str, args: Value) -> Value {
    text(&call(client, name, args)).parse().unwrap()
}

pub fn run(client: &mut impl Client, script: &str) -> Value {
    parsed(client, "run_script", json!({ "script": script }))
}

#[test]
fn the_tool_list_fits_4_kb_however_many_servers_it_has_to_name() {
    let home = Home::new();
    let entry = |n| (format!("server-{n:03}"), json!({ "command": "false" }));
    let servers: Value = (0..80).map(entry).collect();
    home.write("servers.json", json!({ "mcpServers": servers }).to_string());
    home.write("data/a.txt", "");
    for (language, title) in [("python", "Python"), ("typescript", "TypeScript")] {
        let flags = ["--mcp", "servers.json", "--allow", "server-*", "--dir", "data::/data"];
        let mut client = start(&home, language, &flags);
        let listing = client.result("tools/list", json!({})).to_string();
        let bytes = listing.len() + client.greeting["instructions"].as_str().unwrap().len();
        assert!(bytes <= 4000, "{bytes}: {listing}");
        for part in ["server-000, server-001", "more.", "/data (read-only)", title] {
            assert_says(&listing, part);
        }
        assert!(!listing.contains("Rhai") && !listing.contains("outputSchema"), "{listing}");
    }
}

#[test]
fn a_result_is_its_output_and_at_most_120_bytes() {
    let home = home_with_mock();
    let script = "sum([(await tools.m.echo(n=n))['n'] for n in range(40)])";
    let mut piped = start(&home, "python", &MOCK);
    let server = Listening::start(&home, &[&MOCK[..], &["--language", "python"]].concat());
    let local = call(&mut piped, "run_script", json!({ "script": script }));
    let remote = call(&mut server.connect(NEWEST), "run_script", json!({ "script": script }));
    for (result, keys) in [(&local, 2), (&remote, 3)] {
        let value: Value = text(result).parse().unwrap();
        assert_eq!((&value["output"], value.as_object().unwrap().len()), (&json!(780), keys));
        assert!(text(result).len() <= 123, "{result}");
    }
    let handle = &text(&local).parse::<Value>().unwrap()["handle"];
    let calls = parsed(&mut piped, "get_run", json!({ "run": handle, "path": "/usage/calls" }));
    assert_eq!(calls, json!({ "value": 40 }));
    let again = json!({ "script": "input['n'] + 1", "results": { "n": handle } });
    assert_eq!(parsed(&mut piped, "run_script", again)["output"], 781);
}

#[test]
fn a_result_tells_of_logs_errors_writes_and_cuts() {
    let home = home_with_mock();
    let flags = [&MOCK[..], &["--trust", "m", "--max-result", "1KiB"]].concat();
    let mut client = start(&home, "typescript", &flags);
    let script =
        "await tools.m.echo(); await tools.m.write(); console.log('hi');\nthrow Error('no')";
    let result = call(&mut client, "run_script", json!({ "script": script }));
    let failed: Value = text(&result).parse().unwrap();
    assert_eq!((&result["isError"], &failed["outcome"]), (&json!(true), &json!("failed")));
    assert_eq!((&failed["stdout"], &failed["error"]["line"]), (&json!("hi\n"), &json!(2)));
    assert_eq!(failed["writes_applied"], json!({ "m.write": 1 }));

    let hidden =
        run(&mut client, "try { await tools.m.write({ crash: true }) } catch {}; return 1");
    assert_eq!(hidden["writes_maybe_applied"], json!({ "m.write": 1 }), "{hidden}");
    let denied = run(&mut client, "try { await tool('other.x') } catch {}; return 1");
    assert_eq!(denied["failed_calls"], 1, "{denied}");

    let long = run(&mut client, "return 'x'.repeat(1500)");
    assert_eq!(long["cut"], json!([{ "path": "/output", "next_offset": 1022, "total": 1500 }]));
    let rest = json!({ "run": long["handle"], "path": "/output", "offset": 1022 });
    assert_eq!(parsed(&mut client, "get_run", rest), json!({ "value": "x".repeat(478) }));
    let warned = parsed(&mut client, "run_script", json!({ "script": "1", "input": "[1]" }));
    assert_says(&warned["warnings"], "stays a string");
}

#[test]
fn a_run_that_did_not_finish_names_the_files_and_the_writes_that_it_leaves_behind() {
    let home = home_with_mock();
    for name in ["gone", "same", "old", "opened"] {
        home.write(&format!("out/{name}"), "text");
    }
    let flags = [&MOCK[..], &["--dir-rw", "out::/out", "--ask", "m.echo"]].concat();
    let mut client = start(&home, "python", &flags);
    let script = "import os\nos.remove('/out/gone')\nos.rename('/out/old', '/out/new')\n\
        with open('/out/same', 'r+') as file: file.write('TEXT')\n\
        open('/out/opened', 'r+').close()\n1 / 0";
    let changed = json!(["/out/gone", "/out/new", "/out/old", "/out/same"]);
    assert_eq!(run(&mut client, script)["files_changed"], changed);

    let many = "for n in range(50): open(f'/out/{n}', 'w').close()\n";
    assert_eq!(run(&mut client, many).get("files_changed"), None);
    let script = format!("{many}tool('m.write'); tool('m.echo')");
    let waiting = parsed(&mut client, "run_script", json!({ "script": script, "repl": "a" }));
    assert_eq!(waiting["outcome"], "suspended");
    assert_eq!(waiting["writes_applied"], json!({ "m.write": 1 }));
    assert_eq!(waiting["files_changed"][10], "and more");
    let next = parsed(&mut client, "run_script", json!({ "script": "1", "repl": "a" }));
    assert_says(&next["warnings"], "it had changed /out/0, /out/1");
}

#[test]
fn an_image_is_attached_only_as_what_it_is() {
    let home = Home::new();
    let mut client = start(&home, "typescript", &[]);
    let script = r#"return [
        "data:image/png;base64,R0lGODlhAQABAAAAADs=",
        "data:image/png;base64," + btoa("<html>404 Not Found</html>"),
        { type: "image", mimeType: "image/svg+xml", data: btoa("<svg width='1'></svg>") },
        "data:image/gif;base64,R0lGODlh//8BAAAAADs=",
    ]"#;
    let result = call(&mut client, "run_script", json!({ "script": script }));
    assert_eq!(result["content"].as_array().unwrap().len(), 2, "{result}");
    assert_eq!(result["content"][1]["mimeType"], "image/gif");
    let output = &text(&result).parse::<Value>().unwrap()["output"];
    for (index, why) in [(1, "not a PNG"), (2, "not a PNG"), (3, "over 8000 pixels")] {
        assert_says(&output[index], why);
    }
}

#[test]
fn a_campaign_and_a_scenarios_solver_have_the_servers_language() {
    let home = home_with_mock();
    let mut client = start(&home, "python", &["--toolsets", "chaos"]);
    let script = "tool('echo', [n for n in range(2)])";
    let steady = json!({ "script": script, "trials": 2, "faults": ["latency:ms=1"] });
    let result = client.result("tools/call", json!({ "name": "run_chaos", "arguments": steady }));
    assert_says(text(&result), "no failure in 2 trials");

    super::scenarios::write_environment(&home, "shop");
    let flags = ["--scenarios", "env.toml", "--mcp", "servers.json", "--solver-allow", "m.echo"];
    let mut solver = start(&home, "python", &flags);
    assert_eq!(parsed(&mut solver, "m_echo", json!({ "n": 1 }))["output"], json!({ "n": 1 }));
    assert_eq!(run(&mut solver, "(await tools.m.echo(n=2))['n']")["output"], 2);
}

#[test]
fn media_in_an_output_reach_the_model_as_such() {
    let home = Home::new();
    let servers = json!({ "mcpServers": { "all": { "command": real("everything") } } });
    home.write("servers.json", servers.to_string());
    let mut client = start(&home, "typescript", &["--mcp", "servers.json", "--allow", "all.*"]);
    let script = r#"return [
        await tools.all.get_tiny_image(),
        { type: "audio", mimeType: "audio/wav", data: "AAAA".repeat(50000) },
        { type: "resource", resource: { uri: "a:b", mimeType: "application/pdf", blob: "AQID" } },
        "data:image/gif;base64,R0lGODlhAQABAAAAADs=",
        { type: "image", mimeType: "image/png", data: "not Base64!" },
    ]"#;
    let result = call(&mut client, "run_script", json!({ "script": script }));
    let blocks = result["content"].as_array().unwrap();
    let kinds: Vec<_> = blocks.iter().map(|block| block["type"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["text", "image", "audio", "resource", "image"]);
    assert!(blocks[1]["data"].as_str().unwrap().starts_with("iVBOR"));
    assert_eq!(blocks[2]["data"].as_str().unwrap().len(), 200_000);
    assert_eq!(blocks[3]["resource"]["blob"], "AQID");
    assert!(text(&result).len() < 1000 && !text(&result).contains("cut"), "{}", text(&result));
    assert_says(text(&result), "not attached: it is not Base64");

    let many =
        run(&mut client, "return Array(21).fill('data:image/gif;base64,R0lGODlhAQABAAAAADs=')");
    assert_says(&many["output"][20], "no room");
    let last = call(&mut client, "get_run", json!({ "run": many["handle"], "path": "/output/20" }));
    assert_eq!(last["content"][1]["mimeType"], "image/gif");
}

#[test]
fn arguments_are_read_as_they_were_meant() {
    let home = home_with_mock();
    let mut client = Piped::start(&home, &MOCK);
    let blanks =
        json!({ "script": "input", "resume": "", "language": "", "policy": "", "input": "" });
    assert_eq!(client.call("run_script", blanks)["output"], "");
    for limit in [json!("5"), json!(5.0), json!("5.0")] {
        let found = client.call("search_tools", json!({ "limit": limit, "offset": "" }));
        assert_eq!(found["tools"].as_array().unwrap().len(), 5);
    }
    for names in [r#"["m.echo"]"#, "m.echo"] {
        let described = client.call("describe_tools", json!({ "names": names, "primer": "false" }));
        assert_eq!(
            (&described["tools"][0]["name"], described.get("primer")),
            (&json!("m.echo"), None)
        );
    }
    let narrowed =
        json!({ "script": "tool(`m.echo`)", "policy": r#"{"tools": {"deny": ["m.*"]}}"# });
    assert_eq!(client.fail("run_script", narrowed)["calls"][0]["status"], "denied");
    for limit in [json!("five"), json!(5.5), json!("0")] {
        assert_says(client.fail("search_tools", json!({ "limit": limit })), "wrong arguments");
    }
}

#[test]
fn an_unknown_language_is_refused_at_the_start() {
    let ran = Home::new().strategy(&["serve", "--language", "cobol"]);
    assert_eq!(ran.code, Some(2));
    assert_says(ran.stderr, "it runs rhai, python");
}
