//! The folder in which runs are kept.
//!
//! ```text
//! runs/RUN.jsonl          one journal a run
//! modules/HASH.wasm       each module that a journal names
//! decisions/RUN/ID.json   approvals and rejections that a resume will act on
//! repls/NAME              the id of a REPL's latest cell
//! lock                    keeps a prune and a starting run apart
//! ```
//!
//! Missions, the server, chaos and logins keep folders of their own beside these.
//!
//! All of `Store`'s methods are here. Those that need a later part are one call to it.

use std::collections::BinaryHeap;
use std::fmt::Debug;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use ulid::Ulid;

use super::lock::{PAUSE, PAUSES_FOR_AN_INSTANT, StartLock};
use super::{Decision, Journal, LockedFile, Module, decisions};
use crate::base::folders::{self, open_private, write_by_rename};
use crate::base::remedy::Term;
use crate::{Error, Pruned, Result, Retention, RunFilter, RunSummary, Waiting};

/// A folder of runs, private to its user. Nothing is created until a run is kept in it.
///
/// Its methods block on the disk and on other processes' locks. A busy async program calls them
/// through `spawn_blocking`.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    pub(super) waiting: decisions::WaitingCache,
    observer: Option<Arc<dyn StoreObserver>>,
}

/// Told of the journals that new runs make in a store.
pub(crate) trait StoreObserver: Debug + Send + Sync + RefUnwindSafe {
    /// A run is about to write its first line. An error keeps it from starting.
    fn journal_created(&self, run_id: &str) -> Result<()>;

    /// That run has let go of its journal, which is this long.
    fn journal_closed(&self, bytes: u64);
}

