//! A REPL whose journals are damaged or forged: it is rebuilt as it was or refused, and no effect is
//! repeated. A forgery with sound links is replayed, resumed and continued without harm.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use strategy_runtime::{
    ErrorKind, Journal, Outcome, Report, Result, RunFilter, Runtime, Store, Strategy, bindings,
};
use tempfile::TempDir;

use super::Dice;
use super::documents::edit;
use super::journals::{damage, rechain};
use super::scripts::OnPanic;
use super::world::{Shop, policy, wait};
use crate::support::builder;

const NAME: &str = "work";
/// Each is both Python and JavaScript. The second is stopped, so what it sets is lost.
const CELLS: [(&str, Outcome); 4] = [
    ("a = (await tool('shop.put', 1))['receipt']", Outcome::Ok),
    ("a = 0; await tool('shop.get'); await tool('shop.get')", Outcome::CallLimit),
    ("b = (await tool('shop.get', 2))['item']; missing()", Outcome::Failed),
    ("c = (await tool('shop.get', 3))['item']", Outcome::Ok),
];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    static JAVASCRIPT: LazyLock<Original> = LazyLock::new(|| Original::new(Strategy::javascript));
    static PYTHON: LazyLock<Original> = LazyLock::new(|| Original::new(Strategy::python));
    let original = if dice.one_in(6) { &*PYTHON } else { &*JAVASCRIPT };
    let (at, relinks) = (dice.up_to(CELLS.len() - 1), dice.one_in(2));
    let journals = original.forged(dice, at, relinks);
    let (folder, _forged) = (TempDir::new().unwrap(), OnPanic(&journals[at]));
    let latest = original.write(folder.path(), &journals);
    let (runtime, shop) = (runtime_in(folder.path()), Shop::default());
    let limited = policy(&[("fuel", "200M")]);

    assert_eq!(runtime.store().unwrap().list(&RunFilter::default()).unwrap().len(), CELLS.len());
    let export = folder.path().join("export.jsonl");
    fs::write(&export, exported(&journals)).unwrap();
    if let Ok(journal) = Journal::open(dice.pick(&[latest, export])) {
        if dice.one_in(3) {
            let resume = runtime.resume(&journal).tools(shop.tools());
            harmless(wait(resume.policy(limited.clone().deny("shop.put"))));
        } else {
            harmless(wait(runtime.replay(&journal).limits(limited.limits)));
        }
    }
    let next = runtime.repl(NAME).unwrap().run(&(original.language)("[a, b, c]"));
    let next = harmless(wait(next.tools(shop.tools()).policy(limited)));
    assert_eq!(shop.writes(), []);
    let is_as_before = next.as_ref().is_some_and(|report| report.output == json!([1, 2, 3]));
    assert!(is_as_before || journals != original.journals, "{next:?}");
    match next {
        _ if is_as_before => "rebuilt",
        None => "refused",
        Some(report) => {
            // Nothing holds the head of the latest.
            assert!(relinks || at == CELLS.len() - 1, "{report:?}");
            "forged"
        }
    }
}

fn harmless(result: Result<Report>) -> Option<Report> {
    match &result {
        Ok(report) => assert_ne!(report.outcome, Outcome::HostError, "{report:?}"),
        Err(error) => {
            assert!(matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Damaged), "{error}");
        }
    }
    result.ok()
}

/// It keeps no interpreter between cells, so each is rebuilt from the journals.
fn runtime_in(folder: &Path) -> Runtime {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| builder().pool(4).warm_repls(0).build().unwrap());
    bindings::with_store(&RUNTIME, Store::new(folder))
}

/// The latest journal, carrying the others. Its interpreter is left to the store.
fn exported(journals: &[String]) -> String {
    let (latest, earlier) = journals.split_last().unwrap();
    let line = json!({ "type": "module", "cells": earlier });
    latest.replacen('\n', &format!("\n{line}\n"), 1)
}

fn lines(journal: &str) -> Vec<Vec<u8>> {
    journal.lines().map(Vec::from).collect()
}

fn rechained(journal: &str) -> String {
    let mut lines = lines(journal);
    rechain(&mut lines);
    String::from_utf8(lines.join(&b'\n')).unwrap() + "\n"
}

fn head(journal: &str) -> Option<&str> {
    journal.rsplit_once(r#""hash":""#)?.1.get(..64)
}

struct Original {
    language: fn(&str) -> Strategy,
    ids: Vec<String>,
    journals: Vec<String>,
    /// The name of the interpreter's file in a store.
    module: PathBuf,
}

impl Original {
    fn new(language: fn(&str) -> Strategy) -> Self {
        let folder = TempDir::new().unwrap();
        let repl = runtime_in(folder.path()).repl(NAME).unwrap();
        let (mut ids, mut journals) = (Vec::new(), Vec::new());
        for (source, outcome) in CELLS {
            let run = repl.run(&language(source)).tools(Shop::default().tools()).seed(1);
            let report = wait(run.policy(policy(&[("max_calls", "1")]))).unwrap();
            assert_eq!(report.outcome, outcome, "{:?}", report.error);
            journals.push(fs::read_to_string(report.journal.unwrap()).unwrap());
            ids.push(report.run_id);
        }
        let module = fs::read_dir(folder.path().join("modules")).unwrap().next().unwrap();
        Self { language, ids, journals, module: module.unwrap().file_name().into() }
    }

    /// The journals with one of them changed. If it `relinks`, the later ones name the new heads.
    fn forged(&self, dice: &mut Dice<'_>, at: usize, relinks: bool) -> Vec<String> {
        let mut journals = self.journals.clone();
        journals[at] = if dice.one_in(2) {
            let (first, rest) = journals[at].split_once('\n').unwrap();
            let mut first: Value = serde_json::from_str(first).unwrap();
            let words = self.ids.iter().map(String::as_str).chain(["../", "after", "warning"]);
            edit(dice, &mut first["cell"], &Vec::from_iter(words));
            rechained(&format!("{first}\n{rest}"))
        } else {
            let damaged = damage(dice, lines(&journals[at]), &lines(&self.journals.concat()));
            String::from_utf8_lossy(&damaged).into()
        };
        for later in (at + 1..journals.len()).filter(|_| relinks) {
            let mut journal = journals[later].clone();
            for (old, new) in self.journals.iter().zip(&journals[..later]) {
                journal = journal.replace(head(old).unwrap(), head(new).unwrap_or_default());
            }
            journals[later] = rechained(&journal);
        }
        journals
    }

    /// Makes a store with these journals in place of its own, and gives the path of the latest.
    fn write(&self, store: &Path, journals: &[String]) -> PathBuf {
        for folder in ["modules", "repls", "runs"] {
            fs::create_dir(store.join(folder)).unwrap();
        }
        let (script, latest) = ((self.language)(""), &self.ids[CELLS.len() - 1]);
        fs::write(store.join("modules").join(&self.module), bindings::module_bytes(&script))
            .unwrap();
        fs::write(store.join("repls").join(NAME), latest).unwrap();
        let path = |id: &str| store.join(format!("runs/{id}.jsonl"));
        for (id, journal) in self.ids.iter().zip(journals) {
            fs::write(path(id), journal).unwrap();
        }
        path(latest)
    }
}
