//! `Journal`: one run's journal, wherever it is.

use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Cursor, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::log::MAX_LINE_BYTES;
use super::module::MAX_MODULE_BYTES;
use super::reader::{Reader, is_of_type, outline_of_ending};
use super::{CellLink, Cells, Ending, Entry, LockedFile, MemoryRepl, Module, Sink, Start, Store};
use crate::base::json::check_fits_memory;
use crate::base::remedy::Term;
use crate::base::text::read_bytes;
use crate::{Error, Outcome, Result, Waiting};

/// The record of one run: a file, or bytes in memory. Cheap to clone.
///
/// Get one from [`Store::find`], [`Journal::open`] or [`Report::record`](crate::Report::record).
#[derive(Clone)]
pub struct Journal {
    pub(crate) start: Arc<Start>,
    location: Location,
    /// For a cell that is in memory, where the others are.
    pub(super) repl: Option<Arc<MemoryRepl>>,
}

#[derive(Clone)]
enum Location {
    Disk(PathBuf),
    Memory(Shared, Module),
}

#[derive(Clone)]
struct Shared(Arc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// What [`Journal::verify`] found in a journal whose chain is whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// How many lines it has.
    pub lines: u64,
    /// The last line's hash, which covers every line. Keep it elsewhere to prove them later.
    pub head: String,
    /// Whether the last line ends the run. If not, the run is going, crashed, or lost its tail.
    pub ended: bool,
    /// Whether half a line follows, as a crash can leave. A resume drops it.
    pub torn: bool,
}

impl Journal {
    /// Opens a journal or an export, and reads its first line.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let location = Location::Disk(std::path::absolute(path).unwrap_or_else(|_| path.into()));
        Ok(Self { start: location.read(Reader::start_of)?, location, repl: None })
    }

    /// The journal that a run has just written.
    pub(crate) fn written(start: Arc<Start>, sink: Sink, module: &Module) -> Self {
        let location = match sink {
            Sink::Disk(file) => Location::Disk(file.path().into()),
            Sink::Memory(bytes) => Location::Memory(Shared(Arc::new(bytes)), module.clone()),
        };
        Self { start, location, repl: None }
    }

    /// The run's id.
    pub fn run_id(&self) -> &str {
        &self.start.run_id
    }

    /// Its file, unless it is in memory.
    pub fn path(&self) -> Option<&Path> {
        match &self.location {
            Location::Disk(path) => Some(path),
            Location::Memory(..) => None,
        }
    }

    /// Checks the hash chain. An edited, removed or moved line is an error of kind `Damaged`.
    pub fn verify(&self) -> Result<Verified> {
        self.reader()?.check_carried_module(&self.start.program.module)?;
        let (mut reader, mut ended) = (self.reader()?.in_outline(), false);
        while let Some(entry) = reader.next_entry()? {
            ended = matches!(entry, Entry::End(_));
        }
        let position = reader.position();
        Ok(Verified { lines: position.line, head: position.head.hex(), ended, torn: position.torn })
    }

    /// Writes the journal with its module inside: one file that replays on any machine.
    pub fn export(&self, mut to: impl Write) -> Result<()> {
        let failed = |cause: io::Error| Error::host(format!("cannot write the export: {cause}"));
        let (module, mut reader) = (self.module(None)?, self.reader()?.in_outline());
        let copy = |to: &mut dyn Write, line: &[u8]| to.write_all(line).and_then(|()| writeln!(to));
        let cells = self.earlier_cells()?;
        copy(&mut to, reader.line()).map_err(failed)?;
        module.write_line(&cells, &mut to).map_err(failed)?;
        while let Some(line) = reader.next_line()? {
            copy(&mut to, line).map_err(failed)?;
        }
        to.flush().map_err(failed)
    }

    /// If it is a cell, the text of each journal that its state is rebuilt from.
    fn earlier_cells(&self) -> Result<Vec<String>> {
        let Some(cell) = &self.start.cell else { return Ok(Vec::new()) };
        let cells = Cells::of(self, None)?;
        let text = |link| Ok(String::from_utf8_lossy(&cells.follow(link)?.lines()?).into_owned());
        cells.before(cell)?.iter().map(text).collect()
    }

    /// A journal in memory, from the lines of one that ran `module`.
    pub(crate) fn from_lines(lines: Vec<u8>, module: &Module) -> Result<Self> {
        let location = Location::Memory(Shared(Arc::new(lines)), module.clone());
        let start = location.read(Reader::start_of)?;
        if *start.program.module != *module.hash {
            return Err(Error::invalid("this journal is of another module")
                .with_help("install the same version of strategy on every machine"));
        }
        Ok(Self { start, location, repl: None })
    }

    /// All of its bytes.
    pub(crate) fn lines(&self) -> Result<Vec<u8>> {
        match &self.location {
            Location::Memory(bytes, _) => Ok(bytes.as_ref().to_vec()),
            Location::Disk(path) => {
                std::fs::read(path).map_err(|why| Error::unreadable(path, &why))
            }
        }
    }

    /// Streams the lines after the first.
    pub(crate) fn reader(&self) -> Result<Reader> {
        self.location.read(Reader::open)
    }

    /// Streams the lines that have been added to the file since `reader` came to its end.
    pub(crate) fn read_on(&self, reader: &mut Reader) -> Result<()> {
        let Some(path) = self.path() else { return Ok(()) };
        let unreadable = |cause| Error::unreadable(path, &cause);
        let mut file = File::open(path).map_err(unreadable)?;
        file.seek(SeekFrom::Start(reader.position().bytes)).map_err(unreadable)?;
        reader.continue_with(Box::new(BufReader::new(file)));
        Ok(())
    }

    /// The module that ran: carried in an export, or kept beside the journal or in `store`.
    pub(crate) fn module(&self, store: Option<&Store>) -> Result<Module> {
        if self.start.shortened_from.is_some() {
            return Err(Error::invalid(format!(
                "run {} was shortened to make room, and has only its writes of unknown outcome",
                self.run_id()
            )));
        }
        let path = match &self.location {
            Location::Memory(_, module) => return Ok(module.clone()),
            Location::Disk(path) => path,
        };
        let hash = &self.start.program.module;
        let beside = self.surrounding_store();
        let plain = hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        let files =
            beside.iter().chain(store).filter(|_| plain).map(|store| store.module_path(hash));
        let kept = files.filter(|file| file.is_file());
        let kept =
            kept.filter_map(|file| read_bytes(&file, MAX_MODULE_BYTES).ok()).map(Module::new);
        let mut candidates = self.reader()?.carried_module()?.into_iter().chain(kept);
        candidates.find(|module| *module.hash == **hash).ok_or_else(|| {
            Error::invalid("the module that this run used is missing or damaged")
                .with_help(format!(
                    "{} on the machine that ran it puts the module in the file",
                    Term::Export
                ))
                .in_file(path)
        })
    }

    /// How the run ended, in outline. It reads the last line alone, and so does not check the chain.
    pub(crate) fn ending(&self) -> Result<Option<Box<Ending>>> {
        self.with_last_line(|line| Ok(ending_in(line)))
    }

    /// What a later cell would name it by, and its [`ending`](Self::ending).
    pub(crate) fn link(&self) -> Result<(CellLink, Option<Box<Ending>>)> {
        self.with_last_line(|line| {
            let hash = line.rsplit(|&byte| byte == b'"').nth(1).unwrap_or_default();
            let head = String::from_utf8_lossy(hash).into_owned();
            Ok((CellLink { run_id: Arc::clone(&self.start.run_id), head }, ending_in(line)))
        })
    }

    /// What the run waits for, if it is suspended. This too reads the last line alone.
    pub(super) fn waiting(&self) -> Result<Vec<Waiting>> {
        self.with_last_line(|line| {
            check_fits_memory(line)
                .map_err(|fault| Error::invalid(format!("the run's last line {fault}")))?;
            Ok(match Entry::parse(line) {
                Ok(Entry::End(ending)) if ending.outcome == Outcome::Suspended => ending.waiting,
                _ => Vec::new(),
            })
        })
    }

    fn with_last_line<T>(&self, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        match &self.location {
            Location::Memory(bytes, _) => read(last_line(bytes.as_ref()).unwrap_or_default()),
            Location::Disk(path) => {
                let tail = read_tail(path).map_err(|cause| Error::unreadable(path, &cause))?;
                read(last_line(&tail).unwrap_or_default())
            }
        }
    }

    /// Whether a process is running it now.
    pub(crate) fn is_held(&self) -> bool {
        self.path().is_some_and(super::is_held)
    }

    /// The store that its file would be in, as `runs/RUN.jsonl`. There may be no such store.
    pub(super) fn surrounding_store(&self) -> Option<Store> {
        self.path()?.ancestors().nth(2).map(Store::new)
    }

    /// Takes the journal for appending, which one process at a time may do.
    pub(crate) async fn hold(&self) -> Result<Sink> {
        match &self.location {
            Location::Memory(bytes, _) => Ok(Sink::Memory(bytes.as_ref().to_vec())),
            Location::Disk(path) => {
                let file = OpenOptions::new().append(true).open(path);
                let file = file.map_err(|cause| Error::unwritable(path, &cause))?;
                LockedFile::lock(file, path.clone()).await.map(Sink::Disk)
            }
        }
    }
}

