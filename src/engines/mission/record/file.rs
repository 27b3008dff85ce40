//! Writing and reading a record's file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::line::Timed;
use super::{FORMAT, Line, MissionDir, Start};
use crate::base::folders::create_private;
use crate::engines::mission::history::History;
use crate::hooks::{Head, LockedFile};
use crate::{Diagnostic, Error, ErrorKind, Result};

/// A record, open for appending and locked against other processes.
pub(super) struct Writer {
    file: File,
    _held: LockedFile,
    head: Head,
    buffer: Vec<u8>,
    /// After a failed write the file may end in half a line, which nothing may follow.
    broken: bool,
}

impl Writer {
    /// Makes a record, which others see with its first line or not at all.
    pub fn create(dir: &MissionDir, start: &Arc<Start>) -> Result<Self> {
        let (folder, path) = (dir.folder(), dir.record());
        let draft = path.with_extension("new");
        let unwritable = |cause| {
            Error::unwritable(&path, &cause).with_help("make room, or set STRATEGY_HOME elsewhere")
        };
        create_private(&folder).map_err(unwritable)?;
        let file = OpenOptions::new().append(true).create_new(true).mode(0o600).open(&draft);
        let mut writer = Self::lock(file.map_err(unwritable)?, &path)?;
        writer.append(&Line::Start(Arc::clone(start)), 0.0).map_err(unwritable)?;
        writer.sync().and_then(|()| fs::rename(&draft, &path)).map_err(unwritable)?;
        for folder in folder.ancestors().take(2) {
            File::open(folder).and_then(|folder| folder.sync_all()).map_err(unwritable)?;
        }
        Ok(writer)
    }

    /// Takes a record to go on with it, and drops a torn last line.
    pub fn open(dir: &MissionDir) -> Result<(Self, History)> {
        let path = dir.record();
        let unwritable = |cause| Error::unwritable(&path, &cause);
        let file = OpenOptions::new().append(true).open(&path).map_err(unwritable)?;
        let mut writer = Self::lock(file, &path)?;
        let mut reader = Reader::open(&path)?;
        let history = reader.history()?;
        writer.head = reader.head;
        writer.file.set_len(reader.bytes).map_err(unwritable)?;
        Ok((writer, history))
    }

    fn lock(file: File, path: &Path) -> Result<Self> {
        let twin = file.try_clone().map_err(|cause| Error::unwritable(path, &cause))?;
        let held = LockedFile::lock(twin, path.into()).map_err(|error| match error.kind() {
            ErrorKind::Busy => {
                let busy = Diagnostic::new("another process is working on this mission");
                Error::new(ErrorKind::Busy, busy).with_help("`strategy mission pause` stops it")
            }
            _ => error,
        })?;
        Ok(Self { file, _held: held, head: Head::default(), buffer: Vec::new(), broken: false })
    }

    pub fn append(&mut self, line: &Line, at_ms: f64) -> io::Result<()> {
        if self.broken {
            return Err(io::Error::other("an earlier write failed"));
        }
        self.buffer.clear();
        serde_json::to_writer(&mut self.buffer, &Timed { line, at_ms })?;
        self.head = self.head.seal(&mut self.buffer, 0);
        self.file.write_all(&self.buffer).inspect_err(|_| self.broken = true)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

struct Reader<'a> {
    input: BufReader<File>,
    path: &'a Path,
    buffer: Vec<u8>,
    head: Head,
    /// The number of sound lines so far, and their size.
    lines: usize,
    bytes: u64,
}

impl<'a> Reader<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let input = BufReader::new(File::open(path).map_err(|e| Error::unreadable(path, &e))?);
        Ok(Self { input, path, buffer: Vec::new(), head: Head::default(), lines: 0, bytes: 0 })
    }

    fn start(&mut self) -> Result<Arc<Start>> {
        #[derive(Deserialize)]
        struct Marks {
            format: u64,
        }
        let first = self.next_line();
        match (serde_json::from_slice(&self.buffer), first) {
            (Ok(Marks { format }), _) if format > FORMAT => {
                let message =
                    format!("this mission's record has format {format}, newer than {FORMAT}");
                Err(Error::invalid(message).with_help("upgrade strategy").in_file(self.path))
            }
            (_, Ok(Some(Timed { line: Line::Start(start), .. }))) => Ok(start),
            (_, Ok(_)) => Err(self.damaged("it is not the start of a mission").at(1, 0)),
            (_, Err(error)) => Err(error),
        }
    }

    fn history(&mut self) -> Result<History> {
        let mut history = History::new(self.start()?);
        while let Some(Timed { line, at_ms }) = self.next_line()? {
            history.note(at_ms, line);
        }
        Ok(history)
    }

    /// `None` at the end, and at a last line that has no line end.
    fn next_line(&mut self) -> Result<Option<Timed<Line>>> {
        self.buffer.clear();
        let read = self.input.read_until(b'\n', &mut self.buffer);
        read.map_err(|cause| Error::unreadable(self.path, &cause))?;
        if !self.buffer.ends_with(b"\n") {
            return Ok(None);
        }
        let text = self.buffer.trim_ascii_end();
        let edited = || self.damaged("it was edited, or a line was removed or moved");
        let head = self.head.follow(text).ok_or_else(edited)?;
        let line =
            serde_json::from_slice(text).map_err(|cause| self.damaged(&cause.to_string()))?;
        (self.head, self.lines) = (head, self.lines + 1);
        self.bytes += self.buffer.len() as u64;
        Ok(Some(line))
    }

    fn damaged(&self, cause: &str) -> Error {
        let message = format!("the mission's record is damaged at this line: {cause}");
        let error = Error::new(ErrorKind::Damaged, Diagnostic::new(message));
        error.at(self.lines + 1, 0).in_file(self.path)
    }
}

impl MissionDir {
    pub fn start(&self) -> Result<Arc<Start>> {
        Reader::open(&self.record())?.start()
    }

    pub fn history(&self) -> Result<History> {
        Reader::open(&self.record())?.history()
    }
}
