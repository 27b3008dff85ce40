//! `Lean`: the code tool as a model sees it, which is what `serve --language` shows.

use pyo3::prelude::*;
use serde_json::{Map, Value, json};
use strategy_runtime::lean::{self, Definition, Media, Shown};
use strategy_runtime::{Catalogue, bindings};

use crate::job::Job;
use crate::json::{Json, from_python, parse};
use crate::raise;
use crate::runs::Report;
use crate::setup::Setup;

#[pyclass(frozen)]
pub struct Lean(lean::Lean);

#[pymethods]
impl Lean {
    #[new]
    fn new(language: &str, max_result: u32) -> PyResult<Self> {
        lean::Lean::new(language, max_result as usize).map(Self).map_err(raise)
    }

    /// Each tool's name, description and input schema.
    fn definitions(&self, setup: &Setup) -> Json<Vec<(&'static str, String, Value)>> {
        let all = self.0.definitions(&setup.policy, &setup.tools).into_iter();
        Json(all.map(|it: Definition| (it.name, it.description, it.input_schema)).collect())
    }

    fn search(&self, setup: &Setup, query: String, limit: Option<usize>, offset: usize) -> Job {
        let lean = self.0;
        of_catalogue(setup, move |catalogue| lean.search(catalogue, &query, limit, offset))
    }

    fn describe(&self, setup: &Setup, names: Vec<String>) -> Job {
        let lean = self.0;
        of_catalogue(setup, move |catalogue| lean.describe(catalogue, &names))
    }

    /// `error` is shown if the report has none of its own.
    fn result(
        &self,
        py: Python<'_>,
        report: &Report,
        keys: Vec<(String, String)>,
        error: &Bound<'_, PyAny>,
    ) -> PyResult<Json<Value>> {
        let mut report = report.0.clone();
        if report.error.is_none() {
            report.error = parse(error, "the error")?;
        }
        let keys: Vec<_> = keys.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        Ok(py.detach(|| shown(self.0.result(report, &keys))))
    }

    fn page(&self, report: &Report, path: &str, offset: usize) -> PyResult<Json<Value>> {
        let mut report = json!(report.0);
        // Where the host keeps its files is not the model's business.
        report.as_object_mut().and_then(|fields| fields.shift_remove("journal"));
        self.0.page(report, path, offset).map(shown).map_err(raise)
    }
}

fn of_catalogue(setup: &Setup, view: impl FnOnce(&Catalogue) -> Shown + Send + 'static) -> Job {
    let (tools, policy) = (setup.tools.clone(), setup.policy.clone());
    setup.until_cancelled(async move {
        let catalogue = tools.catalogue(&policy).await;
        Ok(shown(view(&catalogue)))
    })
}

fn shown(Shown { text, media, is_error }: Shown) -> Json<Value> {
    let media: Vec<Value> =
        media.into_iter().map(|Media { mime_type, data, .. }| json!([mime_type, data])).collect();
    Json(json!({ "text": text, "media": media, "is_error": is_error }))
}

/// A model's arguments, mended where they are plainly meant as what `schema` asks for.
#[pyfunction]
pub fn read_as_meant(
    args: &Bound<'_, PyAny>,
    schema: &Bound<'_, PyAny>,
) -> PyResult<Json<Map<String, Value>>> {
    let mut args: Map<String, Value> = parse(args, "the arguments")?;
    lean::read_as_meant(&mut args, &from_python(schema, "the schema")?);
    Ok(Json(args))
}

#[pyfunction]
pub fn primer(language: Option<&str>) -> PyResult<&'static str> {
    bindings::primer(language).map_err(raise)
}
