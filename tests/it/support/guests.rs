//! Building Rust guests, in one target folder so that their dependencies are compiled once.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Home, Ran};

pub fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests")
}

/// Runs `strategy build` with these arguments.
pub fn try_build(home: &Home, args: &[&str]) -> Ran {
    let mut command = home.command(["build"]);
    command.args(args).env("CARGO_TARGET_DIR", target_folder()).output().unwrap().into()
}

/// Builds the crate in `dir`, and returns its module's path.
pub fn build(home: &Home, dir: &str) -> PathBuf {
    let ran = try_build(home, &[dir]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stdout.lines().last().unwrap().into()
}

/// Runs cargo in `dir`, and returns its stdout. It must succeed.
pub fn cargo(dir: &Path, args: &[&str]) -> String {
    let mut command = Command::new("cargo");
    command.args(args).current_dir(dir).env("CARGO_TARGET_DIR", target_folder());
    let ran = Ran::from(command.output().unwrap());
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
    ran.stdout
}
