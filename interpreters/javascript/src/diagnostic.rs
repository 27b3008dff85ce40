//! Messages for the script's author, as the host takes them.

use serde_json::{Value, json};

use crate::{cell, host};

/// A place in a file as its author wrote it. Both count from 1, and columns count characters.
#[derive(Clone, Copy)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub struct Diagnostic {
    pub message: String,
    pub position: Option<Position>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), position: None, help: None }
    }

    pub fn at(self, position: Position) -> Self {
        Self { position: Some(position), ..self }
    }

    pub fn help(self, help: Option<impl Into<String>>) -> Self {
        Self { help: help.map(Into::into), ..self }
    }

    pub fn warn(self) {
        host::note("warning", &self.into_json());
    }

    /// Reports a mistake that `check` found.
    pub fn report(self) {
        host::note("error", &self.into_json());
    }

    pub fn fail(self) -> ! {
        host::fail(&self.into_json().to_string())
    }

    /// Fails the script. It returns only in a REPL's cell, as the interpreter must outlive that.
    pub fn raise(self) {
        if !cell::note_failure() {
            self.fail();
        }
        host::raise(&self.into_json().to_string());
    }

    pub fn overflow(self) -> ! {
        let mut json = self.into_json();
        json["stack_overflow"] = true.into();
        host::fail(&json.to_string())
    }

    fn into_json(self) -> Value {
        let (line, column) = self.position.map(|at| (at.line, at.column)).unzip();
        json!({ "message": self.message, "line": line, "column": column, "help": self.help })
    }
}
