//! Chaos campaigns: whole, or in ranges of trials that any process can run.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Mutex;

use futures_util::TryFutureExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Deserialize;
use strategy_runtime::chaos::{self, Verdict};
use strategy_runtime::{Fault, bindings};

use crate::job::Job;
use crate::journal::Journal;
use crate::json::{Json, from_python, parse};
use crate::raise;
use crate::runs::{Runtime, Strategy};
use crate::schedule::lock;
use crate::setup::{Setup, set_up};

/// A campaign that has not started.
#[pyclass(frozen)]
pub struct Campaign(Mutex<Option<chaos::Campaign>>);

#[derive(Deserialize)]
struct Options {
    args: Option<Vec<String>>,
    seed: Option<u64>,
    trials: Option<u64>,
    faults: Option<Vec<Fault>>,
    fail_on: Option<Vec<Verdict>>,
    live: Option<bool>,
    threads: Option<NonZeroUsize>,
}

#[pymethods]
impl Campaign {
    #[new]
    fn new(
        runtime: &Runtime,
        setup: &Setup,
        strategy: &Strategy,
        input: &Bound<'_, PyAny>,
        options: &Bound<'_, PyAny>,
        check: Option<&Strategy>,
        tools_from: Option<&Journal>,
    ) -> PyResult<Self> {
        use chaos::Campaign as Builder;
        let options: Options = parse(options, "the campaign's options")?;
        let mut it = set_up!(Builder::new(&runtime.0, &strategy.0), setup);
        if !input.is_none() {
            it = it.input(from_python(input, "the input")?);
        }
        it = options.args.into_iter().fold(it, Builder::args);
        it = options.seed.into_iter().fold(it, Builder::seed);
        it = options.trials.into_iter().fold(it, Builder::trials);
        it = options.faults.into_iter().fold(it, Builder::faults);
        it = options.fail_on.into_iter().fold(it, Builder::fail_on);
        it = options.live.into_iter().fold(it, Builder::live);
        it = options.threads.into_iter().fold(it, Builder::threads);
        it = check.map(|check| &check.0).into_iter().fold(it, Builder::check);
        it = tools_from.map(|journal| &journal.0).into_iter().fold(it, Builder::tools_from);
        Ok(Self(Mutex::new(Some(it))))
    }

    fn run(&self) -> PyResult<Job> {
        Ok(Job::new(self.take()?.into_future().map_ok(CampaignResults)))
    }

    fn prepare(&self) -> PyResult<Job> {
        Ok(Job::new(bindings::Trials::prepare(self.take()?).map_ok(Trials)))
    }
}

impl Campaign {
    fn take(&self) -> PyResult<chaos::Campaign> {
        lock(&self.0).take().ok_or_else(|| PyValueError::new_err("the campaign has started"))
    }
}

#[pyclass(frozen)]
pub struct Trials(bindings::Trials);

#[pymethods]
impl Trials {
    fn record(&self) -> Journal {
        Journal(self.0.record().clone())
    }

    fn run(&self, start: u64, stop: u64) -> Job {
        let trials = self.0.clone();
        Job::new(async move { trials.run(start..stop).await.map(Json) })
    }

    fn finish(&self, parts: &Bound<'_, PyAny>) -> PyResult<Job> {
        let (trials, parts) = (self.0.clone(), parse(parts, "the trials")?);
        Ok(Job::new(async move { trials.finish(parts).await.map(CampaignResults) }))
    }
}

#[pyclass(frozen)]
pub struct CampaignResults(chaos::Results);

#[pymethods]
impl CampaignResults {
    fn fields(&self) -> Json<&chaos::Results> {
        Json(&self.0)
    }

    fn saved(&self, folder: PathBuf) -> PyResult<Self> {
        let mut results = self.0.clone();
        results.save(folder).map(|()| Self(results)).map_err(raise)
    }

    fn to_markdown(&self) -> String {
        self.0.to_markdown()
    }

    fn to_junit(&self) -> String {
        self.0.to_junit()
    }

    fn to_html(&self) -> String {
        self.0.to_html()
    }
}
