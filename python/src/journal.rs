//! `Journal` and `Store`: records, and the folders that keep them.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use serde_json::{Value, json};
use strategy_runtime as lib;
use strategy_runtime::{RecordedCall, RunFilter, RunSummary, Verified, bindings};

use crate::json::{Json, parse};
use crate::raise;
use crate::runs::{Report, Strategy};

#[pyclass(frozen)]
pub struct Journal(pub lib::Journal);

#[pymethods]
impl Journal {
    #[staticmethod]
    fn open(path: PathBuf) -> PyResult<Self> {
        lib::Journal::open(path).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn from_lines(lines: &[u8], module: &Strategy) -> PyResult<Self> {
        bindings::journal_from(lines.into(), &module.0).map(Self).map_err(raise)
    }

    fn lines(&self) -> PyResult<Vec<u8>> {
        bindings::lines_of(&self.0).map_err(raise)
    }

    fn language(&self) -> Option<&str> {
        bindings::language_of(&self.0)
    }

    fn own_module_hash(&self) -> Option<&str> {
        bindings::own_module_hash(&self.0)
    }

    fn module(&self) -> PyResult<Strategy> {
        bindings::module_of(&self.0).map(Strategy).map_err(raise)
    }

    fn run_id(&self) -> &str {
        self.0.run_id()
    }

    fn path(&self) -> Option<&Path> {
        self.0.path()
    }

    fn report(&self, py: Python<'_>) -> PyResult<Report> {
        py.detach(|| self.0.report()).map(Report).map_err(raise)
    }

    fn verify(&self, py: Python<'_>) -> PyResult<Json<Verified>> {
        py.detach(|| self.0.verify()).map(Json).map_err(raise)
    }

    fn export(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::new();
        py.detach(|| self.0.export(&mut bytes)).map_err(raise)?;
        Ok(bytes)
    }

    fn html(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| lib::cli::run_html(&self.0)).map_err(raise)
    }

    fn calls(&self, py: Python<'_>) -> PyResult<Json<Vec<Value>>> {
        let describe = |call: RecordedCall| {
            let (result, error) = match call.reply {
                Some(Ok(result)) => (Some(result), None),
                Some(Err(error)) => (None, Some(error)),
                None => (None, None),
            };
            json!({
                "seq": call.seq, "tool": call.tool, "args": call.args, "effect": call.effect,
                "status": call.status, "result": result, "error": error,
            })
        };
        let all = || Ok(bindings::calls_of(&self.0)?.into_iter().map(describe).collect());
        py.detach(all).map(Json).map_err(raise)
    }
}

#[pyclass(frozen)]
pub struct Store(pub lib::Store);

#[pymethods]
impl Store {
    #[new]
    fn new(folder: Option<PathBuf>) -> PyResult<Self> {
        let store = folder.map_or_else(lib::Store::from_env, |folder| Ok(lib::Store::new(folder)));
        store.map(Self).map_err(raise)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn find(&self, run: &str) -> PyResult<Journal> {
        self.0.find(run).map(Journal).map_err(raise)
    }

    fn runs(&self, py: Python<'_>, limit: Option<usize>) -> PyResult<Json<Vec<RunSummary>>> {
        let mut filter = RunFilter::default();
        filter.limit = limit;
        py.detach(|| self.0.list(&filter)).map(Json).map_err(raise)
    }

    fn keep(&self, py: Python<'_>, journal: &Journal) -> PyResult<Journal> {
        py.detach(|| bindings::keep(&self.0, &journal.0)).map(Journal).map_err(raise)
    }

    fn decide(
        &self,
        journal: &Journal,
        waiting: &Bound<'_, PyAny>,
        decision: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (waiting, decision) =
            (parse(waiting, "the request")?, parse(decision, "the decision")?);
        self.0.decide(&journal.0, &waiting, decision).map_err(raise)
    }
}