impl Location {
    fn read<T>(
        &self,
        with: fn(Box<dyn BufRead + Send>, Option<PathBuf>) -> Result<T>,
    ) -> Result<T> {
        let (input, path): (Box<dyn BufRead + Send>, _) = match self {
            Self::Memory(bytes, _) => (Box::new(Cursor::new(bytes.clone())), None),
            Self::Disk(path) => {
                let unreadable = |cause| Error::unreadable(path, &cause);
                // Opening a FIFO would wait for a writer.
                if !path.metadata().map_err(unreadable)?.is_file() {
                    return Err(
                        Error::invalid("this is not a journal: it is not a file").in_file(path)
                    );
                }
                (
                    Box::new(BufReader::new(File::open(path).map_err(unreadable)?)),
                    Some(path.clone()),
                )
            }
        };
        with(input, path)
    }
}

fn ending_in(line: &[u8]) -> Option<Box<Ending>> {
    match is_of_type(line, "end").then(|| outline_of_ending(line)) {
        Some(Ok(Entry::End(ending))) => Some(ending),
        _ => None,
    }
}

/// The last line of `bytes`, provided that they also hold the end of the line before it.
fn last_line(bytes: &[u8]) -> Option<&[u8]> {
    let bytes = bytes.trim_ascii_end();
    bytes.iter().rposition(|&byte| byte == b'\n').map(|end| &bytes[end + 1..])
}

/// Enough of a file's end to hold its last line.
fn read_tail(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let most = size.min(MAX_LINE_BYTES);
    let mut length = most.min(4096);
    loop {
        let mut tail = vec![0; length as usize];
        file.read_exact_at(&mut tail, size - length)?;
        if length == most || last_line(&tail).is_some() {
            return Ok(tail);
        }
        length = most.min(length * 4);
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Journal")
            .field("run_id", &self.run_id())
            .field("path", &self.path())
            .finish()
    }
}
