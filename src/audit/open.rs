//! Opening a run that may have been killed as it began.

use std::fs::File;
use std::io::{BufRead, BufReader};

use crate::{Error, Journal, Result, Store};

impl Store {
    /// A run's journal, unless it was killed within its first line, and so had done nothing.
    pub(crate) fn begun(&self, id: &str) -> Result<Option<Journal>> {
        let (path, mut first_line) = (self.journal_path(id), Vec::new());
        File::open(&path)
            .and_then(|file| BufReader::new(file).read_until(b'\n', &mut first_line))
            .map_err(|cause| Error::unreadable(&path, &cause))?;
        first_line.ends_with(b"\n").then(|| Journal::open(&path)).transpose()
    }
}
