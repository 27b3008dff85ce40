//! What a guest may not do inside its grants.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::Command;

use serde_json::json;
use strategy_runtime::{Mode, Outcome, Policy, Strategy};

use super::probe::errno::*;
use super::probe::*;
use super::{errnos, home, readable, steps, tree, warnings, writable};
use crate::support::{lines, rhai, runtime};

/// Opens a file to read, then tries every kind of change.
fn every_change() -> Probe {
    Probe::new(|p| {
        let file = p.open(FIRST, "file", READ);
        p.write(file, "x");
        p.open(FIRST, "file", WRITE);
        p.open(FIRST, "file", READ | TRUNCATE);
        p.open(FIRST, "new", READ | CREATE);
        p.resize(file, 0);
        p.call("fd_allocate", &[Arg::Fd(file), Arg::I64(0), Arg::I64(99)]);
        p.touch(file, None);
        p.touch(FIRST, None);
        p.touch(FIRST, Some("file"));
        p.rename(FIRST, "file", FIRST, "new");
        p.link(FIRST, "file", FIRST, "new");
        p.symlink("file", FIRST, "new");
        p.on_path("path_unlink_file", FIRST, "file");
        p.on_path("path_create_directory", FIRST, "new");
        p.on_path("path_remove_directory", FIRST, "sub");
    })
}

#[tokio::test]
async fn a_read_only_grant_a_dry_run_and_plan_mode_refuse_every_change() {
    let home = home();
    let state = || {
        let modified =
            ["g", "g/file"].map(|at| home.path(at).metadata().unwrap().modified().unwrap());
        (tree(&home.path("")), modified)
    };
    let before = state();
    let cases = [
        (readable(&home), false, "Policy::dir_rw"),
        (writable(&home), true, "dry_run(true)"),
        (writable(&home).mode(Mode::Plan), false, "Mode::Plan"),
    ];
    for (policy, dry_run, flag) in cases {
        let run = runtime().run(&every_change().strategy()).policy(policy).dry_run(dry_run);
        let report = run.await.unwrap();
        assert_eq!(errnos(&report), [&[OK, BADF][..], &[ROFS; 14]].concat());
        assert_eq!(state(), before);
        let warning = report.warnings[0].to_string();
        assert!(warning.contains("\"/g/file\"") && warning.contains(flag), "{warning}");
    }
}

#[tokio::test]
async fn nothing_is_linked_or_moved_between_a_read_only_grant_and_a_writable_one() {
    let home = home();
    home.write("out/own", "own");
    let before = tree(&home.path(""));
    let probe = Probe::new(|p| {
        p.link(FIRST, "file", SECOND, "new");
        p.rename(FIRST, "file", SECOND, "new");
        p.link(SECOND, "own", FIRST, "new");
        p.rename(SECOND, "own", FIRST, "file");
    });
    let report = probe.run(readable(&home).dir_rw(home.path("out"), "/out")).await;
    assert_eq!(errnos(&report), [ROFS; 4]);
    assert_eq!(tree(&home.path("")), before);
}

#[tokio::test]
async fn no_path_leaves_its_grant() {
    let home = home();
    let secret = home.path("secret");
    symlink("../secret", home.path("g/relative")).unwrap();
    symlink(&secret, home.path("g/absolute")).unwrap();
    symlink("..", home.path("g/up")).unwrap();
    let before = tree(&home.path(""));
    let names =
        ["../secret", "sub/../../secret", secret.to_str().unwrap(), "up/secret", "../g/file"];
    let probe = Probe::new(|p| {
        for path in names.into_iter().chain(["relative", "absolute"]) {
            p.open(FIRST, path, READ);
            p.open(FIRST, path, WRITE | CREATE | TRUNCATE);
            p.stat(FIRST, path, true);
            p.touch(FIRST, Some(path));
        }
        for path in names {
            p.on_path("path_unlink_file", FIRST, path);
            p.on_path("path_create_directory", FIRST, path);
            p.rename(FIRST, "file", FIRST, path);
            p.rename(FIRST, path, FIRST, "taken");
            p.link(FIRST, path, FIRST, "taken");
        }
    });
    let report = probe.run(writable(&home)).await;
    assert_eq!(errnos(&report), vec![PERM; probe.labels.len()]);
    assert_eq!(tree(&home.path("")), before);
    let warning = report.warnings[0].to_string();
    assert!(warning.contains("\"/g/../secret\": the path leaves its grant"), "{warning}");
}

