//! Typed signatures, and the search that finds them. `tests/outside/stubs` runs mypy and tsc.

use serde_json::{Value, json};

use super::assert_says;
use super::lean::{call, parsed, run, start, text};
use super::wire::Piped;
use crate::support::Home;
use crate::support::servers::repository;

const FLAGS: [&str; 6] = ["--mcp", "servers.json", "--allow", "crm.*", "--ask", "crm.sendMail"];

fn home_with(tools: &str) -> Home {
    let home = Home::new();
    let args = [repository().join("tests/servers/listed.py"), home.write("tools.json", tools)];
    let servers = json!({ "mcpServers": { "crm": { "command": "python3", "args": args } } });
    home.write("servers.json", servers.to_string());
    home
}

fn typed() -> Home {
    home_with(include_str!("../../servers/typed_tools.json"))
}

fn search(client: &mut Piped, query: &str) -> String {
    text(&call(client, "search_tools", json!({ "query": query }))).into()
}

#[test]
fn each_language_has_its_own_signatures() {
    let home = typed();
    for language in ["python", "typescript", "rhai"] {
        let mut client = start(&home, language, &FLAGS);
        let names = ["tools.crm.get_user", "crm.sendMail", "crm.get-usr"];
        let described = call(&mut client, "describe_tools", json!({ "names": names }));
        let shown = format!("{}\n\n{}", search(&mut client, ""), text(&described));
        insta::assert_snapshot!(format!("signatures_{language}"), shown);
    }
}

#[test]
fn a_script_can_call_each_tool_as_its_signature_spells_it() {
    let home = typed();
    for language in ["python", "typescript"] {
        let mut client = start(&home, language, &FLAGS[..4]);
        let listed = search(&mut client, "");
        let reach = |line: &str| {
            let run = run(&mut client, &format!("await {}()", line.split_once('(').unwrap().0));
            let called = json!({ "run": run["handle"], "path": "/calls/0/tool" });
            parsed(&mut client, "get_run", called)["value"].take()
        };
        let names = "2fa a-b a_b get-user import list new plant_tree sendMail".split(' ');
        let names: Vec<_> = names.map(|name| format!("crm.{name}")).collect();
        assert_eq!(listed.lines().map(reach).collect::<Vec<_>>(), names);
    }
}

#[test]
fn a_search_sees_through_case_endings_synonyms_and_slips() {
    let home = typed();
    let mut client = start(&home, "python", &FLAGS);
    for (query, first) in [
        ("sending the mails", "tools.crm.sendMail("),
        ("fetch a user", "tools.crm.get_user("),
        ("list users", "tools.crm.list("),
        ("archivde", "tools.crm.get_user("),
        ("crm.a_b", "tools[\"crm.a_b\"]("),
        ("zebra", "# no tool matches\n# servers: crm (9)"),
    ] {
        let found = search(&mut client, query);
        assert!(found.starts_with(first), "{query}: {found}");
    }
    let page = call(&mut client, "search_tools", json!({ "limit": 2, "offset": 4 }));
    assert_says(text(&page), "# 3 more from offset 6");
}

#[test]
fn references_that_stand_for_a_huge_type_give_a_short_signature() {
    let level = |n: usize| {
        let next = json!({ "$ref": format!("#/$defs/{}", (n + 1).min(40)) });
        let fields: Value = (0..9).map(|field| (format!("f{field}"), next.clone())).collect();
        (n.to_string(), json!({ "type": "object", "properties": fields }))
    };
    let levels: Value = (0..=40).map(level).collect();
    let output = json!({ "type": "object", "$ref": "#/$defs/0", "$defs": levels });
    let tool =
        json!({ "name": "deep", "inputSchema": { "type": "object" }, "outputSchema": output });
    let home = home_with(&json!([tool]).to_string());
    let found = search(&mut start(&home, "python", &FLAGS), "deep");
    assert!(found.contains("\"f0\"") && found.len() < 500, "{found}");
    let stubs = home.strategy(&[&["tools", "--stubs", "python"], &FLAGS[..]].concat());
    assert!(stubs.stdout.contains("def deep(") && stubs.stdout.len() < 100_000);
}

#[test]
fn stubs_hold_the_same_types() {
    let home = typed();
    let stubs = |language| home.strategy(&[&["tools", "--stubs", language], &FLAGS[..]].concat());
    assert_says(stubs("python").stdout, "async def get_user(*, id: builtins.int, view: Literal[");
    assert_says(stubs("typescript").stdout, "get_user: (args: {id: number, view?: \"short\" |");
    assert_says(stubs("rhai").stderr, "Rhai has no stub files");
}
