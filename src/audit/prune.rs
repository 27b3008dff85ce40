//! Removing old runs, and what only they needed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::repls::{KnownRepls, Standing};
use super::shorten::LooseEnds;
use crate::base::remedy::Term;
use crate::journal::LockedFile;
use crate::{Error, Journal, Outcome, Result, Store};

/// Which runs [`Store::prune`] removes: those that every rule given here lets go.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Retention {
    /// Only runs that started at least this long ago.
    pub older_than: Option<Duration>,
    /// None of the newest so many.
    pub keep: Option<usize>,
    /// Also runs that are suspended, have a write of unknown outcome, or cannot be read.
    pub force: bool,
    /// Removes nothing, and tells what would go.
    pub dry_run: bool,
}

/// What [`Store::prune`] did. Its serialised form also says which runs were `spared`, and why.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// The ids of the runs removed, newest first.
    pub removed: Vec<String>,
    /// The runs that were due, and stayed all the same.
    pub(crate) spared: Vec<Spared>,
    /// How many modules were removed.
    pub modules: u64,
    /// The size of the journals and modules removed.
    pub bytes: u64,
}

/// A run that a prune left alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Spared {
    /// The run's id.
    pub run_id: String,
    /// Why it stayed.
    pub reason: SpareReason,
}

/// Why a prune left a run alone. [`Retention::force`] overrides all but the first three,
/// unless the file cannot be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SpareReason {
    /// A process holds it.
    Running,
    /// An unfinished mission needs it.
    Mission,
    /// A later cell of its REPL stays.
    Repl,
    /// It waits for someone.
    Suspended,
    /// It is the only record of a write that may or may not have happened.
    UnknownWrite,
    /// It is damaged or from a later release, so it could be either of those.
    Unreadable,
}

/// Does the work of [`Store::prune`]. `needed` is asked once the runs are listed, and its
/// answer tells which of them a mission needs.
pub(crate) fn prune<F: Fn(&str) -> bool>(
    store: &Store,
    retention: &Retention,
    needed: impl FnOnce() -> Result<F>,
) -> Result<Pruned> {
    if retention.older_than.is_none() && retention.keep.is_none() {
        return Err(Error::invalid("nothing says which runs to remove").with_help(format!(
            "give an age with {}, or a count with {}",
            Term::OlderThan,
            Term::Keep
        )));
    }
    let mut pruned = Pruned { removed: Vec::new(), spared: Vec::new(), modules: 0, bytes: 0 };
    if !store.path().exists() {
        return Ok(pruned);
    }
    let ids = store.pause_starts().and_then(|_paused| store.ids_by_start())?;
    let needed = needed()?;
    let (now, mut remaining) = (SystemTime::now(), Remaining::default());
    for (rank, (started, id)) in ids.into_sorted_vec().into_iter().rev().enumerate() {
        let age = now.duration_since(started).unwrap_or_default();
        let due = retention.keep.is_none_or(|keep| rank >= keep)
            && retention.older_than.is_none_or(|least| age >= least);
        if due {
            let removal = match needed(&id) {
                true => Err(SpareReason::Mission),
                false => remove_journal(store, &id, retention, &mut remaining.repls)?,
            };
            match removal {
                Ok(bytes) => {
                    pruned.bytes += bytes;
                    pruned.removed.push(id);
                    continue;
                }
                Err(reason) => pruned.spared.push(Spared { run_id: id.clone(), reason }),
            }
        }
        remaining.add(store, id);
    }
    sweep(store, remaining, retention.dry_run, &mut pruned)?;
    Ok(pruned)
}

/// Removes one run and its decisions, unless there is a reason to leave it.
pub(crate) fn remove_run(store: &Store, id: &str, force: bool) -> Result<Option<SpareReason>> {
    let retention = Retention { force, ..Retention::default() };
    let removal = remove_journal(store, id, &retention, &mut KnownRepls::default())?;
    if removal.is_ok() {
        remove(&store.decisions(id), false, |path| fs::remove_dir_all(path))?;
    }
    Ok(removal.err())
}

