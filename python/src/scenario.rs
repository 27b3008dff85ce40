//! Scenarios, and exams of them. Cases and episodes cross as JSON, so any process can take them.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use strategy_runtime::bindings;
use strategy_runtime::scenario::{self, Case, Environment, Episode, Results};

use crate::job::Job;
use crate::journal::Journal;
use crate::json::{Json, from_python, parse};
use crate::raise;
use crate::runs::{Runtime, Strategy};
use crate::setup::{Setup, set_up};

#[pyclass(frozen)]
pub struct Scenario(scenario::Scenario);

#[pymethods]
impl Scenario {
    #[new]
    fn new(environment: PathBuf, name: &str) -> PyResult<Self> {
        let environment = Environment::from_file(environment).map_err(raise)?;
        environment.scenario(name).cloned().map(Self).map_err(raise)
    }

    #[staticmethod]
    fn names(environment: PathBuf) -> PyResult<Vec<String>> {
        let environment = Environment::from_file(environment).map_err(raise)?;
        Ok(environment.scenarios().iter().map(|it| it.name().into()).collect())
    }

    fn describe(&self) -> Json<Value> {
        Json(json!([self.0.description(), self.0.schema(), self.0.required_env()]))
    }

    fn case(&self, args: &Bound<'_, PyAny>) -> PyResult<Json<Case>> {
        self.0.case(from_python(args, "the arguments")?).map(Json).map_err(raise)
    }

    fn cases(&self, values: &Bound<'_, PyAny>, seed: u64) -> PyResult<Json<Vec<Case>>> {
        let values: Vec<Value> = parse(values, "the cases")?;
        self.0.cases(values, seed).map(Json).map_err(raise)
    }

    fn read_cases(&self, file: PathBuf, seed: u64) -> PyResult<Json<Vec<Case>>> {
        self.0.read_cases(file, seed).map(Json).map_err(raise)
    }

    fn sum_up(&self, seed: u64, episodes: &Bound<'_, PyAny>) -> PyResult<Json<Results>> {
        Ok(Json(Results::new(&self.0, seed, parse(episodes, "the episodes")?)))
    }
}

/// A case, and the file that it came from, which holds answers that a solver must not read.
#[derive(Deserialize)]
struct Shipped {
    #[serde(flatten)]
    case: Case,
    file: Option<PathBuf>,
}

impl Shipped {
    fn into_case(self) -> Case {
        self.file.into_iter().fold(self.case, bindings::read_from)
    }
}

#[pyclass(frozen)]
pub struct Exam(scenario::Exam);

#[pymethods]
impl Exam {
    #[new]
    fn new(
        runtime: &Runtime,
        setup: &Setup,
        scenario: &Scenario,
        solver: Option<(PyRef<'_, Strategy>, PyRef<'_, Setup>)>,
    ) -> Self {
        let exam = set_up!(scenario::Exam::new(&runtime.0, &scenario.0), setup);
        Self(solver.into_iter().fold(exam, |exam, (strategy, its)| {
            exam.solver(&strategy.0, its.policy.clone(), its.tools.clone())
        }))
    }

    fn run(&self, case: &Bound<'_, PyAny>) -> PyResult<Job> {
        let (exam, case) = (self.0.clone(), parse::<Shipped>(case, "the case")?.into_case());
        Ok(Job::new(async move { exam.run(&case).await.map(with_journals) }))
    }

    fn resume(&self, journal: &Journal, answer: &Bound<'_, PyAny>, replace: bool) -> PyResult<Job> {
        let exam = self.0.clone().replace_policy(replace);
        let (journal, answer) = (journal.0.clone(), parse(answer, "the answer")?);
        Ok(Job::new(async move { exam.resume(&journal, answer).await.map(with_journals) }))
    }

    fn run_all(&self, cases: &Bound<'_, PyAny>, jobs: usize) -> PyResult<Job> {
        let (exam, cases) = (self.0.clone(), parse::<Vec<Shipped>>(cases, "the cases")?);
        let cases = cases.into_iter().map(Shipped::into_case).collect();
        Ok(Job::new(async move {
            exam.check().await?;
            let episodes = exam.run_all(cases, jobs, |_| {}).await?;
            Ok(episodes.into_iter().map(with_journals).collect::<Vec<_>>())
        }))
    }
}

/// The scenario's journal comes first, and then the solver's.
fn with_journals(episode: Episode) -> (Json<Episode>, Vec<Journal>) {
    let reports = episode.report().into_iter().chain(episode.solver_reports());
    let journals = reports.map(|report| Journal(report.record().clone())).collect();
    (Json(episode), journals)
}
