//! Messages for the script's author: thrown to the script, or sent to the host.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Write;

use rhai::{Dynamic, EvalAltResult, Map, Position};

use crate::{host, json, modules};

thread_local!(static WARNED: RefCell<BTreeSet<Position>> = RefCell::default());

pub type Fallible<T> = Result<T, Box<EvalAltResult>>;

pub struct Diagnostic {
    pub message: String,
    pub position: Position,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), position: Position::NONE, help: None }
    }

    pub fn at(self, position: Position) -> Self {
        Self { position, ..self }
    }

    /// Adds a line of advice.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(match self.help {
            Some(earlier) => format!("{earlier}\n{}", help.into()),
            None => help.into(),
        });
        self
    }

    pub fn maybe_help(self, help: Option<impl Into<String>>) -> Self {
        match help {
            Some(help) => self.help(help),
            None => self,
        }
    }

    pub fn warn(self) {
        host::note("warning", &self.into_json(""));
    }

    /// Warns of something that a running script did, once for each place.
    pub fn warn_once(position: Position, warning: impl FnOnce() -> Self) {
        if WARNED.with_borrow_mut(|warned| warned.insert(position)) {
            warning().at(position).warn();
        }
    }

    pub fn has_warned(position: Position) -> bool {
        WARNED.with_borrow(|warned| warned.contains(&position))
    }

    /// Names a position in a module in the message, since the host shows only the script's lines.
    pub fn in_module(self, position: Position) -> Self {
        match modules::describe(position) {
            Some(place) => Self { message: format!("on {place}: {}", self.message), ..self },
            None => self,
        }
    }

    /// Reports a mistake that `check` found.
    pub fn report(self) {
        host::note("error", &self.into_json(""));
    }

    /// Ends the run as failed.
    pub fn fail(self) -> ! {
        host::fail(self.into_json("").as_bytes())
    }

    /// Ends the run as a stack overflow. That is a limit, so no script can catch it.
    pub fn overflow(self) -> ! {
        host::fail(self.into_json(",\"stack_overflow\":true").as_bytes())
    }

    fn into_json(self, more_fields: &str) -> String {
        let position = self.position;
        let Self { message, help, .. } = self.in_module(position);
        let mut out = String::from("{\"message\":");
        json::write_string(&mut out, &message);
        write_position(&mut out, position);
        if let Some(help) = &help {
            out.push_str(",\"help\":");
            json::write_string(&mut out, help);
        }
        out + more_fields + "}"
    }
}

/// Appends the `line` and `column` fields to an open JSON object.
pub fn write_position(out: &mut String, position: Position) {
    let position = modules::in_script(position);
    if let Some(line) = position.line() {
        let _ = write!(out, ",\"line\":{line},\"column\":{}", position.position().unwrap_or(1));
    }
}

/// The error is thrown as a map, so that `e.message` works in every `catch`.
impl From<Diagnostic> for Box<EvalAltResult> {
    fn from(diagnostic: Diagnostic) -> Self {
        let mut error = Map::from([("message".into(), diagnostic.message.into())]);
        error.extend(diagnostic.help.map(|help| ("help".into(), help.into())));
        EvalAltResult::ErrorRuntime(error.into(), diagnostic.position).into()
    }
}

/// A value's type, as `type_of` names it.
pub fn type_of(value: &Dynamic) -> &'static str {
    crate::engine::get().map_type_name(value.type_name())
}

/// The start of a text, short enough to quote.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
