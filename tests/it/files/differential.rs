//! Seeded random calls, made here and on wasmtime-wasi in two copies of one tree.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::process::Command;

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use strategy_runtime::Policy;

use super::probe::{self, errno, *};
use super::{steps, tree};
use crate::support::{Home, servers};

const SEEDS: u64 = 40;
const CALLS: usize = 250;

/// Spellings for lookups, some of which leave the grant.
const ODD_PATHS: &[&str] = &[
    ".", "..", "", "d/.", "d/..", "d/../a", "./b", "d//c", "a/x", "../ro", "/a", "out", "ld/../a",
    "n/x",
];
const PATHS: &[&str] =
    &["a", "b", "c", "n", "d", "e", "d/c", "d/n", "d/e", "e/a", "la", "ld", "ld/c"];

pub(super) fn planted() -> Home {
    let home = Home::new();
    for grant in ["rw", "ro"] {
        for file in ["a", "b", "d/c"] {
            home.write(&format!("{grant}/{file}"), format!("this is {file}"));
        }
        for (link, target) in [("la", "a"), ("ld", "d"), ("out", "../secret")] {
            symlink(target, home.path(grant).join(link)).unwrap();
        }
    }
    home.write("secret", "secret");
    home
}

struct Dice(ChaCha20Rng);

impl Dice {
    fn below(&mut self, bound: u32) -> u32 {
        self.0.next_u32() % bound
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len() as u32) as usize]
    }

    fn path(&mut self) -> &'static str {
        let from = if self.below(5) == 0 { ODD_PATHS } else { PATHS };
        self.pick(from)
    }
}

/// Leaves out the calls that docs/reference/files.md lists as different on purpose.
fn random_calls(seed: u64) -> Probe {
    let (mut p, mut dice) = (Probe::default(), Dice(ChaCha20Rng::seed_from_u64(seed)));
    let mut files = vec![p.open(FIRST, "a", READ | WRITE), p.open(SECOND, "a", READ)];
    // This one is renamed like any other, but `keep` stops it from being removed.
    let dirs = [FIRST, FIRST, FIRST, FIRST, SECOND, p.open(FIRST, "d", DIRECTORY)];
    p.open(FIRST, "d/keep", CREATE);
    while p.labels.len() < CALLS {
        let recent = &files[files.len().saturating_sub(6)..];
        let (file, dir, path) = (dice.pick(recent), dice.pick(&dirs), dice.path());
        let (fd, number) = (Arg::Fd(file), u64::from(dice.below(24)));
        match dice.below(30) {
            0..=5 => {
                let access =
                    dice.pick(&[0, READ, WRITE, READ | WRITE, READ | WRITE, WRITE | APPEND]);
                let how = [0, 0, CREATE, CREATE, CREATE | EXCLUSIVE, TRUNCATE, DIRECTORY, NOFOLLOW];
                files.push(p.open(
                    dir,
                    path,
                    access | dice.pick(&how) | dice.pick(&how) & NOFOLLOW,
                ));
            }
            6 | 7 => p.write(file, &format!("<{number}>")),
            8 => p.write_at(file, number, "@@"),
            9 | 10 => p.read(file, 8),
            11 => _ = p.call("fd_pread", &[fd, Arg::Sink(8), Arg::I64(number), Arg::Out(4)]),
            12 => {
                let (by, whence) = (Arg::I64(number.wrapping_sub(8)), Arg::I32(dice.below(3)));
                p.call("fd_seek", &[fd, by, whence, Arg::Out(8)]);
            }
            13 => _ = p.call("fd_tell", &[fd, Arg::Out(8)]),
            14 => p.resize(file, number),
            15 => _ = p.call("fd_fdstat_set_flags", &[fd, Arg::I32(dice.pick(&[0, 1, 4, 16]))]),
            16 => _ = p.call("fd_fdstat_get", &[fd, Arg::Out(24)]),
            17 => _ = p.call("fd_filestat_get", &[fd, Arg::Out(64)]),
            18 => {
                // Its number is soon another file's, and the two hosts number differently.
                p.call("fd_close", &[fd]);
                p.read(file, 8);
                files.retain(|other| format!("{other:?}") != format!("{file:?}"));
                files.push(p.open(SECOND, "b", READ));
            }
            19 | 20 => p.stat(dir, path, dice.below(2) == 0),
            21 => p.list(dir, 1024, 0),
            22 => p.on_path("path_create_directory", dir, path),
            23 => p.on_path("path_remove_directory", dir, path),
            24 => p.on_path("path_unlink_file", dir, path),
            25 if path != "out" => p.rename(dir, path, dice.pick(&dirs), dice.path()),
            26 if path != "out" => p.link(dir, path, dice.pick(&dirs), dice.path()),
            27 => p.symlink(dice.pick(PATHS), dir, path),
            28 => {
                let args = [Arg::Fd(dir), Arg::Path(path), Arg::Out(4), Arg::I32(4), Arg::Out(4)];
                p.call("path_readlink", &args);
            }
            _ => p.touch(dir, Some(path)),
        }
    }
    p
}

