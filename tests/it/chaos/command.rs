//! `strategy chaos`, and the flags of `strategy run` that go with it.

use std::process::Command;

use serde_json::json;

use crate::support::{Home, browser, servers};

const PAYING: &str = r#"
    let name = tool("mock.echo", #{ name: input.name }).name;
    for attempt in 0..4 {
        if "ok" in try_tool("mock.write", #{ amount: 40 }) { return `paid ${name}`; }
        sleep(0.2);
    }
    throw "not paid";"#;

/// A home with `pay.rhai`, and the mock server in `mcp.json`.
fn shop() -> Home {
    let home = Home::new();
    let mock = servers::mock(&["--effects", home.path("effects").to_str().unwrap()]);
    home.write("mcp.json", json!({ "mcpServers": { "mock": mock } }).to_string());
    home.write("pay.rhai", PAYING);
    home
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn effects(home: &Home) -> usize {
    std::fs::read_to_string(home.path("effects")).unwrap().lines().count()
}

const GRANTS: &str = r#"--mcp mcp.json --allow mock.* --trust mock --input {"name":"Ada"}"#;

#[test]
fn a_failure_is_saved_and_run_repeats_it_with_no_server() {
    let home = shop();
    let ran =
        home.strategy(&words(&format!("chaos pay.rhai {GRANTS} --trials 60 --seed 7 --json")));
    let results = ran.json();
    assert_eq!((ran.code, effects(&home)), (Some(1), 1));
    let counts = results["verdicts"].as_object().unwrap();
    assert_eq!((counts.len(), counts.values().filter_map(|n| n.as_u64()).sum()), (8, 60));
    assert_eq!(std::fs::read_dir(home.store().path().join("runs")).unwrap().count(), 1);

    let failures = results["failures"].as_array().unwrap();
    let wrong = failures.iter().find(|failure| failure["verdict"] == "silently_wrong").unwrap();
    let schedule = wrong["schedule"].as_str().unwrap();
    let again = home.strategy(&["run", "pay.rhai", "--schedule", schedule, "--json"]).json();
    assert_eq!((&again["output"], &again["faults"]), (&wrong["output"], &wrong["injections"]));
    assert_eq!((home.strategy(&["replay", "last"]).code, effects(&home)), (Some(0), 1));

    let lenient = format!("chaos pay.rhai {GRANTS} --trials 20 --fail-on hung");
    assert_eq!(home.strategy(&words(&lenient)).code, Some(0));
}

#[test]
fn a_recorded_run_stands_in_for_its_servers() {
    let home = shop();
    let first = home.strategy(&words(&format!("run pay.rhai {GRANTS} --json"))).json();
    let from = format!("pay.rhai --tools-from {}", first["run_id"].as_str().unwrap());
    let run =
        |more| home.strategy(&words(&format!(r#"run {from} --input {{"name":"Ada"}} {more}"#)));
    assert_eq!(run("").stdout, "paid Ada");
    assert_eq!(run("--deny mock.write --json").json()["calls"][1]["status"], "denied");
    let chaos = home.strategy(&words(&format!("chaos {from} --faults latency --trials 4")));
    assert_eq!((chaos.code, effects(&home)), (Some(0), 1), "{chaos:?}");
}

#[test]
fn a_campaign_says_first_how_much_it_did_not_test_and_a_gate_can_refuse_that() {
    let home = shop();
    home.write("pay.rhai", PAYING.replace("amount: 40", "amount: 40, attempt: attempt"));
    home.write("slo.toml", "max_inconclusive = 0");
    let faults = "--faults lost_reply:tool=mock.write,latency --trials 20 --seed 1";
    let chaos = |more| home.strategy(&words(&format!("chaos pay.rhai {GRANTS} {faults} {more}")));
    let ran = chaos("--json --markdown out.md --html out.html --junit out.xml");
    let untested = ran.json()["verdicts"]["inconclusive"].as_u64().unwrap();
    assert!(ran.code == Some(0) && untested > 0, "{ran:?}");
    assert_eq!(ran.json()["untested"][0]["cause"], "not_on_record");

    let text = chaos("").stdout;
    assert!(text.lines().next().unwrap().contains(&format!("{untested} TESTED NOTHING")), "{text}");
    let files = ["out.md", "out.html", "out.xml"].map(|it| std::fs::read_to_string(home.path(it)));
    for report in files.map(Result::unwrap).into_iter().chain([text]) {
        assert!(report.contains(&format!("{untested} of 20 trials TESTED NOTHING")), "{report}");
        assert!(report.contains("nearest"), "{report}");
    }
    home.write("results.json", &ran.stdout);
    for command in ["gate results.json --slo slo.toml", "compare results.json results.json"] {
        let text = home.strategy(&words(command)).stdout;
        assert!(text.lines().next().unwrap().ends_with("tested nothing"), "{text}");
    }
    let gated = home.strategy(&words("gate results.json --slo slo.toml --json"));
    let actual = gated.json()["objectives"][0]["actual"].as_f64();
    assert_eq!((gated.code, actual), (Some(1), Some(untested as f64)));
}

#[test]
fn a_mistake_fails_before_anything_runs() {
    let home = shop();
    for (command, says) in [
        ("run pay.rhai --inject lost_repyl", "did you mean `lost_reply`?"),
        ("run pay.rhai --schedule mcp.json", "not a schedule"),
        ("chaos pay.rhai --faults stale,nope", "there is no fault `nope`"),
        ("chaos pay.rhai --fail-on wrong", "silently_wrong"),
        ("chaos pay.rhai --trials 0", "at least one trial"),
        ("chaos pay.rhai --html nowhere/page.html", "a folder that exists"),
    ] {
        let ran = home.strategy(&words(&format!("{command} {GRANTS}")));
        assert!(ran.code == Some(2) && ran.stderr.contains(says), "{ran:?}");
    }
    assert!(!home.path("effects").exists());
    let broken = home.strategy(&words("chaos pay.rhai --json"));
    assert_eq!((broken.code, &broken.json()["error"]["kind"]), (Some(1), &json!("baseline")));
}

#[test]
fn a_runs_report_names_its_faults_or_says_that_none_fired() {
    let home = Home::new();
    home.write("thrice.rhai", r#"for n in 0..3 { try_tool("echo") }"#);
    let report = |fault| home.strategy(&["run", "thrice.rhai", "--inject", fault]).stderr;
    assert!(report("auth_error").contains("fault: call 1 and 2 more: auth_error on `echo`"));
    assert!(report("auth_error:nth=4").contains("fault: none fired"));
}

#[test]
fn the_faults_are_listed_with_no_file() {
    let home = Home::new();
    insta::assert_snapshot!("faults", home.strategy(&["run", "--list-faults"]).stdout);
    let listed = home.strategy(&["run", "--list-faults", "--json"]).json();
    assert_eq!(listed["faults"].as_array().unwrap().len(), 15);
}

#[test]
fn the_results_read_well_in_a_terminal_and_as_markdown() {
    let home = shop();
    let faults = "lost_reply,silent_degradation,latency,auth_error";
    let flags = "--trials 40 --seed 7 --out failures --markdown out.md";
    let ran = home.strategy(&words(&format!("chaos pay.rhai {GRANTS} --faults {faults} {flags}")));
    insta::with_settings!({ filters => [("-[0-9a-f]{12}.json", "-HASH.json")] }, {
        insta::assert_snapshot!("terminal", ran.stdout);
        insta::assert_snapshot!("markdown", std::fs::read_to_string(home.path("out.md")).unwrap());
    });
}

#[test]
fn hostile_text_stays_text_in_the_terminal_the_page_and_the_xml() {
    let home = shop();
    let input = json!({ "name": "<script>document.title='pwned'</script>]]>\u{1b}[2J\u{FFFF}" });
    home.write("input.json", input.to_string());
    let flags = "--mcp mcp.json --allow mock.* --trust mock --input-file input.json --seed 7";
    let outputs = "--trials 200 --html page.html --junit junit.xml";
    let ran = home.strategy(&words(&format!("chaos pay.rhai {flags} {outputs}")));
    assert!(ran.code == Some(1) && !ran.stdout.contains('\u{1b}'), "{ran:?}");

    let dom = browser::dom(&home.path("page.html"));
    assert!(dom.contains("<title>Chaos failed: pay.rhai</title>") && !dom.contains("<script"));
    for part in ["&lt;script&gt;", "<th>lost_reply</th>", "class=\"waterfall\"", "--schedule"] {
        assert!(dom.contains(part), "{part}");
    }
    browser::screenshot(&home.path("page.html"), "chaos", false);

    let count = "import sys, xml.etree.ElementTree as xml\n\
        suite = xml.parse(sys.argv[1]).find('testsuite')\n\
        assert int(suite.get('tests')) == len(suite.findall('testcase'))\n\
        assert int(suite.get('failures')) == len(suite.findall('testcase/failure')) > 1";
    let parsed = Command::new("python3").args(["-c", count]).arg(home.path("junit.xml")).status();
    assert!(parsed.unwrap().success());
}

#[test]
fn a_record_that_stands_in_for_servers_is_allowed_and_keeps_their_file_hidden() {
    let home = shop();
    assert_eq!(home.strategy(&words(&format!("run pay.rhai {GRANTS}"))).code, Some(0));
    let again = home.strategy(&words(r#"run pay.rhai --tools-from last --input {"name":"Ada"}"#));
    assert_eq!((again.stdout.trim(), effects(&home)), ("paid Ada", 1), "{again:?}");

    home.write("data/servers.json", r#"{"mcpServers": {"shop": {"command": "shop"}}}"#);
    home.write("read.rhai", r#"read_file("/data/servers.json")"#);
    let read = |more: &str| {
        let command = format!("run read.rhai --tools-from last --dir data::/data --json{more}");
        home.strategy(&words(&command)).json()["outcome"].clone()
    };
    assert_eq!([read(""), read(" --mcp data/servers.json")], ["ok", "failed"]);
}

#[test]
fn the_command_that_repeats_a_failure_names_the_language_in_every_view() {
    let home = shop();
    home.write("pay.txt", PAYING);
    let line =
        format!("chaos pay.txt --language rhai {GRANTS} --trials 60 --seed 7 --markdown out.md");
    let shown = home.strategy(&words(&line)).stdout;
    for view in [shown, std::fs::read_to_string(home.path("out.md")).unwrap()] {
        let command = view.lines().find(|line| line.contains("strategy run pay.txt --schedule"));
        assert!(command.is_some_and(|it| it.ends_with(" --language rhai")), "{view}");
    }
}
