//! `Job`: a future of the library's, which Python starts and then waits for or is told about.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::raise;
use crate::schedule::{Errand, Task, Work, lock, schedule};

/// A result, and the way to make a Python object of it.
type Output = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

#[pyclass(frozen)]
pub struct Job {
    unstarted: Mutex<Option<BoxFuture<'static, Output>>>,
    end: Arc<End>,
}

#[derive(Default)]
struct End {
    output: Mutex<Option<Output>>,
    reached: Condvar,
}

impl Job {
    pub fn new<T>(work: impl Future<Output = strategy_runtime::Result<T>> + Send + 'static) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let output = AssertUnwindSafe(work).catch_unwind().map(|done| -> Output {
            Box::new(move |py| match done {
                Ok(result) => result.map_err(raise)?.into_py_any(py),
                Err(_) => Err(PyRuntimeError::new_err("strategy panicked: please report this")),
            })
        });
        Self { unstarted: Mutex::new(Some(output.boxed())), end: Arc::default() }
    }

    fn task(&self, then: Option<Py<PyAny>>) -> Option<Arc<Task>> {
        let (work, end) = (lock(&self.unstarted).take()?, Arc::clone(&self.end));
        let whole = work.map(move |output| {
            *lock(&end.output) = Some(output);
            end.reached.notify_all();
            if let Some(then) = then {
                schedule(Work::Errand(Errand(Arc::new(then), None)));
            }
        });
        Some(Task::new(whole.boxed()))
    }
}

#[pymethods]
impl Job {
    /// Starts it on another thread. An errand calls `then` once it has ended.
    fn start(&self, then: Py<PyAny>) {
        self.task(Some(then)).into_iter().map(Work::Turn).for_each(schedule);
    }

    /// Whether it ends within `seconds`. If it has not started, its first turn is on this thread.
    fn wait(&self, py: Python<'_>, seconds: f64) -> bool {
        py.detach(|| {
            self.task(None).into_iter().for_each(Task::turn);
            let (output, patience) = (lock(&self.end.output), Duration::from_secs_f64(seconds));
            let waited = self.end.reached.wait_timeout_while(output, patience, |it| it.is_none());
            waited.unwrap_or_else(PoisonError::into_inner).0.is_some()
        })
    }

    /// Takes its result.
    fn result(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let output = lock(&self.end.output).take();
        output.ok_or_else(|| PyRuntimeError::new_err("the job has no result"))?(py)
    }
}

/// Stops the runs that were given it, from any thread. They end with the outcome `cancelled`.
#[pyclass(frozen, module = "strategy_runtime")]
pub struct Cancel(pub strategy_runtime::Cancel);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self(strategy_runtime::Cancel::new())
    }

    /// Fires the token.
    fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether it has fired.
    #[getter]
    fn cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}
