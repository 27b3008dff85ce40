//! Every call of preview 1 on every kind of descriptor, here and on wasmtime-wasi.

use std::collections::BTreeSet;

use strategy_runtime::Policy;

use super::differential::{on_wasmtime, planted};
use super::probe::Arg::{Bytes, I32, I64, Out, Path, Sink, Source};
use super::probe::{errno, *};
use super::{errnos, home, steps, tree, writable};

/// Stdout is left out, because the probe reports through it.
fn descriptors(p: &mut Probe) -> [(&'static str, Fd); 9] {
    [
        ("stdin", Fd::Fixed(0)),
        ("stderr", Fd::Fixed(2)),
        ("nothing", Fd::Fixed(77)),
        ("a grant", FIRST),
        ("a read-only grant", SECOND),
        ("a directory", p.open(FIRST, "d", DIRECTORY)),
        ("a file to read", p.open(FIRST, "a", READ)),
        ("a file to write", p.open(FIRST, "b", WRITE)),
        ("a read-only grant's file", p.open(SECOND, "a", READ)),
    ]
}

/// The calls that start with a descriptor, and their other arguments. Some of those are wrong.
const ON_A_DESCRIPTOR: &[(&str, &[Arg])] = &[
    ("fd_advise", &[I64(0), I64(1), I32(0)]),
    ("fd_allocate", &[I64(0), I64(1)]),
    ("fd_datasync", &[]),
    ("fd_fdstat_get", &[Out(24)]),
    ("fd_fdstat_set_flags", &[I32(0)]),
    ("fd_fdstat_set_flags", &[I32(2)]),
    ("fd_fdstat_set_rights", &[I64(0), I64(0)]),
    ("fd_filestat_get", &[Out(64)]),
    ("fd_filestat_set_size", &[I64(3)]),
    ("fd_filestat_set_times", &[I64(0), I64(0), I32(4)]),
    ("fd_filestat_set_times", &[I64(0), I64(0), I32(3)]),
    ("fd_pread", &[Sink(1), I64(0), Out(4)]),
    ("fd_prestat_dir_name", &[Out(8), I32(8)]),
    ("fd_prestat_dir_name", &[Out(8), I32(1)]),
    ("fd_prestat_get", &[Out(8)]),
    ("fd_pwrite", &[Source("x"), I64(0), Out(4)]),
    ("fd_read", &[Sink(1), Out(4)]),
    ("fd_readdir", &[Out(64), I32(64), I64(0), Out(4)]),
    ("fd_renumber", &[I32(78)]),
    ("fd_seek", &[I64(1), I32(0), Out(8)]),
    ("fd_seek", &[I64(u64::MAX), I32(0), Out(8)]),
    ("fd_sync", &[]),
    ("fd_tell", &[Out(8)]),
    ("fd_write", &[Source("x"), Out(4)]),
    ("path_create_directory", &[Path("new")]),
    ("path_filestat_get", &[I32(0), Path("new"), Out(64)]),
    ("path_filestat_set_times", &[I32(0), Path("new"), I64(0), I64(0), I32(4)]),
    ("path_link", &[I32(0), Path("none"), I32(3), Path("other")]),
    ("path_link", &[I32(1), Path("none"), I32(3), Path("other")]),
    ("path_open", &[I32(0), Path("none"), I32(0), I64(2), I64(0), I32(0), Out(4)]),
    ("path_readlink", &[Path("new"), Out(8), I32(8), Out(4)]),
    ("path_remove_directory", &[Path("new")]),
    ("path_rename", &[Path("none"), I32(3), Path("other")]),
    ("path_rename", &[Path("none"), I32(2), Path("other")]),
    ("path_unlink_file", &[Path("none")]),
    ("sock_accept", &[I32(0), Out(4)]),
    ("sock_recv", &[Sink(1), I32(0), Out(4), Out(4)]),
    ("sock_send", &[Source("x"), I32(0), Out(4)]),
    ("sock_shutdown", &[I32(1)]),
];

fn poll(p: &mut Probe, kind: u8, subject: u32) {
    let mut subscription = [0; 48];
    subscription[8] = kind;
    subscription[16..20].copy_from_slice(&subject.to_le_bytes());
    p.call("poll_oneoff", &[Arg::Pointer(&subscription), Out(32), I32(1), Out(4)]);
}

fn every_call() -> Probe {
    let mut p = Probe::default();
    let all = descriptors(&mut p);
    for (kind, fd) in all {
        let first = p.labels.len();
        for (name, rest) in ON_A_DESCRIPTOR {
            p.call(name, &[&[Arg::Fd(fd)], *rest].concat());
        }
        p.symlink("a", fd, "link");
        p.labels[first..].iter_mut().for_each(|label| *label += &format!(" on {kind}"));
    }
    // Nothing has been closed yet, so both hosts have given the same numbers.
    for subject in [0, 2, 3, 5, 6, 7, 77] {
        [1, 2].into_iter().for_each(|kind| poll(&mut p, kind, subject));
    }
    for clock in [0, 1] {
        poll(&mut p, 0, clock);
        p.call("clock_res_get", &[I32(clock), Out(8)]);
        p.call("clock_time_get", &[I32(clock), I64(0), Out(8)]);
    }
    p.call("poll_oneoff", &[Out(48), Out(32), I32(0), Out(4)]);
    for (sizes, list) in [("args_sizes_get", "args_get"), ("environ_sizes_get", "environ_get")] {
        p.call(sizes, &[Out(4), Out(4)]);
        p.call(list, &[Out(16), Out(64)]);
    }
    p.call("random_get", &[Out(8), I32(8)]);
    p.call("sched_yield", &[]);
    p.call("proc_raise", &[I32(2)]);
    p.call("path_unlink_file", &[Arg::Fd(FIRST), Bytes(b"\xff")]);
    for (_, fd) in all {
        p.call("fd_renumber", &[Arg::Fd(fd), Arg::Fd(fd)]);
        p.call("fd_renumber", &[I32(78), Arg::Fd(fd)]);
        p.call("fd_close", &[Arg::Fd(fd)]);
        p.call("fd_close", &[Arg::Fd(fd)]);
    }
    p
}

/// Whether docs/reference/files.md lists this difference.
fn differs_on_purpose(call: &str, here: u32, there: u32) -> bool {
    match (call.split(' ').next().unwrap(), here, there) {
        (_, errno::ROFS, errno::PERM) | ("fd_allocate", _, errno::NOTSUP) => true,
        ("fd_sync" | "fd_datasync", errno::OK, errno::BADF) => !call.contains("file"),
        ("fd_filestat_set_times", errno::OK, errno::BADF) => call.ends_with("on a grant"),
        ("path_link", errno::INVAL, errno::PERM) => call.ends_with("on a read-only grant"),
        _ => false,
    }
}

#[tokio::test]
async fn every_call_fails_as_it_does_on_wasmtime_wasi() {
    let (probe, ours, theirs) = (every_call(), planted(), planted());
    let policy = Policy::new().dir_rw(ours.path("rw"), "/rw").dir(ours.path("ro"), "/ro");
    let (here, there) = (steps(&probe.run(policy).await), on_wasmtime(&probe, &theirs));
    assert_eq!((here.len(), there.len()), (probe.labels.len(), probe.labels.len()));
    let differences: Vec<_> = (probe.labels.iter().zip(here).zip(there))
        .map(|((call, here), there)| (call, here.errno, there.errno))
        .filter(|&(call, here, there)| here != there && !differs_on_purpose(call, here, there))
        .map(|(call, here, there)| format!("{call}: {here} here, {there} there"))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    // Preview 1 has 46 calls, and `proc_exit` does not return.
    let names: BTreeSet<_> = probe.labels.iter().map(|call| call.split(' ').next()).collect();
    assert_eq!(names.len(), 45);
}

#[tokio::test]
async fn a_socket_call_tells_a_closed_descriptor_from_one_that_is_no_socket() {
    let probe = Probe::new(|p| {
        [2, 3].into_iter().for_each(|fd| _ = p.call("sock_shutdown", &[I32(fd), I32(1)]));
    });
    assert_eq!(errnos(&probe.run(Policy::new()).await), [errno::NOTSOCK, errno::BADF]);
}

#[tokio::test]
async fn a_standard_stream_can_take_the_number_of_a_file_and_come_back() {
    let home = home();
    let probe = Probe::new(|p| {
        let spare = p.open(FIRST, "file", READ);
        p.call("fd_renumber", &[I32(2), Arg::Fd(spare)]);
        p.write(Fd::Fixed(2), "closed");
        p.write(spare, "moved");
        let log = p.open(FIRST, "log", WRITE | CREATE);
        p.write(log, "logged");
        p.call("fd_renumber", &[Arg::Fd(spare), Arg::Fd(log)]);
        p.write(log, " twice");
        p.write(spare, "closed");
    });
    let report = probe.run(writable(&home)).await;
    let (ok, bad) = (errno::OK, errno::BADF);
    assert_eq!(errnos(&report), [ok, ok, bad, ok, ok, ok, ok, ok, bad]);
    assert_eq!((&*report.stderr, &*tree(&home.path("g"))["log"]), ("moved twice", "logged"));
}