#[tokio::test]
async fn an_absolute_symlink_into_its_own_grant_is_refused_for_being_absolute() {
    let home = home();
    symlink(home.path("g/file"), home.path("g/inside")).unwrap();
    let report = rhai(r#"read_file("/g/inside")"#).policy(readable(&home)).await.unwrap();
    assert!(report.error.unwrap().message.contains("a symlink on it is absolute"));
    assert!(report.warnings[0].message.contains("not followed even to a place inside the grant"));
}

#[tokio::test]
async fn a_fifo_with_no_writer_and_a_socket_are_refused_at_once() {
    let home = home();
    assert!(Command::new("mkfifo").arg(home.path("g/fifo")).status().unwrap().success());
    let _socket = UnixListener::bind(home.path("g/socket")).unwrap();
    symlink("fifo", home.path("g/alias")).unwrap();
    let probe = Probe::new(|p| {
        for path in ["fifo", "socket", "alias"] {
            p.open(FIRST, path, READ);
            p.open(FIRST, path, WRITE | CREATE);
            p.touch(FIRST, Some(path));
        }
    });
    let report = probe.run(writable(&home)).await;
    assert_eq!(errnos(&report), [NOTSUP; 9]);
    assert!(warnings(&report).contains("\"/g/fifo\": it is a FIFO"));
}

#[tokio::test]
async fn a_guest_cannot_leave_a_symlink_that_points_out() {
    let home = home();
    fs::create_dir(home.path("other")).unwrap();
    symlink("../secret", home.path("g/old")).unwrap();
    let probe = Probe::new(|p| {
        p.symlink(".", FIRST, "here");
        p.symlink("../file", FIRST, "sub/up");
        p.on_path("path_create_directory", FIRST, "sub/deep");
        p.symlink("../../file", FIRST, "sub/deep/up");

        p.symlink("../secret", FIRST, "out");
        p.symlink("/secret", FIRST, "out");
        p.symlink("here/..", FIRST, "out");
        p.symlink("later/..", FIRST, "out");
        p.symlink("../secret", FIRST, "here/out");
        p.symlink("old", FIRST, "out");
        p.rename(FIRST, "sub/up", FIRST, "out");
        p.link(FIRST, "sub/up", FIRST, "out");
        p.rename(FIRST, "sub/deep", FIRST, "out");
        p.rename(FIRST, "sub/deep", SECOND, "out");

        p.rename(FIRST, "sub", FIRST, "moved");
    });
    let report = probe.run(writable(&home).dir_rw(home.path("other"), "/other")).await;
    assert_eq!(errnos(&report), [&[OK; 4][..], &[PERM; 10], &[OK]].concat());
    assert!(!tree(&home.path("")).keys().any(|path| path.ends_with("out")));
    assert_eq!(fs::read_to_string(home.path("g/moved/deep/up")).unwrap(), "content");
}

#[tokio::test]
async fn bad_paths_and_descriptors_get_error_numbers() {
    let home = home();
    symlink("loop", home.path("g/loop")).unwrap();
    let probe = Probe::new(|p| {
        p.call("path_unlink_file", &[Arg::Fd(FIRST), Arg::Bytes(b"\xff")]);
        p.open(FIRST, "file\0", READ);
        p.open(FIRST, &"a/".repeat(3000), READ);
        p.open(FIRST, "loop", READ);
        p.open(FIRST, "", READ);
        p.open(Fd::Fixed(u32::MAX), "file", READ);
        p.list(FIRST, 64, u64::MAX);
    });
    let report = probe.run(writable(&home)).await;
    assert_eq!(errnos(&report), [ILSEQ, INVAL, NAMETOOLONG, LOOP, NOENT, BADF, OK]);
    let ungranted = Probe::new(|p| _ = p.open(FIRST, "file", READ)).run(Policy::new()).await;
    assert_eq!(errnos(&ungranted), [BADF]);
}

#[tokio::test]
async fn a_pointer_outside_memory_fails_the_run() {
    let home = home();
    let [dir, wild, few] = [Arg::Fd(FIRST), Arg::I32(u32::MAX - 3), Arg::I32(64)];
    let calls: [(&str, &[Arg]); 4] = [
        ("path_unlink_file", &[dir, wild, few]),
        ("fd_readdir", &[dir, wild, few, Arg::I64(0), Arg::Out(4)]),
        ("fd_filestat_get", &[dir, wild]),
        ("fd_pread", &[dir, wild, few, Arg::I64(0), Arg::Out(4)]),
    ];
    for (name, args) in calls {
        let report = Probe::new(|p| _ = p.call(name, args)).run(writable(&home)).await;
        assert_eq!(report.outcome, Outcome::Failed, "{name}");
        assert!(report.error.unwrap().message.contains("outside its memory"));
    }
}

#[tokio::test]
async fn warnings_are_few_distinct_and_inert() {
    let home = home();
    let probe = Probe::new(|p| {
        for number in 0..100 {
            p.open(FIRST, &format!("\x1b[2J\n{}", number / 2), CREATE);
        }
    });
    let report = probe.run(readable(&home)).await;
    assert_eq!(report.warnings.len(), 17);
    assert!(report.warnings[1].message.contains(r#""/g/\u{1b}[2J\n1""#));
    assert!(report.warnings[16].message.contains("more file operations were refused"));
}

#[tokio::test]
async fn twenty_thousand_files_are_listed_whole_and_sorted_in_a_small_record() {
    let home = home();
    let names: Vec<_> = (0..20_000).map(|number| format!("file-{number:05}.txt")).collect();
    fs::create_dir(home.path("g/many")).unwrap();
    for name in names.iter().rev() {
        fs::hard_link(home.path("g/file"), home.path("g/many").join(name)).unwrap();
    }
    let report = rhai(r#"list_dir("/g/many")"#).policy(readable(&home)).await.unwrap();
    assert!(report.output == json!(names), "{:?}", report.error);
    assert!(report.usage.journal_bytes < 1 << 20, "{}", report.usage.journal_bytes);
    assert!(lines(&report).len() < 20);
}

#[tokio::test]
#[cfg_attr(target_os = "macos", ignore = "its file system refuses a name that is not UTF-8")]
async fn a_listing_goes_on_from_any_cookie_and_skips_names_that_wasi_cannot_spell() {
    let home = home();
    fs::write(home.path("g").join(OsStr::from_bytes(b"caf\xe9")), "").unwrap();
    let probe =
        Probe::new(|p| [3, 0, 2, 4].into_iter().for_each(|cookie| p.list(FIRST, 256, cookie)));
    let report = probe.run(readable(&home)).await;
    let names = |step: &Step| dirents(step.filled()).into_iter().map(|e| e.0 + " ").collect();
    let listed: Vec<String> = steps(&report).iter().map(names).collect();
    assert_eq!(listed, ["sub ", ". .. file sub ", "file sub ", ""]);
    assert!(warnings(&report).contains("not UTF-8"));
}

#[tokio::test]
async fn a_file_can_take_the_place_of_a_standard_stream() {
    let home = home();
    let probe = Probe::new(|p| {
        let log = p.open(FIRST, "log", WRITE | CREATE);
        p.call("fd_renumber", &[Arg::Fd(log), Arg::I32(2)]);
        p.write(Fd::Fixed(2), "redirected");
        p.call("fd_close", &[Arg::I32(2)]);
        p.write(Fd::Fixed(2), "closed");
    });
    let report = probe.run(writable(&home)).await;
    assert_eq!((errnos(&report), &*report.stderr), (vec![OK, OK, OK, OK, BADF], ""));
    assert_eq!(tree(&home.path("g"))["log"], "redirected");
}

#[tokio::test]
async fn a_file_larger_than_one_transfer_is_copied_whole() {
    let home = home();
    let text = "naïve ☃\n".repeat(300_000);
    home.write("g/big", &text);
    let copy = Strategy::rhai(r#"write_file("/g/copy", read_file("/g/big"))"#);
    let report = runtime().run(&copy).policy(writable(&home)).await.unwrap();
    assert_eq!((report.outcome, report.usage.disk_bytes), (Outcome::Ok, text.len() as u64));
    assert!(fs::read_to_string(home.path("g/copy")).unwrap() == text);
}

#[tokio::test]
async fn a_slash_at_the_end_of_a_path_demands_a_directory() {
    let home = home();
    symlink("sub", home.path("g/link")).unwrap();
    let probe = Probe::new(|p| {
        p.on_path("path_create_directory", FIRST, "new/");
        p.rename(FIRST, "new/", FIRST, "newer/");
        p.on_path("path_remove_directory", FIRST, "newer/");
        p.open(FIRST, "link/", DIRECTORY | NOFOLLOW);

        p.stat(FIRST, "file/", false);
        p.open(FIRST, "file/", READ);
        p.on_path("path_unlink_file", FIRST, "file/");
        p.on_path("path_remove_directory", FIRST, "link/");
        p.rename(FIRST, "file", FIRST, "new/");

        p.symlink("file", FIRST, "sub/");
        p.symlink("file", FIRST, "new/");
    });
    let report = probe.run(writable(&home)).await;
    assert_eq!(errnos(&report), [&[OK; 4][..], &[NOTDIR; 5], &[EXIST, NOENT]].concat());
}
