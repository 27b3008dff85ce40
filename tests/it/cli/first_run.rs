//! An empty code cache: what a command says while it compiles, and warming the cache for an image.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use strategy_runtime::{Outcome, Runtime, bindings};

use super::inspect::probe;
use super::words;
use crate::support::languages::languages;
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

#[test]
fn the_first_run_in_each_language_compiles_nothing_with_or_without_a_cache() {
    let home = Home::new();
    home.write("not-a-folder", "");
    for language in languages() {
        let file = language.file("a");
        home.write(&file, "1");
        for cache in [language.id, language.id, "not-a-folder/cache"] {
            let ran = with_cache(&home, cache, &format!("run {file}"));
            assert!(ran.code == Some(0) && !ran.stderr.contains("compiling"), "{ran:?}");
        }
        assert_eq!(fs::read_dir(home.path(language.id)).unwrap().count(), 1);
    }
}

#[tokio::test]
async fn a_pooled_host_starts_every_language_without_compiling() {
    let home = Home::new();
    let no_compiler = Runtime::builder().compile_helper(home.path("missing"));
    let runtime = no_compiler.cache(None).pool(1).build().unwrap();
    for language in languages() {
        let script = bindings::script(Some(language.id), "1").unwrap();
        assert_eq!(runtime.run(&script).await.unwrap().outcome, Outcome::Ok);
    }
}

/// The shipped code relies on guard pages, for which `ulimit -v` leaves no room.
#[test]
#[cfg(target_os = "linux")]
fn an_interpreter_is_compiled_once_where_its_shipped_code_cannot_run() {
    let home = Home::new();
    home.write("a.rhai", "6 * 7");
    let run = || {
        let line = "run a.rhai --compile-timeout none";
        let mut command = super::process::after("ulimit -v 4000000", &home, line);
        let ran = Ran::from(command.env("STRATEGY_CACHE", "cache").output().unwrap());
        assert_eq!(ran.stdout, "42\n", "{ran:?}");
        ran.stderr
    };
    assert!(run().starts_with("compiling the Rhai interpreter, which is not in the cache yet\n"));
    assert!(run().starts_with("ok"));
}

/// The steps of the Dockerfile in docs/reference/cli.md. Under root, the image is then run as another user.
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
    home.write("a.wat", wat("", "") + " ".repeat(300 << 10).as_str());
    for line in ["doctor", "check a.wat"] {
        assert_eq!(with_cache(&home, "cache", line).code, Some(0));
    }
    chmod("a=rX");

    // The build folder may be closed to other users.
    fs::copy(STRATEGY, home.path("strategy")).unwrap();
    home.write("a.rhai", "6 * 7");
    for (folder, mode) in [("..", 0o755), ("", 0o777), ("a.rhai", 0o644), ("a.wat", 0o644)] {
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
    assert!(in_container("run a.wat").stderr.starts_with("ok"));
    let found = in_container("doctor --json").json();
    assert_eq!(probe(&found, "cache"), ("ok", "cache has the interpreters, and is read-only"));

    chmod("a+w");
    let ran = in_container("run a.wat");
    assert!(ran.code == Some(0) && ran.stderr.starts_with("compiling"), "{ran:?}");
}

#[test]
fn no_view_blames_the_runs_own_timeout_for_a_slow_compiler() {
    let home = Home::new();
    home.write(
        "a.wat",
        wat("", &"(drop (call $dispatch (i32.const 0) (i32.const 0)))".repeat(20_000)),
    );
    assert_eq!(with_cache(&home, "cache", "run a.wat --compile-timeout 1ms").code, Some(3));
    for view in ["", "--markdown", "--html -"] {
        let shown = with_cache(&home, "cache", &format!("show last {view}")).stdout;
        assert!(shown.contains("timeout") && !shown.contains("reached"), "{shown}");
    }
}
