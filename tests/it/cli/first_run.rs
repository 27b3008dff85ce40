//! An empty code cache: what a command says while it compiles, and warming the cache for an image.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::inspect::probe;
use super::words;
use crate::support::{Home, Ran, STRATEGY, wat};

const NOBODY: u32 = 65534;

fn with_cache(home: &Home, cache: &str, line: &str) -> Ran {
    home.command(words(line)).env("STRATEGY_CACHE", cache).output().unwrap().into()
}

#[test]
fn every_command_that_compiles_a_large_module_says_so_once_on_a_pipe() {
    let home = Home::new();
    home.write("a.wat", wat("", "") + " ".repeat(300 << 10).as_str());
    home.write("env.toml", "name = 'e'\nscenarios.s.strategy = 'a.wat'");
    let criteria = "criteria = [{ id = 'e', kind = 'event', event_name = 'e' }]";
    home.write("mission.toml", format!("objective = 'x'\nstrategy = 'a.wat'\n{criteria}"));
    let lines = [
        "run a.wat",
        "run a.wat --json",
        "replay last",
        "check a.wat",
        "chaos a.wat --trials 2",
        "mission run mission.toml",
        "scenario run env.toml s",
    ];
    for (number, line) in lines.into_iter().enumerate() {
        let stderr = || with_cache(&home, &format!("cache-{number}"), line).stderr;
        let (first, second) = (stderr(), stderr());
        assert!(first.starts_with("compiling a module of 30"), "{line}: {first}");
        assert_eq!([first, second].map(|said| said.matches("compiling").count()), [1, 0], "{line}");
    }
}

/// The steps of the Dockerfile in docs/reference/cli.md. Under root, the image is then run as another user.
/// Fills the folder `cache` from the tests' own, since a debug build is slow to compile them all.
fn copy_interpreters_but_rhai(home: &Home) {
    crate::support::languages::languages();
    let interpreters = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("interpreters");
    let files = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let hashes = files(interpreters).filter(|file| {
        file.extension().is_some_and(|it| it == "sha256") && !file.ends_with("rhai.wasm.sha256")
    });
    fs::create_dir(home.path("cache")).unwrap();
    for hash in hashes.map(|file| fs::read_to_string(file).unwrap()) {
        for entry in files(crate::support::cache()) {
            let name = entry.file_name().unwrap().to_str().unwrap();
            if name.starts_with(&hash) {
                fs::copy(&entry, home.path("cache").join(name)).unwrap();
            }
        }
    }
}

#[test]
fn doctor_warms_a_cache_that_serves_an_image_read_only() {
    let home = Home::new();
    let chmod = |mode: &str| {
        assert!(
            Command::new("chmod")
                .args(["-R", mode])
                .arg(home.path("cache"))
                .status()
                .unwrap()
                .success()
        );
    };
    copy_interpreters_but_rhai(&home);
    let built = with_cache(&home, "cache", "doctor --compile-timeout none");
    assert_eq!(
        (built.code, &*built.stderr),
        (Some(0), "compiling the Rhai interpreter, which is not in the cache yet\n")
    );
    chmod("a=rX");

    // The build folder may be closed to other users.
    fs::copy(STRATEGY, home.path("strategy")).unwrap();
    home.write("a.rhai", "6 * 7");
    for (folder, mode) in [("..", 0o755), ("", 0o777), ("a.rhai", 0o644)] {
        fs::set_permissions(home.path(folder), Permissions::from_mode(mode)).unwrap();
    }
    let in_container = |line: &str| {
        let mut command = Command::new("sh");
        // Another test's child may still hold the copy open, which stops it from being executed.
        let wait =
            "for n in $(seq 100); do ./strategy -V >/dev/null 2>&1 && break; sleep 0.1; done";
        command.args(["-c", &format!("{wait}; exec ./strategy {line}")]).current_dir(home.path(""));
        command.env("STRATEGY_CACHE", "cache").env("STRATEGY_HOME", "runs");
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        Ran::from(command.output().unwrap())
    };
    let ran = in_container("run a.rhai");
    assert!(ran.stdout == "42\n" && ran.stderr.starts_with("ok"), "{ran:?}");
    let found = in_container("doctor --json").json();
    assert_eq!(probe(&found, "cache"), ("ok", "cache has the interpreter, and is read-only"));

    chmod("a+w");
    let ran = in_container("run a.rhai --compile-timeout 1ms");
    assert!(ran.code == Some(3) && ran.stderr.starts_with("compiling"), "{ran:?}");
}

#[test]
fn no_view_blames_the_runs_own_timeout_for_a_slow_compiler() {
    let home = Home::new();
    home.write("a.rhai", "1");
    assert_eq!(with_cache(&home, "cache", "run a.rhai --compile-timeout 1ms").code, Some(3));
    for view in ["", "--markdown", "--html -"] {
        let shown = with_cache(&home, "cache", &format!("show last {view}")).stdout;
        assert!(shown.contains("timeout") && !shown.contains("reached"), "{shown}");
    }
}
