//! Directory grants: their rules, their quota, their record, and their likeness to wasmtime's.

mod approval;
mod differential;
mod errors;
mod grants;
mod probe;
mod quota;
mod record;
mod rules;
pub mod std_guest;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use strategy_runtime::{Outcome, Policy, Report, Strategy};

use self::probe::{Probe, Step};
use crate::support::{Home, runtime};

impl Probe {
    fn new(calls: impl FnOnce(&mut Self)) -> Self {
        let mut probe = Self::default();
        calls(&mut probe);
        probe
    }

    fn strategy(&self) -> Strategy {
        Strategy::wasm(self.wat())
    }

    async fn run(&self, policy: Policy) -> Report {
        runtime().run(&self.strategy()).policy(policy).await.unwrap()
    }
}

/// What each call of a probe gave, in a run that came to its end.
fn steps(report: &Report) -> Vec<Step> {
    assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
    probe::steps(&report.stdout)
}

fn errnos(report: &Report) -> Vec<u32> {
    steps(report).iter().map(|step| step.errno).collect()
}

fn warnings(report: &Report) -> String {
    report.warnings.iter().map(|warning| format!("{warning}\n")).collect()
}

/// A home whose folder `g` holds `file` and `sub/inner`, beside a `secret` that is never granted.
pub fn home() -> Home {
    let home = Home::new();
    home.write("g/file", "content");
    home.write("g/sub/inner", "inner");
    home.write("secret", "secret");
    home
}

fn readable(home: &Home) -> Policy {
    Policy::new().dir(home.path("g"), "/g")
}

fn writable(home: &Home) -> Policy {
    Policy::new().dir_rw(home.path("g"), "/g")
}

/// Every path beneath `root`, with its content or its target.
pub fn tree(root: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(root).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        let what = match entry.file_type().unwrap() {
            kind if kind.is_symlink() => format!("-> {}", path.read_link().unwrap().display()),
            kind if kind.is_dir() => {
                found.extend(
                    tree(&path).into_iter().map(|(at, what)| (format!("{name}/{at}"), what)),
                );
                "directory".into()
            }
            _ => fs::read_to_string(path).unwrap(),
        };
        found.insert(name, what);
    }
    found
}
