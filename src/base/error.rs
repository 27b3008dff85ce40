//! What went wrong: `Error` when the host cannot go on, `Diagnostic` for a fault in a strategy.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// The result of asking the host for something.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message about a strategy or a file, with its place and remedy where they are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong. It may hold a guest's or a tool's text.
    pub message: String,
    /// The line, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The column in characters, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (Some(line), Some(column)) => write!(f, "line {line}, column {column}: ")?,
            (Some(line), None) => write!(f, "line {line}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)?;
        if let Some(help) = &self.help {
            write!(f, " ({help})")?;
        }
        Ok(())
    }
}

/// The host could not do what was asked. A strategy that fails is a [`Report`](crate::Report).
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    file: Option<PathBuf>,
    diagnostic: Diagnostic,
}

/// Whose problem an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, a setting or a request is wrong.
    Invalid,
    /// A journal's chain is broken.
    Damaged,
    /// Another process holds the run.
    Busy,
    /// A campaign's strategy does not work even with no fault.
    Baseline,
    /// The machine failed us, as with a full disk.
    Host,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, diagnostic: Diagnostic) -> Self {
        Self(Box::new(Details { kind, file: None, diagnostic }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, Diagnostic::new(message))
    }

    pub(crate) fn host(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Host, Diagnostic::new(message))
    }

    pub(crate) fn cannot_read(cause: &io::Error) -> Self {
        Self::invalid(format!("cannot read it: {cause}"))
    }

    /// A file that the user named cannot be read.
    pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Self {
        Self::cannot_read(cause).in_file(path)
    }

    /// A file of the host's own cannot be written.
    pub(crate) fn unwritable(path: &Path, cause: &io::Error) -> Self {
        Self::host(format!("cannot write it: {cause}")).in_file(path)
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.diagnostic.help = Some(help.into());
        self
    }

    pub(crate) fn with_help_if_any(self, help: Option<impl Into<String>>) -> Self {
        match help {
            Some(help) => self.with_help(help),
            None => self,
        }
    }

    pub(crate) fn in_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.file = Some(path.into());
        self
    }

    /// Places the error on a line, and on a column unless that is 0.
    pub(crate) fn at(mut self, line: usize, column: usize) -> Self {
        self.0.diagnostic.line = u32::try_from(line).ok();
        self.0.diagnostic.column = u32::try_from(column).ok().filter(|&column| column > 0);
        self
    }

    /// Places the error at a byte of `text`.
    pub(crate) fn at_offset(self, text: &str, offset: Option<usize>) -> Self {
        let Some(before) = offset.and_then(|offset| text.get(..offset)) else { return self };
        let column = before.chars().rev().take_while(|&c| c != '\n').count();
        self.at(1 + before.matches('\n').count(), 1 + column)
    }

    /// Whose problem it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file at fault.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The cause, its place in [`file`](Self::file), and the remedy.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0.diagnostic
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            write!(f, "{}: ", file.display())?;
        }
        self.0.diagnostic.fmt(f)
    }
}

impl std::error::Error for Error {}
