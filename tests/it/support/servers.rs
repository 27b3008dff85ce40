//! The MCP servers that tests talk to: pinned real ones, and a mock that misbehaves on request.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

/// The command of a real server: `everything`, `filesystem`, `memory`, `git` or `time`.
pub fn real(name: &str) -> PathBuf {
    installed(&format!("bin/mcp-server-{name}"))
}

/// A path among what `scripts/install-test-servers` installs.
pub fn installed(path: &str) -> PathBuf {
    let folder = std::env::var_os("STRATEGY_TEST_SERVERS")
        .map_or_else(|| repository().join("target/test-servers"), PathBuf::from);
    let command = folder.join(path);
    assert!(command.exists(), "{} is missing: run scripts/install-test-servers", command.display());
    command
}

/// The mock's script, for `python3`. Its `--help` lists the ways in which it can misbehave.
pub fn mock_script() -> PathBuf {
    repository().join("tests/servers/mock.py")
}

/// An `mcpServers` entry that starts the mock with these flags.
pub fn mock(flags: &[&str]) -> Value {
    let mut args = vec![json!(mock_script())];
    args.extend(flags.iter().map(|flag| json!(flag)));
    json!({"command": "python3", "args": args})
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
