//! The same file calls here and on wasmtime-wasi's own files give the same results and the same tree.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use strategy_runtime::{Outcome, Policy};
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Engine, Store};
use wasmtime_wasi::p2::bindings::CommandPre;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};

use super::probe::{self, PROBE};
use super::{assert_replays, ended_as};
use crate::files::tree;
use crate::hardening::cases::Dice;
use crate::support::{Home, runtime};

/// No name has a `/` at its end, where the two differ on purpose: see docs/reference/files.md.
const PATHS: [&str; 14] = [
    "file",
    "file",
    "new",
    "new",
    "other",
    "sub",
    "sub/inner",
    "sub/new",
    "link",
    "dangling",
    "missing/x",
    "file/x",
    "sub/../file",
    "../secret",
];

pub(super) struct Stock(WasiCtx, ResourceTable);

impl WasiView for Stock {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

pub(super) fn stock_linker() -> Linker<Stock> {
    let mut linker = Linker::new(&Engine::default());
    wasmtime_wasi::p2::add_to_linker_async(&mut linker).unwrap();
    linker
}

struct Reference(CommandPre<Stock>);

impl Reference {
    fn new() -> Self {
        let linker = stock_linker();
        let component = Component::from_file(linker.engine(), &*probe::PATH).unwrap();
        Self(CommandPre::new(linker.instantiate_pre(&component).unwrap()).unwrap())
    }

    async fn run(&self, home: &Home, access: FsPerms, calls: &[String]) -> String {
        let (stdout, mut context) = (MemoryOutputPipe::new(1 << 20), WasiCtx::builder());
        context.arg("probe").args(calls).stdout(stdout.clone());
        context.preopened_dir(home.path("g"), "/g", access).unwrap();
        let mut store = Store::new(self.0.engine(), Stock(context.build(), ResourceTable::new()));
        let command = self.0.instantiate_async(&mut store).await.unwrap();
        command.wasi_cli_run().call_run(&mut store).await.unwrap().unwrap();
        String::from_utf8(stdout.contents().into()).unwrap()
    }
}

fn home() -> Home {
    let home = crate::files::home();
    symlink("file", home.path("g/link")).unwrap();
    symlink("other", home.path("g/dangling")).unwrap();
    home
}

#[tokio::test]
async fn random_file_calls_give_what_they_give_on_wasmtime_wasi() {
    let (reference, mut succeeded) = (Reference::new(), BTreeSet::new());
    for seed in 0..150 {
        let mut bytes = [0; 400];
        ChaCha20Rng::seed_from_u64(seed).fill_bytes(&mut bytes);
        let calls = probe::calls(&mut Dice::new(&bytes), 40, &PATHS);
        let (here, there) = (home(), home());
        let policy = Policy::new().dir_rw(here.path("g"), "/g");
        let report = runtime().run(&PROBE).args(&calls).policy(policy).await.unwrap();
        ended_as(Outcome::Ok, &report);
        assert_replays(&report).await;
        let theirs = reference.run(&there, FsPerms::ReadWrite, &calls).await;
        for (here, there) in report.stdout.lines().zip(theirs.lines()) {
            assert_eq!(here, there, "seed {seed}: {calls:?}");
        }
        assert_eq!(report.stdout, theirs, "seed {seed}");
        assert_eq!(tree(&here.path("")), tree(&there.path("")), "seed {seed}");
        let successes = theirs.lines().filter(|line| line.contains(": Ok("));
        succeeded.extend(successes.map(|line| line.split(' ').next().unwrap().to_owned()));
    }
    assert_eq!(
        succeeded.len(),
        28,
        "every kind of call should succeed at least once: {succeeded:?}"
    );
}

#[tokio::test]
async fn a_read_only_grant_refuses_what_it_does_there_and_says_why() {
    let calls = [
        "open 0 1 file 0 1",
        "read 1 9 0",
        "open 0 1 file 0 3",
        "open 0 1 new 1 2",
        "touch 1 5",
        "touch-at 0 1 file 5",
        "mkdir 0 new",
        "rmdir 0 sub",
        "unlink 0 file",
        "symlink 0 file new",
        "rename 0 file 0 new",
        "link 0 0 file 0 new",
    ]
    .map(String::from);
    let (home, untouched) = (home(), home());
    let policy = Policy::new().dir(home.path("g"), "/g");
    let report = runtime().run(&PROBE).args(&calls).policy(policy).await.unwrap();
    let theirs = Reference::new().run(&home, FsPerms::ReadOnly, &calls).await;
    assert_eq!(report.stdout, theirs.replace("not-permitted", "read-only"));
    assert_eq!(tree(&home.path("")), tree(&untouched.path("")));
    assert!(report.warnings[0].message.ends_with("the grant is read-only"));
}

#[tokio::test]
async fn a_listing_goes_on_past_its_first_page_and_dropped_files_are_closed() {
    let home = home();
    for number in 0..700 {
        home.write(&format!("g/{number:0200}"), "");
    }
    let mut calls = ["open 0 1 file 0 1", "close 0"].repeat(300);
    calls.push("list 0");
    let calls: Vec<_> = calls.into_iter().map(String::from).collect();
    let run = runtime().run(&PROBE).args(&calls).policy(Policy::new().dir(home.path("g"), "/g"));
    let report = run.await.unwrap();
    assert_eq!(report.stdout, Reference::new().run(&home, FsPerms::ReadOnly, &calls).await);
    let pages = crate::support::lines(&report).into_iter().filter(|line| line["op"] == "list");
    assert!(pages.count() > 1);
}