impl Store {
    /// The store in `folder`.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        Self {
            root: std::path::absolute(folder).unwrap_or_else(|_| folder.into()),
            waiting: Default::default(),
            observer: None,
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
        let ids: Vec<_> = if run == "last" {
            self.ids_by_start()?.pop().map(|(_, id)| id).into_iter().collect()
        } else {
            let fits = |id: &String| !prefix.is_empty() && id.starts_with(&prefix);
            self.ids()?.into_iter().filter(fits).collect()
        };
        match ids.as_slice() {
            [id] => self.open_run(id),
            [] if Path::new(run).is_file() => Journal::open(run),
            [] => {
                Err(Error::invalid(format!("there is no run `{run}` in {}", self.root.display()))
                    .with_help(format!("{} lists them", Term::ListRuns)))
            }
            [a, b, ..] => {
                let message = format!("{} runs start with `{run}`, such as {a} and {b}", ids.len());
                Err(Error::invalid(message).with_help("give more of the id"))
            }
        }
    }

    /// The runs that pass `filter`, newest first. A damaged journal is listed as such, unless the
    /// filter asks for something that it no longer tells.
    pub fn list(&self, filter: &RunFilter) -> Result<Vec<RunSummary>> {
        crate::audit::list(self, filter)
    }

    /// Removes old runs, and then the modules and decisions that no remaining run needs.
    ///
    /// It is safe while runs start and go on. A `retention` with no age and no count is refused.
    pub fn prune(&self, retention: &Retention) -> Result<Pruned> {
        crate::audit::prune(self, retention, || crate::mission::needed_runs(self))
    }

    /// Decides one of the things that a suspended run of this store waits for, as listed in its
    /// report's `waiting`. The next resume acts on it.
    pub fn decide(&self, run: &Journal, request: &Waiting, decision: Decision) -> Result<()> {
        decisions::save(self, run, request, decision)
    }

    /// What was decided about exactly this request, and when.
    pub(crate) fn decision(&self, run_id: &str, request: &Waiting) -> Option<super::MadeDecision> {
        decisions::load(self, run_id, request)
    }

    pub(crate) fn observed_by(self, observer: Arc<dyn StoreObserver>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Opens a run's journal, and if the run may be starting, blocks until it has its first line.
    pub(crate) fn open_run(&self, run_id: &str) -> Result<Journal> {
        let path = self.journal_path(run_id);
        for _ in 0..PAUSES_FOR_AN_INSTANT {
            match Journal::open(&path) {
                Ok(journal) => return Ok(journal),
                Err(_) if StartLock::is_taken(&self.lock_path()) => std::thread::sleep(PAUSE),
                Err(_) => break,
            }
        }
        Journal::open(&path)
    }

    /// A run's journal, unless it was killed within its first line, and so had done nothing.
    pub(crate) fn open_if_started(&self, run_id: &str) -> Result<Option<Journal>> {
        let (path, mut first_line) = (self.journal_path(run_id), Vec::new());
        File::open(&path)
            .and_then(|file| BufReader::new(file).read_until(b'\n', &mut first_line))
            .map_err(|cause| Error::unreadable(&path, &cause))?;
        first_line.ends_with(b"\n").then(|| Journal::open(&path)).transpose()
    }

    /// Blocks until no run is starting, and holds new ones back.
    pub(crate) fn pause_starts(&self) -> Result<StartLock> {
        let path = self.lock_path();
        StartLock::exclusive_blocking(&path).map_err(|cause| Error::unwritable(&path, &cause))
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

    /// Each run's start, which its id tells. A file under another name goes by its last change.
    pub(crate) fn ids_by_start(&self) -> Result<BinaryHeap<(SystemTime, String)>> {
        let started = |id: &str| match Ulid::from_string(id) {
            Ok(id) => SystemTime::UNIX_EPOCH + Duration::from_millis(id.timestamp_ms()),
            Err(_) => {
                let changed = self.journal_path(id).metadata().and_then(|file| file.modified());
                changed.unwrap_or(SystemTime::UNIX_EPOCH)
            }
        };
        Ok(self.ids()?.into_iter().map(|id| (started(&id), id)).collect())
    }

    pub(crate) fn runs(&self) -> PathBuf {
        self.root.join("runs")
    }

    pub(crate) fn decisions(&self, run_id: &str) -> PathBuf {
        self.root.join("decisions").join(run_id)
    }

    fn lock_path(&self) -> PathBuf {
        self.root.join("lock")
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

    /// Writes a module on another thread, from now on, unless it is here. A failure is left for
    /// [`create`](Self::create) to meet.
    pub(crate) fn start_keeping(&self, module: &Module) -> impl Future<Output = ()> + use<> {
        let path = self.module_path(&module.hash);
        let writing = (!is_kept(&path, module)).then(|| {
            let (lock, module) = (self.lock_path(), module.clone());
            tokio::task::spawn_blocking(move || {
                StartLock::shared_blocking(&lock).and_then(|_starting| keep(&path, &module))
            })
        });
        OptionFuture::from(writing).map(drop)
    }

    /// Creates a run's journal, and keeps its module beside it.
    pub(crate) async fn create(&self, run_id: &str, module: &Module) -> Result<LockedFile> {
        let unwritable = |path: &Path, cause: io::Error| {
            Error::unwritable(path, &cause).with_help(
                "every run is recorded: make room, or set STRATEGY_HOME to another folder",
            )
        };
        let (lock, kept) = (self.lock_path(), self.module_path(&module.hash));
        let mut starting = StartLock::shared(&lock).await.map_err(|e| unwritable(&lock, e))?;
        if !is_kept(&kept, module) {
            // A prune called on this thread would wait for good for a lock held across the write.
            drop(starting);
            self.start_keeping(module).await;
            starting = StartLock::shared(&lock).await.map_err(|cause| unwritable(&lock, cause))?;
            // It is there by now, unless the write failed or a prune came between.
            keep(&kept, module).map_err(|cause| unwritable(&kept, cause))?;
        }
        let path = self.journal_path(run_id);
        let file = open_private(&path, OpenOptions::new().append(true).create_new(true));
        let file = file.map_err(|cause| unwritable(&path, cause))?;
        let mut locked = LockedFile::lock(file, path).await?;
        locked.starting = Some(starting);
        if let Some(observer) = &self.observer {
            observer.journal_created(run_id)?;
            locked.observer = Some(Arc::clone(observer));
        }
        Ok(locked)
    }

    /// Copies a journal from elsewhere in, unless its run is here already.
    pub(crate) fn import(&self, journal: &Journal) -> Result<Journal> {
        let id = journal.run_id();
        if id.is_empty() || !is_plain(id) {
            return Err(Error::invalid("this journal's run id cannot name a file"));
        }
        let path = self.journal_path(id);
        if !path.exists() {
            let (lines, module) = (journal.lines()?, journal.module(None)?);
            let copy = |_starting| {
                keep(&self.module_path(&module.hash), &module)?;
                write_by_rename(&path, |file| file.write_all(&lines))
            };
            StartLock::shared_blocking(&self.lock_path())
                .and_then(copy)
                .map_err(|why| Error::unwritable(&path, &why))?;
        }
        Journal::open(path)
    }
}

fn is_kept(path: &Path, module: &Module) -> bool {
    path.metadata().is_ok_and(|kept| kept.len() == module.bytes.len() as u64)
}

fn keep(path: &Path, module: &Module) -> io::Result<()> {
    if is_kept(path, module) {
        return Ok(());
    }
    write_by_rename(path, |file| {
        file.write_all(&module.bytes)?;
        file.sync_data()
    })
}

/// Whether `id` could be a run's, and so cannot lead out of the store as part of a path.
fn is_plain(id: &str) -> bool {
    id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
