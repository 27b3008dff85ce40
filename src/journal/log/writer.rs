//! Appending to a log, on disk or in memory.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

use super::chain::Head;
use super::{MAX_LINE_BYTES, Position};
use crate::Limit;
use crate::journal::LockedFile;

/// Where a log's lines go.
pub(crate) enum Sink {
    Memory(Vec<u8>),
    Disk(LockedFile),
}

pub(crate) enum WriteError {
    /// The line would take the log past this many bytes.
    TooLarge(u64),
    Io(io::Error),
}

pub(crate) struct LogWriter {
    sink: Sink,
    line: Vec<u8>,
    head: Head,
    bytes: u64,
    /// Made by the first sync.
    syncs: Option<Arc<SyncState>>,
    /// After a failed write the file may end in half a line, which nothing may follow.
    broken: bool,
    /// A reader refuses a line of this length, so it is not written, whatever the limit.
    too_long: u64,
}

/// What a writer shares with the threads that sync its file.
struct SyncState {
    file: Arc<File>,
    folder: Option<PathBuf>,
    /// Whether the file's name has been synced, as its content is.
    has_name: AtomicBool,
    /// The kernel may have dropped the lines of a failed sync, so nothing may follow them.
    failed: AtomicBool,
}

impl LogWriter {
    /// Carries on from `position`, and drops a torn line that follows it.
    pub fn at(mut sink: Sink, position: Position) -> io::Result<Self> {
        let line_end: &[u8] = if position.unterminated { b"\n" } else { b"" };
        match &mut sink {
            Sink::Memory(bytes) => {
                bytes.truncate(position.bytes as usize);
                bytes.extend_from_slice(line_end);
            }
            Sink::Disk(locked) => {
                if position.torn {
                    locked.file.set_len(position.bytes)?;
                }
                (&*locked.file).write_all(line_end)?;
            }
        }
        Ok(Self {
            sink,
            line: Vec::new(),
            head: position.head,
            bytes: position.bytes + line_end.len() as u64,
            syncs: None,
            broken: false,
            too_long: MAX_LINE_BYTES,
        })
    }

    /// Appends `line`, which must serialise as an object.
    pub fn append(&mut self, line: &impl Serialize, limit: Limit<u64>) -> Result<(), WriteError> {
        if self.broken || self.syncs.as_ref().is_some_and(|syncs| syncs.failed.load(Relaxed)) {
            return Err(WriteError::Io(io::Error::other("an earlier write failed")));
        }
        let (buffer, file) = match &mut self.sink {
            Sink::Memory(bytes) => (bytes, None),
            Sink::Disk(locked) => {
                self.line.clear();
                (&mut self.line, Some(&*locked.file))
            }
        };
        let start = buffer.len();
        if let Err(cause) = serde_json::to_writer(&mut *buffer, line) {
            buffer.truncate(start);
            return Err(WriteError::Io(cause.into()));
        }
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
        if let Sink::Disk(locked) = &mut self.sink {
            locked.starting = None;
        }
        Ok(())
    }

    /// Ends once every line that was written before its first poll would survive a power cut. The
    /// disk is waited for on another thread, and more lines may be appended meanwhile.
    pub fn sync(&mut self) -> impl Future<Output = io::Result<()>> + Send + use<> {
        let state = match &self.sink {
            Sink::Memory(_) => None,
            Sink::Disk(locked) => {
                Some(Arc::clone(self.syncs.get_or_insert_with(|| Arc::new(SyncState::of(locked)))))
            }
        };
        async move {
            match state {
                Some(state) => tokio::task::spawn_blocking(move || state.sync()).await?,
                None => Ok(()),
            }
        }
    }

    /// Removes a file that did not get even its first line.
    pub fn discard(self) {
        if let Sink::Disk(locked) = &self.sink {
            let _ = std::fs::remove_file(locked.path());
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn into_sink(self) -> Sink {
        self.sink
    }
}

impl SyncState {
    fn of(locked: &LockedFile) -> Self {
        let (file, folder) = (Arc::clone(&locked.file), locked.path().parent().map(PathBuf::from));
        Self { file, folder, has_name: false.into(), failed: false.into() }
    }

    fn sync(&self) -> io::Result<()> {
        let synced = self.file.sync_data().and_then(|()| match &self.folder {
            Some(folder) if !self.has_name.load(Relaxed) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        });
        let flag = if synced.is_ok() { &self.has_name } else { &self.failed };
        flag.store(true, Relaxed);
        synced
    }
}

impl From<WriteError> for io::Error {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::TooLarge(_) => io::ErrorKind::FileTooLarge.into(),
            WriteError::Io(cause) => cause,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_no_reader_would_take_is_not_written() {
        let line = serde_json::json!({ "type": "sleep" });
        let mut writer = LogWriter::at(Sink::Memory(Vec::new()), Position::default()).unwrap();
        assert!(writer.append(&line, Limit::Lifted).is_ok());
        let length = writer.bytes();
        writer.too_long = length;
        assert!(matches!(writer.append(&line, Limit::Lifted), Err(WriteError::Io(_))));
        writer.too_long = length + 1;
        assert!(writer.append(&line, Limit::Lifted).is_ok());
        assert!(matches!(writer.into_sink(), Sink::Memory(all) if all.len() as u64 == 2 * length));
    }
}
