//! Appending to a journal, on disk or in memory.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Entry;
use super::chain::Head;
use super::lock::{StartLock, take_alone};
use super::reader::{MAX_LINE_BYTES, Position};
use crate::{Diagnostic, Error, ErrorKind, Limit, Result};

/// Where a journal's lines go.
pub(crate) enum Sink {
    Memory(Vec<u8>),
    Disk(LockedFile),
}

/// A journal's file, open for appending, and locked so that no other process runs it.
pub(crate) struct LockedFile {
    file: Arc<File>,
    path: PathBuf,
    /// Keeps a prune away from a new journal until it has its first line.
    pub(super) starting: Option<StartLock>,
    /// Is told the journal's size at the end.
    pub(super) served_bytes: Option<Arc<AtomicU64>>,
}

/// What a file of this length takes on a disk.
pub(crate) fn size_on_disk(length: u64) -> u64 {
    length.next_multiple_of(4096)
}

impl LockedFile {
    pub fn lock(file: File, path: PathBuf) -> Result<Self> {
        if take_alone(&file).map_err(|cause| Error::unwritable(&path, &cause))? {
            return Ok(Self { file: Arc::new(file), path, starting: None, served_bytes: None });
        }
        let busy = Diagnostic::new("another process holds this run")
            .with_help("wait for it to end, or stop it");
        Err(Error::new(ErrorKind::Busy, busy).in_file(path))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        // A sync still under way, or a child between fork and exec, would keep the lock alive.
        let _ = self.file.unlock();
        if let Some(bytes) = &self.served_bytes
            && let Ok(file) = self.file.metadata()
        {
            bytes.fetch_add(size_on_disk(file.len()), Ordering::Relaxed);
        }
    }
}

pub(super) enum WriteError {
    /// The line would take the journal past this many bytes.
    TooLarge(u64),
    Io(io::Error),
}

pub(super) struct Writer {
    sink: Sink,
    line: Vec<u8>,
    head: Head,
    bytes: u64,
    /// After a failed write the file may end in half a line, which nothing may follow.
    broken: bool,
    /// Whether the file's name has been synced, as its content is.
    anchored: bool,
    /// A reader refuses a line of this length, so it is not written, whatever the run's limits.
    too_long: u64,
}

impl Writer {
    /// Carries on from `position`, and drops a torn line that follows it.
    pub fn at(mut sink: Sink, position: Position) -> io::Result<Self> {
        let line_end: &[u8] = if position.unterminated { b"\n" } else { b"" };
        match &mut sink {
            Sink::Memory(bytes) => {
                bytes.truncate(position.bytes as usize);
                bytes.extend_from_slice(line_end);
            }
            Sink::Disk(held) => {
                if position.torn {
                    held.file.set_len(position.bytes)?;
                }
                (&*held.file).write_all(line_end)?;
            }
        }
        let bytes = position.bytes + line_end.len() as u64;
        Ok(Self {
            sink,
            line: Vec::new(),
            head: position.head,
            bytes,
            broken: false,
            anchored: false,
            too_long: MAX_LINE_BYTES,
        })
    }

    pub fn append(&mut self, entry: &Entry, limit: Limit<u64>) -> Result<(), WriteError> {
        if self.broken {
            return Err(WriteError::Io(io::Error::other("an earlier write failed")));
        }
        let (buffer, file) = match &mut self.sink {
            Sink::Memory(bytes) => (bytes, None),
            Sink::Disk(held) => {
                self.line.clear();
                (&mut self.line, Some(&*held.file))
            }
        };
        let start = buffer.len();
        serde_json::to_writer(&mut *buffer, entry).expect("entries have string keys");
        let head = self.head.seal(buffer, start);
        let bytes = self.bytes + (buffer.len() - start) as u64;
        if let Some(ceiling) = limit.exceeded_by(bytes) {
            buffer.truncate(start);
            return Err(WriteError::TooLarge(ceiling));
        }
        if bytes - self.bytes >= self.too_long {
            buffer.truncate(start);
            return Err(WriteError::Io(io::Error::other("one line would be longer than 1 GiB")));
        }
        if let Some(Err(cause)) = file.map(|mut file| file.write_all(buffer)) {
            self.broken = true;
            return Err(WriteError::Io(cause));
        }
        (self.head, self.bytes) = (head, bytes);
        if let Sink::Disk(held) = &mut self.sink {
            held.starting = None;
        }
        Ok(())
    }

    /// Waits until every line so far would survive a power cut.
    pub async fn sync(&mut self) -> io::Result<()> {
        let Sink::Disk(held) = &self.sink else { return Ok(()) };
        let file = Arc::clone(&held.file);
        let folder = held.path.parent().filter(|_| !self.anchored).map(Path::to_owned);
        let synced = tokio::task::spawn_blocking(move || {
            file.sync_data()?;
            folder.map_or(Ok(()), |folder| File::open(folder)?.sync_all())
        });
        let synced = synced.await.unwrap_or_else(|error| Err(error.into()));
        (self.anchored, self.broken) = (true, self.broken || synced.is_err());
        synced
    }

    /// Removes a file that did not get even its first line.
    pub fn discard(self) {
        if let Sink::Disk(held) = &self.sink {
            let _ = std::fs::remove_file(&held.path);
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn into_sink(self) -> Sink {
        self.sink
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_no_reader_would_take_is_not_written() {
        let entry = Entry::parse(br#"{"type":"sleep","at_us":1,"duration_ns":2}"#).unwrap();
        let mut writer = Writer::at(Sink::Memory(Vec::new()), Position::default()).unwrap();
        assert!(writer.append(&entry, Limit::Lifted).is_ok());
        let length = writer.bytes();
        writer.too_long = length;
        assert!(matches!(writer.append(&entry, Limit::Lifted), Err(WriteError::Io(_))));
        writer.too_long = length + 1;
        assert!(writer.append(&entry, Limit::Lifted).is_ok());
        assert!(matches!(writer.into_sink(), Sink::Memory(all) if all.len() as u64 == 2 * length));
    }
}
