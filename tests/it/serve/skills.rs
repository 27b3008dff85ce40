//! `--skills`.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::lean::{call, run, start, text};
use super::wire::{Client, Piped};
use super::{assert_says, home_with_mock};
use crate::support::Home;

const TAX: &str = "---\nname: tax\ndescription: >\n  Works out tax.\n  Use it for invoices.\n\
    allowed-tools: m.write\nmetadata:\n  name: other\n---\nUse `rates.vat`. See references/eu.md.\n";

fn plain(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Does it.\n---\n")
}

#[test]
fn a_model_sees_a_skill_fetches_it_and_imports_its_scripts() {
    let home = home_with_mock();
    home.write("skills/tax/SKILL.md", TAX);
    home.write("skills/tax/references/eu.md", "Rates differ.");
    home.write("skills/tax/scripts/rates.py", "def vat(net): return net // 5");
    let mut client = start(&home, "python", &["--skills", "skills", "--mcp", "servers.json"]);
    let listed = client.tools().pop().unwrap();
    assert_says(&listed["description"], "- tax: Works out tax. Use it for invoices.");
    assert!(!listed.to_string().contains("rates"));

    let page = call(&mut client, "get_skill", json!({ "name": "tax" }));
    assert!(text(&page).starts_with(TAX) && text(&page).ends_with("rates.py"), "{page}");
    let more = call(&mut client, "get_skill", json!({ "name": "tax", "file": "references/eu.md" }));
    assert_eq!(text(&more), "Rates differ.");
    assert_eq!(run(&mut client, "import rates\nrates.vat(100)")["output"], 20);
    assert_says(&run(&mut client, "tool('m.write')")["error"], "not allowed");
    assert_says(call(&mut client, "get_skill", json!({ "name": "tex" })), "did you mean `tax`");
}

#[test]
fn nothing_outside_a_skill_or_hidden_in_it_can_be_fetched() {
    let home = Home::new();
    home.write("skills/tax/SKILL.md", TAX);
    home.write("skills/tax/.env", "private");
    let outside = home.write("outside.md", "private");
    symlink(&outside, home.path("skills/tax/link.md")).unwrap();
    let mut client = Piped::start(&home, &["--skills", "skills/tax"]);
    for (file, why) in [
        ("../../outside.md", "outside"),
        (outside.to_str().unwrap(), "outside"),
        ("link.md", "outside"),
        (".env", "hidden"),
        (".", "not a file"),
    ] {
        let refusal = client.fail("get_skill", json!({ "name": "tax", "file": file }));
        assert_says(&refusal["error"]["message"], why);
    }
}

#[test]
fn a_broken_skill_is_reported_and_skipped() {
    let home = Home::new();
    let broken = [
        ("bare", "# Only a title".into(), "does not start with YAML"),
        ("open", "---\nname: open\n".into(), "does not start with YAML"),
        ("colon", "---\nname: colon\ndescription: Use when: x\n---\n".into(), "line 3"),
        ("mute", "---\nname: mute\ndescription:\n---\n".into(), "no text for `description`"),
        ("list", "---\nname: list\ndescription: [a]\n---\n".into(), "line 3"),
        ("Loud", plain("Loud"), "is not a skill's name"),
        ("moved", plain("other"), "is not that of its folder"),
        ("linked", plain("linked"), "`scripts` is outside the skill's folder"),
    ];
    for (name, page, _) in &broken {
        home.write(&format!("skills/{name}/SKILL.md"), page);
    }
    symlink(home.path(""), home.path("skills/linked/scripts")).unwrap();
    let saved = format!("\u{FEFF}{}", plain("wide").replace('\n', "\r\n"));
    let saved: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    home.write("skills/wide/SKILL.md", saved);
    home.write("skills/wide/scripts/rates.rhai", "fn vat() { 2 }");
    home.write("skills/tax/SKILL.md", TAX);
    home.write("skills/tax/scripts/rates.rhai", "fn vat() { 1 }");

    home.write("a.rhai", r#"import "rates" as rates; rates::vat()"#);
    let ran = home.strategy(&["run", "a.rhai", "--skills", "skills"]);
    assert_eq!(ran.json(), 1);
    for (name, _, why) in broken {
        let line = ran.stderr.lines().find(|line| line.contains(&format!("/{name} is skipped")));
        assert_says(line.unwrap_or(&ran.stderr), why);
    }
    assert_says(ran.stderr, "`rates.rhai` of the skill `wide` is hidden by");
    let listed = Piped::start(&home, &["--skills", "skills"]).tools().pop().unwrap();
    assert_eq!(listed["description"].as_str().unwrap().lines().skip(1).count(), 2, "{listed}");
}