/// Removes the modules and decisions that neither `remaining` nor a newer run needs.
fn sweep(
    store: &Store,
    mut remaining: Remaining,
    dry_run: bool,
    pruned: &mut Pruned,
) -> Result<()> {
    let removed: HashSet<_> = pruned.removed.iter().collect();
    let _paused = store.pause_starts()?;
    for id in store.ids()? {
        if !removed.contains(&id) && !remaining.runs.contains(&id) {
            remaining.add(store, id);
        }
    }
    for (name, path) in children(&store.modules()) {
        let unused = name.strip_suffix(".wasm").is_some_and(|hash| !remaining.needs(hash));
        // With starts paused, a draft is one that a crash left behind.
        if unused || name.starts_with(".tmp") {
            pruned.modules += u64::from(unused);
            pruned.bytes += path.metadata().map_or(0, |file| file.len());
            remove(&path, dry_run, |path| fs::remove_file(path))?;
        }
    }
    for (id, path) in children(&store.decisions("")) {
        if !remaining.runs.contains(&id) && path.is_dir() {
            remove(&path, dry_run, |path| fs::remove_dir_all(path))?;
        }
    }
    Ok(())
}

/// The runs that stay, and the modules that they name.
#[derive(Default)]
struct Remaining {
    runs: HashSet<String>,
    modules: HashSet<String>,
    /// A journal whose first line cannot be read may name any module.
    unsure: bool,
    repls: KnownRepls,
}

impl Remaining {
    fn add(&mut self, store: &Store, id: String) {
        let path = store.journal_path(&id);
        match Journal::open(&path) {
            Ok(journal) => {
                self.modules.insert(journal.start.program.module.clone());
                self.repls.note_remaining(&journal);
            }
            Err(_) => self.unsure |= path.metadata().is_ok_and(|file| file.len() > 0),
        }
        self.runs.insert(id);
    }

    fn needs(&self, module: &str) -> bool {
        self.unsure || self.modules.contains(module)
    }
}

/// Removes one journal and gives its size, or gives the reason to leave it.
fn remove_journal(
    store: &Store,
    id: &str,
    retention: &Retention,
    repls: &mut KnownRepls,
) -> Result<Result<u64, SpareReason>> {
    let path = &store.journal_path(id);
    let size = match path.metadata() {
        Ok(file) if file.is_file() => file.len(),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Ok(0)),
        _ => return Ok(Err(SpareReason::Unreadable)),
    };
    let Ok(file) = File::open(path) else { return Ok(Err(SpareReason::Unreadable)) };
    // Held from the look to the removal, so that no resume comes between.
    let Ok(_held) = LockedFile::lock_blocking(file, path.into()) else {
        return Ok(Err(SpareReason::Running));
    };
    let journal = Journal::open(path);
    let standing = journal.as_ref().map_or(Ok(Standing::NoCell), |it| repls.standing(store, it))?;
    if let Standing::Spared(reason) = standing {
        return Ok(Err(reason));
    }
    if !retention.force && size > 0 {
        match journal.and_then(|it| loose_end(&it)).unwrap_or(Some(SpareReason::Unreadable)) {
            // Nothing can take it further.
            Some(SpareReason::Suspended) if matches!(standing, Standing::LeftOver) => {}
            Some(reason) => return Ok(Err(reason)),
            None => {}
        }
    }
    if let Standing::Latest(lock, first) = standing {
        if !retention.dry_run {
            lock.end()?;
        }
        repls.note_ended(first);
    }
    remove(path, retention.dry_run, |path| fs::remove_file(path))?;
    Ok(Ok(size))
}

/// What someone has yet to settle about a run.
fn loose_end(journal: &Journal) -> Result<Option<SpareReason>> {
    let loose_ends = LooseEnds::of(journal)?;
    if !loose_ends.unknown_writes.is_empty() {
        return Ok(Some(SpareReason::UnknownWrite));
    }
    let is_suspended = loose_ends.ending.is_some_and(|end| end.outcome == Outcome::Suspended);
    Ok(is_suspended.then_some(SpareReason::Suspended))
}

fn children(folder: &Path) -> impl Iterator<Item = (String, std::path::PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}

fn remove(path: &Path, dry_run: bool, how: fn(&Path) -> io::Result<()>) -> Result<()> {
    match if dry_run { Ok(()) } else { how(path) } {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::host(format!("cannot remove it: {cause}")).in_file(path))
        }
        _ => Ok(()),
    }
}
