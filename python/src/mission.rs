//! Missions: starting and resuming them, and looking at or stopping those in a store.

use std::path::PathBuf;

use futures_util::TryFutureExt;
use pyo3::prelude::*;
use serde::Deserialize;
use strategy_runtime::mission::{self, Spec};

use crate::job::Job;
use crate::journal::Store;
use crate::json::{Json, from_python, parse};
use crate::raise;
use crate::runs::Runtime;
use crate::setup::{Setup, on_unknown, set_up};

#[derive(FromPyObject)]
enum Written {
    Text(String),
    File(PathBuf),
}

#[derive(Deserialize)]
struct Options {
    seed: Option<u64>,
    dry_run: Option<bool>,
    trust_model: Option<bool>,
    on_unknown: Option<String>,
    replace_policy: Option<bool>,
}

/// A mission's status.
#[pyclass(frozen)]
pub struct Mission(mission::Status);

#[pymethods]
impl Mission {
    #[staticmethod]
    fn start(
        runtime: &Runtime,
        setup: &Setup,
        spec: Written,
        input: &Bound<'_, PyAny>,
        options: &Bound<'_, PyAny>,
    ) -> PyResult<Job> {
        let spec = match spec {
            Written::Text(text) => Spec::from_toml(&text, None),
            Written::File(path) => Spec::from_file(path),
        };
        let mut spec = spec.map_err(raise)?;
        if !input.is_none() {
            spec = spec.input(from_python(input, "the input")?);
        }
        pursue(mission::start(&runtime.0, &spec), setup, options)
    }

    #[staticmethod]
    fn resume(
        runtime: &Runtime,
        setup: &Setup,
        id: &str,
        options: &Bound<'_, PyAny>,
    ) -> PyResult<Job> {
        pursue(mission::resume(&runtime.0, id), setup, options)
    }

    #[staticmethod]
    fn read(py: Python<'_>, store: &Store, id: &str) -> PyResult<Self> {
        py.detach(|| mission::status(&store.0, id)).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn all(py: Python<'_>, store: &Store) -> PyResult<Vec<Self>> {
        let read = || mission::list(&store.0)?.map(|status| status.map(Self)).collect();
        py.detach::<strategy_runtime::Result<_>, _>(read).map_err(raise)
    }

    #[staticmethod]
    fn pause(store: &Store, id: String) -> Job {
        let store = store.0.clone();
        Job::new(async move { mission::pause(&store, &id).await.map(Self) })
    }

    #[staticmethod]
    fn abort(store: &Store, id: String) -> Job {
        let store = store.0.clone();
        Job::new(async move { mission::abort(&store, &id).await.map(Self) })
    }

    fn fields(&self) -> Json<&mission::Status> {
        Json(&self.0)
    }

    fn to_markdown(&self) -> String {
        self.0.to_markdown()
    }

    fn to_html(&self) -> String {
        self.0.to_html()
    }
}

fn pursue(it: mission::Mission, setup: &Setup, options: &Bound<'_, PyAny>) -> PyResult<Job> {
    use mission::Mission as Builder;
    let options: Options = parse(options, "the mission's options")?;
    let unknown = options.on_unknown.as_deref().map(on_unknown).transpose()?;
    let mut it = set_up!(it, setup).on_unknown(unknown.unwrap_or_default());
    it = options.seed.into_iter().fold(it, Builder::seed);
    it = options.dry_run.into_iter().fold(it, Builder::dry_run);
    it = options.trust_model.into_iter().fold(it, Builder::trust_model);
    it = it.replace_policy(options.replace_policy.unwrap_or_default());
    Ok(Job::new(it.into_future().map_ok(Mission)))
}
