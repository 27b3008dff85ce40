//! MCP clients' files: each dialect is read, and a wrong one is refused with its place and without
//! its credentials. They are only parsed: no tool is listed or called, so no server starts.

use std::fs;
use std::sync::LazyLock;

use serde_json::Value;
use strategy_runtime::lean::Lean;
use strategy_runtime::{Policy, Tools};
use tempfile::TempDir;

use super::Dice;
use super::documents::{Damage, Syntax, assert_inert, assert_placed, garbled, written};
use super::scripts::OnPanic;

/// Each has the servers `one` and `two`.
static DIALECTS: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_json::from_str(include_str!("seeds/mcp_configs.json")).unwrap());
const CREDENTIAL: &str = "hunter2-0123456789";
const WORDS: &[&str] = &[
    "${", "$", "}", ":-", "{env:", "${input:", "HOME", "~", "@", "://", "%zz", "*", ".", "__",
    "command", "url", "args", "env", "headers", "type", "rest", "sse", "oauth", "auth", "tools",
    "enabled", "echo", "one", "Host", "/*", "//",
];
const WITH_FILES: &str = r#"{"mcpServers": {
    "one": {"command": "no-such-program", "envFile": "values"},
    "two": {"url": "https://two.invalid", "headers": {"X-Key": "${file:values}"}}}}"#;
const VALUES: &str = "# A comment\nexport A=1 # more\nB='x\ny'\nKEY=\"a\\n\\\"b\"\nALONE\n";

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let folder = TempDir::new().unwrap();
    let (syntax, name) = dice.pick(&[(Syntax::Json, "mcp.json"), (Syntax::Toml, "config.toml")]);
    let (text, damage) = if dice.one_in(8) {
        let values = garbled(dice, VALUES, &["=", "\"", "'", "\\", "\n", " #", "export ", "é"]);
        fs::write(folder.path().join("values"), values).unwrap();
        (WITH_FILES.into(), Damage::Text)
    } else {
        let dialect = dice.pick(&DIALECTS);
        written(dice, dialect, syntax, WORDS)
    };
    // An `envFile` or a `${file:…}` is read with the entry, and could be any file.
    if text != WITH_FILES && text.to_lowercase().contains("file") {
        return "names a file";
    }
    let (path, _text) = (folder.path().join(name), OnPanic(&text));
    fs::write(&path, &text).unwrap();
    match Tools::new().mcp_file(&path) {
        Ok(tools) => {
            let lean = Lean::new("python", 4000).unwrap();
            let listing = &lean.definitions(&Policy::new().allow("*"), &tools)[0].description;
            assert_inert(listing);
            assert!(damage != Damage::None || listing.ends_with(" one, two."), "{listing}");
            if damage == Damage::None { "read" } else { "damaged and read" }
        }
        Err(error) => {
            assert!(damage != Damage::None, "{error}");
            assert_placed(&error, &text);
            assert_eq!(error.file(), Some(&*path));
            // Damage to the text can make a key of it.
            assert!(damage == Damage::Text || !error.to_string().contains(CREDENTIAL), "{error}");
            "refused"
        }
    }
}
