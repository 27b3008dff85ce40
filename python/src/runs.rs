//! `Runtime`, `Repl`, `Strategy` and `Report`: running, resuming, replaying and checking.

use std::path::PathBuf;

use futures_util::TryFutureExt;
use pyo3::prelude::*;
use serde::Deserialize;
use strategy_runtime as lib;
use strategy_runtime::chaos::Schedule;
use strategy_runtime::{Fault, bindings};

use crate::job::Job;
use crate::journal::{Journal, Store};
use crate::json::{Json, from_python, parse, to_python};
use crate::raise;
use crate::setup::{Setup, on_unknown, set_up};

#[pyclass(frozen)]
pub struct Runtime(pub lib::Runtime);

#[derive(Deserialize)]
struct RunOptions {
    args: Option<Vec<String>>,
    seed: Option<u64>,
    dry_run: Option<bool>,
    inject: Option<Vec<Fault>>,
    repl: Option<String>,
}

#[pymethods]
impl Runtime {
    /// `cache` is a folder; without one, `caches` chooses between the user's and none.
    #[new]
    fn new(
        caches: bool,
        cache: Option<PathBuf>,
        pool: u32,
        helper: Option<PathBuf>,
    ) -> PyResult<Self> {
        let mut builder = lib::Runtime::builder().pool(pool);
        if cache.is_some() || !caches {
            builder = builder.cache(cache);
        }
        builder = helper.into_iter().fold(builder, |builder, path| builder.compile_helper(path));
        builder.build().map(Self).map_err(raise)
    }

    fn with_store(&self, store: &Store) -> Self {
        Self(bindings::with_store(&self.0, store.0.clone()))
    }

    fn run(
        &self,
        setup: &Setup,
        strategy: &Strategy,
        input: &Bound<'_, PyAny>,
        options: &Bound<'_, PyAny>,
        schedule: Option<PathBuf>,
        tools_from: Option<&Journal>,
    ) -> PyResult<Job> {
        let options: RunOptions = parse(options, "the run's options")?;
        let run = match &options.repl {
            Some(name) => self.0.repl(name).map_err(raise)?.run(&strategy.0),
            None => self.0.run(&strategy.0),
        };
        let mut run = set_up!(run, setup);
        if let Some(file) = schedule {
            run = run.schedule(&Schedule::from_file(file).map_err(raise)?);
        }
        if let Some(journal) = tools_from {
            let (policy, tools) =
                bindings::stand_in(&journal.0, &setup.policy, &setup.tools).map_err(raise)?;
            run = run.policy(policy).tools(tools);
        }
        run = options.inject.into_iter().flatten().fold(run, lib::Run::inject);
        if !input.is_none() {
            run = run.input(from_python(input, "the input")?);
        }
        run = options.args.into_iter().fold(run, lib::Run::args);
        run = options.seed.into_iter().fold(run, lib::Run::seed);
        Ok(reporting(run.dry_run(options.dry_run.unwrap_or_default()).into_future()))
    }

    fn repl(&self, name: &str) -> PyResult<Repl> {
        self.0.repl(name).map(Repl).map_err(raise)
    }

    fn resume(
        &self,
        setup: &Setup,
        journal: &Journal,
        unknown: &str,
        replace: bool,
    ) -> PyResult<Job> {
        let resume = set_up!(self.0.resume(&journal.0), setup).replace_policy(replace);
        Ok(reporting(resume.on_unknown(on_unknown(unknown)?).into_future()))
    }

    fn replay(&self, setup: &Setup, journal: &Journal, changed: Option<&Strategy>) -> Job {
        let replay = self.0.replay(&journal.0).limits(setup.policy.limits).cancel_on(&setup.cancel);
        reporting(changed.iter().fold(replay, |replay, it| replay.with(&it.0)).into_future())
    }

    fn check(&self, setup: &Setup, strategy: &Strategy) -> Job {
        let (runtime, strategy) = (self.0.clone(), strategy.0.clone());
        let (policy, tools) = (setup.policy.clone(), setup.tools.clone());
        setup.until_cancelled(
            async move { runtime.check(&strategy, &policy, &tools).await.map(Json) },
        )
    }
}

fn reporting(run: impl Future<Output = lib::Result<lib::Report>> + Send + 'static) -> Job {
    Job::new(run.map_ok(Report))
}

#[pyclass(frozen)]
pub struct Repl(lib::Repl);

#[pymethods]
impl Repl {
    fn reset(&self) -> Job {
        let repl = self.0.clone();
        Job::new(async move { repl.reset().await })
    }

    fn release(&self) {
        bindings::release_repl(&self.0);
    }
}

#[pyclass(frozen)]
pub struct Strategy(pub lib::Strategy);

#[pymethods]
impl Strategy {
    #[staticmethod]
    fn from_text(source: &str, language: Option<&str>) -> PyResult<Self> {
        bindings::script(language, source).map(Self).map_err(raise)
    }

    /// The name and the file extensions of each language.
    #[staticmethod]
    fn languages() -> Vec<(&'static str, Vec<&'static str>)> {
        bindings::languages().into_iter().map(|(id, endings)| (id, endings.to_vec())).collect()
    }

    #[staticmethod]
    fn wasm(module: &[u8]) -> Self {
        Self(lib::Strategy::wasm(module))
    }

    #[staticmethod]
    fn from_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| lib::Strategy::from_file(path)).map(Self).map_err(raise)
    }

    fn named(&self, name: &str) -> Self {
        Self(self.0.clone().named(name))
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn script(&self) -> Option<&str> {
        self.0.script()
    }

    fn language(&self) -> Option<&str> {
        self.0.language()
    }

    fn module(&self) -> &[u8] {
        bindings::module_bytes(&self.0)
    }
}

/// Most callers want only the outcome and the output, so the rest is converted on demand.
#[pyclass(frozen)]
pub struct Report(pub lib::Report);

#[pymethods]
impl Report {
    fn outcome(&self) -> &'static str {
        self.0.outcome.as_str()
    }

    fn output<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.0.output)
    }

    fn fields(&self) -> Json<&lib::Report> {
        Json(&self.0)
    }

    fn record(&self) -> Journal {
        Journal(self.0.record().clone())
    }
}
