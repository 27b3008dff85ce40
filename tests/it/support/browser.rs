//! Headless Chromium, to see a report as its reader does.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// The document after Chromium has loaded `page`, and run whatever it would run.
pub fn dom(page: &Path) -> String {
    chromium(page, &["--dump-dom"])
}

/// Renders `page` 1280 pixels wide, and gives the PNG's path: `NAME.png` in the tests' own folder.
pub fn screenshot(page: &Path, name: &str, dark: bool) -> PathBuf {
    let png = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
    let _ = std::fs::remove_file(&png);
    let scheme = format!("--blink-settings=preferredColorScheme={}", u8::from(!dark));
    chromium(page, &[&format!("--screenshot={}", png.display()), &scheme, "--hide-scrollbars"]);
    assert!(std::fs::read(&png).unwrap().starts_with(b"\x89PNG"));
    png
}

fn chromium(page: &Path, action: &[&str]) -> String {
    let profile = TempDir::new().unwrap();
    let mut command = Command::new(program());
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    command.args([
        "--disable-sync",
        "--window-size=1280,1500",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]);
    command.arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium refuses to start as root with its sandbox on.
    if rustix::process::geteuid().is_root() {
        command.arg("--no-sandbox");
    }
    command.args(action).arg(format!("file://{}", page.canonicalize().unwrap().display()));
    // Chromium does not finish a write to a pipe that a signal has cut short.
    let printed = profile.path().join("stdout");
    command.stdin(Stdio::null()).stdout(std::fs::File::create(&printed).unwrap());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read_to_string(printed).unwrap()
}

fn program() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut candidates =
        std::env::split_paths(&path).flat_map(|folder| names.map(|name| folder.join(name)));
    candidates.find(|file| file.is_file()).expect("Chromium is not on PATH: install `chromium`")
}
