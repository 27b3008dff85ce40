//! `strategy build`: has cargo compile a crate for the sandbox, and finds the module that it made.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::{Error, Result};

pub(crate) const TARGET: &str = "wasm32-wasip1";

/// Compiles the crate in `dir`, or the one whose manifest that is, with cargo's messages on stderr.
/// Returns the module's path, or `None` if cargo failed.
pub(super) fn compile(dir: &Path) -> Result<Option<PathBuf>> {
    let dir = crate_folder(dir)?;
    require_target(dir)?;

    // From inside the crate, so that its own toolchain file and cargo settings apply.
    let mut cargo = Command::new("cargo");
    cargo.current_dir(dir).stdin(Stdio::null()).stderr(Stdio::inherit());
    cargo.args([
        "build",
        "--release",
        "--target",
        TARGET,
        "--message-format=json-render-diagnostics",
    ]);
    for variable in ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"] {
        // A relative one was meant from where the user stands.
        if let Some(Ok(folder)) = env::var_os(variable).map(std::path::absolute) {
            cargo.env(variable, folder);
        }
    }
    let built = cargo.output().map_err(|cause| {
        Error::invalid(format!("cannot start cargo: {cause}"))
            .with_help("install Rust from https://rustup.rs, and put cargo on PATH")
    })?;
    if !built.status.success() {
        return Ok(None);
    }
    only_module(&built.stdout).map(Some).map_err(|error| error.in_file(dir))
}

fn crate_folder(given: &Path) -> Result<&Path> {
    let dir = match given.parent() {
        Some(parent) if given.ends_with("Cargo.toml") && parent == "" => Path::new("."),
        Some(parent) if given.ends_with("Cargo.toml") => parent,
        _ => given,
    };
    if dir.join("Cargo.toml").is_file() {
        return Ok(dir);
    }
    let (message, help) = if given.is_file() {
        (
            "it is a file, not a crate's folder",
            "scripts and modules need no build: use `strategy run`",
        )
    } else {
        (
            "there is no Cargo.toml there",
            "name a crate's folder, or start one with `strategy new NAME`",
        )
    };
    Err(Error::invalid(message).in_file(given).with_help(help))
}

/// Without the target, cargo buries the remedy under an error for each dependency.
fn require_target(dir: &Path) -> Result<()> {
    // If rustc cannot say, cargo will explain why better than we can.
    if has_target(rustc().current_dir(dir)) == Some(false) {
        let error = Error::invalid(format!("Rust's {TARGET} target is not installed"));
        return Err(error.with_help(format!("run `rustup target add {TARGET}`")));
    }
    Ok(())
}

pub(crate) fn rustc() -> Command {
    Command::new(env::var_os("RUSTC").unwrap_or_else(|| OsString::from("rustc")))
}

/// Whether this compiler has the target's libraries, if it can say.
pub(crate) fn has_target(rustc: &mut Command) -> Option<bool> {
    let answer = rustc.args(["--print", "target-libdir", "--target", TARGET]).output().ok()?;
    let libraries = str::from_utf8(&answer.stdout).ok().filter(|_| answer.status.success())?;
    Some(Path::new(libraries.trim_end()).is_dir())
}

/// Picks the module out of cargo's JSON messages.
fn only_module(messages: &[u8]) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Artifact {
        executable: PathBuf,
    }
    let mut modules: Vec<PathBuf> = messages
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .map(|Artifact { executable }| executable)
        .collect();
    if modules.len() > 1 {
        modules.sort();
        let names: Vec<_> = modules.iter().map(|module| module.display().to_string()).collect();
        let error = Error::invalid(format!("it builds several programs: {}", names.join(", ")));
        return Err(error.with_help("run one of them, or name a crate that has a single binary"));
    }
    modules.pop().ok_or_else(|| {
        Error::invalid("the crate has no binary")
            .with_help("a strategy is a src/main.rs with a `#[strategy_sdk::main]` function")
    })
}
