//! `strategy_runtime._native`: the library, for the Python package beside this crate to wrap.
//!
//! No thread of Rust's ever runs Python. Work for Python goes on a queue that the package's own
//! daemon threads serve, so a tool that never returns holds up neither a deadline nor an exit.

mod chaos;
mod job;
mod journal;
mod json;
mod lean;
mod mission;
mod request;
mod runs;
mod scenario;
mod schedule;
mod setup;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// The library's error as the package's.
fn raise(error: strategy_runtime::Error) -> PyErr {
    let kind = serde_json::json!(error.kind()).as_str().map(String::from);
    let (file, found) = (error.file().map(PathBuf::from), error.diagnostic());
    let parts = (error.to_string(), kind, file, found.line, found.help.clone());
    Python::attach(|py| {
        let made = py
            .import("strategy_runtime._errors")
            .and_then(|errors| errors.call_method1("from_native", parts));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Runs the `strategy` command.
#[pyfunction]
fn main(py: Python<'_>, args: Vec<OsString>, itself: PathBuf) -> u8 {
    py.detach(|| strategy_runtime::cli::main(args, itself))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        chaos::{Campaign, CampaignResults, Trials},
        job::{Cancel, Job},
        journal::{Journal, Store},
        lean::{Lean, primer, read_as_meant},
        main,
        mission::Mission,
        request::Request,
        runs::{Repl, Report, Runtime, Strategy},
        scenario::{Exam, Scenario},
        schedule::{after_fork, next_errand},
        setup::{Setup, Tools},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        strategy_runtime::bindings::word_remedies_for_python();
        Ok(())
    }
}
