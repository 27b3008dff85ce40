//! Streaming a view of a journal to stdout or to a file.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::base::folders::write_by_rename;
use crate::cli::terminal::console::{self, Stdout};
use crate::{Error, Journal, Result};

/// A buffered destination that remembers why it failed, which its writer's error does not say.
pub(super) struct Output<'a> {
    to: BufWriter<&'a mut dyn Write>,
    failure: Option<io::Error>,
}

impl Output<'_> {
    pub fn put(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.write_all(text.as_ref().as_bytes()).map_err(|cause| Error::host(cause.to_string()))
    }

    fn remember<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|cause| self.failure.insert(cause).kind().into())
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.to.write_all(bytes).map(|()| bytes.len());
        self.remember(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        let flushed = self.to.flush();
        self.remember(flushed)
    }
}

pub(super) fn to_stdout(view: impl FnOnce(&mut Output<'_>) -> Result<()>) -> Result<()> {
    fill(&mut Stdout, view).unwrap_or_else(|cause| console::written(Err(cause)))
}

/// Writes `path` whole or not at all, and for this user alone, as the journal itself is.
pub(super) fn to_file(
    path: &Path,
    journal: &Journal,
    view: impl FnOnce(&mut Output<'_>) -> Result<()>,
) -> Result<()> {
    if path == Path::new("-") {
        return to_stdout(view);
    }
    let real = path.canonicalize().unwrap_or_else(|_| Path::new(".").join(path));
    if journal.path().and_then(|own| own.canonicalize().ok()).as_ref() == Some(&real) {
        let error = Error::invalid("this is the journal itself, which would be lost");
        return Err(error.with_help("name another file").in_file(path));
    }
    if real.is_dir() {
        return Err(Error::invalid("this is a folder").with_help("name a file").in_file(path));
    }
    let unwritable = |cause| Error::unwritable(path, &cause);
    // A device or a pipe is written to, and not replaced.
    if real.exists() && !real.is_file() {
        let mut file = OpenOptions::new().write(true).open(&real).map_err(unwritable)?;
        return fill(&mut file, view).map_err(unwritable)?;
    }
    let written = write_by_rename(&real, |file| fill(file, view)?.map_err(io::Error::other));
    written.map_err(|cause| cause.downcast().unwrap_or_else(unwritable))
}

/// The outer error is the destination's, and the inner one the journal's.
fn fill(
    to: &mut dyn Write,
    view: impl FnOnce(&mut Output<'_>) -> Result<()>,
) -> io::Result<Result<()>> {
    let mut output = Output { to: BufWriter::with_capacity(64 << 10, to), failure: None };
    let viewed = view(&mut output);
    output.failure.take().map_or_else(|| output.to.flush(), Err)?;
    Ok(viewed)
}
