//! Python values as JSON and back. What JSON cannot hold is refused, with its place.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, PyTypeInfo};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Number, Value};
use strategy_runtime::bindings::MAX_DEPTH;

/// Becomes the Python value of its JSON.
pub struct Json<T>(pub T);

impl<'py, T: Serialize> IntoPyObject<'py> for Json<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let value = serde_json::to_value(self.0);
        to_python(py, &value.map_err(|cause| PyValueError::new_err(cause.to_string()))?)
    }
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(switch) => switch.into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(signed), _) => signed.into_bound_py_any(py),
            (None, Some(large)) => large.into_bound_py_any(py),
            (None, None) => number.as_f64().into_bound_py_any(py),
        },
        Value::Array(items) => {
            let items: PyResult<Vec<_>> = items.iter().map(|item| to_python(py, item)).collect();
            items?.into_bound_py_any(py)
        }
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            for (key, field) in fields {
                dict.set_item(key, to_python(py, field)?)?;
            }
            Ok(dict.into_any())
        }
    }
}

/// `what` names the value in an error, as in "the input".
pub fn from_python(value: &Bound<'_, PyAny>, what: &str) -> PyResult<Value> {
    convert(value, 0).map_err(|Misfit { cause, steps }| {
        let path: String = steps.iter().rev().take(12).map(String::as_str).collect();
        let place = if path.is_empty() { path } else { format!(" at {path}") };
        let message = format!("{what} is not JSON{place}: {}", cause.value(value.py()));
        match cause.is_instance_of::<PyTypeError>(value.py()) {
            true => PyTypeError::new_err(message),
            false => PyValueError::new_err(message),
        }
    })
}

/// Reads a Rust type from the JSON of a Python value.
pub fn parse<T: DeserializeOwned>(value: &Bound<'_, PyAny>, what: &str) -> PyResult<T> {
    serde_json::from_value(from_python(value, what)?)
        .map_err(|cause| PyValueError::new_err(format!("{what}: {cause}")))
}

/// What does not fit, and the steps from there out to the top.
struct Misfit {
    cause: PyErr,
    steps: Vec<String>,
}

impl Misfit {
    fn new<E: PyTypeInfo>(cause: String) -> Self {
        PyErr::new::<E, _>(cause).into()
    }

    fn under(mut self, step: impl std::fmt::Debug) -> Self {
        self.steps.push(format!("[{step:?}]"));
        self
    }
}

impl From<PyErr> for Misfit {
    fn from(cause: PyErr) -> Self {
        Self { cause, steps: Vec::new() }
    }
}

fn convert(value: &Bound<'_, PyAny>, depth: usize) -> Result<Value, Misfit> {
    let wrong = Misfit::new::<PyValueError>;
    if value.is_none() {
        Ok(Value::Null)
    } else if let Ok(switch) = value.cast::<PyBool>() {
        Ok(switch.is_true().into())
    } else if value.is_instance_of::<PyInt>() {
        let signed = value.extract::<i64>().map(Value::from);
        let whole = signed.or_else(|_| value.extract::<u64>().map(Value::from));
        whole.map_err(|_| wrong("the int needs more than 64 bits; pass it as a str".into()))
    } else if let Ok(text) = value.cast::<PyString>() {
        Ok(text.to_str()?.into())
    } else if let Ok(float) = value.cast::<PyFloat>() {
        let number = Number::from_f64(float.value()).map(Value::Number);
        number.ok_or_else(|| wrong(format!("there is no number {float}; use None or a str")))
    } else if depth >= MAX_DEPTH {
        Err(wrong(format!("it holds itself, or nests deeper than {MAX_DEPTH} levels")))
    } else if let Ok(dict) = value.cast::<PyDict>() {
        // A copy, since Python code that runs on the way could change the dict.
        convert_fields(&dict.copy()?, depth + 1)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        let item = |(index, item): (usize, PyResult<Bound<'_, PyAny>>)| {
            convert(&item?, depth + 1).map_err(|misfit| misfit.under(index))
        };
        value.try_iter()?.enumerate().map(item).collect()
    } else {
        static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let plain = PLAIN.import(value.py(), "strategy_runtime._schema", "plain")?;
        convert(&plain.call1((value,))?, depth + 1)
    }
}

fn convert_fields(dict: &Bound<'_, PyDict>, depth: usize) -> Result<Value, Misfit> {
    let mut fields = Map::new();
    for (key, field) in dict {
        let Ok(name) = key.cast::<PyString>() else {
            let cause = format!("the key {} is not a str", key.repr()?);
            return Err(Misfit::new::<PyTypeError>(cause));
        };
        let name = name.to_str()?;
        fields.insert(name.into(), convert(&field, depth).map_err(|misfit| misfit.under(name))?);
    }
    Ok(fields.into())
}
