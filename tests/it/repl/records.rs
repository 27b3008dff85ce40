//! A REPL's journals: exporting and pruning them, and what cannot be a cell.

use std::fs::{self, File};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use strategy_runtime::{Journal, Policy, Report, Retention, RunFilter, Strategy};

use super::{Work, ok};
use crate::support::servers::repository;
use crate::support::{Home, builder};

async fn three_cells(work: &Work) -> Vec<Report> {
    let mut cells = Vec::new();
    for source in ["const a = await tool('shop.pay', 40)", "const b = a + 1", "b + 1"] {
        cells.push(ok(work.cell(source).await.unwrap()));
    }
    cells
}

fn prune(work: &Work, keep: usize, dry_run: bool) -> usize {
    let mut retention = Retention::default();
    (retention.keep, retention.dry_run) = (Some(keep), dry_run);
    work.home.store().prune(&retention).unwrap().removed.len()
}

#[tokio::test]
async fn an_export_carries_the_earlier_cells_and_replays_alone() {
    let (work, elsewhere) = (Work::new(Strategy::javascript, true), Home::new());
    let path = elsewhere.path("cell.jsonl");
    three_cells(&work).await[2].record().export(File::create(&path).unwrap()).unwrap();
    drop(work);
    let (runtime, journal) = (builder().build().unwrap(), Journal::open(&path).unwrap());
    journal.verify().unwrap();
    let replayed = runtime.replay(&journal).await.unwrap();
    assert_eq!((replayed.divergence, replayed.output), (None, 42.into()));
    let changed = runtime.replay(&journal).with(&Strategy::javascript("b + 2")).await.unwrap();
    assert_eq!((changed.divergence.is_some(), changed.output), (true, 43.into()));
}

#[tokio::test]
async fn a_repl_whose_earlier_cell_is_edited_or_missing_says_so_until_it_is_reset() {
    let work = Work::new(Strategy::javascript, false);
    let cells = three_cells(&work).await;
    let path = cells[0].journal.as_ref().unwrap();
    let whole = fs::read_to_string(path).unwrap();
    let edited = whole.replace(r#""ok":40"#, r#""ok":41"#);
    for text in [&edited, &whole[..whole.find(r#"{"type":"end""#).unwrap()]] {
        fs::write(path, text).unwrap();
        let error = work.cell("b").await.unwrap_err();
        assert!(error.to_string().contains(&cells[0].run_id), "{error}");
    }
    fs::remove_file(path).unwrap();
    assert!(work.cell("b").await.unwrap_err().to_string().contains("is missing"));
    work.repl.reset().await.unwrap();
    assert_eq!(work.value("typeof b").await, "undefined");
}

#[tokio::test]
async fn a_prune_keeps_a_repl_whole_or_removes_it_whole() {
    let work = Work::new(Strategy::javascript, false);
    three_cells(&work).await;
    assert_eq!(prune(&work, 1, false), 0);
    assert_eq!((prune(&work, 0, true), work.value("a + b").await), (3, 81.into()));

    // It waits for someone, and so do the cells that it needs.
    let asking = Policy::new().ask("shop.pay");
    work.cell("await tool('shop.pay', 1)").policy(asking).await.unwrap();
    assert_eq!(prune(&work, 0, false), 0);
    work.value("b").await;
    assert_eq!(prune(&work, 0, false), 6);
    let store = work.home.store();
    assert!(store.list(&RunFilter::default()).unwrap().is_empty());
    assert_eq!(fs::read_dir(store.path().join("repls")).unwrap().count(), 0);
    assert_eq!(work.cell("1").await.unwrap().cell, Some(1));
}

#[tokio::test]
async fn a_prune_tells_a_repl_from_an_earlier_one_of_its_name() {
    let work = Work::new(Strategy::javascript, false);
    let old = three_cells(&work).await;
    work.repl.reset().await.unwrap();
    work.value("const c = 1").await;
    assert_eq!(prune(&work, 2, false), 0);
    work.replays(&old[2]).await;
    assert_eq!((prune(&work, 1, false), work.value("c").await), (3, 1.into()));
}

#[tokio::test]
async fn a_bad_name_and_another_language_are_refused_and_leave_no_cell() {
    let work = Work::new(Strategy::javascript, true);
    for name in ["", "..", "../runs/x", "a/b", ".hidden", "-x", "é", "a\0", &"a".repeat(65)] {
        assert!(work.runtime.repl(name).is_err(), "{name:?}");
    }
    work.value("1").await;
    for (script, said) in [
        (Strategy::python("1"), "this REPL runs JavaScript, and the cell is Python"),
        (Strategy::rhai("1"), "cannot be Rhai"),
        (Strategy::wasm("(module)"), "cannot be a module"),
    ] {
        let error = work.repl.run(&script).await.unwrap_err();
        assert!(error.to_string().contains(said), "{error}");
    }
    assert_eq!(work.cell("1").await.unwrap().cell, Some(2));
}

#[tokio::test]
async fn the_sample_replays_and_its_repl_goes_on_with_the_interpreter_that_it_began_on() {
    let path = repository().join("tests/fixtures/format-2/repl-cell.jsonl");
    let (home, sample) = (Home::new(), Journal::open(&path).unwrap());
    let replayed = home.runtime().replay(&sample).await.unwrap();
    assert_eq!((replayed.divergence, replayed.output, replayed.cell), (None, 3.into(), Some(4)));

    // Lays out the store that it was exported from.
    let text = fs::read_to_string(path).unwrap();
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    let carried: Value = lines.remove(1).parse().unwrap();
    let keep = |name: &str, content: &[u8]| home.write(&format!("../store/{name}"), content);
    let earlier = carried["cells"].as_array().unwrap().iter().map(|cell| cell.as_str().unwrap());
    for journal in earlier.chain([&*lines.concat()]) {
        let start: Value = journal.lines().next().unwrap().parse().unwrap();
        let [id, hash] =
            [&start["run_id"], &start["program"]["module"]].map(|it| it.as_str().unwrap());
        let module = BASE64_STANDARD.decode(carried["base64"].as_str().unwrap()).unwrap();
        keep(&format!("modules/{hash}.wasm"), &module);
        keep(&format!("runs/{id}.jsonl"), journal.as_bytes());
        keep("repls/sample", id.as_bytes());
    }
    let next = home.runtime().repl("sample").unwrap().run(&Strategy::javascript("'new'"));
    assert_eq!(ok(next.await.unwrap()).output, 4);
}
