//! Scripts, inputs and policies as people really save them.

use super::exits;
use crate::support::Home;

fn forms(clean: &str) -> [Vec<u8>; 5] {
    let crlf = clean.replace('\n', "\r\n");
    let marked = format!("\u{FEFF}{crlf}");
    let wide = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    [clean.into(), crlf.into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes), marked.into()]
}

#[test]
fn every_saved_form_reads_as_the_clean_file() {
    let home = Home::new();
    let scripts = forms("#!/usr/bin/env -S strategy run\ninput.name + read_file(\"/d/f\")\n");
    let inputs = forms("{\n  \"name\": \"Zoë 語\"\n}\n");
    let policies = forms("dir = [\"mes données::/d\"]\ninput_file = \"in.json\"\n");
    home.write("é/mes données/f", "!");
    for ((script, input), policy) in scripts.iter().zip(inputs).zip(policies) {
        home.write("a.rhai", script);
        home.write("é/in.json", input);
        home.write("é/p.toml", policy);
        assert_eq!(exits(&home, 0, "run a.rhai --policy é/p.toml").stdout, "Zoë 語!");
    }
}

#[test]
fn a_mistake_keeps_its_line_in_every_saved_form() {
    let home = Home::new();
    let scripts = forms("#!/usr/bin/env -S strategy run\nlet a = 1;\nlet b = ;\n");
    for (script, policy) in scripts.iter().zip(forms("\n[limits]\nfeul = 1\n")) {
        home.write("a.rhai", script);
        home.write("p.toml", policy);
        let said = exits(&home, 1, "run a.rhai").stderr;
        assert!(said.contains("a.rhai:3:9\n   3 | let b = ;\n     |         ^\n"), "{said}");
        assert!(exits(&home, 2, "run a.rhai --policy p.toml").stderr.contains("p.toml:3:1"));
    }
}

#[test]
fn a_legacy_encoding_is_named_with_its_file_and_line() {
    let home = Home::new();
    home.write("a.rhai", "input");
    home.write("in.json", b"[\n\"caf\xE9\"]");
    let said = exits(&home, 2, "run a.rhai --input-file in.json").stderr;
    assert!(said.contains("in.json:2: byte 0xE9 is not UTF-8"), "{said}");
}

#[test]
fn an_input_that_is_not_json_gets_the_help_that_fits_its_slip() {
    let home = Home::new();
    home.write("a.rhai", "input");
    let help = |flag, value: &str| {
        let ran = home.strategy(&["run", "a.rhai", "--json", flag, value]);
        assert_eq!(ran.code, Some(2), "{value}: {ran:?}");
        ran.json()["error"]["help"].as_str().map(String::from)
    };
    for (text, fix) in [
        ("```json\n{}\n```", "code fence"),
        ("{\r\n  // why\r\n}", "no comments"),
        ("{} /* why */", "no comments"),
        ("{'a': 1}", "straight double quotes"),
        ("{\"é\": “b”}", "straight double quotes"),
        ("{\"a\":\u{a0}1}", "no plain space"),
        ("[1, NaN]", "no NaN"),
        ("[-Infinity]", "no NaN"),
        ("{\"a\": None}", "`null`"),
        ("{}\n{}", "one JSON value"),
        (" ", "write null"),
    ] {
        home.write("in.json", text);
        for said in [help("--input", text), help("--input-file", "in.json")] {
            assert!(said.as_ref().is_some_and(|said| said.contains(fix)), "{text}: {said:?}");
        }
    }
    for unquoted in ["{a:1}", "Ada", "2024-03-01", "/data/a", "[\"it'"] {
        assert!(help("--input", unquoted).unwrap().starts_with("quote it"), "{unquoted}");
    }
    assert!(help("--input", "@in.json").unwrap().contains("--input-file"));
    // These are JSON, so no quoting would help.
    for refused in ["18446744073709551617".into(), "[".repeat(101) + "]".repeat(101).as_str()] {
        assert_eq!(help("--input", &refused), None);
    }
}