pub(super) fn on_wasmtime(probe: &Probe, home: &Home) -> Vec<Step> {
    home.write("probe.wat", probe.wat());
    let script = servers::repository().join("tests/clients/wasi_reference.py");
    let mut python = Command::new(servers::installed("python/bin/python"));
    let ran = python.arg(script).current_dir(home.path("")).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    std::fs::remove_file(home.path("probe.wat")).unwrap();
    probe::steps(str::from_utf8(&ran.stdout).unwrap())
}

/// A call's result, less what differs between two copies of a tree or differs on purpose.
fn comparable(call: &str, step: &Step) -> String {
    match (call.split(' ').next().unwrap(), step.errno) {
        (_, errno::ROFS) => format!("errno {}", errno::PERM),
        (_, errno @ 1..) => format!("errno {errno}"),
        ("path_open", _) => "opened".into(),
        ("fd_readdir", _) => {
            let entries = dirents(step.filled()).into_iter().map(|(name, kind, _)| (name, kind));
            format!("{:?}", entries.collect::<BTreeSet<_>>())
        }
        ("fd_filestat_get" | "path_filestat_get", _) => {
            let was_touched = step.out[48..56] == 1_000_000_000_000_u64.to_le_bytes();
            format!("type {}, links and size {:?}, {was_touched}", step.out[16], &step.out[24..40])
        }
        ("fd_fdstat_get", _) if step.out[0] == 3 => "a directory".into(),
        _ => format!("{:?}", step.out),
    }
}

#[test]
fn random_calls_give_what_they_give_on_wasmtime_wasi() {
    let tokio = tokio::runtime::Runtime::new().unwrap();
    let (mut succeeded, mut failed) = (BTreeSet::new(), BTreeSet::new());
    let mut differences = Vec::new();
    for seed in 0..SEEDS {
        let (probe, ours, theirs) = (random_calls(seed), planted(), planted());
        let policy = Policy::new().dir_rw(ours.path("rw"), "/rw").dir(ours.path("ro"), "/ro");
        let here = steps(&tokio.block_on(probe.run(policy)));
        let there = on_wasmtime(&probe, &theirs);
        assert_eq!((here.len(), there.len()), (probe.labels.len(), probe.labels.len()));
        for ((call, here), there) in probe.labels.iter().zip(&here).zip(&there) {
            match here.errno {
                errno::OK => succeeded.insert(call.split(' ').next().unwrap().to_owned()),
                errno => failed.insert(errno),
            };
            let (here, there) = (comparable(call, here), comparable(call, there));
            if here != there {
                differences.push(format!("seed {seed}: {call}: {here} here, {there} there"));
            }
        }
        if tree(&ours.path("")) != tree(&theirs.path("")) {
            differences.push(format!("seed {seed}: the trees differ"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    // Agreeing that everything fails would prove nothing.
    assert!(succeeded.len() == 22 && failed.len() >= 10, "{succeeded:?} {failed:?}");
}
