//! The folder in which runs are kept.
//!
//! ```text
//! runs/RUN.jsonl          one journal a run
//! modules/HASH.wasm       each module that a journal names
//! decisions/RUN/ID.json   approvals and rejections that a resume will act on
//! served/RUN              marks a run of `strategy serve`, which removes its own oldest ones
//! lock                    keeps a prune and a starting run apart
//! ```

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::{Journal, LockedFile, Module};
use crate::base::folders::{self, open_private, write_by_rename};
use crate::{Error, Result};

/// A folder of runs, private to its user. Nothing is created until a run is kept in it.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    /// A server's count of the bytes that it keeps here. With it, new runs are marked as served.
    pub(crate) served_bytes: Option<Arc<AtomicU64>>,
}

impl Store {
    /// The store in `folder`.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        Self {
            root: std::path::absolute(folder).unwrap_or_else(|_| folder.into()),
            served_bytes: None,
        }
    }

    /// The user's own store: `$STRATEGY_HOME`, else `strategy` in the platform's state folder.
    pub fn from_env() -> Result<Self> {
        folders::home().map(Self::new).ok_or_else(|| {
            Error::invalid("there is no home folder to keep runs in").with_help("set STRATEGY_HOME")
        })
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Opens a run by its id, a unique prefix of that, `last`, or the path of any journal.
    pub fn find(&self, run: &str) -> Result<Journal> {
        if !is_plain(run) {
            return Journal::open(run);
        }
        let prefix = run.to_ascii_uppercase();
        if self.journal_path(&prefix).is_file() {
            return self.open_run(&prefix);
        }
        let mut ids = self.ids()?;
        if run == "last" {
            ids = ids.into_iter().max().into_iter().collect();
        } else {
            ids.retain(|id| !prefix.is_empty() && id.starts_with(&prefix));
        }
        match ids.as_slice() {
            [id] => self.open_run(id),
            [] if Path::new(run).is_file() => Journal::open(run),
            [] => {
                Err(Error::invalid(format!("there is no run `{run}` in {}", self.root.display()))
                    .with_help("`strategy runs` lists them"))
            }
            [a, b, ..] => {
                let message = format!("{} runs start with `{run}`, such as {a} and {b}", ids.len());
                Err(Error::invalid(message).with_help("give more of the id"))
            }
        }
    }

    /// The ids of all runs, in no order. They sort by the time at which each started.
    pub(crate) fn ids(&self) -> Result<Vec<String>> {
        let folder = self.runs();
        let entries = match fs::read_dir(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed.map_err(|cause| Error::unreadable(&folder, &cause))?,
        };
        let id = |entry: fs::DirEntry| {
            let mut name = entry.file_name().into_string().ok()?;
            name.truncate(name.strip_suffix(".jsonl")?.len());
            Some(name)
        };
        Ok(entries.flatten().filter_map(id).collect())
    }

    pub(crate) fn runs(&self) -> PathBuf {
        self.root.join("runs")
    }

    pub(crate) fn served(&self) -> PathBuf {
        self.root.join("served")
    }

    /// Whether `strategy serve` started this run.
    #[cfg(feature = "cli")]
    pub(crate) fn is_served(&self, run_id: &str) -> bool {
        self.served().join(run_id).exists()
    }

    pub(crate) fn journal_path(&self, run_id: &str) -> PathBuf {
        self.runs().join(format!("{run_id}.jsonl"))
    }

    pub(crate) fn modules(&self) -> PathBuf {
        self.root.join("modules")
    }

    pub(crate) fn module_path(&self, hash: &str) -> PathBuf {
        self.modules().join(format!("{hash}.wasm"))
    }

    /// Whether `journal` is this store's own file of its run, and not a copy or a stranger's.
    pub(crate) fn holds(&self, journal: &Journal) -> bool {
        let (id, real) = (journal.run_id(), |path: &Path| path.canonicalize().ok());
        let own = self.has(id).then(|| real(&self.journal_path(id))).flatten();
        own.is_some_and(|own| Some(own) == journal.path().and_then(real))
    }

    /// Whether it has a run of this id, which may come from a stranger's journal.
    pub(crate) fn has(&self, run_id: &str) -> bool {
        is_plain(run_id) && self.journal_path(run_id).is_file()
    }

    /// Creates a run's journal, and keeps its module beside it.
    pub(crate) fn create(&self, run_id: &str, module: &Module) -> Result<LockedFile> {
        let unwritable = |path: &Path, cause: io::Error| {
            Error::unwritable(path, &cause).with_help(
                "every run is recorded: make room, or set STRATEGY_HOME to another folder",
            )
        };
        let starting =
            self.announce_start().map_err(|cause| unwritable(&self.lock_path(), cause))?;
        let kept = self.module_path(&module.hash);
        self.keep(&kept, module).map_err(|cause| unwritable(&kept, cause))?;
        let path = self.journal_path(run_id);
        let file = open_private(&path, OpenOptions::new().append(true).create_new(true));
        let mut held = LockedFile::lock(file.map_err(|cause| unwritable(&path, cause))?, path)?;
        held.starting = Some(starting);
        if self.served_bytes.is_some() {
            let mark = self.served().join(run_id);
            let marked = open_private(&mark, OpenOptions::new().append(true).create(true));
            marked.map_err(|cause| unwritable(&mark, cause))?;
            held.served_bytes = self.served_bytes.clone();
        }
        Ok(held)
    }

    /// Copies a journal from elsewhere in, unless its run is here already.
    #[cfg(feature = "cli")]
    pub(crate) fn import(&self, journal: &Journal) -> Result<Journal> {
        let id = journal.run_id();
        if id.is_empty() || !is_plain(id) {
            return Err(Error::invalid("this journal's run id cannot name a file"));
        }
        let path = self.journal_path(id);
        if !path.exists() {
            let (lines, module) = (journal.lines()?, journal.module(None)?);
            let copy = |_starting| {
                self.keep(&self.module_path(&module.hash), &module)?;
                write_by_rename(&path, |file| file.write_all(&lines))
            };
            self.announce_start().and_then(copy).map_err(|why| Error::unwritable(&path, &why))?;
        }
        Journal::open(path)
    }

    fn keep(&self, path: &Path, module: &Module) -> io::Result<()> {
        if path.metadata().is_ok_and(|kept| kept.len() == module.bytes.len() as u64) {
            return Ok(());
        }
        write_by_rename(path, |file| {
            file.write_all(&module.bytes)?;
            file.sync_data()
        })
    }
}

/// Whether `id` could be a run's, and so cannot lead out of the store as part of a path.
fn is_plain(id: &str) -> bool {
    id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
