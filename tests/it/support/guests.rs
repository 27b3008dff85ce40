//! Building Rust guests, in one target folder so that their dependencies are compiled once.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Home, Ran};

pub fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests")
}

/// Runs `command` with cargo's products in `folder`, whatever the developer's own settings say.
pub fn run_building_in(folder: impl AsRef<Path>, command: &mut Command) -> Ran {
    command.env("CARGO_TARGET_DIR", folder.as_ref());
    command.env("CARGO_BUILD_BUILD_DIR", target_folder()).output().unwrap().into()
}

/// Runs `strategy build` with these arguments.
pub fn try_build(home: &Home, args: &[&str]) -> Ran {
    run_building_in(target_folder(), home.command(["build"]).args(args))
}

/// Builds the crate in `dir`, and returns its module's path.
pub fn build(home: &Home, dir: &str) -> PathBuf {
    let ran = try_build(home, &[dir]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stdout.lines().last().unwrap().into()
}

/// Builds the crate in `dir` as a component, and returns the folder that holds it.
pub fn build_component(dir: &Path) -> PathBuf {
    cargo(dir, &["build", "--release", "--target", "wasm32-wasip2"]);
    target_folder().join("wasm32-wasip2/release")
}

/// Runs cargo in `dir`, and returns its stdout. It must succeed.
pub fn cargo(dir: &Path, args: &[&str]) -> String {
    let ran = run_building_in(target_folder(), Command::new("cargo").args(args).current_dir(dir));
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
    ran.stdout
}
